"""Stored translations: the user's memories, and the system's own training text."""

import random

import polib
import pytest

from tests.engine.adapt.toy import toy_system
from topoglot import Translator, mt
from topoglot.dictionary import cache
from topoglot.dictionary.loading import load_memory
from topoglot.dictionary.memory import Memory
from topoglot.errors import InputError
from topoglot.text.parallel.reading import read_pairs

PAIRS = [("Das Haus", "My  HOME "), ("Die Bank", "A <bench>")]
FILES = {
    "a.tsv": "Das Haus\tHome\n",
    "a.tmx": '<tmx><tu><tuv lang="en"><seg>Home</seg></tuv>'
    '<tuv lang="de"><seg>Das Haus</seg></tuv></tu></tmx>',
    "en.po": 'msgid "Das Haus"\nmsgstr "Home"\n\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\n'
    'msgid "c"\nmsgstr ""',
    "de.po": 'msgid ""\nmsgstr "Language: de_AT\\n"\n\nmsgid "Home"\nmsgstr "Das Haus"',
    "1.xlf": '<xliff><file source-language="en-US" target-language="de"><trans-unit><source>Home'
    '</source><target>Das <g id="1">Haus</g></target></trans-unit></file></xliff>',
    "2.xliff": '<xliff srcLang="de" trgLang="en"><segment><source>Das Haus</source><target>Home'
    "</target></segment><segment><source>a</source></segment></xliff>",
}


@pytest.fixture(scope="module")
def translator():
    return Translator(toy_system())


def test_a_memory_agrees_with_a_dictionary_of_its_pairs(tmp_path):
    rng = random.Random(0)
    sources = ["".join(rng.choices("aä \n", k=rng.randint(1, 5))) for _ in range(400)]
    pairs = [(source, f" {number}ü") for number, source in enumerate(sources) if source.strip()]
    Memory.from_pairs(pairs).save(tmp_path / "memory.bin")
    memory, expected = Memory.load(tmp_path / "memory.bin"), dict(pairs)
    assert memory.translations([*expected, "b", ""]) == [*expected.values(), None, None]
    assert Memory.from_pairs([]).translations(["a"]) == [None]


def test_exact_matches_come_back_verbatim_and_the_rest_is_translated(translator):
    found = translator.with_memory(dict(PAIRS)).translate(["Das Haus", "Das Geld", "\tDie  Bank"])
    assert found == ["My  HOME ", "The money", "\tA <bench>"]
    newer = translator.with_memory(dict(PAIRS)).with_memory({"Das Haus": "two\nlines"})
    assert newer.translate(["Das Haus", "Die Bank"]) == ["two lines", "A <bench>"]


def test_a_match_gets_the_markup_of_its_document(translator):
    stored = translator.with_memory({"Das Haus ist alt.": "Old & grey is the house."})
    found = stored.translate_document("<p>Das <b>Haus</b> ist alt.</p>", "html")
    assert found == "<p>Old &amp; grey is the <b>house</b>.</p>"


@pytest.mark.parametrize("name", [*FILES, "de.mo"])
def test_bilingual_files_are_read_in_either_direction(translator, tmp_path, name):
    if name == "de.mo":
        polib.pofile(FILES["de.po"]).save_as_mofile(tmp_path / name)
    else:
        (tmp_path / name).write_text(FILES[name])
    assert list(read_pairs(tmp_path / name, ("de", "en"))) == [("Das Haus", "Home")]
    assert translator.with_memory(tmp_path / name).translate("Das Haus") == "Home"


def test_tmx_serves_as_a_glossary(translator, tmp_path):
    (tmp_path / "a.tmx").write_text(FILES["a.tmx"])
    assert (
        translator.with_terms(glossary=tmp_path / "a.tmx").translate("Das Haus ist alt.")
        == "Home is old."
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "fr.po",
            FILES["de.po"].replace("de_AT", "fr"),
            "translates into fr, not between de and en",
        ),
        ("a.po", 'msgid "a"\nmsgstr ""', "holds no translated pairs"),
        ("a.mo", "text", "not a valid MO file"),
    ],
)
def test_an_unfit_memory_is_refused(translator, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        translator.with_memory(tmp_path / name)


def test_training_sentences_come_back_as_their_most_frequent_translation(tmp_path):
    sources = ["Das Haus.", "Das Haus.", "Das Haus.", "Es ist %s alt.", "Die Bank ist alt."]
    targets = ["My ’Home’ !", "My ’Home’ !", "The house.", "It is old.", "The bank is old."]
    mt.train(sources, targets, tmp_path / "system", languages=("de", "en"))
    translator = Translator.load(tmp_path / "system")
    assert translator.translate("Das Haus.") == "My ’Home’ !"
    assert translator.translate("Das Haus.", retranslate=True) != "My ’Home’ !"
    assert "%s" in translator.translate("Es ist %s alt.")
    assert "bench" in translator.with_terms(glossary={"Bank": "bench"}).translate(sources[-1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "The house is old.\tDas Haus ist alt.\n"),
        ("a.csv", "source,target\nSave file,Datei speichern\n"),
        ("a.po", 'msgid "The house is old."\nmsgstr "Das Haus ist alt."\n'),
        ("a.jsonl", '{"de": "The house is old.", "en": "Das Haus ist alt."}\n'),
    ],
)
def test_a_memory_with_swapped_languages_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="en is the first column, not de"):
        load_memory(tmp_path / name, ("de", "en"))


def test_a_cached_memory_still_tells_what_it_skipped(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_CACHED_FROM_BYTES", 0)
    path = tmp_path / "a.tsv"
    path.write_text("Das Haus\tHome\n" + "a\tb\tc\n" * 7)
    for _ in range(2):
        caplog.clear()
        assert load_memory(path, ("de", "en"), skip_bad=True).translations(["Das Haus"]) == ["Home"]
        assert "a.tsv:2: skipped" in caplog.text
        assert "7 records of the memory" in caplog.text
    with pytest.raises(InputError, match="3 columns"):
        load_memory(path, ("de", "en"))


def test_a_memory_without_its_sources_does_not_show_its_translations(tmp_path):
    pairs = [("Das  Geheimnis", "An older secret"), ("Das Geheimnis", "The secret café")]
    Memory.from_pairs(pairs).save(tmp_path / "memory.bin")
    assert b"secret" not in (tmp_path / "memory.bin").read_bytes()
    found = Memory.load(tmp_path / "memory.bin").translations([*dict(pairs), " Das Geheimnis", "x"])
    assert found == ["An older secret", "The secret café", " The secret café", None]
