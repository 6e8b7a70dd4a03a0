"""XLIFF 1.2 and 2. Each segment without a translation gets a target, with the source's codes."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import escape

from topoglot.errors import InputError
from topoglot.text.parallel.xliff import UNFINISHED
from topoglot.text.parallel.xmlfile import MAX_DEPTH, invalid_xml
from topoglot.translate.formats.document import (
    Document,
    Languages,
    Run,
    Template,
    Writer,
    escaping,
    units_of,
)

_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STATE = re.compile(r"""(\sstate\s*=\s*["'])(new|needs-translation|initial)""")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")


@dataclass
class _Element:
    """The places count the bytes of the file."""

    name: str
    attributes: dict[str, str]
    translates: bool
    start: int
    inner_start: int
    inner_stop: int = 0
    stop: int = 0
    children: list["_Element | str"] = field(default_factory=list)

    def child(self, name: str) -> "_Element | None":
        return next((c for c in self.children if not isinstance(c, str) and c.name == name), None)

    @property
    def is_empty(self) -> bool:
        return all(isinstance(child, str) and not child.strip() for child in self.children)


def parse(text: str, path: Path) -> Document:
    data = text.encode()
    elements = _elements(data, path)
    if elements[0].name != "xliff":
        cause = f"this XML is not XLIFF: its root is <{elements[0].name}>"
        raise InputError(cause, "give an XLIFF 1.2 or 2 file", path)
    declared = re.match(r"""<\?xml[^>]*encoding\s*=\s*["'](?!utf-8)""", text, re.IGNORECASE)
    write = escaping(partial(_escaped, encoding="ascii" if declared else "utf-8"))
    edits: list[tuple[int, int, Template]] = []
    stated = ("", "")
    for element in elements:
        for source, target in (("source-language", "target-language"), ("srcLang", "trgLang")):
            if element.name in ("xliff", "file") and source in element.attributes:
                stated = element.attributes[source], element.attributes.get(target, "")
                if target not in element.attributes:
                    end = element.start + len(
                        data[element.start : element.inner_start].rstrip(b"/>")
                    )
                    edits.append((end, end, [partial(_language_attribute, target)]))
        if element.name in ("trans-unit", "segment") and element.translates:
            edits += _target(data, element, write)
    template: Template = []
    cursor = 0
    for start, stop, replacement in edits:
        template += [data[cursor:start].decode(), *replacement]
        cursor = stop
    return Document([*template, data[cursor:].decode()], units_of(template), stated)


def _language_attribute(name: str, languages: Languages) -> Template:
    return [f' {name}="{languages[1].replace("_", "-")}"']


def _escaped(text: str, encoding: str) -> str:
    return escape(_NOT_XML.sub("", text)).encode(encoding, "xmlcharrefreplace").decode()


def _target(data: bytes, unit: _Element, write: Writer) -> list[tuple[int, int, Template]]:
    """Return the edits that give a unit its target, each as a range and its replacement."""
    source, target = unit.child("seg-source") or unit.child("source"), unit.child("target")
    if source is None or source.is_empty:
        return []
    if target and not target.is_empty and target.attributes.get("state") not in UNFINISHED:
        return []
    run, content = Run(), _verbatim("")
    _add_children(data, source, run, content, write)
    content += run.finished(write)
    name = data[source.start + 1 : source.inner_start].split()[0].decode().rpartition(":")
    end_tag = f"</{name[0]}{name[1]}target>"
    edits: list[tuple[int, int, Template]] = []
    if unit.attributes.get("state") == "initial":
        tag = _STATE.sub(r"\1translated", data[unit.start : unit.inner_start].decode())
        edits.append((unit.start, unit.inner_start, [tag]))
    if target:
        tag = data[target.start : target.inner_start].decode().rstrip("/>").rstrip() + ">"
        tag = _STATE.sub(r"\1needs-review-translation", tag)
        return [*edits, (target.start, target.stop, [tag, *content, end_tag])]
    before = data[unit.inner_start : source.start]
    indent = before[len(before.rstrip()) :].decode()
    space = source.attributes.get("xml:space") == "preserve"
    tag = end_tag.replace("/", "").replace(">", ' xml:space="preserve">' if space else ">")
    return [*edits, (source.stop, source.stop, [indent + tag, *content, end_tag])]


def _add_children(data: bytes, parent: _Element, run: Run, done: Template, write: Writer) -> None:
    for child in parent.children:
        if isinstance(child, str):
            run.text(child, write([child], ()))
            continue
        attributes, whole = child.attributes, _verbatim(data[child.start : child.stop].decode())
        opening = _verbatim(data[child.start : child.inner_start].decode())
        closing = _verbatim(data[child.inner_stop : child.stop].decode())
        pair = attributes.get("rid") or attributes.get("startRef") or attributes.get("id", "")
        if child.name in _OPENING or child.name in _CLOSING:
            (run.opening if child.name in _OPENING else run.closing)(re.sub(r"\W", "", pair), whole)
        elif attributes.get("ctype") == "lb" or attributes.get("subType") == "xlf:lb":
            done += [*run.finished(write), *whole]
        elif child.name == "it":
            run.mark(whole)
        elif attributes.get("mtype") == "seg":
            done += [*run.finished(write), *opening]
            _add_children(data, child, run, done, write)
            done += [*run.finished(write), *closing]
        elif child.name in ("g", "pc", "mrk") and child.translates and not child.is_empty:
            run.opening(child.name, opening)
            _add_children(data, child, run, done, write)
            run.closing(child.name, closing)
        else:
            run.word("", whole)


def _elements(data: bytes, path: Path) -> list[_Element]:
    """Return every element in the order of the file. The first is the root."""
    parser, found, ancestors = expat.ParserCreate("utf-8"), list[_Element](), list[_Element]()

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(ancestors) == MAX_DEPTH:
            cause = f"elements are nested more than {MAX_DEPTH} deep"
            raise InputError(cause, "check the file", path, parser.CurrentLineNumber)
        inherited = "yes" if not ancestors or ancestors[-1].translates else "no"
        translates = attributes.get("translate", inherited) != "no"
        translates &= attributes.get("mtype") != "protected"
        tag = _TAG.match(data, parser.CurrentByteIndex)
        assert tag is not None
        found.append(_Element(name.rpartition(":")[2], attributes, translates, *tag.span()))
        if ancestors:
            ancestors[-1].children.append(found[-1])
        ancestors.append(found[-1])

    def end(name: str) -> None:
        element = ancestors.pop()
        element.inner_stop = element.stop = element.inner_start
        if not data.endswith(b"/>", 0, element.inner_start):
            element.inner_stop = parser.CurrentByteIndex
            element.stop = data.index(b">", element.inner_stop) + 1

    def refuse_entity(name: str, *_: object) -> None:
        cause = f"this file declares an entity of its own, {name}"
        raise InputError(
            cause, "expand it, as `xmllint --noent` does", path, parser.CurrentLineNumber
        )

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: ancestors[-1].children.append(text)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise invalid_xml(error.code, path, error.lineno) from error
    return found


def _verbatim(raw: str) -> Template:
    return [raw]
