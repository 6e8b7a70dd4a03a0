"""A bounded local cache of immutable files, shared by the processes of a machine.

A reader gets its own hard link to a file, so eviction can never pull it away.
"""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xxhash

from topoglot_storage.checksums import checksum_of
from topoglot_storage.workspace import locked

_LOCKS = 64
_REMEMBERED_FILES = 100_000


class FileCache:
    def __init__(self, root: Path, limit_bytes: int) -> None:
        self.files = root / "files"
        self.limit_bytes = limit_bytes
        self._locks = [root / "locks" / str(index) for index in range(_LOCKS)]
        for folder in (self.files, *self._locks):
            folder.mkdir(parents=True, exist_ok=True)
        self._sound: set[tuple[int, int]] = set()
        self._added_bytes = limit_bytes  # Counted since the last trim, so the first addition trims.

    def fetch(
        self,
        name: str,
        target: Path,
        size: int,
        download: Callable[[Path], object],
        checksum: str | None = None,
    ) -> None:
        """Make `target` the file called `name`, downloading it unless a sound copy is cached."""
        entry = self._entry(name)
        # Processes that want the same file wait for one download.
        with locked(self._locks[int(entry.name, 16) % _LOCKS], fcntl.LOCK_EX):
            with suppress(FileNotFoundError):
                os.link(entry, target)
                found = target.stat()
                # A file that was edited through one of its links has another time.
                unedited = (found.st_size, found.st_mtime_ns) == (size, self._recorded_time(entry))
                if unedited and self._is_sound(target, checksum):
                    os.utime(target, ns=(time.time_ns(), found.st_mtime_ns))
                    return
                target.unlink()
                entry.unlink(missing_ok=True)
            download(target)
            self.add(name, target)

    def add(self, name: str, path: Path) -> None:
        """Keep the file at `path`, which is on the cache's file system."""
        entry = self._entry(name)
        found = path.stat()
        with suppress(FileExistsError):
            os.utime(path, ns=(time.time_ns(), found.st_mtime_ns))
            os.link(path, entry)
            entry.with_suffix(".time").write_text(str(found.st_mtime_ns))
            self._sound.add((found.st_ino, found.st_mtime_ns))
        self._added_bytes += found.st_size
        if self._added_bytes >= self.limit_bytes // 16:
            self.trim(self.limit_bytes)

    def trim(self, limit_bytes: int, used_since: float = 0.0) -> None:
        """Evict the least recently used files until the rest fit and were used since that time."""
        self._added_bytes = 0
        if len(self._sound) > _REMEMBERED_FILES:
            self._sound.clear()
        entries = []
        for entry in self.files.iterdir():
            with suppress(FileNotFoundError):
                if not entry.suffix:
                    found = entry.stat()
                    entries.append((found.st_atime_ns, found.st_size, entry))
        total = sum(size for _, size, _ in entries)
        for used_at_ns, size, entry in sorted(entries):
            if total <= limit_bytes and used_at_ns >= used_since * 1e9:
                break
            entry.unlink(missing_ok=True)
            entry.with_suffix(".time").unlink(missing_ok=True)
            total -= size

    def _is_sound(self, path: Path, checksum: str | None) -> bool:
        """A process reads each file once, unless it has added the file itself."""
        found = path.stat()
        if checksum and (found.st_ino, found.st_mtime_ns) not in self._sound:
            if checksum_of(path) != checksum:
                return False
            self._sound.add((found.st_ino, found.st_mtime_ns))
        return True

    def _entry(self, name: str) -> Path:
        return self.files / xxhash.xxh3_128_hexdigest(name.encode())

    def _recorded_time(self, entry: Path) -> int:
        with suppress(FileNotFoundError, ValueError):
            return int(entry.with_suffix(".time").read_text())
        return -1
