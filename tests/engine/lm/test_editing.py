import math

import numpy as np
import pytest

from tests.engine.lm.reference import (
    ReferenceModel,
    assert_normalised,
    assert_same_entries,
    backed_off,
    entries_of,
    random_sentences,
)
from topoglot import lm, runtime
from topoglot.errors import InputError
from topoglot.lm import arena
from topoglot.lm.arpa.reader import read_arpa
from topoglot.lm.editing.listed import link_orders, list_orders
from topoglot.text.corpus import Corpus
from topoglot.text.tokenizer import Tokenizer

TOKENS = Tokenizer.whitespace()
FIRST = random_sentences(1, words=30)
SECOND = [[f"w{45 - int(word[1:])}" for word in words] for words in random_sentences(2, words=30)]


def test_mixed_ngrams_have_the_mixtures_probability_and_sum_to_one():
    sources = [lm.ngrams_of(lm.train(FIRST, 4)), lm.ngrams_of(lm.train(SECOND, 2))]
    mixed, parts = lm.mix(sources, [3, 1]), [entries_of(source) for source in sources]
    found = entries_of(mixed)
    assert found.keys() == parts[0].keys() | parts[1].keys()

    def prob(part, ngram):
        known = tuple(word if (word,) in part else "<unk>" for word in ngram)
        sharing = mixed.counts[0] - sum(len(key) == 1 for key in part) + 1
        return 10 ** backed_off(part, known) / (sharing if known[-1] == "<unk>" else 1)

    expected = [0.75 * prob(parts[0], ngram) + 0.25 * prob(parts[1], ngram) for ngram in found]
    np.testing.assert_allclose([10 ** values[0] for values in found.values()], expected, 1e-5)
    assert_normalised(lm.as_model(mixed, TOKENS), FIRST[:20] + SECOND[:20] + [["w1", "new"]])


def test_tuned_weights_follow_the_text():
    models = [lm.train(FIRST[:250], 3), lm.train(SECOND[:250], 3)]
    text = Corpus.from_sentences(FIRST[250:290] + SECOND[250:260] + [["unknown"] * 50])
    np.testing.assert_allclose(lm.tune_weights(models, text), [0.8, 0.2], atol=0.1)
    with pytest.raises(InputError, match="no model knows"):
        lm.tune_weights(models, Corpus.from_sentences([["unknown"]]))


def test_components_of_a_mixture_can_be_listed():
    clusters = [FIRST, SECOND, *(FIRST[i::7] for i in range(6))]
    model = lm.train_mixture([Corpus.from_sentences(text) for text in clusters], 3)
    for index, text in enumerate(clusters[:3]):
        source = lm.ngrams_of(model, np.eye(9)[index])
        reference = ReferenceModel(text, 3, vocabulary=model.vocabulary.words()[3:])
        assert_same_entries(entries_of(source), reference.entries())
        assert source.counts == model.component_counts[index]
    weights, corpus = [0.5, 0.2, *[0] * 6, 0.3], Corpus.from_sentences(FIRST)
    static = lm.as_model(lm.ngrams_of(model, weights), TOKENS)
    expected = model.token_log10_probs(corpus, weights)
    np.testing.assert_allclose(static.token_log10_probs(corpus), expected, atol=1e-5)
    np.testing.assert_allclose((10 ** model.next_log10_probs(["w1 w0"], weights)).sum(), 1, 1e-5)


@pytest.mark.parametrize("weights", [[5, 1, 0, 2, 1], [1, 1, 1, 1, 0]])
def test_a_stored_mixture_is_listed_with_its_exact_probabilities(weights):
    texts = [random_sentences(seed, count=5000, words=400) for seed in range(4)]
    model = lm.train_mixture([Corpus.from_sentences(text) for text in texts], 5)
    assert model.counts[2] > arena.CHUNK
    static = lm.as_model(lm.ngrams_of(model, weights), TOKENS)
    corpus = Corpus.from_sentences([words for text in texts for words in text])
    expected = model.token_log10_probs(corpus, weights)
    np.testing.assert_allclose(static.token_log10_probs(corpus), expected, atol=1e-5)
    assert_normalised(static, texts[0][:20])


def added_entropy(entries, ngram):
    """The relative entropy from dropping one n-gram, summed over the vocabulary."""
    context = ngram[:-1]
    words = [key for key in entries if len(key) == 1 and key != ("<s>",)]
    rest = [word for word in words if context + word not in entries or context + word == ngram]
    before = np.array([10 ** backed_off(entries, context + word) for word in rest])
    after = np.array([10 ** backed_off(entries, context[1:] + word) for word in rest])
    after *= before.sum() / after.sum()
    history = entries[("</s>",) if context[0] == "<s>" else context[:1]][0]
    history += sum(entries[context[: n + 1]][0] for n in range(1, len(context)))
    return 10**history * (before @ np.log(before / after))


def test_pruning_keeps_the_ngrams_that_matter_most():
    source = lm.ngrams_of(lm.train(FIRST, 3))
    entries = entries_of(source)
    ranks = {ngram: added_entropy(entries, ngram) for ngram in entries if len(ngram) > 1}
    for ngram in [ngram for ngram in ranks if len(ngram) == 3]:
        for part in (ngram[1:], ngram[:-1]):
            ranks[part] = max(ranks[part], ranks[ngram])
    kept = entries_of(lm.prune(source, 400))
    assert len(kept) == 400
    assert all(math.isclose(kept[ngram][0], entries[ngram][0]) for ngram in kept)
    least_kept = min(rank for ngram, rank in ranks.items() if ngram in kept)
    assert least_kept * 1.001 >= max(rank for ngram, rank in ranks.items() if ngram not in kept)


@pytest.mark.parametrize("budget", [33, 34, 100, 1000, 10**6])
def test_pruned_models_are_whole(budget):
    source = lm.ngrams_of(lm.train(FIRST, 5))
    pruned = lm.prune(source, budget)
    entries = entries_of(pruned)
    assert len(entries) == min(budget, sum(source.counts))
    assert all(g[1:] in entries and g[:-1] in entries for g in entries if len(g) > 1)
    assert_normalised(lm.as_model(pruned, TOKENS), FIRST[:20])


@pytest.mark.parametrize(("name", "size"), [("m.arpa", 200_000), ("m.lm", 200_000)])
def test_pruning_to_a_size(tmp_path, name, size):
    source = lm.ngrams_of(lm.train(random_sentences(3, count=3000, words=300), 4))
    lm.write_ngrams(
        tmp_path / name, lm.prune_to_size(source, size, name == "m.arpa", TOKENS), TOKENS
    )
    assert 0.9 * size < (tmp_path / name).stat().st_size <= size
    with pytest.raises(InputError, match="words alone"):
        lm.prune_to_size(source, 1000, name == "m.arpa")


def test_a_memory_limit_changes_nothing_but_where_the_arrays_lie(tmp_path, monkeypatch):
    model = lm.train_mixture([Corpus.from_sentences(text) for text in (FIRST, SECOND)], 4)
    expected = entries_of(lm.prune(lm.ngrams_of(model, [1, 2, 3]), 900))
    monkeypatch.setattr(arena, "_LEAST_MAPPED_BYTES", 1)
    with runtime.use(memory_bytes=2):
        pruned = lm.prune(lm.ngrams_of(model, [1, 2, 3], tmp_path), 900)
        assert entries_of(pruned) == expected
    assert not pruned.levels[-1].contexts.flags.owndata
    assert not any(tmp_path.iterdir())


def test_mixing_spills_to_files_and_takes_any_kind_of_source(tmp_path, monkeypatch):
    clusters = lm.train_mixture([Corpus.from_sentences(text) for text in (FIRST, SECOND)], 4)
    lm.train(SECOND, 2).save(tmp_path / "second.arpa")
    sources = [
        read_arpa(tmp_path / "second.arpa"),
        lm.ngrams_of(clusters, [1, 0, 0]),
        lm.prune(lm.ngrams_of(clusters), 900),
        lm.ngrams_of(lm.train(FIRST[::2], 1)),
    ]
    stored = [lm.ngrams_of(lm.as_model(source, TOKENS)) for source in sources]
    expected = entries_of(lm.mix(stored, [1, 2, 3, 4]))
    monkeypatch.setattr(arena, "_LEAST_MAPPED_BYTES", 1)
    with runtime.use(memory_bytes=2):
        for given in (sources, stored):
            mixed = lm.mix(given, [1, 2, 3, 4], tmp_path)
            assert_same_entries(entries_of(mixed), expected)
            assert not mixed.levels[-1].contexts.flags.owndata


def test_one_cluster_is_pruned_within_the_memory_limit(tmp_path, monkeypatch):
    model = lm.train_mixture([Corpus.from_sentences(text) for text in (FIRST, SECOND)], 4)
    cluster = lm.ngrams_of(model, [0, 1, 0])
    held = link_orders(cluster.vocabulary, list_orders(cluster), arena.Arena())
    expected = entries_of(lm.prune(held, 900))
    monkeypatch.setattr(arena, "_LEAST_MAPPED_BYTES", 1)
    with runtime.use(memory_bytes=2):
        assert entries_of(lm.prune(cluster, 900, tmp_path)) == expected


@pytest.mark.parametrize("error", [-1, 1])
def test_a_miscounted_cluster_is_refused(error):
    model = lm.train_mixture([Corpus.from_sentences(text) for text in (FIRST, SECOND)], 3)
    model.component_counts[0][1] += error
    with pytest.raises(InputError, match="damaged"):
        lm.prune(lm.ngrams_of(model, [1, 0, 0]), 900)
