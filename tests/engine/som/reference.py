"""Maps the slow, obvious way."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from topoglot.vectors.samples import DenseSamples, SparseSamples


def random_matrix(seed, n_samples=300, n_features=80):
    """Rows of length one, with features from very common to absent."""
    random = np.random.default_rng(seed)
    shape = n_samples, n_features
    present = random.random(shape) < np.geomspace(1, 0.001, n_features)
    matrix = random.random(shape) * present
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)


def as_samples(matrix, form):
    return DenseSamples(matrix) if form == "dense" else SparseSamples.of(sparse.csr_array(matrix))


def neighbourhoods(grid, radius):
    return np.exp(-cdist(grid.positions, grid.positions, "sqeuclidean") / (2 * radius**2))


def batch_update(matrix, units, grid, radius):
    """The unit vectors, and the weight of samples behind each."""
    weights = neighbourhoods(grid, radius)[:, units]
    masses = weights.sum(axis=1)
    return weights @ matrix.astype(float) / np.maximum(masses, 1e-300)[:, None], masses
