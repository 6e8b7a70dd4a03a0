"""What all codebooks do: find the unit nearest to each sample."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ranks import ALONE, Ranks, cut
from topoglot.kernels.simd import aligned_zeros
from topoglot.som.grid import Grid
from topoglot.som.products import Floats
from topoglot.som.settings import Metric
from topoglot.vectors.samples import Samples

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_MASS = 1e-4  # A unit with less of any sample in its neighbourhood is never the nearest.
_SKETCH_WIDTH = 2048
_MARKED_TOGETHER = 1 << 18  # Samples whose sizes are in memory together.
_PIECE_WORK = 1 << 30  # Multiply-adds in one kernel call.


class Matches(NamedTuple):
    units: NDArray[np.int32]  # (samples,), the nearest unit; of equals, the first
    distances: Floats  # (samples,)

    @classmethod
    def empty(cls, count: int) -> "Matches":
        return cls(np.zeros(count, np.int32), np.empty(count, np.float32))


class Found(NamedTuple):
    """What matching a run of samples writes."""

    best: NDArray[np.int32]  # (samples,), the cheapest position
    costs: Floats  # Of all positions, a row per sample in turn, starting over when they run out
    totals: Floats  # (samples,), the cost of the cheapest


class Codebook(ABC):
    """One vector per unit. Under the cosine metric, samples must have length one or zero.

    Subclasses compute a dot product per *position*, which is a unit or padding. The cost of a
    position is `dot * scale + bias`: the cosine distance, or the squared Euclidean distance less
    the sample's squared length.
    """

    n_features: int

    def __init__(
        self, grid: Grid, metric: Metric, position_of_unit: NDArray[np.integer], n_positions: int
    ) -> None:
        self.grid, self.metric = grid, metric
        self.live = np.zeros(len(grid), bool)
        self._position_of_unit = position_of_unit
        self._unit_of_position = np.zeros(n_positions, np.int32)
        self._unit_of_position[position_of_unit] = np.arange(len(grid))
        self._scale, self._bias = aligned_zeros(n_positions), aligned_zeros(n_positions)
        self._bias[:] = np.inf

    @abstractmethod
    def vectors(self) -> Floats:
        """(units, features): the codebook, written out."""

    @abstractmethod
    def sketch(self) -> Floats:
        """(units, few enough columns): vectors with nearly the codebook's distances."""

    def _folding(self) -> "csr_array":
        """(columns, features): adds up features, with random signs, if there are too many."""
        from scipy.sparse import csr_array

        width = min(self.n_features, _SKETCH_WIDTH)
        features = np.arange(self.n_features)
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), self.n_features)
        return csr_array((signs, (features % max(width, 1), features)), (width, self.n_features))

    @abstractmethod
    def gram(self, units: NDArray[np.integer]) -> Floats:
        """The dot products of all pairs of the given units."""

    @abstractmethod
    def _match(self, samples: Any, start: int, order: NDArray[np.int64], out: Found) -> Floats:
        """Match samples from `start` on, write to `out`, and return their squared lengths.

        `order` is the quickest in which to take them.
        """

    def match(
        self, samples: Samples, ranks: Ranks = ALONE, earlier: Matches | None = None
    ) -> Matches:
        """`earlier` matches are overwritten. They save time: neighbours need the same features."""
        units, distances = earlier or Matches.empty(len(samples))
        bounds = self._pieces(samples, ranks.size)

        def match_piece(piece: int) -> None:
            run = slice(bounds[piece], bounds[piece + 1])
            out = Found(units[run], aligned_zeros(1, len(self._bias)), distances[run])
            order = np.argsort(units[run], stable=True)
            lengths = self._match(samples, int(run.start), order, out)
            units[run] = self._unit_of_position[units[run]]
            distances[run] = self._distances(distances[run], lengths)
            samples.release()

        shares = bounds[ranks.run(match_piece, len(bounds) - 1)]
        ranks.share(units, shares)
        ranks.share(distances, shares)
        return Matches(units, distances)

    def distances(self, samples: Samples, start: int, stop: int) -> Floats:
        """(stop - start, units): the distance to each unit, infinite unless the unit is `live`."""
        count = stop - start
        costs = aligned_zeros(count, len(self._bias))
        best, totals = np.empty(count, np.int32), np.empty(count, np.float32)
        lengths = self._match(samples, start, np.arange(count), Found(best, costs, totals))
        return self._distances(np.take(costs, self._position_of_unit, axis=1), lengths[:, None])

    def _set_lengths(
        self, squares: NDArray[np.floating], masses: NDArray[np.floating], live: NDArray[np.bool_]
    ) -> None:
        """Say that the dot products are with `masses` times vectors of squared length `squares`."""
        self.live = live
        cosine = self.metric == "cosine"
        scale = -1 / (masses * np.sqrt(np.maximum(squares, 1e-30))) if cosine else -2 / masses
        self._scale[self._position_of_unit] = np.where(live, scale, 0)
        self._bias[self._position_of_unit] = np.where(live, 1 if cosine else squares, np.inf)

    def _distances(self, costs: Floats, lengths: Floats) -> Floats:
        if self.metric == "cosine":
            return np.maximum(costs, 0)
        return np.sqrt(np.maximum(costs + lengths, 0))

    def _pieces(self, samples: Samples, n_ranks: int) -> NDArray[np.int64]:
        marks = np.append(np.arange(0, len(samples), len(samples) // 65536 + 1), len(samples))
        totals = marks * (self.grid.rows + self.grid.columns)
        for run in np.array_split(np.arange(len(marks)), len(samples) // _MARKED_TOGETHER + 1):
            totals[run] += samples.values_before(marks[run])
            samples.release()
        costs = np.diff(totals)
        work = int(costs.sum()) * max(len(self._bias), 512)
        per_rank = max(work // _PIECE_WORK // n_ranks, min(4 * runtime.thread_count(), work >> 24))
        return marks[cut(costs, max(per_rank, 1) * n_ranks)]
