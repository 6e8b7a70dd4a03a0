"""`topoglot.lm.kenlm` against the real module, and against the model's own scores."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from tests.engine.lm.layered import add_layer
from tests.engine.lm.reference import random_sentences
from topoglot import lm
from topoglot.lm import kenlm
from topoglot.text.corpus import Corpus

TEXT, HELD_OUT = random_sentences(1), random_sentences(2, words=45)[:40]
LINES = [" ".join(words) for words in HELD_OUT]
ODD = ["", " \t", "w1\tw2\r\nw3\x0b w1\xa0w2 é ", "<s> w1 </s> w2 <unk> <s> w1", b"w1 \xff w2"]


@pytest.fixture(scope="module", params=[(2, ()), (5, (0, 0, 1))])
def pair(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("kenlm") / "m.arpa"
    lm.train(TEXT, request.param[0], prune=request.param[1]).save(path)
    return kenlm.Model(path), pytest.importorskip("kenlm").Model(str(path))


def walk(module, model, words, bos=True):
    """The full score of each word, and the state after it."""
    states, rows = [module.State()], []
    (model.BeginSentenceWrite if bos else model.NullContextWrite)(states[0])
    for word in words:
        states.append(module.State())
        found, other = model.BaseFullScore(states[-2], word, states[-1]), module.State()
        assert model.BaseScore(states[-2], word, other) == found.log_prob
        assert other == states[-1]
        rows.append((found.log_prob, found.ngram_length, found.oov))
    return rows, states[1:]


def assert_close(found, expected):
    np.testing.assert_allclose(list(found), list(expected), atol=2e-5)


def test_every_public_name_of_the_real_module_is_there():
    real = pytest.importorskip("kenlm")
    for name in ("Model", "LanguageModel", "Config", "FullScoreReturn", "LoadMethod", "State"):
        public = {member for member in dir(getattr(real, name)) if not member.startswith("_")}
        assert public - {"order", "path"} <= set(dir(getattr(kenlm, name)))


def test_sentences_score_as_in_kenlm(pair):
    ours, real = pair
    assert (ours.order, ours.path, repr(ours)) == (real.order, real.path, repr(real))
    for line in [*LINES, *ODD, "x " * 32_768, " ".join(LINES * 80), "<s> " + " ".join(LINES * 3)]:
        assert ours.perplexity(line) == pytest.approx(real.perplexity(line), 1e-4)
        for ends in product([True, 0], repeat=2):
            assert ours.score(line, *ends) == pytest.approx(real.score(line, *ends), 1e-5)
            assert_close(ours.full_scores(line, *ends), real.full_scores(line, *ends))
    for word in ["w1", b"w1", "W1", "", "w1 w2", "<s>", "</s>", "<unk>", "x" * 70_000]:
        assert (word in ours) == (word in real)


@pytest.mark.parametrize("bos", [True, False])
def test_words_score_and_states_merge_as_in_kenlm(pair, bos):
    words = [word for sentence in HELD_OUT for word in (*sentence, "</s>", "<s>")]
    rows, states = walk(kenlm, pair[0], words, bos)
    real_rows, real_states = walk(pytest.importorskip("kenlm"), pair[1], words, bos)
    assert_close(rows, real_rows)
    assert list(map(states.index, states)) == list(map(real_states.index, real_states))
    assert len(set(states)) == len(set(real_states))
    assert copy.copy(states[3]) == copy.deepcopy(states[3]) == states[3]


@pytest.mark.parametrize("kind", ["unigrams", "compact", "components", "layered"])
def test_our_formats_give_their_own_scores(tmp_path, kind):
    path, corpus = tmp_path / "m.lm", Corpus.from_sentences(TEXT)
    if kind == "unigrams":
        lm.train(TEXT, 1).save(path)
    elif kind == "compact":
        lm.write_ngrams(path, lm.ngrams_of(lm.train(TEXT, 4)), None, compact=True)
    elif kind == "components":
        lm.train_mixture([corpus, Corpus.from_sentences(HELD_OUT)], 3).save(path)
    else:
        path = tmp_path
        add_layer(path, [(corpus, np.zeros((1, 1), np.int64))], ["1"], [0, 0, 1], [3], 2)
    model, native = kenlm.Model(path), lm.load(path)
    for words in [*HELD_OUT, [word for sentence in TEXT[:300] for word in sentence]]:
        scores = native.score_corpus(Corpus.from_sentences([words]))
        expected = list(zip(scores.log10_probs, scores.ngram_lengths, scores.is_oov, strict=True))
        assert_close(model.full_scores(" ".join(words)), expected)
        assert_close(walk(kenlm, model, [*words, "</s>"])[0], expected)


def test_a_state_of_a_larger_model_can_be_given(pair, tmp_path):
    lm.train([["a"]], 2).save(tmp_path / "m.lm")
    small, state = kenlm.Model(tmp_path / "m.lm"), walk(kenlm, pair[0], TEXT[0])[1][-1]
    assert np.isfinite(small.BaseScore(state, "a", kenlm.State()))


def test_threads_and_processes_can_share_a_model(pair):
    model = pair[0]
    expected = [list(model.full_scores(line)) for line in LINES] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda line: list(model.full_scores(line)), LINES * 20)) == expected
    assert pickle.loads(pickle.dumps(model)).score(LINES[0]) == model.score(LINES[0])


def test_errors_have_kenlms_types(pair, tmp_path):
    (tmp_path / "text").write_text("no model\n")
    for name in ("text", "absent"):
        with pytest.raises(OSError, match=name):
            kenlm.Model(str(tmp_path / name), kenlm.Config())
    with pytest.raises(TypeError):
        pair[0].score(["w1"])
