"""Where samples lie before training: spread over the grid along two principal components."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.som.grid import Grid
from topoglot.vectors.samples import Samples, take_rows

_MAX_SAMPLES = 2048  # The components come from at most this many samples.
_ITERATIONS = 5
_SPARE = 2  # Iterating on more directions makes those that are wanted converge sooner.
_BLOCK = 4096


def first_units(samples: Samples, grid: Grid, seed: int) -> NDArray[np.int32]:
    """Give every unit about as many samples, the first component running along the longer side."""
    random = np.random.default_rng(seed)
    chosen = np.sort(random.choice(len(samples), min(len(samples), _MAX_SAMPLES), replace=False))
    axes = _principal_axes(take_rows(samples, chosen), 2, random)
    # A sample takes 12 bytes: a sort key of its first score and position, and its second score.
    keys, seconds = np.empty(len(samples), np.int64), np.empty(len(samples), np.float32)
    for start in range(0, len(samples), _BLOCK):
        stop = min(start + _BLOCK, len(samples))
        firsts, seconds[start:stop] = _times(samples.block(start, stop), axes).T
        magnitudes = np.abs(firsts).view(np.int32).astype(np.int64)
        keys[start:stop] = np.where(firsts < 0, -magnitudes, magnitudes) << 32 | np.arange(
            start, stop
        )
        samples.release()
    keys.sort()
    long, short = max(grid.rows, grid.columns), min(grid.rows, grid.columns)
    strides = (grid.columns, 1) if grid.rows > grid.columns else (1, grid.columns)
    units = seconds.view(np.int32)  # Each unit overwrites a score that has been used.
    bounds = np.arange(long + 1) * len(samples) // long
    for step in range(long):
        strip = keys[bounds[step] : bounds[step + 1]] & 0xFFFFFFFF
        strip = strip[np.argsort(seconds[strip], kind="stable")]
        across = (np.arange(len(strip)) + 0.5) * short // max(len(strip), 1)
        units[strip] = step * strides[0] + across * strides[1]
    return units


def principal_scores(rows: Any, count: int, random: np.random.Generator) -> NDArray[np.float32]:
    """(rows, count): the coordinates of centred dense `rows` along their main axes."""
    axes = _principal_axes(rows, count, random)
    return _times(rows, axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30))


def _principal_axes(rows: Any, count: int, random: np.random.Generator) -> NDArray[np.float32]:
    """(features, count), not of length one, by subspace iteration on the centred rows."""
    if isinstance(rows, np.ndarray):
        rows = rows - rows.mean(axis=0)
        rows /= max(np.abs(rows).max(initial=0), 1e-30)
    scores = random.standard_normal((rows.shape[0], count + _SPARE)).astype(np.float32)
    for _ in range(_ITERATIONS):
        scores = _times(rows, _times(rows.T, _orthonormal(scores - scores.mean(axis=0))))
    return _times(rows.T, _orthonormal(scores - scores.mean(axis=0))[:, :count])


def _times(matrix: Any, columns: NDArray[np.float32]) -> NDArray[np.float32]:
    """A product without BLAS, whose rounding depends on its number of threads."""
    if isinstance(matrix, np.ndarray):
        return np.stack([np.einsum("ij,j->i", matrix, c) for c in columns.T.copy()], axis=1)
    return np.asarray(matrix @ columns)


def _orthonormal(columns: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthonormal columns with the same span, strongest first; missing directions are zero."""
    wide = columns.astype(np.float64)
    strengths, rotation = np.linalg.eigh(np.einsum("ia,ib->ab", wide, wide))
    usable = strengths > max(1e-12 * strengths[-1], 0)
    rotation *= usable / np.sqrt(np.where(usable, strengths, 1))
    return np.einsum("ia,ab->ib", wide, rotation[:, ::-1]).astype(np.float32)
