"""Placeholders, code, numbers, names and terms come through exactly once, with any engine."""

import random
import re

import pytest

from tests.engine.adapt.toy import toy_system
from tests.engine.translate.engines import translator_of
from topoglot import Translator
from topoglot.adapt import TranslationSettings
from topoglot.mt.decoder import collect_options
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.verbatim import unfaithful
from topoglot.text import Corpus
from topoglot.translate.engine import Segment
from topoglot.translate.protection.finding import protected
from topoglot.translate.spacing import Word, gaps_before

LITERALS = [
    *["{name}", "{{user}}", "${total}", "{0:N2}", "%1$s", "%(count)d", "%.50s", "%X", "%-*s", "%1"],
    *[
        "%s(%s%d)",
        "%<PRIu64>",
        "\\%c",
        "$HOME",
        "--force",
        "--%s",
        "-v",
        "--out=FILE",
        "--color[=WHEN]",
    ],
    *["rm -rf ./build/*.tmp", "/home/haus/Bank.png", "C:\\Haus\\alt", "docs/Haus.md", "alt_haus"],
    *["getHaus()", "https://a.example/Haus_(alt)?x=1", "Haus@Bank.example", "`das Haus`", "<haus>"],
    *["192.168.100.200", "3 MB", "25 m²", "CO₂", "00:00:01,000", "Peter Klein", "'git commit'"],
]


@pytest.fixture(scope="module")
def translator():
    return Translator(toy_system())


def careless(text):
    """Changes case and digits, and loses every third word."""
    words = [word for index, word in enumerate(text.split()) if index % 3 != 2]
    return re.sub(r"\d", "7", " ".join(words).swapcase())


ENGINES = {
    "phrases": lambda: Translator(toy_system()),
    "reversing": lambda: translator_of(lambda text: " ".join(text.split()[::-1])),
    "careless": lambda: translator_of(careless),
    "inventing": lambda: translator_of(lambda text: f"{text} {text} %s 9"),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_every_span_comes_through_exactly_once(engine):
    rng = random.Random(0)
    chosen = [[first, rng.choice(LITERALS)] for first in LITERALS]
    chosen = [pair for pair in chosen if pair[0] not in pair[1] and pair[1] not in pair[0]]
    lines = [f"ich habe {first} in {second} gekauft" for first, second in chosen]
    for pair, line, found in zip(chosen, lines, ENGINES[engine]().translate(lines), strict=True):
        assert [found.count(literal) for literal in pair] == [1, 1], found
        assert sorted(re.findall(r"\d+|%", found)) == sorted(re.findall(r"\d+|%", line))


@pytest.mark.parametrize("engine", ENGINES)
def test_placeholders_that_are_filled_by_position_keep_their_order(engine):
    found = ENGINES[engine]().translate("ich habe %d in %s das Haus %f gekauft")
    assert re.findall(r"%\w", found) == ["%d", "%s", "%f"]


def test_two_numbers_that_become_neighbours_do_not_read_as_one():
    words, source = [Word("342", 0, 1), Word("344", 2, 3)], ["342", "bis", "344"]
    gaps = gaps_before(words, ["342", "344"], source, [False] * 3, [False] * 4, ("de", "en"))
    assert gaps == ["", ", "]


def spans(text, languages="de en"):
    (segment,) = protected([Segment(text)], tuple(languages.split()), [[]], None)
    return [span.targets[0] for span in segment.spans]


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        ("fr en", "43,8 % et 0,001 ou 1,5-2,5mg", ["43.8", "0.001", "1.5-2.5mg"]),
        ("de en-GB", "1.000 und 12.345,67 und -5", ["1,000", "12,345.67", "-5"]),
        ("de en", "1 250 000 und 10 000 und 1\xa0500,5", ["1,250,000", "10 000", "1,500.5"]),
        ("de en", "4.4, 1.2.2003, 1,2,3, 12:30", ["4.4", "1.2.2003", "1,2,3", "12:30"]),
        ("de en", "Version 1.100 auf 10.100.100.100", ["1.100", "10.100.100.100"]),
        ("de en", "5 Billionen und 1,5 Mrd. Euro", ["trillion", "1.5", "billion"]),
        ("en de", "1 billion or 3 billion", ["Milliarde", "Milliarden"]),
        ("en de", "0.5, 1,250, 1.250, 2.5 %, $1.25", ["0,5", "1.250", "1,250", "2,5", "1,25"]),
        ("en de", "section 4.4 of 3.11", ["4.4", "3.11"]),
        ("en fr", "1,250.5", ["1\xa0250,5"]),
        ("de fr", "1,5", ["1,5"]),
        ("en de-CH", "0.5", ["0.5"]),
    ],
)
def test_numbers_get_the_target_languages_format_where_that_is_certain(languages, text, expected):
    assert spans(text, languages) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Peter Klein besuchte Frau Fuchs in Essen.", ["Peter Klein", "Mrs", "Fuchs", "Essen"]),
        ("Herr Koch ging. Koch sah den Koch.", ["Mr", "Koch", "Koch"]),
        ("Ursula von der Leyen und Heiko Becher", ["Ursula von der Leyen", "Heiko Becher"]),
        ("Frau Präsidentin, er gab der Frau Geld, weil Anna Hunger hat.", ["Anna"]),
        ("Ein- und -ausgang, und/oder eine 5%ige Lösung, z.B. das E-Mail-Konto", []),
    ],
)
def test_names_are_told_from_ordinary_words(text, expected):
    assert spans(text) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("  das Haus\tdie Bank   das Geld ", "  the house\tthe bank   the money "),
        ("- Das Haus ist alt. 🎉", "- The house is old. 🎉"),
        ("„Das Haus“ ist alt. „Das Geld ist alt.“", '"The house" is old. "The money is old."'),
        ('Das Haus kostet 5" in Berlin.', 'The house costs 5" in Berlin.'),
        ("das Haus(e) ist alt", "the house(e) is old"),
        ("das Haus:Geld ist %dx%d", "the house:money is %dx%d"),
        ("Das &Haus", "The &house"),
        ("Das Ge_ld", "_The money"),
        (
            "{n, plural, one {das Haus} other {das Geld}}",
            "{n, plural, one {the house} other {the money}}",
        ),
    ],
)
def test_spaces_and_marks_stay_where_they_were(translator, source, expected):
    assert translator.translate(source, distortion_limit=0) == expected


GLOSSARY = {
    "Ordner": "binder",
    "Datei": "record",
    "speichern": "store",
    "Weg": "route",
    "IT": "EDP",
}
GLOSSARY |= {"Maus": "pointing device", "Kind": "child"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Alle Dateien in den Ordnern", "Alle records in den binders"),
        ("Drei Ordner wurden gespeichert", "Drei binders wurden stored"),
        ("Zwei Mäuse und Kinder", "Zwei pointing devices und children"),
        ("Der Name des Ordners", "Der Name des binder"),
        ("Der Weg ist weg", "Der route ist weg"),
        ("Die IT sagt it", "Die EDP sagt it"),
        ("Der Speicher ist voll", "Der Speicher ist voll"),
    ],
)
def test_terms_match_in_their_own_case_and_are_inflected(source, expected):
    assert translator_of(str).with_terms(glossary=GLOSSARY).translate(source) == expected


def test_options_that_lose_or_invent_something_are_unfaithful():
    good = ["3 mb|3 megabytes", "nicht möglich|impossible", "ging .|left .", "10 000|10,000"]
    bad = [
        "3 mb|3 16m",
        "mb|%s",
        "nicht möglich|possible",
        "ging .|.",
        "10 000|100,00",
        'ging|" left',
    ]
    pairs = [[side.split() for side in pair.split("|")] for pair in good + bad]
    table = PhraseTable.from_entries([Entry(s, t, [0.0], None, []) for s, t in pairs], 1)
    options = collect_options([table], Corpus.from_sentences(source for source, _ in pairs))
    marked = (unfaithful(options, ("de", "en")) & (options.table == 0)).nonzero()[0]
    assert sorted(map(options.targets.words, marked)) == sorted(t for _, t in pairs[len(good) :])


@pytest.mark.parametrize(
    ("source", "stored", "flags"),
    [
        ("Es sind 3 von 4.", "It is 3.", ("number",)),
        ("Hallo {name}", "Hello {Name}", ("placeholder",)),
        ("Das geht nicht.", "That works.", ("negation",)),
        ("Das geht nicht.", "That doesn’t work.", ()),
        ("Die Datei fehlt.", "The file is missing.", ("term",)),
    ],
)
def test_a_stored_translation_is_checked_but_not_changed(translator, source, stored, flags):
    checked = translator.with_terms(glossary=GLOSSARY).with_memory({source: stored})
    ((found,),) = checked.passages([source], TranslationSettings())[0].lines
    assert (found.text, found.flags) == (stored, flags)


def test_unknown_words_and_another_language_lower_the_confidence(translator):
    lines = [
        "Das Haus ist alt.",
        "Das Gebäude ist alt.",
        "This is a sentence that was written in English.",
    ]
    found = [line[0] for line in translator.passages(lines, TranslationSettings())[0].lines]
    assert [each.flags for each in found] == [(), ("unknown",), ("unknown", "language")]
    assert found[1].unknown == ("Gebäude",)
    assert 1 > found[0].confidence > found[1].confidence > found[2].confidence >= 0


def test_a_line_of_code_is_trusted_although_its_words_are_new(translator):
    line = "Haus: --force, /etc/hosts, 192.168.0.1"
    ((found,),) = translator.passages([line], TranslationSettings())[0].lines
    assert found.confidence > 0.7


@pytest.mark.parametrize(
    "line",
    ["1 x 30 Tabletten 2 x 30 Tabletten 3 x 30 Tabletten", "EU/1/07 EU/1/08 EU/1/09 EU/2/01"],
)
def test_letters_and_repeated_codes_are_no_other_language(translator, line):
    ((found,),) = translator.passages([line], TranslationSettings())[0].lines
    assert "language" not in found.flags


@pytest.mark.parametrize(
    "unit", ['"Haus" ', "a,", "%s", "<b>", "a.", "-", " ", "Peter ", "1.", "{"]
)
def test_a_huge_line_is_cut_into_bounded_pieces(unit):
    sizes = []
    found = translator_of(lambda text: sizes.append(len(text)) or text).translate(
        f"x {unit * 9000}"
    )
    assert found == f"x {unit * 9000}"
    assert max(sizes) <= 4000
