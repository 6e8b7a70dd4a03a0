"""Sentence pairs as the rows of a TSV, CSV, JSON Lines or `source ||| target` file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.cleaning.language import are_swapped
from topoglot.text.documents.jsonl import records
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.documents.source import Source
from topoglot.text.files import read_lines
from topoglot.text.languages import ENGLISH_NAMES, best_match, primary_code
from topoglot.text.parallel.faults import Reject, refuse
from topoglot.text.tables import HEADER_ROWS, Row, csv_rows, trimmed, tsv_rows

_SAMPLE_ROWS = 200
_ROLES = (("source", "src"), ("target", "tgt", "trg", "translation"))
_CODES_BY_NAME = {name.lower(): code for code, name in ENGLISH_NAMES.items()}
_CODES_BY_NAME |= {"deutsch": "de", "français": "fr", "ελληνικά": "el", "español": "es"}
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+(?:"(?![^\t\n])|\Z)')
_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")


def has_bars(lines: Sequence[str]) -> bool:
    """Whether most of the lines are `source ||| target`, as fast_align and eflomal take them."""
    filled = [line for line in lines if line.strip()]
    return 2 * sum("\t" not in x and bool(_BARS.search(x)) for x in filled) > len(filled)


def read_tsv(
    path: Path, languages: tuple[str, str], reject: Reject = refuse
) -> Iterator[tuple[str, str]]:
    """If every cell of the first rows is quoted, the quotation marks are not text."""
    lines = read_lines(path)
    head = list(islice(lines, HEADER_ROWS))
    if head[1:] and "\r" in head[0] and head[0].rpartition("\r")[2].count('"') % 2:
        # A spreadsheet on a Mac ends rows in CR, so the first LF stands within a quoted cell.
        lines = (part for line in chain(head, lines) for part in line.rstrip("\r").split("\r"))
        head = list(islice(lines, HEADER_ROWS))
    rows: Iterator[Row]
    if has_bars(head):
        rows = enumerate(([*map(str.strip, _BARS.split(x))] for x in chain(head, lines)), 1)
    elif _is_all_quoted(head):
        rows = csv_rows(chain(head, lines), path, lambda _: 0, reject)
    else:
        rows = tsv_rows(chain(head, lines))
    return _pairs(rows, languages, path, reject)


def _is_all_quoted(lines: list[str]) -> bool:
    """Whether there are several cells and each is quoted. The last may go on past these lines."""
    rest, n_cells = _QUOTED_CELL.subn("", "\n".join(lines))
    return n_cells > 4 and not rest.strip()


def read_csv(
    path: Path, languages: tuple[str, str], reject: Reject = refuse
) -> Iterator[tuple[str, str]]:
    """The separator is whichever of comma, semicolon and tab gives a header or two columns."""

    def fitness(sample: list[Row]) -> tuple[bool, int, int]:
        has_header = _find_header(sample[:HEADER_ROWS], languages) is not None
        widths = [len(trimmed(cells)) for _, cells in sample]
        return has_header, widths.count(2), sum(width > 2 for width in widths)

    return _pairs(csv_rows(read_lines(path), path, fitness, reject), languages, path, reject)


@dataclass(frozen=True)
class _RejectingSource(Source):
    on_fault: Reject = refuse

    def reject(self, error: InputError, reason: str = "malformed", id_: str | None = None) -> None:
        self.on_fault(InputError(error.cause, error.fix, self.path, error.line))


def read_jsonl(
    path: Path, languages: tuple[str, str], reject: Reject = refuse
) -> Iterator[tuple[str, str]]:
    """Fields are named as a header names columns, and may stand in an object `translation`."""
    columns = cache(partial(_columns, languages=languages))
    for number, record in records(_RejectingSource(path, "", ReadSettings(), on_fault=reject)):
        fields = nested if isinstance(nested := record.get("translation"), dict) else record
        values = list(fields.values())
        texts = [values[column] or "" for column in columns(tuple(fields)) or ()]
        if [*map(type, texts)] != [str, str]:
            fix = 'write records such as {{"{}": "...", "{}": "..."}}'.format(*languages)
            cause = "this record does not hold a text in each language"
            reject(InputError(cause, fix, path, number))
            continue
        yield texts[0], texts[1]


def _pairs(
    rows: Iterator[Row], languages: tuple[str, str], path: Path, reject: Reject
) -> Iterator[tuple[str, str]]:
    head = list(islice(rows, _SAMPLE_ROWS))
    header = _find_header(head[:HEADER_ROWS], languages)
    if not header:
        _check_order(head, languages, path)
    first, source, target = header or (0, 0, 1)
    width = len(head[first - 1][1]) if header else 2
    n_complete = 0
    for line, cells in chain(head[first:], rows):
        if len(cells) > width and len(trimmed(cells)) > width:
            fix = "quote or remove separators within the text"
            if not header:
                fix += f", or add a header that names the columns {' and '.join(languages)}"
            cause = f"this row has {len(trimmed(cells))} columns, not {width}"
            reject(InputError(cause, fix, path, line))
            continue
        n_complete += len(cells) > 1
        cells += [""] * (width - len(cells))
        yield cells[source], cells[target]
    if head[first:] and not n_complete:
        fix = "separate source and target by a tab in TSV, or by a comma or semicolon in CSV"
        raise InputError("no row has two columns", fix, path)


def _find_header(rows: list[Row], languages: tuple[str, str]) -> tuple[int, int, int] | None:
    """The index of the first row of data and the two columns, if a header names them.

    Only titles and blank rows may stand above it.
    """
    for index, (_, cells) in enumerate(rows):
        if columns := _columns(cells, languages):
            return index + 1, *columns
        if sum(bool(cell.strip()) for cell in cells) > 1:
            break
    return None


def _columns(cells: Sequence[str], languages: tuple[str, str]) -> tuple[int, int] | None:
    """Where the names of the source and the target stand, if both do."""
    names = [cell.strip().lower() for cell in cells]
    names = [_CODES_BY_NAME.get(name, name) for name in names]
    tags = [name for name in names if " " not in name]
    by_language = [best_match(language, tags) for language in languages]
    by_role = [next((name for name in names if name in role), None) for role in _ROLES]
    for source, target in (by_language, by_role):
        if source and target and source != target:
            return names.index(source), names.index(target)
    return None


def _check_order(rows: list[Row], languages: tuple[str, str], path: Path) -> None:
    """Without a header the source comes first. Refuse a file that plainly has it second."""
    first, second = (" ".join(cells[i] for _, cells in rows if cells[1:]) for i in (0, 1))
    source, target = map(primary_code, languages)
    if source != target and re.search(rf"(?<![a-z]){target}[-_]{source}\b", path.name.lower()):
        evidence = "name"
    elif are_swapped((first, second), languages):
        evidence = "text"
    else:
        return
    cause = f"this {evidence} suggests that {languages[1]} is the first column, not {languages[0]}"
    raise InputError(cause, "add a header row that names the columns' languages", path)
