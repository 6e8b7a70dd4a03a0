"""What an engine loses or garbles is put right, or else is flagged."""

import polib
import pytest

from tests.engine.translate.engines import translator_of
from topoglot.adapt.settings import TranslationSettings
from topoglot.neural.letters import GAP
from topoglot.translate.lost_characters import with_lost_characters

SOURCE = "The download failed, and the files that had arrived were deleted."


@pytest.mark.parametrize(
    ("source", "output", "expected", "lost"),
    [
        ("Søren met Ángel Núñez", "#ngel N#ez traf S#ren", "Ángel Núñez traf Søren", []),
        ("≥ 4 GB, ~5 minutes", "#5 Minuten, # 4 GB", "~5 Minuten, ≥ 4 GB", []),
        ("Open it if x ≥ 4", "#ffnen, wenn x # 4", "#ffnen, wenn x ≥ 4", []),
        ("Open it if x ≥ 4", "#ffnen, wenn x 4", "#ffnen, wenn x 4", ["≥"]),
        ("the ^ key", "die #-Taste", "die ^-Taste", []),
        ("a naïve user", "ein naiver Nutzer", "ein naiver Nutzer", []),
        ("Loading…", "Laden...", "Laden…", []),
    ],
)
def test_gaps_are_filled_from_the_source(source, output, expected, lost):
    found = with_lost_characters(
        source, output.replace("#", GAP), lambda each: each not in "øÁúñï≥~^"
    )
    assert found == (expected.replace("#", GAP), lost)


@pytest.mark.parametrize(
    ("source", "output", "flags"),
    [
        (SOURCE, "Der Download schlug fehl, und die angekommenen Dateien wurden gelöscht.", ()),
        (SOURCE, "Der Download schlug fehl.", ("length",)),
        (SOURCE, SOURCE, ("copy",)),
        (SOURCE, "", ("length",)),
        (SOURCE, "Der Download " + "und die Dateien " * 10, ("length",)),
        ("Open %s now", "Öffnen", ("fragments",)),
    ],
)
def test_omissions_and_repetitions_are_flagged(source, output, flags):
    translator = translator_of(lambda _: output, ("en", "de"))
    (passage,) = translator.passages([source], TranslationSettings())
    assert passage.lines[0][0].flags == flags


def test_a_doubtful_message_is_fuzzy_and_a_finished_template_is_not():
    template = (
        '#, fuzzy\nmsgid ""\nmsgstr "Language: \\n"\n\n'
        'msgid "Open"\nmsgstr ""\n\n'
        '#, c-format\n#~ msgid "Old"\n#~ msgstr "Alt"\n\n'
        f'#: a.c:1\nmsgid "{SOURCE}"\nmsgstr ""\n\n'
        '#, c-format\nmsgid "Close %s"\nmsgstr ""\n\n'
        'msgid "Wait for 6 more seconds"\nmsgstr ""\n'
    )
    memory = {"Close %s": "Schließen", "Wait for 5 more seconds": "Noch 5 Sekunden warten"}
    translator = translator_of(lambda _: "Öffnen", ("en", "de")).with_memory(memory)
    catalogue = polib.pofile(translator.translate_document(template, "po"))
    assert not catalogue.metadata_is_fuzzy
    flags = [entry.flags for entry in catalogue]
    assert flags == [[], ["c-format"], ["fuzzy"], ["fuzzy", "c-format"], ["fuzzy"]]


def test_emphasis_finds_words_that_are_translated_otherwise_alone():
    outputs = {
        "This will remove all files.": "Damit werden alle Dateien gelöscht.",
        "remove": "entfernen",
        "This will [remove] all files.": "Damit werden alle Dateien [gelöscht].",
    }
    translator = translator_of(outputs.__getitem__, ("en", "de"))
    found = translator.translate_document("This will *remove* all files.", "markdown")
    assert found == "Damit werden alle Dateien *gelöscht*."


def test_links_to_headings_still_arrive():
    text = "[a](#the-api_2) [b](#use-1)\n\n# The `API_2`!\n\n## Use\n\nUse\n---\n"
    assert translator_of(str.upper).translate_document(text, "markdown").split("\n\n")[1:] == [
        '# <a id="the-api_2"></a>THE `API_2`!',
        "## USE",
        '<a id="use-1"></a>USE\n---\n',
    ]


def test_a_repair_leaves_no_half_of_a_compound():
    words = {"error": "Fehler", "Show the download": "Den Download zeigen"}
    translator = translator_of(lambda text: words.get(text, "?"), ("en", "de"))
    translator = translator.with_memory({"Show the download error": "Zeige den Download-Fehler"})
    assert translator.translate("Show the download") == "Den Download zeigen"
