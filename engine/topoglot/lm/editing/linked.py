"""The form in which models are edited: an n-gram is its context, suffix and probability."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.lm.arena import CHUNK, Arena, chunks, gather
from topoglot.lm.ngrams import Ngrams, linear
from topoglot.text.vocabulary import Vocabulary

Rows = NDArray[np.uint32]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float32]
Backoffs = Callable[[slice], Floats]  # It gives the log10 backoffs of some rows of a level.

NO_LINKS = np.empty(0, np.uint32)

_LEAST_MASS = 1e-7  # Below this, what float32 probabilities leave over is rounding error.


class Level(NamedTuple):
    """The n-grams of one order. Links are rows of the order below; words have none."""

    contexts: Rows  # Without the last word
    suffixes: Rows  # Without the first word
    log10_probs: Floats

    @classmethod
    def zeros(cls, count: int, arena: Arena) -> "Level":
        return cls(*(arena.zeros(count, dtype) for dtype in (np.uint32, np.uint32, np.float32)))


class LinkedNgrams:
    """A whole model as levels of links. It is an `NgramSource`.

    `backoffs` are the log10 backoffs of each order but the highest. Without them, the model works
    out those that make every context's distribution sum to one. It does so, and prepares to rebuild
    an order's words, when that order is first listed.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        levels: list[Level],
        arena: Arena,
        backoffs: Sequence[Floats] = (),
    ) -> None:
        self.vocabulary, self.levels, self.arena = vocabulary, levels, arena
        self.counts = [len(level.log10_probs) for level in levels]
        self._first_words = {1: np.arange(self.counts[0], dtype=np.uint32)}
        self._backoffs = dict(enumerate(backoffs, 1))

    def n_blocks(self, order: int) -> int:
        self.block(order, 0)  # Prepares the order before threads ask for its blocks.
        return 1 if order == 1 else self.counts[order - 1] // CHUNK + 1

    def block(self, order: int, index: int) -> Ngrams:
        rows = slice(None) if order == 1 else slice(index * CHUNK, (index + 1) * CHUNK)
        probs = self.levels[order - 1].log10_probs[rows]
        return Ngrams(self.words(order, rows), probs, self.log10_backoffs(order, rows))

    def log10_backoffs(self, order: int, rows: slice) -> Floats:
        if order == len(self.levels):
            return np.zeros_like(self.levels[-1].log10_probs[rows])
        return self._log10_backoffs(order)[rows]

    def words(self, order: int, rows: slice) -> NDArray[np.int32]:
        """Rebuild the word ids of some n-grams by following their suffixes down to the words."""
        if order == 1:
            return self._first_words[1][rows, None].view(np.int32)
        contexts, suffixes = (links[rows] for links in self.levels[order - 1][:2])
        words = np.empty((len(contexts), order), np.int32)
        words[:, 0] = gather(self._firsts(order - 1), contexts)
        for lower in range(order - 1, 1, -1):
            words[:, -lower] = gather(self._firsts(lower), suffixes)
            suffixes = gather(self.levels[lower - 1].suffixes, suffixes)
        words[:, -1] = suffixes
        return words

    def left_over(self, order: int) -> NDArray[np.float64]:
        """For each n-gram, sum the probabilities of the words that are not listed after it.

        The first column is that mass after the n-gram, and the second is the same words' mass after
        its suffix. Their ratio is the backoff.
        """
        lower, level = self.levels[order - 1 : order + 1]
        sums = self.arena.zeros((self.counts[order - 1], 2), np.float64)

        def listed(rows: slice) -> tuple[Rows, NDArray[np.float64], NDArray[np.float64]]:
            shorter = gather(lower.log10_probs, level.suffixes[rows])
            return level.contexts[rows], linear(level.log10_probs[rows]), linear(shorter)

        runtime.parallel_stream(listed, chunks(self.counts[order]), lambda p: _add(*p, sums))
        for rows in chunks(len(sums)):
            np.maximum(1 - sums[rows], _LEAST_MASS, out=sums[rows])
        return sums

    def take(self, masks: Sequence[NDArray[np.bool_]]) -> "LinkedNgrams":
        """Keep the words and the marked n-grams, whose contexts and suffixes must be marked too."""
        levels, new_rows = self.levels[:1], self._first_words[1]
        for level, mask in zip(self.levels[1:], masks, strict=True):
            if not (count := int(np.count_nonzero(mask))):
                break
            taken = Level.zeros(count, self.arena)
            lower_rows, new_rows, start = new_rows, self.arena.zeros(len(mask), np.uint32), 0
            for chunk in chunks(len(mask)):
                rows = np.flatnonzero(mask[chunk]) + chunk.start
                out, start = slice(start, start + len(rows)), start + len(rows)
                taken.contexts[out] = gather(lower_rows, level.contexts[rows])
                taken.suffixes[out] = gather(lower_rows, level.suffixes[rows])
                taken.log10_probs[out] = level.log10_probs[rows]
                new_rows[rows] = np.arange(out.start, out.stop)
            levels.append(taken)
        return LinkedNgrams(self.vocabulary, levels, self.arena)

    def _firsts(self, order: int) -> Rows:
        if order not in self._first_words:
            lower, contexts = self._firsts(order - 1), self.levels[order - 1].contexts
            words = self.arena.zeros(len(contexts), np.uint32)
            for rows in chunks(len(words)):
                words[rows] = gather(lower, contexts[rows])
            self._first_words[order] = words
        return self._first_words[order]

    def _log10_backoffs(self, order: int) -> Floats:
        if order not in self._backoffs:
            rest = self.left_over(order)
            backoffs = self.arena.zeros(len(rest), np.float32)
            runtime.parallel_map(partial(_log10_ratios, rest, backoffs), chunks(len(rest)))
            mark_continued(self.levels[order].contexts, backoffs)
            self._backoffs[order] = backoffs
        return self._backoffs[order]


def _log10_ratios(pairs: NDArray[np.float64], out: Floats, rows: slice) -> None:
    out[rows] = np.log10(pairs[rows, 0] / pairs[rows, 1])


@kernel
def _add(
    rows: Rows, left: NDArray[np.float64], right: NDArray[np.float64], sums: NDArray[np.float64]
) -> None:
    for item in range(len(rows)):
        sums[rows[item], 0] += left[item]
        sums[rows[item], 1] += right[item]


@kernel
def mark_continued(contexts: Rows, backoffs: Floats) -> None:
    """Give the zero backoffs of `contexts` the sign that says that an n-gram continues them."""
    for context in contexts:
        if backoffs[context] == 0:
            backoffs[context] = -0.0
