import math
import random
import string

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from topoglot.atlas.fluency.fitting import fit_fluency
from topoglot.atlas.fluency.model import BOUNDARY, GAIN_STEPS, LOWEST, FluencyModel
from topoglot.atlas.fluency.words import WordForms, folds_of
from topoglot.text import Tokenizer, read_documents

encode = Tokenizer().encode_documents
SCIENCE = (
    "Mitochondria oxidise pyruvate through the citric acid cycle, and the resulting proton gradient"
    " across the inner membrane drives ATP synthase."
)


@pytest.fixture(scope="module")
def pages(shared_data):
    return [
        document.text for document in read_documents(shared_data / "crawl-en/part-000.jsonl.gz")
    ]


@pytest.fixture(scope="module")
def model(pages):
    return fit_fluency([encode(pages[::2])], 1)


def test_junk_loses_to_real_pages(model, pages, shared_data):
    rng, real = random.Random(0), pages[1:400:2]
    split = [page.split()[:200] for page in real]
    made = [
        (rng.sample(words, len(words)) for words in split),
        (["".join(rng.choices(string.ascii_lowercase, k=len(w))) for w in own] for own in split),
        (rng.choices(sorted(words, key=len)[-20:], k=100) for words in split),
        (["We use cookies to improve your experience."] * len(words) for words in split),
    ]
    german = [d.text for d in read_documents(shared_data / "mono-de/news.jsonl.gz")][:200]
    good = model.score(encode(real))
    for junk in [*([*map(" ".join, texts)] for texts in made), german]:
        bad = model.score(encode(junk)).fluency
        assert roc_auc_score([1] * 200 + [0] * 200, np.append(good.fluency, bad)) > 0.98
        assert np.mean(bad < 0) > 0.98
    assert np.mean(good.fluency > 0) > 0.95


def test_unknown_words_are_not_free_and_hard_words_are_not_junk(model):
    junk = ["xqzv wrtpk zzkqj vvbnmq plokqw.", "Η κυβέρνηση ανακοίνωσε νέα μέτρα.", "今天天气很好"]
    fluency, perplexity = model.score(encode([SCIENCE, *junk, ""]))
    assert fluency[0] > 0 > fluency[1:].max() and fluency[-1] == LOWEST
    assert perplexity[1:-1].min() > 10 * perplexity[0] and math.isnan(perplexity[-1])


def test_own_pages_score_like_unseen_ones(model, pages):
    own, unseen = (np.median(model.score(encode(pages[at::2])), axis=1) for at in (0, 1))
    assert own == pytest.approx(unseen, rel=0.1)


def test_no_page_helps_to_score_itself(pages):
    with_it, without = (fit_fluency([encode(pages[start:60])], 1) for start in (0, 1))
    page = encode([f"Home | About us\n{pages[0]}"])
    assert np.array_equal(with_it.score(page), without.score(page))


def test_perplexity_is_that_of_a_distribution(model, pages, tmp_path):
    model.save(tmp_path / "model")
    corpus = encode(pages[:20])
    forms, expected = WordForms.of(corpus.vocabulary), []
    for document, fold in enumerate(folds_of(corpus, forms.hashes)):
        own, costs = model.folds[fold], []
        words = own.describe(forms)
        for sentence in range(*corpus.document_offsets[document : document + 2]):
            tokens = corpus.sentence(sentence)
            symbols = [BOUNDARY, *words.symbols[tokens], BOUNDARY]
            alone = np.append(words.costs[tokens], own.unknown_costs[BOUNDARY])
            costs += list(alone - own.gains[symbols[:-1], symbols[1:]] / GAIN_STEPS)
        expected.append(math.exp(np.mean(costs)))
    found = FluencyModel.load(tmp_path / "model").score(corpus).perplexity
    assert found == pytest.approx(expected, rel=1e-4)
    known = np.bincount(own.word_symbols, np.exp(-own.word_costs), len(own.gains))
    assert (np.exp(own.gains / GAIN_STEPS) @ known).max() < 1.04


@pytest.mark.parametrize("texts", [["a"], ["a b", "."], [f"w{n}" for n in range(30)], ["a b"] * 30])
def test_a_tiny_atlas_still_scores(texts):
    scores = fit_fluency([encode(texts)], 1).score(encode([*texts, "other words"]))
    assert np.isfinite(scores).all()
    assert fit_fluency([encode(texts)], 1).score(encode([])).fluency.shape == (0,)
