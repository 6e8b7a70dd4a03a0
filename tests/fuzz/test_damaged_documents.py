"""A damaged document, memory or tuning file gives a result or an `InputError`."""

import os
import random
from pathlib import Path

import polib
import pytest

from tests.engine.translate.engines import translator_of
from tests.fuzz.damage import damaged
from topoglot.dictionary.memory import Memory
from topoglot.errors import InputError
from topoglot.neural.folder import Tuned
from topoglot.translate import streams
from topoglot.translate.formats.reading import document_format, read_document

TRIALS = int(os.environ.get("TOPOGLOT_FUZZ_TRIALS", 30))
SAMPLES = Path(__file__).parents[1] / "engine" / "translate" / "documents"
PAIRS = [(f"Die Maus {word} nicht.", f"The mouse does not {word}.") for word in "abcde"]
LINES = [PAIRS[0][0], "Die Maus ruht nicht.", "Die Maus"]
TEXTS = {
    "film.vtt": "WEBVTT\n\nNOTE a\n\n1\n00:01.000 --> 00:02.000 line:0\n<v Eva>Guten <i>Tag</i>\n",
    "app.pot": '#, fuzzy\nmsgid ""\nmsgstr ""\n"Language: \\n"\n'
    '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n\n'
    '#, c-format\nmsgid "%d Maus"\nmsgid_plural "%d Mäuse"\nmsgstr[0] ""\nmsgstr[1] ""\n',
    "two.xlf": '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de">\n'
    '<file id="f">\n<unit id="a">\n<segment>\n<source>Die <pc id="1">Maus</pc></source>\n'
    '</segment>\n<segment state="final">\n<source>Maus</source>\n<target>mouse</target>\n'
    "</segment>\n</unit>\n</file>\n</xliff>\n",
    "pairs.tmx": "<tmx>\n<body>\n{}</body>\n</tmx>\n".format(
        "".join(
            f'<tu>\n<tuv xml:lang="de"><seg>{source}</seg></tuv>\n'
            f'<tuv xml:lang="en"><seg>{target}</seg></tuv>\n</tu>\n'
            for source, target in PAIRS
        )
    ),
    "pairs.txt": "".join(f"{source} ||| {target}\n" for source, target in PAIRS),
    "draft.en": "The mouse\nThe house\n",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder, catalogue = tmp_path_factory.mktemp("sound"), polib.POFile()
    catalogue.metadata = {"Language": "en", "Content-Type": "text/plain; charset=UTF-8"}
    catalogue += [polib.POEntry(msgid=source, msgstr=target) for source, target in PAIRS]
    catalogue.append(polib.POEntry(msgid="a", msgid_plural="b", msgstr_plural={0: "c", 1: "d"}))
    catalogue.save(folder / "pairs.po")
    catalogue.save_as_mofile(folder / "pairs.mo")
    Memory.from_pairs(PAIRS, near=True).save(folder / "memory.bin")
    Tuned("de", "en", 1.5).save(folder)
    files = {path.name: path.read_bytes() for path in [*SAMPLES.iterdir(), *folder.iterdir()]}
    return files | {name: text.encode() for name, text in TEXTS.items()}


def translate(path):
    format_ = document_format(path.name)
    read_document(path, format_)
    translator_of(str.upper).translate_document(path.read_text("utf-8-sig"), format_)


def consult(path):
    assert len(translator_of(str.upper).with_memory(path).translate(LINES)) == len(LINES)
    assert len(translator_of(str.upper).with_terms(glossary=path).translate(LINES)) == len(LINES)


def look_up(path):
    memory = Memory.load(path)
    assert len(memory.translations(LINES)) == len(memory.near_matches(LINES)) == len(LINES)


def read_tuning(path):
    tuned = Tuned.load(path.parent)
    assert 0 <= tuned.weight <= 10
    assert tuned.src_lang.isalpha()


def read_draft(path):
    (source := path.with_name("text.de")).write_text("Die Maus\nDas Haus\n")
    (window,) = streams.read_windows([(source, source.name)], "auto", 1000, path)
    assert len(window.segments()) == 2


DOCUMENTS = "app.po app.pot doc.de.xlf two.xlf page.de.html readme.de.md film.de.srt film.vtt"
USES = [
    *((name, translate) for name in DOCUMENTS.split()),
    *((name, consult) for name in ("pairs.po", "pairs.mo", "pairs.tmx", "pairs.txt", "two.xlf")),
    ("memory.bin", look_up),
    ("topoglot-tuning.json", read_tuning),
    ("draft.en", read_draft),
]


@pytest.mark.parametrize(("name", "use"), USES)
def test_damage_gives_a_result_or_a_message(sound, tmp_path, name, use):
    path = tmp_path / name
    path.write_bytes(sound[name])
    use(path)
    for seed in range(TRIALS):
        path.unlink()  # It may still be mapped.
        path.write_bytes(damaged(sound[name], random.Random(seed)))
        try:
            use(path)
        except InputError as error:
            assert error.fix
