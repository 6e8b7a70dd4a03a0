"""Counting the n-grams that hypotheses share with references."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.evaluate.segments import Segments
from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import to_int
from topoglot.kernels.ragged import are_offsets, joined_offsets

_FREE = -1


class _Trie(NamedTuple):
    """The n-grams of one segment's references, as an open hash table. A slot is a node."""

    keys: NDArray[np.int64]  # (parent slot + 1) << 32 | token, or _FREE
    allowed: NDArray[np.int64]  # The most occurrences in any one reference
    seen: NDArray[np.int64]  # Occurrences so far in the text that is being read
    readers: NDArray[np.int64]  # The text for which `seen` is valid


def count_ngrams(text: Segments, order: int) -> NDArray[np.int64]:
    """A row per segment, with a column for each length from 1 to `order`."""
    return np.maximum(text.lengths[:, None] - np.arange(order), 0)


def count_matches(
    hypotheses: Segments,
    references: Sequence[Segments],
    order: int,
    groups: ArrayLike | None = None,
) -> NDArray[np.int32]:
    """Like `count_ngrams`, counting each no more often than one of the references has it.

    Hypotheses `groups[i]:groups[i + 1]` translate segment i; by default there is one each. A
    negative token matches nothing.
    """
    hypotheses, references = hypotheses.checked(), [text.checked() for text in references]
    lengths, count = np.stack([text.lengths for text in references]), len(hypotheses.lengths)
    starts = np.arange(count + 1) if groups is None else np.ascontiguousarray(groups, np.int64)
    if len(starts) != lengths.shape[1] + 1 or not are_offsets(starts, count):
        raise ValueError(f"{count} hypotheses are not grouped by {lengths.shape[1]} references")
    tokens, offsets = zip(*references, strict=True)
    joined = Segments(np.concatenate(tokens), joined_offsets(offsets))
    sizes = 2 * order * lengths.sum(axis=0)
    trie = _Trie(*np.empty((4, 1 << int(sizes.max(initial=0)).bit_length()), np.int64))
    out = np.zeros((count, order), np.int32)
    _count_matches(hypotheses, joined, starts, sizes, trie, out)
    return out


@inline
def _find(keys: NDArray[np.int64], mask: int, parent: int, token: int) -> tuple[int, int]:
    """A node's key, and the slot that holds it or the free one where it belongs."""
    key, slot = (parent + 1) << 32 | to_int(token), (parent * 7919 + to_int(token) * 40503) & mask
    while keys[np.uint32(slot)] != key and keys[np.uint32(slot)] != _FREE:
        slot = (slot + 1) & mask
    return key, slot


@inline
def _see(trie: _Trie, slot: int, reader: int) -> int:
    at = np.uint32(slot)
    trie.seen[at] = trie.seen[at] * (trie.readers[at] == reader) + 1
    trie.readers[at] = reader
    return trie.seen[at]


@subroutine
def _enter(trie: _Trie, mask: int, tokens: NDArray[np.int32], order: int, reader: int) -> None:
    for start in range(len(tokens)):
        slot = -1
        for token in tokens[start : start + order]:
            if token < 0:
                break
            key, slot = _find(trie.keys, mask, slot, token)
            if trie.keys[slot] == _FREE:
                trie.keys[slot], trie.allowed[slot], trie.seen[slot] = key, 0, 0
            trie.allowed[slot] = max(trie.allowed[slot], _see(trie, slot, reader))


@kernel
def _count_matches(
    hypotheses: Segments,
    references: Segments,
    groups: NDArray[np.int64],
    sizes: NDArray[np.int64],
    trie: _Trie,
    out: NDArray[np.int32],
) -> None:
    """`references` has each text after the other. Segment i needs more than `sizes[i]` slots."""
    order = out.shape[1]
    for group in range(len(sizes)):
        mask = 0
        while mask < sizes[group]:
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            trie.keys[slot] = _FREE
        for row in range(group, len(references.offsets) - 1, len(sizes)):
            tokens = references.tokens[references.offsets[row] : references.offsets[row + 1]]
            _enter(trie, mask, tokens, order, -1 - row)
        for row in range(groups[group], groups[group + 1]):
            tokens = hypotheses.tokens[hypotheses.offsets[row] : hypotheses.offsets[row + 1]]
            for start in range(len(tokens)):
                slot = -1
                for column, token in enumerate(tokens[start : start + order]):
                    slot = _find(trie.keys, mask, slot, token)[1]
                    if trie.keys[slot] == _FREE:
                        break
                    out[row, column] += _see(trie, slot, row) <= trie.allowed[slot]
