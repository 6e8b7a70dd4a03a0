"""A compact model as an `NgramSource`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.lm.arena import CHUNK, Arena, chunks, gather
from topoglot.lm.compact.columns import value_at
from topoglot.lm.compact.index import ORDER_STEP
from topoglot.lm.compact.storage import CompactStorage
from topoglot.lm.compact.tables import (
    ABSENT,
    COMPONENTS,
    ENTRIES,
    Rows,
    codebook_values,
    find_ngrams,
    postings_of,
    recover_links,
)
from topoglot.lm.damage import require_sound
from topoglot.lm.editing.linked import LinkedNgrams, mark_continued
from topoglot.lm.editing.linking import check_rows, link
from topoglot.lm.editing.listed import StreamedOrder
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.lm.running_text import score_running_text
from topoglot.text.vocabulary import BOS


def compact_ngrams(
    storage: CompactStorage, weights: NDArray[np.float64], arena: Arena
) -> NgramSource:
    """List a backoff model as it is, or a layered model's mixture as one backoff model."""
    if not storage.layers:
        return _BackoffNgrams(storage, arena)
    source = _MixedNgrams(storage, weights)
    check_rows(source.counts)
    orders = (StreamedOrder(source, n, arena) for n in range(1, len(source.counts) + 1))
    backoffs: list[NDArray[np.float32]] = []
    levels, shorter = [], source.unseen_log10_prob()
    for level, read in link(orders, source.counts, arena):
        levels.append(level)
        if np.count_nonzero(weights) == 1:
            own = read.backoffs()(slice(None))
            backoffs.append(own - (gather(shorter, level.suffixes) if backoffs else shorter))
            shorter = own
    for lower, level in zip(backoffs, levels[1:], strict=False):
        mark_continued(level.contexts, lower)
    return LinkedNgrams(storage.vocabulary, levels, arena, backoffs[:-1])


class _Shard:
    """Rebuilds the words of a shard's n-grams, given the position of its table of bigrams."""

    def __init__(self, storage: CompactStorage, bigrams: int, arena: Arena) -> None:
        self._storage, self._bigrams, self._arena = storage, bigrams, arena
        self._links: list[NDArray[np.uint32]] = []  # Parents and first words, from the bigrams up

    def table(self, order: int) -> int:
        return self._bigrams + (order - 2) * ORDER_STEP

    def count(self, order: int) -> int:
        return int(self._storage.index.view(np.int64)[self.table(order) + ENTRIES])

    def prepare(self, top: int) -> None:
        """Decode the tables up to an order. Threads can then share `words` up to that order."""
        n_words = len(self._storage.vocabulary)
        for order in range(len(self._links) + 2, top + 1):
            parents, words = links = self._arena.zeros((2, self.count(order)), np.uint32)
            recover_links(self._storage.index, self.table(order), parents, words)
            n_parents = self.count(order - 1) if order > 2 else n_words
            require_sound(not len(words) or (parents.max() < n_parents and words.max() < n_words))
            self._links.append(links)

    def words(self, order: int, slots: Rows) -> NDArray[np.int32]:
        self.prepare(order)
        words = np.empty((len(slots), order), np.int32)
        for column, (parents, firsts) in enumerate(reversed(self._links[: order - 1])):
            words[:, column], slots = gather(firsts, slots), gather(parents, slots)
        words[:, -1] = slots
        return words


class _BackoffNgrams:
    """A compact backoff model's n-grams, in the order of their slots."""

    def __init__(self, storage: CompactStorage, arena: Arena) -> None:
        self.vocabulary, self._index = storage.vocabulary, storage.index
        self._shard = _Shard(storage, int(storage.bigram_tables(0)[0]), arena)
        self.counts = [self._shard.count(order) for order in range(1, storage.order + 1)]
        self._shard.prepare(storage.order)

    def n_blocks(self, order: int) -> int:
        return len(self._blocks(order))

    def block(self, order: int, index: int) -> Ngrams:
        rows = self._blocks(order)[index]
        slots = np.arange(rows.start, rows.stop, dtype=np.uint32)
        values = np.empty(len(slots), np.uint64)
        _values(self._index, self._shard.table(order), rows.start, values)
        probs, backoffs = values.view(np.float32).reshape(-1, 2).T.copy()
        require_sound(np.isfinite(probs).all() and np.isfinite(backoffs).all())
        return Ngrams(self._shard.words(order, slots), probs, backoffs)

    def _blocks(self, order: int) -> list[slice]:
        count = self.counts[order - 1]
        return chunks(count) if order > 1 and count else [slice(0, count)]


class _MixedNgrams:
    """A layered model's n-grams with the probabilities of a mixture.

    If only one component has weight, they are that component's. Each shard is a block. In place of
    its backoff, an n-gram has the probability of `<s>` after it. No n-gram ends in that word, so
    the backoff is the ratio of this to its suffix's. A true mixture has no backoffs.
    """

    def __init__(self, storage: CompactStorage, weights: NDArray[np.float64]) -> None:
        self.vocabulary, self._storage, self._lm = (
            storage.vocabulary,
            storage,
            storage.scorer(weights),
        )
        is_alone = np.count_nonzero(weights) == 1 and not weights[-1]
        self._component = int(weights.argmax()) if is_alone else None
        self._shards = [
            (layer, int(table))
            for layer in range(len(storage.layers))
            for table in np.unique(storage.bigram_tables(layer))
        ]
        self._held = {table: self._holds(layer, table) for layer, table in self._shards}
        self._slots = runtime.parallel_map(self._new_slots, self._shards)
        counts = [sum(map(len, slots)) for slots in zip(*self._slots, strict=True)]
        self.counts = [len(self.vocabulary), *filter(None, counts)]

    def n_blocks(self, order: int) -> int:
        return 1 if order == 1 else len(self._shards)

    def block(self, order: int, index: int) -> Ngrams:
        if order == 1:
            words = np.arange(self.counts[0], dtype=np.int32)[:, None]
        else:
            shard = _Shard(self._storage, self._shards[index][1], Arena())
            words = shard.words(order, self._slots[index][order - 2])
        scores = np.concatenate(
            runtime.parallel_map(self._score, np.split(words, range(CHUNK, len(words), CHUNK)))
        )
        require_sound(np.isfinite(scores).all())
        if order == 1:
            scores[BOS, 0] = 0
        return Ngrams(words, *np.minimum(scores, 0).T.copy())

    def unseen_log10_prob(self) -> NDArray[np.float32]:
        return self._score(np.array([[BOS]], np.int32))[0, :1]

    def _score(self, words: NDArray[np.int32]) -> NDArray[np.float32]:
        """Return the log10 probability of each n-gram, and that of `<s>` after it."""
        text = np.pad(words, [(0, 0), (0, 1)], constant_values=BOS)
        columns = np.tile(np.arange(text.shape[1]), len(text))
        scores, lengths = np.empty(2 * len(text), np.float32), np.empty(2 * len(text), np.uint8)
        is_scored = columns >= words.shape[1] - 1
        score_running_text(self._lm, text.ravel(), columns == 0, is_scored, scores, lengths)
        return scores.reshape(-1, 2)

    def _holds(self, layer: int, bigrams: int) -> list[NDArray[np.bool_]]:
        """For each order from 2, mark the slots of a shard that are to be listed."""
        shard, masks = _Shard(self._storage, bigrams, Arena()), []
        for order in range(2, self._storage.order + 1):
            masks.append(np.full(shard.count(order), self._component is None))
            if self._component is not None:
                is_wanted = self._storage.components[layer] == self._component
                _mark_postings(self._storage.index, shard.table(order), is_wanted, masks[-1])
        return masks

    def _new_slots(self, item: tuple[int, int]) -> list[Rows]:
        """For each order from 2, return the slots that a shard lists and no earlier layer does."""
        layer, bigrams = item
        shard, found = _Shard(self._storage, bigrams, Arena()), []
        for order, is_held in enumerate(self._held[bigrams], 2):
            slots = np.flatnonzero(is_held).astype(np.uint32)
            for earlier in range(layer):
                slots = slots[~self._is_listed(earlier, shard.words(order, slots))]
            found.append(slots)
        return found

    def _is_listed(self, layer: int, words: NDArray[np.int32]) -> NDArray[np.bool_]:
        tables = self._storage.bigram_tables(layer).take(words[:, -2], mode="clip")
        slots = find_ngrams(self._storage.index, tables, ORDER_STEP, words)
        is_listed = slots != ABSENT
        for table in np.unique(tables[is_listed]).tolist():
            rows = np.flatnonzero((tables == table) & (slots != ABSENT))
            is_listed[rows] = self._held[table][words.shape[1] - 2][slots[rows]]
        return is_listed


@kernel
def _values(index: NDArray[np.uint8], table: int, first: int, out: NDArray[np.uint64]) -> None:
    for row in range(len(out)):
        out[row] = codebook_values(index, table, first + row)


@kernel
def _mark_postings(
    index: NDArray[np.uint8], table: int, is_wanted: NDArray[np.bool_], out: NDArray[Any]
) -> None:
    for slot in range(len(out)):
        start, stop = postings_of(index, table, slot)
        for posting in range(start, stop):
            component = value_at(index, table + COMPONENTS, posting)
            out[slot] |= is_wanted[component & len(is_wanted) - 1]
