"""The lines of Moses's text tables: `source ||| target ||| scores ||| links ||| counts`."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import load_u64, to_int
from topoglot.mt.features import LOG_FLOOR
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.text.decimals import parse_decimal

FINE, FIELDS, SCORE_COUNT, SCORE, LINK, SPARSE, TOO_LONG = range(7)

_BARS, _DASH, _ZERO = int.from_bytes(b"|||", "little"), ord("-"), ord("0")
_MIX = -0x61C8864680B583EB


class Rows(NamedTuple):
    """A run of phrase pairs. A source phrase is listed once for consecutive pairs that share it."""

    source_edges: NDArray[np.int64]  # The start and end of each word, in the text
    source_lengths: NDArray[np.int32]  # Per pair: words, or 0 if they are the last pair's
    target_edges: NDArray[np.int64]
    target_lengths: NDArray[np.int32]
    target_links: NDArray[np.uint32]
    scores: NDArray[np.float32]  # (n_pairs, n_scores), natural logarithms
    counts: NDArray[np.float32]  # (n_pairs, 3), zeros where a line has none
    keys: NDArray[np.int64]  # A hash of both phrases, which joins tables


@inline
def _field_end(text: NDArray[np.uint8], edges: NDArray[np.int64], token: int, stop: int) -> int:
    """The next separator from `token` on, or `stop`."""
    while token < stop:
        start = edges[2 * token]
        if edges[2 * token + 1] - start == 3 and to_int(load_u64(text, start)) & 0xFFFFFF == _BARS:
            return token
        token += 1
    return stop


@subroutine
def _hash(text: NDArray[np.uint8], edges: NDArray[np.int64], value: int) -> int:
    for token in range(len(edges) // 2):
        for position in range(edges[2 * token], edges[2 * token + 1], 7):
            size = min(7, edges[2 * token + 1] - position)
            value = (value + (to_int(load_u64(text, position)) & ((1 << 8 * size) - 1))) * _MIX
            value ^= value >> 32 & 0xFFFFFFFF
        value = (value + (1 << 60)) * _MIX
    return value


@subroutine
def _add_link(token: NDArray[np.uint8], n_source: int, links: NDArray[np.uint32]) -> bool:
    source, number = -1, -1
    for byte in token:
        if byte == _DASH and source < 0 <= number:
            source, number = number, -1
        elif _ZERO <= byte <= _ZERO + 9 and number < 10_000:
            number = 10 * max(number, 0) + byte - _ZERO
        else:
            return False
    if not (0 <= source < n_source and 0 <= number < len(links)):
        return False
    links[number] |= 1 << source
    return True


@kernel
def parse_rows(
    text: NDArray[np.uint8],
    edges: NDArray[np.int64],
    line_offsets: NDArray[np.int64],
    max_length: int,
    rows: Rows,
) -> tuple[int, int, int, int, int]:
    """Fill `rows`, which start as zeros, from lines split at whitespace.

    Blank lines, and sources of no words or more than `max_length`, are skipped. Returns a fault or
    FINE, the index of its line, and the numbers of pairs, source words and target words.
    """
    row = n_source = n_target = last_source = 0
    for line in range(len(line_offsets) - 1):
        first, stop = line_offsets[line], line_offsets[line + 1]
        source_end = _field_end(text, edges, first, stop)
        target_end = _field_end(text, edges, source_end + 1, stop)
        scores_end = _field_end(text, edges, target_end + 1, stop)
        links_end = _field_end(text, edges, scores_end + 1, stop)
        counts_end = _field_end(text, edges, links_end + 1, stop)
        length, target_length = source_end - first, target_end - source_end - 1
        fault = FINE
        if first < stop and target_end == stop:
            fault = FIELDS
        elif not 0 < length <= max_length:
            continue
        elif length > MAX_SOURCE_WORDS:
            fault = TOO_LONG
        elif scores_end - target_end - 1 != rows.scores.shape[1]:
            fault = SCORE_COUNT
        elif _field_end(text, edges, counts_end + 1, stop) > counts_end + 1:
            fault = SPARSE
        if fault != FINE:
            return fault, line, 0, 0, 0

        for column, token in enumerate(range(target_end + 1, scores_end)):
            value = parse_decimal(text, edges[2 * token], edges[2 * token + 1])
            if not 0 <= value < np.inf:
                return SCORE, line, 0, 0, 0
            rows.scores[row, column] = max(math.log(value), LOG_FLOOR) if value else LOG_FLOOR
        links = rows.target_links[n_target : n_target + target_length]
        for token in range(scores_end + 1, links_end):
            if not _add_link(text[edges[2 * token] : edges[2 * token + 1]], length, links):
                return LINK, line, 0, 0, 0
        for column, token in enumerate(range(links_end + 1, min(counts_end, links_end + 4))):
            rows.counts[row, column] = parse_decimal(text, edges[2 * token], edges[2 * token + 1])

        source = _hash(text, edges[2 * first : 2 * source_end], 1)
        rows.keys[row] = _hash(text, edges[2 * source_end : 2 * target_end], source)
        if row == 0 or source != last_source:
            for edge in range(2 * length):
                rows.source_edges[2 * n_source + edge] = edges[2 * first + edge]
            rows.source_lengths[row], last_source = length, source
            n_source += length
        for edge in range(2 * target_length):
            rows.target_edges[2 * n_target + edge] = edges[2 * source_end + 2 + edge]
        rows.target_lengths[row] = target_length
        n_target += target_length
        row += 1
    return FINE, 0, row, n_source, n_target
