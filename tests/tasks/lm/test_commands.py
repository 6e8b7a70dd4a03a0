import base64
import gzip
import json
import re
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from tests.engine.lm.reference import (
    ReferenceModel,
    assert_normalised,
    assert_same_entries,
    entries_of,
    random_sentences,
)
from topoglot import lm

TEXT, HELD_OUT = random_sentences(1), random_sentences(2, count=40, words=45)


@pytest.mark.parametrize("name", ["m.lm", "m.arpa"])
def test_shards_as_tasks_give_the_same_bytes(build, text, topoglot, name):
    stored = {
        build(text, "--prune", "0,0,1", "--shards", n, name=name).read_bytes() for n in (1, 7)
    }
    assert len(stored) == 1
    job = topoglot("jobs", "list", "--json").json["jobs"][0]["id"]
    assert re.search(r"count_shard +7 done", topoglot("jobs", "show", job).out)
    found = entries_of(lm.ngrams_of(lm.load(text.with_name(name))))
    assert_same_entries(found, ReferenceModel(TEXT, 5, (0, 0, 1)).entries())


def test_scores_at_every_level(build, text, write, topoglot):
    model, held_out = build(text, "--order", 3), write("test.txt", HELD_OUT)
    reference = ReferenceModel(TEXT, 3)
    expected = np.log10(reference.token_probs(HELD_OUT))
    tokens = [word for words in HELD_OUT for word in (*words, "</s>")]
    known = np.array([(token,) in reference.probs for token in tokens])
    totals = topoglot("lm", "score", model, "-", "--json", stdin=held_out.read_text()).json
    assert (totals["tokens"], totals["oov"]) == (len(tokens), (~known).sum())
    assert totals["perplexity"] == pytest.approx(10 ** -expected.mean())
    assert totals["perplexity_without_oov"] == pytest.approx(10 ** -expected[known].mean())

    rows = np.loadtxt(
        topoglot("lm", "score", model, held_out, "--level", "sentence").out.splitlines()
    )
    assert rows[:, 1].tolist() == [len(words) + 1 for words in HELD_OUT]
    np.testing.assert_allclose(rows.sum(axis=0), [expected.sum(), len(tokens), totals["oov"]], 1e-6)
    lines = topoglot("lm", "score", model, held_out, "--level", "token").out.splitlines()
    fields = [line.split("\t") for line in lines if line]
    assert [row[0] for row in fields] == tokens and lines.count("") == len(HELD_OUT)
    np.testing.assert_allclose([float(row[1]) for row in fields], expected, atol=1e-5)
    listed = topoglot("lm", "score", model, held_out, "--level", "token", "--json").json["scores"]
    assert [row["oov"] for rows in listed for row in rows] == (~known).tolist()


def test_arpa_without_its_tokenizer_asks_for_pretokenized(build, text, topoglot, tmp_path):
    arpa = build(text, name="m.arpa.gz")
    expected = topoglot("lm", "score", arpa, text, "--json").json
    (tmp_path / "m.arpa.gz.tokenizer.json").unlink()
    assert topoglot("lm", "convert", arpa, "--out", tmp_path / "m.bin").code == 0
    for model in (arpa, tmp_path / "m.bin"):
        refused = topoglot("lm", "score", model, text)
        assert refused.code == 2 and "--pretokenized" in refused.err
        assert topoglot("lm", "score", model, text, "--pretokenized", "--json").json == expected


@pytest.mark.parametrize("name", ["probing.bin", "trie.bin"])
def test_kenlm_binaries_score_through_the_extra(build, topoglot, tmp_path, name):
    """KenLM's build_binary made them from the ARPA file that this test builds again."""
    pytest.importorskip("kenlm")
    folder = Path(__file__).with_name("kenlm")
    arpa, binary = build(folder / "text.txt", "--order", 3, name="m.arpa"), folder / name
    options = "-", "--pretokenized", "--level", "token", "--json"
    text = "the bank is new .\n\nthe cat <s> does not respond\n"
    found, expected = (
        topoglot("lm", "score", m, *options, stdin=text).json for m in (binary, arpa)
    )
    for own, other in zip(chain(*found["scores"]), chain(*expected["scores"]), strict=True):
        assert own == pytest.approx(other, abs=1e-5)
    assert found["oov"] == 2
    assert "KenLM binary" in topoglot("lm", "convert", binary, "--name", "x").err
    for broken, content, cause in [
        ("cut.bin", binary.read_bytes()[:200], "KenLM cannot load this: Binary file has size 200"),
        ("packed.bin.gz", gzip.compress(binary.read_bytes()), "decompress it"),
    ]:
        (tmp_path / broken).write_bytes(content)
        assert cause in topoglot("lm", "score", tmp_path / broken, *options, stdin=text).err


def test_mix_then_prune(build, text, write, topoglot, tmp_path):
    other = [[word.replace("w", "v") for word in words] for words in TEXT]
    models = build(text, name="a.arpa"), build(write("b.txt", other), "--order", 2)
    sample = write("sample.txt", HELD_OUT + other[:12])
    mixed, pruned = tmp_path / "mixed.lm", tmp_path / "pruned.arpa"
    weights = topoglot("lm", "mix", *models, "--tune", sample, "--out", mixed, "--json").json[
        "weights"
    ]
    assert 0.6 < weights[0] < 0.9 and sum(weights) == pytest.approx(1)
    assert topoglot("lm", "prune", mixed, "--size", "20K", "--out", pruned).code == 0
    assert 19_000 < pruned.stat().st_size <= 20 * 1024
    for path in (mixed, pruned):
        assert_normalised(lm.load(path), HELD_OUT[:5] + other[:5])
    assert "0.2500" in topoglot("lm", "mix", *models, "--weights", "1,3", "--name", "m").out
    cased = build(text, "--cased", name="cased.lm")
    assert (
        "differently" in topoglot("lm", "mix", mixed, cased, "--weights", "1,1", "--name", "m").err
    )


def test_stats(write, topoglot):
    path = write("text.txt", [["the", f"w{n % 10}", f"only{n}"] for n in range(200)])
    report = topoglot("lm", "stats", path, "--order", 2, "--json").json
    assert (report["sentences"], report["counts"]) == (180, [3 + 11 + 180, 1 + 10 + 2 * 180])
    tested = report["held_out"]
    assert (tested["sentences"], tested["oov"], tested["oov_rate"]) == (
        20,
        20,
        pytest.approx(1 / 3),
    )
    assert 0 < tested["perplexity_due_to_oov"] < tested["perplexity"]
    assert [row["entries"] for row in report["growth_curve"]] == [191] + [11] * 9
    assert report["growth_curve"][1]["share"] == pytest.approx(11 / 191)
    assert "33.33% unknown" in topoglot("lm", "stats", path, "--order", 2).out


def test_subwords(build, write, tmp_path):
    path = write("text.txt", "Walking and talking.\nHe walked and talked.\nTalkers walk.\n" * 3)
    model = lm.load(build(path, "--units", "subword", "--pieces", 40, name="m.arpa"))
    pieces = model.tokenizer.tokenize("Walkers talk")
    assert "".join(pieces) == "▁walkers▁talk" and 2 < len(pieces) < 13
    assert not model.score_tokens(["Walkers talk"]).is_oov.any()
    (tmp_path / "own.model").write_bytes(base64.b64decode(model.tokenizer.subword_model))
    own = lm.load(build(path, "--units", "subword", "--subword-model", tmp_path / "own.model"))
    assert own.score(["Walkers talk"]) == pytest.approx(model.score(["Walkers talk"]), 1e-5)


@pytest.mark.parametrize(
    ("column", "words"), [("form", "dogs ran ."), ("3", "dog run ."), ("2", "NNS VBD SENT")]
)
def test_columns_of_vertical_files(build, write, column, words):
    rows = "<doc>\n<s>\nDogs\tNNS\tdog\nran\tVBD\trun\n<g/>\n.\tSENT\t.\n</s>\n</doc>\n"
    model = lm.load(build(write("text.vert", rows), "--column", column))
    assert model.vocabulary.words()[3:] == words.split()


def test_documents_are_cut_into_sentences(write, topoglot):
    path = write("docs.jsonl", json.dumps({"text": "It rains. We stay in.\nThe end"}) + "\n")
    built = topoglot("lm", "build", path, "--name", "weather", "--json").json
    assert (built["sentences"], built["tokens"]) == (3, 9)
    assert topoglot("lm", "score", "weather", path, "--json").json["tokens"] == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--order", 21], "from 1 to 20"),
        (["--prune", "1,0"], "never fall"),
        (["--prune", "x"], "0,0,1"),
        (["--order", 2, "--prune", "0,0,1"], "3 pruning thresholds for 2 orders"),
        (["--shards", 0], "--shards is 0"),
        (["--pieces", 100], "--units subword"),
        (["--units", "subword", "--pieces", 8], "more --pieces"),
        (["--column", "lemma"], "only a vertical file"),
    ],
)
def test_bad_options(text, topoglot, tmp_path, options, message):
    outcome = topoglot("lm", "build", text, "--out", tmp_path / "m.arpa", *options)
    assert outcome.code == 2 and message in outcome.err
    assert list(tmp_path.iterdir()) == [text]


@pytest.mark.parametrize(("content", "message"), [("", "empty"), (" \n\n", "no words")])
def test_no_text(write, topoglot, content, message):
    outcome = topoglot("lm", "build", write("text.txt", content), "--name", "m")
    assert outcome.code == 2 and message in outcome.err and "text.txt" in outcome.err


def test_compact_models_are_built_converted_and_read(build, text, topoglot, tmp_path):
    exact, compact = build(text), build(text, "--compact", "--shards", 3, name="compact.lm")
    converted = tmp_path / "converted.lm"
    assert topoglot("lm", "convert", exact, "--compact", "--out", converted).code == 0
    assert compact.stat().st_size < exact.stat().st_size / 2
    assert entries_of(lm.ngrams_of(lm.load(converted))) == entries_of(
        lm.ngrams_of(lm.load(compact))
    )
    mixed = tmp_path / "mixed.arpa"
    assert topoglot("lm", "mix", compact, converted, "--tune", text, "--out", mixed).code == 0
    expected, *found = (
        topoglot("lm", "score", model, text, "--json").json["perplexity"]
        for model in (exact, compact, mixed)
    )
    assert found == pytest.approx([expected] * 2, 0.01)
    refused = topoglot("lm", "build", text, "--compact", "--out", tmp_path / "m.arpa")
    assert refused.code != 0 and "ARPA file cannot be compact" in refused.err
