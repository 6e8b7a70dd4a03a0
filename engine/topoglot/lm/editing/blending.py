"""One backoff model for a mixture of a stored model's components.

It lists the total model's n-grams, each with the mixture's exact probability. In general that takes
the postings of all the n-gram's suffixes and their contexts. But most contexts are rare, and every
component that has one has its continuation too. The others then give the word what they gave it
after the shorter context, so only the difference from the suffix's probability is needed.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import prefetch, to_int
from topoglot.kernels.simd import LINE_FLOATS, copy_line, dot_line, float_from_bits
from topoglot.lm.arena import Arena, chunks, gather
from topoglot.lm.editing.linked import Floats, Level, LinkedNgrams
from topoglot.lm.editing.linking import link
from topoglot.lm.editing.tables import Slots, StoredOrder, Tables
from topoglot.lm.layout import padded_components
from topoglot.lm.ngrams import linear
from topoglot.lm.postings import (
    apply_backoffs,
    apply_probabilities,
    component_buffer,
    prefetch_postings,
)
from topoglot.lm.table import Scorer, slot_offset, slot_values

_AHEAD = 8
_LEAST_SHARE = 0.25  # A difference that leaves less of the suffix's probability loses precision.


def blended(tables: Tables, weights: NDArray[np.float64], arena: Arena) -> LinkedNgrams:
    """Return the total model's n-grams with the probabilities of the mixture with `weights`."""
    blender = _Blender(tables, weights)
    orders = (StoredOrder(tables, order, arena) for order in range(1, tables.model.order + 1))
    for level, stored in link(orders, tables.model.counts, arena):
        blender.add(level, stored.slots, arena)
    for order in range(1, tables.model.order + 1):
        tables.release(order)
    return LinkedNgrams(tables.model.vocabulary, blender.levels, arena)


class _Blender:
    def __init__(self, tables: Tables, weights: NDArray[np.float64]) -> None:
        self.tables, self.lm, self.total_weight = tables, tables.model.scorer(weights), weights[-1]
        self.weights, self.unseen = np.zeros((2, padded_components(len(weights) - 1)), np.float32)
        self.weights[: len(weights) - 1] = weights[:-1]
        self.unseen[: len(weights) - 1] = tables.unseen
        self.levels: list[Level] = []
        self.slots: list[Slots] = []
        self.lower_lengths = np.empty(0, np.uint32)  # The order below has this many postings.

    def add(self, level: Level, slots: Slots, arena: Arena) -> None:
        """Replace the total model's probabilities in the next order's level by the mixture's."""
        self.levels.append(level)
        self.slots.append(slots)
        is_top = len(self.levels) == self.tables.model.order
        lengths = arena.zeros(0 if is_top else len(slots), np.uint32)
        runtime.parallel_map(partial(self._blend, lengths), chunks(len(slots)))
        self.lower_lengths = lengths

    def _blend(self, lengths: NDArray[np.uint32], chunk: slice) -> None:
        order, level = len(self.levels), self.levels[-1]
        slots, rows = self.slots[-1][chunk], np.arange(chunk.start, chunk.stop, dtype=np.uint32)
        starts = self.tables.posting_starts(order)
        own = starts[slots + 1] - starts[slots]
        if len(lengths):
            lengths[chunk] = own
        totals = linear(level.log10_probs[chunk])
        probs = np.zeros(len(rows))
        if order > 1:
            same = gather(self.lower_lengths, level.contexts[chunk]) == own
            easy = np.flatnonzero(same & (own < len(self.weights)))
            probs[easy] = self._by_difference(rows[easy], totals[easy])
        rest = np.flatnonzero(probs == 0)
        probs[rest] = self._in_full(rows[rest]) + self.total_weight * totals[rest]
        self.tables.require((probs > 0).all())
        level.log10_probs[chunk] = np.log10(np.minimum(probs, 1))

    def _by_difference(self, rows: Slots, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        """Derive probabilities from those of the suffixes, or give 0 where that is imprecise."""
        suffixes = gather(self.levels[-1].suffixes, rows)
        slots = gather(self.slots[-1], rows), gather(self.slots[-2], suffixes)
        gains, lower_totals = out = np.empty((2, len(rows)), np.float32)
        _gains(self.lm, len(self.levels), *slots, self.weights, out)
        lower = linear(gather(self.levels[-2].log10_probs, suffixes))
        probs = lower + gains + self.total_weight * (totals - linear(lower_totals))
        return np.where(probs > _LEAST_SHARE * lower, probs, 0)

    def _in_full(self, rows: Slots) -> Floats:
        """Return the clusters' part of each probability, from the postings of all its suffixes."""
        ngrams, contexts = np.empty((2, len(self.levels), len(rows)), np.uint32)
        for level in range(len(self.levels) - 1, 0, -1):
            ngrams[level] = gather(self.slots[level], rows)
            contexts[level - 1] = gather(
                self.slots[level - 1], gather(self.levels[level].contexts, rows)
            )
            rows = gather(self.levels[level].suffixes, rows)
        ngrams[0], probs = rows, np.empty(len(rows), np.float32)
        _score(self.lm, ngrams, contexts, self.unseen, self.weights, probs)
        return probs


@inline
def _look_ahead(lm: Scorer, order: int, slots: Slots, row: int) -> None:
    far = to_int(slots[min(row + 2 * _AHEAD, len(slots) - 1)])
    prefetch(lm.data, slot_offset(lm, order, far + 1) - 12)
    prefetch(lm.data, slot_offset(lm, order, far + 2))
    prefetch_postings(lm, order, to_int(slots[min(row + _AHEAD, len(slots) - 1)]))


@inline
def _weighted(vector: Any, weights: Floats) -> Any:
    total = np.float32(0)
    for first in range(0, len(weights), LINE_FLOATS):
        total += dot_line(vector, first, weights, first)
    return total


@kernel
def _gains(
    lm: Scorer, order: int, slots: Slots, suffixes: Slots, weights: Floats, out: Floats
) -> None:
    """Write what the clusters with each n-gram add to its suffix, and the total model's log10."""
    vector = component_buffer()
    for row in range(len(slots)):
        _look_ahead(lm, order - 1, suffixes, row)
        for component in range(len(weights)):
            vector[component] = 0
        apply_probabilities(lm, order - 1, to_int(suffixes[row]), vector)
        before = _weighted(vector, weights)
        apply_probabilities(lm, order, to_int(slots[row]), vector)
        out[0, row] = _weighted(vector, weights) - before
        out[1, row] = float_from_bits(slot_values(lm, order - 1, to_int(suffixes[row])))


@kernel
def _score(
    lm: Scorer, ngrams: Slots, contexts: Slots, unseen: Floats, weights: Floats, out: Floats
) -> None:
    """Write the weighted sum of the clusters' probabilities for each n-gram.

    `ngrams[n - 1]` has the slots of its last n words, and `contexts[n - 1]` those of the n words
    before its last word.
    """
    vector = component_buffer()
    for row in range(len(out)):
        for first in range(0, len(unseen), LINE_FLOATS):
            copy_line(vector, first, unseen, first)
        for order in range(1, len(ngrams) + 1):
            _look_ahead(lm, order, ngrams[order - 1], row)
            apply_probabilities(lm, order, to_int(ngrams[order - 1, row]), vector)
            if order < len(ngrams):
                _look_ahead(lm, order, contexts[order - 1], row)
                apply_backoffs(lm, order, to_int(contexts[order - 1, row]), vector)
        out[row] = _weighted(vector, weights)
