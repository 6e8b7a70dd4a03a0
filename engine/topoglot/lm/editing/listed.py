"""Linking n-grams that come as rows of words, and adding those that an ARPA file leaves out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.kernels.key_table import KeyTable
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.damage import DamagedModel, require_sound
from topoglot.lm.editing.linked import Backoffs, Keys, Level, LinkedNgrams, Rows, mark_continued
from topoglot.lm.editing.linking import Finder, Visitor, check_rows, keys_of, link
from topoglot.lm.keys import HALF
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.text.vocabulary import Vocabulary


class RepeatedNgram(InputError):
    """An order lists the same n-gram more than once."""


def check_memory(counts: Sequence[int], path: Path | None = None) -> None:
    """Refuse a model whose n-grams would not fit in memory as rows of words."""
    needed = sum(count * (4 * order + 16) for order, count in enumerate(counts, 1))
    needed += 32 * max(counts)
    check_rows(counts, path)
    if needed > runtime.current().memory_bytes:
        cause = f"holding {sum(counts):,} n-grams takes about {needed / 2**30:.1f} GB of memory"
        raise InputError(cause, "allow more with --memory, or use a pruned model", path)


def list_orders(source: NgramSource) -> list[Ngrams]:
    """Copy all the n-grams of each order into memory, from the words up."""
    check_memory(source.counts)
    return [
        Ngrams.concatenate(
            runtime.parallel_map(partial(source.block, n), range(source.n_blocks(n)))
        )
        for n in range(1, len(source.counts) + 1)
    ]


def link_orders(vocabulary: Vocabulary, orders: list[Ngrams], arena: Arena) -> LinkedNgrams:
    """Make a model that takes over `orders` and keeps their backoffs.

    Missing contexts and suffixes are added, with the probabilities that backing off gave them.
    """
    _index(vocabulary, orders[-1].words)  # The other orders are checked for repeats when indexed.
    levels = None
    with suppress(DamagedModel):  # Most files are complete, and linking them proves it.
        levels = _levels(vocabulary, orders, arena)
    if levels is None:
        for order in range(len(orders), 2, -1):
            orders[order - 2] = _completed(vocabulary, orders[order - 2], orders[order - 1].words)
        levels = _levels(vocabulary, orders, arena)
    for lower, level in zip(orders, levels[1:], strict=False):
        added = np.flatnonzero(np.isnan(level.log10_probs))
        backed_off = lower.log10_backoffs[level.contexts[added]]
        level.log10_probs[added] = backed_off + lower.log10_probs[level.suffixes[added]]
        lower.log10_backoffs[:] += 0.0  # This turns -0.0 into +0.0.
        mark_continued(level.contexts, lower.log10_backoffs)
    return LinkedNgrams(vocabulary, levels, arena, [n.log10_backoffs for n in orders[:-1]])


def _levels(vocabulary: Vocabulary, orders: list[Ngrams], arena: Arena) -> list[Level]:
    held = (_HeldOrder(vocabulary, ngrams) for ngrams in orders)
    with runtime.use(on_progress=None):  # Reading the file has reported all the progress.
        return [level for level, _ in link(held, [len(n.words) for n in orders], arena)]


def _completed(vocabulary: Vocabulary, lower: Ngrams, words: NDArray[np.int32]) -> Ngrams:
    """Append the contexts and suffixes of `words` that `lower` lacks, with NaN as probability."""
    table = _index(vocabulary, lower.words)
    contexts = words[table.find(keys_of(words, 0, -1)) < 0, :-1]
    missing = np.concatenate([contexts, words[table.find(keys_of(words, 1)) < 0, 1:]])
    distinct = KeyTable(keys_of(missing))
    added = np.empty((len(distinct.keys), missing.shape[1]), np.int32)
    added[distinct.ids] = missing
    values = np.tile(np.array([[np.nan], [0]], np.float32), len(added))
    return Ngrams.concatenate([lower, Ngrams(added, *values)])


def _index(vocabulary: Vocabulary, words: NDArray[np.int32]) -> KeyTable:
    """Number the rows by their keys, and refuse an n-gram that is listed twice."""
    table = KeyTable(keys_of(words))
    if len(table.keys) < len(words):
        repeated = words[np.argmax(table.ids != np.arange(len(words)))].tolist()
        ngram = " ".join(vocabulary[word] for word in repeated)
        raise RepeatedNgram(f"the {len(repeated)}-gram {ngram!r} is listed twice", "remove one")
    return table


class _HeldOrder:
    """A `linking.Order` over arrays that are in memory."""

    def __init__(self, vocabulary: Vocabulary, ngrams: Ngrams) -> None:
        self._vocabulary = vocabulary
        self._words, self.log10_probs, self._backoffs = ngrams

    def backoffs(self) -> Backoffs:
        return self._backoffs.__getitem__

    def scan(self, visit: Visitor) -> None:
        words = self._words
        runtime.parallel_map(lambda rows: _show(visit, rows, words[rows]), chunks(len(words)))

    def finder(self) -> Finder:
        if self._words.shape[1] == 1:
            return _word_rows
        return _finder(_index(self._vocabulary, self._words))


class StreamedOrder:
    """A `linking.Order` that reads any source's blocks once, within the arena's memory limit."""

    def __init__(self, source: NgramSource, order: int, arena: Arena) -> None:
        self._source, self._order, self._arena = source, order, arena
        count = source.counts[order - 1]
        if order == 1:
            _, self.log10_probs, self._backoffs = source.block(1, 0)
        else:
            self.log10_probs, self._backoffs = (arena.zeros(count, np.float32) for _ in range(2))
            self._keys = arena.zeros(count, np.uint64)

    def backoffs(self) -> Backoffs:
        return self._backoffs.__getitem__

    def scan(self, visit: Visitor) -> None:
        filled = 0

        def append(ngrams: Ngrams) -> None:
            nonlocal filled
            words, probs, backoffs = ngrams
            rows, filled = slice(filled, filled + len(words)), filled + len(words)
            require_sound(filled <= len(self._keys))
            self.log10_probs[rows], self._backoffs[rows] = probs, backoffs
            self._keys[rows] = keys_of(words)
            _show(visit, rows, words)

        blocks = range(self._source.n_blocks(self._order))
        runtime.parallel_stream(partial(self._source.block, self._order), blocks, append)
        require_sound(filled == len(self._keys))

    def finder(self) -> Finder:
        if self._order == 1:
            return _word_rows
        table = KeyTable(self._keys, self._arena.zeros)
        require_sound(len(table.keys) == len(self._keys))
        del self._keys  # They are freed with the table.
        return _finder(table)


def _show(visit: Visitor, rows: slice, words: NDArray[np.int32]) -> None:
    visit(rows, words[:, 0].astype(np.uint32), keys_of(words, 1))


def _word_rows(keys: Keys) -> Rows:
    return (keys >> HALF).astype(np.uint32)


def _finder(table: KeyTable) -> Finder:
    del table.ids  # The keys are distinct, so their numbers are simply their rows.
    return partial(_rows, table)


def _rows(table: KeyTable, keys: Keys) -> Rows:
    rows = table.find(keys)
    require_sound(rows.min(initial=0) == 0)
    return rows.view(np.uint32)
