"""A whole model in memory, with each n-gram linked to its context and its suffix."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.editing.index import KeyIndex, check_rows, keys_of
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.text.vocabulary import Vocabulary

_BLOCK = 1 << 18


class Links(NamedTuple):
    """Rows of the order below."""

    contexts: NDArray[np.int32]  # Without the last word
    suffixes: NDArray[np.int32]  # Without the first word


def check_memory(counts: Sequence[int], path: Path | None = None) -> None:
    """Refuse n-grams too many to list, before listing them."""
    needed = sum(count * (4 * order + 16) for order, count in enumerate(counts, 1))
    needed += 32 * max(counts)
    check_rows(counts, path)
    if needed > runtime.current().memory_bytes:
        cause = f"holding {sum(counts):,} n-grams takes about {needed / 2**30:.1f} GB of memory"
        raise InputError(cause, "allow more with --memory, or use a pruned model", path)


class NgramList:
    """An `NgramSource`; `orders[n - 1]` is all its n-grams."""

    def __init__(self, vocabulary: Vocabulary, orders: list[Ngrams]) -> None:
        self.vocabulary, self.orders = vocabulary, orders

    @classmethod
    def of(cls, source: NgramSource) -> "NgramList":
        if isinstance(source, NgramList):
            return source
        check_memory(source.counts)
        orders = []
        for order in range(1, len(source.counts) + 1):
            items = [(order, index) for index in range(source.n_blocks(order))]
            blocks = runtime.parallel_map(lambda item: source.block(*item), items)
            orders.append(Ngrams.concatenate(blocks))
        return cls(source.vocabulary, orders)

    @classmethod
    def completed(cls, vocabulary: Vocabulary, orders: list[Ngrams]) -> "NgramList":
        """Add missing contexts and suffixes to `orders`, with the scores that backing off gave."""
        model = cls(vocabulary, orders)
        model.links = [model._link(order) for order in range(len(orders), 1, -1)][::-1]
        for lower, ngrams, links in model.levels():
            added = np.flatnonzero(np.isnan(ngrams.log10_probs))
            backed_off = lower.log10_backoffs[links.contexts[added]]
            ngrams.log10_probs[added] = backed_off + lower.log10_probs[links.suffixes[added]]
        model.mark_continued()
        return model

    @property
    def counts(self) -> list[int]:
        return [len(ngrams.words) for ngrams in self.orders]

    def n_blocks(self, order: int) -> int:
        return 1 if order == 1 else self.counts[order - 1] // _BLOCK + 1

    def block(self, order: int, index: int) -> Ngrams:
        rows = slice(None) if order == 1 else slice(index * _BLOCK, (index + 1) * _BLOCK)
        return self.orders[order - 1].take(rows)

    @cached_property
    def links(self) -> list[Links]:
        """For the orders from 2 up."""
        return NgramList.completed(self.vocabulary, self.orders).links

    def levels(self) -> list[tuple[Ngrams, Ngrams, Links]]:
        """From the bigrams up: the order below, the order, and the links between them."""
        links = self.links
        return list(zip(self.orders[:-1], self.orders[1:], links, strict=True))

    def mark_continued(self) -> None:
        """Give zero backoffs the sign that says whether some n-gram continues theirs."""
        self.orders[-1].log10_backoffs[:] = 0
        for lower, _, links in self.levels():
            zeros = np.zeros_like(lower.log10_backoffs)
            zeros[links.contexts] = -0.0
            np.copyto(lower.log10_backoffs, zeros, where=lower.log10_backoffs == 0)

    def _link(self, order: int) -> Links:
        words = self.orders[order - 1].words
        if order == len(self.orders):
            self._index(order)
        if order == 2:
            return Links(words[:, 0].copy(), words[:, 1].copy())
        index = self._index(order - 1)
        links = Links(index.find(keys_of(words, 0, -1)), index.find(keys_of(words, 1)))
        missing = np.concatenate([words[links.contexts < 0, :-1], words[links.suffixes < 0, 1:]])
        if not len(missing):
            return links
        missing = missing[KeyIndex(keys_of(missing)).is_first()]
        blanks = Ngrams(missing, *np.tile(np.array([[np.nan], [0]], np.float32), len(missing)))
        self.orders[order - 2] = Ngrams.concatenate([self.orders[order - 2], blanks])
        return self._link(order)

    def _index(self, order: int) -> KeyIndex:
        words = self.orders[order - 1].words
        index = KeyIndex(keys_of(words))
        if not (is_first := index.is_first()).all():
            ngram = " ".join(self.vocabulary[word] for word in words[is_first.argmin()].tolist())
            raise InputError(f"the {order}-gram {ngram!r} is listed twice", "remove one")
        return index
