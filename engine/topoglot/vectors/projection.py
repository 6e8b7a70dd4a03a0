"""Products of sparse rows with dense tables, and the truncated SVD that is made of them."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.ranks import cut
from topoglot.vectors.samples import Sparse, SparseSamples

Floats = NDArray[np.float32]

_PIECE_VALUES = 1 << 17
_POWER_ITERATIONS = 5
_SPARE = 16  # Iterating on more directions makes those that are wanted converge sooner.
_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)  # By their bits


def project(rows: Sparse, table: Floats) -> Floats:
    """Return `rows` times `table`. A row's result does not depend on the other rows."""
    out = np.zeros((len(rows.offsets) - 1, table.shape[1]), np.float32)
    if len(out):
        table = np.ascontiguousarray(table, np.float32)
        bounds = cut(np.diff(rows.offsets) + 1, len(rows.values) // _PIECE_VALUES + 1)
        runtime.parallel_map(lambda run: _project(rows, table, *run, out), pairwise(bounds))
    return out


def main_axes(matrix: SparseSamples, count: int, seed: int) -> Floats:
    """Return up to `count` right singular vectors as columns, the strongest first.

    This is the randomised subspace iteration of Halko, Martinsson and Tropp (2011).
    """
    scores = np.random.default_rng(seed).standard_normal((len(matrix), count + _SPARE), np.float32)
    for _ in range(_POWER_ITERATIONS):
        runtime.checkpoint()
        scores = _orthonormal(project(matrix.rows, project(matrix.columns, scores)))
    axes = project(matrix.columns, scores)
    return axes @ _whitening(axes)[:, :count]


def unit_rows(vectors: NDArray[np.floating]) -> Floats:
    """Scale each row to length one. Rows of zeros stay as they are."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return (vectors / np.maximum(lengths, 1e-18)).astype(np.float32, copy=False)


def widened(table: NDArray[np.float16]) -> Floats:
    """Return a table in single precision. NumPy's own conversion is very slow for tiny numbers."""
    out = np.empty(table.shape, np.float32)
    _look_up(table.view(np.uint16).ravel(), _HALVES, out.ravel())
    return out


@kernel
def _look_up(keys: NDArray[np.uint16], values: Floats, out: Floats) -> None:
    for at in range(len(keys)):
        out[at] = values[keys[at]]


def _orthonormal(columns: Floats) -> Floats:
    return columns @ _whitening(columns)


def _whitening(columns: Floats) -> Floats:
    """Return what turns `columns` into their main directions, without those that are rounding."""
    strengths, rotation = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    usable = np.flatnonzero(strengths > 1e-6 * strengths[-1])[::-1]
    return (rotation[:, usable] / np.sqrt(strengths[usable])).astype(np.float32)


def _project(rows: Sparse, table: Floats, start: int, stop: int, out: Floats) -> None:
    """Add the products of the rows from `start` to `stop` to `out`, four entries at a time."""
    for row in range(start, stop):
        total, at, end = out[row], rows.offsets[row], rows.offsets[row + 1]
        while at + 4 <= end:
            a, b = table[rows.indices[at]], table[rows.indices[at + 1]]
            c, d = table[rows.indices[at + 2]], table[rows.indices[at + 3]]
            p, q = rows.values[at], rows.values[at + 1]
            r, s = rows.values[at + 2], rows.values[at + 3]
            for j in range(len(total)):
                total[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
            at += 4
        for rest in range(at, end):
            a, p = table[rows.indices[rest]], rows.values[rest]
            for j in range(len(total)):
                total[j] += p * a[j]


_project = kernel(_project, fastmath={"contract"})
