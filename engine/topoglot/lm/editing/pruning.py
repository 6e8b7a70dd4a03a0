"""Pruning to a size by relative entropy (Stolcke 1998, "Entropy-based pruning of backoff LMs")."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.jit import kernel
from topoglot.lm.arena import Arena, chunks, gather
from topoglot.lm.editing.levels import linked
from topoglot.lm.editing.linked import Floats, LinkedNgrams, Rows
from topoglot.lm.ngrams import NgramSource, linear
from topoglot.text.vocabulary import BOS, EOS

# This gives the prices of n-grams from their words, their log10 probabilities, and whether each is
# the first to be kept among those with its context.
Prices = Callable[[NDArray[np.int32], Floats, NDArray[np.bool_]], NDArray[np.int64]]

_BINS = 1 << 15  # Floats of one sign sort as their bits, so a rank's top bits are its bin.


def prune(source: NgramSource, budget: int, scratch: Path | None = None) -> LinkedNgrams:
    """Keep all the words and the longer n-grams whose loss would change the model most.

    Args:
        source: The n-grams, as `ngrams_of`, `mix` or `prune` give them.
        budget: The most n-grams to keep, words included.
        scratch: The folder for what exceeds the memory limit; by default the temporary folder.

    Returns:
        The n-grams that stay, with their probabilities unchanged and new backoffs.
    """
    if (words := source.counts[0]) > budget:
        cause = f"the {words:,} words alone are over the limit of {budget:,}"
        raise InputError(cause, "allow more, or build the model with --vocab-size")
    return prune_to_budget(
        source, budget - words, lambda w, *_: np.ones(len(w), np.int64), 1, scratch
    )


def prune_to_budget(
    source: NgramSource, budget: int, prices: Prices, least_price: int, scratch: Path | None
) -> LinkedNgrams:
    """Keep the words, and the most useful longer n-grams whose `prices` sum to at most `budget`.

    No n-gram may cost less than `least_price`.
    """
    with runtime.stage(0, 0.4):
        model = linked(source, Arena(scratch))
    with runtime.stage(0.4, 1):
        ranks = _ranks(model)
    # Only the n-grams that the budget could buy at the least price get their words and a price.
    edge, _ = _edge(ranks, None, budget // least_price)
    model, ranks = _from_bin(model, ranks, edge)
    priced = [_priced(model, order, rank, prices) for order, rank in enumerate(ranks, 2)]
    edge, budget = _edge(ranks, priced, budget)
    _drop_surplus(ranks, priced, edge, budget)
    return _from_bin(model, ranks, edge)[0]


def _ranks(model: LinkedNgrams) -> list[Floats]:
    """From the bigrams up, return the relative entropy that dropping each n-gram alone would add.

    One that is the context or suffix of another ranks at least as high, so that it stays with it.
    """
    history = model.levels[0].log10_probs.copy()
    history[BOS] = history[EOS]
    ranks = []
    for order in range(2, len(model.levels) + 1):
        rank, history = _rank_order(model, order, history)
        ranks.append(rank)
        runtime.checkpoint(sum(model.counts[:order]) / sum(model.counts))
    for level in range(len(ranks) - 1, 0, -1):
        for links in model.levels[level + 1][:2]:
            _raise(links, ranks[level], ranks[level - 1])
    return ranks


def _rank_order(model: LinkedNgrams, order: int, lower_history: Floats) -> tuple[Floats, Floats]:
    """Return an order's ranks, and its histories: the log10 probabilities of whole n-grams."""
    lower, level = model.levels[order - 2 : order]
    count, rest = model.counts[order - 1], model.left_over(order - 1)
    ranks = model.arena.zeros(count, np.float32)
    history = model.arena.zeros(count * (order < len(model.levels)), np.float32)

    def rank(rows: slice) -> None:
        contexts = level.contexts[rows]
        own, shorter = level.log10_probs[rows], gather(lower.log10_probs, level.suffixes[rows])
        prob, before = linear(own), gather(lower_history, contexts)
        unlisted, unlisted_below = pairs = np.empty((2, len(contexts)))
        _gather_pairs(rest, contexts, pairs)
        backoff = np.log((unlisted + prob) / (unlisted_below + linear(shorter)))
        change = prob * ((shorter - own) * math.log(10) + backoff)
        change += unlisted * (backoff - np.log(unlisted / unlisted_below))
        ranks[rows] = np.fmin(np.abs(linear(before) * change), 1e30)
        if len(history):
            history[rows] = before + own

    runtime.parallel_map(rank, chunks(count))
    return ranks, history


def _priced(model: LinkedNgrams, order: int, ranks: Floats, prices: Prices) -> Rows:
    contexts, _, probs = model.levels[order - 1]
    highest = model.arena.zeros(model.counts[order - 2], np.float32)
    _raise(contexts, ranks, highest)
    priced = model.arena.zeros(len(ranks), np.uint32)
    for rows in chunks(len(ranks)):
        runtime.checkpoint()
        is_first = ranks[rows] == gather(highest, contexts[rows])
        priced[rows] = prices(model.words(order, rows), probs[rows], is_first)
    return priced


def _bins(ranks: Floats) -> NDArray[np.int32]:
    return ranks.view(np.int32) >> 16


def _edge(ranks: list[Floats], prices: list[Rows] | None, budget: int) -> tuple[int, int]:
    """Return the bin of ranks in which the budget runs out, and what the bins above leave of it."""
    sums = np.zeros(_BINS)
    for level, rank in enumerate(ranks):
        for rows in chunks(len(rank)):
            sums += np.bincount(_bins(rank[rows]), prices[level][rows] if prices else None, _BINS)
    above = np.cumsum(sums[::-1])[::-1] - sums
    edge = int(np.argmax(above <= budget))
    return edge, budget - int(above[edge])


def _drop_surplus(ranks: list[Floats], prices: list[Rows], edge: int, budget: int) -> None:
    """Give a negative rank to those n-grams in bin `edge` that the budget cannot pay for.

    Among equal ranks, lower orders and earlier rows stay.
    """
    if not ranks:
        return
    found = [
        np.concatenate([np.flatnonzero(_bins(r[c]) == edge) + c.start for c in chunks(len(r))])
        for r in ranks
    ]
    tied, cost = (
        np.concatenate([array[rows] for array, rows in zip(arrays, found, strict=True)])
        for arrays in (ranks, prices)
    )
    best = np.argsort(-tied, kind="stable")
    tied[best[np.cumsum(cost[best]) > budget]] = -1
    for rank, rows in zip(ranks, found, strict=True):
        rank[rows], tied = np.split(tied, [len(rows)])


def _from_bin(
    model: LinkedNgrams, ranks: list[Floats], edge: int
) -> tuple[LinkedNgrams, list[Floats]]:
    """Keep the n-grams of bin `edge` and above, and return them with their ranks."""
    least, zeros = np.int32(edge << 16).view(np.float32), model.arena.zeros
    masks = [np.greater_equal(rank, least, out=zeros(len(rank), np.bool_)) for rank in ranks]
    taken = model.take(masks)
    kept = [zeros(count, np.float32) for count in taken.counts[1:]]
    for rank, mask, out in zip(ranks, masks, kept, strict=False):
        _compress(rank, mask, out)
    return taken, kept


@kernel
def _gather_pairs(pairs: NDArray[np.float64], rows: Rows, out: NDArray[np.float64]) -> None:
    for item in range(len(rows)):
        out[0, item], out[1, item] = pairs[rows[item], 0], pairs[rows[item], 1]


@kernel
def _raise(rows: Rows, values: Floats, highest: Floats) -> None:
    """Raise `highest` at each of `rows` to at least the corresponding value."""
    for item in range(len(rows)):
        highest[rows[item]] = max(highest[rows[item]], values[item])


@kernel
def _compress(values: Floats, mask: NDArray[np.bool_], out: Floats) -> None:
    count = 0
    for item in range(len(values)):
        if mask[item]:
            out[count] = values[item]
            count += 1
