"""The candidate translations of a development set, gathered over rounds of decoding."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import arrayfile
from topoglot.evaluate.bleu import N_STATISTICS
from topoglot.jit import kernel
from topoglot.kernels.ragged import are_offsets

Weights = NDArray[np.float64]

_FORMAT = arrayfile.Format("candidate pool", 1)


class Pool(NamedTuple):
    features: NDArray[np.float32]  # (n_candidates, n_features), C order, finite
    statistics: NDArray[np.int32]  # (n_candidates, N_STATISTICS), C order
    offsets: NDArray[np.int64]  # (n_sentences + 1,); every sentence has a candidate


def save(pool: Pool, path: Path) -> None:
    arrayfile.save(path, _FORMAT, pool._asdict())


def load(path: Path) -> Pool:
    arrays = arrayfile.load(path, _FORMAT).arrays
    with arrayfile.checking(path, _FORMAT):
        pool = Pool(**arrays)
        arrayfile.require(
            pool.statistics.shape == (len(pool.features), N_STATISTICS)
            and are_offsets(pool.offsets, len(pool.features))
            and bool(np.diff(pool.offsets).all())
        )
    return pool


def n_sentences(pool: Pool) -> int:
    return len(pool.offsets) - 1


def concatenate(pools: Sequence[Pool]) -> Pool:
    """Join pools of different sentences."""
    sizes = np.concatenate([[0], *(np.diff(pool.offsets) for pool in pools)])
    return Pool(
        np.concatenate([pool.features for pool in pools]),
        np.concatenate([pool.statistics for pool in pools]),
        sizes.cumsum(),
    )


def merge(pools: Sequence[Pool]) -> Pool:
    """Join pools of the same sentences, keeping the first of candidates with equal features."""
    count = n_sentences(pools[0])
    joined = concatenate(pools)
    sentences = np.repeat(np.tile(np.arange(count), len(pools)), np.diff(joined.offsets))
    # Sorting by these keys groups by sentence; the low 40 bits hash the features.
    factors = np.random.default_rng(0).integers(1 << 62, size=int(joined.features.shape[1]))
    hashes = np.zeros(len(sentences), np.int64)
    for column, factor in zip(joined.features.T, factors, strict=True):
        hashes += np.rint(column * 256).astype(np.int64) * factor
    _, kept = np.unique(sentences << 40 | (hashes >> 22) & ((1 << 40) - 1), return_index=True)
    offsets = np.searchsorted(sentences[kept], np.arange(count + 1))
    return Pool(joined.features[kept], joined.statistics[kept], offsets)


def sentence_range(pool: Pool, start: int, stop: int) -> Pool:
    """A view of some consecutive sentences."""
    rows = slice(pool.offsets[start], pool.offsets[stop])
    offsets = pool.offsets[start : stop + 1] - rows.start
    return Pool(pool.features[rows], pool.statistics[rows], offsets)


def score(pool: Pool, weights: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return every candidate's model score and each sentence's best row, the first of equals."""
    vector = np.ascontiguousarray(weights, np.float32)
    if vector.shape != pool.features.shape[1:]:
        raise ValueError(f"{vector.shape} weights for {pool.features.shape[1]} features")
    scores, best = np.empty(len(pool.features), np.float32), np.empty(n_sentences(pool), np.int64)
    _score(pool, vector, scores, best)
    return scores, best


def best_statistics(pool: Pool, weights: ArrayLike) -> NDArray[np.int64]:
    """The summed statistics of the candidates that `weights` prefer."""
    return pool.statistics[score(pool, weights)[1]].sum(axis=0)


def unit(weights: Weights) -> Weights:
    """Scale to length 1, which changes no ranking."""
    return weights / (np.linalg.norm(weights) or 1.0)


@kernel
def _score(
    pool: Pool, weights: NDArray[np.float32], scores: NDArray[np.float32], best: NDArray[np.int64]
) -> None:
    for sentence in range(len(best)):
        winner = pool.offsets[sentence]
        for row in range(winner, pool.offsets[sentence + 1]):
            total, features = np.float32(0), pool.features[row]
            for feature in range(len(weights)):
                total += weights[feature] * features[feature]
            scores[row] = total
            if total > scores[winner]:
                winner = row
        best[sentence] = winner
