"""Batch training: each epoch sets the units to weighted means of the samples and matches anew.

The whole state between epochs is each sample's unit, so a checkpoint is four bytes a sample. Ranks
split the samples to match them, and the features or units to sum them. No sum is ever split, which
makes the map the same for any number of ranks and threads.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ranks import ALONE, Ranks
from topoglot.som.codebook import Codebook, Matches
from topoglot.som.dense import DenseCodebook
from topoglot.som.grid import Grid
from topoglot.som.settings import SomSettings
from topoglot.som.sparse import SparseCodebook
from topoglot.vectors.samples import Samples, SparseSamples


def train_batch(
    samples: Samples,
    settings: SomSettings,
    units: NDArray[np.int32],
    epochs: range,
    ranks: Ranks = ALONE,
) -> Iterator[tuple[Codebook, Matches]]:
    """Run `epochs` from the samples' `units`, yielding the same two objects after each."""
    grid = Grid.of(settings)
    codebook: Any
    if isinstance(samples, SparseSamples):
        codebook = SparseCodebook(grid, settings.metric, np.diff(samples.columns.offsets))
    else:
        codebook = DenseCodebook(grid, settings.metric, samples.n_features)
    matches = Matches.empty(len(samples))
    matches.units[:] = units
    for done, epoch in enumerate(epochs, 1):
        codebook.update(samples, matches.units, settings.radius_at(epoch), ranks)
        codebook.match(samples, ranks, matches)
        runtime.checkpoint(done / len(epochs))
        yield codebook, matches
