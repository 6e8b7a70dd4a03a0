"""Segments with protected spans, as the tokens and the requirements that the decoder takes."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from topoglot.adapt.source import SourceLine, SourceText
from topoglot.mt.required import Requirement, Words
from topoglot.mt.system import System
from topoglot.text.languages import Language, language
from topoglot.translate.engine import WORDLIKE, Segment, Span

GLUE = "\v"  # The tokenizer takes this for a space, but it stands where the source had none.
_STAND_IN = "%s"  # A system that was trained on software knows what surrounds this word.
_ONE_TOKEN = re.compile(r"%[a-zA-Z0-9]{1,2}|[a-zA-Z][a-zA-Z0-9]*")


class Range(NamedTuple):
    """The characters that stand for a span in the text that is tokenised."""

    start: int
    stop: int
    targets: tuple[str, ...]  # These are what the language models see of its translations.


@dataclass(frozen=True, eq=False)
class PhraseInput:
    segments: Sequence[Segment]
    source: SourceText
    ranges: list[list[Range]]  # These are by line, and then by span.
    tokens: dict[str, Words]  # These are the target tokens of every text in `Range.targets`.

    @classmethod
    def prepare(cls, segments: Sequence[Segment], system: System) -> "PhraseInput":
        tokenizer = system.source_tokenizer
        rules = None if tokenizer.pretokenized else language(tokenizer.language)
        masked = [_masked(segment, rules) for segment in segments]
        ranges = [found for _, found in masked]
        whole = [(line, *each[:2]) for line, found in enumerate(ranges) for each in found]
        source = SourceText.prepare([text for text, _ in masked], tokenizer, whole=whole)
        targets = list({text: 0 for found in ranges for each in found for text in each.targets})
        tokens = {}
        if targets:
            encoded = system.target_tokenizer.encode(targets)
            words, ids = encoded.vocabulary.words(), encoded.tokens.tolist()
            for text, (a, b) in zip(
                targets, pairwise(encoded.sentence_offsets.tolist()), strict=True
            ):
                tokens[text] = tuple(words[id_] for id_ in ids[a:b]) or (_STAND_IN,)
        return cls(segments, source, ranges, tokens)

    def take_lines(self, start: int, stop: int) -> "PhraseInput":
        source = self.source.take_lines(start, stop)
        return PhraseInput(self.segments[start:stop], source, self.ranges[start:stop], self.tokens)

    def words_of_spans(self, line: int) -> list[tuple[int, int]]:
        """Return the first word of each span and the word after it. Markup holds no word."""
        starts = self.source.lines[line].starts
        return [(bisect_left(starts, a), bisect_left(starts, b)) for a, b, _ in self.ranges[line]]

    def requirements(self) -> list[Requirement]:
        found, position = [], 0
        for index, (line, ranges) in enumerate(zip(self.source.lines, self.ranges, strict=True)):
            for (first, stop), each in zip(self.words_of_spans(index), ranges, strict=True):
                if first < stop:
                    targets = tuple(map(self.tokens.__getitem__, each.targets))
                    found.append(Requirement(position + first, stop - first, targets))
            position += len(line.words)
        return found

    def fields(self, line: int) -> list[int]:
        """Return, for each word, which whitespace-separated field of the segment holds it."""
        segment, own = self.segments[line], self.source.lines[line]
        pairs = [
            (0, 0),
            *((r.stop, s.stop) for r, s in zip(self.ranges[line], segment.spans, strict=True)),
        ]
        starts, fields = field_starts(segment.text), []
        for start in own.starts:
            ours, theirs = pairs[bisect_right(pairs, start, key=lambda pair: pair[0]) - 1]
            at = theirs + start - ours - own.text.count(GLUE, ours, start)
            fields.append(bisect_right(starts, at) - 1)
        return fields


def field_starts(text: str) -> list[int]:
    return [found.start() for found in re.finditer(r"\S+", text)]


def touching(line: SourceLine) -> list[bool]:
    """Return whether each word follows the one before it without a space."""
    stops = [start + len(word) for start, word in zip(line.starts, line.spellings, strict=True)]
    pairs = zip(stops, line.starts[1:], strict=False)
    return [False, *(a == b or not line.text[a:b].strip(GLUE) for a, b in pairs), False]


def _masked(segment: Segment, rules: Language | None) -> tuple[str, list[Range]]:
    """Take markup out, make each piece of code one word, and end a token at each span's edge.

    Without `rules`, the text is already tokenised.
    """

    def plain(part: str) -> str:
        if rules is None:
            return part
        if not rules.spaces_punctuation:  # Few systems have seen these rarer quotation marks.
            part = part.replace("«", '"').replace("»", '"')
        return part.replace(GLUE, " ").replace("<", "<" + GLUE)

    text, pieces, ranges, cursor, size = segment.text, [], [], 0, 0
    for span in segment.spans:
        inner, targets = text[span.start : span.stop], span.targets
        if span.kind == "markup":
            inner, targets = "", ()
        elif span.kind not in WORDLIKE:
            inner = inner if _ONE_TOKEN.fullmatch(inner) else _STAND_IN
            targets = (inner,)
        left, right = _edges(text, span, rules)
        before, inner = plain(text[cursor : span.start]) + left, plain(inner)
        ranges.append(Range(size + len(before), size + len(before) + len(inner), targets))
        pieces += [before, inner, right]
        cursor, size = span.stop, ranges[-1].stop + len(right)
    return "".join([*pieces, plain(text[cursor:])]), ranges


def _edges(text: str, span: Span, rules: Language | None) -> tuple[str, str]:
    """Separate a span from its neighbours, unless the tokenizer has its own token for the joint."""
    left, right = text[max(span.start - 2, 0) : span.start], text[span.stop : span.stop + 2]
    joins_left = joins_right = False
    if rules and span.kind in ("name", "term"):
        if rules.splits_hyphens:
            joins_left = left[:1].isalpha() and left[1:] == "-" and text[span.start].isalpha()
            joins_right = right[:1] == "-" and right[1:].isalpha() and text[span.stop - 1].isalpha()
        if rules.elides:
            joins_left |= left[:1].isalpha() and left[1:] in ("'", "’")
        else:
            joins_right |= right[:1] in ("'", "’")
    return (
        "" if joins_left or not left[-1:].strip() else GLUE,
        "" if joins_right or not right[:1].strip() else GLUE,
    )
