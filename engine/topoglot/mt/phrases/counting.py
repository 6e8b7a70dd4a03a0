"""The first step of building a table: the counts that need all pairs of a target phrase."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.key_table import KeyTable
from topoglot.kernels.ragged import positions_of
from topoglot.mt.phrases.extraction import OCCURRENCE, PAIR, AlignedText, extract, tally

# How often a pair, and its target phrase, occur in one group of training sentences.
GROUP_COUNT = np.dtype([("group", np.int32), ("count", np.int32), ("target_count", np.int32)])

_BATCH_SENTENCES = 100_000
_BUFFER_OCCURRENCES = 1 << 18


class Counted(NamedTuple):
    pairs: NDArray[Any]  # PAIR
    groups: NDArray[Any]  # GROUP_COUNT, `n_groups` for each pair in turn, by ascending group

    def take(self, index: NDArray[np.integer]) -> "Counted":
        if not len(self.groups):
            return Counted(take_records(self.pairs, index), self.groups)
        sizes = self.pairs["n_groups"]
        positions = positions_of((sizes.cumsum() - sizes)[index], sizes[index])
        return Counted(take_records(self.pairs, index), take_records(self.groups, positions))


def take_records(records: NDArray[Any], index: NDArray[np.integer]) -> NDArray[Any]:
    """`records[index]`, several times as fast and without the GIL."""
    rows = records.view(np.int32).reshape(len(records), records.itemsize // 4)
    return rows.take(index, axis=0).reshape(-1).view(records.dtype)


def count_shard(
    text: AlignedText,
    groups: NDArray[np.integer] | None,
    max_length: int,
    shard: int,
    n_shards: int,
) -> Counted:
    """Count the pairs of one shard of the target phrases. `groups` labels the sentences."""
    occurrences, keys = find_occurrences(text, max_length, shard, n_shards)
    ids = KeyTable(keys[0]).ids
    pairs = np.zeros(ids.max(initial=-1) + 1, PAIR)
    tally(occurrences, ids, pairs)
    target_keys = keys[0, : len(pairs)]  # The pairs' own keys are no longer needed.
    target_keys[ids] = keys[1]
    target_ids = KeyTable(target_keys).ids
    pairs["target_count"] = np.bincount(target_ids, pairs["count"])[target_ids]
    pairs["target_types"] = np.bincount(target_ids)[target_ids]
    if groups is None:
        return Counted(pairs, np.zeros(0, GROUP_COUNT))

    cells, counts = np.unique(
        ids.astype(np.int64) << 16 | groups[occurrences["sentence"]], return_counts=True
    )
    by_group = np.empty(len(cells), GROUP_COUNT)
    by_group["group"], by_group["count"] = cells & 0xFFFF, counts
    target_cells = target_ids[cells >> 16].astype(np.uint64) << 16 | by_group["group"].astype(
        np.uint64
    )
    target_ids = KeyTable(target_cells).ids
    by_group["target_count"] = np.bincount(target_ids, counts)[target_ids]
    pairs["n_groups"] = np.bincount(cells >> 16)
    return Counted(pairs, by_group)


def find_occurrences(
    text: AlignedText, max_length: int, shard: int, n_shards: int
) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """A shard's occurrences in the order of the text, and their (pair, target) rows of hashes."""
    start, n_sentences, capacity = 0, len(text.link_offsets) - 1, _BUFFER_OCCURRENCES
    found, hashes = [], []
    while start < n_sentences:
        runtime.checkpoint()
        occurrences, keys = np.empty(capacity, OCCURRENCE), np.empty((2, capacity), np.uint64)
        grid, reach = np.zeros((258, 258), np.uint8), np.empty((4, 256), np.int64)
        stop = min(start + _BATCH_SENTENCES, n_sentences)
        reached, size = extract(
            text, start, stop, max_length, shard, n_shards, grid, reach, occurrences, keys
        )
        capacity *= 2 if reached == start else 1
        start = reached
        found.append(occurrences[:size].view(np.uint8))
        hashes.append(keys[:, :size])
    return np.concatenate(found).view(OCCURRENCE), np.concatenate(hashes, axis=1)
