import csv
import gzip
import io
import json
import random
import tracemalloc
from collections import Counter

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.engine.text.archives import record, response
from topoglot.errors import InputError
from topoglot.text.documents import (
    Document,
    ReadSettings,
    holds_records,
    read_documents,
    sentence_blocks,
)

TEXTS = ['She said: "Grüße, world"; then left.\nA second line.', "Tab\there", "Third"]
ROWS = [{"id": f"d{i}", "url": f"http://a.org/{i}", "body": t} for i, t in enumerate(TEXTS)]
NOISE = random.Random(0).randbytes(40_000).hex().encode()
VERTICAL = """<doc id="a" url="http://a.org/?x=1&amp;y=2">
<p>
<s>
Cats\tNNS\tcat
sleep\tVBP\tsleep
<g/>
.\tSENT\t.
</s>
<s>
&lt;\tSYM\t&lt;
Dogs\tNNS\tdog
</s>
</p>
</doc>
<doc>
Birds\tNNS\tbird
</doc>
"""


@pytest.fixture
def read(tmp_path):
    def run(name, content, dropped=None, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_documents(path, "f", ReadSettings(**settings), dropped))

    return run


def table(**dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(ROWS[0]), **dialect)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


def parquet_bytes(rows, **options):
    buffer = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(rows), buffer, **options)
    return buffer.getvalue()


RECORD_FILES = {
    "a.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS).encode(),
    "a.csv": table().encode(),
    "b.CSV": f"\ufeffsep=;\r\nA title\r\n\r\n{table(delimiter=';')};;\r\n".encode(),
    "a.tsv": table(delimiter="\t").encode(),
    "b.tsv": table(delimiter="\t", quoting=csv.QUOTE_ALL).encode(),
    "mac.csv": table().replace("\r\n", "\n").replace("\n", "\r").encode(),
    "a.csv.gz": gzip.compress(table().encode()),
    "a.parquet": parquet_bytes(ROWS, row_group_size=2),
    "unnamed": parquet_bytes([row | {"body": row["body"].encode()} for row in ROWS]),
}


@pytest.mark.parametrize("name", RECORD_FILES)
def test_every_format_of_records_gives_the_same_documents(read, name, tmp_path):
    expected = [Document(row["id"], row["body"], row["url"]) for row in ROWS]
    assert read(name, RECORD_FILES[name], text_field="Body") == expected
    assert holds_records(tmp_path / name)
    with pytest.raises(InputError, match=r'no "text" string.*\nfix: .*--text-field'):
        read(name, RECORD_FILES[name])


def test_fields_may_be_nested_and_text_may_be_null(read):
    lines = '{"page": {"Text": "a"}, "key": 7, "metadata": {"url": "u"}}'
    assert read("a.jsonl", lines, text_field="page.text", id_field="key") == [
        Document("7", "a", "u")
    ]
    assert read("a.jsonl", '{"text": null}') == [Document("f:1", "")]


def test_plain_tsv_keeps_its_quotation_marks(read):
    documents = read("a.tsv", 'id\ttext\n1\t"Yes," he said.\n2\t"Open\n3\tshut" here\n')
    assert [d.text for d in documents] == ['"Yes," he said.', '"Open', 'shut" here']


def test_lines_and_web_pages_as_documents(read):
    assert read("a.txt", "a\r\n\r\nb", format="lines") == [
        Document("f:1", "a"),
        Document("f:3", "b"),
    ]
    page = "<meta charset=koi8-r><title>T</title><nav>Menu</nav><p>Привет</p>".encode("koi8-r")
    assert read("a.html", page) == [Document("f", "Привет", title="T")]


def test_a_warc_gives_the_main_text_of_pages_and_counts_the_rest(read):
    page = "<nav>Menu</nav><script>x()</script><p>Grüße &amp; mehr</p><footer>Imprint</footer>"
    zipped = gzip.compress(page.encode())
    html, dropped = "Content-Type: text/html", Counter()
    archive = [
        record("software: x", "warcinfo", "application/warc-fields"),
        response(page.encode("latin-1"), f"{html}; charset=ISO-8859-1"),
        response(f"<meta charset=cp1252>{page}".encode("cp1252"), html),
        response(page.encode("utf-16"), f"{html}; charset=ISO-8859-1"),
        response(
            b"%x\r\n%b\r\n0\r\n\r\n" % (len(zipped), zipped),
            html,
            "Transfer-Encoding: chunked",
            "Content-Encoding: gzip",
        ),
        response(b"\x89PNG", "Content-Type: image/png"),
        response(b"<p>Gone</p>", html, status="404 Not Found"),
        response(zipped[:10] + b"\xff" * 40, html, "Content-Encoding: gzip"),
        response(b"<div>" * 100_000, html),
    ]
    documents = read("a.warc.gz", b"".join(map(gzip.compress, archive)), dropped)
    assert [d.text for d in documents] == ["Grüße & mehr"] * 4
    assert (documents[0].id, documents[0].url) == ("<urn:0>", "http://example.org/0")
    assert dropped == {"not text": 1, "error page": 1, "unreadable page": 2}


def test_a_wet_file_that_is_cut_within_a_record_never_passes(read):
    first, second = record("First text"), record("WARC/1.0\nSecond text", number=1)
    assert [d.text for d in read("a", first + second)] == ["First text", "WARC/1.0\nSecond text"]
    for size in range(1, len(second) - 4):
        with pytest.raises(InputError, match=f"record 2, at byte {len(first)}"):
            read("a.wet", first + second[:size])


@pytest.mark.parametrize(
    ("name", "content", "message", "reason", "kept"),
    [
        ("a.jsonl", b'{"text":"a"}\n{"text"\n{"text":"b"}', ":2: broken JSON", "malformed", 2),
        ("a.jsonl", b'{"text":"a"}\n{"text":"\xff"}', ":2: byte 0xFF", "malformed", 1),
        (
            "a.jsonl.gz",
            gzip.compress(b'{"text":"a"}\n' * 3)[:-8],
            ":4: .*cut short",
            "truncated",
            3,
        ),
        ("a.csv", b"id,text\n1,a\n2,b,c\n3,d", ":3: this row has 3 columns", "malformed", 2),
        ("a.csv", b'id,text\n1,a\n2,"b', ":3: this row is not valid CSV", "malformed", 1),
        ("a.tsv", b"id\ttext\n1\ta\n2\t\xe9\n", ":3: byte 0xE9", "malformed", 1),
        ("a.wet", record("a") + record("bcd", length=1) + record("e"), "2.*Length", "malformed", 2),
        ("a.wet", record("a") + b"junk\njunk\n" + record("e"), "2.*not start", "malformed", 2),
        ("a.wet", record("a") + record(b"\xff"), "record 2.*UTF-8", "malformed", 1),
        ("a.wet.gz", gzip.compress(record("a")) + b"\x1f\x8b\x08", "cut short", "truncated", 1),
        ("a.vert", VERTICAL[:-7].encode(), ":15: this <doc> is not closed", "truncated", 2),
        ("a.parquet", parquet_bytes([{"text": "a"}])[:-9], "cut short", "truncated", 0),
        ("a", b'<source="1"/> One.\nTwo.\n', ":2: this line names no source", "malformed", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_placed_or_counted(read, name, content, message, reason, kept):
    with pytest.raises(InputError, match=message):
        read(name, content)
    dropped = Counter()
    assert len(read(name, content, dropped, skip_bad=True)) == kept
    assert dropped == {reason: 1}


def test_vertical_files_give_the_chosen_column(read, tmp_path):
    assert read("a", VERTICAL.replace("\n", "\r\n")) == [
        Document("a", "Cats sleep.\n< Dogs", "http://a.org/?x=1&y=2"),
        Document("f:15", "Birds"),
    ]
    assert read("a", VERTICAL, tokenized=True)[0].text == "Cats sleep .\n&lt; Dogs"
    for column, text in [("lemma", "bird"), ("tag", "NNS"), ("3", "bird")]:
        assert read("a", VERTICAL, column=column)[1].text == text
    blocks = sentence_blocks(tmp_path / "a", ReadSettings(column="tag"))
    assert b"".join(blocks) == b"NNS VBP SENT\nSYM NNS\nNNS\n"
    with pytest.raises(InputError, match="not clear which column"):
        read("a.vert", "Cats\tNNS\n", column="lemma")
    with pytest.raises(InputError, match="only a vertical file has columns"):
        read("a.txt", "Cats sleep.", column="lemma")


def test_sentence_files_are_grouped_by_source(read):
    line = '<year>="2007"/>\t<source="{}"/>\t<error="0"/>\t{}\n'.format
    documents = read("a.corpus", line(9, "Eins <b>.") + line(10, "Zwei.") + line(9, "Drei."))
    assert documents == [Document("9", "Eins <b>.\nDrei."), Document("10", "Zwei.")]
    tagged = '<sentence>\n<source="{}"/>\n<s>\n{}\tNN\n</s>\n</sentence>\n'.format
    documents = read("a.tagged", tagged(9, "A") + tagged(9, "B") + tagged(10, "C"))
    assert documents == [Document("9", "A\nB"), Document("10", "C")]


def test_real_samples(shared_data):
    def only(name):
        (document,) = read_documents(shared_data / "formats/warc" / name)
        return document

    page, text = only("whirlwind.warc.gz"), only("whirlwind.warc.wet.gz")
    assert page.url == text.url and "Menú principal" in text.text
    assert "provincia de Guadalachara" in page.text and "Menú principal" not in page.text
    assert only("example.warc.gz").text.startswith("Example Domain")
    assert "global coordination of the DNS" in only("example-iana.org-chunked.warc").text
    susanne = shared_data / "formats/vertical/susanne-head.vert"
    lemmas = list(read_documents(susanne, settings=ReadSettings(column="lemma")))
    assert len(lemmas) == 22 and lemmas[0].text.startswith("the Fulton county grand jury say")


@pytest.mark.parametrize(
    ("name", "start", "repeated", "message"),
    [
        ("a.jsonl.gz", b'{"text": "' + NOISE, b"ab ", "longer than 64 MB"),
        ("a.txt.gz", NOISE, b"ab\n", "larger than 64 MB"),
        ("a.csv.gz", b'text\n"' + NOISE, b"a" * 999 + b"\n", "field limit"),
        ("a.wet.gz", record(NOISE, length=1 << 30), b"ab ", "larger than 64 MB"),
        ("b.wet.gz", record(NOISE, "request", length=1 << 30), b"\0", "compression bomb"),
        ("c.wet.gz", record("a"), b"\n", "compression bomb"),
        ("b.jsonl.gz", b"", b"\n", "compression bomb"),
        ("c.jsonl.gz", b'{"text": "%b"}' % NOISE, b" " * 9999 + b"\n", "compression bomb"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_gigabyte_is_refused_in_little_memory(read, name, start, repeated, message):
    content = gzip.compress(start) + gzip.compress(repeated * ((1 << 20) // len(repeated))) * 1024
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(name, content)
        assert tracemalloc.get_traced_memory()[1] < 300 << 20
    finally:
        tracemalloc.stop()


def test_bombs_within_a_page_or_a_parquet_file_are_refused(read):
    body = gzip.compress(bytes(80 << 20), 1)
    with pytest.raises(InputError, match=r"record 1.*larger than 64 MB"):
        read("a.warc", response(body, "Content-Type: text/html", "Content-Encoding: gzip"))
    with pytest.raises(InputError, match="larger than 64 MB"):
        read("a.parquet", parquet_bytes([{"text": "a" * (70 << 20)}], compression="zstd"))


def test_mangled_files_give_documents_or_one_error(read):
    html = response(b"<p>Some text</p>", "Content-Type: text/html; charset=utf-8")
    files = RECORD_FILES | {"a.vert": VERTICAL.encode(), "a.warc": html + record("More")}
    rng, outcomes = random.Random(0), Counter()
    for name, content in files.items():
        for _ in range(60):
            mangled = bytearray(content)
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(mangled))
                mangled[at : at + rng.randint(0, 3)] = rng.randbytes(rng.randint(0, 3))
            try:
                read(name, bytes(mangled), text_field="body", skip_bad=rng.random() < 0.5)
                outcomes["read"] += 1
            except InputError as error:
                assert error.path.endswith(name) and error.fix
                outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 50
