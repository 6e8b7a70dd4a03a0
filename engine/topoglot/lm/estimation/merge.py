"""Step 5: join the cells' values to the text, which supplies the words of their n-grams."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.lm.estimation import files
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.names import TOTALS
from topoglot.lm.estimation.values import BACKOFFS, PROBS, ValueReader
from topoglot.lm.marked import MarkedText
from topoglot.lm.ngrams import Ngrams
from topoglot.lm.preparation.vocabularies import subset
from topoglot.text.corpus import Corpus

_ABSENT = np.uint32(2**32 - 1)  # These bits are a NaN, so no probability has them.
_ENDS = 2  # A block's values have this row after `PROBS` and `BACKOFFS`.


class Estimates:
    """The estimated model as an `NgramSource`, in order of first occurrence.

    With `consume`, it can be listed only once: each order's files are deleted after their use.
    """

    def __init__(
        self,
        corpus: Corpus,
        outline: Outline,
        reduced: Path,
        estimated: Sequence[Path],
        consume: bool = False,
    ) -> None:
        totals = files.load(reduced / TOTALS)
        self.counts: list[int] = totals.meta["counts"]
        self.discounts: list[list[float]] = totals.meta["discounts"]
        self.vocabulary = corpus.vocabulary
        self._text = MarkedText(corpus, outline.block_tokens)
        indexes = {path for folder in (reduced, *estimated) for path in folder.glob("*.index")}
        self._values = ValueReader(sorted(indexes), len(outline.is_kept))
        self._unigram_probs = totals.arrays["unigram_probs"].copy()
        self._is_kept = outline.is_kept.copy()
        self._reads = [itertools.count(1) for _ in self.counts] if consume else []
        self._new_ids = None
        if not outline.is_kept.all():
            self.vocabulary = subset(corpus.vocabulary, outline.is_kept)
            self._new_ids = np.cumsum(outline.is_kept, dtype=np.int32) - 1

    def n_blocks(self, order: int) -> int:
        return 1 if order == 1 else len(self._text)

    def block(self, order: int, index: int) -> Ngrams:
        if order == 1:
            return Ngrams(
                np.arange(self.counts[0], dtype=np.int32).reshape(-1, 1),
                np.log10(self._unigram_probs[self._is_kept]),
                self._values.unigram_backoffs[self._is_kept],
            )
        return self.block_with_ends(order, index)[0]

    def block_with_ends(self, order: int, index: int) -> tuple[Ngrams, NDArray[np.uint32]]:
        text = self._text.block(index)
        if self._new_ids is not None:
            text = self._new_ids[text]
        probs, backoffs = (self._values.read(order, kind, index) for kind in (PROBS, BACKOFFS))
        if self._reads and next(self._reads[order - 1]) == len(self._text):
            self._values.delete(order)
        words = np.empty((len(probs), order), np.int32)
        values = np.empty((3, len(probs) + 1), np.uint32)
        first = int(self._text.first_positions[index])
        _join(text, first, probs, backoffs, np.empty((len(text), 2), np.uint32), words, values)
        return Ngrams(words, *values[:_ENDS, :-1].view(np.float32)), values[_ENDS, :-1]


@kernel
def _join(
    text: NDArray[np.int32],
    first_position: int,
    probs: NDArray[np.uint32],
    backoffs: NDArray[np.uint32],
    by_position: NDArray[np.uint32],
    words: NDArray[np.int32],
    values: NDArray[np.uint32],
) -> None:
    """Write the words, values and ends of the n-grams of a block of text, in text order."""
    for index in range(len(text)):
        by_position[index, PROBS], by_position[index, BACKOFFS] = _ABSENT, 0
    for row in range(len(probs)):
        by_position[np.uint32(probs[row, 0] - first_position), PROBS] = probs[row, 1]
    for row in range(len(backoffs)):
        by_position[np.uint32(backoffs[row, 0] - first_position), BACKOFFS] = backoffs[row, 1]
    count = np.uint64(0)
    for index in range(len(text)):
        values[_ENDS, count] = index
        count += np.uint64(by_position[index, PROBS] != _ABSENT)
    order = words.shape[1]
    for row in range(len(words)):
        end = values[_ENDS, row]
        values[0, row], values[1, row] = by_position[end, PROBS], by_position[end, BACKOFFS]
        for column in range(order):
            words[row, column] = text[np.uint64(end - order + 1 + column)]
