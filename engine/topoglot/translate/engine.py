"""What the layer around the engines asks of an engine.

The layer reads documents, finds protected spans and glossary terms, consults memories, and checks
the result. An engine only turns segments of raw text into scored candidates.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, Self

from topoglot.errors import InputError

if TYPE_CHECKING:
    from topoglot.adapt.settings import TranslationSettings
    from topoglot.atlas import Atlas
    from topoglot.text.corpus import Corpus
    from topoglot.translate.results import Passage

# A `placeholder` that a program fills by position, as with `%s`, is an `argument`.
# `markup` is a tag or another mark between words, which is no part of the sentence. `code` is an
# option, path, address or identifier. A `term` comes from a glossary.
Kind = Literal["markup", "argument", "placeholder", "code", "number", "name", "term"]
WORDLIKE = ("number", "name", "term")  # An engine may read spans of these kinds as words.

LINE_BREAK = re.compile("[\0\n\v\f\r\x1c-\x1f\x85\u2028\u2029]")


class Span(NamedTuple):
    """Characters of a segment whose translation is already known, and must appear exactly once."""

    start: int
    stop: int
    kind: Kind
    targets: tuple[str, ...]  # The ways to write it. Only a term may have several.


class Segment(NamedTuple):
    """A line or a paragraph of raw text."""

    text: str
    spans: Sequence[Span] = ()  # They are in order and do not overlap.
    draft: str | None = None  # Another engine's translation, to adapt to in place of a draft.

    @classmethod
    def of_line(cls, text: str, draft: str | None = None) -> Segment:
        """Return a line of plain text, without any character that would break it in two."""
        return cls(LINE_BREAK.sub(" ", text), (), draft)


def encoded_sample(atlas: Atlas | None, sample: Iterable[str]) -> Corpus:
    """Return the lines of `Engine.with_sample` as the atlas's tokens, if they can be adapted to."""
    if atlas is None:
        raise InputError("a sample needs an atlas to be placed on", "give --atlas")
    text = atlas.tokenizer.encode_documents(sample)
    if not len(text.tokens):
        raise InputError("the sample is empty", "give some text in the target language")
    return text


class Engine(Protocol):
    """A way of translating. Threads may share one."""

    @property
    def languages(self) -> tuple[str, str]:
        """The tags of the source language and the target language."""

    @property
    def atlas(self) -> Atlas | None:
        """The atlas that the engine adapts with, if any."""

    @property
    def places_spans(self) -> bool:
        """Whether the engine honours `Segment.spans` and reports `Candidate.places`.

        If not, it may ignore the spans. The layer then gives it text with stand-ins, looks for them
        in the output, and asks again in another form for the segments that lost one.
        """

    def with_sample(self, sample: Iterable[str]) -> Self:
        """Return an engine that adapts to these lines in the target language, not to drafts."""

    def translate_segments(
        self,
        segments: Sequence[Segment],
        settings: TranslationSettings,
        context: Sequence[str] = (),
    ) -> list[Passage]:
        """Translate consecutive segments of one document.

        Args:
            segments: Any of them may be empty, or hold many sentences.
            settings: The user's options. An engine ignores those that are meant for another.
            context: More source text of the document, to adapt to but not to translate.

        Returns:
            Passages whose `lines`, taken together, hold at least one candidate for each segment.
        """
