"""Kernels that turn n-grams into tables. An entry is three uint64: key, values, word and owner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import load_u64, multiply_high, store_u64, to_int
from topoglot.lm.buckets import counts_to_starts
from topoglot.lm.keys import HALF, LOW_HALF, ngram_key

Entries = NDArray[np.uint64]  # (n, 3)
KEY, VALUES, TAG = range(3)  # The tag's high half is 0 for the model itself, else component + 1.
ENTRY_BYTES = 24

_ONE = np.float32(1).view(np.uint32)


@kernel
def make_entries(
    words: NDArray[np.int32],
    probs: NDArray[np.uint32],
    backoffs: NDArray[np.uint32],
    owner: int,
    keys: NDArray[np.uint64],
    entries: Entries,
    ends: NDArray[np.int64],
) -> None:
    """Write `entries` grouped into `len(ends)` equal ranges of keys, and where each group ends."""
    for row in range(len(words)):
        keys[row] = ngram_key(words[row])
        ends[multiply_high(keys[row], len(ends))] += 1
    counts_to_starts(ends)
    for row in range(len(words)):
        part = np.uint64(multiply_high(keys[row], len(ends)))
        at = 3 * ends[part]
        ends[part] += 1
        store_u64(entries, at + KEY, keys[row])
        store_u64(entries, at + VALUES, np.uint64(probs[row]) | np.uint64(backoffs[row]) << HALF)
        store_u64(entries, at + TAG, np.uint64(words[row, 0]) | np.uint64(owner) << HALF)


@kernel
def copy_runs(
    entries: Entries, ends: NDArray[np.int64], places: NDArray[np.int64], out: Entries
) -> None:
    start = 0
    for part in range(len(ends)):
        shift = 3 * (places[part] - start)
        for at in range(3 * start, 3 * ends[part]):
            store_u64(out, at + shift, load_u64(entries, at))
        start = ends[part]


@kernel
def sort_entries(
    entries: Entries, spread: Any, starts: NDArray[np.uint32], order: NDArray[np.uint32]
) -> None:
    """Write the rows in order of key and tag. `key * spread` must wrap to about uniform values."""
    for row in range(len(entries)):
        starts[np.uint64(multiply_high(entries[row, KEY] * spread, len(starts)))] += 1
    counts_to_starts(starts)
    for row in range(len(entries)):
        bucket = np.uint64(multiply_high(entries[row, KEY] * spread, len(starts)))
        order[starts[bucket]] = row
        starts[bucket] += 1
    for index in range(1, len(order)):
        row, at = order[index], np.uint64(index)
        key, tag = entries[row, KEY], entries[row, TAG]
        while at:
            other = order[at - np.uint64(1)]
            is_tied = entries[other, KEY] == key
            if not (entries[other, KEY] > key) | (is_tied & (entries[other, TAG] > tag)):
                break
            order[at] = other
            at -= np.uint64(1)
        order[at] = row


@inline
def _store_low(array: NDArray[np.uint8], at: int, value: Any) -> None:
    store_u64(array, at, (load_u64(array, at) & ~LOW_HALF) | (np.uint64(value) & LOW_HALF))


@inline
def _write_postings(
    entries: Entries, rows: NDArray[np.uint32], width: int, out: NDArray[np.uint32]
) -> int:
    dense = len(rows) >= max(6, width // 3)
    length = width if dense else len(rows)
    if dense:
        for component in range(width):
            out[component], out[width + component], out[2 * width + component] = 0, _ONE, component
    for index in range(len(rows)):
        values, component = (
            entries[rows[index], VALUES],
            to_int(entries[rows[index], TAG] >> HALF),
        )
        at = component - 1 if dense else index
        out[at], out[length + at] = values & LOW_HALF, values >> HALF
        out[2 * length + at] = component - 1
    return length


@kernel
def place_entries(
    entries: Entries,
    order: NDArray[np.uint32],
    shape: tuple[int, int, int, int],
    first_slot: int,
    first_posting: int,
    table: NDArray[np.uint8],
    words: NDArray[np.uint8],
    postings: NDArray[np.uint32],
) -> tuple[int, int, int]:
    """Fill slots from `first_slot` on; return the numbers of n-grams, slots and postings written.

    `shape` is (homes, stride, bytes per word, padded components). `table` arrives full of gaps.
    """
    homes, stride, word_bytes, width = shape
    ngrams = slot = posted = index = 0
    if width:
        _store_low(table, stride - 4, first_posting)
    while index < len(order):
        row = order[index]
        key = entries[row, KEY]
        stop = index + 1
        while stop < len(order) and entries[order[stop], KEY] == key:
            stop += 1
        slot = max(slot, multiply_high(key, homes) - first_slot)
        at = slot * stride
        store_u64(table, at, key)
        store_u64(table, at + 8, entries[row, VALUES])
        store_u64(table, at + stride, -1)
        store_u64(words, slot * word_bytes, entries[row, TAG] & LOW_HALF)
        if width:
            _store_low(table, at + stride - 4, first_posting + posted)
            posted += _write_postings(
                entries, order[index + 1 : stop], width, postings[3 * posted :]
            )
            _store_low(table, at + 2 * stride - 4, first_posting + posted)
        ngrams, slot, index = ngrams + 1, slot + 1, stop
    return ngrams, slot, posted
