"""HTML pages and fragments. The text and the attributes that a reader sees are translated."""

import html
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

from topoglot.translate.formats.document import (
    Document,
    Languages,
    Run,
    Template,
    escaping,
    units_of,
)

_INLINE = """a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q s small span
    strike strong sub sup time u"""
_WORDS = "code img input kbd math samp svg tt var"  # These stand in a sentence, untranslated.
_CODE = "code kbd math pre samp script style svg textarea tt var xmp"
_VOID = "area base br col embed hr img input link meta param source track wbr"
_ENDED_BY_SIBLING = "dd dt li option p td th tr"
_SHOWN = ("alt", "title", "placeholder", "aria-label")
_SHOWN_META = ("description", "og:description", "og:title", "twitter:description", "twitter:title")
_ATTRIBUTE = re.compile(r"""([^\s/>"'=]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_SPACE = re.compile(r"([ \t\n\r\f]+)")
_ENTITY = re.compile(r"&#?\w+;")
_CHARSET = re.compile(r"""<meta[^<>]{0,200}charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


@dataclass
class _Token:
    start: int
    kind: str  # It is `start`, `end`, `text` or `other`.
    name: str = ""
    attributes: dict[str, str | None] = field(default_factory=dict)
    last: int | None = None  # This is the index of the last token of a start tag's element.


class _Tokens(HTMLParser):
    """Lists the tokens with their places, so that each is the source up to the next."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[_Token] = []
        self._lines = [0, *(match.end() for match in re.finditer("\n", text))]
        self._open: list[_Token] = []
        self._open_names = Counter[str]()
        self.feed(text)
        self.close()

    def _add(self, kind: str, name: str = "") -> _Token:
        line, column = self.getpos()
        self.found.append(_Token(self._lines[line - 1] + column, kind, name))
        return self.found[-1]

    def _close(self, name: str, last: int) -> None:
        while self._open_names[name]:
            token = self._open.pop()
            self._open_names[token.name] -= 1
            token.last = last if token.name == name else min(last, len(self.found) - 2)
            if token.name == name:
                break

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        token = self._add("start", tag)
        token.attributes, token.last = dict(attrs), len(self.found) - 1

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_startendtag(tag, attrs)
        if tag in _ENDED_BY_SIBLING.split() and self._open and self._open[-1].name == tag:
            self._close(tag, len(self.found) - 2)
        if tag not in _VOID.split():
            self.found[-1].last = None
            self._open.append(self.found[-1])
            self._open_names[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)
        self._close(tag, len(self.found) - 1)

    def handle_data(self, data: str) -> None:
        if not self.found or self.found[-1].kind != "text":
            self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def parse(text: str, path: Path) -> Document:
    template = template_of(text)
    return Document(template, units_of(template))


def template_of(text: str) -> Template:
    tokens, escape = _Tokens(text).found, _escaper(text)
    starts = [0, *(token.start for token in tokens[1:]), len(text)]
    template: Template = [] if tokens else [text]
    run, write, index = Run(), escaping(escape), 0
    while index < len(tokens):
        token, last = tokens[index], index
        raw: Template = [text[starts[index] : starts[index + 1]]]
        is_kept = token.kind == "start" and _is_kept(token)
        if is_kept:
            last = len(tokens) - 1 if token.last is None else token.last
            raw = [text[starts[index] : starts[last + 1]]]
        elif token.kind == "start":
            raw = _start_tag(str(raw[0]), token, escape)
        if token.kind == "text":
            _add_text(run, str(raw[0]))
        elif token.kind == "other" or token.name == "wbr":
            run.mark(raw)
        elif token.name in _WORDS.split() or (is_kept and token.name in _INLINE.split()):
            inner = (
                text[starts[i] : starts[i + 1]]
                for i in range(index, last)
                if tokens[i].kind == "text"
            )
            run.word(html.unescape("".join(inner)), raw)
        elif token.name in _INLINE.split() and token.last != index:
            (run.opening if token.kind == "start" else run.closing)(token.name, raw)
        else:
            template += [*run.finished(write), *raw]
        index = last + 1
    return template + run.finished(write)


def _is_kept(token: _Token) -> bool:
    """Whether an element and all within it are to stay as they are."""
    attributes = token.attributes
    # On the root, these only tell browsers not to offer a translation of their own.
    is_marked = token.name not in ("html", "body") and (
        (attributes.get("translate") or "").lower() == "no"
        or "notranslate" in (attributes.get("class") or "").split()
    )
    return is_marked or token.name in _CODE.split()


def _add_text(run: Run, raw: str) -> None:
    for index, piece in enumerate(_SPACE.split(raw)):
        if index % 2 == 0:
            run.text(html.unescape(piece), piece)
        elif "\n" in piece:
            run.line_break(piece)
        else:
            run.text(" ", piece)


def _start_tag(raw: str, token: _Token, escape: Callable[[str], str]) -> Template:
    """Return a tag, with a unit for each attribute that a reader sees."""
    shown, attributes = list(_SHOWN), token.attributes
    if (
        token.name == "meta"
        and (attributes.get("name") or attributes.get("property")) in _SHOWN_META
    ):
        shown.append("content")
    if token.name == "input" and attributes.get("type") in ("button", "reset", "submit"):
        shown.append("value")
    template: Template = []
    cursor = 0
    for match in _ATTRIBUTE.finditer(raw):
        name, quote = match[1].lower(), match[2][0] if match[2][0] in "\"'" else ""
        start, stop = match.start(2) + len(quote), match.end(2) - len(quote)
        if token.name == "html" and name in ("lang", "xml:lang"):
            template += [raw[cursor:start], _target_language]
        elif name in shown:
            run = Run()
            _add_text(run, raw[start:stop])
            write = escaping(partial(_attribute_value, escape=escape, quote=quote))
            template += [raw[cursor:start], *run.finished(write)]
        else:
            continue
        cursor = stop
    return [*template, raw[cursor:]]


def _attribute_value(text: str, escape: Callable[[str], str], quote: str) -> str:
    mark = quote or '"'
    value = escape(text).replace(mark, html.escape(mark))
    return value if quote else f'"{value}"'


def _target_language(languages: Languages) -> Template:
    return [languages[1].replace("_", "-")]


def _escaper(page: str) -> Callable[[str], str]:
    """Return a function that escapes text, with the entities that the page itself uses."""
    entities = {html.unescape(entity): entity for entity in reversed(_ENTITY.findall(page))}
    table = {
        ord(sign): name for sign, name in entities.items() if len(sign) == 1 and not sign.isascii()
    }
    table |= {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
    charset = _CHARSET.search(page)
    if charset and charset[1].lower() not in ("utf-8", "utf8"):
        return lambda text: text.translate(table).encode("ascii", "xmlcharrefreplace").decode()
    return lambda text: text.translate(table)
