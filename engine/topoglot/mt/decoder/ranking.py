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


class Shortlist(NamedTuple):
    """Which options are worth the language models' time, and scratch with a place for each."""

    size: int  # So many of each phrase's options are scored.
    word_cost: float  # Until then, this stands for the language models' score of each word.
    options: NDArray[np.int64]
    estimates: NDArray[np.float32]


@subroutine
def _fill_shortlist(
    listed: Shortlist,
    option_offsets: NDArray[np.int64],
    word_offsets: NDArray[np.int64],
    scores: NDArray[np.float32],
) -> int:
    """List each phrase's most promising options, in their order, and return the count."""
    base, count = option_offsets[0], 0
    for index in range(len(scores)):
        length = word_offsets[base + index + 1] - word_offsets[base + index]
        listed.estimates[index] = scores[index] - listed.word_cost * length
    for phrase in range(len(option_offsets) - 1):
        start, stop = option_offsets[phrase], option_offsets[phrase + 1]
        values = listed.estimates[start - base : stop - base]
        threshold, ties = cutoff(values, listed.size)
        for index in range(len(values)):
            listed.options[np.uint32(count)] = start + index
            tied = (values[index] == threshold) & (ties > 0)
            ties -= tied
            count += (values[index] > threshold) | tied
    return count


@subroutine
def _estimate(
    cache: LmCache,
    words: NDArray[np.int32],
    offsets: NDArray[np.int64],
    listed: Shortlist,
    total: int,
) -> bool:
    """Write the language models' score of each listed option. False if the cache is too small."""
    queries = cache.queries
    for first in range(0, total, len(queries)):
        count = min(len(queries), total - first)
        forget_if_crowded(cache)
        for index in range(count):
            query, option = queries[index], listed.options[first + index]
            query.state, query.score = EMPTY_STATE, 0.0
            query.position, query.stop = offsets[option], offsets[option + 1]
        if not score_queries(cache, words, count, False):
            return False
        for index in range(count):
            listed.estimates[first + index] = queries[index].score
    return True


@subroutine
def _sort_best(values: NDArray[np.float32], rows: NDArray[Any]) -> None:
    """Write the positions of the `len(rows)` best values to `rows` as options, best first."""
    threshold, ties = cutoff(values, len(rows))
    count = 0
    for index, value in enumerate(values):
        if value == threshold and ties > 0:
            ties -= 1
        elif value <= threshold:
            continue
        place = count
        while place > 0 and values[rows[place - 1].option] < value:
            rows[place].option = rows[place - 1].option
            place -= 1
        rows[place].option = index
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
    listed: Shortlist,
) -> bool:
    """Fill the choices of a run of phrases. False if the cache is too small.

    `option_offsets` has that run's part. `scores` (finite), `reordering` and the arrays of
    `listed` have a row for each of its options; the first two are weighted.
    """
    base, stop = option_offsets[0], 0
    count = _fill_shortlist(listed, option_offsets, word_offsets, scores)
    if not _estimate(cache, choices.words, word_offsets, listed, count):
        return False
    for index in range(count):
        listed.estimates[index] += scores[listed.options[index] - base]
    for phrase in range(len(option_offsets) - 1):
        start = stop
        stop += min(option_offsets[phrase + 1] - option_offsets[phrase], listed.size)
        offsets = choices.offsets[first_phrase + phrase :]
        rows = choices.rows[offsets[0] : offsets[1]]
        _sort_best(listed.estimates[start:stop], rows)
        for place in range(len(rows) - 1, -1, -1):
            row = rows[place]
            estimate = listed.estimates[start + row.option]
            row.option = listed.options[start + row.option]
            index = row.option - base
            row.word_start, row.word_stop = word_offsets[row.option], word_offsets[row.option + 1]
            best_forward = max(reordering[index, 3], reordering[index, 4], reordering[index, 5])
            for side in range(3):
                row.score[side] = scores[index] + reordering[index, side]
                row.forward[side] = reordering[index, 3 + side]
                row.estimate[side] = estimate + reordering[index, side] + best_forward
                row.bound[side] = row.estimate[side]
                if place + 1 < len(rows):
                    row.bound[side] = max(row.bound[side], rows[place + 1].bound[side])
    return True
