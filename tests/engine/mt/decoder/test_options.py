import numpy as np

from topoglot import lm
from topoglot.mt.decoder import SearchSettings, collect_options, decode
from topoglot.mt.features import default_weights
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.required import Requirement, with_requirements
from topoglot.text.corpus import Corpus

WEIGHTS = default_weights([1], reordering=False)


def table(*rows):
    return PhraseTable.from_entries(Entry(s.split(), t.split(), [score]) for s, t, score in rows)


def main_table():
    return table(
        ("die", "the", 0), ("maus", "mouse", -1), ("maus", "rodent", -9), ("die maus", "it", -30)
    )


def translate(options, weights=WEIGHTS, **settings):
    model = lm.train(Corpus.from_sentences([["the", "mouse"], ["the", "rodent"]]), order=2)
    return decode(options, {"LM0": model}, weights, SearchSettings(**settings))


def test_unknown_words_pass_through_with_their_positions():
    source = Corpus.from_sentences([["die", "Xy", "maus"], ["|||", "mouse"]])
    out = translate(collect_options([main_table()], source), distortion_limit=0)
    assert [out.text.words(0), out.text.words(1)] == [["the", "Xy", "mouse"], ["|||", "mouse"]]
    assert out.copied_from.tolist() == [-1, 1, -1, 0, 1]


def test_a_repeated_phrase_is_listed_once():
    options = collect_options([main_table()], Corpus.from_sentences([["maus"], ["maus", "maus"]]))
    assert options.spans.tolist() == [[0, 1, 0], [1, 1, 0], [2, 1, 0]]
    assert (options.table == 0).sum() == 2


def test_marked_tokens_are_copied():
    source = Corpus.from_sentences([["die", "maus"], ["die", "maus"]])
    options = collect_options([main_table()], source, copied=np.arange(4) == 1)
    out = translate(options, distortion_limit=0, n_best=9)
    assert [out.text.words(i) for i in range(out.offsets[1])] == [["the", "maus"]]
    assert out.text.words(out.offsets[1]) == ["the", "mouse"]


def test_added_scores_steer_the_search():
    options = collect_options([main_table()], Corpus.from_sentences([["die", "maus"]]))
    liked = np.array([options.targets.words(i) == ["rodent"] for i in range(len(options))])
    weights = WEIGHTS.updated({"Liked": [5]})
    out = translate(options.with_scores({"Liked": liked.astype(float)}), weights)
    assert out.text.words(0) == ["the", "rodent"]
    assert out.features[0, weights.columns("Liked")] == 1


def test_forced_spans_are_in_every_translation_even_past_the_distortion_limit():
    glossary = table(("maus a b c", "LONG", -50), ("maus", "SHORT", -50), ("c die", "LATE", 0))
    source = Corpus.from_sentences([["die", "maus", "a", "b", "c", "die", "maus"]])
    tables = {"TranslationModel0": main_table(), "Glossary": glossary}
    options = collect_options(tables, source, forced="Glossary")
    out = translate(options, WEIGHTS.updated({"Glossary": [1]}), distortion_limit=2, n_best=9)
    assert len(out.scores) > 1
    for index in range(len(out.scores)):
        assert sorted(out.text.words(index)) == ["LONG", "SHORT", "the", "the"]


def test_required_spans_are_in_every_translation_even_past_the_distortion_limit():
    source = Corpus.from_sentences([["die", "maus", "a", "b", "c", "die", "maus"], ["maus"]])
    required = [Requirement(1, 4, (("LONG",),)), Requirement(6, 1, (("SHORT",),))]
    options, _ = with_requirements(collect_options([main_table()], source), required)
    out = translate(options, distortion_limit=2, n_best=9)
    assert out.offsets[1] > 1
    for index in range(out.offsets[1]):
        assert sorted(out.text.words(index)) == ["LONG", "SHORT", "the", "the"]
    assert out.text.words(out.offsets[1]) == ["mouse"]


def test_a_word_whose_options_are_all_dropped_passes_through():
    options = collect_options([main_table()], Corpus.from_sentences([["die", "maus"]]))
    dropped = np.array([options.targets.words(i) != ["the"] for i in range(len(options))])
    out = translate(options.without(dropped), distortion_limit=0, n_best=9)
    assert (len(out.scores), out.text.words(0)) == (1, ["the", "maus"])
    assert out.links.tolist() == [[1, 1]]


def test_taking_sentences_equals_collecting_them():
    source = Corpus.from_sentences([["die", "x"], [], ["maus"], ["y", "die", "maus"]])
    options = collect_options([main_table()], source)
    for indices in ([3, 1, 0], [2], [], np.arange(4) > 1):
        taken = translate(options.take_sentences(indices), n_best=3)
        fresh = translate(collect_options([main_table()], source.take_sentences(indices)), n_best=3)
        assert taken.features.tolist() == fresh.features.tolist()
        assert taken.copied_from.tolist() == fresh.copied_from.tolist()
