"""Linking any model's n-grams an order at a time, within the memory limit."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.arena import Arena
from topoglot.lm.editing.index import KeyIndex, check_rows, keys_of
from topoglot.lm.editing.linked import NO_LINKS, Backoffs, Level, LinkedNgrams
from topoglot.lm.editing.ngram_list import NgramList
from topoglot.lm.listing.stored import StoredNgrams
from topoglot.lm.ngrams import Ngrams, NgramSource


def linked(source: NgramSource, arena: Arena) -> LinkedNgrams:
    if isinstance(source, LinkedNgrams):
        return source
    return LinkedNgrams(source.vocabulary, [level for level, _ in levels_of(source, arena)], arena)


def levels_of(source: NgramSource, arena: Arena) -> Iterator[tuple[Level, Backoffs]]:
    """From the words up."""
    if isinstance(source, StoredNgrams):
        return source.levels(arena)
    return _listed(source) if isinstance(source, NgramList) else _searched(source, arena)


def _listed(source: NgramList) -> Iterator[tuple[Level, Backoffs]]:
    links = [(NO_LINKS, NO_LINKS), *source.links]
    for (contexts, suffixes), (_, probs, backoffs) in zip(links, source.orders, strict=True):
        yield Level(contexts.view(np.uint32), suffixes.view(np.uint32), probs), backoffs.__getitem__


def _searched(source: NgramSource, arena: Arena) -> Iterator[tuple[Level, Backoffs]]:
    check_rows(source.counts)
    words, probs, backoffs = source.block(1, 0)
    yield Level(NO_LINKS, NO_LINKS, probs), backoffs.__getitem__
    keys = keys_of(words)
    for order, count in enumerate(source.counts[1:], 2):
        order_rows = _OrderRows(KeyIndex(keys, arena.zeros), count, arena)
        order_rows.read(source, order)
        level, backoffs, keys = order_rows.level, order_rows.backoffs, order_rows.keys
        del order_rows  # With its index
        runtime.checkpoint(sum(source.counts[:order]) / sum(source.counts))
        yield level, backoffs.__getitem__


class _OrderRows:
    """One order's blocks end to end, linked by searching the keys of the order below."""

    def __init__(self, lower: KeyIndex, count: int, arena: Arena) -> None:
        self.level = Level.zeros(count, arena)
        self.backoffs, self.keys = arena.zeros(count, np.float32), arena.zeros(count, np.uint64)
        self._lower, self._filled = lower, 0

    def read(self, source: NgramSource, order: int) -> None:
        blocks = range(source.n_blocks(order))
        runtime.parallel_stream(partial(source.block, order), blocks, self._add)
        _require(self._filled == len(self.keys))

    def _add(self, ngrams: Ngrams) -> None:
        words, probs, backoffs = ngrams
        rows = slice(self._filled, self._filled + len(words))
        links = [self._lower.find(keys_of(words, *part)) for part in ((0, -1), (1, None))]
        _require(rows.stop <= len(self.keys) and np.min(links, initial=0) == 0)
        columns = *self.level, self.backoffs, self.keys
        for column, values in zip(columns, (*links, probs, backoffs, keys_of(words)), strict=True):
            column[rows] = values
        self._filled = rows.stop


def _require(sound: object) -> None:
    if not sound:
        cause = "the language model is damaged: n-grams are missing or miscounted"
        raise InputError(cause, "copy it again")
