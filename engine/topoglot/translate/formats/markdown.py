"""CommonMark, with GitHub's tables, footnotes, task lists and front matter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark

from topoglot.translate.formats import html
from topoglot.translate.formats.document import Document, Run, Template, units_of
from topoglot.translate.parts import Parts

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | pyromark.Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_GFM
)
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_WORDS = ("Code", "InlineMath", "DisplayMath")
_KEPT_BLOCKS = ("CodeBlock", "MetadataBlock", "HtmlBlock")
_AS_HTML = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~": "del", "~~": "del"}
_HTML_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_HTML_CODE = ("code", "kbd", "samp", "tt", "var")
_DIRECTIVE = re.compile(r"\s*(?::::|!!!|\{%.*%\}\s*$|\{\{.*\}\}\s*$|\[TOC\]\s*$)")
# Within a line, these signs may be markup. An underscore inside a word is none.
_SIGN = re.compile(r"[\\`*|\[\]~$]|(?<![^\W_])_|_(?![^\W_])|<(?=[^\s\d=])|&(?=#?\w+;)")
_FRAGMENT = re.compile(r"""(?:\]\(<?|\]: *|href=["'])#([^\s)>"']+)""")
_OPENS_BLOCK = re.compile(r"\A(?:\d{1,9}(?=[.)](?:\s|$))|(?=[>#]|[-+=]+(?:\s|$)))")


class _Event(NamedTuple):
    kind: str  # It is `Start`, `End`, or the name of an event that has no content.
    name: str
    value: Any
    start: int  # This and `stop` count bytes.
    stop: int


def _events(text: str) -> Iterator[_Event]:
    def split(item: Any) -> tuple[str, Any]:
        return (item, None) if isinstance(item, str) else next(iter(item.items()))

    for event, place in pyromark.events_with_range(text, options=_OPTIONS):
        kind, value = split(event)
        name, value = split(value) if kind in ("Start", "End") else (kind, value)
        yield _Event(kind, name, value, place["start"], place["end"])


def parse(text: str, path: Path) -> Document:
    template = _Reader(text).template
    return Document(template, units_of(template))


class _Reader:
    def __init__(self, text: str) -> None:
        self.template: Template = []
        self._data, self._events = text.encode(), list(_events(text))
        self._labels = {label.lower() for label in re.findall(r"(?m)^[ >]*\[([^\]\n]+)\]:", text)}
        self._run, self._cursor = Run(), 0
        self._run_start: int | None = None
        self._opened: list[tuple[_Event, int]] = []  # Each has the place where its content starts.
        self._linked = {unquote(name).lower() for name in _FRAGMENT.findall(text)}
        self._anchors = Counter[str]()
        index, heading = 0, (0, 0)
        while index < len(self._events):
            event, last = self._events[index], self._read(index)
            if event[:2] == ("Start", "Heading"):
                heading = index, len(self.template)
            elif event[:2] == ("End", "Heading"):
                self._keep_anchor(self._events[heading[0] : index], self.template[heading[1] :])
            index = last + 1
        self._finish(len(self._data))

    def _keep_anchor(self, heading: list[_Event], template: Template) -> None:
        """Give a heading that is linked to its old anchor, which GitHub makes of its words."""
        words = "".join(event.value for event in heading if event.kind in ("Text", "Code"))
        name = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        self._anchors[name] += 1
        name += f"-{self._anchors[name] - 1}" * (self._anchors[name] > 1)
        if name in self._linked and not heading[0].value["id"] and (units := units_of(template)):
            write = units[0].write
            units[0].write = lambda parts, markup: f'<a id="{name}"></a>{write(parts, markup)}'

    def _take(self, stop: int) -> str:
        start, self._cursor = self._cursor, max(stop, self._cursor)
        return self._data[start : self._cursor].decode()

    def _finish(self, stop: int) -> None:
        """End the run, and copy what follows it up to `stop`."""
        start = self._cursor if self._run_start is None else self._run_start
        source = self._data[start : self._cursor].decode()
        self.template += self._run.finished(partial(_written, source=source, labels=self._labels))
        self.template.append(self._take(stop))
        self._run_start = None

    def _end_of(self, index: int) -> int:
        name = self._events[index].name
        ends = range(index, len(self._events))
        return next(i for i in ends if self._events[i][:2] == ("End", name))

    def _read(self, index: int) -> int:
        """Read the event at `index`, and return the index of the last event that this used up."""
        event, data, run = self._events[index], self._data, self._run
        if event.kind == "Start" and event.name in _KEPT_BLOCKS:
            self._finish(event.start)
            raw, is_nested = (
                self._take(event.stop),
                data[event.start - 1 : event.start].strip(b"\n"),
            )
            self.template += (
                html.template_of(raw) if event.name == "HtmlBlock" and not is_nested else [raw]
            )
            return self._end_of(index)
        inline = (*_INLINE, *_WORDS, "Text", "InlineHtml", "FootnoteReference", "SoftBreak")
        if event.name not in inline:
            self._finish(self._cursor)
            return index
        # The backslash of an escaped sign belongs to no event.
        is_escaped = (
            event.kind == "Text"
            and event.start > self._cursor
            and data[event.start - 1] == ord("\\")
        )
        if self._run_start is None and event.kind != "End":
            self._finish(event.start - is_escaped)
            self._run_start = self._cursor

        if event.kind == "SoftBreak":
            following = self._events[index + 1].start
            stop = following - (data[following - 1] == ord("\\"))
            line = data[data.rfind(b"\n", 0, event.start) + 1 : event.start].decode()
            if _DIRECTIVE.match(line) or _DIRECTIVE.match(
                data[stop : stop + 3].decode(errors="ignore")
            ):
                self._finish(stop)
            else:
                run.line_break(self._take(stop))
        elif event.kind == "Text":
            is_line_start = data[event.start - 1 : event.start] in (b"", b"\n")
            raw = self._take(event.stop)
            if is_line_start and (marker := re.match(r"(?::::+|!!!) *[\w-]*", raw)):
                run.mark([marker[0]])
                run.text(event.value[marker.end() :], raw[marker.end() :])
            else:
                run.text(event.value, raw)
        elif event.kind == "FootnoteReference":
            run.mark([self._take(event.stop)])
        elif event.kind == "InlineHtml":
            return self._read_html(index)
        elif event.kind in _WORDS:
            run.word(event.value, [self._take(event.stop)])
        elif event.kind == "End":
            self._close(event)
        elif (event.value or {}).get("link_type") in ("Autolink", "Email") or self._events[
            index + 1
        ].kind == "End":
            run.word("", [self._take(event.stop)])
            return self._end_of(index)
        else:
            following = self._events[index + 1].start
            run.opening(event.name, [self._take(following - (data[following - 1] == ord("\\")))])
            self._opened.append((event, self._cursor))
        return index

    def _close(self, event: _Event) -> None:
        opening, content_start = self._opened.pop()
        content, raw = self._data[content_start : self._cursor].decode(), self._take(event.stop)
        link_type = (opening.value or {}).get("link_type", "")
        if link_type in ("Shortcut", "Collapsed"):
            # The text of `[guide]` is also its label, which has to stay.
            self._take(
                event.stop
                + 2 * self._data.startswith(b"[]", event.stop) * (link_type == "Collapsed")
            )
            raw = f"][{content}]"
        if self._run_start is None:
            self._run_start = self._cursor
        self._run.closing(event.name, [raw])

    def _read_html(self, index: int) -> int:
        event, last = self._events[index], index
        tag = _HTML_TAG.match(event.value)
        name = tag[2].lower() if tag else ""
        if tag and not tag[1] and (name in _HTML_CODE or 'translate="no"' in event.value):
            for later in range(index + 1, min(index + 50, len(self._events))):
                found = self._events[later]
                if found.kind == "End" and found.name not in _INLINE:
                    break
                if found.kind == "InlineHtml" and found.value.lower() == f"</{name}>":
                    last = later
                    break
        raw: Template = [self._take(self._events[last].stop)]
        if last > index or name == "img":
            self._run.word("", raw)
        elif not tag or name == "br" or event.value.endswith("/>"):
            self._run.mark(raw)
        else:
            (self._run.closing if tag[1] else self._run.opening)(name, raw)
        return last


def _written(parts: Parts, markup: Sequence[str], source: str, labels: set[str]) -> str:
    """Write a translation so that it has the source's elements, and no others."""
    expected = _elements(source)
    # Signs that were bare in the source, as in `$5` and `[1]`, stay bare if that does no harm.
    for bare, as_html in ((True, False), (False, False), (False, True)):
        pieces = []
        for part in _tightened(parts):
            if isinstance(part, str):
                kept = bare and not any(f"[{label}]" in part.lower() for label in labels)
                pieces.append(_escaped(part, source if kept else ""))
            elif as_html and markup[part.span] in _AS_HTML and part.text.startswith(("<t", "</t")):
                pieces.append(f"<{'/' * (part.text[1] == '/')}{_AS_HTML[markup[part.span]]}>")
            else:
                if pieces and pieces[-1].endswith("!") and markup[part.span].startswith("["):
                    pieces[-1] = pieces[-1][:-1] + "\\!"
                pieces.append(markup[part.span])
        if isinstance(parts[0], str) and parts[0]:
            pieces[0] = _OPENS_BLOCK.sub(r"\g<0>\\", pieces[0], count=1)
        text = re.sub(r"(?<= )#+$|\{(?=[#.][^{}]*\}$)", r"\\\g<0>", "".join(pieces))
        if _elements(text) == expected:
            break
    return text


def _escaped(text: str, source: str) -> str:
    def escape(sign: re.Match[str]) -> str:
        is_bare = sign[0] in source and "\\" + sign[0] not in source and sign[0] in "[]$~|*_"
        return sign[0] if is_bare else "\\" + sign[0]

    # What follows a line break is the block's own prefix, such as the `>` of a quotation.
    return _SIGN.sub(escape, text).replace("\u00a0", "&nbsp;" if "&nbsp;" in source else "\u00a0")


def _tightened(parts: Parts) -> Parts:
    """Move spaces out of elements, since `** bold**` is not bold."""
    result = parts.copy()
    for index in range(1, len(result) - 1, 2):
        before, tag, after = result[index - 1 : index + 2]
        if isinstance(before, str) and isinstance(after, str) and not isinstance(tag, str):
            if tag.text.startswith("</t") and before.strip() and before.endswith(" "):
                result[index - 1], result[index + 1] = before.rstrip(" "), " " + after.lstrip(" ")
            elif re.fullmatch(r"<t\w+>", tag.text) and after.strip() and after.startswith(" "):
                result[index - 1], result[index + 1] = (
                    before.rstrip(" ") + " " * bool(before or index > 1),
                    after.lstrip(" "),
                )
    return result


def _elements(text: str) -> list[str]:
    """Return the names of the elements in a run of text, whatever block it came from."""
    events = _events("x " + re.sub(r"\n[\s>]*", " ", text))
    return sorted(event.name for event in events if event.kind not in ("Text", "End"))
