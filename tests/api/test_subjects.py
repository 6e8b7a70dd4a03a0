"""Domains, topics and the one rule, in builds and updates."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas
from topoglot.atlas import promotion
from topoglot.atlas.pipeline import reading, sample
from topoglot.errors import InputError
from topoglot.text import Corpus, Tokenizer
from topoglot.text.files import read_lines


def build(documents, **options):
    return Atlas.build(documents, lms=False, lang="en", **options)


def events(atlas):
    return [(event["id"], event["event"]) for event in atlas.summary["changes"]["events"]]


def agreement(atlas):
    """The share of an atlas's own documents to which its rule gives their stored topic."""
    found = atlas.labels_of(Corpus.concatenate(list(atlas.corpora())))
    return np.mean(found.topics == atlas.labels.topics)


@pytest.fixture(scope="module")
def pages(shared_data):
    pages = [json.loads(line) for line in read_lines(shared_data / "web-en.jsonl.gz")]
    random.Random(0).shuffle(pages)
    return pages


@pytest.mark.parametrize("sizes", [[300], [40, 40], [60] * 12])
def test_there_are_as_many_domains_as_real_subjects(sizes):
    texts, topics = topical_texts(sizes)
    atlas = build(texts)
    assert (
        len(atlas.clusters) == len(sizes) == len({*zip(topics, atlas.labels.domains, strict=True)})
    )


def test_web_pages_fall_into_their_subjects(pages):
    atlas, subjects = build(pages), {page["id"]: page["topic"] for page in pages}
    known = [subjects[entry.id] for entry in atlas.entries()]
    assert normalized_mutual_info_score(known, atlas.labels.domains) > 0.42
    assert len(atlas.clusters) == 32 and 80 < len(atlas.topics) < 120 and agreement(atlas) == 1
    np.testing.assert_array_equal(atlas.partition.units[atlas.map.units], atlas.labels.domains)


def test_sizes_are_sensible(pages):
    assert len(build(pages[:30]).clusters) <= 3
    sizes = [domain.documents for domain in build(pages[:3000], clusters=48).clusters]
    assert len(sizes) == 48 and min(sizes) > 10


def test_an_update_finds_new_subjects_among_web_pages_and_only_those(pages):
    subjects = "Food & Dining", "Sports & Fitness"
    old, new = ([p for p in pages[:5000] if (p["topic"] in subjects) == s] for s in (False, True))
    atlas = build(old[:-500])
    grown = atlas.update(old[-500:])
    assert grown.cluster_ids == atlas.cluster_ids and agreement(grown) == 1

    updated = grown.update(new)
    before = grown.labels.domains
    np.testing.assert_array_equal(updated.labels.domains[: len(before)], before)
    assert agreement(updated) > 0.95
    for subject in subjects:
        for documents, least in ((new, 0.75), (pages[5000:], 0.6)):
            routed = updated.route([page for page in documents if page["topic"] == subject])
            domain, count = Counter(found.cluster for found in routed).most_common(1)[0]
            assert domain not in atlas.cluster_ids and count >= least * len(routed)


def test_a_tiny_atlas_keeps_its_subjects_and_gains_others(pages):
    def on(*subjects):
        return [page for page in pages if page["topic"] in subjects]

    food, new = on("Food & Dining"), on("Games", "Religion")
    atlas = build(food[:20] + on("Software Development")[:20], clusters=2)
    updated = atlas.update(new + food[20:120])
    added = [[r.cluster not in (1, 2) for r in updated.route(own)] for own in (new, food[20:120])]
    assert np.mean(added[0]) > 0.85 and np.mean(added[1]) < 0.4


def test_a_new_subject_is_no_junk_beside_a_tiny_atlas(pages):
    def text(texts):
        corpus = Tokenizer().encode_documents(texts)
        return promotion.Text([corpus], len(corpus.tokens))

    new = text([page["text"] for page in pages if page["topic"] == "Games"][:40])
    old = text([f"The price of item {n} rose by {n % 7} percent in May." for n in range(40)])
    decision = promotion.compare(old, new, 5)
    assert decision.promote and decision.held_out["junk_share"] == 0


@pytest.mark.parametrize("batch_words", [20_000, sample.BATCH_WORDS])
def test_the_sample_does_not_depend_on_the_parts(tmp_path, monkeypatch, batch_words):
    texts, topics = topical_texts([700, 500, 300], length=30)
    whole = build(texts, sample_size=1000)
    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    monkeypatch.setattr(sample, "BATCH_WORDS", batch_words)
    for start in range(0, 1500, 400):
        records = (json.dumps({"text": text}) + "\n" for text in texts[start : start + 400])
        (tmp_path / f"{start:04}.jsonl").write_text("".join(records))
    parts = build(tmp_path, sample_size=1000)
    assert len(parts.manifest.parts) == 4 and len(parts.map.history.followed) == 1000
    for name in ("rule.bin", "labels.bin", "map.bin"):
        assert (parts.path / name).read_bytes() == (whole.path / name).read_bytes()
    assert np.mean(parts.labels.domains == topics + 1) > 0.99
    entries, positions = list(parts.entries()), [1499, 0, 400, 399]
    assert parts.entries_at(np.array(positions)) == {at: entries[at] for at in positions}
    rows = zip(entries, parts.labels.domains, strict=True)
    assigned = "".join(f"{entry.id}\t{domain}\n" for entry, domain in rows)
    assert (parts.path / "assignments.tsv").read_text() == assigned


@pytest.mark.parametrize("vectors", ["subjects", "terms"])
def test_text_without_known_words_has_no_domain(vectors):
    texts, topics = topical_texts([40, 30])
    atlas = build(
        [*texts, "Quizzical zebras vex jumbo owls."], vectors=vectors, keep="all", clusters=2
    )
    assert atlas.labels.domains.tolist() == [*(topics + 1), 0] and agreement(atlas) == 1
    assert [found.cluster for found in atlas.route(["xylophone", "", "bbb1"])] == [None, None, 2]
    updated = atlas.update(topical_texts([5, 0, 30], seed=1)[0])
    assert Counter(updated.labels.domains.tolist()) == {1: 45, 2: 30, 3: 30, 0: 1}


def test_a_domain_is_renamed_once_its_name_no_longer_fits():
    texts, topics = topical_texts([60, 40])
    atlas = build(texts, date="2030-01-01")
    later = [text.replace("aaa1 ", "xxx1 ").replace("aaa2 ", "xxx2 ") for text in texts]
    later = [" ".join(text.split()[:0:-1]) for text in later]
    updated = atlas.update(later, date="2031-01-01", max_age_days=1)
    assert events(updated) == [(1, "renamed")] and "xxx1" in updated.clusters[0].name
    assert updated.clusters[1].name == atlas.clusters[1].name
    np.testing.assert_array_equal(updated.labels.domains, topics + 1)


def test_domains_get_more_topics_as_they_grow():
    atlas = build(topical_texts([40, 30])[0])
    updated = atlas.update(topical_texts([200, 0], seed=1)[0])
    assert [Counter(t.domain for t in a.topics)[1] > 3 for a in (atlas, updated)] == [False, True]
    np.testing.assert_array_equal(updated.labels.domains[:70], atlas.labels.domains)
    assert agreement(updated) == 1 and not events(updated)


def test_the_words_of_removed_documents_leave_the_rule():
    texts, _ = topical_texts([40, 30])
    secret = [{"id": f"s{n}", "text": f"{text} hushhush"} for n, text in enumerate(texts[:3])]
    atlas = build([*secret, *({"text": text} for text in texts[3:])])
    assert b"hushhush" in (atlas.path / "rule.bin").read_bytes()
    updated = atlas.update(remove_ids=["s0", "s1", "s2"])
    assert not any(b"hushhush" in f.read_bytes() for f in updated.path.rglob("*") if f.is_file())
    assert agreement(updated) == 1


def test_language_models_can_be_added_later(topoglot, tmp_path):
    texts, _ = topical_texts([70, 40])
    crawl = tmp_path / "crawl.jsonl"
    crawl.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    for name, *options in [
        ("bare", crawl, "--no-lms"),
        ("later", "--from", tmp_path / "bare", "--lms"),
        ("whole", crawl),
    ]:
        assert topoglot("build", *options, "--out", tmp_path / name).code == 0
    bare, later, whole = (Atlas.load(tmp_path / name) for name in ("bare", "later", "whole"))
    with pytest.raises(InputError, match="without language models"):
        bare.mixture  # noqa: B018
    assert not list(bare.path.rglob("*.lm")) and bare.clusters == later.clusters == whole.clusters
    assert later.route(texts[:3]) == whole.route(texts[:3])
