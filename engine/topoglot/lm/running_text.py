"""Scoring running text with `stepping`, which is quick only on a batch of independent words.

The text is therefore cut into short stretches, and each batch has the next word of every stretch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.lm.factors import write_components
from topoglot.lm.stepping import Stepper, new_stepper, restart, state_node, take_steps
from topoglot.lm.table import ORDER, WIDTH, Scorer, field

_STRETCHES = 64
# A stretch has so many tokens. Those of a mixture are short, so that its nodes stay in the cache.
_MIXED_LENGTH, _PLAIN_LENGTH = 32, 128

NO_MATRIX = np.empty((0, 0), np.float32)


def score_running_text(
    lm: Scorer,
    text: NDArray[np.int32],
    is_first: NDArray[np.bool_],
    is_scored: NDArray[np.bool_],
    log10_probs: NDArray[np.float32],
    lengths: NDArray[np.uint8],
    matrix: NDArray[np.float32] = NO_MATRIX,
) -> None:
    """Score sequences of words that lie end to end in `text`.

    Each token that `is_scored` gets a row of `log10_probs` and of `lengths`, the length of its
    n-gram. If `matrix` has rows, it gets the linear probability under each component with weight,
    and then under the total model. Tokens that are marked `is_first` have no context.
    """
    order, length = int(lm.header[ORDER]), _MIXED_LENGTH if lm.header[WIDTH] else _PLAIN_LENGTH
    stretches = min(_STRETCHES, len(text) // length + 1)
    stepper = new_stepper(lm, stretches, order * stretches * (length + order))
    states = np.zeros((2 * stretches + 1) * (order + 1), np.uint64)
    rows = np.where(is_scored, np.cumsum(is_scored, dtype=np.int32) - 1, -1)
    _score(stepper, states, length, text, is_first, rows, log10_probs, lengths, matrix)


@kernel
def _score(
    stepper: Stepper,
    states: NDArray[np.uint64],
    length: int,
    text: NDArray[np.int32],
    is_first: NDArray[np.bool_],
    rows: NDArray[np.int32],
    log10_probs: NDArray[np.float32],
    lengths: NDArray[np.uint8],
    matrix: NDArray[Any],
) -> None:
    """`states` begins with the empty state. Each stretch then has two, which it uses in turn."""
    steps, factors, top = stepper.steps, stepper.factors, field(stepper.lm, 0, ORDER)
    is_mixed, width = field(stepper.lm, 0, WIDTH) > 0, top + 1
    for start in range(0, len(text), len(steps) * length):
        restart(stepper, states, 0, width)
        for time in range(1 - top, length):  # A stretch begins with its first token's context.
            count = min(len(steps), (len(text) - start - time + length - 1) // length)
            for stretch in range(count):
                step, at = steps[stretch], np.uint64(max(start + stretch * length + time, 0))
                step.state = 0 if is_first[at] | (time == 1 - top) else step.next_state
                step.next_state, step.word = (2 * stretch + 1 + (time & 1)) * width, text[at]
            take_steps(stepper, states, count)
            for stretch in range(count if time >= 0 else 0):
                step, row = steps[stretch], rows[np.uint64(start + stretch * length + time)]
                if row >= 0:
                    log10_probs[row] = step.log10_prob
                    lengths[row] = factors.recipes[step.found].order if is_mixed else step.found
                    if len(matrix):
                        state = state_node(states, step, step.length)
                        write_components(factors, step.found, state, matrix[row])
