"""Scoring the next word after each of many states, from inside other kernels.

Orders are done one after another for the whole batch, so that cache misses overlap and no branch
depends on what was found.

A state is `order + 1` uint64 cells at any offset of a flat array. The first is its signature: two
states with the same one score every continuation alike. Its low five bits count the words held,
which are only as many as some n-gram continues. Each further cell holds one word, newest first,
and either the backoff of the context that ends there or, for a mixture, its node of `factors`.

A mixture's n-grams are those of its total model, which holds every n-gram of every component.
A layered model is always scored as a mixture, even if only its total model has weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import load_u64, prefetch, store_u64, to_int
from topoglot.kernels.simd import float_from_bits
from topoglot.lm.compact.index import ORDER_STEP, knows, table_of
from topoglot.lm.compact.nodes import (
    Lookups,
    fill_layered_nodes,
    find_places,
    is_continued,
    new_lookups,
    place_of,
    split_place,
)
from topoglot.lm.compact.tables import ABSENT, codebook_values, search
from topoglot.lm.factors import (
    ROOT,
    Factors,
    fill_nodes,
    find_node,
    forget_if_half_full,
    free_nodes,
    mixed_log10_prob,
    new_factors,
    prefetch_new_nodes,
    prefetch_node,
    prefetch_vectors,
)
from topoglot.lm.keys import HALF, LOW_HALF, extend_key, word_key
from topoglot.lm.table import (
    LAYERS,
    ORDER,
    WIDTH,
    Scorer,
    field,
    prefetch_key,
    seek_slot,
    slot_key,
    slot_offset,
    slot_values,
)
from topoglot.text.vocabulary import BOS

States = NDArray[np.uint64]

LENGTH_MASK = np.uint64(31)
_AHEAD = 16  # The memory of this many later lookups is requested while one is made.

# The caller gives the offsets of the state and of the next one, which must not overlap any state
# of the batch, and the word. It gets `log10_prob`.
STEP = np.dtype(
    (
        np.record,
        [
            ("state", np.int64),
            ("next_state", np.int64),
            ("word", np.int32),
            ("log10_prob", np.float32),
            ("found", np.int32),  # The longest n-gram so far: its order, or in a mixture its node.
            ("length", np.int32),  # This is the number of words that the state holds.
        ],
    )
)
_NGRAM = np.dtype((np.record, [("key", np.uint64), ("slot", np.uint32), ("step", np.uint32)]))


class Stepper(NamedTuple):
    """A model with one thread's scratch space."""

    lm: Scorer
    steps: NDArray[Any]  # STEP
    found: NDArray[Any]  # _NGRAM: those of the current order that the model holds
    wanted: NDArray[Any]  # _NGRAM: those of the next order to look up
    factors: Factors
    lookups: Lookups


def new_stepper(lm: Scorer, n_steps: int, n_ngrams: int) -> Stepper:
    """Make scratch space for batches of `n_steps`.

    A mixture can meet `n_ngrams` different n-grams between calls of `restart`.
    """
    found, wanted = np.zeros((2, n_steps), _NGRAM)
    spare = (n_steps + 1) * int(lm.header[ORDER]) + 2
    factors = new_factors(lm, 2 * (n_ngrams + spare))
    lookups = new_lookups(lm, factors, n_steps)
    return Stepper(lm, np.zeros(n_steps, STEP), found, wanted, factors, lookups)


@inline
def has_room(stepper: Stepper, count: int) -> bool:
    """Tell whether `take_steps` is sure to have room for this many steps."""
    lm = stepper.lm
    return not field(lm, 0, WIDTH) or free_nodes(stepper.factors) > count * field(lm, 0, ORDER)


@inline
def _keep_context(states: States, step: Any, order: int, key: Any, values: Any, low: Any) -> None:
    """Add a word to the next state, which counts it only if the n-gram is continued."""
    older = load_u64(states, step.state + order - 1) if order > 1 else key
    store_u64(states, step.next_state + order, (older & ~LOW_HALF) | np.uint64(low))
    shorter = load_u64(states, step.next_state) if order > 1 else np.uint64(0)
    signature = (key & ~LENGTH_MASK) | np.uint64(order)
    continued = np.uint64(-np.int64(values >> HALF != 0))
    store_u64(states, step.next_state, signature & continued | shorter & ~continued)


@subroutine
def _note_values(stepper: Stepper, states: States, order: int, count: int) -> None:
    lm = stepper.lm
    is_compact = field(lm, 0, LAYERS) > 0
    table = table_of(lm.data, 0, 0, order) if is_compact else 0
    for index in range(count):
        ngram = stepper.found[index]
        step, slot = stepper.steps[ngram.step], to_int(ngram.slot)
        values = (
            codebook_values(lm.data, table, slot) if is_compact else slot_values(lm, order, slot)
        )
        step.log10_prob, step.found = float_from_bits(values), order
        _keep_context(states, step, order, ngram.key, values, values >> HALF)


@inline
def state_node(states: States, step: Any, length: int) -> int:
    """Return the node of a mixture for the last `length` words of the state before a step."""
    node = to_int(load_u64(states, step.state + length) & LOW_HALF)
    return node if length else ROOT


@subroutine
def _note_nodes(stepper: Stepper, states: States, order: int, count: int) -> None:
    lm, factors = stepper.lm, stepper.factors
    first_new = factors.counts[1]
    for index in range(count):
        prefetch_node(factors, stepper.found[index].key)
    for index in range(count):
        ngram = stepper.found[index]
        step, values = stepper.steps[ngram.step], slot_values(lm, order, ngram.slot)
        context = state_node(states, step, order - 1)
        step.found = find_node(factors, ngram.key, order, ngram.slot, step.found, context)
        _keep_context(states, step, order, ngram.key, values, step.found)
        prefetch_vectors(factors, step.found)
    prefetch_new_nodes(lm, factors, first_new)


@subroutine
def _note_layered_nodes(stepper: Stepper, states: States, order: int, count: int) -> None:
    factors, lookups = stepper.factors, stepper.lookups
    first_new = factors.counts[1]
    for index in range(count):
        prefetch_node(factors, stepper.found[index].key)
    for index in range(count):
        ngram = stepper.found[index]
        step = stepper.steps[ngram.step]
        context = state_node(states, step, order - 1)
        step.found = find_node(factors, ngram.key, order, ngram.step, step.found, context)
        prefetch(lookups.node_places, 2 * lookups.node_places.shape[1] * step.found)
        prefetch_vectors(factors, step.found)
    find_places(stepper.lm, lookups, factors, stepper.steps, states, first_new)
    for index in range(count):
        ngram = stepper.found[index]
        step = stepper.steps[ngram.step]
        continued = np.uint64(is_continued(lookups, step.found)) << HALF
        _keep_context(states, step, order, ngram.key, continued, step.found)


@subroutine
def _want_longer(stepper: Stepper, states: States, order: int, count: int) -> int:
    """Extend the n-grams found by one more word of their state, if it has one."""
    n_wanted = 0
    for index in range(count):
        ngram, longer = stepper.found[index], stepper.wanted[np.uint32(n_wanted)]
        step = stepper.steps[ngram.step]
        longer.key = extend_key(ngram.key, load_u64(states, step.state + order) >> HALF)
        longer.step = ngram.step
        n_wanted += step.length >= order
    for index in range(0 if field(stepper.lm, 0, LAYERS) else min(n_wanted, _AHEAD)):
        prefetch_key(stepper.lm, order + 1, stepper.wanted[index].key)
    return n_wanted


@subroutine
def _look_up(stepper: Stepper, order: int, n_wanted: int) -> int:
    lm, wanted, count = stepper.lm, stepper.wanted, 0
    for index in range(n_wanted):
        prefetch_key(lm, order, wanted[np.uint32(min(index + _AHEAD, n_wanted - 1))].key)
        key, ngram = wanted[index].key, stepper.found[np.uint32(count)]
        slot = seek_slot(lm, order, key)
        ngram.key, ngram.slot, ngram.step = key, slot, wanted[index].step
        count += slot_key(lm, order, slot) == key
    return count


@subroutine
def _look_up_compact(stepper: Stepper, states: States, order: int, n_wanted: int) -> int:
    """Search each layer that has an n-gram's suffix. It is found if any of them has it."""
    index, probes, places = stepper.lm.data, stepper.lookups.probes, stepper.lookups.step_places
    layers, count = places.shape[1], 0
    for item in range(n_wanted):
        row = stepper.wanted[item].step
        step = stepper.steps[row]
        oldest = to_int(load_u64(states, step.state + order - 1) >> HALF)
        for layer in range(layers):
            probe = probes[np.uint32(count)]
            probe.word, probe.owner = oldest, row * layers + layer
            if order == 2:
                probe.table, probe.slot = table_of(index, layer, oldest, order), step.word
                count += knows(index, layer, oldest)
                places[row, layer] = ABSENT
            else:
                table, probe.slot = split_place(places[row, layer])
                probe.table = table + ORDER_STEP
                count += places[row, layer] != ABSENT
    search(index, probes, count)
    for item in range(count):
        store_u64(places, probes[item].owner, place_of(probes[item]))
    count = 0
    for item in range(n_wanted):
        wanted, ngram, place = stepper.wanted[item], stepper.found[np.uint32(count)], ABSENT
        for layer in range(layers):
            place &= places[wanted.step, layer]
        ngram.key, ngram.slot, ngram.step = wanted.key, split_place(place)[1], wanted.step
        count += place != ABSENT
    return count


@subroutine
def take_steps(stepper: Stepper, states: States, n_steps: int) -> None:
    """Score the first `n_steps` of `stepper.steps` and write their next states."""
    lm, steps = stepper.lm, stepper.steps
    top, mixed, compact = field(lm, 0, ORDER), field(lm, 0, WIDTH) > 0, field(lm, 0, LAYERS) > 0
    for index in range(n_steps):
        step, ngram = steps[index], stepper.found[index]
        step.found, step.length = ROOT, load_u64(states, step.state) & LENGTH_MASK
        ngram.key, ngram.slot, ngram.step = word_key(step.word), step.word, index
        prefetch(lm.data, slot_offset(lm, 1, step.word) + 8)
    order, count = 1, n_steps
    while count:
        n_wanted = _want_longer(stepper, states, order, count)
        if mixed and compact:
            _note_layered_nodes(stepper, states, order, count)
        elif mixed:
            _note_nodes(stepper, states, order, count)
        else:
            _note_values(stepper, states, order, count)
        order += 1
        if compact:
            count = _look_up_compact(stepper, states, order, n_wanted)
        else:
            count = _look_up(stepper, order, n_wanted)
    if mixed:
        if compact:
            fill_layered_nodes(lm, stepper.lookups, stepper.factors)
        else:
            fill_nodes(lm, stepper.factors)
        for index in range(n_steps):
            step = steps[index]
            state = state_node(states, step, step.length)
            step.log10_prob = mixed_log10_prob(stepper.factors, step.found, state)
        return
    for index in range(n_steps):
        step, backoff = steps[index], np.float32(0)
        for order in range(1, top):
            paid = np.uint64((step.found <= order) & (order <= step.length))
            backoff += float_from_bits(load_u64(states, step.state + order) * paid)
        step.log10_prob += backoff


@subroutine
def restart(stepper: Stepper, states: States, empty: int, start: int) -> None:
    """Write the state that knows no word, and that at the start of a sentence.

    All earlier states become invalid.
    """
    forget_if_half_full(stepper.factors)
    store_u64(states, empty, 0)
    step = stepper.steps[0]
    step.state, step.next_state, step.word = empty, start, BOS
    take_steps(stepper, states, 1)
