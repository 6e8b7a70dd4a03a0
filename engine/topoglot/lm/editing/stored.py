"""A stored model, or one of its components, as an `NgramSource`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import arrayfile
from topoglot.jit import kernel
from topoglot.kernels.intrinsics import to_int
from topoglot.lm import layout
from topoglot.lm.arena import Arena
from topoglot.lm.compact.storage import CompactStorage
from topoglot.lm.editing.blending import blended
from topoglot.lm.editing.compact import compact_ngrams
from topoglot.lm.editing.tables import Slots, StoredOrder, Tables
from topoglot.lm.model import LanguageModel, normalised_weights
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.lm.postings import apply_backoffs, apply_probabilities, component_buffer
from topoglot.lm.table import Scorer


def ngrams_of(
    model: LanguageModel, weights: ArrayLike | None = None, scratch: Path | None = None
) -> NgramSource:
    """List the n-grams of a model, for pruning, mixing or writing.

    Args:
        model: A plain model, or one with a component for each cluster.
        weights: One for each cluster and then one for the total model. They are scaled to sum to
            one.
        scratch: The folder for what exceeds the memory limit; by default the temporary folder.

    Returns:
        The n-grams of the total model if there are no weights, those of one component if only it
            has weight, and otherwise those of one backoff model for the mixture.
    """
    if weights is None:
        weights = np.append(np.zeros(model.n_components - 1), 1)
    shares = normalised_weights(weights, model.n_components)
    if isinstance(model.storage, CompactStorage):
        return compact_ngrams(model.storage, shares, Arena(scratch))
    total = StoredNgrams(model)
    if np.count_nonzero(shares) > 1:
        return blended(total.tables, shares, Arena(scratch))
    return total if shares[-1] else _Component(total, int(shares.argmax()))


class StoredNgrams:
    """An exact model as an `NgramSource`. N-grams come in the order of their slots."""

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

    def orders(self, arena: Arena) -> Iterator[StoredOrder]:
        """Yield the orders for linking. Each stays mapped while the next one is in use."""
        for order in range(1, len(self.counts) + 1):
            yield StoredOrder(self.tables, order, arena)
            self.tables.release(max(order - 1, 1))
        self.tables.release(len(self.counts))

    def slots(self, order: int, index: int) -> Slots:
        if order == 1:
            return np.arange(self.counts[0], dtype=np.uint32)
        return self.tables.occupied(order, self._blocks[order - 1][index])

    def words(self, order: int, slots: Slots) -> NDArray[np.int32]:
        words = np.empty((len(slots), order), np.int32)
        for column in range(order - 1):
            words[:, column], suffix_keys = self.tables.split(order - column, slots)
            slots = self.tables.find(order - column - 1, suffix_keys)
        words[:, -1] = slots
        return words


class _Component:
    """One cluster's model, over the whole vocabulary, as an `NgramSource`."""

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
            values[0, values[0] == 0] = total.tables.unseen[self._index]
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
