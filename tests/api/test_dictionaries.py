import json

import pytest

from tests.engine.adapt.toy import toy_system
from tests.engine.mwe.example import DING, german_model
from topoglot_api.commands import translation

SEMEVAL = """\ufeff<corpus lang="english"><lexelt item="bank.n">
<instance id="1"><context>The central <head>bank</head> met.</context></instance>
<instance id="2"><context>A loan from the <head>banks</head></context></instance>
</lexelt></corpus>"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "ding.txt": DING,
        "bank.data": SEMEVAL,
        "bank_gold.txt": "bank.n.de 1 :: Zentralbank 3;Bank 1;\nbank.n.de 2 :: Bank 2;Ufer 0;\n",
        "terms.csv": "de,en\nHaus,HQ\n",
        "dev.de": "Das Ufer ist alt.\nDie Zentralbank ist in Berlin.\n",
        "dev.en": "The bank is old.\nThe central bank is in Berlin.\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    german_model().save(tmp_path / "de.lm")
    toy_system().save(tmp_path / "system")


@pytest.mark.parametrize("as_job", [False, True])
def test_translate_with_a_dictionary_and_a_glossary(topoglot, monkeypatch, as_job):
    if as_job:
        monkeypatch.setattr(translation, "_SHORT_BYTES", 0)
    terms = ["--dictionary", "ding.txt", "--glossary", "terms.csv"]
    done = topoglot("translate", "system", *terms, stdin="Das Haus ist steil.\n")
    assert (done.code, done.out) == (0, "The HQ is steep.\n")


@pytest.mark.parametrize("option", ["--tm", "--glossary", "--dictionary"])
def test_a_bad_unit_is_refused_or_skipped(topoglot, tmp_path, option):
    unit = '<tu><tuv lang="de"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>\n'
    units = unit.format("Rat & Tat", "help") + unit.format("steil", "steep")
    (tmp_path / "a.tmx").write_text(f"<tmx>\n{units}</tmx>")
    refused = topoglot("translate", "system", option, "a.tmx", stdin="steil\n")
    assert refused.code == 2
    assert "--skip-bad" in refused.err
    done = topoglot("translate", "system", option, "a.tmx", "--skip-bad", stdin="steil\n")
    assert (done.code, done.out) == (0, "steep\n")
    assert "a.tmx:2: skipped" in done.err


def test_tuning_makes_the_dictionary_part_of_the_system(topoglot, tmp_path):
    dev = ["--src", "dev.de", "--tgt", "dev.en"]
    assert topoglot("tune", "system", *dev, "--dictionary", "ding.txt", "--out", "tuned").code == 0
    assert "Dictionary0" in json.loads((tmp_path / "tuned/system.json").read_text())["weights"]
    assert topoglot("translate", "tuned", stdin="Das Ufer ist alt.").out == "The bank is old.\n"


def test_mwe_on_semeval_files_and_on_sentences(topoglot):
    mwe = ["mwe", "--dictionary", "ding.txt", "--lm", "de.lm"]
    done = topoglot(*mwe, "bank.data", "--top", 1)
    assert done.out == "bank.n.de 1 ::: Zentralbank;\nbank.n.de 2 ::: Bank;\n"
    done = topoglot(*mwe, "-", stdin="Hello.\nThe central banks met.\n")
    assert done.out == "2\tcentral banks\tZentralbanken\n"

    report = topoglot(*mwe, "bank.data", "--gold", "bank_gold.txt", "--json").json
    assert report["methods"]["ngram"] == {"best": 62.5, "out_of_five": 100}
    assert report["methods"]["lookups"]["best"] == 87.5
    assert report["lookups"]["source"] == {"coverage": 0.5, "precision": 1}
    assert "out of five" in topoglot(*mwe, "bank.data", "--gold", "bank_gold.txt").out


def test_mwe_names_an_instance_without_a_head(topoglot, tmp_path):
    (tmp_path / "bank.data").write_text(SEMEVAL.replace("<head>bank</head>", "bank"))
    done = topoglot("mwe", "--dictionary", "ding.txt", "--lm", "de.lm", "bank.data")
    assert done.code == 2
    assert "bank.data: instance 1 has no word in <head>" in done.err
