"""Sharing work among MPI ranks, and among the threads of each."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime

_MESSAGE_VALUES = 1 << 17  # What is packed at once stays in the cache.


def cut(costs: NDArray[np.number], parts: int) -> NDArray[np.int64]:
    """Return the bounds of at most `parts` non-empty runs of items, of about equal total cost."""
    totals = np.cumsum(costs, dtype=np.float64)
    targets = np.arange(1, parts) * (totals[-1] if len(totals) else 0) / parts
    return np.unique(np.concatenate([[0], np.searchsorted(totals, targets), [len(costs)]]))


class Ranks:
    """The processes of an mpi4py communicator, or this one alone."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()

    def divide(self, count: int) -> NDArray[np.int64]:
        """Return where each rank's share of `count` items starts, followed by `count`."""
        return np.arange(self.size + 1) * count // self.size

    def own(self, bounds: NDArray[np.int64]) -> tuple[int, int]:
        return int(bounds[self.rank]), int(bounds[self.rank + 1])

    def run(self, piece: Callable[[int], object], n_pieces: int) -> NDArray[np.int64]:
        """Run this rank's pieces on its threads. Return where each rank's run of pieces starts."""
        bounds = self.divide(n_pieces)
        runtime.parallel_map(piece, range(*self.own(bounds)))
        return bounds

    def share(self, array: NDArray[Any], bounds: NDArray[np.int64]) -> None:
        """Give all ranks the rows `bounds[rank]:bounds[rank + 1]` that each has written."""
        self.sharing(array, bounds)()

    def sharing(self, array: NDArray[Any], bounds: NDArray[np.int64]) -> Callable[[], object]:
        """Return a function that does the same `share` at each call, with less overhead."""
        if self.size == 1:
            return lambda: None
        from mpi4py import MPI

        starts = bounds * math.prod(array.shape[1:])
        layout = (np.diff(starts).tolist(), starts[:-1].tolist())
        return partial(self.comm.Allgatherv, MPI.IN_PLACE, [array, layout])

    def share_columns(self, table: NDArray[np.float32], bounds: NDArray[np.int64]) -> None:
        """Give all ranks the columns `bounds[rank]:bounds[rank + 1]` that each has written."""
        if self.size == 1:
            return
        step = _MESSAGE_VALUES // table.shape[1] + 1
        for start in range(0, len(table), step):
            rows = table[start : start + step]
            packed = np.empty(len(rows) * bounds[-1], table.dtype)
            parts = np.split(packed, len(rows) * bounds[1:-1])
            runs = [slice(*run) for run in pairwise(bounds)]
            parts[self.rank].reshape(len(rows), -1)[:] = rows[:, runs[self.rank]]
            self.share(packed, len(rows) * bounds)
            for rank in set(range(self.size)) - {self.rank}:
                rows[:, runs[rank]] = parts[rank].reshape(len(rows), -1)


ALONE = Ranks()
