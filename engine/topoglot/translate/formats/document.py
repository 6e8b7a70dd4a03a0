"""A document as a template: the source's own characters, with units of text between them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from topoglot.translate.engine import Kind, Segment, Span
from topoglot.translate.markup import in_their_elements
from topoglot.translate.parts import Parts, assembled, parts_of, wrapped
from topoglot.translate.results import Candidate

Languages = tuple[str, str]
# A function stands for what depends on the languages, such as the number of plural forms.
Template = list["str | Unit | IfDoubtful | Callable[[Languages], Template]"]
# From a translation and the source's characters for each of its spans, to the file's characters.
Writer = Callable[[Parts, Sequence[str]], str]

_LETTER = re.compile(r"[^\W\d_]")


@dataclass(eq=False)
class Unit:
    """Text that is translated as one segment."""

    segment: Segment
    write: Writer
    markup: Sequence[Template] = ()  # These are by span. An attribute in a tag may be a unit too.
    breaks: Sequence[tuple[float, str]] = ()  # These are as `wrapped` takes them.
    original: Template | None = None  # This is written if translating changes nothing.


@dataclass(frozen=True, eq=False)
class IfDoubtful:
    """Characters that depend on whether the translation of one of the units needs a review."""

    units: Sequence[Unit]
    then: str
    otherwise: str


@dataclass(frozen=True, eq=False)
class Document:
    template: Template
    units: list[Unit]
    languages: Languages = ("", "")  # These are the ones that the file states, if any.
    newline: str = "\n"

    def translated(self, candidates: Sequence[Candidate], languages: Languages) -> str:
        """Return the file's text, given a translation of each unit."""
        chosen = dict(zip(self.units, candidates, strict=True))

        def written(template: Template) -> Iterator[str]:
            for item in template:
                if isinstance(item, str):
                    yield item
                elif isinstance(item, IfDoubtful):
                    is_doubtful = any(chosen[unit].needs_review for unit in item.units)
                    yield item.then if is_doubtful else item.otherwise
                elif not isinstance(item, Unit):
                    yield from written(item(languages))
                elif item.original and chosen[item].text.strip() in ("", item.segment.text):
                    yield from written(item.original)
                else:
                    parts = parts_of(chosen[item].text, chosen[item].places or ())
                    parts = in_their_elements(item.segment, parts)
                    markup = ["".join(written(each)) for each in item.markup]
                    yield item.write(wrapped(parts_of(*assembled(parts)), item.breaks), markup)

        return "".join(written(self.template)).replace("\n", self.newline)


def units_of(template: Template) -> list[Unit]:
    """Return the units in the order of the file, each before those in its tags."""
    found = []
    for item in template:
        if isinstance(item, Unit):
            found += [item, *(unit for each in item.markup for unit in units_of(each))]
    return found


def escaping(escape: Callable[[str], str]) -> Writer:
    """Return a writer that escapes the text, and writes each span as the source had it."""
    return lambda parts, markup: "".join(
        escape(part) if isinstance(part, str) else markup[part.span] for part in parts
    )


@dataclass
class _Item:
    text: str
    raw: Template
    kind: Kind | None = None
    is_break: bool = False


@dataclass
class Run:
    """Gathers consecutive text and inline markup, and makes a unit of them.

    In the segment, every format's markup looks like `<t1>`, `</t1>` and `<t2/>`.
    """

    _items: list[_Item] = field(default_factory=list)

    def text(self, text: str, raw: str) -> None:
        self._items.append(_Item(text, [raw]))

    def line_break(self, raw: str) -> None:
        """Add a break that merely wraps the text, with the indentation after it."""
        self._items.append(_Item(" ", [raw], is_break=True))

    def opening(self, name: object, raw: Template) -> None:
        self._items.append(_Item(f"<t{name}>", raw, "markup"))

    def closing(self, name: object, raw: Template) -> None:
        self._items.append(_Item(f"</t{name}>", raw, "markup"))

    def mark(self, raw: Template) -> None:
        """Add markup that stands between words, such as a comment."""
        self._items.append(_Item("<t/>", raw, "markup"))

    def word(self, text: str, raw: Template) -> None:
        """Add something that stands for a word and is not translated, such as inline code."""
        text = " ".join(text.split())
        self._items.append(_Item(text or "<t/>", raw, "code" if text else "placeholder"))

    def finished(self, write: Writer) -> Template:
        """Return the run as a template, and begin a new one. Spaces at its ends stay outside."""
        items, self._items = self._items, []
        worded = [i for i, item in enumerate(items) if not item.kind and _LETTER.search(item.text)]
        if not worded:
            return _raw(items)
        filled = [i for i, item in enumerate(items) if item.kind or item.text.strip()]
        inner = items[filled[0] : filled[-1] + 1]
        pieces, spans, breaks, size = [], [], [], 0
        for item in inner:
            if item.kind:
                spans.append(Span(size, size + len(item.text), item.kind, (item.text,)))
            if item.is_break:
                breaks.append((size, str(item.raw[0])))
            pieces.append(item.text)
            size += len(item.text)
        markup = [item.raw for item in inner if item.kind]
        shares = [(place / size, raw) for place, raw in breaks]
        unit = Unit(Segment("".join(pieces), spans), write, markup, shares, _raw(inner))
        return [*_raw(items[: filled[0]]), unit, *_raw(items[filled[-1] + 1 :])]


def _raw(items: Sequence[_Item]) -> Template:
    return [each for item in items for each in item.raw]
