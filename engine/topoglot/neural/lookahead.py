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
from topoglot.lm.keys import extend_key
from topoglot.lm.model import LanguageModel
from topoglot.lm.stepping import Stepper, new_stepper, restart, take_steps
from topoglot.lm.table import LN_10, Scorer
from topoglot.neural.spelling import SortedWords
from topoglot.text.vocabulary import BOS, UNK

_BATCH = 512
_CONTEXT, _READING, _FIRST_STEP = 2, 4, 6  # These are places in `Lookahead.states`.
# The mixture keeps this many n-grams, which is more than the candidates of one hypothesis can meet.
_NGRAMS = 1 << 15
_OPEN_WORD = np.dtype((np.record, [("key", np.uint64), ("log_prob", np.float64)]))
_OPEN_WORDS = 1 << 16


class Lookahead(NamedTuple):
    """A mixture with one thread's scratch space."""

    stepper: Stepper
    # The empty state, the start of a sentence, two for a context, two for the words of a reading,
    # and then one for each step of a batch.
    states: NDArray[np.uint64]
    width: int
    ids: NDArray[np.int32]  # (n_words,), as in `SortedWords`
    mass: NDArray[np.float64]  # (n_words + 1,), the cumulative unigram probabilities
    open_words: NDArray[Any]  # _OPEN_WORD by its key; a newer one replaces an older

    @classmethod
    def of(cls, model: LanguageModel, weights: NDArray[Any], words: SortedWords) -> "Lookahead":
        mass = np.zeros(len(words.ids) + 1)
        lm = cls._with_scratch(model.scorer(weights), model.state_width, words.ids, mass)
        _add_up_unigrams(lm)
        return lm

    def for_another_thread(self) -> "Lookahead":
        return self._with_scratch(self.stepper.lm, self.width, self.ids, self.mass)

    @classmethod
    def _with_scratch(
        cls, scorer: Scorer, width: int, ids: NDArray[np.int32], mass: NDArray[np.float64]
    ) -> "Lookahead":
        stepper = new_stepper(scorer, _BATCH, _NGRAMS)
        states = np.zeros((_FIRST_STEP + _BATCH) * width, np.uint64)
        return cls(stepper, states, width, ids, mass, np.zeros(_OPEN_WORDS, _OPEN_WORD))


@kernel
def _add_up_unigrams(lm: Lookahead) -> None:
    steps = lm.stepper.steps
    for first in range(0, len(lm.ids), _BATCH):
        count = min(_BATCH, len(lm.ids) - first)
        restart(lm.stepper, lm.states, 0, lm.width)
        for index in range(count):
            step = steps[index]
            step.state, step.next_state = 0, (_FIRST_STEP + index) * lm.width
            step.word = lm.ids[first + index]
        take_steps(lm.stepper, lm.states, count)
        for index in range(count):
            probability = math.exp(steps[index].log10_prob * LN_10)
            lm.mass[first + index + 1] = lm.mass[first + index] + probability


@subroutine
def _follow(lm: Lookahead, state: int, reading: Any, first: int, room: int) -> tuple[int, float]:
    """Return the state after a reading's whole words from `first` on, and their log probability.

    The new states take turns in two places from `room`.
    """
    step, total = lm.stepper.steps[0], 0.0
    for index in range(first, reading.n_words):
        if reading.words[index] == BOS:
            state = lm.width
            continue
        step.state, step.word = state, reading.words[index]
        state = step.next_state = (room + index % 2) * lm.width
        take_steps(lm.stepper, lm.states, 1)
        total += step.log10_prob * LN_10
    return state, total


@subroutine
def _open_word(lm: Lookahead, state: int, reading: Any) -> float:
    """Return the log probability of all the words that start with a reading's last letters."""
    count, steps = reading.n_completions, lm.stepper.steps
    key = extend_key(extend_key(lm.states[state], reading.low), reading.high)
    kept = lm.open_words[key % np.uint64(_OPEN_WORDS)]
    if kept.key == key:
        return kept.log_prob
    for index in range(count + 1):
        step = steps[index]
        step.state, step.next_state = state, (_FIRST_STEP + index) * lm.width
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
    kept.key, kept.log_prob = key, math.log(listed + backoff * max(unlisted, 0.0) + 1e-30)
    return kept.log_prob


@subroutine
def _log_prob(lm: Lookahead, state: int, reading: Any) -> float:
    state, total = _follow(lm, state, reading, 0, _READING)
    return total if reading.n_completions < 0 else total + _open_word(lm, state, reading)


@kernel
def score_candidates(lm: Lookahead, readings: NDArray[Any], out: NDArray[np.float32]) -> None:
    """Write each candidate's natural log probability, or 0 for one that is left out, to `out`."""
    for row in range(len(readings)):
        for column in range(out.shape[1]):
            out[row, column] = 0
        if readings[row, 2].n_words < 0:  # Without the best candidate there is no other.
            continue
        restart(lm.stepper, lm.states, 0, lm.width)
        context = readings[row, 0]
        state = _follow(lm, 0, context, max(0, context.n_words - (lm.width - 2)), _CONTEXT)[0]
        before = _log_prob(lm, state, readings[row, 1])
        for column in range(out.shape[1]):
            if readings[row, column + 2].n_words >= 0:
                out[row, column] = _log_prob(lm, state, readings[row, column + 2]) - before
