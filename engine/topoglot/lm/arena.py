"""Arrays as long as a model: room for them within the memory limit, and passes over them."""

import math
import mmap
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from topoglot import runtime
from topoglot.jit import kernel

CHUNK = 1 << 16  # A pass handles this many rows at a time, so its temporaries stay in the cache.

_LEAST_MAPPED_BYTES = 1 << 20


def chunks(count: int) -> list[slice]:
    return [slice(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]


def gather(values: NDArray[Any], rows: NDArray[np.uint32]) -> NDArray[Any]:
    """Return `values[rows]` for elements of four bytes, with more cache misses in flight."""
    out = np.empty(len(rows), np.uint32)
    _gather(values.view(np.uint32), rows, out)
    return out.view(values.dtype)


@kernel
def _gather(values: NDArray[np.uint32], rows: NDArray[np.uint32], out: NDArray[np.uint32]) -> None:
    for item in range(len(rows)):
        out[item] = values[rows[item]]


class Arena:
    """Holds arrays in memory up to half the limit, and maps further ones from temporary files."""

    def __init__(self, scratch: Path | None = None) -> None:
        self.scratch = scratch
        self._held: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = np.dtype(dtype).itemsize * math.prod(np.atleast_1d(shape).tolist())
        held = sum(array.nbytes for array in list(self._held.values()))
        if size < _LEAST_MAPPED_BYTES or held + size <= runtime.current().memory_bytes // 2:
            array = np.zeros(shape, dtype)
            self._held[id(array)] = array
            return array
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # Else a full disk would kill the process later.
                os.posix_fallocate(file.fileno(), 0, size)
            return np.frombuffer(mmap.mmap(file.fileno(), size), dtype).reshape(shape)
