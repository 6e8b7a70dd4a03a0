"""The translation page, in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.api.server.browsing import assert_fits_a_phone, log_in
from tests.api.server.conftest import running_server
from topoglot_api.example import EXAMPLE

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def odd_atlases(stocked, tmp_path):
    """Adds an atlas that claims to be French, and an English one that is tokenised otherwise."""
    original = stocked.client.download("web", tmp_path / "web")
    changes = {"a-french": {"language": "fr"}, "z-cased": {"lowercase": False}}
    for name, change in changes.items():
        path = shutil.copytree(original, tmp_path / name) / "atlas.json"
        manifest = json.loads(path.read_text())
        manifest["tokenizer"] |= change
        path.unlink()
        path.write_text(json.dumps(manifest))
        stocked.client.register(name, path.parent)
    yield
    for name in changes:
        stocked.client.models.remove(name)


def test_the_translation_box_shows_the_domains(page, stocked):
    german = (EXAMPLE / "test" / "park.de").read_text() + MARKUP
    answer = stocked.client.translate_documents([german], "de-en", "web", adapt="nearest")
    domains = answer.documents[0].passages[0].domains
    log_in(page, stocked, "/translate")
    page.get_by_label("System").select_option("de-en")
    page.get_by_label("Atlas").select_option("web")
    page.get_by_label("Adaptation").select_option("nearest")
    expect(page.locator("#mode")).to_contain_text("the one domain of the atlas")
    page.get_by_label("Text").fill(german)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".output").last).to_contain_text(MARKUP)
    assert "\n".join(page.locator(".output").all_text_contents()) == answer.documents[0].text
    expect(page.locator(".domain").first).to_contain_text(
        answer.clusters[max(domains, key=domains.get)]
    )
    page.get_by_label("Adaptation").select_option("total")
    page.get_by_role("button", name="Translate").click()
    expect(page.locator(".domain").first).to_contain_text("General model")


def test_only_choices_that_fit_are_offered_and_errors_are_plain(page, stocked, odd_atlases):
    log_in(page, stocked, "/translate")
    page.get_by_label("System").select_option(label="de-en (German → English)")
    atlas = page.get_by_label("Atlas")
    expect(atlas.locator("option:checked")).to_contain_text("(English)")
    expect(atlas.locator("option", has_text="a-french (French)")).to_be_disabled()
    atlas.select_option("")
    expect(page.get_by_label("Adaptation").locator("[value=total]")).to_be_disabled()
    atlas.select_option("z-cased")
    page.get_by_label("Text").fill("Die Bank ist neu.")
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_role("alert")).to_contain_text("z-cased@1: the system's output is")
    assert not {"/", "--"} & set(page.get_by_role("alert").inner_text())


def test_the_form_survives_an_expired_login_but_not_logging_out(page, stocked):
    log_in(page, stocked, "/translate")
    page.get_by_label("Adaptation").select_option("nearest")
    page.get_by_label("Text").fill("Ein langer Text.")
    for expected in ("Ein langer Text.", ""):
        if expected:
            page.context.clear_cookies()
        else:
            page.get_by_role("button", name="Log out").click()
        page.get_by_label("Token").fill(stocked.token)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Adaptation")).to_have_value("nearest" if expected else "mix")
        expect(page.get_by_label("Text")).to_have_value(expected)


def test_one_click_leads_from_an_empty_server_to_a_translation(page, tmp_path):
    with running_server(tmp_path) as server:
        onlooker = page.context.new_page()
        log_in(page, server, "/jobs")
        onlooker.goto(f"{server.url}/translate")
        assert_fits_a_phone(onlooker, "translate-empty")
        page.get_by_role("button", name="Load the example").click()
        expect(page).to_have_url(f"{server.url}/translate?example=1")
        assert server.http.post("/example").json() == {"jobs": []}
        assert_fits_a_phone(page, "translate-loading")
        expect(page.locator("#translation")).to_contain_text("The bench is new.", timeout=600_000)
        assert_fits_a_phone(page, "translate")
        expect(onlooker.get_by_label("System")).to_have_value("example-de-en")
        expect(onlooker.get_by_label("Atlas")).to_have_value("example-en")
        expect(onlooker.get_by_label("Adaptation")).to_have_value("mix")


def test_the_demo_leaves_its_models_on_the_server(page, serve, topoglot):
    server = serve()
    assert f"{server.url}/translate?example=1" in topoglot("demo").out
    log_in(page, server, "/translate")
    expect(page.get_by_label("System")).to_have_value("example-de-en")
    expect(page.get_by_label("Atlas")).to_have_value("example-en")
