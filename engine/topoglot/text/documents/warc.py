"""WARC archives of web pages, and WET archives of their text.

Records are framed here, since WARC libraries accept a truncated file without a word.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from topoglot.errors import InputError
from topoglot.text.documents.dropped import Dropped
from topoglot.text.documents.settings import MAX_RECORD_BYTES
from topoglot.text.documents.source import Document, Source, is_damage
from topoglot.text.files import check_expansion, open_binary

_MAX_HEADER_BYTES = 64 << 10
_HTML = ("text/html", "application/xhtml+xml")
_TEXT = ("text/plain", "", *_HTML)
_CONTENT_TYPE = re.compile(rb"\ncontent-type:[ \t]*([^;\s]*)", re.IGNORECASE)
_FIX = "copy the file again, or pass over bad records with --skip-bad"


class _Archive:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.number = 1  # This is the number of the record that is being read.
        # These are the decompressed positions of that record and of the next byte.
        self.start = self.offset = 0
        self._next_check = 0
        self._fields: dict[str, str] = {}  # These are the headers of that record.

    def documents(self, file: BinaryIO) -> Iterator[Document]:
        self.file, lost = file, False
        while line := self._line():
            self.start = self.offset - len(line)
            if line.removeprefix(codecs.BOM_UTF8).startswith(b"WARC/"):
                lost, self._fields = False, {}
                try:
                    yield from self._record()
                except _Fault as fault:
                    self.source.reject(self.placed(fault.args[0]), fault.args[1], self._id())
                    lost = True
                self.number += 1
                self.start = self.offset
            elif not lost and not line.isspace():
                self.source.reject(self.placed('it does not start with "WARC/"'))
                lost = True

    def placed(self, cause: str, fix: str | None = _FIX) -> InputError:
        return InputError(f"record {self.number}, at byte {self.start}: {cause}", fix)

    def _record(self) -> Iterator[Document]:
        headers = self._fields = self._headers()
        declared = headers.get("content-length", "")
        if not (declared.isascii() and declared.isdigit() and len(declared) < 19):
            raise _Fault("it has no valid Content-Length", "malformed")
        length, kind = int(declared), headers.get("warc-type", "").lower()
        media = headers.get("content-type", "").partition(";")[0].strip().lower()
        is_http = kind == "response" and media.startswith("application/http")
        is_log = (self._url() or "").startswith("metadata:")  # wget stores its own files so.
        is_document = is_http or (kind in ("conversion", "resource") and not is_log)
        content = self._read(min(length, _MAX_HEADER_BYTES))
        if is_http:
            found = _CONTENT_TYPE.search(content.partition(b"\r\n\r\n")[0])
            media = found[1].decode("latin-1").lower() if found else ""
        rest = length - len(content)
        if not is_document or media not in _TEXT:
            self._pass(rest)
            if is_document:
                self._drop("not text", media)
            return
        if length > MAX_RECORD_BYTES:
            self._reject_as_too_large()
            self._pass(rest)
            return
        content += self._read(rest)
        self._pass(0)
        text = self._body(content, media) if is_http else _stored_text(content, media, headers)
        if text is not None:
            is_html = media in _HTML or (is_http and not media and text.lstrip()[:1] == "<")
            date = headers.get("warc-date")
            fields = {"date": date} if date and self.source.with_fields else None
            yield Document(self._id(), text, self._url(), is_html=is_html, fields=fields)

    def _id(self) -> str:
        return self._fields.get("warc-record-id") or f"{self.source.name}:{self.number}"

    def _url(self) -> str | None:
        return self._fields.get("warc-target-uri", "").strip("<>") or None

    def _drop(self, reason: str, detail: str | None = None) -> None:
        self.source.drop(Dropped(self._id(), reason, self._url(), detail=detail))

    def _headers(self) -> dict[str, str]:
        lines, room = [], _MAX_HEADER_BYTES
        while (line := self.file.readline(room)) not in (b"\r\n", b"\n", b""):
            lines.append(line)
            room -= len(line)
        self.offset += _MAX_HEADER_BYTES - room + len(line)
        if not room:
            raise _Fault(f"its header is longer than {_MAX_HEADER_BYTES >> 10} KB", "malformed")
        if not line:
            raise _Fault("the file ends within its header", "truncated")
        fields = (
            line.partition(":") for line in b"".join(lines).decode(errors="replace").split("\n")
        )
        return {name.lower(): value.strip() for name, _, value in fields}

    def _body(self, response: bytes, media: str) -> str | None:
        """The text that a server sent. Its mistakes are no fault of the archive."""
        from topoglot.text.documents.pages import decode_page

        try:
            record = _parse_response(response)
            if record.http_headers.status_code != 200:
                self._drop("error page", f"status {record.http_headers.status_code}")
                return None
            body = record.reader.read(MAX_RECORD_BYTES + 1)
        except (OSError, ValueError):
            self._drop("unreadable page")
            return None
        if len(body) > MAX_RECORD_BYTES:
            self._reject_as_too_large()
        elif not media and b"\0" in body[:1024]:
            self._drop("not text")
        else:
            return decode_page(body, record.http_charset)
        return None

    def _reject_as_too_large(self) -> None:
        cause = self.source.too_large(None, "it").cause
        error = self.placed(cause, "pass over it with --skip-bad")
        self.source.reject(error, "too large", self._id())

    def _line(self) -> bytes:
        return self._counted(self.file.readline(_MAX_HEADER_BYTES))

    def _read(self, size: int) -> bytes:
        data = self._counted(self.file.read(size)) if size else b""
        if len(data) < size:
            raise _Fault("the file ends within it", "truncated")
        return data

    def _counted(self, data: bytes) -> bytes:
        self.offset += len(data)
        if self.offset > self._next_check:
            self._next_check = self.offset + (1 << 20)
            check_expansion(self.file, self.offset)
        return data

    def _pass(self, size: int) -> None:
        """Skip the last `size` bytes of a record, and the line break after it."""
        while size:
            size -= len(self._read(min(size, 1 << 20)))
        if self._line().strip():
            raise _Fault("it does not end where its Content-Length says", "malformed")


class _Fault(Exception):
    """Its arguments are the cause, and the reason under which the record is counted."""


def read_warc(source: Source) -> Iterator[Document]:
    archive = _Archive(source)
    try:
        with open_binary(source.path, source.salvage) as file:
            yield from archive.documents(file)
    except InputError as error:
        if not error.cause.startswith("record ") and (archive.offset or is_damage(error)):
            error.cause = archive.placed(error.cause).cause
        source.reject_rest(error)


def _stored_text(content: bytes, media: str, headers: dict[str, str]) -> str:
    charset = headers.get("content-type", "").lower().partition("charset=")[2].strip("\"' ")
    if charset or media in _HTML:
        from topoglot.text.documents.pages import decode_page

        return decode_page(content, charset)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise _Fault(f"byte 0x{content[error.start]:02X} is not valid UTF-8", "malformed") from None


def _parse_response(response: bytes) -> Any:
    from fastwarc.warc import WarcRecord

    header = b"WARC/1.1\r\nWARC-Type: response\r\nContent-Type: application/http\r\n"
    record = WarcRecord.from_bytes(
        header + b"Content-Length: %d\r\n\r\n" % len(response) + response
    )
    record.parse_http(auto_decode="all", quirks_mode=True)
    return record
