"""The kernels of online training, which `online` explains and drives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.kernels.simd import LINE_FLOATS, REGISTER_FLOATS, aligned_zeros, padded
from topoglot.som.grid import Grid
from topoglot.som.products import Floats, add_to_rows, cheapest, combine_rows

BLOCK = 32
REACH = 1e-3  # Units whose row or column has less neighbourhood weight do not move.


class Rows(NamedTuple):
    """Sparse samples in the order of training, wherever they lie in `indices` and `values`."""

    begins: NDArray[np.int64]
    ends: NDArray[np.int64]
    indices: NDArray[np.uint32]
    values: Floats


class Units(NamedTuple):
    """All but `cells` have a value per column: per unit, then padding."""

    cells: NDArray[np.int64]  # (units, 2), see `Grid.cells`
    steps: tuple[float, float]
    columns: int
    cosine: bool
    scales: NDArray[np.float64]
    squares: Floats  # Squared lengths
    slopes: Floats  # A unit's cost is its dot product times this, plus `biases`.
    biases: Floats

    @classmethod
    def of(cls, grid: Grid, cosine: bool) -> "Units":
        width = padded(len(grid))
        slopes, biases = aligned_zeros(2, width)
        slopes[:], biases[: len(grid)], biases[len(grid) :] = -2, 1, np.inf
        squares = aligned_zeros(width) if cosine else biases
        return cls(
            grid.cells, grid.steps, grid.columns, cosine, np.ones(width), squares, slopes, biases
        )


class Block(NamedTuple):
    rank_bounds: NDArray[np.int64]  # Each rank's first column, and the width
    rank: int
    shared: Floats  # For each rank in turn, (BLOCK, its columns): dot products with the table
    moves: Floats  # (BLOCK, width), how much of each sample to add to each column
    spans: NDArray[np.int64]  # (BLOCK, 2), the columns that each sample moves
    # The rest is scratch space.
    dots: Floats  # (BLOCK, width), with the units' vectors
    turned: Floats  # (features * BLOCK,), a column per sample; zero between blocks
    starts: NDArray[np.int64]  # (features,)
    pulls: Floats  # (width,)
    bell: Floats  # (2 * columns,)
    lows: Floats  # (REGISTER_FLOATS,)

    @classmethod
    def empty(
        cls, grid: Grid, n_features: int, rank_bounds: NDArray[np.int64], rank: int
    ) -> "Block":
        width = padded(len(grid))
        return cls(
            rank_bounds=rank_bounds,
            rank=rank,
            shared=aligned_zeros(BLOCK * width),
            moves=aligned_zeros(BLOCK, width),
            spans=np.zeros((BLOCK, 2), np.int64),
            dots=aligned_zeros(BLOCK, width),
            turned=aligned_zeros(n_features * BLOCK),
            starts=np.empty(n_features, np.int64),
            pulls=aligned_zeros(width),
            bell=aligned_zeros(2 * grid.columns),
            lows=aligned_zeros(REGISTER_FLOATS),
        )


@kernel
def square(table: Floats, first: int, last: int, squares: NDArray[np.float64]) -> None:
    """Add the squares in the columns `first:last` to `squares`."""
    sums = squares[first:last]
    for feature in range(len(table)):
        row = table[feature][first:last]
        for unit in range(len(row)):
            sums[unit] += np.float64(row[unit]) ** 2


@kernel
def scale(table: Floats, first: int, last: int, factors: NDArray[np.float64]) -> None:
    """Multiply the columns `first:last`, and flush what would become denormal numbers."""
    by = factors[first:last]
    for feature in range(len(table)):
        row = table[feature][first:last]
        for unit in range(len(row)):
            value = np.float64(row[unit]) * by[unit]
            row[unit] = value if abs(value) > 1e-30 else 0.0


@kernel
def move_and_multiply(
    rows: Rows,
    moved: tuple[int, int],
    upcoming: tuple[int, int],
    columns: tuple[int, int],
    table: Floats,
    block: Block,
    scratch: NDArray[np.int64],
) -> None:
    """In some `columns`, apply the moves of one run of samples and write the dots of the next.

    `table` is flat, and `scratch` has room for every feature.
    """
    width = len(table) // max(len(scratch), 1)
    own_first, own_last = block.rank_bounds[block.rank], block.rank_bounds[block.rank + 1]
    first, last = columns
    for step in range(moved[1] - moved[0]):
        begin, end = max(block.spans[step, 0], first), min(block.spans[step, 1], last)
        if begin < end:
            starts, weights = _locate(rows, moved[0] + step, width, scratch)
            add_to_rows(table[begin:], starts, weights, block.moves[step][begin:end])
    for step in range(upcoming[1] - upcoming[0]):
        at = BLOCK * own_first + step * (own_last - own_first) + first - own_first
        starts, weights = _locate(rows, upcoming[0] + step, width, scratch)
        combine_rows(table[first:], starts, weights, block.shared[at : at + last - first])


@subroutine
def _locate(
    rows: Rows, sample: int, width: int, scratch: NDArray[np.int64]
) -> tuple[NDArray[np.int64], Floats]:
    """Where a sample's features start in a table of that `width`, and their values."""
    run = slice(rows.begins[sample], rows.ends[sample])
    indices = rows.indices[run]
    for i in range(len(indices)):
        scratch[i] = indices[i] * width
    return scratch[: len(indices)], rows.values[run]


@kernel
def multiply_pairs(rows: Rows, first: int, last: int, block: Block, products: Floats) -> None:
    """In the blocks `first:last`, write each sample's `products` with itself and later ones."""
    for start in range(first * BLOCK, last * BLOCK, BLOCK):
        count = min(BLOCK, len(rows.begins) - start)
        for step in range(count - 1, -1, -1):
            starts, weights = _locate(rows, start + step, BLOCK, block.starts)
            for i in range(len(starts)):
                block.turned[np.uint64(starts[i] + step)] = weights[i]
            combine_rows(block.turned, starts, weights, products[start + step])
        for step in range(count):
            for at in _locate(rows, start + step, BLOCK, block.starts)[0]:
                block.turned[np.uint64(at + step)] = 0


@kernel
def replay(
    products: Floats,
    start: int,
    stop: int,
    radii: NDArray[np.float64],
    rates: NDArray[np.float64],
    units: Units,
    block: Block,
    nearest: NDArray[np.int32],
    distances: Floats,
) -> None:
    """Take the steps for the samples `start:stop`.

    Writes the block's moves and the samples' `nearest` units and `distances`, and updates `units`.
    """
    count = stop - start
    _gather_dots(count, units.scales, block)
    _set_slopes(units, 0, len(units.cells))
    for step in range(count):
        sample, own, dots = start + step, products[start + step, step], block.dots[step]
        best = nearest[sample] = cheapest(dots, units.slopes, units.biases, block.pulls, block.lows)
        cost = block.pulls[best]
        distances[sample] = max(cost, 0) if units.cosine else np.sqrt(max(cost + own, 0))

        begin, end = _pull(units, best, radii[sample], rates[sample], block)
        first, last = begin - begin % LINE_FLOATS, end + -end % LINE_FLOATS
        block.spans[step, 0], block.spans[step, 1] = first, last
        moves = block.moves[step][first:last]
        for i in range(len(moves)):
            moves[i] = 0
        pulls, scales, squares = block.pulls[begin:end], units.scales[begin:], units.squares[begin:]
        moves, dots = moves[begin - first :], dots[begin:]
        for i in range(len(pulls)):
            pull, keep = pulls[i], np.float32(1) - pulls[i]
            squares[i] = keep * keep * squares[i] + pull * ((keep + keep) * dots[i] + pull * own)
            scales[i] *= keep
            moves[i] = pull / scales[i]
        _set_slopes(units, begin, end)
        for later in range(step + 1, count):
            product, dots = products[sample, later], block.dots[later][begin:]
            for i in range(len(pulls)):
                dots[i] += pulls[i] * (product - dots[i])


@subroutine
def _gather_dots(count: int, scales: NDArray[np.float64], block: Block) -> None:
    for rank in range(len(block.rank_bounds) - 1):
        first, last = block.rank_bounds[rank], block.rank_bounds[rank + 1]
        by = scales[first:last]
        for step in range(count):
            dots, given = block.dots[step][first:], block.shared[BLOCK * first + step * len(by) :]
            for i in range(len(by)):
                dots[i] = given[i] * by[i]


@subroutine
def _set_slopes(units: Units, begin: int, end: int) -> None:
    if units.cosine:
        slopes, squares = units.slopes[begin:end], units.squares[begin:]
        for i in range(len(slopes)):
            slopes[i] = np.float32(-1) / np.sqrt(max(squares[i], np.float32(1e-30)))


@subroutine
def _pull(units: Units, best: int, radius: float, rate: float, block: Block) -> tuple[int, int]:
    """Write rate times neighbourhood weight to `pulls`, for the run of units that is returned."""
    row, column, columns = units.cells[best, 0], units.cells[best, 1], units.columns
    farthest = radius * np.sqrt(-2 * np.log(REACH))
    reach = int(farthest / units.steps[0])
    top, bottom = max(row - reach, 0), min(row + reach + 1, len(units.cells) // columns)
    # Rows repeat their cells' columns in pairs, even on a hexagonal grid.
    for i in range(min(2, bottom - top) * columns):
        offset = abs(units.cells[top * columns + i, 1] - column) * units.steps[1]
        block.bell[i] = np.exp(-0.5 * (offset / radius) ** 2) if offset <= farthest else 0.0
    for other in range(top, bottom):
        weight = np.float32(rate * np.exp(-0.5 * ((other - row) * units.steps[0] / radius) ** 2))
        pulls, bell = block.pulls[other * columns :], block.bell[(other - top) % 2 * columns :]
        for i in range(columns):
            pulls[i] = weight * bell[i]
    return top * columns, bottom * columns
