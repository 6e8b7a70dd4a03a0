"""Keeps numbers, addresses and entities as they are, whatever a noisy phrase table proposes."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of
from topoglot.mt.decoder import Options
from topoglot.text.corpus import Corpus

_ADDRESS = re.compile(r"\w://|^www\.|\w@\w|^&#?\w+;$")
_DIGIT = re.compile(r"[0-9]")
_EITHER = re.compile(f"{_ADDRESS.pattern}|{_DIGIT.pattern}")


def is_verbatim(word: str) -> bool:
    return _EITHER.search(word) is not None


def unfaithful(options: Options) -> NDArray[np.bool_]:
    """Mark the options that lose or change an address or a digit of their source phrase.

    Digits may be regrouped, so `1,5` can become `1.5`, and `10 000` can become `10,000`.
    """
    starts, lengths, phrases = options.spans.T
    in_source = _running_checksums(options.source)
    expected = np.zeros(len(options.phrase_offsets) - 1, np.int64)
    expected[phrases] = in_source[starts + lengths] - in_source[starts]
    expected = np.repeat(expected, np.diff(options.phrase_offsets))
    if not expected.any():
        return np.zeros(len(options), np.bool_)
    found = np.diff(_running_checksums(options.targets)[options.targets.sentence_offsets])
    return (expected != 0) & (found != expected)


def _running_checksums(corpus: Corpus) -> NDArray[np.int64]:
    """Sums over the tokens before each position, of numbers that stand for digits and addresses."""
    checksums = np.zeros(len(corpus.vocabulary), np.int64)
    for id_ in np.flatnonzero(_may_be_verbatim(corpus)).tolist():
        word = corpus.vocabulary[id_]
        parts = [word] if _ADDRESS.search(word) else _DIGIT.findall(word)
        checksums[id_] = sum(zlib.crc32(part.encode()) for part in parts)
    return offsets_of(checksums[corpus.tokens])


def _may_be_verbatim(corpus: Corpus) -> NDArray[np.bool_]:
    is_digit_or_mark = np.zeros(256, np.bool_)
    is_digit_or_mark[list(b"0123456789.:@&")] = True
    vocabulary = corpus.vocabulary
    counts = np.diff(offsets_of(is_digit_or_mark[vocabulary.data])[vocabulary.offsets])
    return (counts > 0) & (corpus.counts() > 0)
