from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from tests.engine.cluster.topics import topical_texts
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.cluster import likelihood, usage
from topoglot.cluster.partition import Partition, without_strays
from topoglot.cluster.settings import ClusterSettings
from topoglot.som.training import Map
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.vectorizer import Vectorizer


def partition_of(texts, **settings):
    corpus = Tokenizer().encode_documents(texts)
    _, samples = Vectorizer.fit_transform(corpus, TermOptions().for_documents(len(texts)))
    map_ = Map.start(samples, MapOptions().for_documents(len(texts))).train(samples)
    return Partition.find(
        map_, samples, usage.Usage(corpus), ClusterSettings(basis="words", **settings)
    )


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


def test_small_units_of_one_topic_are_not_set_apart_by_their_chance_words(monkeypatch):
    random, topic = np.random.default_rng(0), 1 / np.arange(1, 3001)
    words = [random.choice(3000, size, p=topic / topic.sum()) for size in (300, 300, 9000, 9000)]
    corpus = Tokenizer().encode_documents(" ".join(f"w{n}" for n in own) for own in words)
    map_ = SimpleNamespace(units=np.arange(4), grid=range(4))

    def cosines():
        gram = usage.Usage(corpus).gram(map_, np.arange(4))
        return [gram[i, i + 1] / np.sqrt(gram[i, i] * gram[i + 1, i + 1]) for i in (0, 2)]

    small, large = cosines()
    monkeypatch.setattr(usage, "_FEW_DOCUMENTS", 0)
    raw_small, raw_large = cosines()
    assert raw_large - raw_small > 0.25 and abs(large - small) < 0.15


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
