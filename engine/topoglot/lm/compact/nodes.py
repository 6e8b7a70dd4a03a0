"""Making the nodes of `factors` from a layered model.

In each component, a layer stores the discounted count d(g w) of an n-gram, and the freed count f(g)
and the total t(g) of a context. Each of them is summed over the layers, and

    p(w | g) = (d(g w) + f(g) p(w | g without its first word)) / t(g).

So a node's first factor is its suffix's plus d(g w) / (t(g) B(g)), and the backoff of g is
f(g) / t(g). A context's node keeps weight / (t(g) B(g)) as a third vector, its *scales*.

Below the unigrams, a component backs off to the total model's unigrams, and those to the uniform
distribution.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import load_u64, prefetch, store_u64, to_int
from topoglot.kernels.simd import LINE_FLOATS, copy_line
from topoglot.lm.compact.amounts import COARSE, FINE, amount_of
from topoglot.lm.compact.columns import (
    BASE,
    MASK,
    STRIDE,
    bit_address,
    number_at,
    read_at,
    value_at,
)
from topoglot.lm.compact.index import CONTEXTS, knows, table_of
from topoglot.lm.compact.tables import (
    ABSENT,
    COMPONENTS,
    FIRST,
    POSTED_FIRST,
    POSTED_SECOND,
    PROBE,
    SECOND,
    postings_of,
    prefetch_row,
    search,
)
from topoglot.lm.factors import (
    LEAST_BACKOFF,
    ROOT,
    TOTAL_COLUMN,
    Factors,
    aligned_empty,
    prefetch_vectors,
)
from topoglot.lm.layout import MAX_COMPONENTS
from topoglot.lm.table import LAYERS, ORDER, WIDTH, Scorer, field, layer_vectors, mixture_vectors

NGRAM, CONTEXT = range(2)


class Lookups(NamedTuple):
    """One thread's scratch for searching a compact model.

    A *place* is a table in the high half and a slot in the low half, or `ABSENT`.
    """

    probes: NDArray[Any]  # PROBE
    step_places: NDArray[np.int64]  # (steps, layers), of each step's latest n-gram
    node_places: NDArray[np.int64]  # (nodes, layers, 2), as an `NGRAM` and as a `CONTEXT`
    columns: NDArray[np.uint32]  # (layers, MAX_COMPONENTS), by each layer's own components
    scales: NDArray[np.float32]  # Per node, by column
    # The total model's probability of a word that it lacks, and the total of its unigram counts
    root: NDArray[np.float32]
    matches: NDArray[np.int64]  # Postings in the high half, and their columns in the low half
    sums: NDArray[np.float32]  # (2, columns): a context's freed counts and totals, or else zeros


def new_lookups(lm: Scorer, factors: Factors, n_steps: int) -> Lookups:
    """Make the scratch, and complete the root of `factors`. A hashed model needs none."""
    layers, width = int(lm.header[LAYERS]), len(factors.weights)
    n_nodes = len(factors.recipes) if layers else 1
    lookups = Lookups(
        probes=np.zeros(2 * layers * n_steps + 1, PROBE),
        step_places=np.empty((n_steps, layers), np.int64),
        node_places=np.empty((n_nodes, layers, 2), np.int64),
        columns=np.zeros((layers, MAX_COMPONENTS), np.uint32),
        scales=aligned_empty(n_nodes * width),
        root=np.zeros(2, np.float32),
        matches=np.empty(layers * MAX_COMPONENTS + 2, np.int64),
        sums=np.zeros((2, width), np.float32),
    )
    if layers and lm.header[WIDTH]:
        unseen, (totals, components) = mixture_vectors(lm)[0], layer_vectors(lm)
        lookups.columns[:] = factors.columns[components]
        lookups.node_places[ROOT] = 0
        lookups.scales[:width] = factors.weights
        lookups.scales[: len(factors.components)] /= totals[[-1, *factors.components[1:]]]
        lookups.root[:] = unseen[-1], totals[-1]
        # `_share_unigram` gives the total model's column all of its probability.
        lookups.scales[TOTAL_COLUMN] = 0
        factors.vectors[TOTAL_COLUMN] = factors.weights[TOTAL_COLUMN]
    return lookups


@inline
def place_of(probe: Any) -> int:
    return probe.table << 32 | probe.slot


@inline
def split_place(place: int) -> tuple[int, int]:
    return place >> 32, place & 0xFFFFFFFF


@inline
def is_continued(lookups: Lookups, node: int) -> bool:
    """Tell whether a node's n-gram is a context in some layer."""
    places = ABSENT
    for layer in range(lookups.node_places.shape[1]):
        places &= lookups.node_places[np.uint32(node), layer, CONTEXT]
    return places != ABSENT


@subroutine
def find_places(
    lm: Scorer, lookups: Lookups, factors: Factors, steps: NDArray[Any], states: Any, first: int
) -> None:
    """Find the places of the nodes from `first` on. Each one's recipe has its step as `slot`."""
    index, probes, places, count = lm.data, lookups.probes, lookups.node_places, 0
    layers = field(lm, 0, LAYERS)
    for node in range(np.uint32(first), np.uint32(factors.counts[1])):
        recipe = factors.recipes[node]
        step, order = steps[recipe.slot], to_int(recipe.order)
        word = to_int(step.word)
        oldest = to_int(states[step.state + order - 1]) >> 32 if order > 1 else word
        for layer in range(layers):
            table, owner = table_of(index, layer, word, order), 2 * (to_int(node) * layers + layer)
            place = lookups.step_places[recipe.slot, layer] if order > 1 else ABSENT
            places[node, layer, NGRAM], places[node, layer, CONTEXT] = place, ABSENT
            is_held = place != ABSENT if order > 1 else knows(index, layer, word)
            probe = probes[np.uint32(count)]
            probe.table, probe.word, probe.slot, probe.owner = table, word, 0, owner + NGRAM
            count += is_held & (order == 1)
            parent, probe = places[recipe.suffix, layer, CONTEXT], probes[np.uint32(count)]
            probe.table, probe.word = table + CONTEXTS, oldest
            probe.slot, probe.owner = split_place(parent)[1], owner + CONTEXT
            count += is_held & (parent != ABSENT) & (order < field(lm, 0, ORDER))
        prefetch_vectors(factors, node)
        prefetch(lookups.scales, len(factors.weights) * recipe.context)
        prefetch(lookups.scales, len(factors.weights) * to_int(node))
    search(index, probes, count)
    for item in range(count):
        store_u64(places, probes[item].owner, place_of(probes[item]))
    if len(factors.components) > 1:
        for at in range(2 * layers * first, 2 * layers * factors.counts[1]):
            place = to_int(load_u64(places, at))
            if place != ABSENT:
                table, slot = split_place(place)
                start, stop = postings_of(index, table, slot)
                size = (stop - start) * number_at(index, table + COMPONENTS + STRIDE) >> 3
                for ahead in range(0, size, 4 * LINE_FLOATS):
                    prefetch_row(index, table + COMPONENTS, start, ahead)
                prefetch_row(index, table + COMPONENTS, stop, 0)


@inline
def _match(
    lm: Scorer, lookups: Lookups, layer: int, table: int, slot: int, used: int, count: int
) -> int:
    """List in `matches`, from position `count` on, a slot's postings that the mixture uses.

    Those are the ones whose columns are below `used`. Returns the new number of matches.
    """
    if used == 1:
        return count
    index, columns, matches = lm.data, lookups.columns[layer], lookups.matches
    start, stop = postings_of(index, table, slot)
    bit, stride = (
        bit_address(index, table + COMPONENTS, start),
        number_at(index, table + COMPONENTS + STRIDE),
    )
    mask, base = (
        number_at(index, table + COMPONENTS + MASK),
        number_at(index, table + COMPONENTS + BASE),
    )
    for posting in range(start, min(stop, start + MAX_COMPONENTS)):
        component = (read_at(bit >> 3) >> (bit & 7) & mask) + base & MAX_COMPONENTS - 1
        column = columns[np.uint32(component)]
        matches[np.uint32(count)] = posting << 32 | column
        bit, count = bit + stride, count + (column < used)
    return count


@inline
def _share_unigram(lm: Scorer, lookups: Lookups, factors: Factors, node: int) -> None:
    """Multiply a word's first factor, so far the root's, by its probability in the total model."""
    prob, width = lookups.root[0], len(factors.weights)
    for layer in range(field(lm, 0, LAYERS)):
        place = lookups.node_places[np.uint32(node), layer, NGRAM]
        if place != ABSENT:
            table, slot = split_place(place)
            prob += amount_of(value_at(lm.data, table + FIRST, slot), COARSE) / lookups.root[1]
    vector = factors.vectors[2 * width * node :]
    for column in range(width):
        vector[column] *= prob


@inline
def _add_ngram(
    lm: Scorer, lookups: Lookups, factors: Factors, node: int, layer: int, context: int
) -> None:
    """Add a layer's discounted counts to a node's first factor."""
    index, width = lm.data, len(factors.weights)
    vector, scales = factors.vectors[2 * width * node :], lookups.scales[width * context :]
    table, slot = split_place(lookups.node_places[np.uint32(node), layer, NGRAM])
    count = amount_of(value_at(index, table + FIRST, slot), COARSE)
    vector[TOTAL_COLUMN] += count * scales[TOTAL_COLUMN]
    for match in range(_match(lm, lookups, layer, table, slot, len(factors.components), 0)):
        posting, column = lookups.matches[match] >> 32, np.uint32(lookups.matches[match])
        count = amount_of(value_at(index, table + POSTED_FIRST, posting), COARSE)
        vector[column] += count * scales[column]


@inline
def _fill_context(lm: Scorer, lookups: Lookups, factors: Factors, node: int) -> None:
    """Multiply a node's second factor, so far its suffix's, by its backoffs, and give it scales.

    A column that lacks the context gets no scale, since it has no n-gram that would need one.
    """
    index, matches, width = lm.data, lookups.matches, len(factors.weights)
    freed, totals, count = lookups.sums[0], lookups.sums[1], 1
    matches[0] = TOTAL_COLUMN
    for layer in range(field(lm, 0, LAYERS)):
        place = lookups.node_places[np.uint32(node), layer, CONTEXT]
        if place == ABSENT:
            continue
        table, slot = split_place(place)
        freed[TOTAL_COLUMN] += amount_of(value_at(index, table + FIRST, slot), COARSE)
        totals[TOTAL_COLUMN] += amount_of(value_at(index, table + SECOND, slot), FINE)
        first, count = (
            count,
            _match(lm, lookups, layer, table, slot, len(factors.components), count),
        )
        for match in range(np.uint32(first), np.uint32(count)):
            posting, column = matches[match] >> 32, np.uint32(matches[match])
            freed[column] += amount_of(value_at(index, table + POSTED_FIRST, posting), COARSE)
            totals[column] += amount_of(value_at(index, table + POSTED_SECOND, posting), FINE)
    backoffs, scales = factors.vectors[(2 * node + 1) * width :], lookups.scales[width * node :]
    for match in range(count):
        column = np.uint32(matches[match])
        if totals[column]:  # Several layers may have matched one column.
            product = max(backoffs[column] * freed[column] / totals[column], LEAST_BACKOFF)
            scales[column] = factors.weights[column] / (totals[column] * product)
            backoffs[column], freed[column], totals[column] = product, 0, 0


@subroutine
def fill_layered_nodes(lm: Scorer, lookups: Lookups, factors: Factors) -> None:
    """Give the new nodes their vectors. Only those that are contexts get the second and third."""
    vectors, width = factors.vectors, len(factors.weights)
    for node in range(factors.counts[0], factors.counts[1]):
        recipe, is_context = factors.recipes[np.uint32(node)], is_continued(lookups, node)
        at, suffix_at = 2 * width * node, 2 * width * recipe.suffix
        for column in range(0, width + width * is_context, LINE_FLOATS):
            copy_line(vectors, at + column, vectors, suffix_at + column)
        if recipe.order == 1:
            _share_unigram(lm, lookups, factors, node)
        for layer in range(field(lm, 0, LAYERS)):
            if lookups.node_places[np.uint32(node), layer, NGRAM] != ABSENT:
                _add_ngram(lm, lookups, factors, node, layer, to_int(recipe.context))
        if is_context:
            _fill_context(lm, lookups, factors, node)
    factors.counts[0] = factors.counts[1]
