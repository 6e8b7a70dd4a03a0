"""Finding where one side of a corpus has slipped against the other.

A sentence and its translation have similar lengths (Gale and Church 1993). Where a line is missing
on one side, the lengths agree better at some offset than they do in place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_OFFSET = 5
_MAX_SHIFTS = 100
_SMOOTHING = 2  # This is added to each length, since those of short sentences say little.
# The next three are in natural logarithms of a ratio of lengths.
_MAX_MISMATCH = 0.7  # One wrong pair counts no more than this.
_MARGIN = 0.02  # A pair favours an offset only if it fits better by more than this.
_EVIDENCE = 10.0  # A run of pairs must favour an offset by so much in all.


class Shift(NamedTuple):
    """From `start` to `stop`, source sentence i belongs with target sentence i + `offset`."""

    start: int
    stop: int
    offset: int


def find_shifts(lengths: NDArray[np.int64]) -> list[Shift]:
    """Return the shifted runs in order, given a row of source and a row of target lengths."""
    source, target = np.log(lengths + _SMOOTHING, dtype=np.float32)
    target += source.mean() - target.mean()
    shifts: list[Shift] = []
    unsearched = [(0, len(source))]
    while unsearched and len(shifts) < _MAX_SHIFTS:
        start, stop = unsearched.pop()
        if shift := _clearest_shift(source[start:stop], target[start:stop]):
            shift = Shift(start + shift.start, start + shift.stop, shift.offset)
            shifts.append(shift)
            unsearched += [(shift.stop, stop), (start, shift.start)]
    return sorted(shifts)


def _clearest_shift(source: NDArray[np.float32], target: NDArray[np.float32]) -> Shift | None:
    """The run and the offset with the largest sum of gains, if that is evidence enough."""
    size = len(source)
    if size * _MAX_MISMATCH < _EVIDENCE:
        return None
    in_place = np.minimum(np.abs(source - target), _MAX_MISMATCH) - _MARGIN
    best, evidence, sums = None, _EVIDENCE, np.zeros(size + 1)
    for offset in (*range(1, MAX_OFFSET + 1), *range(-MAX_OFFSET, 0)):
        moved = np.minimum(np.abs(source - np.roll(target, -offset)), _MAX_MISMATCH)
        np.cumsum(in_place - moved, dtype=np.float64, out=sums[1:])
        rises = sums - np.minimum.accumulate(sums)
        stop = int(rises.argmax())
        if rises[stop] > evidence:
            best, evidence = Shift(int(sums[:stop].argmin()), stop, offset), rises[stop]
    return best
