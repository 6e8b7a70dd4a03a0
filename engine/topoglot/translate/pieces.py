"""Cuts a segment into the pieces that are translated apart, and joins their translations.

Indentation, the columns of a table, list marks and line breaks lie between pieces, so they stay as
they are. A very long line is cut too, so that no step's time grows faster than its length.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from topoglot.translate.engine import Segment, Span
from topoglot.translate.parts import Parts, Placed, assembled, parts_of, wrapped
from topoglot.translate.phrase_input import field_starts
from topoglot.translate.protection.finding import hidden
from topoglot.translate.results import Candidate

_LONGEST = 4000  # This is in characters.
_WRAPPED_FROM = 40  # A shorter line was not broken for want of room.
_NO_MONTH = r"(?![ ](?:Jan|Feb|März|Apr|Mai\b|Ju[nl]i|Aug|Sep|Okt|Nov|Dez|Jahrh))"
_BULLET = rf"(?:(?:[-–*•·>]|\#{{1,6}}|\d{{1,2}}[.)]{_NO_MONTH})[ \t]+)"
_NUMBERED_PARAGRAPH = re.compile(r"\d{1,2}\. \w.{60}")  # A shorter line is an item of a list.
_ORNAMENT = "[\u2600-\u27bf\U0001f000-\U0001faff\u200d\ufe0f]"  # These are notes and emoji.
_WALL = re.compile(
    rf"""\A\s*(?:{_BULLET}|\ufffc{{1,200}}:[ ]+|{_ORNAMENT}\s*)*      # What opens a segment
    | (?:(?<!\s)(?:\s*{_ORNAMENT}){{0,20}}\s*)?\Z                    # What closes it
    | (?<!\s)\s*♪\s*                                         # The edge of a song
    | (?<!\s)[^\S\n]*\n\s*{_BULLET}?                           # A line break
    | (?<!\s)(?:[ ]?\t|[ ]{{3}}|(?<![a-zäöüß,])[ ]{{2}})[^\S\n]*  # The space between columns
    """,
    re.VERBOSE,
)
# The frame of a plural or a choice in an ICU message, as in `{n, plural, one {…} other {…}}`.
_ICU_FRAME = re.compile(
    r"\{\w+, *(?:plural|select\w*),(?: *offset:\d+)? *=?\w+ *\{|\} *=?\w+ *\{|\} *\}"
)
_CUTS = [
    re.compile(pattern)
    for pattern in (
        r"(?s).*[.!?][\"“”»)]?(\s+)",
        r"(?s).*\S(\s+)",
        r"(?s).*[^\w\ufffc]()",
        r"(?s).*[^\ufffc]()",
    )
]
_PROTECTED = re.compile("\ufffc+")
_LETTER = re.compile(r"[^\W\d_]")


class Piece(NamedTuple):
    segment: Segment
    start: int  # This is where it begins in the whole segment.
    first_span: int
    breaks: list[tuple[float, str]]  # These are the line breaks inside it, as `wrapped` takes them.

    @property
    def has_words(self) -> bool:
        return _LETTER.search(hidden(self.segment)) is not None


def icu_frame(text: str) -> list[Span]:
    """Return spans for the parts of an ICU message that are not text."""
    found = list(_ICU_FRAME.finditer(text)) if ", plural," in text or ", select" in text else []
    return [Span(*match.span(), "argument", (match[0],)) for match in found]


def pieces_of(segment: Segment, with_number: bool = False) -> list[Piece]:
    """Return the pieces that hold words. The text between them needs no engine.

    `with_number` leaves a numbered paragraph whole, for an engine that can write the number in the
    target's style. The `1.` of an English statute is `(1)` in a German one.
    """
    text, starts, pieces = hidden(segment), [span.start for span in segment.spans], []
    walls = [wall.span() for wall in _WALL.finditer(text) if not _is_soft(text, wall)]
    if with_number and _NUMBERED_PARAGRAPH.match(text):
        walls[0] = 0, 0
    if frames := [
        s[:2] for s in segment.spans if s.kind == "argument" and _ICU_FRAME.fullmatch(s.targets[0])
    ]:
        walls = sorted(walls + frames)
    for (_, after), (before, _) in pairwise(walls):
        for start, stop in _limited(text, after, before):
            first, last = bisect_left(starts, start), bisect_left(starts, stop)
            own = segment.text[start:stop]
            breaks = [
                (found.start() / len(own), found[0])
                for found in re.finditer(r"\n\s*", text[start:stop])
            ]
            spans = segment.spans[first:last]
            if start:
                spans = [Span(a - start, b - start, kind, targets) for a, b, kind, targets in spans]
            piece = Piece(Segment(own.replace("\n", " "), spans), start, first, breaks)
            if piece.has_words:
                pieces.append(piece)
    return pieces


def _is_soft(text: str, wall: re.Match[str]) -> bool:
    """Whether a line break only wraps a sentence."""
    start, stop = wall.span()
    if wall[0].count("\n") != 1 or not wall[0].isspace() or not start or stop == len(text):
        return False
    is_long = "\n" not in text[max(start - _WRAPPED_FROM, 0) : start] and start >= _WRAPPED_FROM
    opens_row = re.match(r"\S{1,30}(?:  |\t)", text[stop : stop + 32])
    goes_on = text[start - 1].isalnum() or text[start - 1] == ","
    return is_long and goes_on and text[stop].islower() and not opens_row


def _limited(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield ranges of at most `_LONGEST` characters, cut between sentences where possible."""
    while stop - start > _LONGEST:
        matches = (pattern.match(text, start, start + _LONGEST) for pattern in _CUTS)
        if cut := next(filter(None, matches), None):
            end, following = cut.span(1)
        else:  # The whole stretch is protected.
            end = following = _PROTECTED.match(text, start, stop).end()  # type: ignore[union-attr]
        yield start, end
        start = following
    if start < stop:
        yield start, stop


def joined(
    segment: Segment, pieces: Sequence[Piece], translations: Sequence[list[Candidate]], count: int
) -> list[Candidate]:
    """Return up to `count` candidates for the whole. Each differs from the best in one piece."""
    if len(pieces) == 1 and pieces[0].segment.text == segment.text:
        return translations[0]
    best = [candidates[0] for candidates in translations]
    changes = sorted(
        (candidates[0].score - candidate.score, index, rank)
        for index, candidates in enumerate(translations)
        for rank, candidate in enumerate(candidates[1:], 1)
    )
    choices = [
        [*best[:i], translations[i][rank], *best[i + 1 :]] for _, i, rank in changes[: count - 1]
    ]
    return [_whole(segment, pieces, chosen) for chosen in [best, *choices]]


def _whole(segment: Segment, pieces: Sequence[Piece], chosen: Sequence[Candidate]) -> Candidate:
    parts: Parts = []
    cursor = span = size = 0
    offsets = []

    def frame(stop: int) -> Parts:
        """Return the text between two pieces, with its spans in their translated form."""
        nonlocal cursor, span
        found: Parts = []
        while span < len(segment.spans) and (own := segment.spans[span]).start < stop:
            found += [segment.text[cursor : own.start], Placed(span, own.targets[0])]
            cursor, span = own.stop, span + 1
        return [*found, segment.text[cursor:stop]]

    for piece, candidate in zip(pieces, chosen, strict=True):
        before = frame(piece.start)
        own = wrapped(parts_of(candidate.text, candidate.places or [], span), piece.breaks)
        offsets.append(size := size + len(assembled(before)[0]))
        size += len(assembled(own)[0])
        parts += before + own
        cursor, span = piece.start + len(piece.segment.text), span + len(piece.segment.spans)
    text, places = assembled(parts + frame(len(segment.text)))

    features: dict[str, list[float]] = {}
    for name, values in (item for c in chosen for item in (c.features or {}).items()):
        features[name] = [
            a + b for a, b in zip(values, features.get(name, [0.0] * len(values)), strict=True)
        ]
    links = None
    if any(candidate.links is not None for candidate in chosen):
        theirs, ours = field_starts(segment.text), field_starts(text)
        links = [
            (i + bisect_right(theirs, piece.start) - 1, j + bisect_right(ours, offset) - 1)
            for piece, candidate, offset in zip(pieces, chosen, offsets, strict=True)
            for i, j in candidate.links or ()
        ]
    sizes = [
        (len(p.segment.text), c.confidence)
        for p, c in zip(pieces, chosen, strict=True)
        if c.confidence is not None
    ]
    confidence = sum(n * value for n, value in sizes) / sum(n for n, _ in sizes) if sizes else None
    unknown = tuple(dict.fromkeys(word for candidate in chosen for word in candidate.unknown))
    score = sum((candidate.score for candidate in chosen), 0.0)
    flags = tuple(dict.fromkeys(flag for candidate in chosen for flag in candidate.flags))
    return Candidate(text, score, features or None, links, confidence, unknown, places, flags)
