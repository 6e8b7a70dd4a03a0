"""The inputs of `benchmarks.interfaces` at each size."""

import gzip
from html import escape
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import orjson

from topoglot.text import Document, read_documents
from topoglot.text.files import expand, read_lines


class Size(NamedTuple):
    documents: int
    pairs: int
    lines: int
    neural_lines: int


WARM_UP = "warm-up"  # Loads the kernels, and is not reported.
SIZES = {
    WARM_UP: Size(60, 300, 3, 1),
    "tiny": Size(20, 100, 1, 1),
    "usual": Size(500, 1_200, 50, 2),
    "large": Size(5_000, 12_000, 500, 20),
}

_EXPERIMENT = """
domains = ["parliament"]
runs = 1
metrics = ["bleu"]
dev = { src = "dev.fr", tgt = "dev.en" }
test = { src = "test.fr", tgt = "test.en" }
systems.general = { model = "./system" }
atlases.web = { model = "./atlas" }
settings = [{ name = "none" }, { name = "mix", atlas = "web", adapt = "mix", tune = "none" }]
"""

_PO_HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
_MENU = "".join(f'<li class="item"><a href="/{n}">Section {n}</a></li>' for n in range(60))
_GERMAN_DOCUMENTS = 200


def write_inputs(data: Path, folder: Path, size: Size) -> None:
    def write(name: str, source: str, start: int, count: int) -> None:
        every = (line for file in expand([data / source]) for line in read_lines(file))
        (folder / name).write_text("\n".join([*islice(every, start, start + count), ""]), "utf-8")

    folder.mkdir(parents=True)
    write("crawl.jsonl", "crawl-en", 0, size.documents)
    write("more.jsonl", "crawl-en", size.documents, size.documents // 20)
    write("labelled.jsonl", "reuters/train.jsonl.gz", 0, size.documents)
    write("unseen.jsonl", "reuters/test.jsonl.gz", 0, size.documents // 4)
    write("news.de", "parallel/de-en/news/train.de.gz", 0, size.pairs)
    write("german.jsonl", "mono-de/news.jsonl.gz", 0, _GERMAN_DOCUMENTS)
    write("neural.en", "parallel/de-en/law/test.en.gz", 0, size.neural_lines)
    for code in ("fr", "en"):
        for part, count in (
            ("train", size.pairs),
            ("dev", size.lines // 2 + 1),
            ("test", size.lines),
        ):
            write(f"{part}.{code}", f"parallel/fr-en/parliament/{part}.{code}.gz", 0, count)
    (folder / "ding.txt.gz").symlink_to((data / "dictionary/ding-de-en.txt.gz").absolute())
    (folder / "experiment.toml").write_text(_EXPERIMENT)
    _write_crawls(folder)
    _write_documents(folder)


def _write_crawls(folder: Path) -> None:
    documents = list(read_documents(folder / "crawl.jsonl"))
    (folder / "crawl.warc.gz").write_bytes(b"".join(map(_warc_record, documents)))
    (folder / "removed.txt").write_text("".join(f"{each.id}\n" for each in documents[::100]))


def _warc_record(document: Document) -> bytes:
    """The document as a web page with a menu and a footer, in a gzip member of its own."""
    article = "".join(f"<p>{escape(line)}</p>\n" for line in document.text.split("\n"))
    response = (
        "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"
        f"<!DOCTYPE html><html><head><title>{document.id}</title></head><body>"
        f"<nav><ul>{_MENU}</ul></nav><main>{article}</main><footer>{_MENU}</footer></body></html>"
    ).encode()
    header = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://example.org/{document.id}\r\n"
        f"WARC-Date: 2024-05-18T01:58:10Z\r\nWARC-Record-ID: <urn:page:{document.id}>\r\n"
        "Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(response)}\r\n\r\n"
    ).encode()
    return gzip.compress(header + response + b"\r\n\r\n", 1)


def _write_documents(folder: Path) -> None:
    """Write the lines to translate in each format, and a memory that holds a third of them."""

    def pairs(part: str) -> list[str]:
        sides = (read_lines(folder / f"{part}.{code}") for code in ("fr", "en"))
        return [f"{source}\t{target}\n" for source, target in zip(*sides, strict=True)]

    def marked(line: str, start: str, end: str) -> str:
        first, _, rest = line.partition(" ")
        return f"{start}{first}{end} {rest}"

    lines = list(read_lines(folder / "test.fr"))
    records = [
        {"id": str(at), "text": "\n".join(lines[at : at + 5])} for at in range(0, len(lines), 5)
    ]
    quoted = [orjson.dumps(marked(line, "%s ", "")).decode() for line in dict.fromkeys(lines)]
    files = {
        "test.po": [_PO_HEADER, *(f'msgid {text}\nmsgstr ""\n\n' for text in quoted)],
        "test.html": [f"<p>{marked(escape(line, False), '<b>', '</b>')}</p>\n" for line in lines],
        "test.md": [marked(line, "[", "](guide.md)") + "\n\n" for line in lines],
        "short.jsonl": [orjson.dumps(record).decode() + "\n" for record in records],
        "memory.tsv": pairs("train") + pairs("test")[::3],
    }
    for name, parts in files.items():
        (folder / name).write_text("".join(parts), "utf-8")
