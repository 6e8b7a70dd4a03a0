"""Inputs on which users of other language model tools come to grief."""

import errno
import shutil

import numpy as np
import pytest

from tests.engine.lm.reference import assert_normalised, random_sentences
from topoglot import lm
from topoglot.lm import disk
from topoglot.lm.mixture_weights import fit_weights, nearest_model
from topoglot.text.corpus import Corpus

FALLBACK = [0.5, 1, 1.5]
PROSE = random_sentences(5, count=1500, words=1500)


def kenlm_scores(path, lines):
    peer = pytest.importorskip("kenlm").Model(str(path))
    return [peer.score(line) for line in lines]


@pytest.mark.parametrize(
    ("sentences", "options", "fallbacks"),
    [
        (PROSE[:4], [], [True, True, True]),
        (PROSE, ["--units", "character"], [True, True, False]),
        (PROSE, [], [False, False, False]),
        (PROSE * 2, [], [False, True, True]),
    ],
)
def test_only_the_orders_that_need_them_get_fallback_discounts(
    write, topoglot, tmp_path, sentences, options, fallbacks
):
    path, out = write("text.txt", sentences), tmp_path / "m.lm"
    outcome = topoglot("lm", "build", path, "--order", 3, "--out", out, "--json", *options)
    assert [row == FALLBACK for row in outcome.json["discounts"]] == fallbacks
    assert ("those use 0.5" in outcome.err) == any(fallbacks)
    assert_normalised(lm.load(out), PROSE[:4])


@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_markers_in_text_are_ordinary_words(build, write, options):
    line = "old <s> price </s> <unk>"
    model = lm.load(build(write("text.txt", line + "\n"), "--order", 2, *options, name="m.arpa"))
    assert model.counts == [3 + 5, 6]
    scores = model.score_tokens([line])
    assert scores.ngram_lengths.tolist() == [2] * 6 and not scores.is_oov.any()


@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_odd_whitespace_follows_one_rule_and_shifts_no_line(build, write, topoglot, options):
    lines = [f"a{odd}b c" for odd in "\v\f\0\r\x85\u2028\xa0"]
    path = write("text.txt", "\n".join(lines) + "\n")
    arpa = build(path, "--order", 3, *options, name="m.arpa")
    report = topoglot("lm", "score", arpa, path, "--level", "sentence", "--json").json
    assert (report["sentences"], report["oov"]) == (len(lines), 0)
    tokens = [" ".join(lm.load(arpa).tokenizer.tokenize(line)) for line in lines]
    found = [row["log10_prob"] for row in report["scores"]]
    np.testing.assert_allclose(found, kenlm_scores(arpa, tokens), atol=1e-4)


def test_a_tiny_cluster_does_not_win_by_its_cheap_unknown_word():
    tiny = [["tiny", f"t{n}"] for n in range(10)]
    model = lm.train_mixture([Corpus.from_sentences(text) for text in (tiny, PROSE)], 3)
    document = Corpus.from_sentences(
        [[*words, *(f"new{n}x{i}" for i in range(9))] for n, words in enumerate(PROSE[:20])]
    )
    probs = model.component_probs(document)[model.token_ids(document) != 0]
    assert nearest_model(probs, 2) == 1 and fit_weights(probs, 2)[0] < 0.1


@pytest.mark.parametrize("name", ["m.lm", "m.arpa"])
def test_the_model_carries_its_tokenizer(build, write, topoglot, name):
    model = build(write("text.de", "Die EU-Kommission sagt: nein.\n"), name=name)
    raw = write("raw.txt", "\ufeffNein, sagt die EU-Kommission.\r\n")
    report = topoglot("lm", "score", model, raw, "--json").json
    assert (report["tokens"], report["oov"]) == (9, 1)


def test_a_model_as_text_and_text_as_a_model(build, text, topoglot):
    arpa, query = build(text, name="m.arpa.gz"), build(text)
    for arguments, message in [
        (["build", arpa, "--name", "m"], "this is an ARPA language model, not text"),
        (["score", query, query], "this is a topoglot model, not text"),
        (["score", text, text], "this is not a language model"),
        (["convert", text, "--name", "m"], "this is not a language model"),
    ]:
        outcome = topoglot("lm", *arguments)
        assert outcome.code == 2 and message in outcome.err


@pytest.mark.parametrize("order", [1, 20])
def test_extreme_orders_work_with_a_note(text, topoglot, tmp_path, order):
    outcome = topoglot(
        "lm", "build", text, "--order", order, "--shards", 2, "--out", tmp_path / "m.arpa"
    )
    assert outcome.code == 0 and "orders 2 to 6" in outcome.err
    assert_normalised(lm.load(tmp_path / "m.arpa"), random_sentences(1)[:5])


def test_a_given_vocabulary_keeps_unseen_words(build, text, write):
    words = write("words.txt", "\ufeff<UNK>\r\n<s>\r\nW0 W AH N\r\n\r\nunseen\t7\r\nw1\r\nw0\r\n")
    model = lm.load(build(text, "--vocab", words, name="m.arpa"))
    assert model.vocabulary.words()[3:] == ["w0", "unseen", "w1"]
    assert model.score_tokens(["unseen w2"]).is_oov.tolist() == [False, True, False]
    assert_normalised(model, [["w0", "unseen", "w2"]])


def test_odd_tokens_survive(build, write):
    line = "a | b <x> [1] &amp; |||"
    arpa = build(write("text.txt", line + "\n"), "--pretokenized", name="m.arpa")
    assert lm.load(arpa).vocabulary.words()[3:] == line.split()
    assert lm.load(arpa).score([line]) == pytest.approx(kenlm_scores(arpa, [line]), abs=1e-4)


def test_a_line_of_5000_words(build, write):
    path = write("text.txt", [[f"w{n % 700}" for n in range(5000)], ["w1"]])
    assert lm.load(build(path)).score_tokens([path.read_text()]).ngram_lengths[4:5000].min() == 5


def test_a_disk_that_is_too_small_is_named_before_counting(
    text, topoglot, tmp_path, home, monkeypatch
):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=20_000))
    outcome = topoglot("lm", "build", text, "--out", tmp_path / "m.lm")
    assert (
        outcome.code == 1 and "counting needs at least" in outcome.err and str(home) in outcome.err
    )
    assert list(tmp_path.iterdir()) == [text]


def test_a_disk_that_fills_up_publishes_nothing(text, topoglot, tmp_path, home, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "write_at", full)
    outcome = topoglot("lm", "build", text, "--out", tmp_path / "m.lm")
    assert outcome.code == 1 and str(home) in outcome.err and "Traceback" not in outcome.err
    assert list(tmp_path.iterdir()) == [text] and not list(home.rglob("*model.lm"))
