"""The commands that use a finished atlas."""

import json
from contextlib import ExitStack

import pytest

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas, lm
from topoglot.atlas import rescoring, selection
from topoglot.text import Document
from topoglot_api.command import Run
from topoglot_tasks.build.spec import BuildSpec

TEXTS, TOPICS = topical_texts([60, 40, 30])


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    records = [{"id": f"d{i}", "text": text} for i, text in enumerate(TEXTS)]
    (folder / "crawl.jsonl").write_text("\n".join(map(json.dumps, records)))
    with ExitStack() as resources:
        Run(resources).job(BuildSpec, crawl=[folder / "crawl.jsonl"], out=folder / "atlas")
    return Atlas.load(folder / "atlas")


def test_select_fills_the_budget_from_the_samples_topic(topoglot, atlas, tmp_path):
    texts, topics = topical_texts([0, 10], seed=1)
    (tmp_path / "sample.txt").write_text("\n".join(texts))
    arguments = atlas.path, atlas.path.with_name("crawl.jsonl"), "--like", tmp_path / "sample.txt"
    records = [*map(json.loads, topoglot("select", *arguments, "--words", 630).out.splitlines())]
    assert [TOPICS[int(record["id"][1:])] for record in records] == topics.tolist()
    assert all(record["text"] == TEXTS[int(record["id"][1:])] for record in records)


def test_select_prefers_the_samples_subject_to_its_common_phrases(atlas):
    phrase = "we are sorry to say that it is not here"
    sample = [f"{phrase} {text}" for text in topical_texts([0, 10], seed=1)[0]]
    documents = [Document(str(topic), text) for text, topic in zip(TEXTS, TOPICS, strict=True)]
    chosen = selection.select(atlas, [Document("404", phrase), *documents], sample, 600)
    assert [document.id for document in chosen] == ["1"] * 10


def test_select_reads_other_fields_and_skips_bad_records_if_asked(topoglot, atlas, tmp_path):
    (tmp_path / "sample.txt").write_text(TEXTS[0])
    (tmp_path / "docs.jsonl").write_text(json.dumps({"key": "k", "body": TEXTS[0]}) + "\n{\n")
    arguments = atlas.path, tmp_path / "docs.jsonl", "--like", tmp_path / "sample.txt"
    arguments += "--words", 100, "--text-field", "body", "--id-field", "key"
    assert "docs.jsonl:2" in topoglot("select", *arguments).err
    done = topoglot("select", *arguments, "--skip-bad", "--json").json
    assert done["selected"] == [{"id": "k", "text": TEXTS[0]}]
    assert sum(done["dropped"].values()) == 1


def test_select_prefers_new_text_to_copies_even_in_a_small_pool(atlas, monkeypatch):
    monkeypatch.setattr(selection, "_POOL_WORDS", 0)
    monkeypatch.setattr(selection, "BLOCK_BYTES", 100)
    texts = ["a b c"] * 3 + ["x y z"] * 60 + ["", "d e f"]
    documents = [Document(str(i), text) for i, text in enumerate(texts)]
    chosen = selection.select(atlas, documents, ["a b c", "d e f"], 6)
    assert sorted(document.text for document in chosen) == ["a b c", "d e f"]


def test_rescoring_prefers_the_documents_topic(topoglot, atlas, tmp_path):
    (context,), _ = topical_texts([0, 0, 1], seed=1, length=200)
    lines = (
        f"0 ||| {context} ||| ||| 0\n\n"
        "1 ||| aaa1 aaa2 . ||| ||| -1\n1 ||| ccc1 ccc2 . ||| ||| -1.1 ||| 0-0\n"
    )
    assert (
        topoglot("rescore", atlas.path, "-", "--best", stdin=lines).out
        == f"{context}\nccc1 ccc2 .\n"
    )
    ranked = topoglot("rescore", atlas.path, "-", "--weight", 2, "--json", stdin=lines).json
    second = ranked["hypotheses"][1]
    assert second["total"] == pytest.approx(
        -1.1 + 2 * float(second["features"].split()[1]), abs=1e-3
    )
    assert second["rest"] == ["0-0"]

    (tmp_path / "bad").write_text("0 ||| a ||| ||| 1\n0 ||| b ||| ||| high\n")
    refused = topoglot("rescore", atlas.path, tmp_path / "bad")
    assert (refused.code, "bad:2: the total" in refused.err) == (2, True)


def test_the_default_weight_is_that_of_the_lists_own_model():
    rows = [(-3, -1, -2), (-5, -4, -1), (-9, -2, -2), (-4, -4, -7)]
    hypotheses = [
        rescoring.Hypothesis("0", "a", f"LM0= {lm} TM0= {a} {b}", 0.07 * lm + 0.2 * a - 0.1 * b)
        for lm, a, b in rows
    ]
    assert rescoring.default_weight(hypotheses) == pytest.approx(0.07)


def test_exported_models_score_as_the_atlas_does(topoglot, atlas, tmp_path):
    written = topoglot("export", atlas.path, "--out", tmp_path / "all", "--json").json["models"]
    assert [m["file"] for m in written] == [*(f"cluster-{i}.arpa" for i in (1, 2, 3)), "total.arpa"]
    assert (tmp_path / "all/words.txt").read_text().split() == atlas.vocabulary.words()
    texts, _ = topical_texts([0, 0, 20], seed=2)
    corpus = atlas.tokenizer.encode_documents(texts)
    expected = atlas.mixture.token_log10_probs(corpus, atlas.weights_of(2))
    found = lm.load(tmp_path / "all/cluster-2.arpa").token_log10_probs(corpus)
    assert found == pytest.approx(expected, abs=1e-4)

    (tmp_path / "sample.txt").write_text("\n".join(texts))
    arguments = "--for", tmp_path / "sample.txt", "--size", "60K", "--out", tmp_path / "one"
    assert (
        topoglot("export", atlas.path, *arguments, "--json").json["models"][0]["bytes"] <= 60 << 10
    )
    weights = json.loads((tmp_path / "one/models.json").read_text())["weights"]["mixture"]
    assert max(weights, key=weights.get) == "3"
    mixed, total = (lm.load(tmp_path / name) for name in ("one/mixture.arpa", "all/total.arpa"))
    assert mixed.token_log10_probs(corpus).sum() > total.token_log10_probs(corpus).sum()
    assert topoglot("export", atlas.path, "--cluster", 9, "--out", tmp_path / "no").code == 2


def test_a_spoken_export_equals_models_of_the_text_as_it_is_said(topoglot, atlas, tmp_path):
    alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
    options = "--alphabet", alphabet, "--order", 3
    assert topoglot("export", atlas.path, *options, "--out", tmp_path / "all").code == 0
    words = (tmp_path / "all/words.txt").read_text().split()
    assert {"AAA", "TWENTY"} <= {*words} and not "".join(words[3:]).strip(alphabet)
    lines = [" ".join(part.words(i)) for part in atlas.corpora() for i in range(part.n_sentences)]
    arguments = "-", *options, "--out", tmp_path / "own.arpa"
    assert topoglot("lm", "build", *arguments, stdin="\n".join(lines)).code == 0
    exported, built = (lm.load(tmp_path / name) for name in ("all/total.arpa", "own.arpa"))
    assert exported.counts == built.counts
    assert exported.score(["Aaa21, the3."]) == pytest.approx(
        built.score(["aaa twenty one the 3"]), abs=1e-4
    )

    (tmp_path / "sample.txt").write_text("\n".join(topical_texts([0, 0, 20], seed=2)[0]))
    options += "--for", tmp_path / "sample.txt", "--out", tmp_path / "one"
    assert topoglot("export", atlas.path, *options, "--json").json["sample"]["oov"] == 0
    weights = json.loads((tmp_path / "one/models.json").read_text())["weights"]["mixture"]
    assert max(weights, key=weights.get) == "3"
    for wrong in (("--alphabet", "αβγδεζηθικλμνξοπρστυφχψω"), ("--order", 3)):
        assert topoglot("export", atlas.path, *wrong, "--out", tmp_path / "no").code == 2
