"""Reading a file that lists pages to remove, by their ids or URLs."""

from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import plain_name, read_lines
from topoglot.text.tables import HEADER_ROWS, Row, csv_rows, trimmed, tsv_rows

_HEADERS = ("id", "ids", "url", "urls")


def read_page_list(path: Path) -> list[str]:
    """Return the file's lines or, of a table, the column `id` or `url`, or else the first."""
    lines = read_lines(path)
    is_csv = plain_name(path).suffix.lower() == ".csv"
    rows = list(csv_rows(lines, path, _fitness) if is_csv else tsv_rows(lines))
    start, column = _header(rows) or (0, 0)
    names = [name for _, cells in rows[start:] if (name := "".join(cells[column:][:1]).strip())]
    if not names:
        raise InputError("this file lists no page", "write an id or a URL on each line", path)
    return names


def _header(rows: list[Row]) -> tuple[int, int] | None:
    """Return the position of the row below the header, and that of the column to read."""
    for below, (_, cells) in enumerate(rows[:HEADER_ROWS], 1):
        names = [cell.strip().lower() for cell in cells]
        if found := [name for name in _HEADERS if name in names]:
            return below, names.index(found[0])
    return None


def _fitness(rows: list[Row]) -> tuple[bool, int]:
    """A separator fits if it shows a header, or else the more columns all the rows have."""
    widths = (len(cells) for _, cells in rows if trimmed(cells))
    return bool(_header(rows)), min(widths, default=0)
