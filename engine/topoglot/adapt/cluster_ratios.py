"""The kernel behind `cluster_scores.mixed_scores`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel

DISCOUNT = 0.7  # This is taken off a pair's count within a cluster.

_PRIOR_COUNT = 1.0  # The whole table counts as this many occurrences in the domain.
_LEAST_RATIO = 0.1  # A pair keeps at least this share of its general probability.


class ClusterWeights(NamedTuple):
    relevance: NDArray[np.float64]
    mixture: NDArray[np.float64]
    shares: NDArray[np.float64]
    mean_relevance: float


@kernel
def fill_ratios(
    cells: NDArray[np.int32],
    runs: NDArray[np.int64],
    phrase_offsets: NDArray[np.int64],
    clusters: ClusterWeights,
    source_counts: NDArray[np.float64],
    out: NDArray[np.float64],
) -> bool:
    """Write three ratios for each option that has cells. False if a cell is damaged.

    A cell is (cluster, joint count, target count). Option i has those from `runs[i, 0]` to
    `runs[i, 1]`, which must be in range. `source_counts` is scratch, with a place per cluster.
    """
    for phrase in range(len(phrase_offsets) - 1):
        first, stop = phrase_offsets[phrase], phrase_offsets[phrase + 1]
        for cluster in range(len(source_counts)):
            source_counts[cluster] = 0
        total = weighted_total = 0.0
        for option in range(first, stop):
            for cell in range(runs[option, 0], runs[option, 1]):
                cluster, joint = cells[cell, 0], cells[cell, 1]
                if not 0 <= cluster < len(source_counts) or joint < 1:
                    return False
                source_counts[cluster] += joint
                total += joint
                weighted_total += clusters.relevance[cluster] * joint
        for option in range(first, stop):
            count = weighted = interpolated = general = 0.0
            for cell in range(runs[option, 0], runs[option, 1]):
                cluster, joint = cells[cell, 0], cells[cell, 1]
                count += joint
                weighted += clusters.relevance[cluster] * joint
                discounted = (joint - DISCOUNT) / (source_counts[cluster] + _PRIOR_COUNT)
                interpolated += clusters.mixture[cluster] * discounted
                general += clusters.shares[cluster] * discounted
            if count:
                share = weighted / count * total
                out[option, 0] = (share + _PRIOR_COUNT) / (weighted_total + _PRIOR_COUNT)
                out[option, 1] = _LEAST_RATIO + (1 - _LEAST_RATIO) * interpolated / general
                out[option, 2] = (weighted / clusters.mean_relevance + 0.5) / (count + 0.5)
    return True
