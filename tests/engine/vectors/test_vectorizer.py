from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from topoglot.errors import InputError
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors import vectorizer as vectorizer_module
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.terms import Terms, Walk
from topoglot.vectors.vectorizer import Vectorizer

WEIGHTINGS = {
    "log-tf-idf": {"sublinear_tf": True},
    "tf-idf": {},
    "counts": {"use_idf": False},
    "presence": {"use_idf": False, "binary": True},
}


def random_texts(seed, count=60):
    random = np.random.default_rng(seed)
    words = np.array(["the", "of", "7", ",", "maus", "σπίτι", *(f"w{i}" for i in range(60))])
    phrase = "the maus of w1 w2 the w3 w4"
    draw = lambda: " ".join(words[random.zipf(1.3, random.integers(40)) % len(words)])  # noqa: E731
    return [f"{draw()}\n{phrase * (i % 7 == 0)} {draw()}" for i in range(count)] + [""]


def encode(texts):
    return Tokenizer.whitespace().encode_documents(texts)


def peer(settings):
    def tokens(text):
        return [w for w in text.split() if not settings.words_only or w not in ("7", ",")]

    return TfidfVectorizer(
        tokenizer=tokens,
        token_pattern=None,
        ngram_range=(1, settings.ngrams),
        min_df=settings.min_documents,
        max_df=float(settings.max_share),
        stop_words=list(settings.stop_words),
        vocabulary=settings.terms,
        norm="l2" if settings.normalize else None,
        **WEIGHTINGS[settings.weighting],
    )


def as_table(samples):
    return samples.block(0, len(samples)).toarray()


@pytest.mark.parametrize(
    "settings",
    [
        *(VectorSettings(weighting=weighting, ngrams=2) for weighting in WEIGHTINGS),
        VectorSettings(min_documents=1, words_only=False),
        VectorSettings(ngrams=7),
        VectorSettings(ngrams=7, min_documents=1, words_only=False),
        VectorSettings(ngrams=3, min_documents=4, max_share=0.3, stop_words=("the", "w2")),
        VectorSettings(weighting="counts", normalize=False),
        VectorSettings(terms=("w1 w2 the", "maus", "never seen", "of w1", "w3 of", "absent")),
    ],
)
def test_vectors_equal_scikit_learns(settings, monkeypatch, tmp_path):
    monkeypatch.setattr(vectorizer_module, "_PIECE_TOKENS", 500)
    texts, others, theirs = random_texts(0), random_texts(1), peer(settings)
    vectorizer, samples = Vectorizer.fit_transform(encode(texts), settings)
    expected = theirs.fit_transform(texts).toarray()
    columns = [theirs.vocabulary_[vectorizer.name(i)] for i in range(len(vectorizer))]
    assert sorted(columns) == list(range(expected.shape[1]))
    np.testing.assert_allclose(as_table(samples), expected[:, columns], atol=1e-6)

    vectorizer.save(tmp_path / "v")
    unseen = Vectorizer.load(tmp_path / "v").transform(encode(others))
    expected = theirs.transform(others).toarray()
    np.testing.assert_allclose(as_table(unseen), expected[:, columns], atol=1e-6)


def test_parts_with_their_own_vocabularies_give_the_same_features():
    texts, settings = random_texts(2), VectorSettings(ngrams=4)
    whole, samples = Vectorizer.fit_transform(encode(texts), settings)
    parts = [encode(texts[:1]), encode(texts[1:40]), encode(texts[40:])]
    terms = Terms.of_words([Terms.count_words(part) for part in parts], settings)
    while terms.order < settings.ngrams:
        counts = [Walk.of(terms, part, settings).count_next(terms) for part in parts]
        terms = terms.extended(counts, settings)
    rows = [as_table(Vectorizer(terms, settings).transform(part)) for part in parts]
    np.testing.assert_array_equal(terms.keys, whole.terms.keys)
    np.testing.assert_array_equal(np.vstack(rows), as_table(samples))


def test_max_terms_keeps_those_in_most_documents():
    everything, _ = Vectorizer.fit_transform(encode(random_texts(3)), VectorSettings(ngrams=2))
    few = Vectorizer(everything.terms, replace(everything.settings, max_terms=10))
    assert sorted(few.frequencies) == sorted(everything.frequencies)[-10:]


@pytest.mark.parametrize(
    "fields", [{"ngrams": 8}, {"max_share": 0}, {"weighting": "bm25"}, {"terms": ("a", " ")}]
)
def test_wrong_settings_are_refused(fields):
    with pytest.raises(InputError):
        VectorSettings(**fields)
