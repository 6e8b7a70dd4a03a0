"""Cuts a long document into the runs of lines that are adapted and decoded on their own."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

WINDOW_CHARACTERS = 250_000  # This is far more than a mixture needs, and takes seconds to decode.


def window_characters(neural: bool) -> int:
    """Return the size of a window, which is smaller for a neural model since that is far slower."""
    return WINDOW_CHARACTERS // 5 if neural else WINDOW_CHARACTERS


def size_of(lines: Sequence[str]) -> int:
    return sum(map(len, lines)) + len(lines)


def windows(lines: Sequence[str], size: int = WINDOW_CHARACTERS) -> list[slice]:
    """Runs of about equal size. They depend on the text alone, never on the workers."""
    ends = list(accumulate((len(line) + 1 for line in lines), initial=0))
    count = -(-ends[-1] // size)
    cuts = {0, *(bisect_left(ends, ends[-1] * (part + 1) // count) for part in range(count))}
    return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]
