"""Puts markup into a translation that came without word links, from a memory or a neural model."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from topoglot.translate.engine import Segment
from topoglot.translate.markup import place_tags, tags_of, with_tags
from topoglot.translate.parts import Parts, Placed
from topoglot.translate.protection.finding import hidden

_WORD = re.compile(r"\w+(?:['’-]\w+)*|\S")
_ALIKE = 0.7
_SHORT = 3
_LONGEST_PHRASE = 60  # A longer stretch is placed well enough by its position.


def without_markup(segment: Segment) -> str:
    """Return the words of a segment, with one space wherever it has any."""
    pieces, cursor = [], 0
    for start, stop, kind, _ in segment.spans:
        if kind == "markup":
            around = segment.text[start - 1 : start] + segment.text[stop : stop + 1]
            parts_words = segment.text.endswith("/>", 0, stop) and around.isalnum()
            pieces.append(segment.text[cursor:start] + " " * parts_words)
            cursor = stop
    return " ".join("".join([*pieces, segment.text[cursor:]]).split())


def marked_phrases(segment: Segment) -> list[str]:
    """Return the short stretches of plain text that lie between the first tag and the last."""
    return [phrase for phrase, _, _ in _stretches(segment)]


def unplaced_phrases(
    segment: Segment, translation: str, hints: Mapping[str, str]
) -> Iterator[tuple[str, int, int]]:
    """Yield each phrase that a pair of tags encloses, unless its hint shows where it has gone."""
    words = f" {' '.join(_WORD.findall(translation.lower()))} "
    whole = without_markup(segment)
    for phrase, start, stop in _enclosed(segment):
        hint = " ".join(_WORD.findall(hints.get(phrase, "").lower()))
        if phrase != whole and f" {hint} " not in words:
            yield phrase, start, stop


def _enclosed(segment: Segment) -> list[tuple[str, int, int]]:
    closing = {span.start for span in segment.spans if segment.text.startswith("</", span.start)}
    opened = {s.stop for s in segment.spans if s.kind == "markup" and s.start not in closing}
    return [each for each in _stretches(segment) if each[1] in opened and each[2] in closing]


def _stretches(segment: Segment) -> Iterator[tuple[str, int, int]]:
    tags = [index for index, span in enumerate(segment.spans) if span.kind == "markup"]
    for left, right in pairwise(segment.spans[tags[0] : tags[-1] + 1] if tags else ()):
        phrase = " ".join(segment.text[left.stop : right.start].split())
        if len(phrase) <= _LONGEST_PHRASE and any(map(str.isalpha, phrase)):
            yield phrase, left.stop, right.start


def with_markup(segment: Segment, parts: Parts, hints: Mapping[str, str]) -> Parts:
    """Return the translation with the segment's tags around the words that seem to match.

    Args:
        segment: The source.
        parts: Its translation, with every span but the markup.
        hints: A translation of each of `marked_phrases`, made on its own.
    """
    spans, text = segment.spans, hidden(segment)
    found = [(m.start(), m[0]) for m in _WORD.finditer(text) if m[0] != "\ufffc"]
    source = sorted(
        found + [(s.start, f"\ufffc{i}") for i, s in enumerate(spans) if s.kind != "markup"]
    )
    starts = [start for start, _ in source]
    words, gaps, keys = _words(parts)

    free, linked = set(range(len(keys))), dict[int, list[int]]()

    def link(sources: range, wanted: str, may_be_part: bool = False) -> None:
        goal = sources[0] * len(keys) / len(source)
        alike = [j for j in free if _is_alike(keys[j], wanted.lower())]
        if not alike and may_be_part and len(wanted) >= _SHORT:
            alike = [j for j in free if keys[j].endswith(wanted)]  # As `schalten` in `ausschalten`.
        if alike:
            free.remove(best := min(alike, key=lambda j: (abs(j - goal), j)))
            for i in sources:
                linked.setdefault(i, []).append(best)

    for i, (_, word) in enumerate(source):
        if word.startswith("\ufffc"):
            link(range(i, i + 1), word)
    # What a pair of tags encloses chooses its words before the text between the pairs does.
    for phrase, start, stop in dict.fromkeys([*_enclosed(segment), *_stretches(segment)]):
        sources = range(bisect_left(starts, start), bisect_left(starts, stop))
        hint = _WORD.findall(hints.get(phrase, "").lower())
        runs = (range(j, j + len(hint)) for j in sorted(free) if keys[j : j + len(hint)] == hint)
        if not sources or not hint:
            continue
        if whole := [run for run in runs if free.issuperset(run)]:
            run = min(whole, key=lambda run: abs(run[0] - sources[0] * len(keys) / len(source)))
            free.difference_update(run)
            for i in sources:
                linked.setdefault(i, []).extend(run)
        else:
            # A short word, such as an article, may well belong to another part of the sentence.
            for word in [w for w in hint if len(w) > _SHORT] or filter(str.isalnum, hint):
                link(sources, word, may_be_part=True)
    for i, (_, word) in enumerate(source):
        if i not in linked:
            link(range(i, i + 1), word)
    # The other words are taken to keep their relative position. No word becomes punctuation.
    rest = [j for j in sorted(free) if keys[j][0].isalnum()]
    lone = [i for i, (_, word) in enumerate(source) if i not in linked and word[0].isalnum()]
    steps = max(len(rest), len(lone)) if rest and lone else 0
    links = [(i, j) for i, targets in linked.items() for j in targets]
    for k in range(steps):
        i, j = lone[k * len(lone) // steps], rest[k * len(rest) // steps]
        if not k or links[-1][0] != i or links[-1][1] == j - 1:  # One word's share has no holes.
            links.append((i, j))
    tags = tags_of(segment, (bisect_left(starts, s.start) for s in spans if s.kind == "markup"))
    placed = place_tags(tags, np.array(links, np.int64).reshape(-1, 2), len(source), len(words))
    return with_tags(words, gaps, placed)


def _words(parts: Parts) -> tuple[list[Parts], list[str], list[str]]:
    """Return a translation's words, the gap before each, and a form of each to compare."""
    words: list[Parts] = []
    gaps, keys, gap = [], [], ""
    for part in parts:
        for piece in (
            [part] if isinstance(part, Placed) else re.findall(rf"\s+|{_WORD.pattern}", part)
        ):
            if isinstance(piece, str) and piece.isspace():
                gap += piece
                continue
            words.append([piece])
            keys.append(piece.lower() if isinstance(piece, str) else f"\ufffc{piece.span}")
            gaps.append(gap)
            gap = ""
    return words, gaps, keys


def _is_alike(first: str, second: str) -> bool:
    if first == second or min(len(first), len(second)) < 4 or first[:3] != second[:3]:
        return first == second
    return first.isalpha() and SequenceMatcher(None, first, second).ratio() >= _ALIKE
