"""Advice to Linux about memory pages. It changes no result, and elsewhere it does nothing."""

import ctypes
import mmap
import os
import sys
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.runtime import checkpoint

HUGE_PAGE = 2 << 20

_MADV_HUGEPAGE, _MADV_POPULATE_READ = 14, 22
_STEP_BYTES = 64 << 20
_LEAST_BYTES = 1 << 20


def populate(mapped: NDArray[Any]) -> None:
    """Bring in a mapped array's pages now, as huge ones, which beats faulting them one by one."""
    if sys.platform != "linux" or mapped.nbytes < _LEAST_BYTES:
        return
    start = mapped.ctypes.data - mapped.ctypes.data % mmap.PAGESIZE
    stop = mapped.ctypes.data + mapped.nbytes
    _madvise(start, stop - start, _MADV_HUGEPAGE)
    for address in range(start, stop, _STEP_BYTES):
        checkpoint()
        _madvise(address, min(_STEP_BYTES, stop - address), _MADV_POPULATE_READ)


def release(array: NDArray[Any]) -> int:
    """Give back the whole huge pages inside an array that is no longer read.

    Those of a mapped file are read again if need be; others become zeros.
    Returns the number of bytes up to the end of the last.
    """
    start, stop = array.ctypes.data, array.ctypes.data + array.nbytes
    first, last = start + -start % HUGE_PAGE, stop - stop % HUGE_PAGE
    if sys.platform != "linux" or last <= first:
        return 0
    _madvise(first, last - first, mmap.MADV_DONTNEED)
    return last - start


def _madvise(address: int, size: int, advice: int) -> None:
    """Call `madvise` through ctypes, because the mmap module's version would hold the GIL."""
    ctypes.CDLL(None).madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), advice)


class PageWarmer:
    """Has threads allocate the cache pages of a file that is about to be written from `offset` on.

    Writes to one file take turns, and most of their time goes on getting fresh pages. The file is
    lengthened as needed, so nothing may be written past both its end and what has been warmed.
    """

    def __init__(self, descriptor: int, offset: int) -> None:
        self._descriptor, self._offset, self._lock = descriptor, offset, threading.Lock()

    def warm(self, size: int) -> None:
        with self._lock:
            start, self._offset = self._offset, self._offset + size
            if (length := os.fstat(self._descriptor).st_size) < self._offset:
                os.ftruncate(self._descriptor, length := self._offset)
            start, stop = (at + -at % HUGE_PAGE for at in (start, self._offset))
        if (stop := min(stop, length)) > start:
            with suppress(OSError):  # Not every file system maps files.
                access = mmap.ACCESS_READ
                window = mmap.mmap(self._descriptor, stop - start, access=access, offset=start)
                populate(np.frombuffer(window, np.uint8))
