"""Telling whether a user's files have changed, and keeping their changes out of the store."""

import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from topoglot.errors import InputError
from topoglot.folders import copy, files_under, with_companions
from topoglot.planning.inputs import Input, Model, digest_of, hash_file

InputT = TypeVar("InputT", bound=Input)

_LARGE_MODEL_BYTES = 1 << 24


def members_of(path: Path, source: Input) -> list[Path]:
    """The files that make up the input at `path`."""
    if path.is_dir():
        return [path / name for name in files_under(path)]
    return with_companions(path) if isinstance(source, Model) else [path]


def stamp_of(path: Path, source: Input) -> str:
    return digest_of(*map(_identity, members_of(path, source)))


def fingerprint(source: InputT, path: Path) -> InputT:
    """`source`, located at `path` and described by its content.

    The large files of a model are written once and never edited, so they are not read.
    """
    stamp = stamp_of(path, source)
    parts = []
    size = 0
    for member in members_of(path, source):
        size += (length := member.stat().st_size)
        skip = isinstance(source, Model) and length > _LARGE_MODEL_BYTES
        parts.append(
            (str(member)[len(str(path)) :], _identity(member) if skip else hash_file(member))
        )
    found = {"location": str(path.absolute()), "digest": digest_of(*parts), "size": size}
    return source.model_copy(update=found | {"stamp": stamp})


def require_unchanged(source: Input) -> None:
    if not source.stamp:
        return
    try:
        unchanged = stamp_of(Path(source.location), source) == source.stamp
    except FileNotFoundError:
        raise InputError(
            "it was moved or deleted while the job ran",
            fix="run the command again",
            path=source.name,
        ) from None
    if not unchanged:
        raise InputError(
            "it changed while the job ran",
            fix="run the command again when nothing is writing to it",
            path=source.name,
        )


def copy_shared_files(folder: Path, inputs: Iterable[Input]) -> None:
    """Replace each hard link to a user's file by a copy, which their edits cannot reach."""
    local = [source for source in inputs if source.stamp]
    members = [path.stat() for each in local for path in members_of(Path(each.location), each)]
    inodes = {(found.st_dev, found.st_ino) for found in members}
    for name, found in files_under(folder).items() if inodes else ():
        if (found.st_dev, found.st_ino) in inodes:
            draft = folder / secrets.token_hex(8)
            copy(folder / name, draft)
            draft.replace(folder / name)


def _identity(path: Path) -> tuple[int, int, int]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns
