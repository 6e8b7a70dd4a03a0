import gzip
from itertools import pairwise

import numpy as np
import pytest

from tests.engine.lm.reference import (
    ReferenceModel,
    assert_same_entries,
    backed_off,
    entries_of,
    random_sentences,
)
from topoglot import lm
from topoglot.errors import InputError
from topoglot.lm.arpa import reader
from topoglot.lm.arpa.reader import read_arpa
from topoglot.text.corpus import Corpus
from topoglot.text.files import numbered_blocks

TEXT, HELD_OUT = random_sentences(1), random_sentences(2, words=45)

SMALL = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=2

\\1-grams:
-1.5\t<unk>
-99\t<s>\t-0.25
-0.7\t</s>
-0.5\ta\t-0.125
-0.9\tb\t0

\\2-grams:
-0.3\t<s> a\t-0.5
-0.2\tb </s>

\\3-grams:
-0.1\t<s> a b
-0.4\tb a </s>

\\end\\
"""


def read(tmp_path, text):
    (tmp_path / "m.arpa").write_bytes(text.encode())
    return read_arpa(tmp_path / "m.arpa")


def assert_kenlm_agrees(path, model, sentences):
    peer = pytest.importorskip("kenlm").Model(str(path))
    expected = [row for words in sentences for row in peer.full_scores(" ".join(words))]
    scores = model.score_corpus(Corpus.from_sentences(sentences))
    np.testing.assert_allclose(scores.log10_probs, [row[0] for row in expected], atol=2e-5)
    assert scores.ngram_lengths.tolist() == [row[1] for row in expected]
    assert scores.is_oov.tolist() == [row[2] for row in expected]


@pytest.mark.parametrize("name", ["m.arpa", "m.ARPA.gz", "m.arpa.xz"])
@pytest.mark.parametrize(("order", "prune"), [(1, (0,)), (3, (0,)), (5, (9, 9, 9, 99)), (20, (0,))])
def test_writing_and_reading_change_nothing(tmp_path, name, order, prune):
    model = lm.train(TEXT, order, prune=prune)
    model.save(tmp_path / name)
    assert_same_entries(
        entries_of(read_arpa(tmp_path / name)), ReferenceModel(TEXT, order, prune).entries()
    )
    again, corpus = lm.load(tmp_path / name), Corpus.from_sentences(HELD_OUT)
    assert again.stated_tokenizer == model.tokenizer
    np.testing.assert_allclose(
        again.token_log10_probs(corpus), model.token_log10_probs(corpus), atol=1e-5
    )


@pytest.mark.parametrize(("order", "prune"), [(2, (0,)), (5, (0,)), (6, (0, 0, 1)), (4, (9,))])
def test_kenlm_loads_exports_and_agrees(tmp_path, order, prune):
    odd = [["a|b", "<x>", "[1]", "&amp;", "|||", "\\end\\", "-1.5", "größer" * 9, "\u00a0\u2028"]]
    model = lm.train(TEXT + odd * 10, order, prune=prune)
    model.save(tmp_path / "m.arpa.gz")
    assert_kenlm_agrees(tmp_path / "m.arpa.gz", model, HELD_OUT + odd)
    assert_kenlm_agrees(tmp_path / "m.arpa.gz", lm.load(tmp_path / "m.arpa.gz"), HELD_OUT + odd)


@pytest.mark.parametrize("name", ["srilm-europarl.5gram.arpa.gz", "irstlm-mini.3gram.arpa"])
def test_files_of_other_programs(shared_data, tmp_path, name):
    path = shared_data / "formats" / "arpa" / name
    model = lm.load(path)
    assert model.stated_tokenizer is None
    longest = [list(g) for g in entries_of(lm.ngrams_of(model)) if len(g) == model.order][:900]
    pieces = [[w for w in g if w not in ("<s>", "</s>") and w.isascii()] for g in longest]
    sentences = [a + b + ["zzz"] for a, b in pairwise(pieces)]
    model.save(tmp_path / "again.arpa")
    assert_kenlm_agrees(tmp_path / "again.arpa", model, sentences)
    if name.startswith("srilm"):
        assert_kenlm_agrees(path, model, sentences)


def test_missing_suffixes_and_contexts_score_as_backing_off_does(tmp_path):
    listed = entries_of(read(tmp_path, SMALL))
    added = {("a", "b"), ("b", "a"), ("a", "</s>")}
    given = {ngram: values for ngram, values in listed.items() if ngram not in added}
    assert len(given) == 9
    model = lm.load(tmp_path / "m.arpa")
    for sentence in (["a", "b"], ["b", "a"], ["a", "b", "a"], ["a", "a", "b", "b"]):
        marked = ("<s>", *sentence, "</s>")
        expected = [backed_off(given, marked[:end][-3:]) for end in range(2, len(marked) + 1)]
        np.testing.assert_allclose(
            model.score_tokens([" ".join(sentence)]).log10_probs, expected, 1e-6
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "A comment\n\\with a backslash\n\n" + text.rstrip(),
        lambda text: text.replace("\t", "  ").replace("=", "=   ").replace("ngram", "ngram "),
        lambda text: (
            text.replace("-0.5", "-5E-01").replace("-0.125", "-.125").replace("-99", "-9.9e+1")
        ),
        lambda text: text.replace("<unk>", "<UNK>"),
        lambda text: text.replace("\n\n", "\n"),
    ],
)
@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_layouts_of_one_model(tmp_path, monkeypatch, change, block_bytes):
    expected = entries_of(read(tmp_path, SMALL))
    monkeypatch.setattr(reader, "numbered_blocks", lambda path: numbered_blocks(path, block_bytes))
    assert_same_entries(entries_of(read(tmp_path, change(SMALL))), expected, 0)


def test_missing_unknown_word(tmp_path, caplog):
    source = read(tmp_path, SMALL.replace("-1.5\t<unk>\n", "").replace("1=5", "1=4"))
    assert entries_of(source)["<unk>",] == (-100, 0)
    assert "no <unk>" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("ngram 2=2", "ngram 2=3", 13, "has 2 entries but the header declares 3"),
        ("ngram 3=2", "ngram 3=1", 17, "has 2 entries but the header declares 1"),
        ("ngram 1=5", "ngram 1=4", 6, "has 5 entries"),
        ("ngram 2=2", "ngram two", 3, "ngram 2=COUNT"),
        ("ngram 3=2", "ngram 3=99999999999", None, "n-grams"),
        ("-0.2\tb </s>", "-0.2\tb", 15, "expected a log10 probability, 2 word"),
        ("-0.2\tb </s>", "-0,2\tb </s>", 15, "expected a log10"),
        ("-0.2\tb </s>", "nan\tb </s>", 15, "expected a log10"),
        ("-0.2\tb </s>", "-0.2\tb </s> -1 -1", 15, "expected a log10"),
        ("b a </s>", "b c </s>", 19, "'c' is not a unigram"),
        ("-99\t<s>", "-99\tc", 14, "'<s>' is not a unigram"),
        ("\\3-grams:", "\\4-grams:", 17, "expected \\3-grams:"),
        ("\\end\\", "", None, "ends before"),
    ],
)
def test_broken_files(tmp_path, old, new, line, cause):
    with pytest.raises(InputError) as raised:
        read(tmp_path, SMALL.replace(old, new))
    assert cause in raised.value.cause
    assert (raised.value.path, raised.value.line) == (str(tmp_path / "m.arpa"), line)


def test_damage_gives_a_model_or_a_message(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        data = np.frombuffer(SMALL.encode(), np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.choice(list(b"\0\xff \n\\-e.9a"), 2)
        (tmp_path / "m.arpa.gz").write_bytes(gzip.compress(data))
        try:
            assert np.isfinite(lm.load(tmp_path / "m.arpa.gz").score(["a b a"])).all()
        except InputError:
            refused += 1
    assert 100 < refused < 150


def test_a_word_with_a_space_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="'new york'"):
        lm.train([["new york"]], 2).save(tmp_path / "m.arpa")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("entry", "repeat"),
    [
        ("-1.5\t<unk>", "-2.5\t<unk>"),
        ("-0.7\t</s>", "-0.1\t</s>\t-0.3"),
        ("-0.5\ta\t-0.125", "-0.8\ta\t-0.75"),
        ("-0.3\t<s> a\t-0.5", "-0.6\t<s> a\t-0.1"),
        ("-0.1\t<s> a b", "-0.9\t<s> a b"),
    ],
)
def test_a_repeated_entry_is_read_as_kenlm_reads_it(tmp_path, caplog, entry, repeat):
    order = len(entry.split("\t")[1].split())
    text = SMALL.replace("ngram 2=2", "ngram 2=5").replace(
        "-0.2\tb </s>", "-0.2\tb </s>\n-0.3\tb a\t-0.1\n-0.4\ta b\n-0.5\ta </s>"
    )
    count = (5, 5, 2)[order - 1]
    text = text.replace(f"{order}={count}", f"{order}={count + 1}")
    (tmp_path / "m.arpa").write_text(text.replace(entry, f"{entry}\n{repeat}"))
    model = lm.load(tmp_path / "m.arpa")
    assert f"1 repeated {order}-gram" in caplog.text
    assert model.counts == [5, 5, 2]
    assert_kenlm_agrees(tmp_path / "m.arpa", model, [[], ["a", "b", "a", "a"], ["a", "x"]])
