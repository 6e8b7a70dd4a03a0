"""The folder in which the examples of the manual run: the demo's text and models, by many names."""

import gzip
import json
import shutil
from itertools import cycle

from tests.engine.mwe.example import DING, german_model
from tests.engine.text import archives
from topoglot_api.commands.demo import EXAMPLE


def write_files(folder, demo):
    """`demo` is the result of `topoglot demo --json`."""

    def copy(source, *names):
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)

    copy(EXAMPLE / "crawl.jsonl", "crawl.jsonl", "crawl/part-0.jsonl")
    for language in ("de", "en"):
        copy(EXAMPLE / f"train.{language}", f"train.{language}")
        for part in ("dev", "test"):
            files = sorted((EXAMPLE / part).glob(f"*.{language}"))
            (folder / f"{part}.{language}").write_bytes(b"".join(f.read_bytes() for f in files))
    copy(EXAMPLE / "test/park.de", "document.de")
    copy(EXAMPLE / "dev/park.en", "sample.txt")
    records = map(json.loads, (EXAMPLE / "crawl.jsonl").read_text().splitlines())
    (folder / "text.txt").write_text(
        "".join(r["text"].replace(". ", ".\n") + "\n" for r in records)
    )
    pages = [json.loads(line) for line in (EXAMPLE / "crawl.jsonl").read_text().splitlines()]
    archive = b"".join(map(archives.page, range(len(pages) + 3), cycle(p["text"] for p in pages)))
    (folder / "crawl.warc.gz").write_bytes(gzip.compress(archive))
    (folder / "ding.txt").write_text(DING)
    (folder / "terms.csv").write_text("de,en\nBank,bench\n")
    german_model().save(folder / "de.lm")
    copy(folder / demo["atlas"], "atlas")
    copy(folder / demo["system"], "system", "tuned")
