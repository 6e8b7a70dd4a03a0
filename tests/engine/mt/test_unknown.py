from dataclasses import replace

import numpy as np
import pytest

from tests.engine.adapt.toy import toy_system
from topoglot.adapt.source import SourceText
from topoglot.mt.decoder import collect_options
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.unknown.cognates import Cognates
from topoglot.mt.unknown.guesses import Guesser
from topoglot.mt.unknown.mining import TERMS, TermMiner
from topoglot.mt.unknown.stems import Stems
from topoglot.text.corpus import Corpus
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary

ENGLISH = "hypoglycaemia neutropenia neutropenic reversible mariella oedema product ωμέγα a-b x"
TARGET = Vocabulary.from_words(
    [*ENGLISH.split(), "park", "bank", "bench", "money", "house", "loan"]
)


def listed(guesses, n_words):
    found = [set() for _ in range(n_words)]
    for row, word in enumerate(guesses.word):
        found[word].add(" ".join(guesses.text.words(row)))
    return found


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("hypoglykämie", {"hypoglycaemia"}),
        ("neutropénie", {"neutropenia", "neutropenic"}),
        ("reversibel", {"reversible"}),
        ("mariette", set()),
        ("produktionsanlage", set()),
        ("υπογλυκαιμία", set()),
        ("a" * 40, set()),
    ],
)
def test_cognates_differ_in_spelling_and_endings_only(word, expected):
    assert {TARGET[id_] for id_ in Cognates(TARGET).find([word]).target} == expected


def test_stems_agree_with_comparing_every_pair_of_words():
    rng = np.random.default_rng(0)
    words, asked = (
        sorted({"".join(rng.choice(list("aλ"), rng.integers(2, 8))) for _ in range(45)})
        for _ in range(2)
    )
    table = PhraseTable.from_entries(Entry([w], ["x"], [0] * 4, counts=(4, 4, 4)) for w in words)
    stems = Stems(replace(toy_system(), tables=[table]))

    def shortened(word):
        return [(n, word[: len(word) - n]) for n in range(3) if n == 0 or len(word) - n >= 4]

    expected = {}
    for index, string in enumerate(asked):
        for word in words:
            lost = [m + n for m, a in shortened(string) for n, b in shortened(word) if a == b]
            if lost:
                expected[index, word] = 2 * 0.25 ** min(lost)
    found = {(i, stems.vocabulary[w]): x for i, w, x in zip(*stems.find(asked), strict=True)}
    assert len(expected) > 10
    assert found == pytest.approx(expected)


def test_words_are_guessed_as_compounds_other_forms_and_cognates():
    expected = {
        "parkbank": {"park bank", "park bench"},
        "geldeshaus": {"money house"},
        "krediten": {"loan"},
        "reversibel": {"reversible"},
        "neutropeniekredit": {"neutropenia loan", "neutropenic loan"},
        "kreditgeldhaus": {"loan money house"},
        "parkxyzzy": set(),
        "xyzzyhaus": set(),
        "parkbaum": set(),  # The target vocabulary has no tree.
    }
    guesses = Guesser(toy_system(), TARGET).guess(list(expected))
    assert listed(guesses, len(expected)) == list(expected.values())
    assert guesses.text.words(0) == ["park", "bank"]
    assert guesses.merit[0] > guesses.merit[1]


def test_words_without_known_pieces_give_no_guesses():
    assert len(Guesser(toy_system(), TARGET).guess(["xyzzyx"]).word) == 0


def merits(words, names=()):
    system = toy_system()
    options = collect_options(system.tables, Corpus.from_sentences([words]))
    return TermMiner(system, TARGET).extend(options, names).scores[TERMS][len(options) :, 0]


def test_a_name_is_not_guessed_at_and_a_recurring_word_less_readily():
    assert not len(merits(["krediten"], names={"krediten"}))
    assert merits(["krediten"] * 5)[0] < merits(["krediten"])[0]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("fr", {"durand", "kordula", "mann", "photobarr"}),
        ("de", {"kordula", "mann", "photobarr"}),
    ],
)
def test_capitals_mark_names_unless_all_nouns_have_them(language, expected):
    lines = [
        "Hier Durand voit la Maison. Ensuite PhotoBarr",
        "la maison de Kordula Mann",
        "UN TITRE",
    ]
    assert SourceText.prepare(lines, Tokenizer(language)).names(language) == expected
