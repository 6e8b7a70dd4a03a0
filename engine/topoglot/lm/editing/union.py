"""The n-grams of one order that any of several models lists."""

import numpy as np

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.key_table import KeyTable
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.editing.linked import Keys, Level, Rows
from topoglot.lm.keys import HALF, LOW_HALF


def unite(levels: list[Level], lower_places: list[Rows], arena: Arena) -> tuple[Level, list[Rows]]:
    """Return the union, without probabilities, and the row in it of each level's n-grams.

    `lower_places` are those rows for the order below. An n-gram is identified by the rows that its
    context and its suffix have in that lower union.
    """
    *cuts, total = np.cumsum([len(level.contexts) for level in levels]).tolist()
    keys = arena.zeros(total, np.uint64)
    for level, lower, own in zip(levels, lower_places, np.split(keys, cuts), strict=True):
        for rows in chunks(len(own)):
            runtime.checkpoint()
            _pair(lower, level.contexts[rows], level.suffixes[rows], own[rows])
    table = KeyTable(keys, arena.zeros)
    keys, places = table.keys, table.ids.view(np.uint32)
    del table  # The union can use the memory of its slots.
    union = Level.zeros(len(keys), arena)
    for rows in chunks(len(keys)):
        union.contexts[rows], union.suffixes[rows] = keys[rows] >> HALF, keys[rows] & LOW_HALF
    return union, np.split(places, cuts)


@kernel
def _pair(places: Rows, contexts: Rows, suffixes: Rows, out: Keys) -> None:
    for row in range(len(out)):
        out[row] = np.uint64(places[contexts[row]]) << HALF | np.uint64(places[suffixes[row]])
