"""A language keeps its rules however its tag is written."""

from pathlib import Path

import pytest

from topoglot import evaluate, lm
from topoglot.adapt.source import SourceText
from topoglot.dictionary import load_dictionary
from topoglot.dictionary.matching import Match
from topoglot.dictionary.senses import shares_of
from topoglot.lm.preparation.tokenizer import tokenizer_from_json
from topoglot.mwe import read_gold
from topoglot.text import Tokenizer, detokenize
from topoglot.text.conventions import fitted_to_neighbours
from topoglot.text.files import language_of
from topoglot.text.languages import best_match, language, normal_tag
from topoglot.text.numbers import localised_number


@pytest.fixture(params=[("de-AT", "en-GB"), ("de_DE", "en_us"), ("DE", "EN")], ids="/".join)
def tags(request):
    return request.param


@pytest.mark.parametrize("tag", ["de-AT", "en-GB", "pt_BR", "DE", "zh-Hant-TW", "FR_ca", "lb-LU"])
def test_a_tag_has_the_rules_of_its_language(tag):
    assert language(tag) == language(tag[:2].lower()) != language("und")


@pytest.mark.parametrize("tag", ["enm", "del", "fil", "", "auto"])
def test_a_longer_code_is_not_the_language_that_it_begins_with(tag):
    assert language(tag) == language("und")


def test_a_region_where_usage_varies_has_no_decimal_mark():
    assert [language(tag).decimal_mark for tag in ("de-AT", "de_ch", "de-Latn-CH")] == [",", "", ""]


def test_tags_are_matched_and_normalised():
    assert best_match("en_gb", ["de", "EN-US", " EN-GB"]) == " EN-GB"
    assert best_match("en", ["enm", "EN-US"]) == "EN-US"
    assert normal_tag("PT_BR") == "pt-BR"


@pytest.mark.parametrize(
    ("name", "tag"),
    [("a.pt_BR.gz", "pt-BR"), ("a.DE", "de"), ("a.de-en.en", "en"), ("a.de-en.tsv", None)],
)
def test_a_file_name_may_give_a_region(name, tag):
    assert language_of(Path(name)) == tag


def test_output_follows_the_target_language(tags):
    assert fitted_to_neighbours(["a", "extra"], tags[1]) == ["an", "extra"]
    assert localised_number("1,5", tags) == "1.5"
    assert detokenize(["the", "dogs", "'", "bowls"], tags[1]) == "the dogs' bowls"


def test_a_german_noun_is_not_taken_for_a_name(tags):
    source = SourceText.prepare(["Wir sehen den Hund von Anna Berg ."], Tokenizer(tags[0]))
    assert source.names(tags[0]) == {"anna", "berg"}


def test_a_dictionary_inflects_its_entries(tags):
    dictionary = load_dictionary({"Niere": "kidney"}, tags)
    shares, _ = shares_of(Match(("nieren",), [], "nieren", "niere"), dictionary)
    assert shares == [("kidneys", 1.0)]


def test_gold_files_are_read(tags, tmp_path):
    (tmp_path / "gold").write_text("bank.n.de 1 :: Bank 3;\n")
    assert read_gold([tmp_path / "gold"], tags[0]) == {("bank.n", "1"): {"Bank": 3}}


@pytest.mark.parametrize(("tag", "part"), [("en-GB", "snowball-english"), ("ZH_cn", "tok:zh")])
def test_metrics_follow_the_language(tag, part):
    found = evaluate.compare([[["a b"]]], [["a b"]], metrics=["bleu", "meteor"], language=tag)
    assert part in " ".join(found.signatures.values())


def test_numbers_are_spelt(tags):
    stored = lm.UnitTokenizer(tags[0], spoken=True).to_json()
    assert tokenizer_from_json(stored).tokenize("Nur 3 %") == ["nur", "drei", "prozent"]


@pytest.mark.parametrize(
    ("tag", "spoken", "tokens"),
    [  # Release 0.2.0 gave these tokens.
        ("de-AT", False, "am 3. eu @-@ tag ca. 5 %"),
        ("DE", False, "am 3. eu @-@ tag ca. 5 %"),
        ("deu", False, "am 3 . eu-tag ca . 5 %"),
        ("de-at", True, "am dritte eu tag ca fünf prozent"),
        ("DE", True, "am eu tag ca"),
    ],
)
def test_a_model_of_the_first_release_tokenises_as_it_was_built(tag, spoken, tokens):
    stored = {"version": 1, "language": tag, "lowercase": True, "pretokenized": False}
    tokenizer = tokenizer_from_json(stored | {"spoken": spoken})
    for same in (tokenizer, tokenizer_from_json(tokenizer.to_json())):
        assert same.tokenize("Am 3. EU-Tag ca. 5 %") == tokens.split()
