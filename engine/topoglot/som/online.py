"""Online training: after each sample, its neighbourhood moves towards it.

Samples are taken a block at a time, with exactly the result of taking them one by one. The units
are split over ranks and threads, which compute the block's dot products with the codebook as it was
before the block. Every rank then replays the block, correcting the later dot products after each
step from the samples' products with one another. So ranks meet once a block, not once a sample.

A unit's vector is its column of a table times a scale. Shrinking it changes only the scale, and a
step touches only the rows of the sample's features.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.kernels.ranks import ALONE, Ranks
from topoglot.kernels.simd import LINE_FLOATS, aligned_zeros
from topoglot.som import steps
from topoglot.som.codebook import Matches
from topoglot.som.dense import DenseCodebook
from topoglot.som.grid import Grid
from topoglot.som.products import Floats
from topoglot.som.settings import SomSettings
from topoglot.som.steps import BLOCK, Block, Rows, Units
from topoglot.vectors.samples import DenseSamples, Samples, take_rows

_CHUNK = 16 * BLOCK  # Samples whose pages are in memory together.
_FULL_SCALE = 2.0**40
_LARGEST_DOT = 1e36  # With the table. Scales are raised before 32-bit floats would overflow.
_THREAD_WORK = 1 << 21  # Multiply-adds per block that repay starting a thread.


def first_codebook(samples: Samples, settings: SomSettings, units: NDArray) -> DenseCodebook:
    """Each unit starts as a sample that lies on it or near it. It cannot `match` until trained."""
    grid = Grid.of(settings)
    if (size := 4 * len(grid) * samples.n_features) > runtime.current().memory_bytes:
        raise InputError(
            f"online training of {len(grid):,} units with {samples.n_features:,} features needs "
            f"{size / 2**30:.1f} GB of memory",
            "use batch training, fewer terms or a smaller grid",
        )
    occupied, firsts = np.unique(units, return_index=True)
    nearest = grid.nearest_among(np.isin(np.arange(len(grid)), occupied))
    chosen, row_of_unit = np.unique(firsts[np.searchsorted(occupied, nearest)], return_inverse=True)
    rows = take_rows(samples, chosen)[row_of_unit]
    codebook = DenseCodebook(grid, settings.metric, samples.n_features)
    if isinstance(rows, np.ndarray):
        if settings.metric == "euclidean":
            codebook.centre[:] = rows.mean(axis=0, dtype=np.float64)
        codebook.table[:, : len(grid)] = (rows - codebook.centre).T
    else:
        entries = rows.tocoo()
        codebook.table[entries.col, entries.row] = entries.data
    return codebook


def train_online(
    samples: Samples,
    settings: SomSettings,
    codebook: DenseCodebook,
    epochs: range,
    ranks: Ranks = ALONE,
) -> Iterator[tuple[DenseCodebook, Matches]]:
    """Train `codebook` in place, yielding after each epoch. The matches are reused.

    They are those met during the epoch, but after the last of all, the final codebook's.
    """
    trainer, count = _Trainer(samples, settings, codebook, ranks), len(samples)
    met = Matches.empty(count)
    for done, epoch in enumerate(epochs):
        order = np.arange(count, dtype=np.uint32)
        np.random.default_rng([settings.seed, epoch]).shuffle(order)
        trainer.start_epoch()
        for start in range(0, count, _CHUNK):
            chosen = order[start : start + _CHUNK]
            rows = _rows_of(samples, chosen, codebook.centre)
            met.units[chosen], met.distances[chosen] = trainer.run(rows, epoch * count + start)
            samples.release()
            runtime.checkpoint((done + (start + len(chosen)) / count) / len(epochs))
        del order, chosen
        trainer.rescale(1)
        if epoch == epochs[-1]:
            codebook.refresh(squares=trainer.squares())
            ranks.share_columns(codebook.table, trainer.rank_bounds)
        if epoch == settings.epochs - 1:
            codebook.match(samples, ranks, met)
        yield codebook, met


def _rows_of(samples: Samples, chosen: NDArray[np.uint32], centre: Floats) -> Rows:
    if isinstance(samples, DenseSamples):
        offsets = np.arange(len(chosen) + 1) * len(centre)
        indices = np.tile(np.arange(len(centre), dtype=np.uint32), len(chosen))
        return Rows(offsets[:-1], offsets[1:], indices, (samples.values[chosen] - centre).ravel())
    offsets, indices, values = samples.rows
    return Rows(offsets[chosen], offsets[chosen + 1], indices, values)


class _Trainer:
    """Keeps this rank's columns of the table up to date, and all units' lengths and scales."""

    def __init__(
        self, samples: Samples, settings: SomSettings, codebook: DenseCodebook, ranks: Ranks
    ) -> None:
        self.settings, self.table, self.ranks = settings, codebook.table, ranks
        self.size, self.n_steps = len(codebook.grid), settings.epochs * len(samples)
        self.most_shrinking = (1 - max(settings.rate, settings.final_rate)) ** BLOCK
        self.rank_bounds = ranks.divide(-(-self.size // LINE_FLOATS)) * LINE_FLOATS
        self.units = Units.of(codebook.grid, settings.metric == "cosine")
        self.block = Block.empty(codebook.grid, samples.n_features, self.rank_bounds, ranks.rank)
        self.share_dots = ranks.sharing(self.block.shared, BLOCK * self.rank_bounds)
        first, last = ranks.own(self.rank_bounds)
        work = BLOCK * samples.values_before(len(samples)) // len(samples) * (last - first)
        threads = min(runtime.thread_count(), work // _THREAD_WORK)
        runs = runtime.split_range((last - first) // LINE_FLOATS, threads)
        self.pieces = [(first + a * LINE_FLOATS, first + b * LINE_FLOATS) for a, b in runs]
        self.starts = np.empty((len(runs), samples.n_features), np.int64)

    def squares(self) -> NDArray[np.float64]:
        """The squared length of every unit's column."""
        squares = np.zeros(self.table.shape[1])
        runtime.parallel_map(lambda run: steps.square(self.table, *run, squares), self.pieces)
        self.ranks.share(squares, self.rank_bounds)
        return squares[: self.size]

    def start_epoch(self) -> None:
        self.units.squares[: self.size] = self.squares()
        self.rescale(_FULL_SCALE)

    def rescale(self, scale: float) -> None:
        factors = self.units.scales / scale
        runtime.parallel_map(lambda run: steps.scale(self.table, *run, factors), self.pieces)
        self.units.scales[:] = scale

    def run(self, rows: Rows, first_step: int) -> Matches:
        count = len(rows.begins)
        met, pending = Matches.empty(count), (0, 0)
        progress = (first_step + np.arange(count)) / max(self.n_steps - 1, 1)
        radii, rates = self.settings.radius_after(progress), self.settings.rate_after(progress)
        products = self._products(rows)
        longest = max(1.0, products.max(), self.units.squares[: self.size].max())  # Squared
        low_scale = float(longest) / _LARGEST_DOT / self.most_shrinking
        for start in range(0, count, BLOCK):
            current = start, min(start + BLOCK, count)
            if self.units.scales.min() < low_scale:
                self._advance(rows, pending, (0, 0))
                self.rescale(_FULL_SCALE)
                pending = 0, 0
            self._advance(rows, pending, current)
            self.share_dots()
            steps.replay(products, *current, radii, rates, self.units, self.block, *met)
            pending = current
        self._advance(rows, pending, (0, 0))
        return met

    def _products(self, rows: Rows) -> Floats:
        """(samples, BLOCK): each sample's dot products with those of its block, from itself on."""
        n_blocks = -(-len(rows.begins) // BLOCK)
        products, bounds = aligned_zeros(n_blocks * BLOCK, BLOCK), self.ranks.divide(n_blocks)
        first, last = self.ranks.own(bounds)
        steps.multiply_pairs(rows, first, last, self.block, products)
        self.ranks.share(products, bounds * BLOCK)
        return products

    def _advance(self, rows: Rows, moved: tuple[int, int], upcoming: tuple[int, int]) -> None:
        table = self.table.reshape(-1)

        def advance(piece: int) -> None:
            columns, starts = self.pieces[piece], self.starts[piece]
            steps.move_and_multiply(rows, moved, upcoming, columns, table, self.block, starts)

        runtime.parallel_map(advance, range(len(self.pieces)))
