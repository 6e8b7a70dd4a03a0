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

    def link(sources: range, wanted: str) -> None:
        goal = sources[0] * len(keys) / len(source)
        alike = [j for j in free if _is_alike(keys[j], wanted.lower())]
        if alike:
            free.remove(best := min(alike, key=lambda j: (abs(j - goal), j)))
            for i in sources:
                linked.setdefault(i, []).append(best)

    for i, (_, word) in enumerate(source):
        if word.startswith("\ufffc"):
            link(range(i, i + 1), word)
    for phrase, start, stop in _stretches(segment):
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
            for word in filter(str.isalnum, hint):
                link(sources, word)
    for i, (_, word) in enumerate(source):
        if i not in linked:
            link(range(i, i + 1), word)
    # The other words are taken to keep their relative position.
    rest, lone = sorted(free), [i for i in range(len(source)) if i not in linked]
    steps = max(len(rest), len(lone)) if rest and lone else 0
    links = [(i, j) for i, targets in linked.items() for j in targets]
    links += [(lone[k * len(lone) // steps], rest[k * len(rest) // steps]) for k in range(steps)]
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
