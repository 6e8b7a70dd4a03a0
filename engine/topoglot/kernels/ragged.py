"""Rows of unequal length, stored as values and offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.jit import kernel


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """The offsets of consecutive runs of these lengths."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def are_offsets(offsets: NDArray[Any], total: int) -> bool:
    """Whether `offsets` cuts `range(total)` into consecutive runs."""
    return bool(
        (offsets.dtype, offsets.ndim) == (np.int64, 1)
        and len(offsets)
        and offsets[0] == 0
        and offsets[-1] == total
        and (offsets[:-1] <= offsets[1:]).all()
    )


def joined_offsets(parts: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    """The offsets of the rows of all parts, one part after another."""
    bases = offsets_of([part[-1] for part in parts])
    shifted = (part[1:] + base for part, base in zip(parts, bases, strict=False))
    return np.concatenate([bases[:1], *shifted])


def positions_of(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """The concatenation of `range(start, start + length)` for each row."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def owners_of(lengths: ArrayLike, dtype: type[np.integer] = np.int64) -> NDArray[Any]:
    """The row of each value, given the length of each row."""
    lengths = np.asarray(lengths, np.intp)
    return np.repeat(np.arange(len(lengths), dtype=dtype), lengths)


def best_of_each(
    groups: NDArray[np.integer], scores: NDArray[np.floating], count: int
) -> NDArray[np.int64]:
    """The positions of each group's `count` highest scores: by group, best first, ties in order."""
    order = np.lexsort((-scores, groups))
    ordered = groups[order]
    kept = np.ones(len(order), np.bool_)
    kept[count:] = ordered[count:] != ordered[:-count]
    return order[kept]


def equal_pairs(
    keys: NDArray[np.integer], ascending: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """All pairs of a position in `keys` and one in `ascending` that hold the same value."""
    starts = np.searchsorted(ascending, keys)
    sizes = np.searchsorted(ascending, keys, side="right") - starts
    return owners_of(sizes), positions_of(starts, sizes)


def stable_order(keys: NDArray[np.integer]) -> NDArray[np.int64]:
    """A stable `argsort` of keys below 2**31, by way of NumPy's much faster plain sort."""
    packed = keys.astype(np.int64) << 32 | np.arange(len(keys))
    packed.sort()
    return packed & (2**32 - 1)


def take_runs(
    values: NDArray[np.int32], offsets: NDArray[np.int64], indices: ArrayLike
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The values and offsets of the given runs (positions or a mask) of ragged data."""
    indices = np.asarray(indices)
    indices = indices if indices.size else np.empty(0, np.int64)
    starts = offsets[:-1][indices]
    new_offsets = offsets_of(offsets[1:][indices] - starts)
    out = np.empty(new_offsets[-1], np.int32)
    _copy_runs(values, starts, new_offsets, out)
    return out, new_offsets


@kernel
def _copy_runs(
    values: NDArray[np.int32],
    starts: NDArray[np.int64],
    offsets: NDArray[np.int64],
    out: NDArray[np.int32],
) -> None:
    for run in range(len(starts)):
        source, target = values[starts[run] :], out[offsets[run] :]
        for i in range(offsets[run + 1] - offsets[run]):
            target[i] = source[i]
