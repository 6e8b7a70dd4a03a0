"""A worker's cores and memory, shared among its child processes.

Both are locks on bytes of a file, which the kernel frees when their holder dies.
"""

import fcntl
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topoglot import runtime

_MEMORY_UNITS = 64
_RETRY_S = 0.01


class FileSemaphore:
    """A counting semaphore across processes."""

    def __init__(self, path: Path, count: int) -> None:
        self._file = path.open("ab")
        self._count = count
        self._held: list[int] = []
        self._lock = threading.Lock()

    def acquire(self, blocking: bool = False) -> bool:
        """Take a token if one is free, and return whether one was. This never waits."""
        with self._lock:
            for token in range(self._count):
                if token not in self._held:
                    try:
                        fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, token)
                    except (BlockingIOError, PermissionError):
                        continue
                    self._held.append(token)
                    return True
        return False

    def release(self) -> None:
        with self._lock:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._held.pop())

    def gather(self, count: int, deadline: float) -> bool:
        """Keep taking tokens until this process holds `count`, or the time is up."""
        while len(self._held) < count:
            if not self.acquire():
                if time.monotonic() > deadline:
                    return False
                time.sleep(_RETRY_S)
        return True

    def release_all(self) -> None:
        while self._held:
            self.release()


class Capacity:
    """A child's access to the worker's cores and memory. Its one task borrows any idle cores."""

    def __init__(self, folder: Path, cores: int, memory_bytes: int) -> None:
        self.memory_bytes = memory_bytes
        self._turn = FileSemaphore(folder / "turn", 1)
        self._cores = FileSemaphore(folder / "cores", cores)
        self._memory = FileSemaphore(folder / "memory", _MEMORY_UNITS)
        self.budget = runtime.ThreadBudget(cores)
        self.budget.slots = self._cores  # type: ignore[assignment]

    @contextmanager
    def reserved(self, memory_bytes: int, wait_s: float) -> Iterator[bool]:
        """Hold a core and some memory; yields False if they did not come free in time."""
        units = min(math.ceil(_MEMORY_UNITS * memory_bytes / self.memory_bytes), _MEMORY_UNITS)
        deadline = time.monotonic() + wait_s
        try:
            # One child gathers at a time, so that two cannot each hold half of what they need.
            granted = (
                self._turn.gather(1, deadline)
                and self._memory.gather(units, deadline)
                and self._cores.gather(1, deadline)
            )
            self._turn.release_all()
            if not granted:
                self._memory.release_all()
            yield granted
        finally:
            self._memory.release_all()
            self._cores.release_all()
