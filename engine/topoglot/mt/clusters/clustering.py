"""Sorting unlabelled sentence pairs into domains.

A sentence alone says little, but its neighbours usually share its domain. So runs of sentences are
clustered first; then an HMM with a bag of words per cluster relabels each sentence. It learns how
often the cluster changes, and shuffled text starts from single sentences instead of runs.

Bisection splits a large domain before it finds a small one, and a domain in pieces loses the
n-grams that they share. So it makes more clusters than are wanted, and the most alike are joined.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.mt.parallel.bitext import Bitext

_PIECES_PER_CLUSTER = 2
_LEAST_COUNT = 3  # Rarer words would only tie a sentence to the cluster that it is in.
_RUN_WORDS = 400
_RUNS_PER_CLUSTER = 20  # Runs are shortened until each cluster can have this many.
_MAX_RUNS = 30_000
_LEAST_COHESION = 1.2
_K_MEANS_ROUNDS = 10
_HMM_ROUNDS = 6
# A cluster's word counts are smoothed with this many words of the whole text.
_PRIOR_WORDS = 2000.0
_EVIDENCE = 0.3  # This scales log likelihoods down, since a pair's words are far from independent.
_LEAST_SHARE = 0.02  # A cluster with less than this share of the average size is dissolved.
_BLOCK_SENTENCES = 50_000


def cluster_pairs(text: Bitext, n_clusters: int, seed: int = 0) -> NDArray[np.int32]:
    """Label each pair with one of at most `n_clusters` clusters, numbered from the largest."""
    if n_clusters == 1 or not (bags := _bags(text)).nnz:
        return np.zeros(len(text), np.int32)
    n_pieces = _PIECES_PER_CLUSTER * n_clusters
    run_words = max(1, min(_RUN_WORDS, bags.nnz // (n_pieces * _RUNS_PER_CLUSTER)))
    runs = np.unique(bags.indptr[:-1] // run_words, return_inverse=True)[1]
    if _is_shuffled(bags):
        runs = np.arange(len(text))
    labels = _k_means(_unit_rows(_sums(bags, runs)), n_pieces, np.random.default_rng(seed))[runs]
    switch_rate = 1.0
    for done in range(_HMM_ROUNDS):
        runtime.checkpoint((done + 2) / (_HMM_ROUNDS + 2))
        labels = _relabel(bags, labels, switch_rate)
        switch_rate = (np.count_nonzero(np.diff(labels)) + 1) / len(labels)
    labels = _joined(bags, np.unique(labels, return_inverse=True)[1], n_clusters)
    sizes = np.bincount(labels, text.lengths[1])
    return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)[labels]


def _bags(text: Bitext) -> sparse.csr_array:
    """A row per pair, and a column per word of either side that is not rare."""
    sides = []
    for side in (text.source, text.target):
        columns = (np.ones(len(side.tokens), np.float32), side.tokens, side.sentence_offsets)
        bags = sparse.csr_array(columns, (len(text), len(side.vocabulary)))
        sides.append(bags[:, np.flatnonzero(side.counts() >= _LEAST_COUNT)])
    return sparse.hstack(sides, "csr")


def _is_shuffled(bags: sparse.csr_array) -> bool:
    """Whether pairs have hardly more in common with their neighbours than with distant pairs."""
    rows = np.arange(0, bags.shape[0], 1 + bags.shape[0] // _MAX_RUNS)
    own, near, far = (
        _unit_rows(bags[(rows + step) % bags.shape[0]]) for step in (0, 2, bags.shape[0] // 3)
    )
    return bool((own * near).sum() < _LEAST_COHESION * (own * far).sum())


def _unit_rows(counts: sparse.csr_array) -> sparse.csr_array:
    """Turn counts into tf-idf vectors of length one, in place."""
    counts.sum_duplicates()
    idf = np.log((counts.shape[0] + 1) / (np.bincount(counts.indices) + 0.5)).astype(np.float32)
    counts.data = np.log1p(counts.data) * idf[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts


def _sums(rows: sparse.csr_array, labels: NDArray[np.integer]) -> sparse.csr_array:
    members = (np.ones(len(labels), np.float32), (labels, np.arange(len(labels))))
    return sparse.csr_array(members) @ rows


def _k_means(runs: sparse.csr_array, n_clusters: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Spherical k-means by repeated bisection (Steinbach, Karypis and Kumar 2000)."""
    sample = runs[:: 1 + runs.shape[0] // _MAX_RUNS]
    labels = np.zeros(sample.shape[0], np.intp)
    gains = {0: _bisect(sample, rng)}
    for new in range(1, n_clusters):
        runtime.checkpoint()
        old = max(gains, key=lambda label: gains[label][0])
        if gains[old][0] <= 0:
            break
        labels[np.flatnonzero(labels == old)[gains[old][1]]] = new
        for label in (old, new):
            gains[label] = _bisect(sample[labels == label], rng)
    for _ in range(3):
        labels = (sample @ _centres(sample, labels)).argmax(axis=1)
    return (runs @ _centres(sample, labels)).argmax(axis=1)


def _bisect(rows: sparse.csr_array, rng: np.random.Generator) -> tuple[float, NDArray[np.bool_]]:
    """Two-means from a random split: the gain in summed cosine, and the rows of one half."""
    total = rows.sum(axis=0)
    half = rng.random(rows.shape[0]) < 0.5
    for _ in range(_K_MEANS_ROUNDS):
        one = rows.T @ half.astype(np.float32)
        norms = np.linalg.norm([one, total - one], axis=1)
        if half.all() or not half.any() or not norms.all():
            return 0.0, half
        half = rows @ (one / norms[0] - (total - one) / norms[1]) > 0
    return float(norms.sum() - np.linalg.norm(total)) * (0 < half.sum() < len(half)), half


def _centres(rows: sparse.csr_array, labels: NDArray[np.integer]) -> NDArray[np.float32]:
    sums = _sums(rows, labels).toarray()
    return np.ascontiguousarray(sums.T / np.maximum(np.linalg.norm(sums, axis=1), 1e-9))


def _joined(bags: sparse.csr_array, labels: NDArray[np.intp], n_clusters: int) -> NDArray[np.intp]:
    """Join clusters by average linkage, comparing the words that set each apart from the whole."""
    if labels.max() < n_clusters:
        return labels
    counts = _sums(bags, labels).toarray()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    surprise = shares * np.log(np.maximum(shares * counts.sum() / counts.sum(axis=0), 1))
    tree = linkage(np.sqrt(surprise + 1e-12), "average", "cosine")
    return cut_tree(tree, n_clusters)[labels, 0]


def _relabel(
    bags: sparse.csr_array, labels: NDArray[np.integer], switch_rate: float
) -> NDArray[np.intp]:
    """One round of Viterbi training."""
    counts = _sums(bags, labels).toarray()
    overall, sizes = counts.sum(axis=0) / counts.sum(), counts.sum(axis=1)
    kept = sizes >= _LEAST_SHARE * sizes.mean()
    prior = min(_PRIOR_WORDS, sizes.mean() / 10)
    probabilities = (counts[kept].T + prior * overall[:, None]) / (sizes[kept] + prior)
    evidence = np.ascontiguousarray(_EVIDENCE * np.log(probabilities), np.float32)
    switch_cost = float(np.log1p(kept.sum() * max(0, 1 / switch_rate - 1)))

    def relabel(start: int) -> NDArray[np.intp]:
        scores = bags[start : start + _BLOCK_SENTENCES] @ evidence
        path = np.empty(len(scores), np.intp)
        _viterbi(scores, switch_cost, path)
        return path

    return np.concatenate(runtime.parallel_map(relabel, range(0, len(labels), _BLOCK_SENTENCES)))


@kernel
def _viterbi(scores: NDArray[np.float32], switch_cost: float, path: NDArray[np.intp]) -> None:
    """Write the best labels to `path`. `scores` become those of best paths, each row's best 0."""
    n_rows, n_labels = scores.shape
    for row in range(n_rows):
        best = 0
        for label in range(n_labels):
            if row:
                scores[row, label] += max(scores[row - 1, label], -switch_cost)
            if scores[row, label] > scores[row, best]:
                best = label
        path[row], top = best, scores[row, best]
        for label in range(n_labels):
            scores[row, label] -= top
    for row in range(n_rows - 2, -1, -1):
        if scores[row, path[row + 1]] >= -switch_cost:
            path[row] = path[row + 1]
