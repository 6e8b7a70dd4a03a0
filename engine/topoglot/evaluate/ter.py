"""Translation edit rate (Snover et al. 2006): edits per reference word, where moving a run is one.

The search is greedy, so its limits and ties decide the score. They are those of sacreBLEU.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.evaluate.segments import Segments, copy_segment, each_pair
from topoglot.jit import inline, kernel, subroutine

_LONGEST_RUN, _FARTHEST_MATCH = 10, 50
_BAND = 25  # Alignments stay this close to the diagonal.
_MOST_TRIALS = 1000  # A segment gets this many trial moves. The round that reaches it is not used.
_NO_PATH = 1 << 29

Words = NDArray[np.int32]


class _Scratch(NamedTuple):
    """Row i of a table is for the first i words of the hypothesis, column j for the reference's."""

    words: Words  # The hypothesis after the moves so far
    moved: Words  # The part of it that a move changes
    bands: NDArray[np.int64]  # Per row: the first column in use, and one past the last
    before: NDArray[np.int32]  # The least edits that reach each cell
    after: NDArray[np.int32]  # The least edits from each cell to the end
    trial: NDArray[np.int32]  # This is what `before` would be after a move.
    places: NDArray[np.int64]  # Per column: the row in which the best alignment enters it
    right_words: NDArray[np.bool_]  # Per word of the hypothesis: whether that alignment matches it
    right_references: NDArray[np.bool_]


def statistics(hypotheses: Segments, references: Sequence[Segments]) -> NDArray[np.float64]:
    """A row per segment: the edits to the closest reference, and the references' mean length."""
    edits = np.min([each_pair(_edits, hypotheses, text) for text in references], axis=0)
    return np.column_stack([edits, np.mean([text.lengths for text in references], axis=0)])


def ter(sums: NDArray[np.float64]) -> Any:
    """TER in percent for summed statistics on the last axis."""
    edits, length = sums[..., 0], sums[..., 1]
    return 100 * np.where(length > 0, edits / np.maximum(length, 1e-30), edits > 0)


def _edits(hypotheses: Segments, references: Segments) -> NDArray[np.int64]:
    rows, columns = (int(text.lengths.max(initial=0)) + 2 for text in (hypotheses, references))
    before, after, trial = np.empty((3, rows, columns), np.int32)  # Only the bands are touched.
    scratch = _Scratch(
        words=np.empty(rows, np.int32),
        moved=np.empty(rows, np.int32),
        bands=np.empty((rows, 2), np.int64),
        before=before,
        after=after,
        trial=trial,
        places=np.empty(columns, np.int64),
        right_words=np.empty(rows, np.bool_),
        right_references=np.empty(columns, np.bool_),
    )
    out = np.empty(len(hypotheses.lengths), np.int64)
    _count_edits(hypotheses, references, scratch, out)
    return out


@subroutine
def _lay_out(scratch: _Scratch, n_words: int, n_references: int) -> None:
    """Set the bands and the first row, and block the cells beside the bands that are read."""
    bands, slope = scratch.bands, n_references / n_words
    reach = math.ceil(slope / 2 + _BAND) if slope / 2 > _BAND else _BAND
    for row in range(n_words + 1):
        middle = math.floor(row * slope)
        bands[row, 0], bands[row, 1] = max(middle - reach, 0), min(middle + reach, n_references + 1)
    bands[n_words, 1] = n_references + 1
    for row in range(n_words + 1):
        first, stop = bands[max(row - 1, 0), 0], bands[min(row + 1, n_words), 1]
        for column in range(max(first - 1, 0), stop + 1):
            scratch.before[row, column] = _NO_PATH if row else column
            scratch.after[row, column] = scratch.trial[row, column] = _NO_PATH


@inline
def _fill_row(above: Any, row: Any, band: Any, word: int, reference: Words) -> None:
    cost = _NO_PATH
    if band[0] == 0:
        cost = row[0] = above[0] + 1
    for column in range(np.uint32(max(band[0], 1)), np.uint32(band[1])):
        left = np.uint32(column - 1)
        cost = min(cost + 1, min(above[column] + 1, above[left] + (word != reference[left])))
        row[column] = cost


@subroutine
def _fill_tables(scratch: _Scratch, words: Words, reference: Words) -> int:
    """Fill `before` and `after`, and return the edit distance."""
    before, after, bands, last = scratch.before, scratch.after, scratch.bands, len(words)
    for row in range(1, last + 1):
        _fill_row(before[row - 1], before[row], bands[row], words[row - 1], reference)
    for column in range(bands[last, 0], bands[last, 1]):
        after[last, column] = len(reference) - column
    for row in range(last - 1, 0, -1):
        below, cost = after[row + 1], _NO_PATH
        for column in range(bands[row, 1] - 1, bands[row, 0] - 1, -1):
            differs = column == len(reference) or words[row] != reference[column]
            cost = min(cost + 1, min(below[column] + 1, below[column + 1] + differs))
            after[row, column] = cost
    return before[last, len(reference)]


@subroutine
def _trace(scratch: _Scratch, words: Words, reference: Words) -> None:
    """Follow the best alignment back. Ties go to a pair of words, then to a surplus word."""
    costs, row, column = scratch.before, len(words), len(reference)
    scratch.places[0] = 0
    while row or column:
        equal = paired = False
        if row and column:
            equal = words[row - 1] == reference[column - 1]
            paired = costs[row, column] == costs[row - 1, column - 1] + (not equal)
        surplus = not paired and row > 0
        if surplus and column:
            surplus = costs[row, column] == costs[row - 1, column] + 1
        if not surplus:
            scratch.places[column], scratch.right_references[column - 1] = row, paired and equal
            column -= 1
        if paired or surplus:
            scratch.right_words[row - 1] = paired and equal
            row -= 1


@subroutine
def _move(words: Words, start: int, length: int, place: int, moved: Words) -> tuple[int, int]:
    """Write to `moved` the words that change if a run goes to `place`, and return their span."""
    new_start = place - length if place > start + length else min(place, len(words) - length)
    first, stop = min(start, new_start), max(start, new_start) + length
    source = start if new_start < start else start + length
    for position in range(first, stop):
        source = first if source == stop else source
        moved[position] = words[source]
        source += 1
    return first, stop


@subroutine
def _distance_if_moved(scratch: _Scratch, reference: Words, first: int, stop: int) -> int:
    """Only the rows of the changed words are filled again: `after` has the rest."""
    above, bands = scratch.before[first], scratch.bands
    for row in range(first + 1, stop + 1):
        _fill_row(above, scratch.trial[row], bands[row], scratch.moved[row - 1], reference)
        above = scratch.trial[row]
    distance, rest = _NO_PATH, scratch.after[stop]
    for column in range(np.uint32(bands[stop, 0]), np.uint32(bands[stop, 1])):
        distance = min(distance, above[column] + rest[column])
    return distance


@subroutine
def _best_move(
    scratch: _Scratch, words: Words, reference: Words, distance: int, trials: int
) -> tuple[tuple[int, int, int, int], int]:
    """Try moving each run that the reference has elsewhere, if it is wrong here and lacking there.

    Returns (edits saved, length, -start, -place) of the best, and the trials made so far.
    """
    best = (0, 0, 0, 0)
    for start in range(len(words)):
        nearby = max(start - _FARTHEST_MATCH, 0), min(start + _FARTHEST_MATCH + 1, len(reference))
        for match in range(nearby[0], nearby[1]):
            right_here = right_there = True
            for last in range(min(_LONGEST_RUN, len(words) - start, len(reference) - match)):
                if words[start + last] != reference[match + last]:
                    break
                right_here &= scratch.right_words[start + last]
                right_there &= scratch.right_references[match + last]
                if right_here or right_there or 0 < scratch.places[match + 1] - start <= last + 1:
                    continue
                tried = -1
                for place in scratch.places[match : match + last + 2]:
                    if place != tried:
                        first, stop = _move(words, start, last + 1, place, scratch.moved)
                        saved = distance - _distance_if_moved(scratch, reference, first, stop)
                        if (saved, last + 1, -start, -place) > best:
                            best = (saved, last + 1, -start, -place)
                        tried, trials = place, trials + 1
                if trials >= _MOST_TRIALS:
                    return (0, 0, 0, 0), trials
    return best, trials


@kernel
def _count_edits(
    hypotheses: Segments, references: Segments, scratch: _Scratch, out: NDArray[np.int64]
) -> None:
    for index in range(len(out)):
        words = scratch.words[: copy_segment(hypotheses, index, scratch.words)]
        reference = references.tokens[references.offsets[index] : references.offsets[index + 1]]
        if len(words) == 0 or len(reference) == 0:
            out[index] = len(words) + len(reference)
            continue
        _lay_out(scratch, len(words), len(reference))
        moves = trials = 0
        while True:
            distance = _fill_tables(scratch, words, reference)
            _trace(scratch, words, reference)
            best, trials = _best_move(scratch, words, reference, distance, trials)
            if best[0] == 0:
                break
            first, stop = _move(words, -best[2], best[1], -best[3], scratch.moved)
            for position in range(first, stop):
                words[position] = scratch.moved[position]
            moves += 1
        out[index] = moves + distance
