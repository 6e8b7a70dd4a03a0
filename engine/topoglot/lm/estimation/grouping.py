"""Grouping records by one more word at a time. A group is named by its first row, its leader."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.intrinsics import multiply_high, to_int
from topoglot.lm.estimation.records import NONE, Rows

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)


class Groups(NamedTuple):
    leaders: Rows  # Each row has the first row of its group.
    sizes: Rows  # A leader's row has the size of its group.
    rows: Rows  # Only these rows may share their group with others.


def group(words: Rows, parents: Rows, rows: Rows, bucket_ends: Rows) -> Groups:
    """Group `rows`, which ascend, by their parent and their word. Every other row stays alone.

    No group may reach across the end of a bucket.
    """
    leaders, sizes = np.arange(len(words), dtype=np.uint32), np.ones(len(words), np.uint32)
    ends = np.searchsorted(rows, bucket_ends)
    table = np.empty(4 * np.diff(ends, prepend=0).max(), np.uint64)
    _group(words, parents, rows, ends, table, leaders, sizes)
    return Groups(leaders, sizes, rows)


def shared_rows(words: Rows, groups: Groups, rows: Rows) -> Rows:
    """Return those of `rows` that have a word and are not alone in their group."""
    out = np.empty(len(rows), np.uint32)
    return out[: _shared(words, groups.leaders, groups.sizes, rows, out)]


def number_groups(words: Rows, groups: Groups) -> tuple[Rows, Rows]:
    """Number the groups that have a word.

    Returns each group's leader, and an array that holds each group's number at its leader's row.
    """
    leaders, ids = np.empty(len(words), np.uint32), np.empty(len(words), np.uint32)
    return leaders[: _number(words, groups.leaders, leaders, ids)], ids


def group_ids(groups: Groups, ids: Rows, rows: Rows) -> Rows:
    """Return the number of each row's group, given the numbers from `number_groups`."""
    out = np.empty(len(rows), np.uint32)
    _group_ids(groups.leaders, ids, rows, out)
    return out


@kernel
def _group(
    words: Rows,
    parents: Rows,
    rows: Rows,
    ends: NDArray[np.intp],
    table: NDArray[np.uint64],
    leaders: Rows,
    sizes: Rows,
) -> None:
    """Write `leaders` and `sizes`. A slot of `table` holds a word and its leader's row plus one."""
    start = 0
    for end in ends:
        slots = 4 * (end - start)
        for index in range(slots):
            table[index] = 0
        for row in rows[start:end]:
            parent, word = parents[row], words[row]
            key = (np.uint64(parent) << _HALF | np.uint64(word)) * _ODD
            slot = np.uint64(multiply_high((key ^ key >> _HALF) * _ODD, slots))
            while True:
                entry = table[slot]
                if not entry:
                    table[slot] = np.uint64(word) << _HALF | np.uint64(row + 1)
                    break
                leader = np.uint32(entry - _ONE)
                if entry >> _HALF == word and parents[leader] == parent:
                    leaders[row] = leader
                    sizes[leader] += 1
                    break
                slot = slot + _ONE if slot + _ONE < np.uint64(slots) else np.uint64(0)
        start = end


@kernel
def _shared(words: Rows, leaders: Rows, sizes: Rows, rows: Rows, out: Rows) -> int:
    count = np.uint64(0)
    for row in rows:
        out[count] = row
        count += np.uint64((sizes[leaders[row]] > 1) & (words[row] != NONE))
    return to_int(count)


@kernel
def _number(words: Rows, leaders: Rows, out: Rows, ids: Rows) -> int:
    count = np.uint64(0)
    for row in range(len(words)):
        ids[row], out[count] = count, row
        count += np.uint64((words[row] != NONE) & (leaders[row] == row))
    return to_int(count)


@kernel
def _group_ids(leaders: Rows, ids: Rows, rows: Rows, out: Rows) -> None:
    for item in range(len(rows)):
        out[item] = ids[leaders[rows[item]]]
