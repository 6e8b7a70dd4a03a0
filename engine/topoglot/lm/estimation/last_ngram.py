"""The one place where lmplz departs from the formulas, followed so that models equal its own.

It sorts n-grams from their last word back, by each word's first occurrence. For the final n-gram of
each order but the top, it enters the raw count in the counts of counts instead of the adjusted one.
That moves the discounts of small texts and character models by far more than rounding does.
"""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, EOS

_CHUNK = 1 << 22


def last_counts(corpus: Corpus, order: int) -> list[tuple[int, int]]:
    """Return that n-gram's adjusted and raw counts from the unigram up, while they can differ."""
    tokens, offsets = corpus.tokens, corpus.sentence_offsets
    ranks = np.full(len(corpus.vocabulary), -1, np.int32)
    ranks[: EOS + 1] = range(EOS + 1)
    _rank(tokens, ranks)
    if (last := int(ranks.argmax())) == EOS:
        return []
    chunks = range(0, len(tokens), _CHUNK)
    ends = np.concatenate([at + np.flatnonzero(tokens[at : at + _CHUNK] == last) for at in chunks])
    starts = offsets[np.searchsorted(offsets, ends, "right") - 1]
    found = []
    for back in range(1, order):
        before = np.where(ends - back < starts, BOS, ranks[tokens[np.maximum(ends - back, 0)]])
        found.append((len(np.unique(before)), len(ends)))
        if before.max() == BOS:
            break
        ends, starts = ends[before == before.max()], starts[before == before.max()]
    return found


@kernel
def _rank(tokens: NDArray[np.int32], ranks: NDArray[np.int32]) -> None:
    count = EOS + 1
    for token in tokens:
        if ranks[np.uint32(token)] < 0:
            ranks[token] = count
            count += 1
