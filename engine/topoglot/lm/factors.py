"""A linear mixture's probability as one dot product: a vector of the n-gram times one of the state.

Let B(h) be the product of the backoffs of a context h and of all its suffixes. If `g w` is the
longest n-gram found for `w` after h, then in every component

    p(w | h) = p(w | g) / B(g) * B(h),

as in Heafield, Koehn and Lavie (2012). A *node* keeps both factors of one n-gram, with a lane for
each component that has weight. It is made from its suffix's node and its own postings when first
met, so the cost of a query depends neither on its order nor on the components without weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import multiply_high, prefetch, to_int
from topoglot.lm.keys import HALF, extend_key
from topoglot.lm.lanes import LN_10, copy_lanes, dot_lanes, float_from_bits, load_f32
from topoglot.lm.layout import EMPTY_KEY, LANES, padded_components
from topoglot.lm.postings import component_at, posting_list, prefetch_postings
from topoglot.lm.table import WIDTH, Scorer, field, mixture_vectors, slot_values

ROOT = 0  # The node of no words.
FAST_COMPONENTS = LANES - 2  # With more than this many, a vector takes a second cache line.

_TOTAL = 0  # The total model's lane. Components without weight share one after the others'.
_LEAST_BACKOFF = np.float32(1e-30)  # Of a product, so that dividing by it is safe.

_ENTRY = np.dtype((np.record, [("key", np.uint64), ("node", np.int64)]))
_RECIPE = np.dtype(
    (np.record, [(name, np.uint32) for name in ("order", "slot", "suffix", "context")])
)


class Factors(NamedTuple):
    """One thread's nodes of one mixture. A plain model has none."""

    components: NDArray[np.uint32]  # By lane, for the lanes in use
    lanes: NDArray[np.uint32]  # By component
    weights: NDArray[np.float32]  # By lane; a multiple of LANES
    vectors: NDArray[np.float32]  # Per node: weight * p(w | g) / B(g) by lane, then B(g w)
    recipes: NDArray[Any]  # _RECIPE, per node
    table: NDArray[Any]  # _ENTRY by the n-gram's key; a newer one replaces an older
    counts: NDArray[np.int64]  # (2,): nodes with vectors, and all nodes


def new_factors(lm: Scorer, n_nodes: int) -> Factors:
    """Room for `n_nodes` nodes. Call `forget_if_half_full` before anything else."""
    unseen, shares, total_share = mixture_vectors(lm)
    used = np.flatnonzero(shares)
    n_nodes, width = n_nodes if len(used) else 1, padded_components(len(used) + 2)
    lanes = np.full(len(shares), len(used) + 1, np.uint32)
    lanes[used] = np.arange(1, len(used) + 1)
    weights = np.zeros(width, np.float32)
    weights[: len(used) + 1] = total_share, *shares[used]
    memory = np.empty(2 * width * n_nodes + LANES, np.float32)
    vectors = memory[-memory.ctypes.data % 64 // 4 :]  # Each vector fills whole cache lines.
    vectors[:width], vectors[width : 2 * width] = 0, 1
    vectors[lanes[used]] = shares[used] * unseen[used]
    return Factors(
        components=np.append(0, used).astype(np.uint32),
        lanes=lanes,
        weights=weights,
        vectors=vectors,
        recipes=np.empty(n_nodes, _RECIPE),
        table=np.empty(n_nodes, _ENTRY),
        counts=np.zeros(2, np.int64),
    )


@subroutine
def forget_if_half_full(factors: Factors) -> None:
    if 0 < factors.counts[1] <= len(factors.recipes) // 2:
        return
    for entry in range(len(factors.table)):
        factors.table[entry].key = EMPTY_KEY
    factors.counts[0] = factors.counts[1] = ROOT + 1


@inline
def free_nodes(factors: Factors) -> int:
    return len(factors.recipes) - factors.counts[1]


@inline
def _place(factors: Factors, key: Any) -> Any:
    return np.uint32(multiply_high(extend_key(key, 0), len(factors.table)))


@inline
def prefetch_node(factors: Factors, key: Any) -> None:
    prefetch(factors.table, _place(factors, key))


@inline
def find_node(factors: Factors, key: Any, order: int, slot: int, suffix: int, context: int) -> int:
    """An n-gram's node, given those without its first and last word. One node must be free.

    A new node has no vectors until `fill_nodes`. No branches: hits are too hard to predict.
    """
    entry, new = factors.table[_place(factors, key)], factors.counts[1]
    recipe, missing = factors.recipes[np.uint32(new)], entry.key != key
    recipe.order, recipe.slot, recipe.suffix, recipe.context = order, slot, suffix, context
    node = new if missing else entry.node
    entry.key, entry.node, factors.counts[1] = key, node, new + missing
    return node


@inline
def prefetch_vectors(factors: Factors, node: int) -> None:
    prefetch(factors.vectors, 2 * len(factors.weights) * node)
    prefetch(factors.vectors, (2 * node + 1) * len(factors.weights))


@subroutine
def prefetch_new_nodes(lm: Scorer, factors: Factors, first: int) -> None:
    """Start loading what `fill_nodes` needs for the nodes from `first` on."""
    for node in range(np.uint32(first), np.uint32(factors.counts[1])):
        recipe = factors.recipes[node]
        prefetch_postings(lm, recipe.order, recipe.slot)
        prefetch_vectors(factors, node)


@inline
def _enter(factors: Factors, at: int, context_at: int, lane: int, prob: Any, backoff: Any) -> None:
    """Apply one component's values of an n-gram. It lacks the n-gram if `prob` is 0."""
    vectors, width = factors.vectors, len(factors.weights)
    first, second = np.uint64(at + lane), np.uint64(at + width + lane)
    held = factors.weights[np.uint32(lane)] * prob / vectors[np.uint64(context_at + width + lane)]
    inherited = vectors[first]
    vectors[first] = held if prob > 0 else inherited
    vectors[second] = max(vectors[second] * backoff, _LEAST_BACKOFF)


@subroutine
def fill_nodes(lm: Scorer, factors: Factors) -> None:
    """Give the new nodes their vectors."""
    size = 2 * len(factors.weights)
    for node in range(factors.counts[0], factors.counts[1]):
        recipe = factors.recipes[np.uint32(node)]
        at, context_at = node * size, recipe.context * size
        for lane in range(0, size, LANES):
            copy_lanes(factors.vectors, at + lane, factors.vectors, recipe.suffix * size + lane)
        values = slot_values(lm, recipe.order, recipe.slot)
        prob = math.exp(LN_10 * float_from_bits(values))
        backoff = math.exp(LN_10 * float_from_bits(values >> HALF))
        _enter(factors, at, context_at, _TOTAL, prob, backoff)
        offset, length = posting_list(lm, recipe.order, recipe.slot)
        dense = length == field(lm, 0, WIDTH)
        for item in range(int(dense), len(factors.components) if dense else length):
            if dense:
                lane, posting = item, to_int(factors.components[np.uint32(item)])
            else:
                component = min(component_at(lm, offset, length, item), len(factors.lanes) - 1)
                lane, posting = to_int(factors.lanes[np.uint32(component)]), item
            prob = load_f32(lm.data, offset + 4 * posting)
            backoff = load_f32(lm.data, offset + 4 * (length + posting))
            _enter(factors, at, context_at, lane, prob, backoff)
    factors.counts[0] = factors.counts[1]


@inline
def mixed_log10_prob(factors: Factors, ngram: int, state: int) -> Any:
    """Of the longest n-gram found, and the state that it was found after; both are nodes."""
    vectors, width, prob = factors.vectors, len(factors.weights), np.float32(0)
    for lane in range(0, width, LANES):
        prob += dot_lanes(
            vectors, 2 * ngram * width + lane, vectors, (2 * state + 1) * width + lane
        )
    return math.log(prob) / LN_10
