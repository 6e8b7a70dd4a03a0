"""A stored model, or one of its components, as an `NgramSource`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import arrayfile
from topoglot.jit import kernel
from topoglot.kernels.intrinsics import to_int
from topoglot.lm import layout
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.editing.linked import Backoffs, Level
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
    return total if shares[-1] else _Component(total, int(shares.argmax()))


class StoredNgrams:
    """An `NgramSource` in the order of the tables."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.vocabulary, self.counts = model, model.vocabulary, model.counts
        self.tables = Tables(model)
        self._blocks = [self.tables.blocks(order) for order in range(1, model.order + 1)]

    def n_blocks(self, order: int) -> int:
        return 1 if order == 1 else len(self._blocks[order - 1])

    def block(self, order: int, index: int) -> Ngrams:
        tables, slots = self.tables, self.slots(order, index)
        values = tables.log10_probs(order, slots), tables.log10_backoffs(order, slots)
        return Ngrams(self.words(order, slots), *values)

    def levels(self, arena: Arena) -> Iterator[tuple[Level, Backoffs]]:
        """From the words up. An order stays mapped while the next one is in use."""
        for order, (contexts, suffixes, slots) in enumerate(link_tables(self.tables, arena), 1):
            probs = arena.zeros(len(slots), np.float32)
            for rows in chunks(len(slots)):
                probs[rows] = self.tables.log10_probs(order, slots[rows])
            yield Level(contexts, suffixes, probs), partial(self._backoffs, order, slots)
            self.tables.release(max(order - 1, 1))
        self.tables.release(len(self.counts))

    def slots(self, order: int, index: int) -> Slots:
        if order == 1:
            return np.arange(self.counts[0], dtype=np.uint32)
        return self.tables.occupied(order, self._blocks[order - 1][index])

    def words(self, order: int, slots: Slots) -> NDArray[np.int32]:
        words = np.empty((len(slots), order), np.int32)
        for column in range(order - 1):
            words[:, column], slots = self.tables.split(order - column, slots)
        words[:, -1] = slots
        return words

    def _backoffs(self, order: int, slots: Slots, rows: slice) -> NDArray[np.float32]:
        return self.tables.log10_backoffs(order, slots[rows])


class _Component:
    """One cluster's model, over the whole vocabulary."""

    def __init__(self, total: StoredNgrams, index: int) -> None:
        self._total, self._index, model = total, index, total.model
        self._lm = model.scorer(np.ones(model.n_components))
        self.vocabulary = total.vocabulary
        with arrayfile.checking(model.path or Path(), layout.FORMAT):
            pairs = zip(model.component_counts[index], model.counts, strict=True)
            self.counts = [own for own, most in pairs if type(own) is int and 0 <= own <= most]
            arrayfile.require(len(self.counts) == model.order)

    def n_blocks(self, order: int) -> int:
        return self._total.n_blocks(order)

    def block(self, order: int, index: int) -> Ngrams:
        total, slots = self._total, self._total.slots(order, index)
        values = np.empty((2, len(slots)), np.float32)
        _component_values(self._lm, order, slots, self._index, values)
        if order == 1:
            values[0, values[0] == 0] = total.model.unseen[self._index]
        held = np.flatnonzero(values[0])
        slots, values = slots[held], values.take(held, axis=1)
        total.tables.require((values > 0).all() and np.isfinite(values).all())
        probs, backoffs = np.log10(values)
        # A zero takes the total model's sign, which says whether anything continues the n-gram.
        np.copysign(0, total.tables.log10_backoffs(order, slots), backoffs, where=backoffs == 0)
        return Ngrams(total.words(order, slots), probs, backoffs)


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
