"""Parquet: a document per row, read a few rows at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from topoglot.errors import InputError
from topoglot.text.documents.columns import records_of, schema_to_text
from topoglot.text.documents.records import Record
from topoglot.text.documents.settings import MAX_RECORD_BYTES, ReadSettings
from topoglot.text.documents.source import Document, Source
from topoglot.text.files import check_ratio

_BATCH_ROWS = 64


def read_parquet(source: Source) -> Iterator[Document]:
    row = 0

    def numbered(file: Any) -> Iterator[tuple[int, Record]]:
        nonlocal row
        wanted = source.wanted_fields()
        # Some writers do not mark their strings as text.
        unmarked = [f.name for f in file.schema_arrow if _is_text(f, wanted)]
        for record in _records(source, file):
            row += 1
            try:
                yield row, record | {name: _decoded(record[name], row) for name in unmarked}
            except InputError as error:
                source.reject(error)

    try:
        with parquet.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield from source.documents(numbered(file))
    except InputError as error:
        raise InputError(error.cause, error.fix, source.path, error.line) from error
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = f"this Parquet file is cut short or damaged ({str(error).strip()})"
        fault = InputError(cause, "copy the file again", source.path, row + 1 if row else None)
        source.reject(fault, "truncated")


def stored_schema(path: Path, settings: ReadSettings) -> str | None:
    """Return the Arrow schema of the file's records as text, or None if the file is damaged."""
    wanted = Source(path, "", settings).wanted_fields()
    try:
        fields = [field for field in parquet.read_schema(path) if not _is_text(field, wanted)]
    except (pa.ArrowException, OSError):  # The reader reports the damage.
        return None
    return schema_to_text(pa.schema(fields))


def _is_text(field: Any, wanted: set[str]) -> bool:
    return str(field.type) in ("binary", "large_binary") and field.name.lower() in wanted


def _records(source: Source, file: Any) -> Iterator[Record]:
    names, field = file.schema_arrow.names, source.settings.text_field.lower()
    if not file.metadata.num_rows:
        return
    if not {field, field.split(".")[0]} & {name.lower() for name in names}:
        raise source.no_text_field(names, None)
    wanted = source.wanted_fields()
    columns = [name for name in names if source.with_fields or name.lower() in wanted]
    size, produced = source.path.stat().st_size, 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema.split(".")[0] in columns:
                check_ratio(column.total_uncompressed_size, column.total_compressed_size)
                if column.total_uncompressed_size > MAX_RECORD_BYTES * group.num_rows > 0:
                    raise source.too_large(None, f"a row of group {index + 1}")
        for batch in file.iter_batches(_BATCH_ROWS, [index], columns, use_threads=False):
            produced += batch.nbytes
            check_ratio(produced, size)
            yield from records_of(batch)


def _decoded(value: bytes | None, row: int) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError as error:
        cause = f"byte 0x{error.object[error.start]:02X} is not valid UTF-8"
        raise InputError(cause, "store the text as UTF-8", line=row) from error
