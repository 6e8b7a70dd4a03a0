"""JSON Lines: an object per line. A file that is one JSON array of objects is read as well."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import orjson

from topoglot.errors import InputError
from topoglot.text.documents.records import parse_json
from topoglot.text.documents.settings import MAX_RECORD_BYTES
from topoglot.text.documents.source import Document, Source
from topoglot.text.files import check_utf8

_FIX = "write one JSON object per line"
_ARRAY = re.compile(rb"\s*\[\s*\{")


def read_jsonl(source: Source) -> Iterator[Document]:
    return source.documents(records(source))


def records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object after the number of its line or, in an array, its position."""
    for number, value in _values(source):
        if isinstance(value, dict):
            yield number, value
        else:
            source.reject(InputError("this record is not a JSON object", _FIX, line=number))


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    blocks = source.blocks()
    for first, block in blocks:
        if first == 1 and _ARRAY.match(block):
            yield from _array(source, chain([block], (block for _, block in blocks)))
            return
        for number, line in enumerate(block.split(b"\n"), first):
            if line and not line.isspace():
                try:  # Files that were joined keep their byte-order marks.
                    yield number, _parse(source, line.removeprefix(codecs.BOM_UTF8), number)
                except InputError as error:
                    source.reject(error)


def _array(source: Source, blocks: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_RECORD_BYTES:
            cause = f"this JSON array is larger than {MAX_RECORD_BYTES >> 20} MB"
            source.reject(InputError(cause, _FIX), "too large")
            return
    try:
        yield from enumerate(_parse(source, bytes(content), 1), 1)
    except InputError as error:
        source.reject(error)


def _parse(source: Source, text: bytes, line: int) -> Any:
    try:
        return parse_json(text)
    except RecursionError:
        cause = "this record is nested too deeply"
        raise InputError(cause, "flatten its fields", source.path, line) from None
    except orjson.JSONDecodeError as error:
        check_utf8(text, source.path, line)
        cause = f"broken JSON at column {error.colno}: {error.msg}"
        raise InputError(cause, _FIX, source.path, line + error.lineno - 1) from error
