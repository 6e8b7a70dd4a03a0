import random
from collections import defaultdict
from itertools import islice

import numpy as np
import pytest

from tests.api.crawls import assignments, documents, write
from topoglot import Atlas, lm
from topoglot.atlas import promotion
from topoglot.text import Tokenizer, read_documents
from topoglot.text.files import read_lines

BASE = documents("art", 60) + documents("bio", 50) + documents("car", 40, host="www.cars.example")


@pytest.fixture
def build(topoglot, tmp_path):
    """Each call builds the next version, from the one before."""
    versions = []

    def run(records, *options, fails=False):
        out = tmp_path / f"v{len(versions)}"
        crawl = [write(tmp_path / f"{len(versions)}.jsonl", records)] if records else []
        base = ["--from", versions[-1]] if versions else ["--order", 3]
        outcome = topoglot("build", *crawl, *base, "--out", out, "--json", *options)
        if fails:
            assert outcome.code == 2 and not out.exists()
            return outcome.err
        versions.append(out)
        return outcome.json, assignments(out), Atlas.load(out)

    return run


def events(summary):
    return [tuple(event.values()) for event in summary["changes"]["events"]]


def test_more_of_the_same_keeps_ids_and_gives_the_models_of_a_fresh_build(build):
    _, before, old = build(BASE, "--exact-lms")
    added = documents("bio", 40, seed=1)
    copies = [BASE[0] | {"id": "copy"}, {"id": "near", "text": BASE[1]["text"] + " more"}]
    summary, after, atlas = build(added + copies)
    assert after == before | {record["id"]: before["bio-0-0"] for record in added}
    assert [(c.id, c.name) for c in atlas.clusters] == [(c.id, c.name) for c in old.clusters]
    assert summary["dropped"] == {"duplicate": 1, "near duplicate": 1}
    assert summary["promote"] and not events(summary)
    assert {"id": 2, "name": old.clusters[1].name, "before": 50, "after": 90} in (
        atlas.manifest.details.model_dump()["changes"]["clusters"]
    )

    text = atlas.tokenizer.encode_documents([record["text"] for record in BASE + added])
    clusters = np.array(list(after.values()))
    fresh = lm.train_mixture([text.take_documents(clusters == i) for i in (1, 2, 3)], order=3)
    np.testing.assert_allclose(
        atlas.mixture.component_probs(text)[:, [0, 1, 2, -1]], fresh.component_probs(text), 1e-5
    )


def test_new_topics_get_new_ids_and_a_retired_id_never_returns(build):
    _, before, _ = build(BASE)
    summary, after, _ = build(documents("law", 30))
    assert events(summary) == [(4, "new")] and summary["promote"]
    assert after == before | {f"law-0-{index}": 4 for index in range(30)}

    removal = [option for index in range(30) for option in ("--remove-id", f"law-0-{index}")]
    summary, after, atlas = build([], *removal)
    assert after == before and events(summary) == [(4, "retired")] and summary["promote"]
    assert not any(word.startswith("law") for word in atlas.vocabulary.words())

    summary, after, atlas = build(documents("law", 30, seed=1) + documents("zoo", 25))
    assert (after["law-1-0"], after["zoo-0-0"], atlas.cluster_ids) == (5, 6, (1, 2, 3, 5, 6))
    assert [event["id"] for event in atlas.manifest.details.history] == [4, 4, 5, 6]


def test_hosts_are_removed_and_old_crawls_age_out(build):
    build(BASE, "--date", "2030-01-01")
    more = (
        documents("art", 50, 1) + documents("bio", 50, 1) + documents("car", 5, 1, "cars.example")
    )
    more += documents("car", 5, 2, "racecars.example")
    summary, second, _ = build(more, "--date", "2030-01-20", "--remove-host", "HTTP://Cars.example")
    assert (summary["changes"]["removed"], summary["dropped"]) == (
        {"by host": 40},
        {"removed host": 5},
    )

    summary, _, _ = build([], "--date", "2030-01-31", "--max-age", 30)
    assert not summary["changed"]
    summary, third, _ = build([], "--date", "2030-02-01", "--max-age", 30)
    assert summary["changes"]["removed"] == {"aged out": 110} and len(third) == 105
    assert (third["art-1-0"], third["bio-1-0"]) == (second["art-0-0"], second["bio-0-0"])

    latest = documents("bio", 50, 3) + documents("art", 50, 3)
    _, fourth, _ = build(latest, "--date", "2031-01-01", "--max-age", 30)
    assert len(fourth) == 100
    assert (fourth["art-3-0"], fourth["bio-3-0"]) == (second["art-0-0"], second["bio-0-0"])


def test_a_file_that_the_atlas_has_read_changes_nothing(build):
    _, before, _ = build(BASE)
    summary, after, _ = build(BASE)
    assert after == before
    assert (summary["changed"], summary["verdict"]) == (False, "nothing is new")
    summary, _, _ = build(BASE[::-1])
    assert not summary["promote"] and "150 duplicate" in summary["verdict"]


@pytest.mark.parametrize("kind", ["shuffled", "unknown words"])
def test_junk_is_not_promoted(topoglot, tmp_path, kind):
    rng = random.Random(0)
    words = " ".join(record["text"] for record in BASE).split()
    words = words if kind == "shuffled" else [f"x{number}" for number in range(9999)]
    junk = [{"text": " ".join(rng.choices(words, k=120))} for _ in range(20)]
    for name, records, base in [("a", BASE, []), ("b", junk, ["--from", "web"])]:
        crawl = write(tmp_path / f"{name}.jsonl", records)
        summary = topoglot("build", crawl, *base, "--name", "web", "--order", 2, "--json").json
    assert not summary["promote"] and "junk" in summary["verdict"]
    crawl = write(tmp_path / "c.jsonl", documents("art", 3, seed=1))
    summary = topoglot("build", crawl, "--from", "web", "--name", "web", "--json").json
    assert summary["promote"] and summary["documents"] == len(BASE) + 3


def test_real_text_of_a_new_topic_passes_and_its_shuffled_words_do_not(shared_data):
    def text(texts):
        corpus = Tokenizer().encode_documents(texts)
        return promotion.Text([corpus], len(corpus.tokens))

    labels = dict(map(str.split, read_lines(shared_data / "crawl-en-labels.tsv.gz")))
    by_label = defaultdict(list)
    for document in islice(read_documents(shared_data / "crawl-en/part-000.jsonl.gz"), 900):
        by_label[labels[document.id]].append(document.text)
    old, rng = text(by_label["it"] + by_label["news"]), random.Random(0)
    for label in ("law", "religion", "conversation"):
        assert promotion.compare(old, text(by_label[label]), 5).promote
        words = " ".join(by_label[label]).split()
        junk = [" ".join(rng.choices(words, k=300)) for _ in range(40)]
        assert not promotion.compare(old, text(junk), 5).promote


def test_what_an_update_cannot_do_gets_one_message(build, topoglot, tmp_path):
    assert "--from" in build(BASE, "--max-age", 3, fails=True)
    assert "no crawl" in build([], fails=True)
    _, _, atlas = build(BASE)
    new = documents("art", 3, seed=1)
    assert "(language en)" in build(new, "--lang", "de", fails=True)
    assert "(clusters auto)" in build(new, "--clusters", 7, fails=True)
    assert "no document 'typo'" in build([], "--remove-id", "typo", fails=True)
    assert "not a host" in build([], "--remove-host", "a b", fails=True)
    assert "no document would be left" in build(
        [], "--max-age", 0, "--date", "2999-01-01", fails=True
    )
    for name in (
        "documents/00000/fingerprints.bin",
        "documents/00000/entries.jsonl",
        "sources.json",
    ):
        path, content = atlas.path / name, (atlas.path / name).read_bytes()
        path.unlink()
        path.write_bytes(content[: len(content) // 2])
        assert "damaged" in build(new, fails=True)
        path.write_bytes(content)
    assert build(new, "--lang", "en", "--order", 2)[2].mixture.order == 2
    assert build([], "--order", 5)[2].mixture.order == 5  # A default is a change like any other.


def test_a_subject_that_arrives_slowly_gets_one_domain():
    atlas = Atlas.build(BASE, lms=False)
    known = atlas.cluster_ids
    for week in range(1, 7):
        before = atlas.labels.domains.tolist()
        atlas = atlas.update(documents("art", 3, week) + documents("law", 3, week))
        assert atlas.labels.domains[:-6].tolist() == before
    assert atlas.cluster_ids == (*known, 4)
    assert atlas.labels.domains[-6:].tolist() == [before[0]] * 3 + [4] * 3
