"""A stored model, or one of its components, as an `NgramSource`."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import runtime
from topoglot.intrinsics import to_int
from topoglot.jit import kernel
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.editing.linked import Level, LinkedNgrams
from topoglot.lm.editing.ngram_list import NgramList
from topoglot.lm.lanes import component_buffer
from topoglot.lm.listing.blending import blended
from topoglot.lm.listing.links import link_tables
from topoglot.lm.listing.tables import Slots, Tables
from topoglot.lm.model import LanguageModel, normalised_weights
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.lm.postings import apply_backoffs, apply_probabilities
from topoglot.lm.table import Scorer


def ngrams_of(
    model: LanguageModel, weights: ArrayLike | None = None, scratch: Path | None = None
) -> NgramSource:
    """The total model, one component, or one backoff model for a mixture of several.

    What a mixture needs beyond the memory limit goes to the folder `scratch`.
    """
    total = StoredNgrams(model)
    if weights is None:
        return total
    shares = normalised_weights(weights, model.n_components)
    if np.count_nonzero(shares) > 1:
        return blended(total.tables, shares, Arena(scratch))
    return total if shares[-1] else total.component(int(shares.argmax()))


class StoredNgrams:
    """An `NgramSource` in the order of the tables."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.vocabulary, self.counts = model, model.vocabulary, model.counts
        self.tables = Tables(model)
        self._blocks = [self.tables.blocks(order) for order in range(1, model.order + 1)]

    def n_blocks(self, order: int) -> int:
        return 1 if order == 1 else len(self._blocks[order - 1])

    def block(self, order: int, index: int) -> Ngrams:
        tables, slots = self.tables, self._slots(order, index)
        values = tables.log10_probs(order, slots), tables.log10_backoffs(order, slots)
        return Ngrams(self._words(order, slots), *values)

    def linked(self, arena: Arena) -> LinkedNgrams:
        levels: list[Level] = []
        for contexts, suffixes, slots in link_tables(self.tables, arena):
            probs = arena.zeros(len(slots), np.float32)
            for rows in chunks(len(slots)):
                probs[rows] = self.tables.log10_probs(len(levels) + 1, slots[rows])
            levels.append(Level(contexts, suffixes, probs))
        return LinkedNgrams(self.vocabulary, levels, arena)

    def component(self, component: int) -> NgramList:
        """One cluster's model, over the whole vocabulary."""
        lm = self.model.scorer(np.ones(self.model.n_components))

        def block(item: tuple[int, int]) -> Ngrams:
            order, slots = item[0], self._slots(*item)
            values = np.empty((2, len(slots)), np.float32)
            _component_values(lm, order, slots, component, values)
            if order == 1:
                values[0, values[0] == 0] = self.model.unseen[component]
            held = np.flatnonzero(values[0])
            self.tables.require((values[:, held] > 0).all() and np.isfinite(values).all())
            return Ngrams(self._words(order, slots[held]), *np.log10(values.take(held, axis=1)))

        orders = []
        for order in range(1, self.model.order + 1):
            blocks = runtime.parallel_map(block, [(order, i) for i in range(self.n_blocks(order))])
            orders.append(Ngrams.concatenate(blocks))
        return NgramList.completed(self.vocabulary, orders)

    def _slots(self, order: int, index: int) -> Slots:
        if order == 1:
            return np.arange(self.counts[0], dtype=np.uint32)
        return self.tables.occupied(order, self._blocks[order - 1][index])

    def _words(self, order: int, slots: Slots) -> NDArray[np.int32]:
        words = np.empty((len(slots), order), np.int32)
        for column in range(order - 1):
            words[:, column], slots = self.tables.split(order - column, slots)
        words[:, -1] = slots
        return words


@kernel
def _component_values(
    lm: Scorer, order: int, slots: Slots, component: int, out: NDArray[np.float32]
) -> None:
    """Write the component's linear probability (0 if it lacks the n-gram) and backoff."""
    values = component_buffer()
    for row in range(len(slots)):
        slot = to_int(slots[row])
        values[component] = 0
        apply_probabilities(lm, order, slot, values)
        out[0, row], values[component] = values[component], 1
        if out[0, row]:
            apply_backoffs(lm, order, slot, values)
        out[1, row] = values[component]
