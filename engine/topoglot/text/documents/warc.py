"""WARC and ARC archives of web pages, and WET archives of their text.

Records are framed here, since WARC libraries accept a truncated file without a word.
"""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from topoglot.errors import InputError
from topoglot.text.documents.dropped import Dropped
from topoglot.text.documents.responses import read_response
from topoglot.text.documents.settings import MAX_RECORD_BYTES
from topoglot.text.documents.source import Document, Source, is_damage
from topoglot.text.files import check_expansion, open_binary

_MAX_HEADER_BYTES = 64 << 10
_MAX_ARC_HEADER_BYTES = 8 << 10
_HTML = ("text/html", "application/xhtml+xml")
_TEXT = ("text/plain", "", *_HTML)
_CONTENT_TYPE = re.compile(rb"\ncontent-type:[ \t]*([^;\s]*)", re.IGNORECASE)
_VERSION = re.compile(rb"WARC/\d\.\d+\r?\n")
# An ARC record has one line of header: URL, IP address, date, media type and, last, its length.
_ARC_HEADER = re.compile(rb"([a-zA-Z]+:.*?) \S+ (\d{12,17}) (?:.* )?(\d+)\r?\n")
_FIX = "copy the file again, or pass over bad records with --skip-bad"


class _Archive:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.number = 1  # This is the number of the record that is being read.
        # These are the decompressed positions of that record and of the next byte.
        self.start = self.offset = 0
        self._next_check = 0
        self._fields: dict[str, str] = {}  # These are the headers of that record.
        self._is_arc = False
        self._unread = b""  # This line was read too early, and `offset` does not count it.

    def documents(self, file: BinaryIO) -> Iterator[Document]:
        self.file, lost = file, False
        while line := self._line():
            self.start = self.offset - len(line)
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.startswith(b"filedesc://"):
                # Writers disagree on the length of this record, so the next one is searched for.
                self._is_arc = lost = True
            elif self._starts_record(line):
                lost, self._fields = False, {}
                try:
                    yield from self._record(line)
                except _Fault as fault:
                    self.source.reject(self.placed(fault.args[0]), fault.args[1], self._id())
                    lost = True
                self.number += 1
                self.start = self.offset
            elif not lost and not line.isspace():
                start = "an ARC header" if self._is_arc else '"WARC/"'
                self.source.reject(self.placed(f"it does not start with {start}"))
                lost = True

    def _starts_record(self, line: bytes) -> bool:
        return bool(_arc_headers(line)) if self._is_arc else line.startswith(b"WARC/")

    def placed(self, cause: str, fix: str | None = _FIX) -> InputError:
        return InputError(f"record {self.number}, at byte {self.start}: {cause}", fix)

    def _record(self, line: bytes) -> Iterator[Document]:
        headers = self._fields = _arc_headers(line) if self._is_arc else self._headers()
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
            status, body, charset = read_response(response)
        except (OSError, ValueError):
            self._drop("unreadable page")
            return None
        if status != 200:
            self._drop("error page", f"status {status}")
        elif len(body) > MAX_RECORD_BYTES:
            self._reject_as_too_large()
        elif not media and b"\0" in body[:1024]:
            self._drop("not text")
        else:
            return decode_page(body, charset)
        return None

    def _reject_as_too_large(self) -> None:
        cause = self.source.too_large(None, "it").cause
        error = self.placed(cause, "pass over it with --skip-bad")
        self.source.reject(error, "too large", self._id())

    def _line(self) -> bytes:
        line, self._unread = self._unread, b""
        return self._counted(line or self.file.readline(_MAX_HEADER_BYTES))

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
        """Skip the last `size` bytes of a record, and the line break after it, if there is one."""
        while size:
            size -= len(self._read(min(size, 1 << 20)))
        line = self._line()
        if _VERSION.match(line) or (self._is_arc and self._starts_record(line)):
            self._unread = line
            self.offset -= len(line)
        elif line.strip():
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


def _arc_headers(line: bytes) -> dict[str, str]:
    """Return the WARC headers that say what an ARC header says, or none for any other line."""
    if not (found := _ARC_HEADER.match(line[:_MAX_ARC_HEADER_BYTES])):
        return {}
    url, date, length = (part.decode(errors="replace") for part in found.groups())
    is_http = url.lower().startswith(("http:", "https:"))
    return {
        "warc-type": "response" if is_http else "metadata",
        "warc-target-uri": url,
        "warc-date": "{}{}-{}-{}T{}:{}:{}Z".format(*re.findall("..", date + "00")),
        "content-type": "application/http",
        "content-length": length,
    }


def _stored_text(content: bytes, media: str, headers: dict[str, str]) -> str:
    charset = headers.get("content-type", "").lower().partition("charset=")[2].strip("\"' ")
    if charset or media in _HTML:
        from topoglot.text.documents.pages import decode_page

        return decode_page(content, charset)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise _Fault(f"byte 0x{content[error.start]:02X} is not valid UTF-8", "malformed") from None
