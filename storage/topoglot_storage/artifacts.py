"""Immutable folders, stored under a key and made visible in one step."""

import errno
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from topoglot.errors import TopoglotError
from topoglot.folders import files_under
from topoglot_storage.errors import NotFound
from topoglot_storage.workspace import Workspace, remove

FORMAT_VERSION = 1


class Manifest(NamedTuple):
    """What an artifact holds and how it was made."""

    files: dict[str, int]  # Maps each relative path to its size in bytes.
    summary: dict[str, Any]
    provenance: dict[str, Any]
    details: dict[str, Any]  # Each kind of store keeps here what it needs to find the files.
    # A borrowed file is stored with another artifact. This maps its path to its place, "KEY/...".
    borrowed: Mapping[str, str] = {}

    @property
    def size_bytes(self) -> int:
        return sum(self.files.values())

    @property
    def own_bytes(self) -> int:
        return self.size_bytes - sum(self.files[name] for name in self.borrowed)

    @property
    def lenders(self) -> set[str]:
        return {place.partition("/")[0] for place in self.borrowed.values()}

    def encode(self) -> bytes:
        return orjson.dumps({"version": FORMAT_VERSION, **self._asdict()})

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        fields = orjson.loads(data)
        if (version := fields.pop("version", None)) != FORMAT_VERSION:
            raise TopoglotError(
                f"the store holds an artifact of format {version}", fix="upgrade topoglot"
            )
        return cls(**fields)


class Loan(NamedTuple):
    """A file of one artifact that another may hold without a copy."""

    place: str  # It has the form of a value of `Manifest.borrowed`.
    size_bytes: int


class Store(ABC):
    """Where artifacts live. Keys are hexadecimal."""

    workspace: Workspace  # It is on the same file system as the paths that `open` gives.

    @abstractmethod
    def manifest(self, key: str) -> Manifest | None:
        """The artifact's manifest, if it is there and whole."""

    @abstractmethod
    def publish(
        self,
        key: str,
        draft: Path,
        summary: dict[str, Any],
        provenance: dict[str, Any],
        loans: Mapping[str, Loan] = {},
    ) -> Manifest:
        """Consume `draft`, a folder in the workspace. The first to publish a key wins.

        `loans` are further files, by their paths, as `lend` gave them.
        """

    @abstractmethod
    def open(self, key: str, member: str = "") -> AbstractContextManager[Path]:
        """A local, read-only path of the artifact, or of one file or folder in it."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def listing(self) -> dict[str, float]:
        """When each key was last written to, unfinished uploads included."""

    def lend(self, key: str, member: str) -> Loan | None:
        """Offer a file to `publish` without a copy. Return None if a link is just as cheap."""
        return None

    def make_room(self) -> None:  # noqa: B027
        """Free disk space by dropping local copies of what is stored elsewhere."""

    def check(self) -> None:
        """Raise unless artifacts can be written, read and deleted."""
        key = secrets.token_hex(16)
        with self.workspace.folder() as draft:
            self.publish(key, draft, {"first": True}, {})
        with self.workspace.folder() as draft:
            kept = self.publish(key, draft, {}, {}).summary
        self.delete(key)
        if not kept:
            raise TopoglotError(
                f"the store at {self} overwrites objects that it is told only to create",
                fix="use a server that supports conditional writes (If-None-Match)",
            )


def missing(key: str, member: str = "") -> NotFound:
    return NotFound(
        f"the artifact {key}{'/' if member else ''}{member} is not in the store",
        fix="run its job again; every worker needs the same TOPOGLOT_STORE_URL",
    )


class FolderStore(Store):
    """Artifacts in a local folder. Publishing renames, so nothing is copied or hashed."""

    def __init__(self, root: Path) -> None:
        self.root = root / "artifacts"
        self.root.mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace(root / "work")

    def __str__(self) -> str:
        return str(self.root.parent)

    def manifest(self, key: str) -> Manifest | None:
        path = self.root / key / "manifest.json"
        try:
            with path.open("rb") as file:
                manifest, manifest_ns = (
                    Manifest.decode(file.read()),
                    os.fstat(file.fileno()).st_mtime_ns,
                )
            found = {name: (path.parent / "files" / name).stat() for name in manifest.files}
        except (FileNotFoundError, orjson.JSONDecodeError):
            return None
        if any(found[name].st_size != size for name, size in manifest.files.items()):
            return None
        times = {name: stat.st_mtime_ns for name, stat in found.items()}
        if times == manifest.details:
            return manifest
        if manifest_ns == max(manifest.details.values()):
            return None  # A file was edited in place, perhaps through a link that 0.2.0 exported.
        # The manifest's time changed too: the store was copied or restored from a backup.
        manifest = manifest._replace(details=times)
        with suppress(OSError):
            self._write_manifest(manifest, path)
        return manifest

    def _write_manifest(self, manifest: Manifest, path: Path) -> None:
        """Write the manifest with the modification time of the artifact's newest file.

        An edit changes one file's time, whereas copying the store changes the manifest's too.
        """
        draft, newest_ns = self.workspace.new_path(), max(manifest.details.values(), default=0)
        draft.write_bytes(manifest.encode())
        os.utime(draft, ns=(newest_ns, newest_ns))
        draft.replace(path)

    def publish(
        self,
        key: str,
        draft: Path,
        summary: dict[str, Any],
        provenance: dict[str, Any],
        loans: Mapping[str, Loan] = {},
    ) -> Manifest:
        found = files_under(draft)
        manifest = Manifest(
            files={name: stat.st_size for name, stat in found.items()},
            summary=summary,
            provenance=provenance,
            details={name: stat.st_mtime_ns for name, stat in found.items()},
        )
        with self.workspace.folder() as whole:
            draft.rename(whole / "files")
            self._write_manifest(manifest, whole / "manifest.json")
            while True:
                try:
                    whole.rename(self.root / key)
                    return manifest
                except OSError as error:
                    if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                        raise
                if earlier := self.manifest(key):
                    return earlier
                self.delete(key)

    @contextmanager
    def open(self, key: str, member: str = "") -> Iterator[Path]:
        path = self.root / key / "files" / member
        if not path.exists():
            raise missing(key, member)
        yield path

    def delete(self, key: str) -> None:
        trash = self.workspace.new_path()
        try:
            (self.root / key).rename(trash)
        except FileNotFoundError:
            return
        remove(trash)

    def listing(self) -> dict[str, float]:
        return {entry.name: entry.stat().st_mtime for entry in os.scandir(self.root)}
