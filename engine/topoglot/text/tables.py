"""The rows of CSV and TSV files, as programs and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from topoglot.errors import InputError

HEADER_ROWS = 20  # A header stands among the first so many rows.
MAX_CELL_CHARACTERS = 32 << 20
_QUOTED = re.compile(r'"(?=.*"".)(?:[^"]|"")*+"')
_CELL = re.compile(r'(?:"((?:[^"\t]|"")*+)"|([^\t\n]*))(\t|\Z)')
_OPEN_CELL = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+\Z')
_WITHIN_CELL = re.compile(r'(?:[^"\t]|"")*+')
_MAX_ROW_LINES = 10_000

Row = tuple[int, list[str]]  # A row is its line number and its cells.


def tsv_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Quotation marks are text, except where a spreadsheet has wrapped a cell in them.

    It does so if the cell holds quotation marks, which it doubles, or line breaks.
    """

    def cells(line: str) -> list[str]:
        if '""' not in line:
            return line.split("\t")
        return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in line.split("\t")]

    numbered = enumerate(lines, 1)
    ahead = deque(islice(numbered, 200))
    width = max((line.count("\t") + 1 for _, line in ahead), default=0)

    def following() -> Iterator[str]:
        yield from (line for _, line in ahead)
        for item in numbered:
            ahead.append(item)
            yield item[1]

    while item := ahead.popleft() if ahead else next(numbered, None):
        number, line = item
        if '"' in line and _OPEN_CELL.search(line) and (row := _spanning(line, following(), width)):
            for _ in range(sum(cell.count("\n") for cell in row)):
                ahead.popleft()
            yield number, row
        else:
            yield number, cells(line)


def _spanning(first: str, following: Iterator[str], width: int) -> list[str] | None:
    """The cells of a row that goes on past its first line, or None if that mark was text.

    Lines that are rows of their own have too many cells between them to pass for one.
    """
    lines, n_tabs = [first], first.count("\t")
    for line in islice(following, _MAX_ROW_LINES):
        lines.append(line)
        n_tabs += line.count("\t")
        if n_tabs >= width:
            return None
        if not _WITHIN_CELL.fullmatch(line) and not _OPEN_CELL.search(line, 1):
            break
    text, cells, position = "\n".join(lines), [], 0
    while cell := _CELL.match(text, position):
        cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        if not cell[3]:
            return cells if n_tabs and len(lines) > 1 else None
        position = cell.end()
    return None


def csv_rows(
    lines: Iterator[str],
    path: Path,
    fitness: Callable[[list[Row]], Any],
    reject: Callable[[InputError], None] | None = None,
) -> Iterator[Row]:
    """The separator is whichever of tab, semicolon and comma gives the fittest first rows.

    A broken row is handed to `reject`, or else raised.
    """
    head = ["" if line[:4] == "sep=" and len(line) == 5 else line for line in islice(lines, 200)]
    separator = max("\t;,", key=lambda separator: fitness(first_rows(head, separator)))
    return _parse(chain(head, lines), separator, path, reject)


def first_rows(head: list[str], separator: str) -> list[Row]:
    """The CSV rows of some lines, up to the first that is broken or unfinished."""
    rows: list[Row] = []
    with suppress(InputError):
        rows.extend(_parse(head, separator, None, None))
    return rows


def _parse(
    lines: Iterable[str],
    separator: str,
    path: Path | None,
    reject: Callable[[InputError], None] | None,
) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            fix = 'close each quoted cell and write " within it as "", or use TSV'
            cause = f"this row is not valid CSV ({error})"
            if "new-line character" in cause:
                cause, fix = "a CR stands outside quotes here", "save it with LF or CRLF line ends"
            fault = InputError(cause, fix, path, line)
            if reject is None:
                raise fault from error
            reject(fault)


def trimmed(cells: list[str]) -> list[str]:
    """Without the blank cells at the end."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return cells[:size]
