from pathlib import Path

import numpy as np
import pytest

from tests.engine.lm.layered import DISCOUNTS, ReferenceComponent, add_layer
from tests.engine.lm.reference import assert_normalised, entries_of, random_sentences
from tests.engine.lm.test_scoring import stateful
from topoglot import lm
from topoglot.errors import InputError
from topoglot.lm.filetypes import shard_file
from topoglot.lm.layers import outline, records, shards
from topoglot.lm.layers.description import Layer, layers_to_keep
from topoglot.text.corpus import Corpus

NAMES = ("1", "2", "topic-1", "topic-2", "topic-3")
ORDERS = (5, 5, 3, 3, 3)
# A document is its sentences and its two components. The second layer adds words and a topic.
LAYERS = [
    [(random_sentences(i, 80, 12 + 5 * i), own) for i, own in enumerate([(0, 2), (0, 3), (1, -1)])],
    [(random_sentences(i, 40, 10 * i), own) for i, own in enumerate([(1, 4), (0, 2)], 3)],
]
HELD_OUT = random_sentences(99, 300, 60) + LAYERS[0][1][0][:20] + LAYERS[1][0][0][:20]


@pytest.fixture(autouse=True)
def small_cells(monkeypatch):
    monkeypatch.setattr(outline, "CELL_TOKENS", 150)
    monkeypatch.setattr(shards, "_MERGED_CELLS", 3)


def build(folder, n_layers=2, thresholds=(0, 0, 0, 1, 1), n_shards=3):
    for documents in LAYERS[:n_layers]:
        texts = [
            (Corpus.from_sentences(text), np.array([own], np.int32)) for text, own in documents
        ]
        model = add_layer(folder, texts, NAMES, thresholds, (5, 3), n_shards)
    return model


def references(n_layers, thresholds, n_words):
    def texts(component):
        return [
            tuple(
                [s for text, own in documents if wanted in (None, *own) for s in text]
                for wanted in (component, None)
            )
            for documents in LAYERS[:n_layers]
        ]

    total = ReferenceComponent(texts(None), 5, thresholds, lambda word: 1 / (n_words - 1))
    own = [ReferenceComponent(texts(c), n, thresholds, total.prob) for c, n in enumerate(ORDERS)]
    return [*own, total]


@pytest.mark.parametrize(
    ("n_layers", "thresholds", "n_shards"),
    [(1, (0, 0, 0, 0, 0), 1), (2, (0, 0, 1, 1, 1), 3), (2, (0, 1, 2, 2, 900), 70)],
)
def test_probabilities_follow_the_formulas(tmp_path, monkeypatch, n_layers, thresholds, n_shards):
    monkeypatch.setattr(shards, "discounts", lambda tallies: DISCOUNTS)
    model, corpus = build(tmp_path, n_layers, thresholds, n_shards), Corpus.from_sentences(HELD_OUT)
    models = references(n_layers, thresholds, len(model.vocabulary))
    expected = np.transpose([reference.token_probs(HELD_OUT) for reference in models])
    np.testing.assert_allclose(model.component_probs(corpus), expected, 1e-4)
    np.testing.assert_allclose(10 ** model.token_log10_probs(corpus), expected[:, -1], 1e-4)
    weights = np.array([0, 0.5, 0.2, 0, 0.3, 0])
    np.testing.assert_allclose(
        10 ** stateful(model, HELD_OUT, weights)[0], expected @ weights, 1e-4
    )


def test_leaving_out_equal_ends_of_sentences_changes_no_shard(tmp_path, monkeypatch):
    def written(name, pattern):
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob(pattern))]

    build(tmp_path / "fewer", 1)
    monkeypatch.setattr(records, "_EQUAL_ENDS", 10**9)
    build(tmp_path / "all", 1)
    shard_names = "*" + Path(shard_file(0, 0)).suffix
    assert written("fewer", shard_names) == written("all", shard_names) != []
    fewer, every = (sum(map(len, written(name, "*.records"))) for name in ("fewer", "all"))
    assert fewer < every


def test_distributions_sum_to_just_under_one(tmp_path):
    model = build(tmp_path)
    starts = [" ".join(words[:end]) for words in HELD_OUT[-30:] for end in range(len(words) + 1)]
    for weights in np.eye(model.n_components):
        sums = (10 ** model.next_log10_probs(starts, weights)).sum(axis=1)
        assert sums.min() > 0.985
        assert sums.max() < 1.0001


@pytest.mark.parametrize("weights", [None, [1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [1] * 6])
def test_listing_gives_a_backoff_model_with_the_same_probabilities(tmp_path, weights):
    model, corpus = build(tmp_path), Corpus.from_sentences(HELD_OUT)
    listed = lm.as_model(lm.ngrams_of(model, weights), model.tokenizer)
    difference = listed.token_log10_probs(corpus) - model.token_log10_probs(corpus, weights)
    if weights == [1] * 6:  # Backoffs can only approximate a mixture.
        assert_normalised(listed, HELD_OUT[-10:])
        assert np.abs(difference).mean() < 0.03
        difference = difference[listed.token_matches(corpus)[1] == listed.order]
    assert np.abs(difference).max() < 1e-5
    if weights is None:
        ngrams = references(2, (0, 0, 0, 1, 1), 2)[-1].counts.keys() | {("<s>",), ("<unk>",)}
        assert entries_of(lm.ngrams_of(model)).keys() == ngrams
        assert (listed.token_matches(corpus)[1] == model.token_matches(corpus)[1]).all()


def test_a_saved_model_is_one_file_and_a_missing_shard_is_named(tmp_path):
    model, corpus = build(tmp_path / "many"), Corpus.from_sentences(HELD_OUT)
    model.save(tmp_path / "one.lm")
    (tmp_path / "many" / shard_file(1, 2)).unlink()
    saved = lm.load(tmp_path / "one.lm")
    assert (saved.component_probs(corpus) == model.component_probs(corpus)).all()
    with pytest.raises(InputError, match=shard_file(1, 2)):
        lm.load(tmp_path / "many")


@pytest.mark.parametrize(
    ("sizes", "unchanged", "added", "n_kept"),
    [
        ([100], 1, 5, 1),
        ([100, 5], 2, 5, 1),  # The two small layers become one.
        ([100, 20], 2, 1, 2),
        ([100, 20], 2, 10, 0),  # Merging the upper two makes a layer that is due itself.
        ([100, 20], 1, -1, 1),  # Text was removed from the upper layer,
        ([100, 20], 0, -1, 0),  # or from the lower one.
        ([100, 20], 2, 0, 2),
        ([10000, 1000, 100, 10], 4, 1, 3),
    ],
)
def test_layers_are_merged_once_they_have_grown(sizes, unchanged, added, n_kept):
    unused = {"words": 3, "shards": 1, "thresholds": (), "components": (), "counts": []}
    layers = [Layer(documents=1, tokens=size * 10**6, distinct=0, **unused) for size in sizes]
    assert layers_to_keep(layers, unchanged, (sum(sizes) + added) * 10**6) == layers[:n_kept]
