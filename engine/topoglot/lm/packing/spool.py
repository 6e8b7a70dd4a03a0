"""Where one order's entries wait between being made and being sorted."""

import math
import threading
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.kernels.pages import release
from topoglot.lm.disk import read_into, write_at
from topoglot.lm.packing.kernels import ENTRY_BYTES, Entries, copy_runs


class Spool:
    """Keeps entries in a region for each range of keys.

    The regions are in memory if they fit in `held_bytes`, and otherwise in `file`. Keys are
    uniform, so the regions are of one size. At most `repeats` entries share a key.
    """

    def __init__(
        self, entries: int, parts: int, repeats: int, held_bytes: int, file: BinaryIO
    ) -> None:
        mean = entries / parts
        # By Bernstein's inequality, a part's count is all but sure to stay within this margin of
        # its mean: eight standard deviations, plus a term that matters when parts are small.
        room = min(int(mean + 8 * math.sqrt(mean * repeats)) + 32 * repeats, entries)
        self._starts = room * np.arange(parts + 1)
        self._stops, self._lock = self._starts[:-1].copy(), threading.Lock()
        self._is_held = room * parts * ENTRY_BYTES <= held_bytes
        self._held = np.empty((room * parts * self._is_held, 3), np.uint64)
        self._descriptor, self._released = file.fileno(), 0

    def add(self, entries: Entries, ends: NDArray[np.int64]) -> None:
        """Take entries that are grouped by part. Threads call this in no fixed order."""
        with self._lock:
            places = self._stops
            self._stops = places + np.diff(ends, prepend=0)
            if (self._stops > self._starts[1:]).any():
                raise InputError("the n-grams' keys are too unevenly spread for a table")
        if self._is_held:
            copy_runs(entries, ends, places, self._held)
            return
        for run, place in zip(np.split(entries, ends[:-1]), places.tolist(), strict=True):
            write_at(self._descriptor, place * ENTRY_BYTES, run)

    def part(self, index: int) -> Entries:
        start, stop = int(self._starts[index]), int(self._stops[index])
        if self._is_held:
            return self._held[start:stop]
        entries = np.empty((stop - start, 3), np.uint64)
        read_into(self._descriptor, start * ENTRY_BYTES, entries)
        return entries

    def drop(self, parts: int) -> None:
        """Free the first parts' pages, which the model's file can then use."""
        used = self._held[: self._starts[parts]].reshape(-1).view(np.uint8)
        self._released += release(used[self._released :])
