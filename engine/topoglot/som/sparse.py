"""The codebook of a batch map of sparse samples, which is never written out.

With S the sum of each unit's samples and n their number, unit vectors are smooth(S) / smooth(n),
so a sample's dot products are smooth(x Sᵀ) / smooth(n). S is at most as large as the data. It is
kept by feature: a SIMD row over all slots for a frequent feature, a list for a rare one.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.kernels.intrinsics import prefetch
from topoglot.kernels.ranks import ALONE, Ranks, cut
from topoglot.kernels.simd import LINE_FLOATS, REGISTER_FLOATS, aligned_zeros
from topoglot.som.codebook import MIN_MASS, Codebook, Found
from topoglot.som.grid import Grid
from topoglot.som.lattice import Gaussian, Lattice, smooth
from topoglot.som.products import TILE, Floats, cheapest, combine_rows
from topoglot.som.settings import Metric
from topoglot.vectors.samples import Sparse, SparseSamples, gram_of_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SLOTS_PER_SAMPLE = 6  # A feature gets a row if it has a sample for every so many slots.
_SMALLEST_GROUP = 256  # Samples that are matched together,
_GROUP_SLOTS = 1 << 21  # unless they would have more dot products than this.
_STRIP = TILE * REGISTER_FLOATS
_ROW = -1


class Sums(NamedTuple):
    spans: NDArray[np.int64]  # (features, 2): start and length in the lists, or start and _ROW
    table: Floats  # a row of slots, and padding, for each frequent feature
    slots: NDArray[np.uint32]  # the lists, each with room for one entry per sample
    values: Floats


class SparseCodebook(Codebook):
    def __init__(self, grid: Grid, metric: Metric, column_sizes: NDArray[np.int64]) -> None:
        """Make room for samples that have each feature as often as `column_sizes` says."""
        self._lattice = lattice = Lattice(grid)
        super().__init__(grid, metric, lattice.slot_of_unit, lattice.size)
        self.n_features = len(column_sizes)
        self._frequent = frequent = column_sizes * _SLOTS_PER_SAMPLE > lattice.size
        self._stride = lattice.size + LINE_FLOATS  # Or a strip would crowd into a few cache sets.
        self._table_starts = np.concatenate([[0], np.cumsum(frequent) * self._stride])
        self._list_starts = np.concatenate([[0], np.cumsum(np.where(frequent, 0, column_sizes))])
        starts = np.where(frequent, self._table_starts[:-1], self._list_starts[:-1])
        self._sums = Sums(
            np.stack([starts, np.where(frequent, _ROW, 0)], axis=1),
            aligned_zeros(self._table_starts[-1]),
            np.zeros(self._list_starts[-1], np.uint32),
            np.zeros(self._list_starts[-1], np.float32),
        )
        # Pieces depend on the data alone, because their partial sums are added in order.
        smoothing = lattice.size * (lattice.height + lattice.width + 48) // 160
        self._most_paired = int(smoothing**0.5)
        costs = 8 + column_sizes * np.where(frequent, 1, 3)
        costs += np.minimum(column_sizes, self._most_paired) ** 2
        total = int(costs.sum())
        self._bounds = cut(costs, max(min(24, 1 + total // 100_000), total // 4_000_000))

    @classmethod
    def from_sums(
        cls, grid: Grid, metric: Metric, sums: Sparse, counts: NDArray[np.integer], radius: float
    ) -> "SparseCodebook":
        """Rebuild a codebook from its `sums()`, `counts` and `radius`."""
        codebook = cls(grid, metric, np.diff(sums.offsets))
        samples = SparseSamples(sums, len(sums.offsets) - 1)
        samples.columns = sums  # Each unit's sum stands in for its samples.
        codebook.update(samples, np.arange(len(grid)), radius, counts=counts)
        return codebook

    def update(
        self,
        samples: SparseSamples,
        units: NDArray[np.integer],
        radius: float,
        ranks: Ranks = ALONE,
        counts: NDArray[np.integer] | None = None,
    ) -> None:
        """Make each unit the neighbourhood-weighted mean of the samples, which lie on `units`."""
        lattice, sums, bounds, columns = self._lattice, self._sums, self._bounds, samples.columns
        self.counts = self.grid.count(units) if counts is None else counts
        self.radius, self._gaussian = radius, lattice.gaussian(radius)
        places = units.astype(np.int32, copy=False).view(np.uint32), lattice.slot_of_unit
        overlaps = lattice.overlaps(radius)
        partial = np.zeros((len(bounds) - 1, 5 * lattice.size))

        def update_piece(piece: int) -> None:
            start, stop = bounds[piece : piece + 2]
            squares = _Squares(
                self._gaussian,
                overlaps,
                self._most_paired,
                partial[piece, : lattice.size],
                partial[piece, lattice.size :],
                aligned_zeros(lattice.size),
                aligned_zeros(lattice.size),
                np.empty(self._most_paired, np.int64),
            )
            scratch = np.zeros(lattice.size), np.zeros(lattice.size, bool)
            _sum_features(columns, *places, start, stop, sums, squares, *scratch)
            samples.release()

        pieces = ranks.run(update_piece, len(partial))
        features = bounds[pieces]
        ranks.share(partial, pieces)
        ranks.share(sums.spans, features)
        ranks.share(sums.table, self._table_starts[features])
        ranks.share(sums.slots, self._list_starts[features])
        ranks.share(sums.values, self._list_starts[features])

        squares, midpoints = np.split(partial.sum(axis=0), [lattice.size])
        squares = (squares + lattice.smooth_midpoints(midpoints, radius))[lattice.slot_of_unit]
        masses = lattice.smooth(self.counts[None], radius)[0].astype(np.float64)
        self._masses = np.maximum(masses, MIN_MASS)
        self.squared_lengths = np.maximum(squares, 0) / self._masses**2
        self._set_lengths(self.squared_lengths, self._masses, masses >= MIN_MASS)

    def sums(self) -> "csr_array":
        """(features, units): S."""
        from scipy.sparse import csr_array

        lattice, (spans, table, slots, values) = self._lattice, self._sums
        lengths = np.maximum(spans[:, 1], 0)
        room = np.diff(self._list_starts)
        used = np.arange(len(slots)) < np.repeat(self._list_starts[:-1] + lengths, room)
        cells = np.flatnonzero(table)
        row, slot = np.divmod(cells, self._stride)
        listed = np.repeat(np.arange(len(spans)), lengths)
        features = np.concatenate([listed, np.flatnonzero(self._frequent)[row]])
        units = lattice.unit_of_slot[np.concatenate([slots[used], slot])]
        entries = np.concatenate([values[used], table[cells]])
        return csr_array((entries, (features, units)), shape=(len(spans), len(self.grid)))

    def vectors(self) -> Floats:
        return self._means(self.sums())

    def sketch(self) -> Floats:
        return np.ascontiguousarray(self._means(self._folding() @ self.sums()))

    def _means(self, sums: "csr_array") -> Floats:
        smoothed = self._lattice.smooth(sums.toarray(), self.radius)
        smoothed /= self._masses.astype(np.float32)
        return smoothed.T

    def gram(self, units: NDArray[np.integer]) -> Floats:
        occupied = np.flatnonzero(self.counts)
        products = gram_of_rows(self.sums().T.tocsr()[occupied])
        for _ in range(2):
            products = self._smooth_between(products, occupied, units).T
        return products

    def _smooth_between(
        self, rows: Floats, sources: NDArray[np.integer], targets: NDArray[np.integer]
    ) -> Floats:
        """Turn rows of sums at the units `sources` into rows of means at `targets`."""
        result = np.empty((len(rows), len(targets)), np.float32)
        for start in range(0, len(rows), 256):
            block = np.zeros((len(rows[start : start + 256]), len(self.grid)), np.float32)
            block[:, sources] = rows[start : start + 256]
            smoothed = self._lattice.smooth(block, self.radius)
            result[start : start + 256] = smoothed[:, targets] / self._masses[targets]
        return result

    def _match(self, samples: Any, start: int, order: NDArray[np.int64], out: Found) -> Floats:
        count = len(out.best)
        if not isinstance(samples, SparseSamples):
            from scipy.sparse import csr_array

            samples, start = SparseSamples.of(csr_array(samples.block(start, start + count))), 0
        rows = samples.rows._replace(offsets=samples.rows.offsets[start : start + count + 1])
        size = self._lattice.size  # The larger the table, the more it pays to reuse a strip of it.
        group = max(min(max(size, _SMALLEST_GROUP), _GROUP_SLOTS // size, count), 1)
        ends = np.cumsum(np.append(0, np.diff(rows.offsets)[order]))
        longest = int(np.diff(np.append(ends[::group], ends[-1])).max()) + 1
        scratch = _MatchScratch(
            np.zeros((group + 1, 2), np.int64),
            np.empty(longest, np.int64),
            np.empty(longest, np.float32),
            np.empty(longest, np.int64),
            aligned_zeros(group, self._lattice.size),
            aligned_zeros(self._lattice.size),
            aligned_zeros(REGISTER_FLOATS),
        )
        lengths = np.empty(count, np.float32)
        model = self._sums, self._gaussian, self._scale, self._bias
        _match_rows(rows, order, *model, scratch, *out, lengths)
        return lengths


class _Squares(NamedTuple):
    """Accumulates the squared length of smooth(S) over features."""

    gaussian: Gaussian
    overlaps: NDArray[np.float64]
    most_paired: int  # A feature on more slots than this is cheaper to smooth than to pair.
    direct: NDArray[np.float64]  # (slots,)
    midpoints: NDArray[np.float64]  # (4 * slots,)
    row: Floats  # (slots,), scratch
    between: Floats  # (slots,), scratch
    fine: NDArray[np.int64]  # (most_paired,), scratch


@kernel
def _sum_features(
    columns: Sparse,
    units: NDArray[np.uint32],
    slot_of_unit: NDArray[np.uint32],
    start: int,
    stop: int,
    sums: Sums,
    squares: _Squares,
    totals: NDArray[np.float64],
    seen: NDArray[np.bool_],
) -> None:
    """Write the features `start:stop` of `sums`, and add them to `squares`."""
    for feature in range(start, stop):
        samples = columns.indices[columns.offsets[feature] : columns.offsets[feature + 1]]
        weights = columns.values[columns.offsets[feature] : columns.offsets[feature + 1]]
        at = sums.spans[feature, 0]
        if sums.spans[feature, 1] == _ROW:
            for i in range(len(samples)):
                totals[slot_of_unit[units[samples[i]]]] += weights[i]
            row = sums.table[at : at + len(totals)]
            for slot in range(len(totals)):
                row[slot], totals[slot] = totals[slot], 0
            _add_smoothed(squares, row)
            continue
        slots, values = sums.slots[at : at + len(samples)], sums.values[at : at + len(samples)]
        count = 0
        for i in range(len(samples)):
            slot = slot_of_unit[units[samples[i]]]
            slots[np.uint64(count)] = slot
            count += not seen[slot]
            seen[slot] = True
            totals[slot] += weights[i]
        for i in range(count):
            values[i], totals[slots[i]], seen[slots[i]] = totals[slots[i]], 0, False
        sums.spans[feature, 1] = count
        if count <= squares.most_paired:
            _add_pairs(squares, slots[:count], values)
        else:
            for slot in range(len(totals)):
                squares.row[slot] = 0
            for i in range(count):
                squares.row[slots[i]] = values[i]
            _add_smoothed(squares, squares.row)


@subroutine
def _add_smoothed(squares: _Squares, row: Floats) -> None:
    smooth(squares.gaussian, row, squares.between, squares.row)
    for slot in range(len(row)):
        squares.direct[slot] += np.float64(squares.row[slot]) ** 2


@subroutine
def _add_pairs(squares: _Squares, slots: NDArray[np.uint32], values: Floats) -> None:
    """See `Lattice.overlaps`."""
    width, fine = squares.gaussian.width, squares.fine
    centre = squares.gaussian.height * 2 * width + width
    for i in range(len(slots)):
        a = fine[i] = np.int64(slots[i]) + np.int64(slots[i] // np.uint32(width)) * width
        value = np.float64(values[i])
        squares.midpoints[np.uint64(2 * a)] += value * value
        for j in range(i):
            overlap = squares.overlaps[np.uint64(centre + a - fine[j])]
            squares.midpoints[np.uint64(a + fine[j])] += 2 * value * values[j] * overlap


class _MatchScratch(NamedTuple):
    ends: NDArray[np.int64]  # (group + 1, 2): each sample's run of rows, and of `listed`
    row_starts: NDArray[np.int64]  # these three have room for a group's values and one more
    row_weights: Floats
    listed: NDArray[np.int64]
    dots: Floats  # (group, slots)
    between: Floats  # (slots,)
    lows: Floats  # (REGISTER_FLOATS,)


@kernel
def _match_rows(
    rows: Sparse,
    order: NDArray[np.int64],
    sums: Sums,
    gaussian: Gaussian,
    scale: Floats,
    bias: Floats,
    scratch: _MatchScratch,
    best: NDArray[np.int32],
    costs: Floats,
    totals: Floats,
    lengths: Floats,
) -> None:
    """See `Codebook._match`."""
    ends, group = scratch.ends, len(scratch.dots)
    for first in range(0, len(best), group):
        samples = order[first : first + group]
        _sort_features(rows, samples, sums, scratch, lengths)
        # A strip of the table stays in the cache while all samples of the group use it.
        for strip in range(0, len(bias), _STRIP):
            for i in range(len(samples)):
                run = slice(ends[i, 0], ends[i + 1, 0])
                starts, weights = scratch.row_starts[run], scratch.row_weights[run]
                out = scratch.dots[i][strip : strip + _STRIP]
                combine_rows(sums.table[strip:], starts, weights, out)
        for i, sample in enumerate(samples):
            dots, listed = scratch.dots[i], scratch.listed[ends[i, 1] : ends[i + 1, 1]]
            _add_listed(rows, listed, sums, dots)
            smooth(gaussian, dots, scratch.between, dots)
            out = costs[sample % len(costs)]
            best[sample] = cheapest(dots, scale, bias, out, scratch.lows)
            totals[sample] = out[best[sample]]


@subroutine
def _sort_features(
    rows: Sparse, samples: NDArray[np.int64], sums: Sums, scratch: _MatchScratch, lengths: Floats
) -> None:
    """Sort the values of some samples into those with a row and those with a list."""
    n_rows, n_listed = 0, 0
    for i, sample in enumerate(samples):
        length = 0.0
        for entry in range(rows.offsets[sample], rows.offsets[sample + 1]):
            # Writing to both and advancing one avoids a branch that cannot be predicted.
            feature, weight = rows.indices[np.uint64(entry)], rows.values[np.uint64(entry)]
            scratch.row_starts[np.uint64(n_rows)] = sums.spans[feature, 0]
            scratch.row_weights[np.uint64(n_rows)] = weight
            scratch.listed[np.uint64(n_listed)] = entry
            n_rows += sums.spans[feature, 1] == _ROW
            n_listed += sums.spans[feature, 1] != _ROW
            length += np.float64(weight) ** 2
        scratch.ends[i + 1, 0], scratch.ends[i + 1, 1] = n_rows, n_listed
        lengths[sample] = length


@subroutine
def _add_listed(rows: Sparse, entries: NDArray[np.int64], sums: Sums, dots: Floats) -> None:
    for entry in entries:
        at = sums.spans[rows.indices[np.uint64(entry)], 0]
        prefetch(sums.slots, at)
        prefetch(sums.values, at)
    for entry in entries:
        feature, weight = rows.indices[np.uint64(entry)], rows.values[np.uint64(entry)]
        at, count = np.uint64(sums.spans[feature, 0]), np.uint64(sums.spans[feature, 1])
        for i in range(at, at + count):
            dots[sums.slots[i]] += weight * sums.values[i]
