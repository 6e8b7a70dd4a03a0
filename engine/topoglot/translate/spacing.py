"""Decides the spaces of a translation from the target language's rules and from the source.

A word that was carried over is *anchored* to its position in the source, and what stood around it
there counts for more than the rules. That keeps `file(s)`, `5"` and `%dx%d` as they were written.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from topoglot.text.detokenizer import spacing
from topoglot.text.languages import language
from topoglot.text.marks import JOINER

_GROUP = re.compile(r"[0-9]{3}(?![0-9])")
_SENTENCE_MARKS = frozenset([*".,;:!?", "..."])
_PLACED_BY_RULE = frozenset([*"%$£¥€«»", JOINER])  # Languages differ on their side and spacing.


class Word(NamedTuple):
    """A token of the translation, or all the tokens of one protected span."""

    token: str
    first: int = -1  # This and `stop` give its words in the source, if it is anchored.
    stop: int = -1
    span: int = -1


def anchored(words: list[Word], source: Sequence[str], in_span: Sequence[bool]) -> list[Word]:
    """Anchor each token that both sides have equally often, the first to the first, and so on."""
    theirs: dict[str, list[int]] = {}
    ours: dict[str, list[int]] = {}
    for position, token in enumerate(source):
        if not in_span[position]:
            theirs.setdefault(token, []).append(position)
    for position, word in enumerate(words):
        if word.span < 0 and word.token in theirs:
            ours.setdefault(word.token, []).append(position)
    result = words.copy()
    for token, positions in ours.items():
        if len(positions) == len(theirs[token]):
            for position, first in zip(positions, theirs[token], strict=True):
                result[position] = Word(token, first, first + 1)
    return result


def gaps_before(
    words: Sequence[Word],
    cased: Sequence[str],
    source: Sequence[str],
    in_span: Sequence[bool],
    touching: Sequence[bool],
    languages: tuple[str, str],
) -> list[str]:
    """Return what stands before each word. `touching` tells which source words had no space."""
    theirs, ours = (language(tag) for tag in languages)
    gaps = spacing([word.token for word in words], languages[1])

    def is_word(position: int) -> bool:
        return 0 <= position < len(source) and (in_span[position] or source[position][0].isalnum())

    def beside_word(symbol: Word, side: int) -> str | None:
        """Return the gap on one side of a symbol, -1 or 1, if the source settles it."""
        if symbol.first < 0 or symbol.token in _PLACED_BY_RULE:
            return None
        at = symbol.first
        if symbol.token in _SENTENCE_MARKS:
            inside = touching[at] and touching[at + 1] and is_word(at - 1) and is_word(at + 1)
            return "" if inside else None
        if touching[at + (side > 0)]:
            return "" if is_word(at + side) else None
        return None if theirs.spaces_punctuation or symbol.token == "'" else " "

    for index in range(1, len(words)):
        left, right = words[index - 1], words[index]
        are_neighbours = 0 <= left.stop == right.first
        if cased[index - 1][-1:].isdigit() and _GROUP.match(cased[index]) and not are_neighbours:
            gaps[index] = ", "  # Reordering must not make `342 344` of two numbers.
            continue
        if left.first < 0 and right.first < 0:
            continue
        are_words = [word.span >= 0 or word.token[0].isalnum() for word in (left, right)]
        gap = None
        if are_neighbours:
            spaced_by_rule = ours.spaces_punctuation and right.token in ";:!?%"
            if touching[right.first]:
                gap = None if spaced_by_rule and not touching[right.stop] else ""
            elif left.token in "\"'" or right.token in "\"'":
                gap = None if theirs.spaces_punctuation else " "
        elif 0 <= left.stop == right.first - 1 and source[left.stop] == JOINER:
            gap = None if cased[index][0].islower() else "-"  # A name keeps its hyphen.
        if gap is None and are_words[0] != are_words[1]:
            gap = beside_word(right, -1) if are_words[0] else beside_word(left, 1)
        if gap is not None:
            gaps[index] = gap
    return gaps
