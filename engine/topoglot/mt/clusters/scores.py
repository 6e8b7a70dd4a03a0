"""Phrase scores for one document, from each pair's counts in the clusters of the training text."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.mt.decoder.options import Options
from topoglot.mt.features import table_feature
from topoglot.mt.system import System
from topoglot.ragged import positions_of

MIXED_TABLE = "DomainTable0"  # The feature that `mixed_scores` gives.
STARTING_WEIGHTS = (0.15, 0.15, 0.15)

_DISCOUNT = 0.7  # Taken off a pair's count within a cluster.
_LEAST_RELEVANCE = 0.02
_PRIOR_COUNT = 1.0  # In-domain occurrences' worth of trust in the whole table.
_LEAST_RATIO = 0.1  # Of a pair's interpolated probability to its general one.


class _Cells(NamedTuple):
    """A row for each option of the first table and each cluster that holds its pair."""

    option: NDArray[np.int64]
    phrase: NDArray[np.int64]  # The option's source phrase
    cluster: NDArray[np.int32]
    joint: NDArray[np.int32]
    source_count: NDArray[np.floating]  # All three counts are within the cluster
    target_count: NDArray[np.int32]


def mixed_scores(
    system: System, options: Options, weights: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Three scores per option, for a document with these mixture weights over `system.clusters`.

    Each is the logarithm of a ratio to what the whole table says:

    1. p(target | source) with each cluster's counts weighted by its relevance, which is its weight
       over its share of the text (Matsoukas, Rosti and Zhang 2009; Sennrich 2012);
    2. p(target | source) interpolated between the clusters' tables (Foster and Kuhn 2007);
    3. the pair's own count, weighted as in 1.

    All are 0 for the whole text's weights, and for options from elsewhere.
    """
    cells = _cells(system, options)
    assert system.clusters is not None
    shares = system.clusters.shares
    mixture = weights[:-1] + weights[-1] * shares
    relevance = mixture / shares + _LEAST_RELEVANCE
    relevance /= mixture @ relevance
    rows, firsts, owners = _runs(cells.option)
    phrases = cells.phrase[firsts]

    counts = np.bincount(owners, cells.joint)
    weighted = np.bincount(owners, relevance[cells.cluster] * cells.joint)
    totals, weighted_totals = (np.bincount(phrases, c)[phrases] for c in (counts, weighted))
    discounted = (cells.joint - _DISCOUNT) / (cells.source_count + _PRIOR_COUNT)
    interpolated, general = (
        np.bincount(owners, w[cells.cluster] * discounted) for w in (mixture, shares)
    )
    mean = shares @ relevance
    ratios = [
        (weighted / counts * totals + _PRIOR_COUNT) / (weighted_totals + _PRIOR_COUNT),
        _LEAST_RATIO + (1 - _LEAST_RATIO) * interpolated / general,
        (weighted / mean + 0.5) / (counts + 0.5),
    ]
    scores = np.zeros((len(options), len(ratios)), np.float32)
    scores[rows] = np.log(ratios).T
    return scores


def cluster_options(system: System, options: Options, cluster: int) -> Options:
    """The options that one cluster's own table gives, with that table's phrase probabilities.

    Lexical weights and reordering scores stay those of the whole text.
    """
    cells = _cells(system, options)
    own = _Cells._make(column[cells.cluster == cluster] for column in cells)
    scores = options.scores[table_feature(0)].copy()
    scores[own.option, 0] = np.log((own.joint - _DISCOUNT) / own.target_count)
    scores[own.option, 2] = np.log((own.joint - _DISCOUNT) / own.source_count)
    scores[own.option, 4] = -1 / own.joint
    absent = options.table == 0
    absent[own.option] = False
    return replace(options, scores={**options.scores, table_feature(0): scores}).without(absent)


def _cells(system: System, options: Options) -> _Cells:
    groups = system.tables[0].groups
    if system.clusters is None or groups is None:
        raise ValueError("this system's training text was not clustered")
    n_clusters, rows = len(system.clusters), np.flatnonzero(options.table == 0)
    starts = groups.group_offsets[options.pair[rows]]
    sizes = groups.group_offsets[options.pair[rows] + 1] - starts
    with system.tables[0].checking():
        arrayfile.require(((sizes > 0) & (sizes <= n_clusters)).all())
        stored = groups.group_counts.take(positions_of(starts, sizes), axis=0)
        clusters, counts, target_counts = stored.T
        arrayfile.require((stored >= (0, 1, 1)).all() and (clusters < n_clusters).all())
    phrases = np.repeat(np.searchsorted(options.phrase_offsets, rows, side="right") - 1, sizes)
    keys = phrases * n_clusters + clusters
    source_counts = np.bincount(keys, counts).astype(np.float64)[keys]
    return _Cells(np.repeat(rows, sizes), phrases, clusters, counts, source_counts, target_counts)


def _runs(
    values: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.int64]]:
    """`np.unique` with indices and inverse, for values that are sorted already."""
    is_first = np.diff(values, prepend=-1) != 0
    return values[is_first], np.flatnonzero(is_first), is_first.cumsum() - 1
