"""Hashes of lines and documents, and MinHash signatures. They depend on words, never on ids."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

SHINGLE = 5  # A shingle is a run of this many tokens.
BINS = 128

_U = np.uint64
_MULTIPLIER = _U(0x9E3779B97F4A7C15)
_SHIFT = _U(64 // SHINGLE + 1)  # After SHINGLE shifts, nothing is left of a token.
_EMPTY = _U(2**64 - 1)

Hashes = NDArray[np.uint64]


def word_hashes(vocabulary: Vocabulary) -> Hashes:
    out = np.empty(len(vocabulary), np.uint64)
    _hash_words(vocabulary.data, vocabulary.offsets, out)
    return out


def run_hashes(tokens: NDArray[np.int32], words: Hashes, offsets: NDArray[np.int64]) -> Hashes:
    """A hash of each run of tokens, given `word_hashes`."""
    out = np.empty(len(offsets) - 1, np.uint64)
    _hash_runs(tokens, words, offsets, out)
    return out


def look_up(ascending: NDArray[np.integer], keys: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return the position of each key in `ascending`, or -1."""
    if not len(ascending):
        return np.full(len(keys), -1)
    order, at = np.argsort(keys), np.empty(len(keys), np.int64)  # Sorted keys are found faster.
    at[order] = np.minimum(np.searchsorted(ascending, keys[order]), len(ascending) - 1)
    return np.where(ascending[at] == keys, at, -1)


def signatures(
    lines: Corpus, line_offsets: NDArray[np.int64], used: NDArray[np.bool_]
) -> NDArray[np.uint16]:
    """(documents, BINS): two rows agree in a bin as often as a shingle of either is in both.

    `lines` has a "document" per line, `line_offsets` groups them, and only the `used` ones count.
    This is one-permutation hashing (Li, Owen and Zhang 2012): each shingle is hashed once, into one
    bin. An empty bin borrows from the next that is not.
    """
    out = np.empty((len(line_offsets) - 1, BINS), np.uint16)
    offsets = lines.document_bounds()
    words, least = word_hashes(lines.vocabulary), np.empty(BINS, np.uint64)
    _sign(lines.tokens, words, offsets, line_offsets, used, least, out)
    return out


@inline
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ value >> _U(32)) * _MULTIPLIER
    return value ^ value >> _U(29)


@kernel
def _hash_words(data: NDArray[np.uint8], offsets: NDArray[np.int64], out: Hashes) -> None:
    for word in range(len(out)):
        value = _MULTIPLIER
        for byte in data[offsets[word] : offsets[word + 1]]:
            value = _mixed(value + _U(byte))
        out[word] = _mixed(value)


@kernel
def _hash_runs(
    tokens: NDArray[np.int32], words: Hashes, offsets: NDArray[np.int64], out: Hashes
) -> None:
    for run in range(len(out)):
        value = _U(0)
        for token in tokens[offsets[run] : offsets[run + 1]]:
            value = ((value ^ value >> _U(31)) + words[np.uint32(token)]) * _MULTIPLIER
        out[run] = _mixed(value)


@kernel
def _sign(
    tokens: NDArray[np.int32],
    words: Hashes,
    token_offsets: NDArray[np.int64],
    line_offsets: NDArray[np.int64],
    used: NDArray[np.bool_],
    least: Hashes,
    out: NDArray[np.uint16],
) -> None:
    for document in range(len(out)):
        for bin_ in range(BINS):
            least[bin_] = _EMPTY
        window, count = _U(0), 0
        for line in range(line_offsets[document], line_offsets[document + 1]):
            if used[line]:
                for token in tokens[token_offsets[line] : token_offsets[line + 1]]:
                    window = (window << _SHIFT) + words[np.uint32(token)]
                    count += 1
                    if count >= SHINGLE:
                        value = _mixed(_mixed(window))
                        least[value % _U(BINS)] = min(least[value % _U(BINS)], value >> _U(1))
        if count < SHINGLE:
            least[0] = _mixed(window) >> _U(1)
        borrowed = _EMPTY
        for step in range(2 * BINS - 1, -1, -1):
            own = least[step % BINS]
            borrowed = own if own != _EMPTY else borrowed + _U(1)
            out[document, step % BINS] = _mixed(borrowed) >> _U(48)
