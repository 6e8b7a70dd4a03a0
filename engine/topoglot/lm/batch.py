"""Scoring whole sentences. Their words are known ahead, so cache misses overlap."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.intrinsics import load_u64, store_u64, to_int
from topoglot.kernels.simd import float_from_bits
from topoglot.lm.keys import HALF, LOW_HALF, extend_key, word_key
from topoglot.lm.table import (
    ORDER,
    Scorer,
    field,
    prefetch_key,
    seek_slot,
    slot_key,
    slot_values,
)
from topoglot.text.vocabulary import BOS, EOS

WINDOW = 2048  # This many tokens are scored together, so their scratch stays in the cache.
_AHEAD = 64
_MISSED = LOW_HALF  # These bits mean no backoff, and a probability that is not a number.
_ALL = np.uint64(2**64 - 1)


@kernel
def score_text(
    lm: Scorer,
    text: NDArray[np.int32],
    log10_probs: NDArray[np.float32],
    lengths: NDArray[np.uint8],
    scratch: NDArray[np.uint64],
) -> None:
    """For each token but `<s>`, write its log10 probability and the length of its n-gram.

    Orders are done one after another, each looking up only the n-grams whose context and suffix
    were found, and without branching on the outcome. `scratch` is (6, WINDOW + 1).
    """
    top = field(lm, 0, ORDER)
    keys, best, paid = scratch[0], scratch[1], scratch[2].view(np.float32)  # Per token
    waiting, wanted, found = scratch[3], scratch[4], scratch[5]  # Per lookup
    done, row = 0, np.uint64(0)
    while done < len(text):
        start = max(done - top, 0)  # Windows overlap by one context.
        words = text[start : start + WINDOW]
        for index in range(len(words)):
            found[index] = slot_values(lm, 1, words[index])
            keys[index], paid[index] = word_key(words[index]), 0
            best[index] = np.uint64(1) << HALF | found[index] & LOW_HALF  # Length and probability
            waiting[index] = np.uint64(index) << HALF  # A token and its context's backoff
        count = len(words)
        for order in range(2, top + 1):
            kept = 0
            for item in range(count):
                at, backoff = (waiting[item] >> HALF) + np.uint64(1), found[item] >> HALF
                backoff *= np.uint64((to_int(at) < len(words)) & (words[at - np.uint64(1)] != EOS))
                has_suffix = best[at] >> HALF == order - 1
                paid[at] += float_from_bits(backoff * np.uint64(not has_suffix))
                store_u64(waiting, kept, at << HALF | backoff)
                kept += (backoff != 0) & has_suffix
            count = kept
            for item in range(count):
                at = waiting[item] >> HALF
                wanted[item] = keys[at] = extend_key(keys[at], words[at - np.uint64(order - 1)])
            for item in range(min(_AHEAD, count)):
                prefetch_key(lm, order, wanted[item])
            for item in range(count):
                prefetch_key(lm, order, load_u64(wanted, min(item + _AHEAD, count - 1)))
                slot = seek_slot(lm, order, wanted[item])
                hit = np.uint64(slot_key(lm, order, slot) == wanted[item])
                found[item] = slot_values(lm, order, slot) & _ALL * hit | _MISSED & ~(_ALL * hit)
            for item in range(count):
                at, hit = waiting[item] >> HALF, _ALL * np.uint64(found[item] != _MISSED)
                longer = np.uint64(order) << HALF | found[item] & LOW_HALF
                best[at] = best[at] & ~hit | longer & hit
                paid[at] += float_from_bits(waiting[item] & ~hit)
        for index in range(done - start, len(words)):
            at = np.uint64(index)
            if words[at] != BOS:
                log10_probs[row], lengths[row] = (
                    float_from_bits(best[at]) + paid[at],
                    best[at] >> HALF,
                )
                row += np.uint64(1)
        done = start + len(words)
