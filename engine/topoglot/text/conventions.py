"""Mends what copying words from one language into another leaves wrong in the output."""

import re
from collections.abc import Sequence

from topoglot.text.languages import language

_SWAPPED_MARKS = str.maketrans(".,", ",.")
# A number or a range, which may carry a unit; never a date, a version or part of an address.
_QUANTITY = re.compile(r"(\d[\d.,]*)(?:-(\d[\d.,]*))?[^\W\d]*")
_WITH_COMMA = re.compile(r"\d+,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_WITH_POINT = re.compile(r"0\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_WITH_POINT_AND_UNIT = re.compile(rf"\d+\.\d+|{_WITH_POINT.pattern}")  # Else it may be a section.
_UNITS = "% $ € £ per percent million billion mg g kg ml l mm cm m km"

_VOWEL_SOUND = re.compile(r"(?!eu|ew|once|one\b|one-)[aeio][a-z]|un[^ai]|u[lmpr][^aeiou]")
# After these, "a" is likelier a label than an article: "point a and b", "vitamin a is".
_FOLLOWS_A_LABEL = "also an and are as at if in into is it of on or"


def with_paired_quotes(words: list[str]) -> list[str]:
    """Separate phrases translate the two ends of a quotation, and may choose different marks."""
    if words.count('"') % 2 == 0 or words.count("'") != 1:
        return words
    at = words.index("'")
    before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
    may_be_possessive = after == "s" or (before.endswith("s") and after.isalpha())
    return words if may_be_possessive else [*words[:at], '"', *words[at + 1 :]]


def localised(words: list[str], source: Sequence[str], languages: tuple[str, str]) -> list[str]:
    """One line's words, of which those that stand in `source` may have been copied from it."""
    words = words.copy()
    theirs, ours = (language(tag).decimal_mark for tag in languages)
    has_an = language(languages[1]).an_before_vowel
    for i, word in enumerate(words):
        if word[:1].isdigit():
            if theirs and ours and theirs != ours and word.lower() in source:
                words[i] = _with_other_marks(source, source.index(word.lower()), word, theirs)
        elif word[:1] == "'":
            # A word that French rules split keeps an apostrophe, which the clitic repeats.
            if i and word[1:] and words[i - 1][1:].endswith("'"):
                words[i - 1] = words[i - 1][:-1]
        elif has_an and (word == "a" or (word == "A" and not i)) and i + 1 < len(words):
            following = words[i + 1]
            if _VOWEL_SOUND.match(following) and following not in _FOLLOWS_A_LABEL.split():
                words[i] += "n"
    return words


def _with_other_marks(source: Sequence[str], position: int, word: str, mark: str) -> str:
    """Exchange commas and points, if each number in the word plainly follows the source's rule."""
    if not (quantity := _QUANTITY.fullmatch(word)):
        return word
    around = {*source[max(position - 1, 0) : position + 2]}
    has_unit = not around.isdisjoint(_UNITS.split())
    pattern = _WITH_COMMA if mark == "," else _WITH_POINT_AND_UNIT if has_unit else _WITH_POINT
    numbers = filter(None, quantity.groups())
    if all(number.isdigit() or pattern.fullmatch(number) for number in numbers):
        return word.translate(_SWAPPED_MARKS)
    return word
