"""A map in training: what a block of epochs starts from, and what it leaves."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.kernels.ragged import are_offsets
from topoglot.kernels.ranks import ALONE, Ranks
from topoglot.som.batch import train_batch
from topoglot.som.codebook import Codebook, Matches
from topoglot.som.dense import DenseCodebook
from topoglot.som.grid import Grid
from topoglot.som.online import first_codebook, train_online
from topoglot.som.settings import SomSettings
from topoglot.som.sparse import SparseCodebook
from topoglot.som.start import first_units
from topoglot.vectors.samples import MAX_MAGNITUDE, Samples, Sparse, SparseSamples

FORMAT = arrayfile.Format("map", 1)
_MAX_FOLLOWED = 20_000
_MAX_SNAPSHOTS = 50


class History(NamedTuple):
    """Snapshots from before training and after evenly spaced epochs, the last among them."""

    followed: NDArray[np.int64]  # (followed,), evenly spaced samples
    epochs: NDArray[np.int64]  # (snapshots,), the number of epochs done
    units: NDArray[np.uint16]  # (snapshots, followed)
    counts: NDArray[np.int32]  # (snapshots, units), of all samples
    errors: NDArray[np.float64]  # (epochs done,), the quantisation error after every epoch

    def check(self, n_samples: int, n_units: int) -> None:
        """Inside `arrayfile.checking`: the arrays fit each other and the map."""
        snapshots = max(len(self.epochs), 1)
        arrayfile.require_array(self.followed, np.int64, (None,), below=n_samples)
        arrayfile.require_array(self.epochs, np.int64, (snapshots,), below=len(self.errors) + 1)
        arrayfile.require_array(self.units, np.uint16, (snapshots, len(self.followed)), n_units)
        arrayfile.require_array(self.counts, np.int32, (snapshots, n_units), below=n_samples + 1)
        arrayfile.require_array(self.errors, np.float64, (None,))


@dataclass(frozen=True, eq=False)
class Map:
    settings: SomSettings
    units: NDArray[np.int32]  # (samples,), where each training sample lies
    history: History
    trained: Codebook | None = None  # Batch training needs none to go on, and keeps only its last.

    @classmethod
    def start(
        cls, samples: Samples, settings: SomSettings, units: NDArray[np.int32] | None = None
    ) -> "Map":
        """An untrained map. For a warm start, give `units` and settings with a small radius."""
        grid = Grid.of(settings)
        units = first_units(samples, grid, settings.seed) if units is None else units
        followed = spaced(len(samples), _MAX_FOLLOWED)
        return cls(settings, units, History(followed, *_snapshot(0, units, followed, grid), _NONE))

    @property
    def grid(self) -> Grid:
        return Grid.of(self.settings)

    @property
    def codebook(self) -> Codebook:
        if self.trained is None:
            raise ValueError("the map has not finished training")
        return self.trained

    def train(self, samples: Samples, epochs: int | None = None, ranks: Ranks = ALONE) -> "Map":
        """The map after so many more `epochs`, or all that are left."""
        settings, followed, grid = self.settings, self.history.followed, self.grid
        done = len(self.history.errors)
        block = range(done, settings.epochs)[:epochs]
        recorded = settings.epochs - spaced(settings.epochs, _MAX_SNAPSHOTS)
        snapshots, errors = [self.history[1:4]], [*self.history.errors]
        codebook, units = self.trained, self.units
        steps: Iterator[tuple[Codebook, Matches]]
        if online := settings.training == "online":
            start: Any = codebook.copy() if isinstance(codebook, DenseCodebook) else None
            start = start or first_codebook(samples, settings, units)
            steps = train_online(samples, settings, start, block, ranks)
        else:
            steps = train_batch(samples, settings, units, block, ranks)
        for codebook, (units, distances) in steps:  # noqa: B007
            errors.append(distances.mean(dtype=np.float64))
            if len(errors) in recorded:
                snapshots.append(_snapshot(len(errors), units, followed, grid))
        joined = [np.concatenate(parts) for parts in zip(*snapshots, strict=True)]
        history = History._make([followed, *joined, np.array(errors)])
        finished = len(errors) == settings.epochs
        return Map(settings, units, history, codebook if online or finished else None)

    def projected(self, samples: SparseSamples) -> "Map":
        """The same arrangement of the same documents, with unit vectors in another space."""
        settings = replace(self.settings, training="batch")
        codebook = SparseCodebook(self.grid, settings.metric, np.diff(samples.columns.offsets))
        codebook.update(samples, self.units, settings.final_radius)
        return replace(self, settings=settings, trained=codebook)

    def save(self, path: Path) -> None:
        arrays = {"units": self.units} | arrayfile.nested("history", self.history._asdict())
        if isinstance(self.trained, SparseCodebook):
            arrays |= arrayfile.nested("sums", Sparse.of(self.trained.sums())._asdict())
            arrays["counts"] = self.trained.counts
        elif isinstance(dense := self.trained, DenseCodebook):
            table = dense.table[:, : len(dense.grid)]
            arrays |= {"centre": dense.centre, "table": table, "live": dense.live}
        arrayfile.save(path, FORMAT, arrays, asdict(self.settings))

    @classmethod
    def load(cls, path: Path) -> "Map":
        arrays, meta, _ = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            settings, units = SomSettings(**meta), arrays["units"]
            n_units = len(Grid.of(settings))
            arrayfile.require_array(units, np.int32, (max(len(units), 1),), below=n_units)
            history = History(**arrayfile.section("history", arrays))
            history.check(len(units), n_units)
            return cls(settings, units, history, _load_codebook(arrays, settings))


_NONE = np.empty(0)


def spaced(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` evenly spaced members of `range(count)`, starting with 0."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def _snapshot(
    epoch: int, units: NDArray[np.int32], followed: NDArray[np.int64], grid: Grid
) -> tuple[Any, Any, Any]:
    counts = grid.count(units).astype(np.int32)
    return np.array([epoch]), units[None, followed].astype(np.uint16), counts[None]


def _load_codebook(arrays: arrayfile.Arrays, settings: SomSettings) -> Codebook | None:
    grid = Grid.of(settings)
    if "table" in arrays:
        centre, table, live = arrays["centre"], arrays["table"], arrays["live"].astype(bool)
        arrayfile.require(table.shape == (*centre.shape, *live.shape) == (len(table), len(grid)))
        # The table holds differences from the centre. NaN fails these comparisons too.
        arrayfile.require(all((np.abs(a) <= 2 * MAX_MAGNITUDE).all() for a in (centre, table)))
        return DenseCodebook.of(grid, settings.metric, centre, table, live)
    if "counts" not in arrays:
        return None
    sums, counts = Sparse(**arrayfile.section("sums", arrays)), arrays["counts"]
    arrayfile.require(
        (sums.indices.dtype, sums.values.dtype) == (np.uint32, np.float32)
        and sums.indices.shape == sums.values.shape == (sums.values.size,)
        and are_offsets(sums.offsets, len(sums.values))
        and sums.indices.max(initial=0) < len(grid)
        and np.abs(sums.values).max(initial=0) <= MAX_MAGNITUDE * counts.sum()
        and counts.shape == (len(grid),)
        and 0 <= counts.min() <= counts.max() < 2**31
    )
    return SparseCodebook.from_sums(grid, settings.metric, sums, counts, settings.final_radius)
