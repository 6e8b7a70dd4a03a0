"""Undoing damage to text before it is tokenised: wrong encodings and split words."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from topoglot.text.cleaning.rules import TokenRepair
from topoglot.text.languages import language

# Zero-width joiners stay: they are part of spelling in Persian, Indic scripts and emoji.
_INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd]"
)
_MOJIBAKE = re.compile("â[€„‚\x80\x82\x84].|[Â-Å][^\0-\x7f]")
_AFTER_WORDS = "”“’»«…\xa0"

# It starts with the literal, which makes the search fast.
_SPLIT = re.compile(r"- (?<=[^\W\d_]{2}- )([^\W\d_]+)(?![\w.]*-)")
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_CONJUNCTIONS = """
aber als am an auch auf bei beziehungsweise bis bzw das dem der des die ein eine im in ins mit nach
nicht noch od oder resp respektive sondern sowie statt u und versus vom von vor vs wie zu zum zur
and or nor to et ou of
"""
_AFTER_SHARED_ENDING = frozenset(_CONJUNCTIONS.split())  # As in "Ein- und Ausgang".
_REACH = 5000  # Characters within which the whole word is sought.


def clean_text(text: str, steps: Collection[TokenRepair]) -> str:
    """Apply those of the named rules that come before tokenising. No line is added or removed."""
    if TokenRepair.ENCODING in steps and not text.isascii():
        text = unicodedata.normalize("NFC", reread(text))
    if TokenRepair.INVISIBLE in steps:
        text = _INVISIBLE.sub("", text)
    if TokenRepair.SPLIT_WORDS in steps:
        text = rejoined(text, always=True)
    return text


def repaired(text: str, code: str) -> str:
    """Repair a crawl's encoding and split words, as far as is safe in the language `code`."""
    return rejoined(reread(text), always=language(code).splits_hyphens)


def reread(text: str) -> str:
    """Turn "fÃ¼r" into "für": restore Latin letters and punctuation that were read as Latin-1."""
    if text.isascii() or not any(lead in text for lead in "ÂÃÄÅâ"):
        return text

    def restore(match: re.Match[str]) -> str:
        start, end = match.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        ends_word = before.isupper() and match[0][1] in _AFTER_WORDS and not after.isalpha()
        return match[0] if ends_word and len(match[0]) == 2 else _misread().get(match[0], match[0])

    return _MOJIBAKE.sub(restore, text)


def rejoined(text: str, *, always: bool) -> str:
    """Turn "Bewaff- net" into "Bewaffnet".

    Unless `always`, the whole word must stand nearby, so that "long- term" stays.
    """

    def join(match: re.Match[str]) -> str:
        at, second = match.start(), match[1]
        if not second[0].islower() or second in _AFTER_SHARED_ENDING:
            return match[0]
        if always:
            return second
        first = _LAST_WORD.search(text[max(at - 30, 0) : at])
        whole = (first[0].lower() if first else "") + second
        nearby = text[max(at - _REACH, 0) : at + _REACH]
        return second if len(whole) > 6 and whole in nearby else match[0]

    return _SPLIT.sub(join, text)


@cache
def _misread() -> dict[str, str]:
    table = {}
    for character in (*map(chr, range(0xA0, 0x180)), *"–—‘’‚“”„•…€™"):
        utf8 = character.encode()
        windows = (bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in utf8)
        table[utf8.decode("latin-1")] = table["".join(windows)] = character
    return table
