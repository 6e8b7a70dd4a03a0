"""The probability of text that may end inside a word, under a model of whole words.

An open word has the probability of all the words that start with it, which speech decoders call
look-ahead. The listed completions are scored exactly, and the others as if the model had backed
off to their unigrams. A piece's score is the change in this probability, so the scores of a word's
pieces add up to the word's own, however the model's tokenizer cuts it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel, subroutine
from topoglot.lm.model import LanguageModel
from topoglot.lm.stepping import Stepper, new_stepper, restart, take_steps
from topoglot.lm.table import LN_10
from topoglot.neural.spelling import COMPLETIONS, MOST_WORDS, SortedWords
from topoglot.text.vocabulary import BOS, UNK

_BATCH = 512


class Lookahead(NamedTuple):
    """A mixture with one thread's scratch space."""

    stepper: Stepper
    states: NDArray[np.uint64]  # Four for contexts, then one for each step of a batch.
    width: int
    context: int  # The most words of context that are used.
    ids: NDArray[np.int32]  # (n_words,), as in `SortedWords`
    mass: NDArray[np.float64]  # (n_words + 1,), the cumulative unigram probabilities

    @classmethod
    def of(cls, model: LanguageModel, weights: NDArray[Any], words: SortedWords) -> "Lookahead":
        width, n_steps = model.state_width, COMPLETIONS + 3 * MOST_WORDS
        stepper = new_stepper(model.scorer(weights), _BATCH, n_steps * width)
        states = np.zeros((_BATCH + 4) * width, np.uint64)
        lm = cls(stepper, states, width, model.order - 1, words.ids, np.zeros(len(words.ids) + 1))
        _add_up_unigrams(lm)
        return lm


@kernel
def _add_up_unigrams(lm: Lookahead) -> None:
    steps = lm.stepper.steps
    for first in range(0, len(lm.ids), _BATCH):
        count = min(_BATCH, len(lm.ids) - first)
        restart(lm.stepper, lm.states, 0, lm.width)
        for index in range(count):
            step = steps[index]
            step.state, step.next_state = 0, (index + 4) * lm.width
            step.word = lm.ids[first + index]
        take_steps(lm.stepper, lm.states, count)
        for index in range(count):
            probability = math.exp(steps[index].log10_prob * LN_10)
            lm.mass[first + index + 1] = lm.mass[first + index] + probability


@subroutine
def _state_before(lm: Lookahead, context: Any, reading: Any, position: int) -> int:
    """Return the state before this word of the reading."""
    restart(lm.stepper, lm.states, 0, lm.width)
    state, step = 0, lm.stepper.steps[0]
    for index in range(max(position - lm.context, -context.n_words), position):
        word = reading.words[index] if index >= 0 else context.words[context.n_words + index]
        if word == BOS:
            state = lm.width
            continue
        step.state, step.word = state, word
        state = step.next_state = 3 * lm.width if state == 2 * lm.width else 2 * lm.width
        take_steps(lm.stepper, lm.states, 1)
    return state


@subroutine
def _log_prob(lm: Lookahead, context: Any, reading: Any) -> float:
    steps, total = lm.stepper.steps, 0.0
    for position in range(reading.n_words):
        state = _state_before(lm, context, reading, position)
        steps[0].state, steps[0].next_state = state, 4 * lm.width
        steps[0].word = reading.words[position]
        take_steps(lm.stepper, lm.states, 1)
        total += steps[0].log10_prob * LN_10
    count = reading.n_completions
    if count < 0:
        return total
    state = _state_before(lm, context, reading, reading.n_words)
    for index in range(count + 1):
        step = steps[index]
        step.state, step.next_state = state, (index + 4) * lm.width
        step.word = lm.ids[reading.completions[index]] if index < count else UNK
    take_steps(lm.stepper, lm.states, count + 1)
    listed, backoff = math.exp(steps[count].log10_prob * LN_10), 1.0
    unlisted = lm.mass[reading.high] - lm.mass[reading.low]
    for index in range(count):
        place, probability = reading.completions[index], math.exp(steps[index].log10_prob * LN_10)
        unigram = max(lm.mass[place + 1] - lm.mass[place], 1e-30)
        listed += probability
        unlisted -= unigram
        backoff = min(backoff, probability / unigram)
    return total + math.log(listed + backoff * max(unlisted, 0.0) + 1e-30)


@kernel
def score_candidates(lm: Lookahead, readings: NDArray[Any], out: NDArray[np.float32]) -> None:
    """Write each candidate's natural log probability, or 0 for one that is left out, to `out`."""
    for row in range(len(readings)):
        context = readings[row, 0]
        before = _log_prob(lm, context, readings[row, 1])
        for column in range(out.shape[1]):
            reading = readings[row, column + 2]
            after = before if reading.n_words < 0 else _log_prob(lm, context, reading)
            out[row, column] = after - before
