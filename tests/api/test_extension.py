"""Small updates keep an atlas's map and names, and larger changes learn them again."""

from contextlib import ExitStack

import numpy as np
import pytest

from tests.api.crawls import documents, write
from topoglot import Atlas
from topoglot.atlas.pipeline import extension
from topoglot.text import Corpus
from topoglot_api.command import Run

BASE = documents("art", 120) + documents("bio", 100) + documents("car", 20)
LEARNT = "rule.bin", "fluency.bin", "unit-terms.json"


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(extension, "LEAST_WORDS", 0)


@pytest.fixture(scope="module")
def atlas():
    return Atlas.build(BASE, lms=False)


def unmapped(atlas):
    return atlas.manifest.details.unmapped


def test_a_small_update_gives_the_labels_and_counts_of_one_that_learns_again(atlas, monkeypatch):
    added = documents("bio", 8, seed=1) + documents("art", 8, seed=1)
    kept = atlas.update(added)
    monkeypatch.setattr(extension, "LEAST_WORDS", 10**9)
    learnt = atlas.update(added)
    assert (unmapped(kept), unmapped(learnt)) == (16, 0)
    assert kept.summary["changes"] == learnt.summary["changes"]
    for ours, theirs in zip(
        kept.clusters + kept.topics, learnt.clusters + learnt.topics, strict=True
    ):
        assert (ours.id, ours.words, ours.typical) == (theirs.id, theirs.words, theirs.typical)
    for name in ("labels.bin", "assignments.tsv"):
        assert (kept.path / name).read_bytes() == (learnt.path / name).read_bytes()
    for name in LEARNT:
        assert (kept.path / name).read_bytes() == (atlas.path / name).read_bytes()
    placed = kept.assign(Corpus.concatenate(list(kept.corpora())))
    np.testing.assert_array_equal(kept.map.units, placed.units)
    assert "bio-1-7" in (kept.path / "report.html").read_text()


def test_growth_adds_up_over_updates(atlas):
    counts = []
    for seed in range(1, 5):
        atlas = atlas.update(documents("art", 12, seed) + documents("bio", 12, seed))
        counts.append(unmapped(atlas))
    assert counts == [24, 48, 0, 24]


def test_what_changes_an_atlas_more_makes_it_learn_again(atlas):
    updated = atlas.update(documents("law", 15))
    assert len(updated.clusters) == 4 and not unmapped(updated)
    assert not unmapped(atlas.update(documents("car", 10, seed=1)))
    few = documents("art", 3, seed=1)
    assert unmapped(atlas.update(few)) == 3
    assert not unmapped(atlas.update(few, remove_ids="art-0-0"))
    assert not unmapped(atlas.update(few, grid="9x9"))


def test_versions_of_a_name_share_what_was_learnt(topoglot, tmp_path):
    crawls = [BASE, documents("art", 5, seed=1), documents("bio", 5, seed=1)]
    for index, records in enumerate(crawls):
        crawl, base = write(tmp_path / f"{index}.jsonl", records), ["--from", "web"] * bool(index)
        assert topoglot("build", crawl, *base, "--name", "web", "--order", 3).code == 0
    with ExitStack() as resources:
        versions = [Atlas.load(Run(resources).model(f"web@{number}")) for number in (1, 2, 3)]
    assert [*map(unmapped, versions)] == [0, 5, 10]
    for name in (*LEARNT, "documents/00000/text.corpus"):
        assert len({(version.path / name).stat().st_ino for version in versions}) == 1


def test_an_update_without_documents_keeps_the_map_and_the_scores_stay_whole():
    labelled = [record | {"labels": [record["id"][:3]]} for record in BASE]
    atlas = Atlas.build(labelled, order=3, label_field="labels")
    barred = atlas.update(bar_hosts="later.example")
    for name in (*LEARNT, "map.bin", "assignments.tsv", "model.lm"):
        assert (barred.path / name).read_bytes() == (atlas.path / name).read_bytes()
    updated = barred.update([r | {"labels": ["bio"]} for r in documents("art", 10, seed=1)])
    assert unmapped(updated) == 10 and updated.manifest.details.scores["purity"] == 240 / 250
