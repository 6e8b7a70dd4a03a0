"""A linear mixture's probability as one dot product: a vector of the n-gram times one of the state.

Let B(h) be the product of the backoffs of a context h and of all its suffixes. If `g w` is the
longest n-gram found for `w` after h, then in every component

    p(w | h) = p(w | g) / B(g) * B(h),

as in Heafield, Koehn and Lavie (2012). A *node* keeps both factors of one n-gram, with a column for
each component that has weight. It is made from its suffix's node and its own postings when first
met, so the cost of a query depends neither on its order nor on the components without weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import multiply_high, prefetch, to_int
from topoglot.kernels.simd import LINE_FLOATS, copy_line, dot_line, float_from_bits, load_f32
from topoglot.lm.keys import HALF, extend_key
from topoglot.lm.layout import EMPTY_KEY, padded_components
from topoglot.lm.postings import component_at, posting_list, prefetch_postings
from topoglot.lm.table import LN_10, WIDTH, Scorer, field, mixture_vectors, slot_values

ROOT = 0  # This node stands for the empty n-gram.
FAST_COMPONENTS = LINE_FLOATS - 2  # With more than this many, a vector takes a second cache line.

# The total model has this column. Components without weight share the last in use.
TOTAL_COLUMN = 0
LEAST_BACKOFF = np.float32(1e-30)  # Products stay above this, so that dividing by one is safe.

_ENTRY = np.dtype((np.record, [("key", np.uint64), ("node", np.int64)]))
_RECIPE = np.dtype(
    (np.record, [(name, np.uint32) for name in ("order", "slot", "suffix", "context")])
)


class Factors(NamedTuple):
    """The nodes that one thread has made for one mixture. A plain model has none."""

    components: NDArray[np.uint32]  # By column, for the columns in use
    columns: NDArray[np.uint32]  # By component
    weights: NDArray[np.float32]  # By column; a multiple of LINE_FLOATS
    vectors: NDArray[np.float32]  # Per node: weight * p(w | g) / B(g) by column, then B(g w)
    recipes: NDArray[Any]  # _RECIPE, per node
    table: NDArray[Any]  # _ENTRY by the n-gram's key; a newer one replaces an older
    counts: NDArray[np.int64]  # (2,): nodes with vectors, and all nodes


def aligned_empty(size: int) -> NDArray[np.float32]:
    """Make room for vectors, each of which is to fill whole cache lines."""
    memory = np.empty(size + LINE_FLOATS, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :]


def new_factors(lm: Scorer, n_nodes: int) -> Factors:
    """Make room for `n_nodes` nodes. Call `forget_if_half_full` before anything else."""
    unseen, shares, total_share = mixture_vectors(lm)
    used = np.flatnonzero(shares)
    n_nodes, width = n_nodes if len(shares) else 1, padded_components(len(used) + 2)
    columns = np.full(len(shares), len(used) + 1, np.uint32)
    columns[used] = np.arange(1, len(used) + 1)
    weights = np.zeros(width, np.float32)
    weights[: len(used) + 1] = total_share, *shares[used]
    vectors = aligned_empty(2 * width * n_nodes)
    vectors[:width], vectors[width : 2 * width] = 0, 1
    vectors[columns[used]] = shares[used] * unseen[used]
    return Factors(
        components=np.append(0, used).astype(np.uint32),
        columns=columns,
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
    """Return an n-gram's node, given those of its suffix and context. One node must be free.

    A new node has no vectors until `fill_nodes`. There are no branches, because hits are too hard
    to predict.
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
def _enter(
    factors: Factors, at: int, context_at: int, column: int, prob: Any, backoff: Any
) -> None:
    """Apply one component's values of an n-gram. It lacks the n-gram if `prob` is 0."""
    vectors, width = factors.vectors, len(factors.weights)
    first, second = np.uint64(at + column), np.uint64(at + width + column)
    held = (
        factors.weights[np.uint32(column)] * prob / vectors[np.uint64(context_at + width + column)]
    )
    inherited = vectors[first]
    vectors[first] = held if prob > 0 else inherited
    vectors[second] = max(vectors[second] * backoff, LEAST_BACKOFF)


@subroutine
def fill_nodes(lm: Scorer, factors: Factors) -> None:
    """Give the new nodes their vectors."""
    size = 2 * len(factors.weights)
    for node in range(factors.counts[0], factors.counts[1]):
        recipe = factors.recipes[np.uint32(node)]
        at, context_at = node * size, recipe.context * size
        for column in range(0, size, LINE_FLOATS):
            copy_line(factors.vectors, at + column, factors.vectors, recipe.suffix * size + column)
        values = slot_values(lm, recipe.order, recipe.slot)
        prob = math.exp(LN_10 * float_from_bits(values))
        backoff = math.exp(LN_10 * float_from_bits(values >> HALF))
        _enter(factors, at, context_at, TOTAL_COLUMN, prob, backoff)
        offset, length = posting_list(lm, recipe.order, recipe.slot)
        dense = length == field(lm, 0, WIDTH)
        for item in range(int(dense), len(factors.components) if dense else length):
            if dense:
                column, posting = item, to_int(factors.components[np.uint32(item)])
            else:
                component = min(component_at(lm, offset, length, item), len(factors.columns) - 1)
                column, posting = to_int(factors.columns[np.uint32(component)]), item
            prob = load_f32(lm.data, offset + 4 * posting)
            backoff = load_f32(lm.data, offset + 4 * (length + posting))
            _enter(factors, at, context_at, column, prob, backoff)
    factors.counts[0] = factors.counts[1]


@inline
def mixed_log10_prob(factors: Factors, ngram: int, state: int) -> Any:
    """Score a word, given the nodes of its longest known n-gram and of the state before it."""
    vectors, width, prob = factors.vectors, len(factors.weights), np.float32(0)
    for column in range(0, width, LINE_FLOATS):
        prob += dot_line(
            vectors, 2 * ngram * width + column, vectors, (2 * state + 1) * width + column
        )
    return math.log(prob) / LN_10


@inline
def write_components(factors: Factors, ngram: int, state: int, out: NDArray[np.float32]) -> None:
    """Write the probability under each component that has weight, then under the total model."""
    width = len(factors.weights)
    first, second = factors.vectors[2 * ngram * width :], factors.vectors[(2 * state + 1) * width :]
    for column in range(1, len(out)):
        out[column - 1] = first[column] * second[column] / factors.weights[column]
    out[-1] = first[TOTAL_COLUMN] * second[TOTAL_COLUMN] / factors.weights[TOTAL_COLUMN]
