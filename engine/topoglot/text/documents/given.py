"""Documents as a program holds them: strings, records, paths, and pandas or Arrow data.

A string is always a text, and a `Path` is always a file. Neither pandas nor Arrow is imported.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import xxhash

from topoglot.errors import InputError
from topoglot.text.documents.reading import read_documents
from topoglot.text.documents.records import json_line
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.documents.source import Document, Source
from topoglot.text.files import expand

Documents = Any  # This stands for any of the containers that `items_of` takes.

_NAME = "documents"
_ARROW_ROWS = 1024


def items_of(data: Documents) -> Iterable[Any]:
    """The values of a column or other iterable, or the rows of a table as mappings.

    A table is one of pandas, Arrow or Polars, or a mapping of columns. Missing values become None.
    """
    if isinstance(data, str | bytes):
        raise TypeError("expected a list of strings, not one string")
    if isinstance(data, PathLike):
        return [data]
    if hasattr(data, "notna"):  # It is a pandas column or table.
        data = data.astype(object).where(data.notna(), None)
        return data.to_dict("records") if _is_table(data) else data
    if hasattr(data, "to_pylist"):  # It is an Arrow column or table.
        starts = range(0, len(data), _ARROW_ROWS)
        return (item for start in starts for item in data.slice(start, _ARROW_ROWS).to_pylist())
    if hasattr(data, "iter_rows"):  # It is a Polars table.
        return data.iter_rows(named=True)
    if isinstance(data, Mapping):
        if any(isinstance(v, str) or not isinstance(v, Iterable) for v in data.values()):
            return [data]  # It is one record.
        rows = zip(*map(items_of, data.values()), strict=True)
        return (dict(zip(data, row, strict=True)) for row in rows)
    return data


def texts_of(data: Documents) -> Iterable[str]:
    """The strings of a column or other iterable, or those in the `text` column of a table."""
    if _is_table(data):
        return (document.text for document in documents_of(data, ReadSettings()))
    items = items_of(data)
    return items if items is data else ("" if item is None else item for item in items)


def documents_of(data: Documents, settings: ReadSettings) -> Iterator[Document]:
    """Each document in `data`. One that has no id is named by its position, from 1."""
    source = Source(Path(_NAME), _NAME, settings)
    for number, item in enumerate(items_of(data), 1):
        if isinstance(item, PathLike):
            for path in expand([item]):
                yield from read_documents(path, None, settings)
        else:
            yield source.document(_record(item, number, settings), number)


def files_of(
    data: Documents, settings: ReadSettings, folder: Path, *, with_fields: bool = False
) -> list[tuple[Path, str]]:
    """Return the files that hold `data`, each with its name for ids and messages.

    What is in memory is written to `folder` as JSON Lines, and named by a digest of its content so
    that the default ids of different collections differ. Here a lone string is a path. Fields that
    no reader uses are written only `with_fields`.
    """
    if isinstance(data, str):
        data = Path(data)
    elif isinstance(data, list | tuple) and data and all(map(_names_a_file, data)):
        fix = "give files as pathlib.Path objects, since strings in a list are read as texts"
        raise InputError("these strings are the names of files", fix, data[0])
    files: list[tuple[Path, str]] = []
    wanted = Source(Path(_NAME), _NAME, settings).wanted_fields()
    numbered = enumerate(items_of(data), 1)
    for are_paths, run in groupby(numbered, lambda pair: isinstance(pair[1], PathLike)):
        if are_paths:
            files += [(path, str(path)) for path in expand(item for _, item in run)]
            continue
        path, digest = folder / f"{len(files)}.jsonl", xxhash.xxh32()
        with path.open("wb") as file:
            for number, item in run:
                line = _json_line(_record(item, number, settings), wanted, with_fields, number)
                digest.update(line)
                file.write(line)
        files.append((path, f"{_NAME}-{digest.hexdigest()}"))
    return files


def _is_table(data: Documents) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "column_names")


def _names_a_file(item: object) -> bool:
    try:
        return isinstance(item, str) and Path(item).is_file()
    except OSError:  # A text is usually too long to be a name.
        return False


def _record(item: object, number: int, settings: ReadSettings) -> dict[str, Any]:
    if isinstance(item, Document):
        own = {"url": item.url, "title": item.title, "labels": list(item.labels)}
        given = {name: value for name, value in own.items() if value}
        return given | {settings.id_field: item.id, settings.text_field: item.text}
    if isinstance(item, Mapping):
        return {str(k): v.tolist() if hasattr(v, "tolist") else v for k, v in item.items()}
    if isinstance(item, str | None):
        return {settings.text_field: item}
    cause = f"document {number} is of the type {type(item).__name__}"
    raise InputError(cause, "give strings, records with a text field, or paths")


def _json_line(record: dict[str, Any], wanted: set[str], with_fields: bool, number: int) -> bytes:
    """Fields that are left out keep their names, for messages, but not their values."""
    kept = {}
    try:
        for name, value in record.items():
            if name.strip().lower() in wanted:
                kept[name] = value.decode() if isinstance(value, bytes) else value
            else:
                kept[name] = value if with_fields else None
        return json_line(kept)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"document {number} cannot be read: {error}", "correct it") from error
