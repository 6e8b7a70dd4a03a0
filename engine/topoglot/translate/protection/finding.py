"""Gathers the protected spans of a document's segments."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from topoglot.translate.engine import Segment, Span
from topoglot.translate.protection.literals import find_literals, find_metavariables, grouped
from topoglot.translate.protection.names import Classifier, find_names
from topoglot.translate.protection.quantities import find_quantities

_HIDDEN = "\ufffc"  # This covers the spans that a document has marked, while others are sought.


def hidden(segment: Segment) -> str:
    """Return the text with its spans covered, character for character."""
    pieces, cursor = [], 0
    for start, stop, *_ in segment.spans:
        pieces += [segment.text[cursor:start], _HIDDEN * (stop - start)]
        cursor = stop
    return "".join([*pieces, segment.text[cursor:]])


def protected(
    segments: Sequence[Segment],
    languages: tuple[str, str],
    terms: Sequence[Sequence[Span]],
    classify: Classifier | None,
) -> list[Segment]:
    """Add spans to those that the segments have.

    Where spans overlap, the document's own come first, and then tags and placeholders, the
    glossary's `terms`, code, numbers and names. A term or a number wins over code that it
    holds, as `25 m²` does.
    """
    texts = list(map(hidden, segments))
    result = []
    for segment, text, own_terms, names in zip(
        segments, texts, terms, find_names(texts, languages, classify), strict=True
    ):
        literals = find_literals(text)
        quantities = list(find_quantities(text, languages))
        for covering in filter(
            None, (with_spans([], own_terms), [q for q in quantities if q.targets[0][-1] in "²³"])
        ):
            literals = [s for s in literals if s.kind != "code" or not _lies_within(s, covering)]
        spans = with_spans(segment.spans, grouped(text, literals))
        for more in (
            own_terms,
            find_metavariables(text, literals),
            quantities,
            names,
        ):
            spans = with_spans(spans, more)
        result.append(Segment(segment.text, spans))
    return result


def with_spans(spans: Sequence[Span], more: Iterable[Span]) -> list[Span]:
    """Return the spans with each of `more` that overlaps none before it."""
    added: list[Span] = []
    for span in sorted(more, key=lambda span: (span.start, -span.stop)):
        following = bisect_right(spans, span.start, key=lambda other: other.stop)
        is_free = following == len(spans) or spans[following].start >= span.stop
        if is_free and (not added or added[-1].stop <= span.start):
            added.append(span)
    return sorted([*spans, *added])


def _lies_within(span: Span, others: Sequence[Span]) -> bool:
    before = bisect_right(others, span.start, key=lambda other: other.start) - 1
    return before >= 0 and others[before].stop >= span.stop
