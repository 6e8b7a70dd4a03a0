"""Phrase scores for one document, from each pair's counts in the clusters of the training text."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.adapt.cluster_ratios import DISCOUNT, ClusterWeights, fill_ratios
from topoglot.kernels.ragged import owners_of, positions_of
from topoglot.mt.decoder.options import Options
from topoglot.mt.features import table_feature
from topoglot.mt.system import System

MIXED_TABLE = "DomainTable0"  # The feature that `mixed_scores` gives.
STARTING_WEIGHTS = (0.15, 0.15, 0.15)

_LEAST_RELEVANCE = 0.02


class _Cells(NamedTuple):
    """A row for each option of the first table and each cluster that holds its pair."""

    option: NDArray[np.int64]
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
    stored, runs = _stored_cells(system, options)
    assert system.clusters is not None
    shares = system.clusters.shares
    mixture = weights[:-1] + weights[-1] * shares
    relevance = mixture / shares + _LEAST_RELEVANCE
    relevance /= mixture @ relevance
    clusters = ClusterWeights(relevance, mixture, shares.astype(np.float64), shares @ relevance)
    ratios, scratch = np.ones((len(options), len(STARTING_WEIGHTS))), np.empty(len(shares))
    sound = fill_ratios(stored, runs, options.phrase_offsets, clusters, scratch, ratios)
    with system.tables[0].checking():
        arrayfile.require(sound)
    return np.log(ratios).astype(np.float32)


def cluster_options(system: System, options: Options, cluster: int) -> Options:
    """The options that one cluster's own table gives, with that table's phrase probabilities.

    Lexical weights and reordering scores stay those of the whole text.
    """
    cells = _cells(system, options)
    own = _Cells._make(column[cells.cluster == cluster] for column in cells)
    scores = options.scores[table_feature(0)].copy()
    scores[own.option, 0] = np.log((own.joint - DISCOUNT) / own.target_count)
    scores[own.option, 2] = np.log((own.joint - DISCOUNT) / own.source_count)
    scores[own.option, 4] = -1 / own.joint
    absent = options.table == 0
    absent[own.option] = False
    return replace(options, scores={**options.scores, table_feature(0): scores}).without(absent)


def _stored_cells(system: System, options: Options) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The first table's counts by cluster, and the run of them that each option has."""
    groups = system.tables[0].groups
    if system.clusters is None or groups is None:
        raise ValueError("this system's training text was not clustered")
    own = options.table == 0
    pairs = options.pair * own
    runs = np.column_stack([groups.group_offsets[pairs], groups.group_offsets[pairs + own]])
    sizes = runs[:, 1] - runs[:, 0]
    with system.tables[0].checking():
        arrayfile.require(
            0 <= runs.min(initial=0) <= runs.max(initial=0) <= len(groups.group_counts)
        )
        arrayfile.require(((sizes >= own) & (sizes <= len(system.clusters))).all())
    return groups.group_counts, runs


def _cells(system: System, options: Options) -> _Cells:
    stored, runs = _stored_cells(system, options)
    n_clusters, sizes = len(system.clusters or ()), runs[:, 1] - runs[:, 0]
    stored = stored.take(positions_of(runs[:, 0], sizes), axis=0)
    clusters, counts, target_counts = stored.T
    with system.tables[0].checking():
        arrayfile.require((stored >= (0, 1, 1)).all() and (clusters < n_clusters).all())
    rows = owners_of(sizes)
    keys = np.searchsorted(options.phrase_offsets, rows, side="right") * n_clusters + clusters
    source_counts = np.bincount(keys, counts).astype(np.float64)[keys]
    return _Cells(rows, clusters, counts, source_counts, target_counts)
