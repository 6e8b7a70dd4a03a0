"""What released versions stored still opens whole, and can be built upon."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.released.record import ASKING
from topoglot.mt.system import System
from topoglot_api.commands.demo import EXAMPLE

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
WITH_DEVELOPMENT_TEXT = ("0.1.0.tar.xz", "0.2.0.tar.xz")  # Their tuned systems hold it in words.


@pytest.mark.parametrize("archive", ARCHIVES, ids=[path.name for path in ARCHIVES])
def test_a_released_home_still_works(archive, topoglot, home, tmp_path, monkeypatch):
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", home], check=True)
    monkeypatch.chdir(EXAMPLE)
    answers = json.loads((home / "answers.json").read_text())
    for key in {"lm", "atlas", "compact", "layered"} & answers.keys():
        now = topoglot(*ASKING[key].split()).json
        assert now["perplexity"] == pytest.approx(answers[key]["perplexity"], rel=1e-5)
    assert len(topoglot("models", "list", "--json").json["models"]) == len(
        answers["models"]["models"]
    )
    jobs = topoglot("jobs", "list", "--json").json["jobs"]
    kinds = answers.get("jobs", ["build", "lm-build", "train", "tune"])
    assert sorted(job["kind"] for job in jobs) == kinds
    assert all(topoglot("jobs", "show", job["id"]).code == 0 for job in jobs)
    assert "web" in topoglot("schedule", "list").out

    lines = "Die Kinder spielen auf der Wiese.\nDas Eichhörnchen ist klein.\n"
    first, second = topoglot("translate", "de-en", "--atlas", "web", stdin=lines).out.splitlines()
    assert first == "The children play in the meadow."
    assert "squirrel" in second
    assert topoglot("models", "get", "de-en", "--out", tmp_path / "old").code == 0
    System.load(tmp_path / "old").save(tmp_path / "new")
    old, new = ((tmp_path / name / "system.json").read_text() for name in ("old", "new"))
    assert (" ist " in old) == (archive.name in WITH_DEVELOPMENT_TEXT)
    assert " ist " not in new
    assert "bench" in json.loads(topoglot("route", "web", "test/park.en").out)["name"]
    labelled = topoglot(
        "label", "web", "test/park.en", "--out", tmp_path / "labelled", "--json"
    ).json
    assert (labelled["documents"], labelled["without_domain"]) == (1, 0)

    if "bars" in answers:  # Bars, memories and saved classifiers came with 0.3.0.
        sources, targets = (Path(f"train.{x}").read_text().splitlines() for x in ("de", "en"))
        stored = System.load(tmp_path / "old").memory.translations(sources[:20])
        assert {*zip(sources, stored, strict=False)} <= {*zip(sources, targets, strict=True)}
        assert topoglot(*ASKING["bars"].split()).json == answers["bars"]
        predictions = tmp_path / "predictions.jsonl"
        classifying = ["--model", home / "classifier", "--test", "crawl.jsonl"]
        assert topoglot("classify", *classifying, "--out", predictions).code == 0
        now, then = (
            [json.loads(line)["labels"] for line in path.read_text().splitlines()]
            for path in (predictions, home / "predictions.jsonl")
        )
        assert now == then

    assert topoglot("figures", "web", "--out", tmp_path / "figures").code == 0
    assert topoglot("build", "test/park.en", "--from", "web", "--out", tmp_path / "next").code == 0
    assert len((tmp_path / "next/assignments.tsv").read_text().splitlines()) == 101
