"""The Kneser-Ney formulas. An adjusted count is stored negated if its n-gram is pruned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.lm.settings import FALLBACK_DISCOUNTS

KEPT = 5  # Counts of counts hold the number of n-grams that are not pruned at this index.

_GRID = 2.0**24  # Sums of multiples of its inverse are exact, and so the same in any order.


@kernel
def adjust_counts(
    longer_suffixes: NDArray[np.uint32],
    raw: NDArray[np.uint32],
    threshold: int,
    counts: NDArray[np.int32],
) -> None:
    """Count distinct left extensions. Those with none (top order, or after `<s>`) keep `raw`."""
    for suffix in longer_suffixes:
        counts[suffix] += 1
    for ngram in range(len(counts)):
        count = np.int64(counts[ngram]) if counts[ngram] else np.int64(raw[ngram])
        counts[ngram] = count if raw[ngram] > threshold else -count


def counts_of_counts(counts: NDArray[np.signedinteger]) -> NDArray[np.int64]:
    """Tally the adjusted counts of one order.

    Indices 1 to 4 of the result say how many n-grams have that count, pruned or not. Index `KEPT`
    says how many n-grams are not pruned.
    """
    sizes = np.abs(counts)
    tallies = [np.count_nonzero(sizes == count) for count in range(1, 5)]
    return np.array([0, *tallies, np.count_nonzero(counts > 0)])


def discounts(n: NDArray[np.int64]) -> tuple[float, ...]:
    """Return the discounts for counts of 0, 1, 2 and more, given the counts of counts `n`.

    They follow equation 26 of Chen and Goodman (1998). Where that is undefined or not positive, the
    fallback discounts are used.
    """
    if not n[1:4].all():
        return (0.0, *FALLBACK_DISCOUNTS)
    y = n[1] / (n[1] + 2 * n[2])
    found = [round((k - (k + 1) * y * n[k + 1] / n[k]) * _GRID) / _GRID for k in (1, 2, 3)]
    return (0.0, *(found if min(found) > 0 else FALLBACK_DISCOUNTS))


class Interpolated(NamedTuple):
    """One order's linear values.

    Attributes:
        probs: The probability of each n-gram.
        backoffs: The backoff of each context, or 0 if none of its n-grams is kept.
        first_ngrams: The first n-gram of each context.
    """

    probs: NDArray[np.float32]
    backoffs: NDArray[np.float32]
    first_ngrams: NDArray[np.uint32]


def interpolate(
    counts: NDArray[np.signedinteger],
    contexts: NDArray[np.uint32],
    suffixes: NDArray[np.uint32],
    lower_probs: NDArray[np.float32],
    amounts: NDArray[np.float64],
) -> Interpolated:
    """Return one order's linear probabilities. Contexts are numbered from 0, without gaps."""
    size = int(contexts.max()) + 1 if len(contexts) else 0
    out = Interpolated(
        np.empty(len(counts), np.float32), np.zeros(size, np.float32), np.empty(size, np.uint32)
    )
    _interpolate(counts, contexts, suffixes, lower_probs, amounts, np.zeros((size, 2)), out)
    return out


@kernel
def _interpolate(
    counts: NDArray[np.signedinteger],
    contexts: NDArray[np.uint32],
    suffixes: NDArray[np.uint32],
    lower_probs: NDArray[np.float32],
    amounts: NDArray[np.float64],
    sums: NDArray[np.float64],
    out: Interpolated,
) -> None:
    for back in range(len(counts)):
        ngram = np.uint64(len(counts) - 1 - back)
        count, context = counts[ngram], contexts[ngram]
        sums[context, 0] += abs(count)
        # A pruned n-gram gives its whole count to the backoff.
        sums[context, 1] += amounts[np.uint64(min(max(count, 0), 3))] - min(count, 0)
        out.first_ngrams[context] = ngram
    for index in range(len(counts)):
        count, context = max(counts[index], 0), contexts[index]
        share, freed = 1 / sums[context, 0], sums[context, 1]
        own = count - amounts[np.uint64(min(count, 3))]
        out.probs[index] = (own + freed * lower_probs[suffixes[index]]) * share
        if count:
            out.backoffs[context] = freed * share
