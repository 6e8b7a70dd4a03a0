"""The distribution of the next word."""

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.lm.stepping import Stepper, new_stepper, restart, take_steps
from topoglot.lm.table import Scorer
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS

_BATCH = 512  # This many candidate words are scored at once.


def next_log10_probs(lm: Scorer, contexts: Corpus, state_width: int) -> NDArray[np.float32]:
    """Return a row per sentence of `contexts`, which has the model's ids, and a column per word."""
    out = np.empty((contexts.n_sentences, len(contexts.vocabulary)), np.float32)

    def fill(row: int) -> None:
        stepper = new_stepper(lm, _BATCH, state_width**2)
        states = np.zeros((_BATCH + 2) * state_width, np.uint64)
        _distribution(stepper, contexts.sentence(row)[-state_width:], states, state_width, out[row])

    runtime.parallel_map(fill, range(len(out)))
    out[:, BOS] = -np.inf
    return out


@kernel
def _distribution(
    stepper: Stepper,
    context: NDArray[np.int32],
    states: NDArray[np.uint64],
    width: int,
    out: NDArray[np.float32],
) -> None:
    """Write the log10 probability of every word after `context` to `out`.

    The context's states take turns in the first two rows of `states`, and those of the candidate
    words go to the other rows.
    """
    steps = stepper.steps
    for first in range(0, len(out), len(steps)):
        state, count = 0, min(len(steps), len(out) - first)
        restart(stepper, states, width, state)
        for word in context:
            steps[0].state, steps[0].next_state, steps[0].word = state, width - state, word
            take_steps(stepper, states, 1)
            state = width - state
        for index in range(count):
            step = steps[index]
            step.state, step.next_state, step.word = state, (index + 2) * width, first + index
        take_steps(stepper, states, count)
        for index in range(count):
            out[first + index] = steps[index].log10_prob
