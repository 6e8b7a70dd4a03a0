from dataclasses import replace

import pytest

from tests.engine.adapt.toy import toy_system
from topoglot import Translator, lm, runtime
from topoglot.adapt import TranslationSettings
from topoglot.errors import InputError
from topoglot.mt.combination import combine
from topoglot.text import Tokenizer


@pytest.fixture(scope="module")
def translator():
    return Translator(toy_system())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Das Haus in Berlin ist alt.", "The house in Berlin is old."),
        ("Ich habe das Haus gekauft.", "I have bought the house."),
        ("Ich habe <b>das Haus</b> gekauft.", "I have bought <b>the house</b>."),
        ('<p class="A b">Das Haus ist alt.</p>', '<p class="A b">The house is old.</p>'),
        ("Das McHaus ist alt.", "The McHaus is old."),
        ("Das Park-Haus ist alt.", "The park house is old."),
        ("Das Kramp-Karrenbauer-Haus ist alt.", "The Kramp-Karrenbauer house is old."),
        ("Das DTPa-IPV ist alt.", "The DTPa-IPV is old."),
        ("Das Haus kostet 17.", "The house costs 17."),
        ("Das Haus kostet 1,5.", "The house costs 1.5."),
        ("Das Haus kostet 1.234,56.", "The house costs 1,234.56."),
        ("Das Haus kostet %1.", "The house costs %1."),
        ("Siehe http://a.example/X", "See http://a.example/X"),
        ("a | b <x> [1] &amp; |||", "a | b <x> [1] &amp; |||"),
        ("das <s>Haus</s> ist <unk>", "the <s>house</s> is <unk>"),
        ("<br/>", "<br/>"),
        ("", ""),
        (" \t", " \t"),
    ],
)
def test_lines_come_out_cased_and_detokenised(translator, source, expected):
    assert translator.translate([source]) == [expected]


def test_a_stray_joiner_in_the_target_text_does_not_keep_hyphens_as_words():
    model = lm.train([["the", "park", "and", "house"], ["@-@"]], order=2)
    system = replace(toy_system(), language_models=[model])
    assert Translator(system).translate("das Park-Haus") == "the park house"


def test_a_system_for_a_region_keeps_the_rules_and_combines_with_its_language():
    system = replace(
        toy_system(), source_tokenizer=Tokenizer("de-AT"), target_tokenizer=Tokenizer("en_GB")
    )
    found = Translator(system).translate(["Das Park-Haus ist alt.", "Das Haus kostet 1,5."])
    assert found == ["The park house is old.", "The house costs 1.5."]
    assert len(combine([system], [toy_system()]).tables) == len(system.tables)


def test_a_string_keeps_its_lines(translator):
    assert translator.translate("Das Haus\n\nDie Bank\n").count("\n") == 3
    assert translator.translate([]) == []


def test_no_character_shifts_the_lines(translator):
    lines = [f"das{character}Haus" for character in "\v\f\0\r\x85\u2028\xa0\n\t"]
    output = translator.translate([*lines, "Berlin"])
    assert "\n".join(output).splitlines() == output
    assert output[len(lines) :] == ["Berlin"]


def test_long_lines_are_rejoined(translator):
    text, endless = translator.translate(["Das Haus ist alt. " * 1000, "Haus " * 5000])
    assert text == "The house is old. " * 1000
    assert endless.lower().split() == ["house"] * 5000


def test_candidates_of_a_split_line_are_ranked_and_scored_as_a_whole(translator):
    line = "Die Bank ist alt. " * 10
    (passage,) = translator.passages([line], TranslationSettings(n_best=5, details=True))
    candidates, weights = passage.lines[0], translator.system.weights
    assert len({candidate.text for candidate in candidates}) == 5
    assert [c.score for c in candidates] == sorted((c.score for c in candidates), reverse=True)
    for candidate in candidates:
        terms = [zip(weights[name], candidate.features[name], strict=True) for name in weights]
        total = sum(weight * value for term in terms for weight, value in term)
        assert total == pytest.approx(candidate.score, abs=1e-3)
    assert candidates[0].links == [(i, i) for i in range(40)]


def test_threads_do_not_change_the_output(translator):
    lines = ["Ich habe die Bank gekauft.", "Das Geld ist in Berlin, und die Bank ist alt."] * 50
    with runtime.use(threads=1):
        expected = translator.translate(lines)
    with runtime.use(threads=4):
        assert translator.translate(lines) == expected


def test_adapting_needs_an_atlas(translator):
    with pytest.raises(InputError, match="needs an atlas"):
        translator.translate(["Haus"], adapt="mix")
