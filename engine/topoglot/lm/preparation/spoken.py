"""Written tokens as the words that a speech recogniser gives. No sentence is added or removed."""

import re
import unicodedata
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from topoglot.lm.preparation.numerals import CURRENCIES, Numerals
from topoglot.text import languages
from topoglot.text.cleaning.noise import LONGEST_TOKEN
from topoglot.text.corpus import Corpus
from topoglot.text.rewriting import rewritten, sentence_starts
from topoglot.text.vocabulary import MARKERS

# The kinds of token that change their neighbours. The first that matches counts.
_KINDS = {
    "clitic": r"'[^\W\d_]+",
    "elided": r"[^\W\d_]+'",
    "thousands": r"\d{3}(?:,\d+)?",
    "short_number": r"\d\d?",
    "number": r"\d.*",
    "scale": "thousand|[mb]illion|trillion",
    "currency": f"[{CURRENCIES}]",
    "word": r"\w.*",
    "other": ".*",
}
_KIND = re.compile("|".join(f"({pattern})" for pattern in _KINDS.values()), re.DOTALL)
_CLITIC, _ELIDED, _THOUSANDS, _SHORT_NUMBER, _NUMBER, _SCALE, _CURRENCY, _WORD, _ = range(1, 10)

_UNSAID = re.compile(r"<.*>|&#?\w+;|%\w|.*(?:://|www\.|\w@\w|_).*")  # Markup, addresses and code
_MOST_JOINS = 4  # To one token, as in `o 'neil 's`
_REMEMBERED_TOKENS = 1 << 19


def as_spoken(corpus: Corpus, language: str, alphabet: str, spells_numbers: bool) -> Corpus:
    """Rewrite a corpus as spoken words. An empty `alphabet` allows letters and the apostrophe."""
    speaker = _speaker(language, alphabet, spells_numbers)
    words, tokens = corpus.vocabulary.words(), corpus.tokens.copy()
    kinds = np.array([*map(speaker.kind, words)], np.uint8)[tokens]
    before = np.where(sentence_starts(corpus), 0, np.roll(kinds, 1))

    joins = np.zeros((len(_KINDS) + 1,) * 2, np.bool_)  # By the kinds of two neighbours
    joins[[_WORD, _CLITIC, _SCALE, _SHORT_NUMBER, _NUMBER], _CLITIC] = True
    joins[_ELIDED, [_WORD, _ELIDED]] = True
    joins[[_SHORT_NUMBER, _THOUSANDS], _THOUSANDS] = speaker.numerals.point == ","  # As in `1 000`
    _join(words, tokens, np.flatnonzero(joins.ravel()[before * len(joins) + kinds]))
    _name_currencies(words, tokens, kinds, before, speaker.numerals.signs)
    said = [speaker.say(word) for word in words[len(MARKERS) :]]
    return rewritten(replace(corpus, tokens=tokens), said).compacted()


def _join(words: list[str], tokens: NDArray[np.int32], at: NDArray[np.intp]) -> None:
    """Move the tokens `at` into those before them, which become new `words`."""
    nothing = len(words)
    words.append("")
    is_first = np.diff(at, prepend=-1) > 1
    heads = at[is_first][np.cumsum(is_first) - 1] - 1
    for step in range(1, _MOST_JOINS + 1):
        chosen = heads[at - heads == step]
        pairs = tokens[chosen].astype(np.int64) << 32 | tokens[chosen + step]
        pairs, which = np.unique(pairs, return_inverse=True)
        tokens[chosen], tokens[chosen + step] = len(words) + which, nothing
        words += [words[pair >> 32] + words[pair & 0xFFFFFFFF] for pair in pairs.tolist()]


def _name_currencies(
    words: list[str],
    tokens: NDArray[np.int32],
    kinds: NDArray[np.uint8],
    before: NDArray[np.uint8],
    names: dict[str, str],
) -> None:
    """A sign beside an amount is said after it. Any other, such as a shell's prompt, is not."""
    numbers = _THOUSANDS, _SHORT_NUMBER, _NUMBER
    ids = {sign: len(words) + index for index, sign in enumerate(CURRENCIES)}
    words += [names.get(sign, "") for sign in CURRENCIES]
    for at in np.flatnonzero(kinds == _CURRENCY).tolist():
        end = at
        for wanted in (numbers, (_SCALE,)):
            if not (end + 1 < len(kinds) and before[end + 1] and kinds[end + 1] in wanted):
                break
            end += 1
        if end > at or before[at] in numbers:
            tokens[at : end + 1] = *tokens[at + 1 : end + 1], ids[words[tokens[at]]]


class _Speaker:
    def __init__(self, language: str, alphabet: str, spells_numbers: bool) -> None:
        self.numerals = Numerals(language if spells_numbers else languages.UNDETERMINED)
        self.alphabet = alphabet
        self.marks = {"'": "'", "-": "-" if "-" in alphabet else " "}
        if alphabet and "'" not in alphabet:
            self.marks["'"] = " " if languages.language(language).elides else ""
        remembered = lru_cache(_REMEMBERED_TOKENS)
        self.say, self.kind = remembered(self._say), remembered(self._kind)
        self.letter, self.in_alphabet = cache(self._letter), cache(self._in_alphabet)

    def _kind(self, token: str) -> int:
        match = _KIND.fullmatch(token)
        return (match and match.lastindex) or 0

    def _say(self, token: str) -> tuple[str, ...]:
        if len(token) > LONGEST_TOKEN:
            return ()
        if not token.isalpha():
            if _UNSAID.fullmatch(token):
                return ()
            token = (
                self.numerals.signs.get(token, "")
                if token in ("%", "&")
                else self.numerals.say(token)
            )
            token = "".join(map(self.letter, token))
        return tuple(filter(None, (self._spelt(word.strip("'-")) for word in token.split())))

    def _letter(self, character: str) -> str:
        is_letter = unicodedata.category(character)[0] in "LM"
        return character if is_letter else self.marks.get(character, " ")

    def _spelt(self, word: str) -> str:
        """Spell a word in the alphabet, without accents if need be, or else return nothing."""
        if not self.alphabet or not word.strip(self.alphabet):
            return word
        letters = [*map(self.in_alphabet, word)]
        return "".join(letters) if all(letters) else ""

    def _in_alphabet(self, character: str) -> str:
        decomposed = unicodedata.normalize("NFKD", character)
        for form in (character, "".join(c for c in decomposed if not unicodedata.combining(c))):
            for cased in (form, form.lower(), form.upper(), form.casefold()):
                if not cased.strip(self.alphabet):
                    return cased
        return ""


_speaker = lru_cache(4)(_Speaker)
