import numpy as np
import pytest
from scipy import sparse

from tests.engine.cluster.topics import topical_texts
from topoglot import runtime
from topoglot.errors import InputError
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors import projection
from topoglot.vectors.samples import SparseSamples
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.subjects import Subjects
from topoglot.vectors.vectorizer import Vectorizer

encode = Tokenizer().encode_documents


@pytest.mark.parametrize("width", [1, 7, 96])
def test_the_product_equals_scipys_in_any_number_of_pieces(width, monkeypatch):
    matrix = sparse.random_array((60, 40), density=0.15, dtype=np.float32, format="csr")
    table = np.random.default_rng(0).standard_normal((40, width), np.float32)
    whole = projection.project(SparseSamples.of(matrix).rows, table)
    np.testing.assert_allclose(whole, matrix @ table, atol=1e-5)
    monkeypatch.setattr(projection, "_PIECE_VALUES", 10)
    np.testing.assert_array_equal(projection.project(SparseSamples.of(matrix).rows, table), whole)


def test_the_main_axes_are_the_singular_vectors_and_no_more_than_the_rank():
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(200, 6)) * [9, 7, 5, 3, 2, 1]) @ random.normal(size=(6, 50))
    axes = projection.main_axes(SparseSamples.of(sparse.csr_array(matrix)), 10, seed=0)
    np.testing.assert_allclose(np.abs(np.linalg.svd(matrix)[2][:6] @ axes), np.eye(6), atol=1e-2)


@pytest.mark.parametrize("ngrams", [1, 3])
def test_a_vector_depends_on_its_own_document_alone(ngrams, tmp_path):
    texts, topics = topical_texts([100, 80, 60])
    subjects, vectors = Subjects.fit_transform(encode(texts), VectorSettings(ngrams=ngrams))
    nearest = np.argsort(vectors @ vectors.T)[:, -2]
    assert (topics[nearest] == topics).mean() > 0.98
    subjects.save(tmp_path / "subjects")
    with runtime.use(threads=1):
        again = Subjects.load(tmp_path / "subjects").transform(encode(["zzz", *texts[9::-1], ""]))
    np.testing.assert_array_equal(again[1:-1], vectors[9::-1])
    assert not again[[0, -1]].any()


def test_style_counts_only_where_it_goes_with_the_subject():
    texts, topics = topical_texts([150, 150, 150], length=200)
    random = np.random.default_rng(0)

    def weight(styles):
        marks = [" ".join(random.permutation(list(",;:"[style] * 300))) for style in styles]
        return Subjects.fit_transform(encode(map("{} {}".format, texts, marks)))[0].style_weight

    assert weight(topics) > 0.5 and weight(random.permutation(topics)) == 0


def test_limits_that_leave_no_term_are_lifted_but_a_vocabulary_is_not():
    corpus = encode(["1 2 3", "4 5 6"])
    assert Subjects.fit_transform(corpus)[1].any(axis=1).all()
    with pytest.raises(InputError, match="no document has any"):
        Subjects.fit_transform(corpus, VectorSettings(terms=("absent",)))


def test_a_vectorizer_of_fewer_features_weighs_them_as_before_and_forgets_other_words():
    corpus = encode(topical_texts([20, 20])[0])
    whole, rows = Vectorizer.fit_transform(corpus, VectorSettings(ngrams=4, normalize=False))
    names = [whole.name(feature) for feature in range(len(whole))]
    kept = np.array(["bbb" not in name and name.count(" ") != 1 for name in names])
    fewer = whole.keeping(kept)
    assert not any("bbb" in word for word in fewer.terms.vocabulary.words())
    assert max(fewer.name(feature).count(" ") for feature in range(len(fewer))) == 3
    expected = rows.block(0, 40).toarray()[:, kept]
    np.testing.assert_array_equal(fewer.transform(corpus).block(0, 40).toarray(), expected)
