"""Minimum error rate training (Och 2003), steadied by averaging searches on resampled data."""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.evaluate.bleu import bleu
from topoglot.jit import kernel
from topoglot.mt.tuning.pool import Pool, Weights, n_sentences, score, unit
from topoglot.runtime import checkpoint, parallel_map

_SEARCHES = 8
_SWEEPS = 3
_REACH = 0.6  # The longest step from unit weights. The pool says little about weights further off.


def mert(pool: Pool, start: Weights, random: np.random.Generator) -> Weights:
    """Return unit weights: the mean of several searches, each on a bootstrap sample."""
    count = n_sentences(pool)

    def search(own: np.random.Generator) -> Weights:
        repeats = own.multinomial(count, np.full(count, 1 / count))
        weights = unit(start)
        for _ in range(_SWEEPS):
            for direction in np.linalg.qr(own.normal(size=(len(start), len(start))))[0]:
                checkpoint()
                step = best_step(pool, weights, direction, _REACH, repeats)
                weights = unit(weights + step * direction)
        return weights

    return unit(np.sum(parallel_map(search, random.spawn(_SEARCHES)), axis=0))


def best_step(
    pool: Pool, weights: Weights, direction: Weights, reach: float, repeats: NDArray[np.int64]
) -> float:
    """The step in [-reach, reach] with the highest BLEU, each sentence counting `repeats` times.

    Of equally good intervals the nearest wins; the step is its middle, or 0 if it holds 0.
    """
    intercepts, first = score(pool, weights - reach * direction)
    slopes, _ = score(pool, direction)
    places, changes = np.empty(len(slopes)), np.empty((len(slopes), 3), np.int64)
    count = _envelopes(pool.offsets, intercepts, slopes, first, 2 * reach, places, changes)
    order = np.argsort(places[:count], kind="stable")
    sentence, before, after = changes[order].T
    deltas = (pool.statistics[after] - pool.statistics[before]) * repeats[sentence, None]
    scores = bleu(np.vstack([repeats @ pool.statistics[first], deltas]).cumsum(axis=0))
    edges = np.concatenate([[0], places[order], [2 * reach]]) - reach
    # Such an interval is too narrow to tell from rounding.
    scores[np.diff(edges) < 1e-5 * reach] = -1
    steps = np.where(edges[:-1] * edges[1:] < 0, 0, (edges[:-1] + edges[1:]) / 2)
    return float(min(steps[scores == scores.max()], key=abs))


@kernel
def _envelopes(
    offsets: NDArray[np.int64],
    intercepts: NDArray[np.float32],
    slopes: NDArray[np.float32],
    first: NDArray[np.int64],
    end: float,
    places: NDArray[np.float64],
    changes: NDArray[np.int64],
) -> int:
    """Walk each sentence's upper envelope from 0 to `end`, and return the number of corners.

    Writes each corner's step to `places` and (sentence, row before, row after) to `changes`.
    """
    count = 0
    for sentence in range(len(first)):
        current, place = first[sentence], 0.0
        while True:
            following, nearest = -1, end
            for row in range(offsets[sentence], offsets[sentence + 1]):
                rise = np.float64(slopes[row]) - slopes[current]
                gap = np.float64(intercepts[current]) - intercepts[row]
                if (rise > 0) & (gap < nearest * rise):
                    following, nearest = row, gap / rise
            if following < 0 or math.isnan(nearest):
                break
            place = max(place, nearest)
            places[count] = place
            changes[count, 0], changes[count, 1], changes[count, 2] = sentence, current, following
            count += 1
            current = following
    return count
