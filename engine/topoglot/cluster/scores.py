"""How good a partition is, by the documents' vectors or against known labels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.som.training import spaced
from topoglot.vectors.samples import Samples, gram_of_rows, take_rows

_SAMPLE_DOCUMENTS = 2000


def internal_scores(samples: Samples, clusters: NDArray[np.integer]) -> dict[str, float | None]:
    """Silhouette, Davies-Bouldin and Dunn, by Euclidean distance, on evenly spaced documents.

    A score that is not defined, as for a single cluster, is None.
    """
    chosen = spaced(len(samples), _SAMPLE_DOCUMENTS)
    _, groups, sizes = np.unique(clusters[chosen], return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(chosen):
        return dict.fromkeys(("silhouette", "davies_bouldin", "dunn"))
    rows = take_rows(samples, chosen)
    if isinstance(rows, np.ndarray):
        rows = rows - rows.mean(axis=0, dtype=np.float64)
        gram = rows @ rows.T
    else:
        gram = gram_of_rows(rows).astype(np.float64)
    distances = _distances(gram.diagonal()[:, None], gram, gram.diagonal())
    member = np.eye(len(sizes))[groups]
    with np.errstate(divide="ignore", invalid="ignore"):
        same = groups[:, None] == groups
        scores = {
            "silhouette": _silhouette(distances @ member, groups, sizes),
            "davies_bouldin": _davies_bouldin(gram, member / sizes, groups),
            "dunn": distances[~same].min() / distances[same].max(),
        }
    return {name: round(float(x), 6) if np.isfinite(x) else None for name, x in scores.items()}


def external_scores(labels: ArrayLike, clusters: ArrayLike) -> dict[str, float]:
    """Purity, and the Rand index: the share of pairs that both put together or both apart."""
    rows, columns = (np.unique(x, return_inverse=True)[1] for x in (clusters, labels))
    width = columns.max() + 1
    cells, counts = np.unique(rows * width + columns, return_counts=True)
    largest = np.zeros(rows.max() + 1, np.int64)
    np.maximum.at(largest, cells // width, counts)
    disagreeing = _pairs(np.bincount(rows)) + _pairs(np.bincount(columns)) - 2 * _pairs(counts)
    return {
        "purity": float(largest.sum() / len(rows)),
        "rand": 1 - disagreeing / max(_pairs(np.array(len(rows))), 1),
    }


def _pairs(sizes: NDArray[np.int64]) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _distances(a_squared: NDArray, dots: NDArray, b_squared: NDArray) -> NDArray[np.float64]:
    return np.sqrt(np.maximum(a_squared - 2 * dots + b_squared, 0))


def _silhouette(sums: NDArray, groups: NDArray[np.int64], sizes: NDArray[np.int64]) -> float:
    """`sums` is each document's total distance to each cluster. Lone documents score 0."""
    own = np.arange(len(groups)), groups
    within, means = sums[own] / (sizes[groups] - 1), sums / sizes
    means[own] = np.inf
    between = means.min(axis=1)
    return float(np.nan_to_num((between - within) / np.maximum(between, within)).mean())


def _davies_bouldin(gram: NDArray, shares: NDArray, groups: NDArray[np.int64]) -> float:
    """Column k of `shares` averages the documents of cluster k."""
    with_centres = gram @ shares
    centres = shares.T @ with_centres
    squares, own = centres.diagonal(), (np.arange(len(groups)), groups)
    spreads = _distances(gram.diagonal(), with_centres[own], squares[groups]) @ shares
    ratios = (spreads[:, None] + spreads) / _distances(squares[:, None], centres, squares)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())
