"""The n-grams of one order that any of several models lists."""

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.editing.index import KeyIndex
from topoglot.lm.editing.linked import Level, Rows
from topoglot.lm.keys import HALF, LOW_HALF

Keys = NDArray[np.uint64]  # An n-gram is its context and its suffix: the union's rows of both.


def unite(levels: list[Level], lower_places: list[Rows], arena: Arena) -> tuple[Level, list[Rows]]:
    """The union, without probabilities, and the row in it of each level's n-grams.

    `lower_places` are those rows for the order below.
    """
    *cuts, total = np.cumsum([len(level.contexts) for level in levels]).tolist()
    keys = arena.zeros(total, np.uint64)
    for level, lower, own in zip(levels, lower_places, np.split(keys, cuts), strict=True):
        for rows in chunks(len(own)):
            runtime.checkpoint()
            _pair(lower, level.contexts[rows], level.suffixes[rows], own[rows])
    places = KeyIndex(keys, arena.zeros).first_rows.view(np.uint32)
    count = sum(int((places[c] == np.arange(c.start, c.stop)).sum()) for c in chunks(total))
    union, filled = Level.zeros(count, arena), 0
    for rows in chunks(total):
        filled = _number(keys, rows.start, rows.stop, filled, places, union)
    return union, np.split(places, cuts)


@kernel
def _pair(places: Rows, contexts: Rows, suffixes: Rows, out: Keys) -> None:
    for row in range(len(out)):
        out[row] = np.uint64(places[contexts[row]]) << HALF | np.uint64(places[suffixes[row]])


@kernel
def _number(keys: Keys, start: int, stop: int, filled: int, places: Rows, union: Level) -> int:
    """Append new keys to `union`, and turn `places` from each key's first row to its row there."""
    for row in range(start, stop):
        if places[row] == row:
            union.contexts[filled], union.suffixes[filled] = keys[row] >> HALF, keys[row] & LOW_HALF
            places[row] = filled
            filled += 1
        else:
            places[row] = places[places[row]]
    return filled
