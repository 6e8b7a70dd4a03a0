"""From what a user types (paths, patterns, `-`, names) to inputs that workers can read."""

import os
import shutil
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.folders import copy
from topoglot.neural.folder import PREFIX, is_neural, lists_neural, locate
from topoglot.planning.inputs import File, Input, Model, Ref, digest_of
from topoglot_storage.lookup import REFERENCE, find_in_file
from topoglot_storage.records import Version
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import InputT, fingerprint, members_of, require_unchanged
from topoglot_tasks.spec import inputs_of, map_inputs

T = TypeVar("T")

STDIN = "<stdin>"


class Resolver:
    """Resolves the inputs of one command, on the machine where it was typed."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._stdin_taken = False

    def resolve(self, spec: T) -> T:
        """Find every input, and only then read them, so that a wrong path fails at once."""
        spec = map_inputs(spec, self.locate)
        local = [item for item in dict.fromkeys(inputs_of(spec)) if not item.digest]
        described = dict(zip(local, runtime.parallel_map(_describe, local), strict=True))
        return map_inputs(spec, lambda item, _: [described.get(item, item)])

    def locate(self, source: Input, in_a_list: bool = True) -> list[Input]:
        if source.location:
            return [source]
        if isinstance(source, Model):
            return [self.model(source.name)]
        return list(only_one(source, self.files(source.name), in_a_list))

    def files(self, name: str) -> list[File]:
        if name.startswith("s3://"):
            from topoglot_tasks.buckets import list_files

            return list_files(name)
        if name == "-":
            if self._stdin_taken:
                raise InputError("standard input (-) can be read only once")
            self._stdin_taken = True
            return [self._spool(STDIN, sys.stdin.buffer)]
        path = Path(name)
        if path.is_fifo() or path.is_char_device():
            with path.open("rb") as stream:
                return [self._spool(name, stream)]
        from topoglot.text.files import expand

        return [local_file(path) for path in expand([name])]

    def model(self, name: str) -> Model:
        if name.startswith(PREFIX):
            return Model(name=name, location=str(locate(name)), neural=True)
        version = self.registered(name)
        if is_path(name, version):
            path = Path(name).absolute()
            return Model(name=name, location=str(path), neural=is_neural(path))
        assert version is not None
        return named_model(self.backend, name, version)

    def registered(self, name: str) -> Version | None:
        if not REFERENCE.fullmatch(name):
            return None
        if not self.backend.settings.database_url:
            with suppress(sqlite3.Error):  # The full path below explains or repairs it.
                return find_in_file(self.backend.settings.sqlite_path, name)
        return self.backend.names.find(name)

    def _spool(self, name: str, stream: BinaryIO) -> File:
        path = self.backend.store.workspace.new_path() / "stdin"
        path.parent.mkdir()
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file, 1 << 20)
        return File(name=name, location=str(path))


def is_path(name: str, registered: Version | None) -> bool:
    """Whether a model is given by its path. It must be either that or registered, and not both."""
    exists = Path(name).exists()
    if not exists and registered is None:
        raise InputError(
            "there is no such file, folder or registered model",
            fix="check the path, or see `topoglot models list`",
            path=name,
        )
    if exists and registered is not None:
        raise InputError(
            f"{name!r} is both a path and a registered name",
            fix=f"write ./{name} for the path or {registered} for the name",
        )
    return exists


def only_one(source: Input, found: list[File], in_a_list: bool) -> list[File]:
    """`found`, unless it is several files where the specification has room for one."""
    if len(found) != 1 and not in_a_list:
        raise InputError(
            f"one file is needed here, but this names {len(found)}",
            fix="name the file itself",
            path=source.name,
        )
    return found


def named_model(backend: Backend, name: str, version: Version) -> Model:
    ref = Ref(version.key, version.member)
    manifest = backend.store.manifest(ref.key)
    if manifest is None:
        raise InputError(
            f"the files of {version} were damaged, changed or removed after it was registered",
            fix="build it again, or register a copy with `topoglot models add`",
        )
    size, neural = manifest.size_bytes, lists_neural(manifest.files, ref.member)
    return Model(name=name, location=ref.location, digest=ref.location, size=size, neural=neural)


def share(backend: Backend, source: InputT) -> InputT:
    """Copy a local input into the store, where workers on other machines can reach it."""
    if not source.stamp:
        return source
    path = Path(source.location)
    key = backend.catalog.prefix + digest_of("input", source.digest, path.name)
    ref = Ref(key, "" if path.is_dir() else path.name)
    if not backend.catalog.find([ref.key]):
        with backend.store.workspace.folder() as draft:
            for member in members_of(path, source):
                copy(member, draft / member.relative_to(path if path.is_dir() else path.parent))
            manifest = backend.store.publish(ref.key, draft, {}, {"input": source.name})
        try:
            require_unchanged(source)
        except InputError:
            backend.store.delete(ref.key)
            raise
        with backend.database.write() as connection:
            backend.catalog.record(connection, ref.key, manifest)
    return source.model_copy(update={"location": ref.location, "stamp": ""})


def local_file(path: Path) -> File:
    location = str(path.absolute())
    if location != location.encode(errors="replace").decode():
        shown = os.fsencode(location).decode(errors="backslashreplace")
        raise InputError("this path is not valid UTF-8", "rename it", shown)
    return File(name=str(path), location=location)


def _describe(source: Input) -> Input:
    try:
        return fingerprint(source, Path(source.location))
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}", path=source.name) from error
