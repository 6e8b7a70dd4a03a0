"""The main job gives the same files through the client, on workers, as it does embedded."""

import os
import re

import httpx

from tests.servers import free_port
from tests.waiting import wait_until
from topoglot.folders import files_under
from topoglot_api import Client
from topoglot_api.commands.demo import EXAMPLE
from topoglot_storage.records import PLAN
from topoglot_tasks.translate.spec import TranslateSpec

TOKEN = "a-token-for-this-test"
CRAWL, TRAIN = EXAMPLE / "crawl.jsonl", (EXAMPLE / "train.de", EXAMPLE / "train.en")
DEV, TEXT = (EXAMPLE / "dev" / "park.de", EXAMPLE / "dev" / "park.en"), EXAMPLE / "test" / "park.de"


def run_embedded(topoglot, run_job, folder):
    tuning = ("--src", DEV[0], "--tgt", DEV[1], "--rounds", 2)
    for command in [
        ("build", CRAWL, "--name", "web", "--out", folder / "a"),
        ("train", "--src", TRAIN[0], "--tgt", TRAIN[1], "--name", "de-en"),
        ("tune", "de-en", "--atlas", "web", *tuning, "--out", folder / "s"),
    ]:
        assert topoglot(*command, "--json").json["job"]
    run_job(TranslateSpec, system=folder / "s", atlas="web", files=[TEXT], out=folder / "english")


def run_through(client, folder):
    building = client.build(CRAWL, name="web", ranks=2)
    trained, atlas = client.train(*TRAIN, name="de-en").wait(), building.wait()
    tuned = client.tune("de-en", *DEV, atlas="web", settings={"rounds": 2}, name="de-en").wait()
    english = client.submit("translate", system=tuned, atlas=atlas, files=[TEXT]).wait()
    for result, name in ((atlas, "a"), (tuned, "s"), (english, "english")):
        client.download(result, folder / name)
    return [result.job_id for result in (atlas, trained, tuned, english)]


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_under(folder)}


def test_two_workers_and_two_ranks_equal_the_embedded_run(
    topoglot, run_job, tmp_path, request, monkeypatch
):
    run_embedded(topoglot, run_job, tmp_path / "embedded")
    embedded = contents(tmp_path / "embedded")
    assert {"a/model.lm", "a/assignments.tsv", "a/map.bin"} <= embedded.keys()
    assert re.search(rb"\bmouse\b", embedded["english"])

    cluster = request.getfixturevalue("cluster")
    monkeypatch.setenv("TOPOGLOT_TOKEN", TOKEN)
    api_port, flower_port = free_port(), free_port()
    cluster.start("flower", "--port", flower_port, ready_text="Flower is at")
    server = cluster.start("serve", "--port", api_port, ready_text="The server is at")
    workers = [cluster.worker(), cluster.worker()]
    with Client(f"http://127.0.0.1:{api_port}") as client:
        jobs = run_through(client, tmp_path / "distributed")
        tasks = [task for job in jobs for task in client.jobs.tasks(job) if task.name != PLAN]
        warm = client.translate(TEXT.read_text().splitlines(), system="de-en", atlas="web")
        status = client.status()

    distributed = contents(tmp_path / "distributed")
    assert distributed.keys() == embedded.keys()
    assert [name for name in embedded if distributed[name] != embedded[name]] == []
    assert warm == embedded["english"].decode().splitlines()
    assert {task.name for task in tasks if task.queue == "mpi"} == {"maps.train_map"}
    assert all(" is done" in worker.output() for worker in workers)

    def missing_in_flower():
        address = f"http://127.0.0.1:{flower_port}/api/tasks?state=SUCCESS"
        shown = httpx.get(address, auth=("topoglot", TOKEN)).json().values()
        seen = {(each["name"], int(each["uuid"].split("-")[1])) for each in shown}
        return {(task.name, task.id) for task in tasks if not task.reused} - seen

    wait_until(lambda: not missing_in_flower(), 30, missing_in_flower)
    assert not status.embedded and all(check["status"] != "failed" for check in status.checks)
    secrets = [TOKEN, os.environ["AWS_SECRET_ACCESS_KEY"], cluster.backend.database.url.password]
    secrets.append(httpx.URL(cluster.backend.settings.broker_url).password)
    assert not any(secret in f"{status}{server.output()}" for secret in secrets)
