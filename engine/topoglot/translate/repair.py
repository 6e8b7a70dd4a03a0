"""Translates a line by repairing the stored translation of a similar one.

Wherever the two sources differ, both versions are translated alone. The old version's translation
is sought in the stored text, and is replaced with the new one's. If any difference cannot be placed
in this way, there is no repair.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from topoglot.dictionary.memory import NearMatch
from topoglot.dictionary.near_matches import TOKEN
from topoglot.text.negation import loses_negation
from topoglot.translate.checks import failed_checks
from topoglot.translate.engine import Segment
from topoglot.translate.protection.literals import find_literals
from topoglot.translate.results import Candidate

# One difference, as pairs of an old and a new phrase: alone, and with a neighbour on either side.
_Edit = list[tuple[str, str]]

_MOST_EDITS = 4
_NO_SPACE_BEFORE = re.compile(r" |[.,;:!?)](?!\w)")
_CONTEXTS = ((0, 0), (1, 0), (0, 1))


def repaired(
    sources: Sequence[str],
    matches: Sequence[NearMatch],
    translate: Callable[[list[str]], list[Candidate]],
) -> list[Candidate | None]:
    """Return a translation of each source from its match, or None. `translate` gets phrases."""
    edits = [_edits(match.source, source) for source, match in zip(sources, matches, strict=True)]
    pairs = (pair for some in edits for edit in some or () for pair in edit)
    phrases = list(dict.fromkeys(phrase for pair in pairs for phrase in pair if phrase))
    hints = dict(zip(phrases, translate(phrases) if phrases else [], strict=True))
    hints[""] = Candidate("", 0.0)
    return [
        None if some is None else _applied(match, some, hints)
        for match, some in zip(matches, edits, strict=True)
    ]


def is_faithful(segment: Segment, text: str, languages: tuple[str, str]) -> bool:
    """Whether a repair passes every check, holds each protected span, and adds no negation."""
    if failed_checks(segment, text, languages) or _arguments(segment.text) != _arguments(text):
        return False
    if any(span.kind != "term" and span.targets[0] not in text for span in segment.spans):
        return False
    return not loses_negation(text, segment.text, (languages[1], languages[0]))


def _arguments(text: str) -> list[str]:
    return [span.targets[0] for span in find_literals(text) if span.kind == "argument"]


def _edits(old: str, new: str) -> list[_Edit] | None:
    """Return the differences between two sources, unless there are too many."""
    before, after = list(TOKEN.finditer(old)), list(TOKEN.finditer(new))
    matcher = SequenceMatcher(None, [m[0] for m in before], [m[0] for m in after], False)
    edits = [
        [
            (_phrase(before, i - left, j + right), _phrase(after, k - left, m + right))
            for left, right in _CONTEXTS
        ]
        for kind, i, j, k, m in matcher.get_opcodes()
        if kind != "equal"
    ]
    return edits if len(edits) <= _MOST_EDITS else None


def _phrase(tokens: list[re.Match[str]], start: int, stop: int) -> str:
    own = tokens[max(start, 0) : stop]
    return own[0].string[own[0].start() : own[-1].end()] if own else ""


def _applied(
    match: NearMatch, edits: list[_Edit], hints: Mapping[str, Candidate]
) -> Candidate | None:
    text, changes, unknown = match.target, list[tuple[int, int, str]](), list[str]()
    for edit in edits:
        for old, new in edit:
            sought, written = (_as_phrase(hints[phrase].text, phrase) for phrase in (old, new))
            if len(places := _places(sought, text)) != 1 or (new and not written):
                continue
            start, stop = places[0]
            if any(start < b and a < stop for a, b, _ in changes):
                continue
            # A part of a compound such as `Windows-Spiel` can only give way to a word of its kind.
            is_part = "-" in text[max(start - 1, 0) : start] + text[stop : stop + 1]
            if is_part and (not written or written[0].islower() != text[start].islower()):
                continue
            if start == 0 and text[0].isupper() and not new[:1].islower():
                written = written[:1].upper() + written[1:]
            elif text[start].islower() and sought[0].isupper() and written != new:
                written = written[:1].lower() + written[1:] if written[1:2].islower() else written
            changes.append((start, stop, written))
            unknown += hints[new].unknown
            break
        else:
            return None
    for start, stop, written in sorted(changes, reverse=True):
        text = _joined(_joined(text[:start], written), text[stop:])
    # On the development sets, a stored translation's BLEU is about the square of its similarity.
    trust = match.similarity**2
    return Candidate(text.strip(), 0.0, confidence=trust, unknown=tuple(unknown), is_repair=True)


def _joined(left: str, right: str) -> str:
    """Put one space between words, and none before a closing mark."""
    if left[-1:].isalnum() and right[:1].isalnum():
        return f"{left} {right}"
    return (left.removesuffix(" ") if _NO_SPACE_BEFORE.match(right) else left) + right


def _as_phrase(translation: str, source: str) -> str:
    """An engine may end a phrase as if it were a sentence."""
    return translation.strip() if source.endswith(".") else translation.strip().removesuffix(".")


def _places(phrase: str, text: str) -> list[tuple[int, int]]:
    if not phrase:
        return []
    start, end = r"(?<!\w)" * phrase[0].isalnum(), r"(?!\w)" * phrase[-1].isalnum()
    return [m.span() for m in re.finditer(start + re.escape(phrase) + end, text, re.IGNORECASE)]
