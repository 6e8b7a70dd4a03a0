"""Joins tokens into text with the spacing of its language."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence

from topoglot.text.languages import UNSPACED_LETTERS, Language
from topoglot.text.languages import language as rules_of
from topoglot.text.marks import ESCAPED_MARKERS, JOINER, SPACE_IN_TAG

_UNESCAPED = {escaped: marker for marker, escaped in ESCAPED_MARKERS.items()} | {JOINER: "-"}
_SPACED_IN_FRENCH = frozenset(";:!?%")
_CLOSES = frozenset([*".,)]}®™°/\\", "...", JOINER])
_OPENS = frozenset([*"([{¿¡/\\#", JOINER])
_CURRENCIES = frozenset("$£¥€")
# These follow the hyphen in "Ein- und Ausgang".
_AFTER_HALF_A_WORD = [",", "und", "oder", "bzw.", "sowie"]
_CLITIC = re.compile(r"'\w")
_ELISION = re.compile(r"\w+'")
_OPENING_TAG = re.compile(r"<\w.*(?<!/)>")


def detokenize(words: Sequence[str], language: str = "en") -> str:
    """Undo tokenising, as far as spacing can be told from the tokens.

    Args:
        words: The tokens of one line.
        language: A tag such as `de` or `fr-CA`, which decides the spacing around punctuation.

    Returns:
        The line as text. Its letter case is that of the tokens.
    """
    gaps = spacing(words, language)
    return "".join(gap + written(word) for gap, word in zip(gaps, words, strict=True))


def written(word: str) -> str:
    """Return a token without the spellings that only the tokenizer uses."""
    word = _UNESCAPED.get(word, word)
    return word.replace(SPACE_IN_TAG, " ") if word[:1] == "<" else word


def spacing(words: Sequence[str], language: str) -> list[str]:
    """Return what stands before each token, which is a space or nothing."""
    rules = rules_of(language)
    closes, opens = _CLOSES, _OPENS
    if not rules.spaces_punctuation:
        opening, closing = "»«" if rules.guillemets_point_in else "«»"
        closes, opens = closes | _SPACED_IN_FRENCH | {closing}, opens | {opening}
    words = [_UNESCAPED.get(word, word) if word != JOINER else word for word in words]
    gaps: list[str] = []
    places: dict[str, list[int]] = {}  # These are the positions of quotation marks and end tags.
    for i, word in enumerate(words):
        if word in ('"', "'") or word.startswith("</"):
            places.setdefault(word, []).append(i)
    open_quotes: set[str] = set()
    glued = True  # The previous token takes no space after it.
    for i, word in enumerate(words):
        if word.isalnum() and word < "\u0e00":
            gaps.append("" if glued else " ")
            glued = False
            continue
        previous, following = words[i - 1] if i else "", words[i + 1 : i + 2]
        left = word in closes or word.startswith("</") or bool(_CLITIC.match(word))
        right = word in opens
        if word in ('"', "'"):
            left = _closes_quote(words, i, places[word], word in open_quotes, rules)
            right = not left
            open_quotes = open_quotes - {word} if left else open_quotes | {word}
        elif word == "-" and rules.splits_hyphens and previous[-1:].isalpha():
            left = "".join(following) in _AFTER_HALF_A_WORD
        elif word in _CURRENCIES:
            right = bool(following) and following[0][:1].isdigit()
        elif _OPENING_TAG.fullmatch(word):
            end_tag = f"</{re.split(f'[>{SPACE_IN_TAG}]', word[1:])[0]}>"
            right = places.get(end_tag, [0])[-1] > i
        elif rules.elides and not rules.elides_before_space and _ELISION.fullmatch(word):
            right = True
        elif _is_wide(word) and _is_wide(previous):
            left = True
        gaps.append("" if glued or left else " ")
        glued = right
    return gaps


def _closes_quote(
    words: Sequence[str], at: int, places: list[int], is_open: bool, rules: Language
) -> bool:
    """Whether a straight quotation mark leans left. A line may start or end inside a quotation."""
    previous, later = words[at - 1] if at else "", bisect_right(places, at)
    if not previous or previous in ("(", "["):
        return False
    if is_open or at + 1 == len(words) or words[at + 1] in (",", ".", ";", ":", ")", "?", "!"):
        return True
    has_partner = (len(places) - later) % 2 == 1
    if words[at] == "'" and previous.endswith("s") and rules.possessive_apostrophe:
        return not has_partner or words[places[later] - 1].endswith("s")
    return not has_partner and previous in (",", ".", "?", "!")


def _is_wide(word: str) -> bool:
    """Whether the token is in a script that is written without spaces."""
    if word >= "\u0e00" and any(low <= ord(word[0]) <= high for low, high in UNSPACED_LETTERS):
        return True
    return (
        word >= "\u3000"
        and not "\uac00" <= word < "\ud7b0"
        and (unicodedata.east_asian_width(word[0]) in "WF" and word < "\U0001f000")
    )
