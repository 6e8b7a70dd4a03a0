"""Vertical files: a token per line with tab-separated columns, between lines of structure."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from topoglot.errors import InputError
from topoglot.text.documents.sdewac import SOURCE_TAG, joined
from topoglot.text.documents.source import Document, Source
from topoglot.text.marks import SPACE_IN_TAG
from topoglot.text.tags import attributes_of, unescaped

_SAMPLE_LINES = 2000
_MAX_LINE_TOKENS = 10_000  # A line ends here if no tag has ended it.
_MAX_LOOSE_LINES = 1000  # A document ends here if no tag has ended it.
_DOCUMENTS = ("doc", "text")
_BREAKS = frozenset(("s", "p", "head", "sentence", "seg", "item", "li", "l", "u", *_DOCUMENTS))
_ELEMENT = re.compile(r"<(/?)([A-Za-z?!][\w:.-]*)[^\t]*>")
_DECLARED = re.compile(r"<!-- #vrt positional-attributes: (.*?) ?-->")


class Start(NamedTuple):
    """The line on which a document starts, and that line's attributes."""

    line: int
    attributes: dict[str, str]


def read_vertical(source: Source) -> Iterator[Document]:
    for start, group in groupby(sentences(source), itemgetter(0)):
        text = joined(source, filter(None, map(itemgetter(1), group)), "this document", start.line)
        if text is not None:
            id_, url, title = map(start.attributes.get, ("id", "url", "title"))
            url = url or (id_ if id_ and "://" in id_ else None)
            fields = start.attributes if source.with_fields else None
            yield Document(id_ or f"{source.name}:{start.line}", text, url, title, fields=fields)


def sentences(source: Source) -> Iterator[tuple[Start, str]]:
    """The text of each sentence or paragraph, after the start of its document.

    An empty text stands for each <doc>, so that one without tokens is seen as well.
    """
    lines, truncated = source.lines(), source.dropped["truncated"]
    head = list(islice(lines, _SAMPLE_LINES))
    column = _column(source, head)
    as_text = column == 0 and not source.settings.tokenized
    start, element, loose = Start(1, {}), "", 0  # `element` is the open document's name.
    words: list[str] = []
    glued = False

    def flush() -> Iterator[tuple[Start, str]]:
        nonlocal loose
        if words:
            loose += 1
            text = " ".join(words)
            words.clear()
            yield start, unescaped(text) if as_text else text

    for number, line in enumerate(chain(head, lines), 1):
        if line[:1] == "<" and (tag := _ELEMENT.fullmatch(line.rstrip())):
            name = tag[2].lower()
            if name == "g":
                glued = as_text
            elif name in _BREAKS:
                yield from flush()
            if name == element and tag[1]:
                start, element, loose = Start(number + 1, {}), "", 0
            elif name in _DOCUMENTS and not tag[1] and element in ("", name):
                if element:
                    source.reject(_unclosed(element, start, f"before line {number}"))
                start, element = Start(number, attributes_of(line)), name
                yield start, ""
            elif not element and (found := SOURCE_TAG.match(line)):  # Tagged SdeWaC has these.
                attributes = {"id": found[1]}
                start = start if attributes == start.attributes else Start(number, attributes)
        elif line.strip():
            cells = line.split("\t", column + 1)
            if len(cells) <= column:
                cause = f"this line has no column {column + 1}"
                source.reject(InputError(cause, "separate columns by tabs", source.path, number))
                continue
            word = cells[column].strip()
            word = word if as_text else word.replace(" ", SPACE_IN_TAG)
            if glued and words and len(words[-1]) < _MAX_LINE_TOKENS:
                words[-1] += word
            else:
                if not (words or element or start.attributes) and loose >= _MAX_LOOSE_LINES:
                    start, loose = Start(number, {}), 0
                words.append(word)
                if len(words) == _MAX_LINE_TOKENS:
                    yield from flush()
            glued = False
        elif not element:  # Files without structure end their sentences with a blank line.
            yield from flush()
    yield from flush()
    if element and source.dropped["truncated"] == truncated:
        source.reject(_unclosed(element, start, "before the file ends"), "truncated")


def _unclosed(element: str, start: Start, where: str) -> InputError:
    fix = f"if the file was cut short, copy it again; otherwise add </{element}>"
    return InputError(f"this <{element}> is not closed {where}", fix, line=start.line)


def _column(source: Source, head: list[str]) -> int:
    """The position of the chosen column. Corpora put lemma and tag in either order."""
    wanted = source.settings.column
    if wanted == "form" or wanted.isdigit():
        return 0 if wanted == "form" else int(wanted) - 1
    for declared in filter(None, map(_DECLARED.match, head[:10])):
        names = ["tag" if name in ("pos", "upos") else name for name in declared[1].split()]
        if wanted in names:
            return names.index(wanted)
    rows = [line.lower().split("\t") for line in head if "\t" in line.strip()]
    rows = [row for row in rows if row[0][:1].isalpha()]
    columns = range(1, min(3, min(map(len, rows), default=0)))
    lemmas = [c for c in columns if 2 * sum(row[c][:2] == row[0][:2] for row in rows) > len(rows)]
    found = lemmas if wanted == "lemma" else [c for c in columns if c not in lemmas]
    if len(found) != 1:
        cause = f"it is not clear which column holds the {wanted}"
        raise InputError(cause, "give its number, such as --column 2", source.path)
    return found[0]
