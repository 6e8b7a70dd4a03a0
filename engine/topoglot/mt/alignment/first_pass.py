"""The first round of IBM Model 1, which starts from how often two words share a sentence pair.

Nearly all such word pairs die in this round, so they are never stored: each word in turn gathers
its own from the sentences that it occurs in.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of, owners_of, stable_order
from topoglot.mt.alignment.spelling import Spellings, spelling_prior
from topoglot.text.corpus import Corpus

_BATCH_CELLS = 2_000_000
_LEAST_SHARE = 5e-4  # A pair is kept if it has this share of its rarer word's links.
_AMPLE_TOTAL = 100.0
# This round gives about so many links per token, which estimates a target word's total.
_LINKS_PER_TOKEN = 0.05


class Links(NamedTuple):
    """Word pairs with their expected links, and how often each side's words went without one."""

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    counts: NDArray[np.float32]
    null_counts: list[NDArray[np.floating]]


class _Side(NamedTuple):
    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    spellings: Spellings
    frequencies: NDArray[np.int64]  # (n_words,)
    inverse_totals: NDArray[np.float32]  # (n_words,), of the word's co-occurrences
    null: NDArray[np.float32]  # (n_tokens,), the weight of the null word for the token
    scales: NDArray[np.float32]  # (n_tokens,), out: one over the sum of all weights for it


@kernel
def _sweep(
    own: _Side,
    other: _Side,
    first_word: int,
    starts: NDArray[np.int64],
    positions: NDArray[np.int64],
    sentences: NDArray[np.int32],
    shared: NDArray[np.float32],
    links: NDArray[np.float32],
    met: NDArray[np.int32],
    pairs: NDArray[np.int32],
    counts: NDArray[np.float32],
) -> int:
    """Fill `own.scales` for some words, whose tokens `starts` delimits in `positions`.

    If `counts` has room, `other.scales` is ready, and the words' pairs are written. Returns their
    number. `shared` and `links` have a cell per word of the other side, zero before and after.
    """
    size = 0
    for index in range(len(starts) - 1):
        word, n_met = first_word + index, 0
        for at in range(starts[index], starts[index + 1]):
            sentence = sentences[at]
            others = other.tokens[other.offsets[sentence] : other.offsets[sentence + 1]]
            share = np.float32(
                2 / (len(others) + own.offsets[sentence + 1] - own.offsets[sentence])
            )
            for partner in others:
                met[n_met] = partner
                n_met += shared[np.uint32(partner)] == 0
                shared[np.uint32(partner)] += share
        for partner in met[:n_met]:
            shared[partner] += spelling_prior(own.spellings, word, other.spellings, partner)
        total = np.float32(0)
        for at in range(starts[index], starts[index + 1]):
            span = slice(other.offsets[sentences[at]], other.offsets[sentences[at] + 1])
            others, scales, weight = other.tokens[span], other.scales[span], own.null[positions[at]]
            for partner in others:
                weight += shared[np.uint32(partner)] * other.inverse_totals[np.uint32(partner)]
            scale = own.scales[positions[at]] = np.float32(1) / weight
            for j in range(len(others) if len(counts) else 0):
                links[np.uint32(others[j])] += scale * scales[j]
        for partner in met[:n_met]:
            links[partner] *= shared[partner] * other.inverse_totals[partner]
            links[partner] *= shared[partner] * own.inverse_totals[word]
            total += links[partner]
        for partner in met[:n_met]:
            rarer = min(total, _LINKS_PER_TOKEN * other.frequencies[partner], _AMPLE_TOTAL)
            if links[partner] > _LEAST_SHARE * rarer:
                pairs[0, size], pairs[1, size], counts[size] = word, partner, links[partner]
                size += 1
            shared[partner] = links[partner] = 0
    return size


def first_links(
    source: Corpus, target: Corpus, spellings: tuple[Spellings, Spellings], null_odds: float
) -> Links:
    """Count each link by the product of its two directions' posteriors."""
    sides = [
        _side(source, target, spellings[0], null_odds),
        _side(target, source, spellings[1], null_odds),
    ]
    _sweep_all(sides[1], sides[0], counting=False)
    pairs, counts = zip(*_sweep_all(sides[0], sides[1], counting=True), strict=True)
    sources, targets = np.concatenate(pairs, axis=1)
    null_counts: list[NDArray[np.floating]] = [
        np.bincount(side.tokens, side.null * side.scales, len(side.frequencies)).astype(np.float64)
        for side in sides
    ]
    return Links(sources, targets, np.concatenate(counts), null_counts)


def _side(own: Corpus, other: Corpus, spellings: Spellings, null_odds: float) -> _Side:
    lengths, other_lengths = np.diff(own.sentence_offsets), np.diff(other.sentence_offsets)
    frequencies = own.counts()
    shares = np.repeat(2 * other_lengths / (lengths + other_lengths), lengths)
    totals = np.bincount(own.tokens, shares, len(frequencies)) + 1e-6
    null = (null_odds * frequencies / len(own.tokens)).astype(np.float32)[own.tokens]
    null *= np.repeat(other_lengths.astype(np.float32), lengths)
    inverse_totals, scales = (1 / totals).astype(np.float32), np.zeros(len(null), np.float32)
    return _Side(
        own.tokens, own.sentence_offsets, spellings, frequencies, inverse_totals, null, scales
    )


def _sweep_all(
    own: _Side, other: _Side, counting: bool
) -> list[tuple[NDArray[np.int32], NDArray[np.float32]]]:
    lengths, n_others = np.diff(own.offsets), len(other.frequencies)
    positions, starts = stable_order(own.tokens), offsets_of(own.frequencies)
    sentences = owners_of(lengths, np.int32)[positions]
    cells = offsets_of(np.diff(other.offsets).astype(np.uint8)[sentences])[starts]
    cuts = np.searchsorted(cells, np.arange(_BATCH_CELLS, cells[-1], _BATCH_CELLS))

    def sweep(words: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        run = slice(words[0], words[1] + 1)
        room = np.minimum(np.diff(cells[run]), n_others).sum() if counting else 0
        pairs, counts = np.empty((2, room), np.int32), np.empty(room, np.float32)
        shared, links = np.zeros((2, n_others), np.float32)
        met = np.empty(n_others + 1, np.int32)
        size = _sweep(
            own, other, words[0], starts[run], positions, sentences,
            shared, links, met, pairs, counts,
        )  # fmt: skip
        return pairs[:, :size].copy(), counts[:size].copy()

    return runtime.parallel_map(sweep, pairwise(sorted({0, *cuts.tolist(), len(cells) - 1})))
