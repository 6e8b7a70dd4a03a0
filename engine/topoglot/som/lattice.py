"""Gaussian smoothing over a grid, as two small matrix products.

Values per unit are laid out in *slots*: the cells of the grid's rectangular lattice, padded for
SIMD. Slots that hold no unit hold zero on input and rubbish on output.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.kernels.simd import aligned_zeros, padded
from topoglot.som.grid import Grid
from topoglot.som.products import TILE, Floats, multiply

_NEGLIGIBLE = 1e-12  # Smaller weights become zero, which keeps products clear of denormal numbers.


class Gaussian(NamedTuple):
    down: Floats  # (height * height,), the weight between two rows
    across: Floats  # (width * width,), the weight between two columns
    height: int
    width: int
    rows_reached: int
    columns_reached: int


class Lattice:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        row, column = grid.cells.T
        self.height, self.width = padded(grid.rows, TILE), padded(int(column.max()) + 1)
        self.size = self.height * self.width
        self.slot_of_unit = (row * self.width + column).astype(np.uint32)
        self.unit_of_slot = self.to_slots(np.arange(len(grid), dtype=np.int32))

    def to_slots(self, values: NDArray[np.generic]) -> NDArray:
        """Lay out an array whose last axis is units."""
        slots = np.zeros((*values.shape[:-1], self.size), values.dtype)
        slots[..., self.slot_of_unit] = values
        return slots

    def gaussian(self, radius: float) -> Gaussian:
        axes, reaches = [], []
        for length, step in zip((self.height, self.width), self.grid.steps, strict=True):
            at = np.arange(length) * step
            weights = _bell(at[:, None] - at, radius)
            axes.append(aligned_zeros(length * length))
            axes[-1][:] = weights.ravel()
            reaches.append(int(np.count_nonzero(weights[0])) - 1)
        return Gaussian(axes[0], axes[1], self.height, self.width, reaches[0], reaches[1])

    def smooth(self, values: NDArray[np.generic], radius: float) -> Floats:
        """Sum each row of (rows, units) over every unit's neighbourhood."""
        slots = self.to_slots(values.astype(np.float32, copy=False))
        _smooth_rows(self.gaussian(radius), slots, aligned_zeros(self.size))
        return np.take(slots, self.slot_of_unit, axis=1)

    # The square of a smoothed value is a sum over pairs of slots a and b, and for a Gaussian h,
    #   h(u - a) h(u - b) = overlap(a - b) g(u - (a + b) / 2)
    # with two other Gaussians. So the pairs of any number of rows can be added up at their
    # midpoints, on a lattice twice as fine, and smoothed once.

    def overlaps(self, radius: float) -> NDArray[np.float64]:
        """(2 * height * 2 * width,): `overlap`, with no offset at row `height`, column `width`."""
        down, across = (
            _bell(np.arange(-length, length) * step, radius * 2**0.5)
            for length, step in zip((self.height, self.width), self.grid.steps, strict=True)
        )
        return np.outer(down, across).ravel()

    def smooth_midpoints(self, sums: NDArray[np.float64], radius: float) -> NDArray[np.float64]:
        """Apply `g` to sums on the fine lattice, giving a value per slot."""
        down, across = (
            _bell((np.arange(n)[:, None] - np.arange(2 * n) / 2) * step, radius / 2**0.5, 1e-30)
            for n, step in zip((self.height, self.width), self.grid.steps, strict=True)
        )
        rows = np.einsum("ya,ab->yb", down, sums.reshape(2 * self.height, 2 * self.width))
        return np.einsum("yb,xb->yx", rows, across).ravel()


def _bell(
    distances: NDArray[np.floating], radius: float, negligible: float = _NEGLIGIBLE
) -> NDArray[np.float64]:
    weights = np.exp(-0.5 * np.square(distances / radius))
    return np.where(weights < negligible, 0, weights)


@subroutine
def smooth(gaussian: Gaussian, values: Floats, scratch: Floats, out: Floats) -> None:
    """Smooth one value per slot into `out`, which may be `values`."""
    height, width = gaussian.height, gaussian.width
    unbounded = height + width
    multiply(
        gaussian.down, values, scratch, height, height, width, gaussian.rows_reached, unbounded
    )
    multiply(
        scratch, gaussian.across, out, height, width, width, unbounded, gaussian.columns_reached
    )


@kernel
def _smooth_rows(gaussian: Gaussian, rows: Floats, scratch: Floats) -> None:
    for row in range(len(rows)):
        smooth(gaussian, rows[row], scratch, rows[row])
