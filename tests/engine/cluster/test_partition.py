import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from tests.engine.cluster.topics import topical_texts
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.cluster import likelihood, naming
from topoglot.cluster.partition import Partition, without_strays
from topoglot.cluster.settings import ClusterSettings
from topoglot.cluster.usage import Usage
from topoglot.som.training import Map
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.terms import Terms
from topoglot.vectors.vectorizer import Vectorizer


def partition_of(texts, **settings):
    corpus = Tokenizer().encode_documents(texts)
    _, samples = Vectorizer.fit_transform(corpus, TermOptions().for_documents(len(texts)))
    map_ = Map.start(samples, MapOptions().for_documents(len(texts))).train(samples)
    usage = Usage.measure(map_, [Terms.count_words(corpus)], [corpus])
    return Partition.find(map_, samples, usage, ClusterSettings(**settings))


@pytest.mark.parametrize("sizes", [[300], [40, 40], [500, 200, 60, 30], [60] * 12])
def test_auto_finds_as_many_clusters_as_there_are_topics(sizes):
    texts, topics = topical_texts(sizes)
    partition = partition_of(texts)
    assert partition.ids == list(range(1, len(sizes) + 1))
    assert adjusted_rand_score(topics, partition.documents) > 0.99
    assert set(partition.units) == set(partition.ids)


@pytest.mark.parametrize(("large", "expected"), [(2000, [7, 7, 4, 7, 4]), (20, [7, 7, 4, 9, 9])])
def test_a_few_odd_documents_join_the_nearest_cluster_of_a_large_crawl(large, expected):
    leaves = np.array([[9, 0, 0], [5, 1, 0], [0, 90, 0], [2, 1, 5], [0, 1, 5]])
    sizes = np.array([large, 1, large, 2, 1])
    assert without_strays(np.array([7, 7, 4, 9, 9]), sizes, leaves @ leaves.T).tolist() == expected


def test_small_units_of_one_topic_are_not_set_apart_by_their_chance_words():
    random = np.random.default_rng(0)
    topic = 1 / np.arange(1, 3001)
    counts = [random.multinomial(words, topic / topic.sum()) for words in (300, 300, 9000, 9000)]

    def cosines(documents):
        gram = Usage(sparse.csr_array(np.float32(counts)), np.ones(documents), None).gram(
            [0, 1, 2, 3]
        )
        return [gram[i, i + 1] / np.sqrt(gram[i, i] * gram[i + 1, i + 1]) for i in (0, 2)]

    (small, large), (raw_small, raw_large) = cosines(500), cosines(50_000)
    assert raw_large - raw_small > 0.25 and abs(large - small) < 0.15


def test_a_name_is_of_words_that_most_documents_share():
    first = ["He sold &amp; him grain wheat barley"] * 9 + ["Bursty " * 99]
    texts = first + ["The kernel driver device"] * 10
    settings = VectorSettings(min_documents=1, weighting="counts")
    terms, samples = Vectorizer.fit_transform(Tokenizer().encode_documents(texts), settings)
    named = naming.describe(samples, terms.name, np.repeat([1, 2], 10), np.ones(20), "en")
    assert set(named[0].terms[:4]) == {"sold", "grain", "wheat", "barley"}
    assert set(named[1].name.split(", ")) == {"kernel", "driver", "device"}


def test_held_out_gains_equal_the_reference():
    counts = np.random.default_rng(0).poisson(0.7, (20, 9)).astype(np.float32)
    groups = np.array([1, 1, 1, 2, 2, 2, 2, 3, 3, 4])
    whole, expected = counts[0::2] + counts[1::2], []
    for document in range(10):
        others = np.arange(10) != document
        total = (whole[others].sum(axis=0) + 0.5) / (whole[others].sum() + 0.5 * 9)
        logs = []
        for group in (1, 2, 3, 4):
            own = whole[others & (groups == group)].sum(axis=0)
            weight = likelihood._CLUSTER_WEIGHT * own.sum() / (own.sum() + likelihood._PRIOR_TOKENS)
            logs.append(np.log(weight * own / max(own.sum(), 1) / total + 1 - weight))
        chosen = max(logs, key=counts[2 * document].dot)
        expected.append(chosen @ counts[2 * document + 1] / counts[1::2].sum())
    gains = likelihood.held_out_gains(sparse.csr_array(counts), [np.zeros(10, int), groups])
    np.testing.assert_allclose(gains[1], expected, atol=1e-5)
