"""How far to trust a score, given several tuning runs (Clark et al. 2011).

Statistics have the shape (runs, segments, columns). A system's score is the mean over its runs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime

K = TypeVar("K")
Statistics = NDArray[np.float64]
Sums = NDArray[np.float64]  # (runs, samples, columns)
Score = Callable[[NDArray[np.float64]], Any]

RESAMPLES = 1000
TRIALS = 10_000
_BATCH_CELLS = 1 << 22


def by_test_set(
    statistics: Statistics, score: Score, lengths: Sequence[int]
) -> tuple[Statistics, Score]:
    """Give each run of `lengths` segments columns of its own, and score the mean over them."""
    if not lengths:
        return statistics, score
    members = np.eye(len(lengths)).repeat(lengths, axis=0)
    spread = (members[:, :, None] * statistics[:, :, None, :]).reshape(*statistics.shape[:2], -1)
    return spread, lambda sums: score(sums.reshape(*sums.shape[:-1], len(lengths), -1)).mean(-1)


def bootstrap(systems: Mapping[K, Statistics], seed: int) -> dict[K, Sums]:
    """Each one's sums over the same test sets, drawn from their own with replacement."""
    random = np.random.default_rng(seed)

    def repeats(count: int, size: int) -> NDArray[np.intp]:
        drawn = random.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
        return np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)

    return _weighted_sums(systems, repeats, RESAMPLES)


def random_halves(systems: Mapping[K, Statistics], seed: int) -> dict[K, Sums]:
    """Each one's sums over the same subsets, each of which has a segment with probability 1/2."""
    random = np.random.default_rng(seed)
    return _weighted_sums(
        systems, lambda *shape: random.integers(2, size=shape, dtype=bool), TRIALS
    )


def p_value(a: Statistics, b: Statistics, moved: Sums, score: Score) -> float:
    """Two-sided approximate randomisation: how often swapping outputs makes as large a difference.

    `moved` is `random_halves` of `b - a`. A segment is swapped in all runs at once, since runs of
    one system are far from independent.
    """
    sums_a, sums_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)

    def difference(moved: Any) -> NDArray[np.float64]:
        return np.abs((score(sums_a + moved) - score(sums_b - moved)).mean(axis=0))

    return (int((difference(moved) >= difference(0) - 1e-9).sum()) + 1) / (TRIALS + 1)


def _weighted_sums(
    systems: Mapping[K, Statistics], draw: Callable[[int, int], NDArray[Any]], total: int
) -> dict[K, Sums]:
    """Drawing `total` rows of weights costs more than using them, so all systems share one pass."""
    if not systems:
        return {}
    table = np.hstack([run for runs in systems.values() for run in runs])
    step, sums = max(1, _BATCH_CELLS // len(table)), np.empty((total, table.shape[1]))
    for start in range(0, total, step):
        runtime.checkpoint()
        weights = draw(min(step, total - start), len(table))
        sums[start : start + step] = weights.astype(np.float64) @ table
    ends = np.cumsum([len(runs) * runs.shape[2] for runs in systems.values()])
    return {
        key: part.reshape(total, len(runs), -1).swapaxes(0, 1)
        for (key, runs), part in zip(systems.items(), np.split(sums, ends[:-1], 1), strict=True)
    }
