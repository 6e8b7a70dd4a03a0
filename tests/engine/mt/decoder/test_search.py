import numpy as np
import pytest

from tests.engine.mt.decoder import reference
from tests.engine.mt.decoder.reference import SOURCE_WORDS, random_model, random_words
from topoglot import lm, runtime
from topoglot.errors import InputError
from topoglot.mt.decoder import Mixture, SearchSettings, collect_options, decode
from topoglot.mt.features import DISTORTION, PHRASE_PENALTY, REORDERING, default_weights
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.text.corpus import Corpus

EXHAUSTIVE = {"pop_limit": 20_000, "table_limit": 0}


def sentences(seed, count, low, high):
    rng = np.random.default_rng(seed)
    return [random_words(rng, [*SOURCE_WORDS, "q"], low, high) for _ in range(count)]


def assert_exhaustive(model, source, distortion_limit):
    found = reference.derivations(model, source, distortion_limit)
    features = reference.features_of(model, found)
    scores = features @ model.weights.vector
    order = np.argsort(-scores)
    settings = {"distortion_limit": distortion_limit, "n_best": 40, **EXHAUSTIVE}

    out = model.decode([source], distinct=False, **settings)
    np.testing.assert_allclose(out.scores, scores[order[:40]], atol=1e-3)
    for rank, row in enumerate(out.features):
        same = np.flatnonzero(np.abs(features - row).max(axis=1) < 1e-3)
        links = out.links[out.link_offsets[rank] : out.link_offsets[rank + 1]]
        expected = [(reference.words_of(found[i]), reference.links_of(found[i])) for i in same]
        assert (out.text.words(rank), sorted(map(tuple, links.tolist()))) in expected

    best = {}
    for index in order:
        best.setdefault(tuple(reference.words_of(found[index])), scores[index])
    out = model.decode([source], **settings)
    texts = [tuple(out.text.words(rank)) for rank in range(len(out.scores))]
    assert len(set(texts)) == len(texts)
    np.testing.assert_allclose(out.scores, list(best.values())[:40], atol=1e-3)
    np.testing.assert_allclose(out.scores, [best[text] for text in texts], atol=1e-3)


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_exhaustive_search(seed):
    model = random_model(seed, 1 + seed % 3, 1 + seed // 3 % 3, reordering=seed % 4 > 0)
    for source in sentences(seed, 2, 1, 5):
        assert_exhaustive(model, source, distortion_limit=[0, 1, 2, 3, 63][seed % 5])


def test_mixtures_agree_with_exhaustive_search():
    rng = np.random.default_rng(0)
    text = reference.random_text(rng, n_sentences=90)
    mixed = lm.train_mixture([text.take_sentences(range(i, 90, 3)) for i in range(3)], order=3)
    model = random_model(1)
    model.lms |= {"Total": mixed, "Mixed": Mixture(mixed, np.array([0.5, 0, 0.3, 0.2]))}
    model.weights = model.weights.updated({"Total": [0.1], "Mixed": [0.4]})
    for source in sentences(1, 3, 3, 4):
        assert_exhaustive(model, source, distortion_limit=3)


@pytest.mark.parametrize("pop_limit", [1, 7, 400])
def test_features_reproduce_scores_and_each_word_is_translated_once(pop_limit):
    model, source = random_model(3, 2, 2, n_entries=300), sentences(3, 30, 0, 40)
    out = model.decode(source, pop_limit=pop_limit, n_best=20, table_limit=5)
    np.testing.assert_allclose(out.features @ model.weights.vector, out.scores, atol=2e-3)
    for sentence, words in enumerate(source):
        first, stop = out.offsets[sentence : sentence + 2]
        assert first < stop
        assert (np.diff(out.scores[first:stop]) <= 0).all()
        for index in range(first, stop):
            segments = out.segments[out.segment_offsets[index] : out.segment_offsets[index + 1]]
            covered = [i for _, start, length in segments for i in range(start, start + length)]
            assert sorted(covered) == list(range(len(words)))


def test_results_depend_neither_on_threads_nor_on_other_sentences():
    model, source = random_model(4, 2, 2, n_entries=300), sentences(4, 20, 0, 30)
    with runtime.use(threads=3):
        together = model.decode(source, pop_limit=30, n_best=5)
    with runtime.use(threads=1):
        alone = [model.decode([words], pop_limit=30, n_best=5) for words in source]
    assert together.scores.tolist() == [score for out in alone for score in out.scores]
    assert together.links.tolist() == [link for out in alone for link in out.links.tolist()]


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 1e6])
@pytest.mark.parametrize("pop_limit", [1, 400])
def test_shortcuts_leave_a_whole_translation_at_any_scale_of_the_weights(scale, pop_limit):
    model, source = random_model(3, 2, 2, n_entries=300), sentences(3, 30, 1, 30)
    weights = model.weights
    weights = weights.with_vector(weights.vector * np.where(weights.tunable, scale, 1))
    options = collect_options(model.tables, Corpus.from_sentences(source))
    settings = SearchSettings(pop_limit=pop_limit, table_limit=2)
    out = decode(options, model.lms, weights, settings, shortcuts=True)
    np.testing.assert_allclose(out.features @ weights.vector, out.scores, 1e-4, 2e-3)
    covered = np.add.reduceat(out.segments[:, 2], out.segment_offsets[:-1])
    assert covered.tolist() == [len(words) for words in source]


def test_shortcuts_seldom_lose_the_best_translation():
    model = random_model(4, 2, 2, n_entries=300)
    options = collect_options(model.tables, Corpus.from_sentences(sentences(4, 50, 1, 8)))
    full, quick = (decode(options, model.lms, model.weights, None, s) for s in (False, True))
    assert np.isclose(quick.scores, full.scores).mean() > 0.9


def test_only_the_shortlist_is_put_to_the_language_model():
    scores = {"rare": -1, "odd": -1.1, "usual": -1.2}
    table = PhraseTable.from_entries([Entry(["a"], [word], [s]) for word, s in scores.items()])
    text = Corpus.from_sentences([["usual"]] * 60 + [["odd"]] * 10 + [["rare"]])
    options = collect_options([table], Corpus.from_sentences([["a"]]))
    given = {"LM0": lm.train(text, order=1)}, default_weights([1], reordering=False)
    found = (decode(options, *given, SearchSettings(table_limit=1), s) for s in (False, True))
    assert [out.text.words(0) for out in found] == [["usual"], ["odd"]]


def test_a_very_long_sentence():
    model = random_model(5, n_lms=2, n_entries=300)
    out = model.decode(sentences(5, 1, 5000, 5000), pop_limit=50, n_best=3)
    assert len(out.scores) == 3
    assert out.segments[:, 2].sum() == 3 * 5000
    np.testing.assert_allclose(out.features @ model.weights.vector, out.scores, atol=0.05)


def test_empty_inputs():
    model = random_model(6)
    assert model.decode([]).features.shape == (0, len(model.weights.vector))
    out = model.decode([[], []], n_best=5)
    assert (out.offsets.tolist(), out.scores.tolist()) == ([0, 1, 2], [0, 0])
    assert not out.features.any()
    assert len(out.text.tokens) == len(out.links) == len(out.copied_from) == 0


def test_the_table_limit_counts_the_language_model():
    table = PhraseTable.from_entries([Entry(["a"], ["rare"], [-1]), Entry(["a"], ["usual"], [-2])])
    lms = {"LM0": lm.train(Corpus.from_sentences([["usual"]] * 30 + [["rare"]]), order=1)}
    model = reference.Model([table], lms, default_weights([1], reordering=False))
    out = model.decode([["a"]], table_limit=1, n_best=5)
    assert [out.text.words(i) for i in range(len(out.scores))] == [["usual"]]


def test_optional_features_may_be_left_out():
    model = random_model(7)
    zeros = {DISTORTION: [0], PHRASE_PENALTY: [0], REORDERING: [0] * 6}
    model.weights = model.weights.updated(zeros)
    expected = model.decode(sentences(7, 5, 1, 5), **EXHAUSTIVE).scores
    model.weights = model.weights.without(*zeros)
    out = model.decode(sentences(7, 5, 1, 5), **EXHAUSTIVE)
    np.testing.assert_allclose(out.scores, expected, atol=1e-4)
    np.testing.assert_allclose(out.features @ model.weights.vector, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Other0": [1]}, "no such feature"),
        ({"TranslationModel0": [1]}, "TranslationModel0 has 1 weights"),
        ({"LM0": [1e30]}, "too large"),
    ],
)
def test_wrong_weights_are_refused(changes, message):
    model = random_model(8)
    model.weights = model.weights.updated(changes)
    with pytest.raises(InputError, match=message):
        model.decode([["a"]])


def test_scores_that_are_not_numbers_are_refused():
    model = random_model(8)
    options = collect_options(model.tables, Corpus.from_sentences([SOURCE_WORDS]))
    options = options.with_scores({"Extra": np.full(len(options), np.nan)})
    with pytest.raises(InputError, match="not a finite number"):
        decode(options, model.lms, model.weights.updated({"Extra": [1]}))
