"""A codebook with every unit's vector written out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.ranks import ALONE, Ranks, cut
from topoglot.kernels.simd import LINE_FLOATS, REGISTER_FLOATS, aligned_zeros, padded
from topoglot.som.codebook import MIN_MASS, Codebook, Found
from topoglot.som.grid import Grid
from topoglot.som.lattice import Lattice
from topoglot.som.products import TILE, Floats, cheapest, combine_rows, multiply
from topoglot.som.settings import Metric
from topoglot.vectors.samples import DenseSamples, Sparse

_SUMMED_VALUES = 1 << 23
_BLOCK = 4 * TILE  # Samples that are multiplied at once.


class DenseCodebook(Codebook):
    """Vectors are kept relative to a centre, or data far from the origin would lose its digits."""

    def __init__(self, grid: Grid, metric: Metric, n_features: int) -> None:
        width = padded(len(grid)) | LINE_FLOATS  # An odd multiple spreads columns over cache sets.
        super().__init__(grid, metric, np.arange(len(grid)), width)
        self.n_features, self._lattice = n_features, Lattice(grid)
        self.centre = np.zeros(n_features, np.float32)
        self.table = aligned_zeros(n_features, width)  # A column per unit, then padding.

    @classmethod
    def of(
        cls, grid: Grid, metric: Metric, centre: Floats, table: Floats, live: NDArray[np.bool_]
    ) -> "DenseCodebook":
        codebook = cls(grid, metric, len(centre))
        codebook.centre[:], codebook.table[:, : len(grid)] = centre, table[:, : len(grid)]
        codebook.refresh(live)
        return codebook

    def copy(self) -> "DenseCodebook":
        return self.of(self.grid, self.metric, self.centre, self.table, self.live)

    def update(
        self, samples: DenseSamples, units: NDArray[np.int32], radius: float, ranks: Ranks = ALONE
    ) -> None:
        """Make each unit the neighbourhood-weighted mean of the samples, which lie on `units`."""
        counts = self.grid.count(units)
        sums = np.zeros((len(self.grid), samples.n_features))
        bounds = cut(counts, ranks.size * runtime.thread_count())

        step = _SUMMED_VALUES // samples.n_features + 1

        def sum_piece(piece: int) -> None:
            first, last = bounds[piece : piece + 2]
            for start in range(0, len(samples), step):
                run = slice(start, start + step)
                _sum_units(samples.values[run], units[run], first, last, sums)
                samples.release()

        ranks.share(sums, bounds[ranks.run(sum_piece, len(bounds) - 1)])
        if self.metric == "euclidean":
            self.centre[:] = sums.sum(axis=0) / len(samples)
            sums -= counts[:, None] * self.centre.astype(np.float64)
        masses = self._lattice.smooth(counts[None], radius)[0]
        smoothed = self._lattice.smooth(sums.T, radius)
        self.table[:, : len(self.grid)] = smoothed / np.maximum(masses, MIN_MASS)
        self.refresh(masses >= MIN_MASS)

    def vectors(self) -> Floats:
        return self.table[:, : len(self.grid)].T + self.centre

    def sketch(self) -> Floats:
        return np.ascontiguousarray((self._folding() @ self.table)[:, : len(self.grid)].T)

    def gram(self, units: NDArray[np.integer]) -> Floats:
        vectors = self.vectors()[units]
        return vectors @ vectors.T

    def refresh(
        self, live: NDArray[np.bool_] | None = None, squares: NDArray[np.float64] | None = None
    ) -> None:
        """Take note of a changed `table`, and its columns' squared lengths if they are known.

        By default all units are live.
        """
        columns, ones = self.table[:, : len(self.grid)], np.ones(len(self.grid))
        if squares is None:
            squares = np.einsum("fu,fu->u", columns, columns, dtype=np.float64)
        self._set_lengths(squares, ones, ones > 0 if live is None else live)

    def _match(self, samples: Any, start: int, order: NDArray[np.int64], out: Found) -> Floats:
        rows = samples.block(start, start + len(out.best))
        if not isinstance(rows, np.ndarray):
            if not self.centre.any():
                return self._match_sparse(rows, out)
            rows = rows.toarray()
        lengths = np.empty(len(out.best), np.float32)
        block, dots = (aligned_zeros(_BLOCK * n) for n in (self.n_features, len(self._bias)))
        model = self.centre, self.table.reshape(-1), self._scale, self._bias
        _match_rows(rows, *model, block, dots, aligned_zeros(REGISTER_FLOATS), *out, lengths)
        return lengths

    def _match_sparse(self, matrix: Any, out: Found) -> Floats:
        rows, width = Sparse.of(matrix), len(self._bias)
        starts = rows.indices.astype(np.int64) * width
        model = self.table.reshape(-1), self._scale, self._bias
        dots, lows = aligned_zeros(width), aligned_zeros(REGISTER_FLOATS)
        _match_sparse_rows(rows, starts, *model, dots, lows, out.best, out.costs, out.totals)
        owners = np.repeat(np.arange(len(out.best)), np.diff(rows.offsets))
        return np.bincount(owners, np.square(rows.values), len(out.best)).astype(np.float32)


@kernel
def _match_sparse_rows(
    rows: Sparse,
    starts: NDArray[np.int64],
    table: Floats,
    scale: Floats,
    bias: Floats,
    dots: Floats,
    lows: Floats,
    best: NDArray[np.int32],
    costs: Floats,
    totals: Floats,
) -> None:
    for sample in range(len(best)):
        begin, end = rows.offsets[sample], rows.offsets[sample + 1]
        combine_rows(table, starts[begin:end], rows.values[begin:end], dots)
        out = costs[sample % len(costs)]
        best[sample] = cheapest(dots, scale, bias, out, lows)
        totals[sample] = out[best[sample]]


@kernel
def _sum_units(
    samples: Floats, units: NDArray[np.int32], start: int, stop: int, sums: NDArray[np.float64]
) -> None:
    for sample in range(len(units)):
        if start <= units[sample] < stop:
            row, total = samples[sample], sums[units[sample]]
            for feature in range(len(row)):
                total[feature] += row[feature]


def _match_rows(
    rows: Floats,
    centre: Floats,
    table: Floats,
    scale: Floats,
    bias: Floats,
    block: Floats,
    dots: Floats,
    lows: Floats,
    best: NDArray[np.int32],
    costs: Floats,
    totals: Floats,
    lengths: Floats,
) -> None:
    """See `Codebook._match`. `block`, `dots` and `lows` are scratch space."""
    n_features, width = len(centre), len(bias)
    unbounded = n_features + width + _BLOCK
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for i in range(count):
            row, centred, length = rows[first + i], block[i * n_features :], np.float32(0)
            for feature in range(n_features):
                centred[feature] = value = row[feature] - centre[feature]
                length += value * value
            lengths[first + i] = length
        multiply(block, table, dots, _BLOCK, n_features, width, unbounded, unbounded)
        for i in range(count):
            out = costs[(first + i) % len(costs)]
            best[first + i] = cheapest(dots[i * width :], scale, bias, out, lows)
            totals[first + i] = out[best[first + i]]


# Reassociation vectorises the squared length; the nearest unit does not depend on it.
_match_rows = kernel(_match_rows, fastmath={"reassoc"})
