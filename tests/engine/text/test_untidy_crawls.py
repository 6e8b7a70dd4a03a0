"""Crawls as real crawlers and scripts write them."""

import gzip
import json
import zlib
from collections import Counter

import pyarrow.ipc
import pytest

from topoglot.errors import InputError
from topoglot.text.documents import read_documents
from topoglot.text.files import read_lines

TEXT = "A ferry now carries people across the lake twice in every hour."
BODY = TEXT.encode()
CHUNKED, GZIP = "Transfer-Encoding: chunked\r\n", "Content-Encoding: gzip\r\n"


def response(body=BODY, headers=""):
    return f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n{headers}\r\n".encode() + body


def warc(content, end=b"\r\n\r\n"):
    head = b"WARC/1.0\r\nWARC-Type: response\r\nContent-Type: application/http\r\n"
    return head + b"Content-Length: %d\r\n\r\n" % len(content) + content + end


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


@pytest.fixture
def read(tmp_path):
    def read(data, name="crawl", dropped=None):
        (tmp_path / name).write_bytes(data)
        return list(read_documents(tmp_path / name, name, dropped=dropped))

    return read


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (BODY, CHUNKED),
        (BODY, CHUNKED + GZIP),
        (chunked(BODY), CHUNKED + GZIP),
        (gzip.compress(BODY, mtime=0), CHUNKED + GZIP),
        (chunked(gzip.compress(BODY, mtime=0)), CHUNKED + GZIP),
        (zlib.compress(BODY), "Content-Encoding: deflate\r\n"),
        *[(BODY, f"Content-Encoding: {c}\r\n") for c in ("gzip", "br", "deflate", "zstd", "utf-8")],
    ],
)
def test_a_body_is_decoded_only_as_far_as_it_is_encoded(read, body, headers):
    assert [d.text for d in read(warc(response(body, headers)))] == [TEXT]


def test_a_damaged_body_is_not_taken_for_text(read):
    dropped = Counter()
    assert not read(warc(response(b"\x1f\x8b\x08\x00" + b"\xff" * 40, GZIP)), dropped=dropped)
    assert dropped == {"unreadable page": 1}


@pytest.mark.parametrize("end", [b"", b"\n", b"\r\n"])
def test_records_need_no_blank_lines_between_them(read, end):
    assert [d.text for d in read(warc(response(), end) * 3)] == [TEXT] * 3


@pytest.mark.parametrize("more", [b"", b"200 - - 0 c.arc "], ids=["version 1", "version 2"])
@pytest.mark.parametrize("end", [b"\n", b""])
def test_arc(read, more, end):
    def record(url, content):
        head = b"%s 192.0.2.1 20080101000000 text/plain %s%d\n" % (url, more, len(content))
        return head + content + end

    data = record(b"filedesc://c.arc", b"1 0 Example\nURL IP-address Archive-date\n")
    data += record(b"dns:example.org", b"example.org. 300 IN A 192.0.2.1")
    data += record(b"http://example.org/a b", response()) * 2
    assert [(d.url, d.text) for d in read(data)] == [("http://example.org/a b", TEXT)] * 2
    with pytest.raises(InputError, match="ends within it"):
        read(data[:-9])


def test_json_lines_as_python_writes_them(read):
    records = [
        {"text": 'NaN "Infinity" \\ud83d 😀 \ud83d', "title": float("nan"), "n": -float("inf")},
        {"text": "\ude00\ud83d😀", "id": 2**70},
    ]
    first, second = read("\n".join(map(json.dumps, records)).encode(), "c.jsonl")
    assert (first.text, first.title) == ('NaN "Infinity" \\ud83d 😀 \ufffd', None)
    assert (second.text, second.id) == ("\ufffd\ufffd😀", str(2**70))


@pytest.mark.parametrize("writer", [pyarrow.ipc.new_file, pyarrow.ipc.new_stream])
def test_an_arrow_file_is_refused_as_what_it_is(tmp_path, writer):
    table = pyarrow.table({"text": [TEXT]})
    with writer(str(tmp_path / "data.arrow"), table.schema) as file:
        file.write(table)
    with pytest.raises(InputError, match=r"(?s)an Arrow file.*export it as Parquet"):
        list(read_documents(tmp_path / "data.arrow"))
    with pytest.raises(InputError, match="an Arrow file"):
        list(read_lines(tmp_path / "data.arrow"))
