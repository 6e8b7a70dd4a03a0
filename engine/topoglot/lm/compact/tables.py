"""A compact table: the n-grams of one order, each named by its suffix's slot and its first word.

The suffix's slot, the *parent*, is added to a hash of the word, modulo the number of parents. The
high bits of the sum choose a bucket of about eight entries, and the low bits are stored with the
word as the entry's key. So a search is exact, the parent costs about three bits, and both can be
recovered. There are no gaps: an n-gram's *slot* is its position among the entries.

Besides its key, an entry has two values and a list of *postings*. Each posting has a component and
that component's own two values. Columns that a table does not use take no room.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.arrayfile import Arrays
from topoglot.errors import InputError
from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import SPREAD, multiply_high, prefetch, to_int
from topoglot.lm.arena import Arena
from topoglot.lm.buckets import counts_to_starts
from topoglot.lm.compact.columns import (
    COLUMN_FIELDS,
    Coding,
    bit_address,
    describe,
    number_at,
    pack,
    read_at,
    run_at,
    value_at,
)

Rows = NDArray[np.uint32]

# A table is described by `TABLE_FIELDS` numbers in its model's index: those of its columns, then
# its sizes. A *table* argument is the position of the first of them.
DIRECTORY, KEYS, FIRST, SECOND, STARTS, COMPONENTS, POSTED_FIRST, POSTED_SECOND = range(
    0, 8 * COLUMN_FIELDS, COLUMN_FIELDS
)
MODULUS, SHIFT, ENTRIES, POSTINGS, CODEBOOK, TABLE_FIELDS = range(
    8 * COLUMN_FIELDS, 8 * COLUMN_FIELDS + 6
)

ABSENT = -1
NO_ROWS = np.empty(0, np.uint32)

_GROUPS = "directory", "entries", "postings"  # Each is an array of packed columns.
_LEAST_LOAD = 6  # On average a bucket holds between this many entries and twice as many.
_MAX_ROWS = 2**31 - 1
_AHEAD = 16
_BATCH = 128

# The caller of `search` gives `table`, `word` and the parent as `slot`. It gets the n-gram's `slot`
# or `ABSENT`, and can use `owner` to know its probe again.
PROBE = np.dtype(
    (np.record, [(name, np.int64) for name in ("table", "word", "slot", "stop", "owner")])
)


class Placement(NamedTuple):
    """Where the n-grams of a table go."""

    modulus: int
    shift: int
    directory: Rows  # The first slot of each bucket, and then the number of entries
    keys: Rows  # By slot
    rows: Rows  # The n-gram in each slot

    def slots(self) -> Rows:
        """Return the slot of each n-gram."""
        slots = np.empty_like(self.rows)
        slots[self.rows] = np.arange(len(slots), dtype=np.uint32)
        return slots


class Table(NamedTuple):
    """A table as it is stored."""

    arrays: Arrays
    meta: dict[str, Any]


def choose_buckets(count: int, n_parents: int, n_words: int) -> tuple[int, int, int]:
    """Return the modulus, the shift and the number of buckets for a table of `count` n-grams."""
    if count > _MAX_ROWS:
        raise InputError(f"one order has over {_MAX_ROWS:,} n-grams", "prune the model")
    modulus = max(n_parents, count // (2 * _LEAST_LOAD), 1)
    shift = (-(-_LEAST_LOAD * modulus // max(count, 1)) - 1).bit_length()
    shift = min(shift, 32 - max(n_words - 1, 1).bit_length())
    return modulus, shift, (modulus - 1 >> shift) + 1


def place(parents: Rows, words: Rows, arena: Arena) -> Placement:
    """Find a slot for each n-gram, given its parent and its first word."""
    count, n_parents, n_words = len(words), parents.max(initial=0), words.max(initial=0)
    modulus, shift, n_buckets = choose_buckets(count, int(n_parents) + 1, int(n_words) + 1)
    directory = arena.zeros(n_buckets + 1, np.uint32)
    keys, rows = (arena.zeros(count, np.uint32) for _ in range(2))
    hash_ngrams(parents, words, modulus, shift, rows, keys)
    sort_keys(arena.zeros(count, np.uint64), directory, keys, rows)
    return Placement(modulus, shift, directory, keys, rows)


def pack_table(
    placed: Placement,
    values: Sequence[NDArray[np.integer]],
    arena: Arena,
    starts: NDArray[np.integer] = NO_ROWS,
    postings: tuple[Rows, Rows, Rows] = (NO_ROWS, NO_ROWS, NO_ROWS),
) -> Table:
    """Pack a table. `values` are by slot, and `starts` says where each slot's `postings` begin."""
    groups = (
        pack([placed.directory], arena, 0),
        pack([placed.keys, *values, starts], arena, 3),
        pack(postings, arena),
    )
    meta = {
        "sizes": [placed.modulus, placed.shift, len(values[0]), len(postings[0])],
        "codings": [codings for _, codings in groups],
        "has_postings": len(starts) > 0,
    }
    return Table({name: packed for name, (packed, _) in zip(_GROUPS, groups, strict=True)}, meta)


def describe_table(arrays: Arrays, meta: Mapping[str, Any], codebook: int = 0) -> list[int]:
    """Return a table's numbers for the index, and check that kernels will stay in its arrays."""
    modulus, shift, entries, postings = meta["sizes"]
    arrayfile.require(0 < modulus < 2**32 and 0 <= shift < 32 and entries <= _MAX_ROWS)
    rows = (modulus - 1 >> shift) + 2, entries + bool(meta["has_postings"]), postings
    fields = []
    for name, count, codings in zip(_GROUPS, rows, meta["codings"], strict=True):
        fields += describe(arrays[name], count, [Coding(*coding) for coding in codings])
    arrayfile.require(len(fields) == MODULUS)
    return [*fields, modulus, shift, entries, postings, codebook]


@inline
def _word_hash(word: int, modulus: int) -> int:
    mixed = word * SPREAD
    return multiply_high((mixed ^ (mixed >> 32 & 0xFFFFFFFF)) * SPREAD, modulus)


@inline
def _bucket_and_key(parent: int, word: int, modulus: int, shift: int) -> tuple[int, int]:
    total = parent + _word_hash(word, modulus)
    total = min(total - modulus * (total >= modulus), modulus - 1)
    return total >> shift, word << shift | total & (1 << shift) - 1


@kernel
def hash_ngrams(
    parents: Rows, words: Rows, modulus: int, shift: int, buckets: Rows, keys: Rows
) -> None:
    """Write each n-gram's bucket and key."""
    for row in range(len(words)):
        buckets[row], keys[row] = _bucket_and_key(
            to_int(parents[row]), to_int(words[row]), modulus, shift
        )


@kernel
def sort_keys(pairs: NDArray[np.uint64], directory: Rows, keys: Rows, rows: Rows) -> None:
    """Sort `keys` by bucket and then by value, and fill `directory`, which arrives as zeros.

    `rows` arrives with each key's bucket, and gets the row that each slot's key came from. `pairs`
    is scratch.
    """
    ends, last = directory[1:], len(keys) - 1
    for row in range(len(keys)):
        prefetch(ends, rows[min(row + _AHEAD, last)])
        ends[rows[row]] += 1
    counts_to_starts(ends)
    for row in range(len(keys)):
        prefetch(ends, rows[min(row + 2 * _AHEAD, last)])
        prefetch(pairs, ends[rows[min(row + _AHEAD, last)]])
        pairs[ends[rows[row]]] = np.uint64(keys[row]) << np.uint64(32) | np.uint64(row)
        ends[rows[row]] += 1
    for bucket in range(len(ends)):
        own = pairs[directory[bucket] : ends[bucket]]
        for pair in own:
            slot = np.uint64(directory[bucket])
            for other in own:
                slot += np.uint64(other < pair)
            keys[slot], rows[slot] = pair >> np.uint64(32), pair


@inline
def prefetch_row(index: NDArray[np.uint8], column: int, row: int, ahead: int) -> None:
    """Start loading the byte that lies `ahead` bytes after the start of a row of a column."""
    prefetch(index, (bit_address(index, column, row) >> 3) + ahead - to_int(index.ctypes.data))


@subroutine
def search(index: NDArray[np.uint8], probes: NDArray[Any], count: int) -> None:
    """Answer the first `count` probes. Each pass requests the memory that the next one reads."""
    for item in range(count):
        probe = probes[item]
        modulus, shift = (
            number_at(index, probe.table + MODULUS),
            number_at(index, probe.table + SHIFT),
        )
        bucket, key = _bucket_and_key(probe.slot, probe.word, modulus, shift)
        probe.slot, probe.word = bucket, key if probe.slot < modulus else ABSENT
        prefetch_row(index, probe.table + DIRECTORY, bucket, 1)
    for item in range(count):
        probe = probes[item]
        entries = number_at(index, probe.table + ENTRIES)
        probe.slot, probe.stop = run_at(index, probe.table + DIRECTORY, probe.slot, entries)
        prefetch_row(index, probe.table + KEYS, probe.slot, 0)
        prefetch_row(index, probe.table + KEYS, probe.stop, 4)
    for item in range(count):
        probe = probes[item]
        keys, key, slot, stop = probe.table + KEYS, probe.word, probe.slot, probe.stop
        for step in (8, 4, 2, 1):  # Bisection takes no branch, and few buckets are larger.
            at = slot + step - 1
            slot += step * ((at < stop) & (value_at(index, keys, at) < key))
        while (slot < stop) & (value_at(index, keys, slot) < key):
            slot += 1
        probe.slot = slot if (slot < stop) & (value_at(index, keys, slot) == key) else ABSENT


@inline
def postings_of(index: NDArray[np.uint8], table: int, slot: int) -> tuple[int, int]:
    return run_at(index, table + STARTS, slot, number_at(index, table + POSTINGS))


@inline
def codebook_values(index: NDArray[np.uint8], table: int, slot: int) -> Any:
    """Return what `table.slot_values` does, for a table whose values are codes of a codebook."""
    codebook = number_at(index, table + CODEBOOK)  # It has a probability and a backoff in a row.
    prob = read_at(codebook + 8 * value_at(index, table + FIRST, slot)) & 0xFFFFFFFF
    return np.uint64(
        prob | read_at(codebook + 8 * value_at(index, table + SECOND, slot)) & -(1 << 32)
    )


@kernel
def recover_links(index: NDArray[np.uint8], table: int, parents: Rows, words: Rows) -> None:
    """Write the parent and the first word of each slot."""
    modulus, shift = number_at(index, table + MODULUS), number_at(index, table + SHIFT)
    for bucket in range((modulus - 1 >> shift) + 1):
        start, stop = run_at(index, table + DIRECTORY, bucket, len(words))
        for slot in range(start, stop):
            key = value_at(index, table + KEYS, slot)
            parent = (bucket << shift | key & (1 << shift) - 1) - _word_hash(key >> shift, modulus)
            parents[slot], words[slot] = parent + modulus * (parent < 0), key >> shift


def find_ngrams(
    index: NDArray[np.uint8],
    tables: NDArray[np.int64],
    step: int,
    words: NDArray[np.int32],
    skipped: int = 0,
) -> NDArray[np.int64]:
    """Return the slot of each row of `words` without its first `skipped`, or `ABSENT`.

    `tables` has each row's table of bigrams, and each further order's lies `step` after it. A
    single word's slot is its id.
    """
    slots, probes = np.empty(len(words), np.int64), np.empty(_BATCH, PROBE)
    _find_ngrams(index, tables, step, words, words.shape[1] - skipped, probes, slots)
    return slots


@kernel
def _find_ngrams(
    index: NDArray[np.uint8],
    tables: NDArray[np.int64],
    step: int,
    words: NDArray[np.int32],
    length: int,
    probes: NDArray[Any],
    slots: NDArray[np.int64],
) -> None:
    for first in range(0, len(words), len(probes)):
        count = min(len(probes), len(words) - first)
        for item in range(count):
            probes[item].slot = words[first + item, -1]
        for order in range(2, length + 1):
            for item in range(count):
                probe = probes[item]
                probe.table = tables[first + item] + (order - 2) * step
                probe.word = words[first + item, -order]
                probe.slot &= 2**32 - 1  # No table has so many parents that `ABSENT` would be one.
            search(index, probes, count)
        for item in range(count):
            slots[first + item] = probes[item].slot
