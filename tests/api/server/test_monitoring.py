"""The pages and Flower in Chromium, over real workers, Redis, PostgreSQL and S3."""

import os
import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.api.server.browsing import assert_fits_a_phone, log_in
from tests.cluster import Cluster, settings_for
from tests.servers import free_port
from tests.tasks.example import WordsSpec, gate_runs
from tests.waiting import wait_until
from topoglot_worker.broker import COLLECT_TASK

TOKEN = "a-token-for-this-test"
FLOWER_STATES = {
    "running": "STARTED",
    "done": "SUCCESS",
    "failed": "FAILURE",
    "cancelled": "REVOKED",
}


@pytest.fixture(scope="module")
def site(redis, postgres, seaweed, tmp_path_factory):
    """One service with its pages and Flower. Each test starts the workers that it needs."""
    folder, ports = tmp_path_factory.mktemp("site"), (free_port(), free_port())
    url, flower_url = (f"http://127.0.0.1:{port}" for port in ports)
    ours = {"TOKEN": TOKEN, "LEASE_SECONDS": "5", "MAX_ATTEMPTS": "2", "HOME": str(folder / "home")}
    ours |= {"PAGES_URL": url, "FLOWER_URL": flower_url, "ROOTS": str(folder.parent)}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings_for(redis, postgres, seaweed).items():
            patch.setenv(name, value)
        for name, value in ours.items():
            patch.setenv(f"TOPOGLOT_{name}", value)
        with (
            Cluster(folder) as cluster,
            httpx.Client(base_url=flower_url, auth=("topoglot", TOKEN), trust_env=False) as api,
        ):
            cluster.start("serve", "--port", ports[0], ready_text="The server is at")
            flower = cluster.start("flower", "--port", ports[1], ready_text="Flower is at")
            yield SimpleNamespace(
                cluster=cluster, url=url, token=TOKEN, flower=flower, flower_url=flower_url, api=api
            )


@pytest.fixture
def tab(site, browser):
    """A tab that is logged in to both the pages and Flower."""
    faults = []
    login = {"username": "topoglot", "password": TOKEN, "origin": site.flower_url}
    with browser.new_context(http_credentials=login) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        log_in(page, site, "/overview")
        yield page
    assert not faults


@pytest.fixture
def start_worker(site):
    """`start_worker(*arguments)` returns the process and the name of a worker for this test."""
    table, started = site.cluster.dispatcher.table, []

    def start(*arguments):
        before = {worker.id for worker in table.workers()}
        process = site.cluster.worker(*arguments)
        [worker] = wait_until(lambda: [each for each in table.workers() if each.id not in before])
        started.append((process, worker))
        return process, worker.name

    yield start
    for process, worker in started:
        process.kill()
        table.check_out(worker.id)


def queue_row(page, queue):
    return page.get_by_role("row").filter(has=page.get_by_role("cell", name=queue, exact=True))


def flower_worker(site, name):
    workers = site.api.get("/workers?json=1").json()["data"]
    return next(((w["status"], w["active"]) for w in workers if name in w["hostname"]), None)


def assert_shown_as_stored(site, page, job_id):
    """Flower and the job's page come to show each task in the state that the database has."""
    jobs = site.cluster.jobs

    def differences():
        stored = {
            (f"{job_id}-{t.id}", FLOWER_STATES.get(t.state, "RETRY"), f"topoglot@{t.worker}")
            for t in jobs.tasks(job_id)
            if t.attempt
        }
        tasks = site.api.get("/api/tasks").json().items()
        return stored ^ {(id_, t["state"], t["worker"]) for id_, t in tasks if job_id in id_}

    wait_until(lambda: not differences(), 30, differences)
    page.goto(f"{site.url}/jobs/{job_id}")
    expect(page.locator("h1 .badge")).to_have_text(jobs.get(job_id).state)
    shown = Counter()
    for count, state in map(str.split, page.locator(".graph .badge").all_text_contents()):
        shown[state] += int(count)
    assert shown == jobs.progress(job_id).tasks


def test_the_whole_backlog_shows_with_the_queue_that_no_worker_takes(
    site, tab, start_worker, words
):
    _, name = start_worker("--queues", "decode")
    for number in range(100):
        Path(str(number)).mkdir()
        Path(f"{number}/same.txt").write_text("the same file is stored only once")
    job_id = site.cluster.submit(WordsSpec, texts=["*/same.txt"])
    counts = ["cpu", "100", "0", "1", "none"]
    expect(queue_row(tab, "cpu").get_by_role("cell")).to_have_text([*counts, "0"])
    expect(tab.locator("#workers li")).to_contain_text([f"{name} idle"])
    assert_fits_a_phone(tab, "overview-backlog")
    tab.get_by_role("link", name=name).click()
    expect(tab.locator("main")).to_contain_text(name)
    tab.get_by_role("link", name="Broker").click()
    expect(queue_row(tab, "cpu").get_by_role("cell")).to_have_text(counts)
    assert_fits_a_phone(tab, "flower-broker")
    lengths = site.api.get("/api/queues/length").json()["active_queues"]
    assert {queue["name"]: queue["messages"] for queue in lengths}["cpu"] == 100

    tab.get_by_role("link", name="Jobs").click()
    tab.get_by_role("link", name=job_id).click()
    expect(tab.get_by_text("no worker takes cpu tasks")).to_be_visible()
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("h1")).to_contain_text("cancelled")
    tab.get_by_role("link", name="Overview", exact=True).click()
    expect(queue_row(tab, "cpu").get_by_role("cell").nth(1)).to_have_text("0")


def test_clicks_lead_from_a_failure_to_its_cause_and_a_retry_reads_the_mended_file(
    site, tab, start_worker, words, tmp_path
):
    _, name = start_worker()
    Path("b.txt").write_text("!raise")
    crashed = site.cluster.submit(WordsSpec, texts=["b.txt"])
    Path("a.txt").write_text("fine\n!refuse")
    refused = httpx.post(
        f"{site.url}/v1/jobs/words",
        json={"texts": [f"file://{tmp_path}/a.txt"]},
        headers={"Authorization": f"Bearer {TOKEN}"},
        trust_env=False,
    ).json()["id"]
    for job_id in (crashed, refused):
        wait_until(lambda job_id=job_id: site.cluster.ended(job_id))
        assert_shown_as_stored(site, tab, job_id)

    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#failures")).to_contain_text("a.txt:2: this line is refused")
    assert_fits_a_phone(tab, "overview-failures")
    tab.get_by_role("link", name=crashed).click()
    expect(tab.get_by_text(f"on the worker {name}")).to_be_visible()
    assert_fits_a_phone(tab, "job-crashed")
    tab.get_by_role("link", name="See it in Flower").click()
    expect(tab.locator("main")).to_contain_text('raise KeyError("a bug")')
    expect(tab.locator("main")).to_contain_text(name)
    assert_fits_a_phone(tab, "flower-task")

    tab.get_by_role("link", name="Tasks", exact=True).click()
    tab.get_by_role("button", name="Failed").click()
    expect(tab.locator("#tasks-table tbody tr")).to_have_count(2)
    expect(tab.get_by_role("row", name=crashed)).to_contain_text("KeyError: 'a bug'")
    row = tab.get_by_role("row", name=refused)
    expect(row).to_contain_text("a.txt:2: this line is refused")
    assert_fits_a_phone(tab, "flower-tasks")
    row.get_by_role("link", name=refused).click()
    tab.get_by_role("link", name="This task's job").click()
    Path("a.txt").write_text("mended")
    tab.get_by_role("button", name="Retry").click()
    expect(tab.locator("h1")).to_contain_text("done")
    assert site.cluster.jobs.get(refused).result["summary"]["top"] == ["mended"]

    collecting = site.cluster.dispatcher.app.send_task(COLLECT_TASK, args=(3600,)).id
    wait_until(lambda: collecting in site.api.get("/api/tasks?state=SUCCESS").json(), 30)


def test_what_is_shown_is_true_after_a_cancel_a_drain_a_kill_and_a_restart(
    site, tab, start_worker, gate
):
    cluster = site.cluster
    first, first_name = start_worker()
    cancelled = cluster.submit(WordsSpec, texts=["a.txt"], gate=str(gate))
    gate_runs(1)
    assert_shown_as_stored(site, tab, cancelled)
    tab.get_by_role("button", name="Cancel").click()
    wait_until(lambda: "example.report was stopped" in first.output())
    assert_shown_as_stored(site, tab, cancelled)

    killed = cluster.submit(WordsSpec, texts=["b.txt"], gate=str(gate))
    gate_runs(2)
    first.process.send_signal(signal.SIGTERM)
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#workers li")).to_contain_text([f"{first_name} draining"])
    expect(tab.locator("#workers li")).to_contain_text(["example.report 50%"])
    assert_fits_a_phone(tab, "overview-draining")
    tab.goto(site.flower_url)
    expect(tab.get_by_role("row", name=first_name[-4:])).to_contain_text("Online")
    assert flower_worker(site, first_name) == (True, 1)
    assert_fits_a_phone(tab, "flower-workers")

    first.kill()
    _, second_name = start_worker()
    gate_runs(3)
    assert_shown_as_stored(site, tab, killed)
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#failures")).to_contain_text(f"the worker {first_name} died")
    os.kill(gate_runs(3)[-1], signal.SIGKILL)  # This time only the task's own process dies.
    assert second_name in wait_until(lambda: cluster.ended(killed)).error["cause"]
    assert_shown_as_stored(site, tab, killed)
    wait_until(lambda: flower_worker(site, first_name) == (False, 0), 30)
    wait_until(lambda: flower_worker(site, second_name) == (True, 0), 30)

    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#failures li").first).to_contain_text(f"the worker {second_name} died")

    site.flower.kill()
    site.flower.start()
    for job_id in (cancelled, killed):
        assert_shown_as_stored(site, tab, job_id)
    tab.get_by_role("link", name="See it in Flower").click()
    expect(tab.locator("main")).to_contain_text(f"the worker {second_name} died")


def test_flower_guards_its_metrics_and_admits_a_broker_that_it_cannot_use(
    site, tab, redis, topoglot, monkeypatch
):
    assert site.api.get("/metrics", auth=None).status_code == 401
    assert "flower_events_total" in site.api.get("/metrics").text
    assert site.api.get("/healthcheck", auth=None).status_code == 200
    redis.kill()
    try:
        assert site.api.get("/healthcheck", auth=None).status_code == 503
        expect(tab.get_by_text("No task can start")).to_be_visible()
    finally:
        redis.start()
    monkeypatch.setenv("TOPOGLOT_BROKER_URL", str(httpx.URL(redis.url).copy_with(password="wrong")))
    refused = topoglot("flower", "--port", free_port())
    assert refused.code == 1 and "check TOPOGLOT_BROKER_URL" in refused.err
