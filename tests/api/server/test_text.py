"""Translating, routing and scoring on warm models."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.waiting import wait_until
from topoglot import Atlas, Translator, runtime
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot_api.commands.demo import EXAMPLE
from topoglot_api.server.routes import text
from topoglot_storage.errors import Unavailable

PARK = EXAMPLE / "test" / "park.de"
GERMAN = PARK.read_text().splitlines()
ENGLISH = PARK.with_suffix(".en").read_text().splitlines()


@pytest.fixture(scope="module")
def copies(stocked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    return [stocked.client.download(name, folder / name) for name in ("de-en", "web")]


@pytest.fixture
def remote(stocked, topoglot, monkeypatch):
    monkeypatch.setenv("TOPOGLOT_TOKEN", stocked.token)
    return lambda *arguments, **options: topoglot(*arguments, "--server", stocked.url, **options)


@pytest.fixture
def held(monkeypatch):
    """Holds up the translation of the text `Halt` until `release` is set."""
    events = SimpleNamespace(entered=threading.Event(), release=threading.Event())
    translate = text._translate

    def slowly(selector, texts, *rest):
        if texts == ["Halt"]:
            events.entered.set()
            wait_until(lambda: runtime.checkpoint() or events.release.is_set())
        return translate(selector, texts, *rest)

    monkeypatch.setattr(text, "_translate", slowly)
    yield events
    events.release.set()


def test_translations_equal_the_librarys_for_many_clients_at_once(stocked, copies):
    translator = Translator.load(*copies)
    requests = [(GERMAN[:count], mode) for count in range(1, 9) for mode in ("none", "total", None)]

    def translate(request):
        return stocked.client.translate(request[0], system="de-en", atlas="web", adapt=request[1])

    with ThreadPoolExecutor(16) as threads:
        found = list(threads.map(translate, requests))
    assert found == [translator.translate(lines, adapt=mode) for lines, mode in requests]


def test_there_is_one_line_out_for_each_line_in(stocked):
    lines = ["", "Die Maus\nreagiert nicht.", "a\u2028b\r", " ", ""]
    assert len(stocked.client.translate(lines, "de-en")) == len(lines)
    assert stocked.client.translate([], "de-en") == []
    assert stocked.client.translate("", "de-en", atlas="web") == ""
    assert stocked.client.translate_documents([], "de-en").documents == []


def test_a_translation_names_its_models_and_domains(stocked):
    found = stocked.client.translate_documents(
        ["\n".join(GERMAN), "Maus"],
        "de-en",
        "web",
        adapt="nearest",
        n_best=3,
        scores=True,
        alignments=True,
    )
    assert (found.system, found.atlas) == ("de-en@1", "web@1")
    park, word = found.documents
    domains = park.passages[0].domains
    [routed] = stocked.client.route([" ".join(ENGLISH)], "web").documents
    assert found.clusters[max(domains, key=domains.get)] == routed.name
    assert len(park.scores) == len(GERMAN) and word.alignments == [[(0, 0)]]
    assert park.n_best[0][0].text == park.text.split("\n")[0]


def test_a_request_and_a_command_translate_with_the_same_settings(
    stocked, topoglot, copies, monkeypatch
):
    seen, translate_window = [], Translator.translate_window

    def spy(translator, lines, settings, context):
        seen.append(settings)
        return translate_window(translator, lines, settings, context)

    monkeypatch.setattr(Translator, "translate_window", spy)
    client, sample = stocked.client, EXAMPLE / "test" / "finance.en"
    options = {"copy_unknown": True, "choose": "bayes", "sample": client.upload(sample)}
    [found] = client.translate_documents(["\n".join(GERMAN)], "de-en", "web", **options).documents
    flags = "--copy-unknown", "--choose", "bayes", "--sample", sample, "--json"
    [expected] = topoglot("translate", copies[0], PARK, "--atlas", copies[1], *flags).json[
        "documents"
    ]
    assert seen == [TranslationSettings(copy_unknown=True, choose="bayes")] * 2
    [plain] = client.translate_documents(["\n".join(GERMAN)], "de-en", "web").documents
    assert found.passages[0].domains == expected["passages"][0]["domains"]
    assert found.passages[0].domains != plain.passages[0].domains


def test_commands_give_the_same_on_the_server(remote, topoglot, copies):
    system, atlas = copies
    here = topoglot("translate", system, PARK, "--atlas", atlas, "--scores")
    assert remote("translate", "de-en", PARK, "--atlas", "web", "--scores").out == here.out != ""
    assert (
        remote("translate", system, "--atlas", atlas, "--scores", stdin=PARK.read_text()).out
        == here.out
    )
    documents = EXAMPLE / "crawl.jsonl"
    routes = remote("route", "web", documents).out
    assert routes == topoglot("route", atlas, documents).out and len(routes.splitlines()) == 100
    assert json.loads(routes.splitlines()[0])["cluster"]


def test_route_reports_the_records_that_it_skips(topoglot, copies, tmp_path):
    (path := tmp_path / "a.jsonl").write_text(
        '{"text": "A tree."}\n{"text": \n{"text": "A bank."}\n'
    )
    assert topoglot("route", copies[1], path).code == 2
    done = topoglot("route", copies[1], path, "--skip-bad")
    assert len(done.out.splitlines()) == 2 and "Skipped 1 record" in done.err


def test_a_command_that_is_no_job_fetches_the_servers_model(remote, topoglot, copies, tmp_path):
    (lists := tmp_path / "n-best").write_text(
        topoglot("translate", copies[0], PARK, "--n-best", 3).out
    )
    assert remote("rescore", "web", lists).out == topoglot("rescore", copies[1], lists).out != ""


def test_scores_are_those_of_the_model(stocked, copies):
    model, lines = Atlas.load(copies[1]).mixture, [*ENGLISH, "", "xyzzy"]
    found = stocked.client.score(lines, "web")
    each = [model.token_log10_probs(model.tokenizer.encode([line])).sum() for line in lines]
    assert found.log10_probs == pytest.approx(each, rel=1e-5)
    assert found.perplexity == pytest.approx(10 ** (-sum(each) / found.tokens), rel=1e-5)
    assert found.oov >= 1 and found.perplexity_without_oov < found.perplexity


def test_a_language_model_is_built_and_scored_on_the_server(stocked, remote, topoglot, tmp_path):
    assert remote("lm", "build", EXAMPLE / "train.en", "--out", tmp_path / "m.arpa").code == 0
    expected = topoglot("lm", "score", tmp_path / "m.arpa", PARK.with_suffix(".en"), "--json").json
    found = stocked.client.score(ENGLISH, stocked.client.upload(tmp_path / "m.arpa", model=True))
    assert (found.perplexity, found.oov) == (pytest.approx(expected["perplexity"]), expected["oov"])
    with pytest.raises(InputError, match="nothing says how"):
        stocked.client.score(ENGLISH, stocked.client.upload(tmp_path / "m.arpa"))


def test_a_model_that_is_already_made_gets_a_name(stocked, remote, topoglot, copies):
    for command in (topoglot, remote):
        assert command("models", "add", "mine", copies[0]).out == "mine now means mine@1.\n"
        assert command("models", "add", "mine", "mine@1", "--json").json["version"] == 1
        assert command("translate", "mine", stdin="Maus").out.lower() == "mouse\n"
        assert "another kind of model" in command("models", "add", "mine", copies[1]).err
        for other in (PARK, PARK.parent):
            assert f"{other}: this is neither" in command("models", "add", "x", other).err
        assert command("models", "remove", "mine").code == 0


def test_a_moses_ini_works_from_the_client_but_its_paths_are_never_opened_there(
    stocked, remote, topoglot, copies, tmp_path
):
    ini = topoglot("export-moses", copies[0], "--out", tmp_path / "moses", "--json").json["ini"]
    expected = topoglot("translate", ini, stdin="die maus").out
    assert remote("translate", ini, stdin="die maus").out == expected == "the mouse\n"

    client, text = stocked.client, Path(ini).read_text()
    Path(ini).write_text(re.sub(r"path=(?!/)", f"path={tmp_path}/moses/", text))
    assert topoglot("translate", ini, stdin="die maus").out == expected
    sent = client.upload(ini)
    for attempt in (
        lambda: client.translate("die maus", sent),
        lambda: client.submit("translate", system=sent, files=[PARK]).wait(),
        lambda: client.tune(sent, PARK, PARK).wait(),
        lambda: client.submit("import", ini=sent, files=[PARK] * 3).wait(),
    ):
        with pytest.raises(InputError):
            attempt()


def test_a_request_keeps_its_version_and_a_rollback_is_immediate(stocked, held):
    client = stocked.client
    for clusters in (2, 3):
        client.build(EXAMPLE / "crawl.jsonl", name="moving", clusters={"clusters": clusters}).wait()
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(client.translate_documents, ["Halt"], "de-en", "moving")
        assert held.entered.wait(120)
        client.models.rollback("moving")
        after = client.translate_documents(["Maus"], "de-en", "moving")
        [removed] = client.models.remove("moving@2")
        stocked.service.backend.store.delete(removed.key)
        held.release.set()
        before = running.result()
    assert (before.atlas, len(before.clusters)) == ("moving@2", 3)
    assert (after.atlas, len(after.clusters)) == ("moving@1", 2)
    client.models.remove("moving")


def test_waiting_and_computing_are_bounded(stocked, held, monkeypatch):
    limits = replace(stocked.service.limits, waiting_requests=1, request_seconds=1)
    stocked.client.translate("Maus", "de-en")
    monkeypatch.setattr(stocked.service.executor, "_limits", limits)
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(stocked.client.translate, "Halt", "de-en")
        assert held.entered.wait(120)
        with pytest.raises(Unavailable, match="waiting already"):
            stocked.client.translate("Maus", "de-en")
        with pytest.raises(InputError, match="took more than 1 s"):
            running.result()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"system": "web"}, "web@1 is another kind of model"),
        ({"system": "nothing"}, "no model is named"),
        ({"system": "/etc"}, "no model is named"),
        ({"adapt": "total"}, "needs an atlas"),
        ({"pop_limit": 10**6}, "pop_limit: should be less than"),
        ({"text": "Maus " * 30_000}, "takes 100,000 at once"),
        ({"text": "\ud800"}, "cannot be sent as JSON"),
    ],
)
def test_a_wrong_request_gets_its_cause(stocked, options, message):
    with pytest.raises(InputError, match=message):
        stocked.client.translate(**{"text": "Maus", "system": "de-en"} | options)


def test_an_upload_that_is_no_model_is_refused_by_its_reference(stocked):
    reference = stocked.client.upload(EXAMPLE / "test")
    with pytest.raises(InputError, match=f"^{reference}: this is not a topoglot system"):
        stocked.client.translate("Maus", reference)
