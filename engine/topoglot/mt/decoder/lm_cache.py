"""All of a decoder's language models as one automaton, built as far as the search explores it.

A state is a number that stands for the states of all models. A transition on a word holds their
weighted sum and the next state, so a repeated query costs one probe however many models there are.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import subroutine
from topoglot.kernels.intrinsics import SPREAD, multiply_high, prefetch, to_int
from topoglot.lm.stepping import Stepper, has_room, new_stepper, restart, take_steps
from topoglot.lm.table import Scorer
from topoglot.mt.decoder.packing import pack, unpack
from topoglot.text.vocabulary import EOS

EMPTY_STATE, START_STATE = 0, 1

_FREE = -1
_NGRAMS_PER_STATE = 2  # This leaves room, since about one is usual.
# This bound on log10 scores keeps sums finite where a model has probabilities of zero.
_LIMIT = np.float32(1000)

# Scores the words from `position` to `stop` after `state`, and is left with the state after them.
QUERY = np.dtype(
    (
        np.record,
        [("state", np.int32), ("score", np.float32), ("position", np.uint32), ("stop", np.uint32)],
    )
)
ENTRY = np.dtype((np.record, [("key", np.int64), ("score", np.float32), ("state", np.int32)]))


class Models(NamedTuple):
    """What kernels need of the language models of one call. Threads share this."""

    weights: NDArray[np.float32]  # (n_models,), per unit of log10
    word_ids: NDArray[np.int32]  # (n_models, n_words), each model's ids of the options' words
    columns: NDArray[np.int64]  # (n_models + 1,), where each model's state starts in a row


class LmCache(NamedTuple):
    """One thread's automaton. Its contents change the speed of a query, never the result."""

    models: Models
    steppers: Any  # Packed, one per model
    like: Stepper
    queries: NDArray[Any]  # QUERY
    active: NDArray[np.uint32]  # The queries with words left
    misses: NDArray[Any]  # ENTRY, from index 1: the transitions being computed
    signatures: NDArray[np.int64]  # Per miss, of its next state
    transitions: NDArray[Any]  # ENTRY keyed by state and word; a newer one replaces an older
    known: NDArray[Any]  # ENTRY keyed by the states' signatures; at most half full
    states: NDArray[np.uint64]  # Rows: one per miss, then one per state
    n_states: NDArray[np.int64]  # (1,); 0 before first use


def new_cache(
    models: Models, scorers: Sequence[Scorer], n_queries: int, n_states: int
) -> tuple[LmCache, list[Stepper]]:
    """The cache holds only the addresses of the steppers: keep them as long as it."""
    steppers = [new_stepper(scorer, n_queries, _NGRAMS_PER_STATE * n_states) for scorer in scorers]
    cache = LmCache(
        models=models,
        steppers=pack(steppers),
        like=steppers[0],
        queries=np.empty(n_queries, QUERY),
        active=np.empty(n_queries, np.uint32),
        misses=np.zeros(n_queries + 2, ENTRY),
        signatures=np.empty(n_queries + 2, np.int64),
        transitions=np.empty(2 * n_states, ENTRY),
        known=np.empty(2 << (n_states - 1).bit_length(), ENTRY),
        states=np.empty((n_queries + 2 + n_states) * models.columns[-1], np.uint64),
        n_states=np.zeros(1, np.int64),
    )
    return cache, steppers


@subroutine
def forget_if_crowded(cache: LmCache) -> None:
    """Start afresh unless half the room is left. Call this first, and while holding no state."""
    if 0 < cache.n_states[0] <= len(cache.transitions) // 4:
        return
    for index in range(len(cache.transitions)):
        cache.transitions[index].key = _FREE
    for index in range(len(cache.known)):
        cache.known[index].state = _FREE
    columns = cache.models.columns
    for model in range(len(columns) - 1):
        at = len(cache.misses) * columns[-1] + columns[model]
        empty, start = at + EMPTY_STATE * columns[-1], at + START_STATE * columns[-1]
        restart(unpack(cache.steppers, model, cache.like), cache.states, empty, start)
    cache.n_states[0] = 2


@subroutine
def _score_misses(cache: LmCache, stop: int) -> bool:
    """Give each miss its score, and write its next state to its own row. False without room."""
    models, misses = cache.models, cache.misses[1:stop]
    width = models.columns[-1]
    for model in range(len(models.weights)):
        stepper = unpack(cache.steppers, model, cache.like)
        if not has_room(stepper, len(misses)):
            return False
        ids, weight, column = models.word_ids[model], models.weights[model], models.columns[model]
        for index in range(len(misses)):
            step, key = stepper.steps[index], misses[index].key
            step.state = (len(cache.misses) + (key >> 32)) * width + column
            step.next_state, step.word = (index + 1) * width + column, ids[np.uint32(key)]
        take_steps(stepper, cache.states, len(misses))
        for index in range(len(misses)):
            log10_prob = stepper.steps[index].log10_prob
            misses[index].score += weight * (log10_prob if abs(log10_prob) < _LIMIT else -_LIMIT)
    return True


@subroutine
def _record_misses(cache: LmCache, stop: int) -> None:
    """Number the next state of each miss, and enter its transition."""
    states, known, columns = cache.states, cache.known, cache.models.columns
    width, n_states = columns[-1], cache.n_states[0]
    for index in range(1, stop):
        signature = 0
        for model in range(len(columns) - 1):
            signature = (signature + to_int(states[index * width + columns[model]])) * SPREAD
            signature ^= signature >> 32 & 0xFFFFFFFF
        cache.signatures[index] = signature
        prefetch(known, multiply_high(signature, len(known)))
    for index in range(1, stop):
        signature = cache.signatures[index]
        slot = multiply_high(signature, len(known))
        while known[np.uint32(slot)].state != _FREE and known[np.uint32(slot)].key != signature:
            slot = (slot + 1) & (len(known) - 1)
        entry, miss = known[np.uint32(slot)], cache.misses[index]
        if entry.state == _FREE:
            entry.key, entry.state = signature, n_states
            row = (len(cache.misses) + n_states) * width
            for column in range(width):
                states[np.uint64(row + column)] = states[np.uint64(index * width + column)]
            n_states += 1
        miss.state = entry.state
        cache.transitions[np.uint32(multiply_high(miss.key * SPREAD, len(cache.transitions)))] = (
            miss
        )
    cache.n_states[0] = n_states


@subroutine
def score_queries(cache: LmCache, words: NDArray[np.int32], count: int, ending: bool) -> bool:
    """Answer the first `count` queries, a word of each at a time. False if the cache is too small.

    With `ending`, the end of the sentence follows each query's words.
    """
    queries, active, misses, table = cache.queries, cache.active, cache.misses, cache.transitions
    n_active = 0
    for index in range(count):
        active[np.uint32(n_active)] = index
        n_active += queries[index].position < queries[index].stop + ending
    while n_active:
        for index in range(n_active):
            query = queries[active[index]]
            word = words[query.position] if query.position < query.stop else EOS
            key = np.int64(query.state) << 32 | word
            misses[index + 1].key = key
            prefetch(table, multiply_high(key * SPREAD, len(table)))
        # A missing transition is entered at once, with minus its index among the misses for a
        # state, so that it is computed once. No branches: hits are too hard to predict.
        stop = 1
        for index in range(n_active):
            query, key = queries[active[index]], misses[index + 1].key
            entry = table[np.uint32(multiply_high(key * SPREAD, len(table)))]
            missed = entry.key != key
            query.state = entry.state = -stop if missed else entry.state
            entry.key, entry.score = key, np.float32(0) if missed else entry.score
            query.score += entry.score
            misses[np.uint32(stop)].key, misses[np.uint32(stop)].score = key, 0.0
            stop += missed
        if cache.n_states[0] + stop > len(table) // 2 or not _score_misses(cache, stop):
            return False
        _record_misses(cache, stop)
        remaining = 0
        for index in range(n_active):
            query = queries[active[index]]
            miss = misses[np.uint32(max(-query.state, 0))]
            query.score += miss.score
            query.state = max(query.state, miss.state)  # Row 0 of the misses is all zero.
            query.position += 1
            active[np.uint32(remaining)] = active[index]
            remaining += query.position < query.stop + ending
        n_active = remaining
    return True
