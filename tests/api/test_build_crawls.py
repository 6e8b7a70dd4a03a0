import gzip

import pytest

from tests.api.crawls import assignments, documents, write
from tests.engine.text.archives import record
from topoglot import Atlas
from topoglot.atlas.pipeline import reading
from topoglot.text.documents import pieces

GERMAN = [
    {"text": f"Am {day}. Mai sind die Kinder mit ihren Eltern in {place} spazieren gegangen."}
    for day, place in enumerate(["den Wald", "die Stadt", "den Garten", "das Dorf"], 1)
]
ENGLISH = "The children went for a long walk with their parents, and came home in the evening."


@pytest.fixture
def build(topoglot, tmp_path):
    def run(*arguments, out="atlas"):
        return topoglot("build", *arguments, "--out", tmp_path / out, "--order", 2, "--json")

    return run


def test_every_dropped_document_is_counted_by_reason(build, tmp_path):
    crawl, texts = tmp_path / "crawl", [d["text"] for d in documents("law", 20)]
    crawl.mkdir()
    pages = [*texts, texts[0], texts[1] + " more", GERMAN[0]["text"]]
    archive = b"".join(record(text, number=number) for number, text in enumerate(pages))
    (crawl / "a.wet.gz").write_bytes(gzip.compress(archive + record("cut short")[:-7]))
    (crawl / "b.csv").write_text(f'id,text\n1,"{ENGLISH}"\n2,x,y\n')
    (crawl / "c.txt").write_text("")
    failed = build(crawl, "--lang", "en")
    assert failed.code == 2 and "a.wet.gz: record 24" in failed.err

    summary = build(crawl, "--lang", "en", "--skip-bad").json
    reasons = "duplicate", "near duplicate", "other language", "truncated", "malformed", "empty"
    assert summary["dropped"] == dict.fromkeys(reasons, 1) and summary["documents"] == 21
    assert Atlas.load(tmp_path / "atlas").manifest.details.dropped == summary["dropped"]
    assert "near duplicate" in (tmp_path / "atlas/report.html").read_text()


def test_the_language_is_detected_and_a_wrong_one_is_named(build, tmp_path):
    crawl = write(tmp_path / "it.jsonl", GERMAN)
    assert build(crawl).json["documents"] == 4
    assert Atlas.load(tmp_path / "atlas").tokenizer.language == "de"
    wrong = build(crawl, "--lang", "en", out="other")
    assert wrong.code == 2 and "give --lang de" in wrong.err
    assert build(crawl, "--lang", "en", "--keep", "other-languages").json["documents"] == 4


def test_a_large_file_is_spread_over_tasks_with_the_same_result(build, tmp_path, monkeypatch):
    records = documents("law", 30) + documents("med", 30)
    crawl = write(tmp_path / "crawl.jsonl", [*records, *records[:5]])
    whole = build(crawl, out="whole").json
    monkeypatch.setattr(reading, "_SPLIT_BYTES", 1000)
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 15_000)
    assert build(crawl).json["dropped"] == whole["dropped"] == {"duplicate": 5}
    assert len(Atlas.load(tmp_path / "atlas").manifest.parts) > 3
    assert assignments(tmp_path / "atlas") == assignments(tmp_path / "whole")
    assert (tmp_path / "atlas/model.lm").read_bytes() == (tmp_path / "whole/model.lm").read_bytes()
