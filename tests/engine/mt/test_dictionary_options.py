from random import Random

import numpy as np
import pytest

from tests.engine.adapt.toy import toy_system
from topoglot import Translator
from topoglot.adapt.settings import TranslationSettings
from topoglot.text.corpus import Corpus

DICTIONARY = {
    "Tablette": "tablet",
    "Nebenwirkung": "side effect",
    "Nebenwirkungen": "side effects",
    "rote Blutzelle": "erythrocyte",
    "Leber": "liver",
    "Unterzuckerung": "hypoglycaemia",
    "Funktion": "function",
}


@pytest.fixture(scope="module")
def translator():
    return Translator(toy_system())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Die Tablette ist alt.", "The tablet is old."),
        ("Die Tabletten ist alt.", "The tablets is old."),
        ("Die Nebenwirkungen ist alt.", "The side effects is old."),
        ("Die roten Blutzellen ist alt.", "The erythrocytes is old."),
        ("Die Leberfunktion ist alt.", "The liver function is old."),
        ("Das Funktionshaus ist alt.", "The function house is old."),
        ("Die Krediten ist alt.", "The loan is old."),
        ("Die Hypoglykämie ist alt.", "The hypoglycaemia is old."),
        ("Das Xyzzy ist alt.", "The Xyzzy is old."),
        ("", ""),
    ],
)
def test_a_dictionary_translates_what_the_tables_lack(translator, source, expected):
    assert translator.with_terms(DICTIONARY).translate(source, distortion_limit=0) == expected


def test_the_tables_own_options_are_judged_by_the_dictionary(translator):
    def judged(entries, line):
        options = translator.with_terms(entries).models.options(Corpus.from_sentences([line]))
        rows = np.flatnonzero(options.table == 0).tolist()
        values = options.scores["DictionaryFit0"].tolist()
        return {" ".join(options.targets.words(row)): values[row] for row in rows}

    entries = {"Bank": "bank", "Sitz": "bench"}
    assert judged(entries, ["bank"]) == {"bank": [0, 1, 0], "bench": [-1, 0, 0]}
    assert judged({"Bank": "bank"}, ["bank"])["bench"] == [0, 0, 0]
    assert judged({"Sitz": "bench"}, ["bank"]) == {"bank": [0, 0, 0], "bench": [0, 0, 0]}
    assert judged(entries, []) == {}


def test_copying_an_unknown_word_remains_an_option_at_the_same_penalty(translator):
    settings = TranslationSettings(n_best=5, details=True)
    (passage,) = translator.with_terms(DICTIONARY).passages(["Tablette"], settings)
    found = {c.text: c.features for c in passage.lines[0]}
    assert list(found) == ["Tablet", "Tablette"]
    assert [features["UnknownWordPenalty0"] for features in found.values()] == [[-100], [-100]]


def test_terms_leave_the_original_translator_alone(translator):
    translator.with_terms(DICTIONARY, {"Haus": "home"})
    assert translator.translate("Haus Tablette", distortion_limit=0) == "House Tablette"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Die Bank ist alt.", "The iBank Pro (v2) is old."),
        ("Die Häuser ist alt.", "The berlin-style homes is old."),
        ("Haus ist alt.", "Berlin-style home is old."),
        ("Der alte Baum ist alt.", "The C++ is old."),
        ("Das EU-Geld ist alt.", "The grant is old."),
        ("Die Bank 17 ist alt.", "The branch no. 4 is old."),
        ("Die <b>Bank</b> ist alt.", "The <b>iBank Pro (v2)</b> is old."),
        ("Das Geld ist alt.", "The money is old."),
    ],
)
def test_glossary_terms_are_written_as_given(translator, source, expected):
    glossary = {"Bank": "iBank Pro (v2)", "Haus": "berlin-style home", "alter Baum": "C++"}
    glossary |= {"EU-Geld": "grant", "Bank 17": "branch no. 4"}
    assert translator.with_terms(DICTIONARY, glossary).translate(source) == expected


def test_every_glossary_term_in_the_input_is_in_the_output(translator):
    glossary = {"bank": "QA", "park": "QB", "das alt haus in berlin und sehr": "QC", "xy": "QD"}
    random = Random(0)
    pieces = [*glossary, "der", "geld", "ist", ",", "tablette", "unbekannt"]
    lines = [random.choices(pieces, k=random.randint(1, 30)) for _ in range(60)]
    translated = translator.with_terms(DICTIONARY, glossary).translate(map(" ".join, lines))
    for line, output in zip(lines, translated, strict=True):
        assert [output.count(term) for term in glossary.values()] == list(map(line.count, glossary))
