"""Groups of unit vectors around centres: spherical k-means from a given start."""

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.cluster.tree import Tree
from topoglot.jit import kernel
from topoglot.vectors.projection import Floats, unit_rows

Groups = NDArray[np.int64]

_BLOCK = 2048


def centres_of(vectors: Floats, groups: NDArray[np.integer], count: int) -> Floats:
    """Return the direction of each group's mean, or zeros for an empty group."""
    sums = np.zeros((count, vectors.shape[1]))
    _add_rows(vectors, groups.astype(np.int64, copy=False), sums)
    return unit_rows(sums)


def nearest(vectors: Floats, centres: Floats) -> Groups:
    """Return the centre with the largest cosine for each vector. Centres of zeros get none."""
    live = np.flatnonzero(centres.any(axis=1)) if centres.any() else np.zeros(1, np.int64)
    columns = np.ascontiguousarray(centres[live].T)
    blocks = runtime.parallel_map(
        lambda start: (vectors[start : start + _BLOCK] @ columns).argmax(axis=1),
        range(0, max(len(vectors), 1), _BLOCK),
    )
    return live[np.concatenate(blocks)]


def refined(vectors: Floats, groups: Groups, rounds: int) -> Groups:
    """Move each vector to the group with the nearest mean, up to `rounds` times."""
    for _ in range(rounds):
        runtime.checkpoint()
        before, groups = groups, nearest(vectors, centres_of(vectors, groups, groups.max() + 1))
        if np.array_equal(before, groups):
            break
    return groups


def numbered(groups: NDArray[np.integer]) -> Groups:
    """Number the groups from 0 without gaps, the largest first."""
    _, firsts, inverse, sizes = np.unique(groups, True, True, True)
    return np.argsort(np.lexsort((firsts, -sizes)))[inverse]


def tree_of(centres: Floats) -> Tree:
    """Return Ward's tree of the directions of `centres`."""
    return Tree.of_gram(centres @ centres.T, "ward", normalize=True)


def divided(vectors: Floats, cells: NDArray[np.integer], count: int, rounds: int) -> Groups:
    """Divide vectors into up to `count` groups, starting from Ward's tree of finer `cells`."""
    cells = numbered(cells)
    tree = tree_of(centres_of(vectors, cells, cells.max() + 1))
    return numbered(refined(vectors, numbered(tree.cut(min(count, tree.n_leaves))[cells]), rounds))


def halved(vectors: Floats) -> NDArray[np.bool_]:
    """Return one of two halves, which lie either side of the median of the main axis."""
    centred = (vectors - vectors.mean(axis=0)).astype(np.float64)
    scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return np.argsort(np.argsort(scores, kind="stable")) < len(vectors) // 2


def without_small(vectors: Floats, groups: Groups, least: float, rounds: int) -> Groups:
    """Dissolve the groups of fewer than `least` vectors, the smallest first."""
    groups = numbered(groups)
    while (last := groups.max()) and np.count_nonzero(groups == last) < least:
        centres = centres_of(vectors, groups, last + 1)[:last]
        groups = numbered(refined(vectors, nearest(vectors, centres), rounds))
    return groups


@kernel
def _add_rows(vectors: Floats, groups: Groups, sums: NDArray[np.float64]) -> None:
    for row in range(len(groups)):
        vector, total = vectors[row], sums[groups[row]]
        for j in range(len(total)):
            total[j] += vector[j]
