from itertools import product

import numpy as np
import pytest

from tests.engine.mwe.example import DING, german_model
from topoglot import lm
from topoglot.dictionary import load_dictionary
from topoglot.errors import InputError
from topoglot.mwe import Instance, Ranker, best, out_of_five, read_gold
from topoglot.mwe.instances import find_instances
from topoglot.mwe.ngrams import window_scores
from topoglot.mwe.problems import Problem
from topoglot.mwe.ranking import languages_for
from topoglot.mwe.settings import WINDOWS, parse_windows
from topoglot.text.corpus import Corpus

CANDIDATES = {"bank.n": ["Bank", "Geldinstitut", "Ufer", "Westjordanland", "Zentralbank"]}


@pytest.fixture(scope="module")
def ranker(tmp_path_factory):
    path = tmp_path_factory.mktemp("ding") / "ding.txt"
    path.write_text(DING)
    return Ranker(load_dictionary(path, ("en", "de")), german_model())


def ranked(ranker, sentence, method):
    instance = Instance(*sentence.split("*"), item="bank.n")
    return ranker.choices([instance], CANDIDATES)[0].ranked(method)


@pytest.mark.parametrize("method", ["source", "target", "lookups", "parts", "senses"])
def test_central_bank_is_zentralbank(ranker, method):
    assert ranked(ranker, "The central *banks* cut rates.", "ngram")[0] == "Bank"
    assert ranked(ranker, "The central *banks* cut rates.", method)[0] == "Zentralbank"


def test_only_the_reverse_lookup_sees_past_stop_words(ranker):
    assert ranked(ranker, "on the West *Bank*", "source")[0] == "Bank"
    assert ranked(ranker, "on the West *Bank*", "target")[0] == "Westjordanland"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("A green *bank*.", "Grünufer"), ("The *bank* in the west.", "Westjordanland")],
)
def test_unlisted_compounds_and_turned_pairs_are_found_by_their_parts(ranker, sentence, expected):
    instance = Instance(*sentence.split("*"), item="bank.n")
    (choices,) = ranker.choices([instance], {"bank.n": [*CANDIDATES["bank.n"], "Grünufer"]})
    assert choices.ranked("lookups")[0] != choices.ranked("parts")[0] == expected


def test_an_ngram_with_the_context_beats_frequency(ranker):
    assert ranked(ranker, "A *bank*.", "ngram")[:3] == ["Bank", "Geldinstitut", "Ufer"]
    assert ranked(ranker, "A steep *bank*.", "ngram")[:3] == ["Ufer", "Bank", "Geldinstitut"]


def test_articles_that_mention_the_context_decide(ranker):
    assert ranker.rank(Instance("We swam the river to its far", "bank", "."))[0] == "Ufer"
    assert ranker.rank(Instance("We got a loan, thanks to the", "bank", "."))[0] == "Bank"
    assert ranker.rank(Instance("A", "xyzzy", ".")) == []


def test_window_scores_equal_trying_every_combination(tmp_path):
    rng = np.random.default_rng(0)
    targets, sources = list("uvwxyz"), ["qa", "qb", "qc", "qd"]
    text = [list(map(str, rng.choice(targets, 6))) for _ in range(40)]
    model = lm.train([" ".join(line) for line in text], order=5)
    listed = {source: list(map(str, rng.choice(targets, 2, replace=False))) for source in sources}
    path = tmp_path / "d.tsv"
    path.write_text("".join(f"{s}\t{t}\n" for s, ts in listed.items() for t in ts))
    sides = [[str(w) for w in rng.choice([*sources, "none"], n)] for n in rng.integers(0, 5, 20)]
    choices = ["u", "v w", "absent"]
    problems = [
        Problem("f", b, a, [], choices, False) for b, a in zip(sides[:10], sides[10:], strict=True)
    ]
    scores = window_scores(problems, load_dictionary(path, ("en", "de")), model, WINDOWS)

    held = {tuple(line[i : i + n]) for line in text for i in range(6) for n in range(1, 6)}
    expected = np.full_like(scores, -np.inf)
    for row, (problem, choice) in enumerate(product(problems, choices)):
        for column, (before, after) in enumerate(WINDOWS):
            if before > len(problem.before) or after > len(problem.after):
                continue
            slots = [listed.get(word, []) for word in problem.before[:before][::-1]]
            slots += [[word] for word in choice.split()]
            slots += [listed.get(word, []) for word in problem.after[:after]]
            for ngram in held.intersection(product(*slots)):
                score = model.token_log10_probs(Corpus.from_sentences([["?", *ngram]]))[1:-1].sum()
                expected[row, column] = max(expected[row, column], score)
    assert np.isfinite(expected[:, :9]).any()
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_expressions_are_found_in_plain_sentences(ranker):
    lines = ["Zoë’s Central Banks met.", "No bank.", "A <head>bank</head> or <head>two</head>"]
    assert find_instances(lines, ranker.dictionary) == [
        Instance("Zoë’s ", "Central Banks", " met.", "1"),
        Instance("A ", "bank", " or two", "3"),
        Instance("A bank or ", "two", "", "3"),
    ]


def test_the_models_language_is_told_from_its_words():
    assert languages_for(lm.train(["Der Hund und die Katze."]), None, None) == ("en", "de")
    assert languages_for(lm.train(["The dog and the cat."]), None, None) == ("de", "en")


def test_scores_of_one_and_five_eighths():
    counts = {"Bank": 4, "Bankgesellschaft": 1, "Kreditinstitut": 1, "Zentralbank": 2}
    everything = ["Zentralbank", "bank", "Kreditinstitut", "Ufer", "Bankgesellschaft"]
    assert out_of_five(everything, counts) == 1
    some = ["Bank", "Bank", "Ufer", "Kreditinstitut", "Damm", "Zentralbank"]
    assert out_of_five(some, counts) == 0.625
    assert (best(everything, counts), best([], counts)) == (0.25, 0)


def test_bad_gold_lines_and_windows_are_named(tmp_path):
    path = tmp_path / "gold.txt"
    path.write_text("bank.n.de 1 :: Bank 3;am Ufer 1;\nbank.n.fr 1 :: banque 3;\n")
    assert read_gold([path], "de") == {("bank.n", "1"): {"Bank": 3, "am Ufer": 1}}
    path.write_text("\nbank.n.de 1 :: Bank;\n")
    with pytest.raises(InputError, match=r"gold.txt:2: this is not a gold line"):
        read_gold([path], "de")
    assert parse_windows("1:1, 0:0") == ((1, 1), (0, 0))
    with pytest.raises(InputError, match="not windows"):
        parse_windows("3:3")
