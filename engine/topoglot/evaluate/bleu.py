"""BLEU (Papineni et al. 2002) on token ids, as statistics that add up over segments."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.jit import kernel, subroutine
from topoglot.ragged import are_offsets

ORDER = 4
# The columns of a row of statistics: matches per order, n-grams per order, reference length.
LENGTH = ORDER
REFERENCE_LENGTH = 2 * ORDER
N_STATISTICS = 2 * ORDER + 1


class Segments(NamedTuple):
    tokens: NDArray[np.int32]  # Ids; a negative one matches nothing.
    offsets: NDArray[np.int64]  # (n_segments + 1,), into `tokens`


class _Trie(NamedTuple):
    """The n-grams of one reference, as an open hash table. A slot is a node."""

    keys: NDArray[np.int64]  # (parent slot + 1) << 32 | word, or -1 if free
    counts: NDArray[np.int32]  # occurrences in the reference
    unused: NDArray[np.int32]  # occurrences that the current hypothesis has not matched
    owners: NDArray[np.int64]  # the hypothesis for which `unused` is valid


def statistics(
    hypotheses: Segments, references: Segments, groups: ArrayLike | None = None
) -> NDArray[np.int32]:
    """Return one row per hypothesis.

    Hypotheses `groups[i]:groups[i + 1]` translate reference i; by default there is one each.
    """
    hypotheses, references = _checked(hypotheses), _checked(references)
    count, n_references = len(hypotheses.offsets) - 1, len(references.offsets) - 1
    starts = np.arange(count + 1) if groups is None else np.ascontiguousarray(groups, np.int64)
    if len(starts) != n_references + 1 or not are_offsets(starts, count):
        raise ValueError(f"{count} hypotheses are not grouped by {n_references} references")
    longest = int(np.diff(references.offsets).max(initial=0))
    size = 4 * ORDER << longest.bit_length()
    trie = _Trie(*(np.empty(size, kind) for kind in (np.int64, np.int32, np.int32, np.int64)))  # type: ignore[arg-type]
    out = np.zeros((count, N_STATISTICS), np.int32)
    _count_matches(hypotheses, references, starts, trie, out)
    return out


def bleu(sums: ArrayLike) -> Any:
    """BLEU from 0 to 100 for summed statistics on the last axis, smoothed as sacreBLEU does."""
    sums = np.asarray(sums, dtype=np.float64)
    matches, totals = sums[..., :ORDER], sums[..., ORDER:REFERENCE_LENGTH]
    missing = matches == 0
    smoothed = np.where(missing, 0.5 ** missing.cumsum(axis=-1), matches)
    precision = np.log(smoothed / np.maximum(totals, 1)).mean(axis=-1)
    brevity = np.minimum(0, 1 - sums[..., REFERENCE_LENGTH] / np.maximum(sums[..., LENGTH], 1))
    return 100 * np.exp(precision + brevity) * ((totals[..., -1] > 0) & ~missing[..., 0])


def _checked(segments: Segments) -> Segments:
    tokens = np.ascontiguousarray(segments.tokens, np.int32)
    offsets = np.ascontiguousarray(segments.offsets, np.int64)
    if not are_offsets(offsets, len(tokens)):
        raise ValueError("offsets must rise from 0 to the number of tokens")
    return Segments(tokens, offsets)


@subroutine
def _find(keys: NDArray[np.int64], mask: int, key: int) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = ((key >> 32) * 7919 + (key & 0xFFFFFFFF) * 40503) & mask
    while keys[slot] != key and keys[slot] >= 0:
        slot = (slot + 1) & mask
    return slot


@kernel
def _count_matches(
    hypotheses: Segments,
    references: Segments,
    groups: NDArray[np.int64],
    trie: _Trie,
    out: NDArray[np.int32],
) -> None:
    for segment in range(len(groups) - 1):
        reference = references.tokens[references.offsets[segment] : references.offsets[segment + 1]]
        mask = 1
        while mask < 4 * ORDER * len(reference):
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            trie.keys[slot], trie.counts[slot], trie.owners[slot] = -1, 0, -1
        for start in range(len(reference)):
            slot = -1
            for position in range(start, min(start + ORDER, len(reference))):
                if reference[position] < 0:
                    break
                key = (slot + 1) << 32 | reference[position]
                slot = _find(trie.keys, mask, key)
                trie.keys[slot] = key
                trie.counts[slot] += 1

        for row in range(groups[segment], groups[segment + 1]):
            words = hypotheses.tokens[hypotheses.offsets[row] : hypotheses.offsets[row + 1]]
            out[row, REFERENCE_LENGTH] = len(reference)
            for order in range(ORDER):
                out[row, ORDER + order] = max(0, len(words) - order)
            for start in range(len(words)):
                slot = -1
                for order in range(min(ORDER, len(words) - start)):
                    slot = _find(trie.keys, mask, (slot + 1) << 32 | words[start + order])
                    if trie.keys[slot] < 0:
                        break
                    if trie.owners[slot] != row:
                        trie.owners[slot], trie.unused[slot] = row, trie.counts[slot]
                    if trie.unused[slot] > 0:
                        trie.unused[slot] -= 1
                        out[row, order] += 1
