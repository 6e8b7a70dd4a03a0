"""What released versions stored still opens whole, and can be built upon."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.released.record import ASKING
from topoglot.mt.system import System
from topoglot_api.commands.demo import EXAMPLE

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=[path.name for path in ARCHIVES])
def test_a_released_home_still_works(archive, topoglot, home, tmp_path, monkeypatch):
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", home], check=True)
    monkeypatch.chdir(EXAMPLE)
    answers = json.loads((home / "answers.json").read_text())
    for key in ("lm", "atlas"):
        now = topoglot(*ASKING[key].split()).json
        assert now["perplexity"] == pytest.approx(answers[key]["perplexity"], rel=1e-5)
    assert len(topoglot("models", "list", "--json").json["models"]) == len(
        answers["models"]["models"]
    )
    jobs = topoglot("jobs", "list", "--json").json["jobs"]
    assert sorted(job["kind"] for job in jobs) == ["build", "lm-build", "train", "tune"]
    assert all(topoglot("jobs", "show", job["id"]).code == 0 for job in jobs)
    assert "web" in topoglot("schedule", "list").out

    lines = "Die Kinder spielen auf der Wiese.\nDas Eichhörnchen ist klein.\n"
    first, second = topoglot("translate", "de-en", "--atlas", "web", stdin=lines).out.splitlines()
    assert first == "The children play in the meadow."
    assert "squirrel" in second
    assert topoglot("models", "get", "de-en", "--out", tmp_path / "old").code == 0
    System.load(tmp_path / "old").save(tmp_path / "new")
    old, new = ((tmp_path / name / "system.json").read_text() for name in ("old", "new"))
    assert " ist " in old
    assert " ist " not in new
    assert "bench" in json.loads(topoglot("route", "web", "test/park.en").out)["name"]
    labelled = topoglot(
        "label", "web", "test/park.en", "--out", tmp_path / "labelled", "--json"
    ).json
    assert (labelled["documents"], labelled["without_domain"]) == (1, 0)

    assert topoglot("figures", "web", "--out", tmp_path / "figures").code == 0
    assert topoglot("build", "test/park.en", "--from", "web", "--out", tmp_path / "next").code == 0
    assert len((tmp_path / "next/assignments.tsv").read_text().splitlines()) == 101
