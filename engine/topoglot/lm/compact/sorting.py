"""Sorting an order's n-grams into the slots of a compact table, on all threads and in the cache.

Each block of n-grams is grouped by *part*, which is a run of the table's buckets. Each part then
collects its n-grams from all the blocks and is sorted alone.
"""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.arena import Arena, chunks
from topoglot.lm.buckets import counts_to_starts
from topoglot.lm.compact.quantising import Quantiser
from topoglot.lm.compact.tables import (
    NO_ROWS,
    Placement,
    Rows,
    choose_buckets,
    hash_ngrams,
    sort_keys,
)
from topoglot.lm.damage import require_sound
from topoglot.lm.ngrams import Ngrams

# An entry is a row of these. Once it is sorted, its slot takes the place of its bucket.
_BUCKET, _KEY, _PROB, _BACKOFF, ENTRY_FIELDS = range(5)

_PART_ENTRIES = 1 << 16
_MAX_PARTS = 1 << 11


class OrderSorter:
    """Takes the blocks of one order, in any sequence and from any thread, and then sorts them.

    It works in `entries`, which has a row for each n-gram.
    """

    def __init__(
        self, entries: Rows, n_blocks: int, n_parents: int, n_words: int, arena: Arena
    ) -> None:
        self._entries, self._arena = entries, arena
        self._modulus, self._shift, self._n_buckets = choose_buckets(
            len(entries), n_parents, n_words
        )
        wanted_parts = min(len(entries) // _PART_ENTRIES + 1, _MAX_PARTS)
        self._part_bits = (self._n_buckets // wanted_parts).bit_length()
        self._n_parts = (self._n_buckets - 1 >> self._part_bits) + 1
        self._cuts = arena.zeros((n_blocks, self._n_parts + 1), np.uint32)  # Into `entries`
        self._places = arena.zeros(len(entries), np.uint32)  # Each n-gram's entry
        self._filled, self._lock = 0, threading.Lock()

    def add(self, block: int, parents: Rows, ngrams: Ngrams) -> slice:
        """Take a block. Returns the rows that it will have in the result of `slots`."""
        with self._lock:
            rows = slice(self._filled, self._filled + len(parents))
            self._filled = rows.stop
        require_sound(rows.stop <= len(self._entries))
        buckets, keys = np.empty((2, len(parents)), np.uint32)
        words = ngrams.words[:, 0].astype(np.uint32)
        hash_ngrams(parents, words, self._modulus, self._shift, buckets, keys)
        probs, backoffs = (np.ascontiguousarray(values).view(np.uint32) for values in ngrams[1:])
        self._cuts[block, 0] = rows.start
        outputs = self._cuts[block], self._entries, self._places[rows]
        _group((buckets, keys, probs, backoffs), self._part_bits, *outputs)
        return rows

    def values(self) -> list[NDArray[np.float32]]:
        """Return all the probabilities and all the backoffs, in no particular sequence."""
        require_sound(self._filled == len(self._entries))
        return [self._entries.view(np.float32)[:, field] for field in (_PROB, _BACKOFF)]

    def sort(self, quantisers: Sequence[Quantiser]) -> tuple[Placement, list[NDArray[np.uint16]]]:
        """Return the table's keys, and the codes of its probabilities and backoffs by slot."""
        starts = offsets_of(np.diff(self._cuts.sum(axis=0, dtype=np.int64))).tolist()
        directory = self._arena.zeros(self._n_buckets + 1, np.uint32)
        keys = self._arena.zeros(starts[-1], np.uint32)
        codes = [self._arena.zeros(starts[-1], np.uint16) for _ in quantisers]

        def sort_part(part: int) -> None:
            slots, first_bucket = slice(*starts[part : part + 2]), part << self._part_bits
            runs, count = self._cuts[:, part : part + 2].copy(), slots.stop - slots.start
            rows, places, *values = np.empty((4, count), np.uint32)
            _collect(self._entries, runs, first_bucket, places, (rows, keys[slots], *values))
            ends = directory[1:][first_bucket : first_bucket + (1 << self._part_bits)]
            own_directory = np.zeros(len(ends) + 1, np.uint32)
            sort_keys(np.empty(count, np.uint64), own_directory, keys[slots], rows)
            ends[:] = own_directory[1:] + slots.start
            for out, quantiser, own in zip(codes, quantisers, values, strict=True):
                out[slots] = quantiser.codes(own.take(rows).view(np.float32))
            _note_slots(rows, places, slots.start, self._entries)

        runtime.parallel_map(sort_part, range(self._n_parts))
        return Placement(self._modulus, self._shift, directory, keys, NO_ROWS), codes

    def slots(self) -> Rows:
        """Return each n-gram's slot. Call this once, after `sort`."""
        places = self._places
        runtime.parallel_map(lambda c: _read_slots(self._entries, places[c]), chunks(len(places)))
        return places


@kernel
def _group(
    fields: tuple[Rows, ...], part_bits: int, cuts: Rows, entries: Rows, places: Rows
) -> None:
    """Write a block's entries by part from row `cuts[0]` on, and each part's end after that."""
    buckets, keys, probs, backoffs = fields
    cursors = cuts[1:]
    for bucket in buckets:
        cursors[np.uint32(bucket >> part_bits)] += 1
    counts_to_starts(cursors)
    for index in range(len(cursors)):
        cursors[index] += cuts[0]
    for row in range(len(buckets)):
        part = np.uint32(buckets[row] >> part_bits)
        at = places[row] = cursors[part]
        cursors[part] = at + 1
        entries[at, _BUCKET], entries[at, _KEY] = buckets[row], keys[row]
        entries[at, _PROB], entries[at, _BACKOFF] = probs[row], backoffs[row]


@kernel
def _collect(
    entries: Rows, runs: Rows, first_bucket: int, places: Rows, fields: tuple[Rows, ...]
) -> None:
    """Copy some runs of entries to `fields`, and note in `places` where each came from."""
    buckets, keys, probs, backoffs = fields
    row = np.uint64(0)
    for run in range(len(runs)):
        for at in range(runs[run, 0], runs[run, 1]):
            entry = entries[np.uint32(at)]
            places[row], buckets[row], keys[row] = at, entry[_BUCKET] - first_bucket, entry[_KEY]
            probs[row], backoffs[row] = entry[_PROB], entry[_BACKOFF]
            row += np.uint64(1)


@kernel
def _note_slots(rows: Rows, places: Rows, first_slot: int, entries: Rows) -> None:
    for slot in range(len(rows)):
        entries[places[rows[slot]], _BUCKET] = first_slot + slot


@kernel
def _read_slots(entries: Rows, places: Rows) -> None:
    for row in range(len(places)):
        places[row] = entries[places[row], _BUCKET]
