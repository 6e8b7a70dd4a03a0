"""Documents, memories and context, through the command, the job and both HTTP APIs."""

import json
from pathlib import Path

import httpx
import pytest

from topoglot import Translator
from topoglot.errors import InputError
from topoglot_api.commands import translation
from topoglot_api.commands.demo import EXAMPLE
from topoglot_api.commands.translated_files import destinations
from topoglot_storage.errors import NotFound

PAGE = Path(__file__).parents[2] / "engine" / "translate" / "documents" / "page.de.html"
GERMAN = (EXAMPLE / "test" / "park.de").read_text().splitlines()


@pytest.fixture(scope="module")
def system(stocked, tmp_path_factory):
    return stocked.client.download("de-en", tmp_path_factory.mktemp("copy") / "system")


@pytest.fixture
def anonymous(stocked):
    with httpx.Client(base_url=stocked.url, timeout=300, trust_env=False) as http:
        yield http


def test_every_interface_gives_the_same_document(stocked, system, topoglot, tmp_path, monkeypatch):
    memory = {"Neue Seite": "Fresh & new"}
    (tmp_path / "tm.tsv").write_text("Neue Seite\tFresh & new\n")
    expected = (
        Translator.load(system).with_memory(memory).translate_document(PAGE.read_text(), "html")
    )
    assert ">Fresh &amp; new</a>" in expected
    assert stocked.client.translate(PAGE.read_text(), "de-en", format="html", tm=memory) == expected
    for short_bytes in (1 << 20, 0):
        monkeypatch.setattr(translation, "_SHORT_BYTES", short_bytes)
        run = topoglot("translate", system, PAGE, "--tm", tmp_path / "tm.tsv")
        assert run.out == expected
        assert "with unknown words" in run.err


def test_a_folder_is_translated_into_a_folder(system, topoglot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs/guide").mkdir(parents=True)
    Path("docs/guide/a.md").write_text(f"# {GERMAN[0]}\n")
    Path("docs/app.pot").write_text(f'msgid "{GERMAN[1]}"\nmsgstr ""\n')
    Path("docs/logo.png").write_bytes(b"\x89PNG")
    for short_bytes in (1 << 20, 0):  # The second run must not translate the first one's files.
        monkeypatch.setattr(translation, "_SHORT_BYTES", short_bytes)
        assert "end in .png" in topoglot("translate", system, "docs", "--out", "docs/en").err
        written = {str(p): p.read_text() for p in Path("docs/en").rglob("*.*")}
        assert written == {
            "docs/en/guide/a.md": topoglot("translate", system, "docs/guide/a.md").out,
            "docs/en/app.po": topoglot("translate", system, "docs/app.pot").out,
        }


def test_only_a_file_that_keeps_its_source_may_be_written_over(tmp_path):
    for name in ("a.md", "a.po", "a.pot"):
        (tmp_path / name).touch()
    catalogue = tmp_path / "a.po"
    assert destinations([str(catalogue)], catalogue, "auto") == {str(catalogue): catalogue}
    for names, out in ((["a.md"], "a.md"), (["."], "."), (["a.po", "a.pot"], "new")):
        with pytest.raises(InputError, match=r"would replace|would both"):
            destinations([str(tmp_path / name) for name in names], tmp_path / out, "auto")


def test_records_and_columns_tell_which_lines_to_check(system, topoglot, tmp_path):
    record = json.loads(topoglot("translate", system, PAGE, "--jsonl").out)
    assert record["segments"][0] == "Preise und Hilfe"
    assert record["flags"][0] == ["unknown"]
    assert len(record["segments"]) == len(record["flags"]) == len(record["confidence"])
    (tmp_path / "a.html").write_text("Quux\n")
    run = topoglot("translate", system, tmp_path / "a.html", "--format", "text", "--checks")
    assert run.out == "Quux\t0.0000\tunknown\n"


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.yaml", "a: b", [], "YAML files cannot be translated"),
        ("a.json", '{\n"title": "Haus"\n}', [], "JSON (other than"),
        ("a.md", "Haus", ["--scores"], "add --jsonl"),
        ("a.md", "Haus", [PAGE], "add --out FOLDER"),
        ("a.txt", "Haus", ["--draft", PAGE], "give --atlas"),
    ],
)
def test_what_would_be_damaged_is_refused(system, topoglot, tmp_path, name, text, options, message):
    (tmp_path / name).write_text(text)
    run = topoglot("translate", system, tmp_path / name, *options)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_a_draft_has_a_line_for_each_line_and_decides_the_domain(
    stocked, system, topoglot, tmp_path
):
    atlas = stocked.client.download("web", tmp_path / "atlas")
    source, *_ = drafts = [EXAMPLE / "test" / "park.de", *sorted(EXAMPLE.glob("test/*.en"))]

    def domains(*options):
        run = topoglot("translate", system, source, "--atlas", atlas, "--jsonl", *options)
        return json.loads(run.out)["passages"][0]["domains"]

    draft = tmp_path / "draft.en"
    draft.write_text("\n".join((drafts[1].read_text().splitlines() * 9)[: len(GERMAN)]))
    assert domains("--draft", draft) == domains("--sample", draft) != domains()
    run = topoglot(
        "translate",
        system,
        source,
        "--atlas",
        atlas,
        "--draft",
        PAGE.with_name("film.de.srt"),
    )
    assert f"but the text has {len(GERMAN)}" in run.err


def test_context_makes_a_single_segment_adapt_as_its_document_does(stocked):
    def domains(texts, **options):
        (document,) = stocked.client.translate_documents(texts, "de-en", "web", **options).documents
        return document.passages[-1].domains

    whole = domains(["\n".join(GERMAN)], retranslate=True)
    assert domains(GERMAN[-1:], context="\n".join(GERMAN[:-1]), retranslate=True) == whole
    assert domains(GERMAN[-1:], retranslate=True) != whole


def test_a_corrected_pair_holds_from_the_next_request(stocked):
    client = stocked.client
    with pytest.raises(NotFound):
        client.translate("Die Maus.", "de-en", memory="shop")
    for target in ("First.", "Second."):
        client.add_to_memory("shop", {"Die  Maus.": target}, ("de-AT", "en"))
        assert client.translate(["Die Maus.", ""], "de-en", memory="shop") == [target, ""]
    assert client.translate("Die Maus.", "de-en") != "Second."
    listed = stocked.http.get("/v1/memories/shop", params={"src_lang": "de", "tgt_lang": "en"})
    assert listed.json() == [{"source": "Die  Maus.", "target": "Second."}]
    with pytest.raises(InputError):
        client.add_to_memory("shop", {"Die Maus.": " "}, ("de", "en"))
    assert stocked.http.delete("/v1/memories/shop").json()[0]["pairs"] == 1
    assert stocked.http.delete("/v1/memories/shop").status_code == 404


def test_libretranslate_takes_forms_and_json(stocked, anonymous):
    expected = stocked.client.translate(GERMAN[0], "de-en", atlas="web")
    fields = {"q": GERMAN[0], "source": "de", "target": "en", "api_key": stocked.token}
    for body in (
        {"data": fields},
        {"json": fields},
        {"files": {k: (None, v) for k, v in fields.items()}},
    ):
        assert anonymous.post("/translate", **body).json() == {"translatedText": expected}
    changes = {"q": [f"<p>{GERMAN[0]}</p>"], "source": "auto", "format": "html"}
    answer = anonymous.post("/translate", json=fields | changes).json()
    assert answer["translatedText"] == [f"<p>{expected}</p>"]
    assert answer["detectedLanguage"][0]["language"] == "de"
    others = anonymous.post("/translate", json=fields | {"alternatives": 2}).json()["alternatives"]
    assert len(set(others) - {expected}) == 2
    assert anonymous.post("/detect", data=fields).json()[0]["language"] == "de"
    assert anonymous.get("/languages").json() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]


def test_a_libretranslate_suggestion_is_used_at_once(stocked, anonymous):
    fields = {"q": "Ein Vorschlag.", "source": "de", "target": "en", "api_key": stocked.token}
    assert anonymous.post("/suggest", data=fields | {"s": "A hint."}).json() == {"success": True}
    assert anonymous.post("/translate", data=fields).json() == {"translatedText": "A hint."}
    stocked.http.delete("/v1/memories/de-en")


def test_libretranslate_needs_the_token_and_leaves_the_page_as_it_was(stocked, anonymous):
    fields = {"q": "Haus", "s": "x", "source": "de", "target": "en"}
    for path in ("/translate", "/detect", "/suggest"):
        for key in ({}, {"api_key": "wrong"}):
            answer = anonymous.post(path, data=fields | key)
            assert (answer.status_code, [*answer.json()]) == (403, ["error"])
    assert anonymous.post("/translate", content=b"q=" + b"a" * (1 << 20)).status_code == 413
    for wrong in ({"target": "fr"}, {"q": None}, {"format": "pdf"}, {"system": ""}):
        answer = anonymous.post("/translate", json=fields | {"api_key": stocked.token} | wrong)
        assert (answer.status_code, [*answer.json()]) == (400, ["error"])
    assert anonymous.options("/translate").headers["access-control-allow-origin"] == "*"
    assert anonymous.get("/translate").status_code == 401
    assert "<html" in stocked.http.get("/translate").text
