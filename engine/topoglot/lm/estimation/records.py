"""Kernels over records: one row of uint32 for each token but `<s>`.

A row holds the token's position, the token, then the words before it, newest first. Those from
before the start of the sentence are `NONE`. So columns 1 to n are the n-gram that ends there.

`POSITION` has the low 32 bits of the position. A long text's records have the high 32 in one more
column at the end.
"""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.intrinsics import multiply_high, prefetch
from topoglot.lm.buckets import counts_to_starts
from topoglot.text.vocabulary import BOS

Records = NDArray[np.uint32]  # (n, order + 1)
Rows = NDArray[np.uint32]
Positions = NDArray[np.uint32 | np.int64]

POSITION, WORD, ANCHOR = range(3)
NONE = np.uint32(2**32 - 1)

_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_ODD = np.uint64(0xD6E8FEB86659FD93)  # This hash is independent of the choice of cell.
_AHEAD = 16

BUCKETS_PER_WORD = 32  # A cell is sorted by two words, each hashed to this many buckets.


@kernel
def route(
    text: NDArray[np.int32], units_of: NDArray[np.int32], groups: Rows, out: Rows, sizes: Rows
) -> None:
    """Write the group of each token's record, and count the records of each group.

    `units_of[word]` is (first unit, number of units); `groups` has one entry per unit. The word
    before the anchor chooses among the anchor's units; after `<s>`, the token itself does.
    """
    for index in range(1, len(text)):
        if text[index] != BOS:
            anchor = np.uint32(text[index - 1])
            chooser = np.uint64(text[index if anchor == BOS else index - 2]) * _ODD
            unit = units_of[anchor, 0] + multiply_high(chooser, units_of[anchor, 1])
            out[index] = groups[np.uint64(unit)]
            sizes[out[index]] += 1


@kernel
def write_records(
    text: NDArray[np.int32], first_position: int, cells: Rows, cursors: Rows, records: Records
) -> None:
    """Write each record at its cell's cursor, and advance that."""
    start = 0
    for index in range(len(text)):
        if text[index] == BOS:
            start = index
            continue
        record = records[cursors[cells[index]]]
        cursors[cells[index]] += 1
        record[POSITION] = first_position + index
        for back in range(len(record) - 1):
            word = np.uint32(text[np.uint64(max(index - back, start))])
            record[np.uint64(back + 1)] = word if index - back >= start else NONE


def with_high_halves(records: Records, first_position: int) -> Records:
    """Add the column of a long text to the records of the block that starts at `first_position`."""
    high, low = divmod(first_position, 2**32)
    return np.column_stack([records, (records[:, POSITION] < low) + np.uint32(high)])


def whole_positions(columns: Rows, order: int) -> Positions:
    """Return the positions of transposed records, in 64 bits only if the text is long."""
    if len(columns) == order + 1:
        return columns[POSITION]
    return columns[-1].astype(np.int64) << 32 | columns[POSITION]


@kernel
def sort_into_buckets(
    records: Records, order: int, scratch: Rows, ends: Rows, columns: Rows
) -> None:
    """Transpose the records into `columns`, stably bucketed by anchor, then by the word before it.

    Records that share a context then lie close together, so grouping them stays in the cache.
    `scratch` is (2, records). `ends` arrives as a zero for each bucket and gets each bucket's end.
    """
    buckets, rows = scratch[0], scratch[1]
    before = min(ANCHOR + 1, order)
    for row in range(len(records)):
        major = multiply_high(np.uint64(records[row, ANCHOR]) * _ODD, BUCKETS_PER_WORD)
        buckets[row] = major * BUCKETS_PER_WORD + multiply_high(
            np.uint64(records[row, before]) * _OTHER_ODD, BUCKETS_PER_WORD
        )
        ends[buckets[row]] += 1
    counts_to_starts(ends)
    for row in range(len(records)):
        rows[ends[buckets[row]]] = row
        ends[buckets[row]] += 1
    for item in range(len(rows)):
        prefetch(records, rows[np.uint64(min(item + _AHEAD, len(rows) - 1))] * records.shape[1])
        for column in range(len(columns)):
            columns[column, item] = records[rows[item], column]
