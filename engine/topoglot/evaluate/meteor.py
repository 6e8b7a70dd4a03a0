"""METEOR as first published (Banerjee and Lavie 2005), without its synonym stage.

Words match if their Snowball stems do. The longest common runs are aligned first, which finds all
matches and nearly always the fewest chunks. Scores are not comparable with METEOR 1.5's.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import snowballstemmer
from numpy.typing import NDArray

from topoglot.evaluate.segments import Segments, copy_segment, each_pair
from topoglot.jit import kernel, subroutine
from topoglot.text.languages import language as rules_of

_ALPHA, _BETA, _GAMMA = 0.9, 3, 0.5


def stemmer(language: str) -> Callable[[str], str]:
    """A language without a stemmer matches whole words."""
    name = rules_of(language).stemmer
    return cache(snowballstemmer.stemmer(name).stemWord) if name else str


def signature(language: str) -> str:
    name = rules_of(language).stemmer
    stems = f"snowball-{name}" if name else "no"
    return (
        f"meteor:2005|case:lc|stem:{stems}|synonyms:no|alpha:{_ALPHA}|beta:{_BETA}|gamma:{_GAMMA}"
    )


def statistics(hypotheses: Segments, references: Segments) -> NDArray[np.int64]:
    """A row per segment: matches, chunks, and the two lengths. Tokens are the ids of stems."""

    def align(ours: Segments, theirs: Segments) -> NDArray[np.int64]:
        out = np.zeros((len(ours.lengths), 2), np.int64)
        longest = max(ours.lengths.max(initial=0), theirs.lengths.max(initial=0))
        _align(ours, theirs, np.empty((2, longest), np.int32), out)
        return np.column_stack([out, ours.lengths, theirs.lengths])

    return each_pair(align, hypotheses, references)


def meteor(sums: NDArray[Any]) -> Any:
    """METEOR from 0 to 100 for summed statistics on the last axis."""
    matches, chunks, length, reference_length = np.moveaxis(sums, -1, 0)
    mean = matches / np.maximum(_ALPHA * reference_length + (1 - _ALPHA) * length, 1e-9)
    return 100 * mean * (1 - _GAMMA * (chunks / np.maximum(matches, 1)) ** _BETA)


@subroutine
def _longest_run(left: NDArray[np.int32], right: NDArray[np.int32]) -> int:
    longest = 0
    for shift in range(1 - len(left), len(right)):
        ours, theirs, run = left[max(-shift, 0) :], right[max(shift, 0) :], 0
        for index in range(min(len(ours), len(theirs))):
            run = (run + 1) * (ours[index] == theirs[index])
            longest = max(longest, run)
    return longest


@subroutine
def _take_runs(left: NDArray[np.int32], right: NDArray[np.int32], length: int) -> int:
    """Strike out common runs of this length, those that moved least first, and count them."""
    count = 0
    for shift in range(max(len(left), len(right))):
        for i in range(len(left) - length + 1):
            for j in (i - shift, i + shift):
                if not 0 <= j <= len(right) - length:
                    continue
                equal = 0
                while equal < length and left[i + equal] == right[j + equal]:
                    equal += 1
                if equal == length:
                    count += 1
                    for step in range(length):
                        left[i + step], right[j + step] = -1, -2
    return count


@kernel
def _align(
    hypotheses: Segments, references: Segments, scratch: NDArray[np.int32], out: NDArray[np.int64]
) -> None:
    """Add each segment's matches and chunks to `out`."""
    for row in range(len(out)):
        left = scratch[0][: copy_segment(hypotheses, row, scratch[0])]
        right = scratch[1][: copy_segment(references, row, scratch[1])]
        length = _longest_run(left, right)
        while length:
            chunks = _take_runs(left, right, length)
            out[row, 0] += chunks * length
            out[row, 1] += chunks
            length = _longest_run(left, right)
