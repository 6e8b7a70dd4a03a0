"""The pages, in Chromium."""

import random
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.api.server.browsing import assert_fits_a_phone, log_in
from tests.tasks.example import gate_runs
from topoglot.errors import InputError
from topoglot_api.server.pages import graph
from topoglot_storage import catalog
from topoglot_storage.records import TaskRecord

MARKUP = "<img src=x onerror=alert(1)>"


def test_logging_in_and_out(page, server):
    page.goto(server.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not the token")).to_be_visible()
    log_in(page, server, "/models")
    expect(page.get_by_text("There are no models")).to_be_visible()
    page.goto(f"{server.url}/jobs/123")
    expect(page.get_by_text("there is no job '123'")).to_be_visible()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_job_is_followed_cancelled_and_retried(page, server, gate):
    log_in(page, server, "/jobs")
    job = server.client.submit("words", texts=["a.txt", "b.txt"], gate=str(gate), name="web")
    page.get_by_role("link", name=job.id).click()
    gate_runs(1)
    rows = page.locator(".graph tbody tr")
    expect(rows).to_contain_text(["2 done", "1 done", "1 running"])
    expect(rows.last).to_contain_text("50%")
    expect(page.locator(".graph path")).to_have_count(2)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    gate.unlink()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("link", name="web@1")).to_be_visible()


def test_a_failed_job_shows_its_cause_and_names_stay_text(page, server):
    Path(MARKUP).write_text("!refuse")
    job = server.client.submit("words", texts=[MARKUP])
    with pytest.raises(InputError):
        job.wait()
    log_in(page, server, f"/jobs/{job.id}")
    expect(page.locator("main .problem")).to_contain_text(f"{MARKUP}:1: this line is refused")
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("alert")).to_contain_text("submit the job anew")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#failures")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_a_version_is_made_current(page, server):
    for text in ("a.txt", "b.txt"):
        server.client.submit("words", texts=[text], name="web").wait()
    log_in(page, server, "/models")
    page.get_by_role("button", name="Make current").click()
    expect(page.locator("li", has_text="web@1").locator(".badge")).to_have_text("current")
    assert server.client.models.get("web").version == 1


def test_a_report_runs_its_script_but_not_as_the_servers_own_page(page, stocked):
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    log_in(page, stocked, "/models")
    page.locator("#web").get_by_role("link", name="Report").click()
    name = stocked.client.models.get("web").summary["clusters"][0]["name"]
    expect(page.locator("body")).to_contain_text(name)
    assert page.evaluate("window.origin") == "null" and not complaints


def test_a_served_report_saves_its_figures(page, stocked):
    log_in(page, stocked, "/reports/web")
    for format_, start in (("SVG", b"<"), ("PNG", b"\x89PNG")):
        with page.expect_download() as download:
            page.get_by_role("button", name=format_).first.click()
        assert download.value.path().read_bytes().startswith(start)


def test_a_double_click_on_cancel_does_not_restart_the_job(page, server, gate):
    job = server.client.submit("words", texts=["a.txt"], gate=str(gate))
    log_in(page, server, f"/jobs/{job.id}")
    box = page.get_by_role("button", name="Cancel").bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator("h1")).to_contain_text("cancelled")
        page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    assert "retried" not in [event.message for event in server.client.jobs.events(job.id)]
    gate.unlink()
    job.retry()
    expect(page.locator("h1")).to_contain_text("done")


def test_a_page_says_when_the_server_is_down_and_recovers(page, server):
    log_in(page, server, "/models")
    page.route("**/models", lambda route: route.abort())
    expect(page.get_by_role("status")).to_contain_text("cannot be reached. This page shows the")
    assert_fits_a_phone(page, "outage")
    server.client.submit("words", texts=["a.txt"], name="web").wait()
    page.unroute("**/models")
    expect(page.get_by_text("web@1")).to_be_visible()
    expect(page.get_by_role("status")).to_be_hidden()


def test_an_objection_has_its_own_line_and_an_error_is_in_view(page, server):
    result = server.client.jobs.get(server.client.submit("words", texts=["a.txt"]).wait().job_id)
    backend, verdict = server.service.backend, "the perplexity of held-out text rose by a lot " * 3
    with backend.database.write() as connection:
        for number in range(30):
            summary = {"promote": False, "verdict": verdict} if number == 29 else {}
            place = {"key": result.result["key"], "member": str(number), "summary": summary}
            backend.names.register(connection, "web", "atlas", **place)
    log_in(page, server, "/models")
    objection, date = page.get_by_text("Not promoted"), page.locator("time").first
    assert objection.bounding_box()["y"] >= date.bounding_box()["y"] + date.bounding_box()["height"]
    page.route("**/models", lambda route: route.abort())  # The page keeps the removed version.
    server.client.models.remove("web@1")
    page.get_by_role("button", name="Make current").last.click()
    expect(page.get_by_role("alert")).to_contain_text("web@1")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert_fits_a_phone(page, "models-many")


def test_a_result_can_be_downloaded_until_it_is_freed(page, server, monkeypatch):
    job = server.client.submit("words", texts=["a.txt"])
    job.wait()
    log_in(page, server, f"/jobs/{job.id}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == f"job-{job.id}.zip"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.read(f"job-{job.id}/top.txt") == b"the\nbank"
    upload = server.http.get(f"/v1/downloads/{server.client.upload('b.txt')}")
    assert upload.text == "the mouse\n" and "b.txt" in upload.headers["content-disposition"]
    monkeypatch.setattr(catalog, "GRACE_S", 0.0)
    server.client.gc()
    expect(page.get_by_text("no longer stored")).to_be_visible()
    expect(page.locator("a.button")).to_have_count(0)


def test_the_overview_of_a_server_without_workers(page, serve, gate, tmp_path):
    Path("crawl").mkdir()
    server = serve([tmp_path])
    server.client.schedules.add("news", cron="0 3 1 1 *", crawl=[f"file://{tmp_path}/crawl"])
    log_in(page, server, "/overview")
    server.client.submit("words", texts=["a.txt"], gate=str(gate))
    expect(page.locator("#workers")).to_contain_text("example.report 50%")
    server.client.schedules.pause("news")
    expect(page.locator("#schedules")).to_contain_text("news paused")
    expect(page.get_by_role("link", name="Flower")).to_have_count(0)
    assert_fits_a_phone(page, "overview-embedded")


@pytest.mark.parametrize("path", ["/jobs", "/models"])
def test_lists_fit_a_phone(page, stocked, path):
    log_in(page, stocked, path)
    assert_fits_a_phone(page, path[1:])
    page.locator("a:has(code)").last.click()
    expect(page.locator(".graph")).to_be_visible()
    assert_fits_a_phone(page, f"job-from-{path[1:]}")


@pytest.mark.parametrize("seed", range(5))
def test_folding_a_graph_keeps_every_task_and_every_dependency(seed):
    rng = random.Random(seed)
    same = dict.fromkeys(("key", "worker", "summary", "started_at", "finished_at"))
    same |= {"queue": "cpu", "state": "done", "reused": False, "attempt": 1, "progress": 0.0}
    tasks = [
        TaskRecord(id=i, name=rng.choice("abc"), needs=rng.sample(range(i), min(i, 2)), **same)
        for i in range(40)
    ]
    steps = graph.steps_of(tasks)
    row_of = {task.id: row for row, step in enumerate(steps) for task in step.tasks}
    reached = []
    for step in steps:
        reached.append(set(step.needs).union(*(reached[row] for row in step.needs)))
    assert all(row_of[need] in reached[row_of[task.id]] for task in tasks for need in task.needs)
    assert len(graph.draw(steps).paths) == sum(len(step.needs) for step in steps)
