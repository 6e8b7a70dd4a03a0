"""Sentence files in the style of SdeWaC: tags such as <source="12"/>, then a sentence, per line."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from topoglot.errors import InputError
from topoglot.text.documents.settings import MAX_RECORD_BYTES
from topoglot.text.documents.source import Document, Source

# The corpus itself writes some tags as <year>="2007"/>.
_TAGS = re.compile(r'(?:\s*<\w+>?="[^"]*"\s*/?>)+\s*')
SOURCE_TAG = re.compile(r'<source>?="([^"]*)"')


def sentences(source: Source) -> Iterator[tuple[str, str]]:
    """Each sentence, after the name of its source."""
    for number, line in enumerate(source.lines(), 1):
        tags = _TAGS.match(line)
        if tags and (found := SOURCE_TAG.search(tags[0])):
            yield found[1], line[tags.end() :]
        elif line.strip():
            fix = 'start each line with tags such as <year="2007"/> <source="12"/>'
            source.reject(InputError("this line names no source", fix, source.path, number))


def read_sdewac(source: Source) -> Iterator[Document]:
    """A document per source. Its sentences need not be adjacent, so they are sorted on disk."""
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE sentences (source TEXT, text TEXT)")
        database.executemany("INSERT INTO sentences VALUES (?, ?)", sentences(source))
        order = "min(rowid) OVER (PARTITION BY source), rowid"
        rows = database.execute(f"SELECT source, text FROM sentences ORDER BY {order}")
        for name, group in groupby(rows, itemgetter(0)):
            if (text := joined(source, map(itemgetter(1), group), f"source {name}")) is not None:
                yield Document(name, text, name if "://" in name else None)


def joined(source: Source, lines: Iterable[str], what: str, line: int | None = None) -> str | None:
    """The lines as the text of a document, unless it is too large and is skipped."""
    kept, size = [], 0
    for text in lines:
        kept.append(text)
        size += len(text) + 16  # The 16 keeps very short lines from taking far more memory.
        if size > MAX_RECORD_BYTES:
            source.reject(source.too_large(line, what), "too large")
            return None
    return "\n".join(kept)
