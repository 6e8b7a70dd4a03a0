"""Dividing the documents on a map into clusters."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.cluster.centres import numbered
from topoglot.cluster.direct import cluster_documents
from topoglot.cluster.labels import NONE
from topoglot.cluster.settings import MAX_AUTO_CLUSTERS, MAX_CLUSTERS, ClusterSettings, Direct
from topoglot.cluster.tree import Tree
from topoglot.cluster.usage import Usage
from topoglot.errors import InputError
from topoglot.som.codebook import Codebook
from topoglot.som.training import Map
from topoglot.vectors.samples import Samples

FORMAT = arrayfile.Format("set of clusters", 1)
_STRAY_DOCUMENTS, _STRAY_SHARE = 10, 0.002  # A group below both is too small for a model.
_BLOCK_DISTANCES = 1 << 20


@dataclass(frozen=True, eq=False)
class Partition:
    documents: NDArray[np.int32]  # (documents,), cluster ids
    units: NDArray[np.int32]  # (units,), cluster ids; an empty unit has its nearest neighbour's
    # These are the units that held documents when the tree was made. They are its leaves.
    leaves: NDArray[np.int32]
    tree: Tree
    # Item i is the held-out gain of i + 1 clusters, in nats a word. Only `auto` measures it.
    gains: NDArray[np.float64]

    @classmethod
    def find(
        cls, map_: Map, samples: Samples, usage: Usage, settings: ClusterSettings
    ) -> "Partition":
        """Cluster ids count from 1, the cluster with most documents first."""
        leaves, leaf_of_document = np.unique(map_.units, return_inverse=True)
        method: Any = settings.method
        linkage: Any = "ward" if method in get_args(Direct) else method
        gram = usage.gram(map_, leaves) if settings.basis == "words" else map_.codebook.gram(leaves)
        tree = Tree.of_gram(gram, linkage, normalize=settings.basis != "vectors")
        gains = np.empty(0)
        if settings.clusters == "auto":
            most = min(MAX_AUTO_CLUSTERS, len(leaves), math.ceil(math.sqrt(len(samples) / 2)))
            sampled = leaf_of_document[usage.held_out.documents]
            gains, best = usage.held_out.compare([tree.cut(i + 1)[sampled] for i in range(most)])
            count = best + 1
        elif isinstance(settings.clusters, str):
            count = tree.knees(MAX_CLUSTERS)[settings.clusters == "knee2"]
        else:
            count = settings.clusters
        if count > len(leaves):
            raise InputError(
                f"the documents lie on {len(leaves)} map units, too few for {count} clusters",
                "ask for fewer clusters or a larger grid, or add documents that differ",
            )
        if linkage == method:
            groups = tree.cut(count)
            if settings.clusters == "auto":
                groups = without_strays(groups, np.bincount(leaf_of_document), gram)
            documents = ids_by_size(groups[leaf_of_document])
        else:
            documents = ids_by_size(cluster_documents(samples, method, count, map_.settings.seed))
        return cls(documents, clusters_of_units(map_, documents), leaves, tree, gains)

    @classmethod
    def of(cls, map_: Map, documents: NDArray[np.int32]) -> "Partition":
        """Return the partition in which the map's documents have these cluster ids."""
        leaves = np.unique(map_.units)
        tree = Tree.of_gram(map_.codebook.gram(leaves), "ward", normalize=True)
        return cls(documents, clusters_of_units(map_, documents), leaves, tree, np.empty(0))

    @property
    def ids(self) -> list[int]:
        return np.setdiff1d(self.documents, [NONE]).tolist()

    def relabelled(self, map_: Map, documents: NDArray[np.int32]) -> "Partition":
        return replace(self, documents=documents, units=clusters_of_units(map_, documents))

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, vars(self) | {"tree": self.tree.merges})

    @classmethod
    def load(cls, path: Path) -> "Partition":
        arrays = arrayfile.load(path, FORMAT).arrays
        with arrayfile.checking(path, FORMAT):
            documents, units, leaves = arrays["documents"], arrays["units"], arrays["leaves"]
            indices = documents, units, leaves
            arrayfile.require(all(a.ndim == 1 and a.dtype.kind == "i" for a in indices))
            arrayfile.require(0 <= leaves.min() <= leaves.max() < len(units))
            tree, gains = Tree(arrays["tree"]), arrays["gains"]
            arrayfile.require(tree.is_sound(len(leaves)))
            arrayfile.require_array(gains, np.float64, (None,))
            arrayfile.require(np.isfinite(gains).all())
            return cls(documents, units, leaves, tree, gains)


def without_strays(
    groups: NDArray[np.int64], sizes: NDArray[np.int64], gram: NDArray[np.float32]
) -> NDArray[np.int64]:
    """Move each leaf of a tiny group to the larger group whose leaves are most like it.

    A unit of a few odd documents is far from all others, so a linkage keeps it apart for long.
    """
    least = min(_STRAY_DOCUMENTS, _STRAY_SHARE * sizes.sum())
    stray = np.bincount(groups, sizes)[groups] < least
    kept = np.unique(groups[~stray])
    cosines = gram[stray] / np.sqrt(np.maximum(gram.diagonal(), 1e-30))
    member = groups[:, None] == kept
    moved = groups.copy()
    moved[stray] = kept[(cosines @ member / member.sum(axis=0)).argmax(axis=1)]
    return moved


def ids_by_size(groups: NDArray[np.integer]) -> NDArray[np.int32]:
    return numbered(groups).astype(np.int32) + 1


def clusters_of_units(map_: Map, documents: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each unit, the cluster of most of its documents, or that of the nearest unit with any.

    A cluster that has the majority nowhere takes the fullest of its units that another can spare.
    """
    known, size = documents != NONE, len(map_.grid)
    ids, groups = np.unique(documents[known], return_inverse=True)
    cells = map_.units[known] * len(ids) + groups
    votes = np.bincount(cells, minlength=size * len(ids)).reshape(size, -1)
    owners, filled = votes.argmax(axis=1), votes.sum(axis=1) > 0
    for group in np.setdiff1d(np.arange(len(ids)), owners[filled]):
        spare = np.bincount(owners[filled], minlength=len(ids))[owners] > 1
        if (claims := votes[:, group] * spare).any():
            owners[claims.argmax()] = group
    return ids[owners][map_.grid.nearest_among(filled)]


def units_within(
    codebook: Codebook, samples: Samples, clusters: NDArray[np.int32], owners: NDArray[np.int32]
) -> NDArray[np.int32]:
    """For each sample, the nearest of the units that its cluster owns, or of all if it has none."""
    units = np.empty(len(samples), np.int32)
    step = _BLOCK_DISTANCES // len(owners) + 1
    for start in range(0, len(samples), step):
        run = slice(start, min(start + step, len(samples)))
        distances = codebook.distances(samples, run.start, run.stop)
        own = (clusters[run, None] == owners) & codebook.live
        distances[~own & own.any(axis=1, keepdims=True)] = np.inf
        units[run] = distances.argmin(axis=1)
    return units
