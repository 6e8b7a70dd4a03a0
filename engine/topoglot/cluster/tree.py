"""The dendrogram of a map's units, and where to cut it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topoglot.cluster.settings import Linkage


@dataclass(frozen=True, eq=False)
class Tree:
    """Leaves are nodes 0 to n - 1, and merge i makes node n + i, as in SciPy."""

    merges: NDArray[np.float64]  # (n - 1, 4): two nodes, their distance, the leaves below

    @classmethod
    def of_gram(cls, gram: NDArray[np.float32], linkage: Linkage, normalize: bool) -> "Tree":
        """Agglomerate vectors, given their dot products."""
        from scipy.cluster import hierarchy

        size = len(gram)
        if size < 2:
            return cls(np.empty((0, 4)))
        squares = np.maximum(gram.diagonal().astype(np.float64), 0)
        scales = 1 / np.sqrt(np.maximum(squares, 1e-30)) if normalize else np.ones(size)
        squares *= scales**2
        distances, end = np.empty(size * (size - 1) // 2), 0
        for i in range(size - 1):
            dots = gram[i, i + 1 :] * scales[i] * scales[i + 1 :]
            distances[end : end + len(dots)] = squares[i] + squares[i + 1 :] - 2 * dots
            end += len(dots)
        np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
        return cls(hierarchy.linkage(distances, linkage))

    @property
    def n_leaves(self) -> int:
        return len(self.merges) + 1

    def is_sound(self, n_leaves: int) -> bool:
        """Whether each merge joins two earlier nodes, and none is joined twice."""
        if (self.merges.dtype, self.merges.shape) != (np.float64, (n_leaves - 1, 4)):
            return False
        children, own = self.merges[:, :2], np.arange(n_leaves, 2 * n_leaves - 1)
        return bool(
            np.array_equal(np.sort(children, axis=None), np.arange(2 * n_leaves - 2))
            and (children < own[:, None]).all()
            and np.isfinite(self.merges[:, 2]).all()
        )

    def cut(self, n_clusters: int) -> NDArray[np.int64]:
        """For each leaf, the node above it once the last `n_clusters - 1` merges are undone."""
        size = self.n_leaves
        top = np.arange(2 * size - 1)
        children = self.merges[:, :2].astype(np.int64)
        for merge in reversed(range(size - n_clusters)):
            top[children[merge]] = top[size + merge]
        return top[:size]

    def bends(self) -> NDArray[np.float64]:
        """Second differences of the merge heights, last first; item i is for i + 2 clusters."""
        return np.diff(self.merges[::-1, 2], 2)

    def knees(self, most: int) -> tuple[int, int]:
        """The numbers of clusters, up to `most`, at the sharpest bend and at the next."""
        ranked = (np.argsort(-self.bends()[: most - 1], kind="stable")[:2] + 2).tolist()
        ranked = ranked or [min(2, self.n_leaves)]
        return ranked[0], ranked[-1]
