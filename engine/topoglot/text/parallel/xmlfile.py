"""Streaming through XML. Expat loads nothing external, and bounds the expansion of entities."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from topoglot.errors import InputError
from topoglot.text.files import MAX_LINE_BYTES, open_binary
from topoglot.text.parallel.faults import Reject

MAX_DEPTH = 100
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")


def elements(
    path: Path, tags: Collection[str], on_start: Callable[[ElementTree.Element], None] | None = None
) -> Iterator[ElementTree.Element]:
    """Each outermost element with one of `tags`, whole and without namespaces in its tags.

    `on_start` sees every element as it opens, with its attributes but not yet its content.
    """
    ancestors: list[ElementTree.Element] = []
    wanted = None
    try:
        with open_binary(path) as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2]
                    ancestors.append(element)
                    if on_start:
                        on_start(element)
                    if len(ancestors) > MAX_DEPTH:
                        cause = f"elements are nested more than {MAX_DEPTH} deep"
                        raise InputError(cause, "check the file", path)
                    if wanted is None and element.tag in tags:
                        wanted = element
                    continue
                ancestors.pop()
                if wanted is not None and element is wanted:
                    yield element
                    wanted = None
                if wanted is None and ancestors:
                    ancestors[-1].remove(element)
    except ElementTree.ParseError as error:
        raise invalid_xml(error.code, path, error.position[0]) from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"this XML cannot be read: {error}", "save it as UTF-8", path) from error


def records(path: Path, tag: str, reject: Reject) -> Iterator[ElementTree.Element]:
    """As `elements`, but one that is not valid XML goes to `reject`."""
    n_read = 0
    try:
        for element in elements(path, [tag]):
            yield element
            n_read += 1
        return
    except InputError as error:
        if not isinstance(error.__cause__, ElementTree.ParseError):
            raise
        fault = error
    # A parser cannot go on after a fault, so each remaining element gets a parser of its own.
    is_explained = False
    for line, text in islice(_texts_of(path, tag), n_read, None):
        try:
            # A byte that could not be decoded is a surrogate here, which the parser refuses.
            element = ElementTree.fromstring(text.encode(errors="surrogatepass"))
        except ElementTree.ParseError as error:
            reject(invalid_xml(error.code, path, line + error.position[0] - 1))
            is_explained = True
        else:
            yield element
    if not is_explained:  # The fault lies outside the elements.
        if not n_read and not any(_texts_of(path, tag)):
            raise fault
        reject(fault)


def _texts_of(path: Path, tag: str) -> Iterator[tuple[int, str]]:
    """The line and the source text of each element. One that is not closed ends at the next."""
    with open_binary(path) as file:
        start = file.read(200)
    encoding = found[1].decode() if (found := _ENCODING.match(start)) else "utf-8"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif encoding.lower().startswith("utf"):
        encoding = "utf-8"
    errors = "replace" if encoding == "utf-16" else "surrogateescape"
    # Comments are matched too, so that an element within one is passed over.
    marks = re.compile(rf"<!--(?:[^-]++|-(?!-))*+(?:-->|-?\Z)|(<{tag}[\s>/])|(</{tag}\s*>)")
    line, rest = 1, ""
    with open_binary(path) as file, io.TextIOWrapper(file, encoding, errors) as stream:
        while True:
            block = stream.read(max(1 << 20, len(rest)))
            text, done, opened = rest + block, 0, False
            for mark in marks.finditer(text):
                if not mark.lastindex:
                    continue
                stop = mark.start() if mark[1] else mark.end()
                if opened:
                    yield line, text[done:stop]
                line += text.count("\n", done, stop)
                done, opened = stop, bool(mark[1])
            rest = text[done:]
            if len(rest) > MAX_LINE_BYTES:
                cause = f"no <{tag}> ends within {MAX_LINE_BYTES >> 20} MB of this line"
                raise InputError(cause, "check the file", path, line)
            if not block:
                break
    if opened:
        yield line, rest


def invalid_xml(code: int, path: Path, line: int) -> InputError:
    """Return the error for the fault to which Expat gives this code."""
    reason = expat.ErrorString(code)
    fix = "if the file was cut short, copy it again; otherwise correct this line"
    if reason == expat.errors.XML_ERROR_INVALID_TOKEN:
        fix = "look here for a bare & or <, a control character, or text in another encoding"
    return InputError(f"this is not valid XML: {reason}", fix, path, line)


def text_of(element: ElementTree.Element) -> str:
    return " ".join("".join(element.itertext()).split())


def language_tag(element: ElementTree.Element) -> str:
    """Its `xml:lang`, or the plain `lang` of older files."""
    return element.get("{http://www.w3.org/XML/1998/namespace}lang") or element.get("lang", "")
