"""Lines as numbers, for the metrics' kernels."""

from collections.abc import Callable, Iterable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline
from topoglot.kernels.ragged import are_offsets, offsets_of
from topoglot.runtime import parallel_map

_WORDS_PER_CALL = 4000


class Segments(NamedTuple):
    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]  # (n_segments + 1,), into `tokens`

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> "Segments":
        lists = [*map(list, rows)]
        tokens = np.fromiter(chain.from_iterable(lists), np.int32)
        return cls(tokens, offsets_of([*map(len, lists)]))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def checked(self) -> "Segments":
        tokens = np.ascontiguousarray(self.tokens, np.int32)
        offsets = np.ascontiguousarray(self.offsets, np.int64)
        if not are_offsets(offsets, len(tokens)):
            raise ValueError("offsets must rise from 0 to the number of tokens")
        return Segments(tokens, offsets)


def each_pair(
    compare: Callable[[Segments, Segments], NDArray[Any]],
    hypotheses: Segments,
    references: Segments,
) -> NDArray[Any]:
    """Join what `compare` gives for short runs of the segments, on all threads.

    The offsets of a run do not start at 0.
    """
    hypotheses, references = hypotheses.checked(), references.checked()
    if len(hypotheses.offsets) != len(references.offsets):
        raise ValueError("there must be one reference for each hypothesis")
    blocks = (hypotheses.offsets + references.offsets)[:-1] // _WORDS_PER_CALL
    cuts = [0, *np.flatnonzero(np.diff(blocks)) + 1, len(blocks)]

    def run(part: tuple[int, int]) -> NDArray[Any]:
        offsets = slice(part[0], part[1] + 1)
        return compare(*(s._replace(offsets=s.offsets[offsets]) for s in (hypotheses, references)))

    return np.concatenate(parallel_map(run, pairwise(cuts)))


@inline
def copy_segment(segments: Segments, index: int, room: NDArray[np.int32]) -> int:
    """Copy one segment's tokens to the start of `room`, and return their number."""
    tokens = segments.tokens[segments.offsets[index] : segments.offsets[index + 1]]
    for position in range(len(tokens)):
        room[position] = tokens[position]
    return len(tokens)
