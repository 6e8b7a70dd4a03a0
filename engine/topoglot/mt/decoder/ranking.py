"""Weighting translation options and keeping the best of each source phrase."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.mt.decoder.lm_cache import EMPTY_STATE, LmCache, forget_if_crowded, score_queries
from topoglot.mt.decoder.selection import cutoff

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2

# An option that passed the table limit. Triples are indexed by orientation.
CHOICE = np.dtype(
    (
        np.record,
        [
            ("estimate", np.float32, 3),  # With language models out of context, and best `forward`.
            ("bound", np.float32, 3),  # The best estimate of this and the phrase's later choices.
            ("score", np.float32, 3),  # All that is known once the previous phrase is.
            ("forward", np.float32, 3),  # What is added once the next phrase is known.
            ("option", np.uint32),
            ("word_start", np.uint32),
            ("word_stop", np.uint32),
            ("padding", np.uint32),  # This fills a row up to one cache line.
        ],
    )
)


class Choices(NamedTuple):
    offsets: NDArray[np.int64]  # (n_phrases + 1,), into rows
    rows: NDArray[Any]  # CHOICE; each phrase's best first
    words: NDArray[np.int32]  # The options' target words


@subroutine
def _estimate(
    cache: LmCache, words: NDArray[np.int32], offsets: NDArray[np.int64], out: NDArray[np.float32]
) -> bool:
    """Write the language models' score of each phrase alone. False if the cache is too small."""
    queries = cache.queries
    for first in range(0, len(out), len(queries)):
        count = min(len(queries), len(out) - first)
        forget_if_crowded(cache)
        for index in range(count):
            query = queries[index]
            query.state, query.score = EMPTY_STATE, 0.0
            query.position, query.stop = offsets[first + index], offsets[first + index + 1]
        if not score_queries(cache, words, count, False):
            return False
        for index in range(count):
            out[first + index] = queries[index].score
    return True


@subroutine
def _sort_best(values: NDArray[np.float32], first_option: int, rows: NDArray[Any]) -> None:
    """Write the options with the `len(rows)` best values to `rows`, best first."""
    threshold, ties = cutoff(values, len(rows))
    count = 0
    for index, value in enumerate(values):
        if value == threshold and ties > 0:
            ties -= 1
        elif value <= threshold:
            continue
        place = count
        while place > 0 and values[rows[place - 1].option - first_option] < value:
            rows[place].option = rows[place - 1].option
            place -= 1
        rows[place].option = first_option + index
        count += 1


@kernel
def rank_options(
    cache: LmCache,
    choices: Choices,
    first_phrase: int,
    option_offsets: NDArray[np.int64],
    word_offsets: NDArray[np.int64],
    scores: NDArray[np.float32],
    reordering: NDArray[np.float32],
    estimates: NDArray[np.float32],
) -> bool:
    """Fill the choices of a run of phrases. False if the cache is too small.

    `option_offsets` has that run's part. `scores` (finite), `reordering` and the scratch array
    `estimates` have a row for each of its options; the first two are weighted.
    """
    base = option_offsets[0]
    if not _estimate(cache, choices.words, word_offsets[base:], estimates):
        return False
    for index in range(len(scores)):
        estimates[index] += scores[index]
    for phrase in range(len(option_offsets) - 1):
        start, stop = option_offsets[phrase], option_offsets[phrase + 1]
        offsets = choices.offsets[first_phrase + phrase :]
        rows = choices.rows[offsets[0] : offsets[1]]
        _sort_best(estimates[start - base : stop - base], start, rows)
        for place in range(len(rows) - 1, -1, -1):
            row = rows[place]
            index = row.option - base
            row.word_start, row.word_stop = word_offsets[row.option], word_offsets[row.option + 1]
            best_forward = max(reordering[index, 3], reordering[index, 4], reordering[index, 5])
            for side in range(3):
                row.score[side] = scores[index] + reordering[index, side]
                row.forward[side] = reordering[index, 3 + side]
                row.estimate[side] = estimates[index] + reordering[index, side] + best_forward
                row.bound[side] = row.estimate[side]
                if place + 1 < len(rows):
                    row.bound[side] = max(row.bound[side], rows[place + 1].bound[side])
    return True
