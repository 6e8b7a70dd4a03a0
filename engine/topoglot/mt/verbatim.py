"""Finds the options of a noisy phrase table that would lose or invent what a reader relies on."""

import re
import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of
from topoglot.mt.decoder import Options
from topoglot.text.negation import negations

# These are addresses, entities, placeholders, tags, and the symbols that belong to code.
_LITERAL = re.compile(r"\w://|^www\.|\w@\w|^&#?\w+;$|^%\w|^<.+>$|^[{}\\<>|*_=@#~^`]$")
_DIGITS = re.compile(r"[0-9]+")
_PUNCTUATION = frozenset([*".,;:!?()\"'-", "..."])
_QUOTATION_MARKS = frozenset('"«»')
_SHORTEST_CONTENT_WORD = 4
# A word is more than letters only if it has one of these bytes. Guillemets start with 0xC2.
_IS_SIGN = np.array(
    [byte == 0xC2 or (byte < 128 and not chr(byte).isalpha()) for byte in range(256)]
)


def unfaithful(options: Options, languages: tuple[str, str]) -> NDArray[np.bool_]:
    """Mark the options that must not be used.

    They lose, add or change a run of digits, an address, a placeholder or a quotation mark; or they
    lose a negation; or they turn a whole word into mere punctuation. Separators may change, so
    `1,5` can become `1.5`, and `10 000` can become `10,000`.
    """
    starts, lengths, phrases = options.spans.T
    source_words, targets = options.source.vocabulary.words(), options.targets

    def in_source(value: Callable[[str], int]) -> NDArray[np.int64]:
        values = np.fromiter(map(value, source_words), np.int64, len(source_words))
        sums = offsets_of(values[options.source.tokens])
        by_phrase = np.zeros(len(options.phrase_offsets) - 1, np.int64)
        by_phrase[phrases] = sums[starts + lengths] - sums[starts]
        return np.repeat(by_phrase, np.diff(options.phrase_offsets))

    def in_target(value: Callable[[str], int], asked: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Sum the values of each option's words. Only the words that are `asked` count."""
        values = np.zeros(len(targets.vocabulary), np.int64)
        values[asked] = [value(targets.vocabulary[id_]) for id_ in np.flatnonzero(asked).tolist()]
        return np.diff(offsets_of(values[targets.tokens])[targets.sentence_offsets])

    has_sign = (
        np.diff(offsets_of(_IS_SIGN[targets.vocabulary.data])[targets.vocabulary.offsets]) > 0
    )
    faulty = in_source(_checksum) != in_target(_checksum, has_sign)
    has_word = in_source(lambda word: len(word) >= _SHORTEST_CONTENT_WORD and word.isalpha()) > 0
    faulty |= has_word & (
        in_target(_PUNCTUATION.__contains__, has_sign) == np.diff(targets.sentence_offsets)
    )
    if patterns := negations(languages):
        negates, renders = (pattern.fullmatch for pattern in patterns)
        negated = in_source(lambda word: negates(word) is not None) > 0
        if negated.any():
            offered = targets.take_sentences(negated).counts() > 0
            faulty |= negated & (in_target(lambda word: renders(word) is not None, offered) == 0)
    return faulty


def _checksum(word: str) -> int:
    if word.isalpha():
        return 0
    if word in _QUOTATION_MARKS:
        return 1
    parts = [word] if _LITERAL.search(word) else _DIGITS.findall(word)
    return sum(zlib.crc32(part.encode()) for part in parts)
