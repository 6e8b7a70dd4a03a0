import html

import pytest

from tests.engine.mt.moses.example import write_model
from topoglot.errors import InputError
from topoglot_api.commands import moses, translation
from topoglot_tasks.translate.spec import TranslateSpec

LINES, TRANSLATED = "das haus\n\nXy\n", "the house\n\nXy\n"


def test_import_translate_export_and_back(topoglot, tmp_path):
    done = topoglot("import", write_model(tmp_path), "--out", tmp_path / "system", "--json")
    assert (done.json["phrase_pairs"], done.json["ngrams"]) == (4, 8)
    assert topoglot("export-moses", tmp_path / "system", "--out", tmp_path / "out").code == 0
    outputs = {
        topoglot("translate", tmp_path / system, "--scores", stdin=LINES).out
        for system in ("moses.ini", "system", "out/moses.ini")
    }
    assert outputs == {"the house\t-0.6767\n\t0.0000\nXy\t-104.1808\n"}


@pytest.mark.parametrize("limit", [(moses, "_SMALL_MODEL_BYTES"), (translation, "_SHORT_BYTES")])
def test_a_large_job_imports_first_and_sees_changed_tables(topoglot, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(*limit, 0)
    assert topoglot("translate", write_model(tmp_path), stdin=LINES).out == TRANSLATED
    ini = write_model(tmp_path, phrases=("||| house", "||| building"))
    assert topoglot("translate", ini, stdin="haus").out == "building\n"


def test_a_moses_model_can_be_tuned(topoglot, tmp_path):
    (tmp_path / "f").write_text(LINES)
    (tmp_path / "e").write_text(TRANSLATED)
    dev = ["--src", tmp_path / "f", "--tgt", tmp_path / "e"]
    assert topoglot("tune", write_model(tmp_path), *dev, "--name", "tuned").code == 0
    assert topoglot("translate", "tuned", stdin=LINES).out == TRANSLATED


def test_a_refused_model_leaves_nothing(topoglot, tmp_path):
    ini = write_model(tmp_path, phrases=("1 0.5", "1"))
    done = topoglot("import", ini, "--out", tmp_path / "system")
    assert (done.code, (tmp_path / "system").exists()) == (2, False)
    assert f"{tmp_path / 'phrases'}:2: this line does not have 2 scores" in done.err


def test_a_task_opens_no_path_from_inside_an_ini(run_job, tmp_path):
    with pytest.raises(InputError, match="not a topoglot system"):
        run_job(TranslateSpec, system=write_model(tmp_path), files=[tmp_path / "phrases"])


@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_special_characters_survive_training_export_and_import(topoglot, tmp_path, options):
    odd, files = "a | b <x> [1] &amp; |||", [tmp_path / "train.de", tmp_path / "train.en"]
    for path, word in zip(files, ["haus", "house"], strict=True):
        path.write_text(f"{odd} {word}\n{word}\n{odd}\n" * 3)
    (tmp_path / "test.de").write_text(f"{odd} haus\n")
    system, model, imported = (tmp_path / name for name in ("system", "model", "imported"))
    topoglot("train", "--src", files[0], "--tgt", files[1], *options, "--out", system)
    topoglot("export-moses", system, "--for", tmp_path / "test.de", "--out", model)
    topoglot("import", model / "moses.ini", "--out", imported)

    assert topoglot("translate", system, tmp_path / "test.de").out == f"{odd} house\n"
    escaped = topoglot("translate", imported, model / "input.txt").out
    assert escaped == (model / "input.txt").read_text().replace("haus", "house")
    assert html.unescape(escaped).replace(" ", "") == f"{odd} house\n".replace(" ", "")
