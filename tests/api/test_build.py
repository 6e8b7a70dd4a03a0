import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas, lm
from topoglot.atlas.pipeline import maps, reading

TEXTS, TOPICS = topical_texts([70, 50, 30])


def write_crawl(path, texts, first=0):
    records = [{"id": f"d{i}", "text": text} for i, text in enumerate(texts, first)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def assignments(folder):
    rows = [line.split("\t") for line in (folder / "assignments.tsv").read_text().splitlines()]
    return [row[0] for row in rows], [int(row[1]) for row in rows]


@pytest.fixture
def build(topoglot, tmp_path):
    def run(texts, *options, out="atlas"):
        crawl = write_crawl(tmp_path / "crawl.jsonl", texts)
        return topoglot("build", crawl, "--out", tmp_path / out, "--json", *options)

    return run


def test_an_atlas_has_the_topics_as_named_clusters_with_their_models(build, tmp_path):
    summary = build(TEXTS, "--order", 3, "--exact-lms").json
    atlas = Atlas.load(tmp_path / "atlas")
    ids, clusters = assignments(atlas.path)
    assert ids == [f"d{i}" for i in range(150)] == [entry.id for entry in atlas.entries()]
    assert clusters == (TOPICS + 1).tolist()
    assert [c["name"][:3] for c in summary["clusters"]] == ["aaa", "bbb", "ccc"]
    assert atlas.clusters[2].terms[0] in (atlas.path / "report.html").read_text()
    assert all(clusters[i] == cluster.id for cluster in atlas.clusters for i in cluster.typical)

    (text,) = atlas.corpora()
    alone = lm.train_mixture([text.take_documents(t == TOPICS) for t in range(3)], order=3)
    np.testing.assert_allclose(
        atlas.mixture.component_probs(text)[:, [0, 1, 2, -1]], alone.component_probs(text), 1e-4
    )
    np.testing.assert_array_equal(atlas.assign(text).clusters, clusters)


def test_new_documents_are_routed_and_placed_by_topic(build, topoglot, tmp_path):
    assert build(TEXTS).code == 0
    texts, topics = topical_texts([3, 3, 3], seed=1)
    new = write_crawl(tmp_path / "new.jsonl", [*texts, " "])
    *routes, empty = map(json.loads, topoglot("route", tmp_path / "atlas", new).out.splitlines())
    assert [route["cluster"] for route in routes] == (topics + 1).tolist()
    for route in routes:
        weights = route["weights"]
        assert (
            list(weights) == ["1", "2", "3", "topic-1", "topic-2", "total"]
            and route["perplexity"] > 1
        )
        assert sum(weights.values()) == pytest.approx(1)
    assert (empty["cluster"], empty["perplexity"], empty["weights"]["total"]) == (None, None, 1)
    atlas = Atlas.load(tmp_path / "atlas")
    placed = atlas.assign(atlas.tokenizer.encode_documents(texts))
    np.testing.assert_array_equal(placed.clusters, topics + 1)


def test_parts_blocks_of_epochs_and_threads_do_not_change_the_result(
    build, topoglot, tmp_path, monkeypatch
):
    assert build(TEXTS, "--ngrams", 3, "--exact-lms", "--threads", 1).code == 0
    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    monkeypatch.setattr(maps, "_BLOCK_SECONDS", 0.1)
    files = [write_crawl(tmp_path / f"{i}.jsonl", TEXTS[i : i + 60], i) for i in (0, 60, 120)]
    assert (
        topoglot("build", *files, "--ngrams", 3, "--exact-lms", "--out", tmp_path / "parts").code
        == 0
    )
    assert Atlas.load(tmp_path / "parts").manifest.parts == (60, 60, 30)
    for name in ("map.bin", "rule.bin", "labels.bin", "assignments.tsv", "model.lm"):
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "atlas" / name).read_bytes()


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello."],
        ["one cat", "two dogs"],
        ["1 2 3", "4 5", "!"],
        ["the same words"] * 30,
        TEXTS[:5],
    ],
)
def test_a_handful_of_documents_is_enough(build, texts, tmp_path):
    summary = build([*texts, "", " \n"], "--keep", "all").json
    assert (summary["documents"], summary["dropped"]["empty"]) == (len(texts), 2)
    assert len(assignments(tmp_path / "atlas")[0]) == len(texts)


@pytest.mark.parametrize(
    "options",
    [
        ["--clusters", "3", "--grid", "7x4", "--topology", "hexagonal", "--metric", "cosine"],
        ["--clusters", "knee", "--basis", "directions", "--weighting", "presence"],
    ],
)
def test_other_settings_find_the_topics_too(build, options, tmp_path):
    assert build(TEXTS, *options).code == 0
    assert adjusted_rand_score(TOPICS, assignments(tmp_path / "atlas")[1]) > 0.95


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["", " "], [], "no document has any words"),
        (["a", "b"], ["--clusters", "3"], "2 documents, too few for 3 clusters"),
        (TEXTS, ["--clusters", "5", "--grid", "2"], "too few for 5 clusters"),
        (TEXTS, ["--clusters", "many"], "--clusters is 'many'"),
        (TEXTS, ["--grid", "9000"], "from 1 to 256"),
        (TEXTS, ["--grid", "big"], "--grid"),
        (TEXTS, ["--ranks", "0"], "--ranks"),
    ],
)
def test_what_cannot_be_built_gets_one_message(build, texts, options, message, tmp_path):
    outcome = build(texts, *options)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err
    assert not (tmp_path / "atlas").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "bad.jsonl: there is no such file"),
        (b"", "bad.jsonl: this file is empty"),
        (b'{"text": "a"}\n{"text": \n', "bad.jsonl:2: broken JSON"),
        (b'{"text": "a"}\n{"text": "\xff"}\n', "bad.jsonl:2: byte 0xFF"),
    ],
)
def test_a_bad_file_is_named_with_its_line(topoglot, tmp_path, content, message):
    if content is not None:
        (tmp_path / "bad.jsonl").write_bytes(content)
    outcome = topoglot("build", tmp_path / "bad.jsonl", "--out", tmp_path / "atlas")
    assert outcome.code == 2 and message in outcome.err and "Traceback" not in outcome.err
    assert not (tmp_path / "atlas").exists()


def test_route_refuses_what_is_not_an_atlas(topoglot, tmp_path):
    outcome = topoglot("route", tmp_path, write_crawl(tmp_path / "a.jsonl", ["a"]))
    assert outcome.code == 2 and "this is not an atlas" in outcome.err


@pytest.mark.parametrize("method", ["kmeans", "bisection", "average"])
def test_other_methods_find_the_topics_and_are_scored_against_labels(topoglot, tmp_path, method):
    records = [{"text": text, "label": f"t{t}"} for text, t in zip(TEXTS, TOPICS, strict=True)]
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, records)))
    options = "--method", method, "--clusters", 3, "--json"
    scores = topoglot("build", tmp_path / "c.jsonl", "--name", "a", *options).json["scores"]
    assert min(scores["purity"], scores["rand"]) > 0.95 and scores["silhouette"] > 0
