"""Near matches in a translation memory, and their repair."""

import pytest

from tests.engine.translate.engines import translator_of
from topoglot.dictionary.memory import Memory

WORDS = {"Haus": "house", "Auto": "car", "rote": "red", "nicht": "not", "Das": "The"}
PAIRS = {
    "Das rote Haus wurde 1990 an uns verkauft.": "We bought the red house in 1990.",
    "Das Auto ist leider nicht mehr da.": "Sadly, the car has gone.",
    "Kopiere %s von hier nach dort.": "Please copy %s over there.",
}


@pytest.fixture
def plain():
    return translator_of(lambda text: " ".join(WORDS.get(word, word) for word in text.split()))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Das rote Auto wurde 1990 an uns verkauft.", "We bought the red car in 1990."),
        ("  Das rote Haus wurde 2004 an uns verkauft. ", "  We bought the red house in 2004. "),
        ("Das Haus wurde 1990 an uns verkauft.", "We bought the house in 1990."),
        ("Kopiere %d von hier nach dort.", "Please copy %d over there."),
        ("Kopiere %s von hier nach dort Haus", "Please copy %s over there house"),
    ],
)
def test_a_near_match_is_repaired(plain, source, expected):
    assert plain.with_memory(PAIRS).translate(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "Das rote Haus wurde 1990 an euch verkauft.",  # The difference cannot be placed.
        "Das Auto ist leider mehr da.",  # Nor can the negation that was removed.
        "Das rote Auto\twurde 1990 an uns verkauft.",
        "Das rote Auto fährt.",
    ],
)
def test_a_match_that_cannot_be_repaired_is_not_used(plain, source):
    assert plain.with_memory(PAIRS).translate(source) == plain.translate(source)


def test_a_repair_keeps_the_tags_and_obeys_the_glossary(plain):
    translator = plain.with_memory(PAIRS)
    page = "<p>Das <b>rote</b> Auto wurde 1990 an uns verkauft.</p>"
    expected = "<p>We bought the <b>red</b> car in 1990.</p>"
    assert translator.translate_document(page, "html") == expected
    strict = translator.with_terms(glossary={"Haus": "home"})
    assert "home" in strict.translate("Das rote Haus wurde 2004 an uns verkauft.")


def test_a_saved_memory_finds_the_last_translation_of_the_nearest_source(tmp_path):
    pairs = [("a b c d e", "old"), ("a b x y z", "far"), ("a b c d e", "new")]
    Memory.from_pairs(pairs, near=True).save(tmp_path / "memory.bin")
    found = Memory.load(tmp_path / "memory.bin").near_matches(["a b c d z", "a q r s t", ""])
    assert found == [("a b c d e", "new", 0.8), None, None]


def test_sources_are_kept_only_for_near_matches(tmp_path):
    Memory.from_pairs([("geheimer Satz", "sentence")]).save(tmp_path / "memory.bin")
    assert b"geheim" not in (tmp_path / "memory.bin").read_bytes()
    assert Memory.load(tmp_path / "memory.bin").near_matches(["geheimer Satz!"]) == [None]
