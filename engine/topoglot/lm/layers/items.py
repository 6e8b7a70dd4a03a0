"""The n-grams or the contexts of one order, in the total model and in each component."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.kernels.intrinsics import SPREAD, multiply_high, to_int

Rows = NDArray[np.uint32]

# The *owner* of an item is the total model, or component `owner - FIRST_COMPONENT`. Documents that
# have no component of some kind are counted for `NOBODY`, whose items are never kept.
TOTAL, NOBODY, FIRST_COMPONENT = range(3)

_MOST_SPARE_PAIRS = 1 << 20  # Room for more unused pairs than this is given back.


class Items(NamedTuple):
    """Distinct sequences of words, the *entries*, and an *item* for each owner that has one.

    Attributes:
        parents: For each entry, the entry of the order below that is its suffix.
        words: The first word of each entry.
        entries: The entry of each item.
        owners: The owner of each item.
        counts: A count for each item.
    """

    parents: Rows
    words: Rows
    entries: Rows
    owners: Rows
    counts: Rows

    @classmethod
    def concatenate(cls, parts: Sequence["Items"]) -> "Items":
        """Join parts whose `parents` already refer to the same entries."""
        entries = shifted([part.entries for part in parts], [len(part.words) for part in parts])
        columns = [part._replace(entries=own) for part, own in zip(parts, entries, strict=True)]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def take(self, is_kept: NDArray[np.bool_]) -> tuple["Items", Rows, NDArray[np.intp]]:
        """Keep some items and their entries.

        Returns them, the new number of each old entry that stays, and the old number of each item.
        """
        rows = np.flatnonzero(is_kept)
        entries, is_used = self.entries.take(rows), np.zeros(len(self.words), np.bool_)
        is_used[entries] = True
        used = np.flatnonzero(is_used)
        numbers = renumbered(used, len(is_used))
        own = numbers.take(entries), self.owners.take(rows), self.counts.take(rows)
        return Items(self.parents.take(used), self.words.take(used), *own), numbers, rows

    def merged(self) -> tuple["Items", Rows, Rows]:
        """Sum the counts of equal items. Also returns the new number of each entry and item."""
        entry_ids, entries = number_pairs(self.parents[None], self.words)
        item_ids, items = number_pairs(entry_ids[0].take(self.entries)[None], self.owners)
        counts = sums(item_ids[0], self.counts, len(items.words))
        arrays = entries.parents, entries.words, items.parents, items.words, counts
        merged = Items(*map(np.copy, arrays))  # Views would keep larger arrays alive.
        return merged, entry_ids[0], item_ids[0]


class Pairs(NamedTuple):
    """Distinct pairs of a parent and a word. Those of the first row of parents come first."""

    parents: Rows
    words: Rows
    counts: Rows
    firsts: Rows  # The flat position of each pair's first occurrence
    entries: Rows  # The pair that the first row has in that column
    n_entries: int  # So many pairs occur in the first row.


def number_pairs(parents: Rows, words: Rows) -> tuple[Rows, Pairs]:
    """Pair each row of `parents` with `words`, and number the pairs.

    Rows share no parent, and columns that have the same parent in some row have it in the first.
    """
    ids, out = np.empty_like(parents), np.empty((5, parents.size), np.uint32)
    columns, table = np.arange(len(words), dtype=np.uint32), np.empty(3 * len(words), np.uint32)
    n_entries, count = _number_pairs(parents, words, columns, table, ids, out)
    used = out[:, :count]
    rows = map(np.copy, used) if parents.size - count > _MOST_SPARE_PAIRS else used
    return ids, Pairs(*rows, n_entries)  # type: ignore[call-arg]


def shifted(numbers: Sequence[Rows], sizes: Sequence[int]) -> list[Rows]:
    """Make each part's numbers refer to the concatenation of parts that have these `sizes`."""
    starts = np.cumsum([0, *sizes], dtype=np.uint32)
    return [own + start for own, start in zip(numbers, starts, strict=False)]


def renumbered(kept: NDArray[np.intp], count: int) -> Rows:
    """Return the position in `kept` of each of `count` numbers that is in it."""
    numbers = np.zeros(count, np.uint32)
    numbers[kept] = np.arange(len(kept), dtype=np.uint32)
    return numbers


def sums(groups: Rows, values: NDArray[Any], count: int) -> NDArray[Any]:
    """Add up the values of each of `count` groups, in the type of the values."""
    out = np.zeros(count, values.dtype)
    _add(groups, values, out)
    return out


@kernel
def _add(groups: Rows, values: NDArray[Any], out: NDArray[Any]) -> None:
    for item in range(len(groups)):
        out[groups[item]] += values[item]


@subroutine
def _hash_pairs(
    parents: Rows, words: Rows, columns: Rows, table: Rows, ids: Rows, out: Rows, count: int
) -> int:
    """Number the pairs in some columns, from `count` on, and return the next free number.

    A slot of `table` holds a pair's number plus one.
    """
    own_parents, own_words, counts, firsts = out[0], out[1], out[2], out[3]
    size = 3 * len(columns)
    for slot in range(size):
        table[slot] = 0
    for column in columns:
        parent, word = parents[column], words[column]
        mixed = (to_int(parent) << 32 | to_int(word)) * SPREAD
        at = np.uint32(multiply_high((mixed ^ mixed >> 32) * SPREAD, size))
        while True:
            pair = np.uint32(table[at] - 1)
            if not table[at]:
                pair, count = np.uint32(count), count + 1
                table[at], own_parents[pair], own_words[pair] = count, parent, word
                counts[pair], firsts[pair] = 0, column
                break
            if (own_parents[pair] == parent) & (own_words[pair] == word):
                break
            at = np.uint32(at + 1 if at + 1 < size else 0)
        ids[column] = pair
        counts[pair] += 1
    return count


@kernel
def _number_pairs(
    parents: Rows, words: Rows, columns: Rows, table: Rows, ids: Rows, out: Rows
) -> tuple[int, int]:
    """Write `ids` and the arrays of `Pairs`. `columns` arrives as the numbers of all columns."""
    own_parents, own_words, counts, firsts, entries = out[0], out[1], out[2], out[3], out[4]
    n_entries = count = _hash_pairs(parents[0], words, columns, table, ids[0], out, 0)
    for entry in range(n_entries):
        entries[entry] = entry
    for row in range(1, len(parents)):
        # Most entries have one owner in a row. Each gets a pair for its first, without hashing.
        start, n_others = count, 0
        for entry in range(n_entries):
            pair = np.uint32(start + entry)
            own_parents[pair], own_words[pair] = parents[row, firsts[entry]], own_words[entry]
            counts[pair], firsts[pair] = counts[entry], firsts[entry]
        for column in range(len(words)):
            ids[row, column] = pair = np.uint32(start + ids[0, column])
            columns[np.uint32(n_others)] = column
            n_others += own_parents[pair] != parents[row, column]
        others = columns[:n_others]
        for column in others:
            counts[ids[row, column]] -= 1
        count = _hash_pairs(parents[row], words, others, table, ids[row], out, start + n_entries)
        for own in range(np.uint32(start), np.uint32(count)):
            entries[own] = ids[0, firsts[own]]
            firsts[own] += row * len(words)
    return n_entries, count
