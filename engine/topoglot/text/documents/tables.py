"""CSV and TSV: a header that names the fields, then a document per row."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from topoglot.errors import InputError
from topoglot.text.documents.source import Document, Source
from topoglot.text.files import check_utf8
from topoglot.text.tables import HEADER_ROWS, Row, csv_rows, first_rows, trimmed, tsv_rows


def read_csv(source: Source) -> Iterator[Document]:
    return _documents(source, _quoted_rows(source, source.lines(escape_bad=True)))


def read_tsv(source: Source) -> Iterator[Document]:
    """Quotation marks are text, unless the first rows use them as CSV does."""
    lines = source.lines(escape_bad=True)
    head = list(islice(lines, 1000))
    rows, lines = first_rows(head, "\t"), chain(head, lines)
    header = _header(source, rows)
    spans_lines = any(after - line > 1 for (line, _), (after, _) in pairwise([*rows, (0, [])]))
    ends_early = bool(rows) and "\n" in "".join(rows[-1][1])
    plain = _header(source, list(tsv_rows(head[:HEADER_ROWS]))) is not None
    if header is not None and plain and not (spans_lines or ends_early):
        return _documents(source, tsv_rows(lines))
    return _documents(source, _quoted_rows(source, lines))


def _quoted_rows(source: Source, lines: Iterator[str]) -> Iterator[Row]:
    def fitness(rows: list[Row]) -> tuple[bool, int]:
        index = _header(source, rows)
        widths = [len(cells) for _, cells in rows[:1] if index is None]
        return index is not None, len(rows[index][1]) if index is not None else sum(widths)

    return csv_rows(lines, source.path, fitness, source.reject)


def _header(source: Source, rows: list[Row]) -> int | None:
    """The position of the row that names the field of the text. Titles may stand above it."""
    wanted = source.settings.text_field.strip().lower()
    names = ([cell.strip().lower() for cell in cells] for _, cells in rows[:HEADER_ROWS])
    return next((index for index, row in enumerate(names) if wanted in row), None)


def _documents(source: Source, rows: Iterator[Row]) -> Iterator[Document]:
    head = list(islice(rows, HEADER_ROWS))
    index = _header(source, head)
    if index is None:
        for line, cells in head:
            if trimmed(cells):
                check_utf8(_as_bytes(cells), source.path, line)
                raise source.no_text_field(trimmed(cells), line)
        return
    line, names = head[index][0], trimmed(head[index][1])
    check_utf8(_as_bytes(names), source.path, line)
    lowered = [name.strip().lower() for name in names]
    if lowered.count(source.settings.text_field.strip().lower()) > 1:
        cause = f'two columns are named "{source.settings.text_field}"'
        raise InputError(cause, "rename one of them", source.path, line)
    keys = _distinct(names)
    for line, cells in chain(head[index + 1 :], rows):
        used = trimmed(cells)
        if not used or used == names:  # Joined files repeat their header.
            continue
        if source.settings.skip_bad and not source.decode(_as_bytes(used), line):
            continue
        if len(used) > len(names) or len(cells) < len(names):
            fix = "quote text that holds a separator or line break, and read it with --format csv"
            cause = f"this row has {len(cells)} columns, and the header {len(names)}"
            source.reject(InputError(cause, fix, source.path, line))
        else:
            yield source.document(dict(zip(keys, cells, strict=False)), line)


def _as_bytes(cells: list[str]) -> bytes:
    return ",".join(cells).encode(errors="surrogateescape")


def _distinct(names: list[str]) -> list[str]:
    """Return the columns' names, with a number added to each that repeats an earlier one."""
    given, keys = {name.strip().lower() for name in names}, []
    counts: Counter[str] = Counter()
    for name in names:
        plain = name.strip().lower()
        counts[plain] += 1
        while counts[plain] > 1 and f"{plain}_{counts[plain]}" in given:
            counts[plain] += 1
        keys.append(name if counts[plain] == 1 else f"{name.strip()}_{counts[plain]}")
    return keys
