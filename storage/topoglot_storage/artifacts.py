"""Immutable folders, stored under a key and made visible in one step."""

import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from topoglot.errors import TopoglotError
from topoglot_storage.checksums import checksum_of_bytes
from topoglot_storage.errors import Damaged, NotFound
from topoglot_storage.workspace import Workspace

FORMAT_VERSION = 2  # Version 1 has no checksums.

_SEAL = b'{"checksum":"%s",'  # A manifest starts with the checksum of all the bytes after this.
_SEAL_BYTES = len(_SEAL % checksum_of_bytes(b"").encode())


class Manifest(NamedTuple):
    """What an artifact holds and how it was made."""

    files: dict[str, int]  # Maps each relative path to its size in bytes.
    summary: dict[str, Any]
    provenance: dict[str, Any]
    details: dict[str, Any]  # Each kind of store keeps here what it needs to find the files.
    # A borrowed file is stored with another artifact. This maps its path to its place, "KEY/...".
    borrowed: Mapping[str, str] = {}
    checksums: Mapping[str, str] = {}  # A file that was stored in version 1 has none.

    @property
    def size_bytes(self) -> int:
        return sum(self.files.values())

    @property
    def own_bytes(self) -> int:
        return self.size_bytes - sum(self.files[name] for name in self.borrowed)

    @property
    def lenders(self) -> set[str]:
        return {place.partition("/")[0] for place in self.borrowed.values()}

    def under(self, member: str) -> list[str]:
        """The paths of the files that make up `member`, which is a file, a folder or empty."""
        if member in self.files:
            return [member]
        return [name for name in self.files if not member or name.startswith(f"{member}/")]

    def encode(self) -> bytes:
        return _sealed(orjson.dumps({"version": FORMAT_VERSION, **self._asdict()})[1:])

    @classmethod
    def decode(cls, data: bytes, key: str) -> "Manifest":
        try:
            fields = orjson.loads(data)
            version = fields.pop("version")
            if version == 1 and "checksum" not in fields:
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise damaged(key, "the manifest") from None
        if _sealed(data[_SEAL_BYTES:]) != data:
            raise damaged(key, "the manifest")
        if version != FORMAT_VERSION:
            raise TopoglotError(
                f"the store holds an artifact of format {version}", fix="upgrade topoglot"
            )
        del fields["checksum"]
        return cls(**fields)


def _sealed(rest: bytes) -> bytes:
    return _SEAL % checksum_of_bytes(rest).encode() + rest


class Loan(NamedTuple):
    """A file of one artifact that another may hold without a copy."""

    place: str  # It has the form of a value of `Manifest.borrowed`.
    size_bytes: int
    checksum: str | None


class Store(ABC):
    """Where artifacts live. Keys are hexadecimal."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace  # It is on the same file system as the paths that `open` gives.
        self._open_files: dict[object, tuple[str, dict[tuple[int, int], str]]] = {}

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
        """A local, read-only path of the artifact, or of one file or folder in it.

        It raises `Damaged` if a file that had to be fetched, or has changed, fails its checksum.
        """

    @abstractmethod
    def verify(self, key: str, sound: set[Any] | None = None) -> Manifest:
        """Read all the stored files, and raise unless they match their checksums.

        Pass one set as `sound` to several calls, so that a file which they share is read once.
        """

    @abstractmethod
    def delete(self, key: str, keep: Collection[str] = ()) -> None:
        """Delete an artifact, except for the places in `keep`, which others have borrowed."""

    @abstractmethod
    def listing(self) -> dict[str, float]:
        """When each key was last written to, unfinished uploads included."""

    @abstractmethod
    def lend(self, key: str, member: str) -> dict[str, Loan | None]:
        """Offer the files of `member` to `publish`, by path. None means that a link is as cheap."""

    @abstractmethod
    def _loans_of(self, key: str) -> dict[str, Loan]:
        """What is known of an artifact's files without reading them."""

    @contextmanager
    def _tracking(self, key: str, found: Mapping[str, os.stat_result]) -> Iterator[None]:
        """Note that these files of an artifact are open, so that `_linked` recognises them."""
        token = object()
        self._open_files[token] = key, {_identity(stat): name for name, stat in found.items()}
        try:
            yield
        finally:
            del self._open_files[token]

    def _linked(self, found: Mapping[str, os.stat_result]) -> dict[str, Loan | None]:
        """For each file of a draft, the stored file that it is a hard link to, if any."""
        opened = list(self._open_files.values())
        origins = {file: (key, name) for key, files in opened for file, name in files.items()}
        loans_of = cache(self._loans_of)
        linked: dict[str, Loan | None] = dict.fromkeys(found)
        for name, stat in found.items():
            if origin := origins.get(_identity(stat)):
                with suppress(FileNotFoundError, NotFound):
                    linked[name] = loans_of(origin[0]).get(origin[1])
        return linked

    def verify_before_copying(self, key: str) -> None:  # noqa: B027
        """Verify an artifact that is about to leave the store, unless `open` does so anyway."""

    def withdraw(self, key: str) -> None:
        """Make an artifact missing, without harm to those that share its files."""
        self.delete(key)

    def make_room(self, older_than_s: float = 0.0) -> None:  # noqa: B027
        """Drop the local copies of what is stored elsewhere that have gone unused for so long."""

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


def damaged(key: str, name: str) -> Damaged:
    return Damaged(
        f"{name} of the artifact {key} is damaged: it does not match its checksum",
        fix="run its job again, or restore the store from a backup; "
        "`topoglot doctor models` lists the damaged models",
    )


def _identity(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_ino, stat.st_mtime_ns
