"""An n-gram's 64-bit key, built from its last word leftwards.

It depends on word ids alone, so every table access of a query can start at once. Each step is a
bijection, so a key and its first word give back the key of the suffix, and so the whole n-gram.
"""

from typing import Any

import numpy as np

from topoglot.jit import inline

HALF = np.uint64(32)
LOW_HALF = np.uint64(0xFFFFFFFF)

_FIRST, _SECOND = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_UNDO_FIRST, _UNDO_SECOND = (np.uint64(pow(int(odd), -1, 2**64)) for odd in (_FIRST, _SECOND))
_SALT = np.uint64(0x5851F42D4C957F2D)  # Without it, runs of word 0 would all have key 0.


@inline
def word_key(word: Any) -> Any:
    return np.uint64(word) << HALF


@inline
def extend_key(key: Any, word: Any) -> Any:
    """Return the key of `word` followed by the n-gram whose key is `key`."""
    key = (key ^ np.uint64(word) ^ _SALT) * _FIRST
    return (key ^ (key >> HALF)) * _SECOND


@inline
def ngram_key(words: Any) -> Any:
    key = word_key(words[-1])
    for back in range(2, len(words) + 1):
        key = extend_key(key, words[-back])
    return key


@inline
def suffix_key(key: Any, first_word: Any) -> Any:
    """Undo `extend_key`."""
    key = key * _UNDO_SECOND
    return ((key ^ (key >> HALF)) * _UNDO_FIRST) ^ np.uint64(first_word) ^ _SALT
