"""Cutting a long stream of documents into pieces, and passing those between machines."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from topoglot.text.documents.records import json_line, parse_json
from topoglot.text.documents.source import Document

PIECE_CHARACTERS = 32 << 20
_PER_DOCUMENT = 200  # A document counts as this many characters more than its text.


def in_pieces(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    """Runs of about `PIECE_CHARACTERS`. Each must be read before the next is asked for."""

    def numbered() -> Iterator[tuple[int, Document]]:
        size = 0
        for document in documents:
            yield size // PIECE_CHARACTERS, document
            size += len(document.text) + _PER_DOCUMENT

    return (map(itemgetter(1), run) for _, run in groupby(numbered(), itemgetter(0)))


def open_spool(path: Path, mode: Literal["rb", "wb"]) -> Any:
    """Open a file that one task writes for another. Its name ends in .zst."""
    import xopen

    return xopen.xopen(path, mode, compresslevel=1, threads=0)


def write_piece(path: Path, documents: Iterable[Document]) -> None:
    with open_spool(path, "wb") as file:
        for document in documents:
            file.write(json_line([getattr(document, name) for name in Document.__slots__]))


def read_piece(path: Path) -> Iterator[Document]:
    with open_spool(path, "rb") as file:
        for id_, text, url, title, labels, *rest in map(parse_json, file):
            yield Document(id_, text, url, title, tuple(labels), *rest)
