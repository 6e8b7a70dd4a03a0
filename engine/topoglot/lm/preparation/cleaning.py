"""Removing the noise of web text (after Bungum 2021, chapter 6). No step adds or removes a line.

These are the steps that a user names and a model stores. A crawl's cleaning is not asked for, so
`topoglot.text.cleaning` shares the repairs but has milder rules for tokens: `that that` stays.
"""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from topoglot.lm.preparation.rewriting import rewritten, sentence_starts, types_of, without
from topoglot.lm.preparation.tokenizer import TokenRepair
from topoglot.text.cleaning.noise import LONGEST_TOKEN
from topoglot.text.cleaning.repair import rejoined, reread
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import MARKERS

# Zero-width joiners stay: they are part of spelling in Persian, Indic scripts and emoji.
_INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd]"
)
_LEADING = re.compile(r"""^(?:[-.,;:!?*"'`´^~=_|/\\()\[\]{}«»‹›“”„‘’‚•·–—…])+(?=[^\W\d_]{2})""")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,']\d+)*")
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"{_DAY}([./-]){_DAY}\1(?:\d\d){{1,2}}|\d{{4}}([./-]){_DAY}\2{_DAY}")


def clean_text(text: str, steps: Collection[TokenRepair]) -> str:
    """The steps that come before tokenising."""
    if TokenRepair.ENCODING in steps and not text.isascii():
        text = unicodedata.normalize("NFC", reread(text))
    if TokenRepair.INVISIBLE in steps:
        text = _INVISIBLE.sub("", text)
    if TokenRepair.SPLIT_WORDS in steps:
        text = rejoined(text, always=True)
    return text


def clean_tokens(corpus: Corpus, steps: Collection[TokenRepair]) -> Corpus:
    """The steps that come after tokenising."""
    if not steps:
        return corpus
    if TokenRepair.REPEATS in steps and len(corpus.tokens):
        is_word = np.array([False] * len(MARKERS) + [word.isalpha() for word in types_of(corpus)])
        repeated = (corpus.tokens == np.roll(corpus.tokens, 1)) & is_word[corpus.tokens]
        corpus = without(corpus, repeated & ~sentence_starts(corpus))
    return rewritten(corpus, [_clean_word(word, steps) for word in types_of(corpus)])


def _clean_word(word: str, steps: Collection[TokenRepair]) -> list[str]:
    if TokenRepair.LONG_TOKENS in steps and len(word) > LONGEST_TOKEN:
        return []
    if word.isalpha():
        return [word]
    if TokenRepair.DATES in steps and _DATE.fullmatch(word):
        return ["@date"]
    if TokenRepair.NUMBERS in steps and _NUMBER.fullmatch(word):
        return ["@card"]
    if TokenRepair.LEADING_PUNCTUATION in steps and word not in ("'ll", "'re", "'ve"):
        return [_LEADING.sub("", word)]
    return [word]
