"""Scoring whole sentences under every component of a mixture at once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import to_int
from topoglot.kernels.simd import LINE_FLOATS, copy_line, dot_line, float_from_bits, load_f32
from topoglot.lm.keys import HALF, extend_key, word_key
from topoglot.lm.postings import (
    apply_backoffs,
    apply_probabilities,
    component_buffer,
    prefetch_postings,
)
from topoglot.lm.table import (
    LN_10,
    ORDER,
    TOTAL_WEIGHT,
    VECTORS,
    WIDTH,
    Scorer,
    field,
    find_slot,
    prefetch_key,
    slot_values,
)
from topoglot.text.vocabulary import BOS


@inline
def _prefetch_ngrams(lm: Scorer, text: NDArray[np.int32], end: int, postings: bool) -> None:
    """Start loading the slots of the n-grams that end here, or later their postings."""
    key = word_key(text[end])
    for order in range(1, min(field(lm, 0, ORDER), end) + 1):
        if not postings:
            prefetch_key(lm, order, key)
        elif (slot := find_slot(lm, order, key) if order > 1 else to_int(text[end])) >= 0:
            prefetch_postings(lm, order, slot)
        else:
            break
        key = extend_key(key, text[end - order])


@subroutine
def _score_last(
    lm: Scorer, words: NDArray[np.int32], slots: NDArray[np.int64], probs: Any
) -> tuple[Any, int]:
    """Fill `probs` for the last of `words`, and move `slots` from the contexts to its n-grams.

    Returns the total model's probability, and the order of the longest n-gram that is continued.
    """
    for first in range(0, field(lm, 0, WIDTH), LINE_FLOATS):
        copy_line(probs, first, lm.header, VECTORS + first // 2)
    key, slot = word_key(words[-1]), to_int(words[-1])
    log10_prob, continued = np.float32(0), 0
    for order in range(1, len(words) + 1):
        context = slots[order]
        if slot >= 0:
            apply_probabilities(lm, order, slot, probs)
            values, slots[order] = slot_values(lm, order, slot), slot
            log10_prob = float_from_bits(values)
            continued = order if values >> HALF else continued
            if order < len(words):
                key = extend_key(key, words[-1 - order])
                slot = find_slot(lm, order + 1, key)
        if order < len(words):
            apply_backoffs(lm, order, context, probs)
            log10_prob += float_from_bits(slot_values(lm, order, context) >> HALF)
    return math.exp(log10_prob * LN_10), continued


@kernel
def score_text_mixed(
    lm: Scorer,
    text: NDArray[np.int32],
    slots: NDArray[np.int64],
    log10_probs: NDArray[np.float32],
    matrix: NDArray[Any],
) -> None:
    """For each token but `<s>`, write the mixture's log10 probability.

    If `matrix` has rows, also write each component's linear probability, the total model's last.
    `slots` is scratch, with a place for each order from 0.
    """
    probs, width = component_buffer(), field(lm, 0, WIDTH)
    row = length = 0
    for index in range(len(text)):
        _prefetch_ngrams(lm, text, min(index + 6, len(text) - 1), False)
        _prefetch_ngrams(lm, text, min(index + 3, len(text) - 1), True)
        start = index if text[index] == BOS else index - length
        total, length = _score_last(lm, text[start : index + 1], slots, probs)
        if text[index] == BOS:
            continue
        mixed = load_f32(lm.header, TOTAL_WEIGHT) * total
        for first in range(0, width, LINE_FLOATS):
            mixed += dot_line(probs, first, lm.header, VECTORS + (width + first) // 2)
        log10_probs[row] = math.log(mixed) / LN_10
        if len(matrix):
            for component in range(matrix.shape[1] - 1):
                matrix[row, component] = probs[component]
            matrix[row, -1] = total
        row += 1
