"""What all readers share: the document, and the file that is being read."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from topoglot.errors import InputError
from topoglot.text.documents.dropped import Dropped, note_dropped
from topoglot.text.documents.records import URL_FIELDS, Record, as_text, field_of, lowered, url_of
from topoglot.text.documents.settings import MAX_RECORD_BYTES, ReadSettings
from topoglot.text.files import check_utf8, is_decompression_error, numbered_blocks

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Document:
    """One document of a crawl. `url`, `title` and `labels` are set if its file gives them."""

    id: str
    text: str
    url: str | None = None
    title: str | None = None
    labels: tuple[str, ...] = ()
    is_html: bool = False  # This is true only until `extracted` has taken out the page's text.
    # This is its whole record, or what its file says about it, if it was read `with_fields`.
    fields: Record | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # A document without an id gets one that starts with this name.
    settings: ReadSettings
    dropped: Counter[str] = field(default_factory=Counter)  # This may be a `DropLog`.
    salvage: bool = False  # See `open_binary`.
    with_fields: bool = False  # Whether documents keep their whole records.

    def reject(self, error: InputError, reason: str = "malformed", id_: str | None = None) -> None:
        """Raise the error in a record or, if skipping is allowed, drop the record."""
        if not self.settings.skip_bad:
            raise InputError(error.cause, error.fix, self.path, error.line) from error.__cause__
        place = f"{self.name}:{error.line}" if error.line else self.name
        self.drop(Dropped(id_ or place, reason, detail=error.cause))

    def drop(self, document: Dropped) -> None:
        note_dropped(self.dropped, document)

    def too_large(self, line: int | None, what: str = "this document") -> InputError:
        cause = f"{what} is larger than {MAX_RECORD_BYTES >> 20} MB"
        fix = "split it into documents; --format lines makes one of each line of a text file"
        return InputError(cause, fix, self.path, line)

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Runs of lines, which may not be UTF-8, with the number of their first."""
        try:
            yield from numbered_blocks(self.path, _BLOCK_BYTES, MAX_RECORD_BYTES, self.salvage)
        except InputError as error:
            self.reject_rest(error)

    def reject_rest(self, error: InputError) -> None:
        """Damage to the compressed data may be skipped; a limit or a missing file may not."""
        if not is_damage(error):
            raise InputError(error.cause, error.fix, self.path, error.line) from error.__cause__
        self.reject(error, "truncated")

    def lines(self, escape_bad: bool = False) -> Iterator[str]:
        """Each line, without its LF or CRLF. One that is skipped comes as an empty line.

        With `escape_bad` no line is skipped. Bytes that are not UTF-8 become surrogates instead,
        so that the caller can reject the whole of a record that spans lines.
        """
        errors = "surrogateescape" if escape_bad and self.settings.skip_bad else "strict"
        for first, block in self.blocks():
            block = block.replace(b"\r\n", b"\n").removesuffix(b"\n")
            try:
                lines = block.decode(errors=errors).split("\n")
            except UnicodeDecodeError:
                lines = [self.decode(b, n) for n, b in enumerate(block.split(b"\n"), first)]
            yield from lines

    def decode(self, data: bytes, line: int = 1) -> str:
        try:
            check_utf8(data, self.path, line)
        except InputError as error:
            self.reject(error)
            return ""
        return data.decode()

    def wanted_fields(self) -> set[str]:
        """The names, in lower case, of the fields that `document` may use."""
        named = self.settings.text_field, self.settings.id_field, self.settings.label_field
        chosen = [name.lower() for name in named if name]
        outermost = (name.partition(".")[0] for name in (*chosen, *URL_FIELDS))
        return {*chosen, *outermost, "title", "label", "labels"}

    def documents(self, records: Iterable[tuple[int, Record]]) -> Iterator[Document]:
        """The documents in numbered records. A record that holds none is rejected."""
        for number, record in records:
            try:
                yield self.document(record, number)
            except InputError as error:
                self.reject(error, id_=self._id(lowered(record), number))

    def document(self, record: Record, number: int) -> Document:
        """The document in a record of fields, whose names may have any case."""
        fields = lowered(record)
        text = field_of(fields, self.settings.text_field)
        if not isinstance(text, str | None) or (text is None and not self._has_text(fields)):
            raise self.no_text_field(list(record), number)
        if text and len(text) > MAX_RECORD_BYTES:
            raise self.too_large(number)
        given = fields.get("labels", fields.get("label"))
        if self.settings.label_field:
            given = field_of(fields, self.settings.label_field)
        return Document(
            self._id(fields, number),
            text or "",
            url_of(fields),
            as_text(fields.get("title")),
            () if given is None else _labels(given),
            fields=record if self.with_fields else None,
        )

    def _id(self, fields: Record, number: int) -> str:
        return as_text(field_of(fields, self.settings.id_field)) or f"{self.name}:{number}"

    def no_text_field(self, names: list[str], line: int | None) -> InputError:
        listed = ", ".join(name[:40] for name in names[:20]) or "none"
        cause = f'there is no "{self.settings.text_field}" string here; the fields are {listed}'
        return InputError(cause, "name the field of the text with --text-field", self.path, line)

    def _has_text(self, fields: Mapping[str, Any]) -> bool:
        return self.settings.text_field.lower() in fields


def _labels(given: Any) -> tuple[str, ...]:
    labels = map(as_text, given if isinstance(given, list) else [given])
    return tuple(unicodedata.normalize("NFC", label) for label in labels if label)


def is_damage(error: InputError) -> bool:
    """Whether a fault in compressed data lies behind the error."""
    return error.__cause__ is not None and is_decompression_error(error.__cause__)
