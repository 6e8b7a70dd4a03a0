"""One pass over the sentence pairs in both directions at once.

A link counts by the product of its two posteriors (Liang, Taskar and Klein 2006), so the directions
share one table of word pairs. Counts are fixed-point, so the order of threads cannot change them.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import instruction, multiply_high, prefetch
from topoglot.mt.alignment.hmm import Lattice, backward, forward, model1_posteriors

COUNT_UNIT = 2.0**20
MODEL_1, HMM, DECODE = range(3)

_LEAST_COUNT = np.float32(1e-4)
_UNSEEN = np.float32(1e-7)  # This is p(word | word) for a pair outside the table.


class PairTable(NamedTuple):
    """Word pairs by open addressing. A slot is a tag (0 if free) beside its pair's weight."""

    tags: NDArray[np.uint32]  # (2 * n_slots,), at even indices
    weights: NDArray[np.float32]  # The same memory, at odd indices
    counts: NDArray[np.int64]  # (n_slots,), out


class Side(NamedTuple):
    """One language: its text, how its words generate the other's, and what a pass finds."""

    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]  # (n_sentences + 1,)
    inverse_totals: NDArray[np.float32]  # (n_words,), turns a pair's weight into p(other | word)
    null: NDArray[np.float32]  # (n_words,), p(word | null) times the odds of the null word
    classes: NDArray[
        np.int32
    ]  # (n_words,), the row of `jumps` for leaving the word; 0 is the start
    jumps: NDArray[np.float32]  # (n_classes, 2 * NO_JUMP + 1)
    jump_sums: NDArray[np.float32]  # Their running sums by row
    null_counts: NDArray[np.int64]  # (n_words,), out
    partners: NDArray[np.int16]  # (n_tokens,), out when decoding: the linked position, or -1


@instruction(
    types.none, lambda b, data, i, value: b.atomic_rmw("add", b.gep(data, [i]), value, "monotonic")
)
def _atomic_add(array: Any, index: Any, value: Any) -> None:
    array[index] += value


@inline
def _hash(source: int, target: int) -> np.uint64:
    key = (np.uint64(source) << np.uint64(32) | np.uint64(target)) * np.uint64(0x9E3779B97F4A7C15)
    return (key ^ key >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)


@inline
def _find(table: PairTable, key: np.uint64) -> int:
    """The slot that holds the pair, or the free one where it belongs."""
    tag = np.uint32(key | np.uint64(1))
    slot = multiply_high(key, len(table.counts))
    while table.tags[np.uint64(2 * slot)] != tag and table.tags[np.uint64(2 * slot)] != 0:
        slot = slot + 1 if slot + 1 < len(table.counts) else 0
    return slot


@kernel
def insert_pairs(
    table: PairTable,
    sources: NDArray[np.int32],
    targets: NDArray[np.int32],
    weights: NDArray[np.float32],
    slots: NDArray[np.int64],
) -> None:
    """Add the pairs to `table`, and write where each went to `slots`."""
    for pair in range(len(sources)):
        ahead = min(pair + 16, len(sources) - 1)
        upcoming = multiply_high(_hash(sources[ahead], targets[ahead]), len(table.counts))
        prefetch(table.tags, 2 * upcoming)
        key = _hash(sources[pair], targets[pair])
        slot = slots[pair] = _find(table, key)
        table.tags[2 * slot] = np.uint32(key | np.uint64(1))
        table.weights[2 * slot + 1] = weights[pair]


@subroutine
def _posteriors(
    stage: int,
    lattice: Lattice,
    generating: Side,
    words: NDArray[np.int32],
    generated: Side,
    others: NDArray[np.int32],
    jump_counts: NDArray[np.float64],
) -> None:
    n, m = len(words), len(others)
    for j in range(m):
        lattice.null[j] = generated.null[others[j]]
    if stage == MODEL_1:
        model1_posteriors(lattice, n, m)
    else:
        for i in range(n):
            lattice.classes[i + 1] = generating.classes[words[i]]
        forward(lattice, n, m, generating.jumps, generating.jump_sums)
        backward(lattice, n, m, generating.jumps, jump_counts)
    for j in range(m):
        _atomic_add(generated.null_counts, others[j], np.int64(lattice.null[j] * COUNT_UNIT))


@subroutine
def _choose(
    own: Lattice, other: Lattice, n: int, threshold: float, partners: NDArray[np.int16]
) -> None:
    """Link each generated word to the position with the highest sum of posteriors."""
    for j in range(len(partners)):
        partners[j], best = -1, 2 * threshold
        for i in range(n):
            score = own.posterior[j, i + 1] + other.posterior[i, j + 1]
            if score > best:
                partners[j], best = i, score


@kernel
def run_pass(
    stage: int,
    threshold: float,
    table: PairTable,
    source: Side,
    target: Side,
    start: int,
    stop: int,
    onward: Lattice,
    reverse: Lattice,
    jump_counts: NDArray[np.float64],
) -> None:
    """Count, or decode, pairs `start` to `stop`. `jump_counts` has a source and a target layer."""
    for pair in range(start, stop):
        source_span = slice(source.offsets[pair], source.offsets[pair + 1])
        target_span = slice(target.offsets[pair], target.offsets[pair + 1])
        sources, targets = source.tokens[source_span], target.tokens[target_span]
        n, m = len(sources), len(targets)
        for i in range(n):
            for j in range(m):
                key = _hash(sources[i], targets[j])
                prefetch(table.tags, 2 * multiply_high(key, len(table.counts)))
        for i in range(n):
            inverse_total = source.inverse_totals[sources[i]]
            for j in range(m):
                slot = _find(table, _hash(sources[i], targets[j]))
                weight = table.weights[np.uint64(2 * slot + 1)]
                onward.emission[j, i + 1] = weight * inverse_total + _UNSEEN
                reverse.emission[i, j + 1] = (
                    weight * target.inverse_totals[np.uint32(targets[j])] + _UNSEEN
                )
        _posteriors(stage, onward, source, sources, target, targets, jump_counts[0])
        _posteriors(stage, reverse, target, targets, source, sources, jump_counts[1])
        if stage == DECODE:
            _choose(onward, reverse, n, threshold, target.partners[target_span])
            _choose(reverse, onward, m, threshold, source.partners[source_span])
            continue
        for i in range(n):
            for j in range(m):
                count = onward.posterior[j, i + 1] * reverse.posterior[i, j + 1]
                if count > _LEAST_COUNT:
                    slot = _find(table, _hash(sources[i], targets[j]))
                    _atomic_add(table.counts, slot, np.int64(count * COUNT_UNIT))
