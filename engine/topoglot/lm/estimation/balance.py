"""Dividing the vocabulary among cells so that their loads are equal."""

import heapq

import numpy as np
from numpy.typing import NDArray

_PLACED_SINGLY = 32  # This many of the heaviest units per cell are placed one by one.


def split_words(loads: NDArray[np.int64], cells: int) -> NDArray[np.int32]:
    """Return the number of units into which each word is cut.

    A word that would fill over half a cell is cut into units of about a quarter of a cell. Any
    other word is one unit.
    """
    shares = loads * (cells / max(loads.sum(), 1))
    return np.where((shares > 0.5) & (cells > 1), np.ceil(4 * shares), 1).astype(np.int32)


def assign_cells(loads: NDArray[np.int64], cells: int) -> NDArray[np.int32]:
    """Give each unit a cell.

    The heaviest go one by one to the lightest cell. The rest fill the cells to one level in a
    scattered order, because a rare word costs more per token than a frequent one.
    """
    assigned = np.zeros(len(loads), np.int32)
    if cells == 1:
        return assigned
    by_load = np.argsort(-loads, kind="stable")
    heavy, light = np.split(by_load, [_PLACED_SINGLY * cells])
    filled = [(0, cell) for cell in range(cells)]
    for unit, load in zip(heavy.tolist(), loads[heavy].tolist(), strict=True):
        level, assigned[unit] = filled[0]
        heapq.heapreplace(filled, (level + load, filled[0][1]))
    levels = np.array([level for level, _ in sorted(filled, key=lambda entry: entry[1])])
    room = np.cumsum(np.maximum(loads.sum() / cells - levels, 0) + 1e-9)
    light = np.random.default_rng(0).permutation(light)
    poured = np.cumsum(loads[light]) * (room[-1] / max(loads[light].sum(), 1))
    assigned[light] = np.minimum(np.searchsorted(room, poured), cells - 1)
    return assigned
