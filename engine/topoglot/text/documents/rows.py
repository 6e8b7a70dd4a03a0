"""The rows that documents are written as. No field of the user's is lost."""

from collections.abc import Iterable
from pathlib import Path

from topoglot.text.documents.formats import format_of
from topoglot.text.documents.records import Record, without_field
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.documents.source import Document

LANGUAGE = "language"
_ORIGINAL = "original_"  # A user's field gets this prefix when its name is needed.
_RECORD_FORMATS = ("jsonl", "parquet", "csv", "tsv")


def standard_row(document: Document, language: str, settings: ReadSettings) -> Record:
    """Return `id`, `text`, `url` and `language`, followed by the other fields of the document."""
    fields = without_field(document.fields or {}, settings.text_field)
    if settings.id_field.lower() == "id":
        fields = without_field(fields, "id")
    row: Record = {"id": document.id, "text": document.text}
    if document.url:
        row["url"], fields = document.url, without_field(fields, "url")
    row[LANGUAGE] = fields.get(LANGUAGE) or language
    fields.pop(LANGUAGE, None)
    if document.title and "title" not in map(str.lower, map(str.strip, fields)):
        fields["title"] = document.title
    return row | set_aside(fields, row)


def unchanged_row(document: Document, is_record: bool) -> Record:
    """Return a document's own record with an id, or else a row of what its file says about it."""
    fields = document.fields or {}
    if is_record:
        return (
            fields if fields.get("id") is not None else {"id": None} | fields | {"id": document.id}
        )
    known = {"id": document.id, "text": document.text, "url": document.url, "title": document.title}
    known = {name: value for name, value in known.items() if value is not None}
    return known | set_aside({k: v for k, v in fields.items() if known.get(k) != v}, known)


def set_aside(fields: Record, names: Iterable[str]) -> Record:
    """Return the fields with the given names freed: `topic` becomes `original_topic`."""
    renamed = {}
    for name in fields.keys() & names:
        renamed[name] = _ORIGINAL + name
        while renamed[name] in fields:
            renamed[name] = _ORIGINAL + renamed[name]
    return {renamed.get(name, name): value for name, value in fields.items()} if renamed else fields


def has_named_fields(path: Path, settings: ReadSettings) -> bool:
    """Whether each document of the file is a record that holds its text in a field."""
    return format_of(path, settings.format) in _RECORD_FORMATS


def stored_schemas(paths: Iterable[Path], settings: ReadSettings) -> list[str]:
    """Return the distinct schemas of the Parquet files among `paths`, as text."""
    tables = [path for path in paths if format_of(path, settings.format) == "parquet"]
    if not tables:
        return []
    from topoglot.text.documents.parquet import stored_schema

    return [*filter(None, dict.fromkeys(stored_schema(path, settings) for path in tables))]
