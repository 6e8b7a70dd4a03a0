import numpy as np
import pytest

from tests.engine.lm.reference import backed_off, entries_of, random_sentences
from tests.engine.lm.test_layers import build
from tests.engine.lm.test_scoring import stateful
from topoglot import lm, runtime
from topoglot.errors import InputError
from topoglot.lm import arena
from topoglot.lm.compact import sorting
from topoglot.lm.estimation.pipeline import estimate_all
from topoglot.text.corpus import Corpus

TEXT = random_sentences(1, 2000, 300)
HELD_OUT = random_sentences(2, 300, 350) + TEXT[:50]


def compacted(model, path):
    lm.write_ngrams(path, lm.ngrams_of(model), model.tokenizer, compact=True)
    return lm.load(path)


@pytest.mark.parametrize(("order", "prune"), [(1, (0,)), (3, (0,)), (6, (0, 0, 0, 1, 1, 900))])
def test_a_compact_model_has_the_same_ngrams_with_rounded_values(tmp_path, order, prune):
    exact, corpus = lm.train(TEXT, order, prune=prune), Corpus.from_sentences(HELD_OUT)
    model = compacted(exact, tmp_path / "model.lm")
    entries, expected = entries_of(lm.ngrams_of(model)), entries_of(lm.ngrams_of(exact))
    assert entries.keys() == expected.keys()
    assert np.abs([np.subtract(entries[key], expected[key]) for key in entries]).mean() < 0.01

    words = model.vocabulary.words()
    marked = [("<s>", *(w if w in words else "<unk>" for w in s), "</s>") for s in HELD_OUT]
    scores = [backed_off(entries, s[:end][-order:]) for s in marked for end in range(2, len(s) + 1)]
    found, lengths = model.token_matches(corpus)
    np.testing.assert_allclose(found, scores, atol=1e-5)
    assert (lengths == exact.token_matches(corpus)[1]).all()
    stepped, signatures = stateful(model, HELD_OUT)
    np.testing.assert_allclose(stepped, scores, atol=1e-5)
    assert (signatures == stateful(exact, HELD_OUT)[1]).all()
    lines = [" ".join(words) for words in HELD_OUT]
    assert model.perplexity(lines) == pytest.approx(exact.perplexity(lines), 0.005)


@pytest.mark.parametrize("prune", [(), (1, 1, 2)])
def test_building_and_converting_give_the_same_bytes_however_divided(tmp_path, monkeypatch, prune):
    corpus = Corpus.from_sentences(random_sentences(3, 6000, 500))
    exact = lm.train(corpus, 5, prune=prune)
    expected = compacted(exact, tmp_path / "converted").path.read_bytes()
    monkeypatch.setattr(sorting, "_PART_ENTRIES", 500)
    monkeypatch.setattr(arena, "CHUNK", 1024)
    with runtime.use(threads=3, memory_bytes=2**18):
        [estimates] = estimate_all([corpus], lm.LmSettings(prune=prune), tmp_path)
        assert estimates.n_blocks(2) > 2
        lm.write_ngrams(tmp_path / "built", estimates, exact.tokenizer, compact=True)
    assert (tmp_path / "built").read_bytes() == expected


def test_a_compact_model_can_be_mixed_pruned_and_saved(tmp_path):
    exact = lm.train(TEXT, 4)
    model = compacted(exact, tmp_path / "model.lm")
    assert model.path.stat().st_size < exact.storage.size_bytes / 3
    assert lm.mix([lm.ngrams_of(model), lm.ngrams_of(exact)], [1, 1]).counts == exact.counts
    assert sum(lm.prune(lm.ngrams_of(model), 2000).counts) <= 2000
    for name in ("copy.lm", "copy.arpa"):
        model.save(tmp_path / name)
        found = lm.load(tmp_path / name).score(["w1 w0 w2"])
        np.testing.assert_allclose(found, model.score(["w1 w0 w2"]), 1e-5)
    with pytest.raises(InputError, match="compact"):
        compacted(exact, tmp_path / "model.arpa")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("is_layered", [False, True])
def test_a_damaged_file_is_refused_or_stays_in_bounds(tmp_path, is_layered):
    model = build(tmp_path / "m") if is_layered else compacted(lm.train(TEXT, 4), tmp_path / "m")
    model.save(tmp_path / "whole")
    whole = np.fromfile(tmp_path / "whole", np.uint8)
    header = 16 + int(whole[8:16].view(np.int64)[0])
    digits = np.flatnonzero((whole[:header] >= ord("0")) & (whole[:header] <= ord("9")))
    rng, corpus, refused = np.random.default_rng(0), Corpus.from_sentences(TEXT[:50]), 0
    for trial in range(60):
        data = whole.copy()
        if trial % 2:
            data[rng.choice(digits)] = ord("0") + rng.integers(10)
        else:
            data[rng.integers(len(data) * 3 // 4, len(data), 100)] = rng.choice([0, 57, 255], 100)
        (tmp_path / str(trial)).write_bytes(data.tobytes())
        try:
            model = lm.LanguageModel.load(tmp_path / str(trial))
            assert len(model.component_probs(corpus)) == len(model.token_log10_probs(corpus))
            lm.ngrams_of(model).block(model.order, 0)
        except InputError:
            refused += 1
    assert 10 < refused < 60
