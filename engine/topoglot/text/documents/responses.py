"""The bodies of the HTTP responses that web archives hold."""

import re
from typing import Any, NamedTuple

from topoglot.text.documents.settings import MAX_RECORD_BYTES

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_CHUNKED = re.compile(rb"\ntransfer-encoding:[^\n]*chunked", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,16}[ \t]*(;[^\n]*)?\r?\n")
_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|[^\x00-\x08\x0e-\x1a\x1c-\x1f]*+\Z")


class Response(NamedTuple):
    status: int | None
    body: bytes = b""  # It is read only if the status is 200, and only to just over the limit.
    charset: str | None = None


def read_response(data: bytes) -> Response:
    """Unpack a response. Raises `OSError` or `ValueError` if its body is damaged.

    Many crawlers store a body decoded but keep the headers that call it chunked or compressed.
    """
    start = found.end() if (found := _END_OF_HEADERS.search(data)) else len(data)
    is_dechunked = _CHUNKED.search(data, 0, start) and not _CHUNK_SIZE.match(data, start)
    as_declared, as_stored = ("content", "none") if is_dechunked else ("all", "transfer")
    try:
        response = _decode(data, as_declared)
        if response.body or response.status != 200:
            return response
    except (OSError, ValueError):
        pass  # The second attempt tells whether the body is damaged or was never compressed.
    response = _decode(data, as_stored)
    if not _TEXT.match(response.body[:1024]):
        raise ValueError("the body is neither text nor compressed as its headers say")
    return response


def _decode(data: bytes, encodings: Any) -> Response:
    from fastwarc.warc import WarcRecord

    header = b"WARC/1.1\r\nWARC-Type: response\r\nContent-Type: application/http\r\n"
    record: Any = WarcRecord.from_bytes(header + b"Content-Length: %d\r\n\r\n" % len(data) + data)
    record.parse_http(auto_decode=encodings, quirks_mode=True)
    if (status := record.http_headers.status_code) != 200:
        return Response(status)
    return Response(status, record.reader.read(MAX_RECORD_BYTES + 1), record.http_charset)
