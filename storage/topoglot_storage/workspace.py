"""Temporary folders that are cleared away even after kill -9.

A process holds a lock on its folder. The kernel drops the lock when the process dies, which tells
the next one at once, with no lease to wait out, that the folder and its jobs were abandoned.

On NFS, a lock on a folder holds on one machine only. A folder's name therefore says which machine
made it, and there only that machine judges it.
"""

import fcntl
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from topoglot_storage.checksums import checksum_of_bytes
from topoglot_storage.filesystems import file_system_of, is_read_only


def lock(folder: Path, mode: int) -> int:
    """Open `folder` and `flock` it; closing the returned descriptor releases the lock."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def locked(folder: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = lock(folder, mode)
    try:
        yield
    finally:
        os.close(descriptor)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _machine_marks() -> list[str]:
    """Hashes of the host's name, which outlasts a restart, and of the running kernel's id."""
    marks = [socket.gethostname().encode()]
    with suppress(OSError):  # Containers differ in name, but share the kernel and its locks.
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_bytes())
    return [checksum_of_bytes(mark)[:8] for mark in marks]


class Workspace:
    """This process's folder under `root`, or among the temporary files if that is read-only."""

    def __init__(self, root: Path) -> None:
        self.is_temporary = is_read_only(root)
        if self.is_temporary:
            root = Path(tempfile.mkdtemp(prefix="topoglot-"))
        root.mkdir(parents=True, exist_ok=True)
        self._marks = _machine_marks()
        system = file_system_of(root)
        self._sees_every_lock = bool(system.kind) and not system.is_shared
        self.id = "-".join([*self._marks, secrets.token_hex(8)])
        self.path = root / self.id
        with locked(root):
            self.path.mkdir()
            self._lock = lock(self.path, fcntl.LOCK_EX)

    def new_path(self) -> Path:
        """An unused path in the workspace."""
        return self.path / secrets.token_hex(8)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty folder, removed on exit unless it has been moved away."""
        path = self.new_path()
        path.mkdir()
        try:
            yield path
        finally:
            remove(path)

    def abandoned(self) -> list[Path]:
        """The workspaces of dead processes. Each is named by its `id`."""
        found = []
        with locked(self.path.parent):
            for other in self.path.parent.iterdir():
                if not self._sees_every_lock and set(self._marks).isdisjoint(other.name.split("-")):
                    continue
                try:
                    os.close(lock(other, fcntl.LOCK_EX | fcntl.LOCK_NB))
                except (BlockingIOError, FileNotFoundError):
                    continue
                found.append(other)
        return found

    def close(self) -> None:
        remove(self.path.parent if self.is_temporary else self.path)
        os.close(self._lock)
