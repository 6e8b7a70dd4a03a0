import shutil

from tests.api.crawls import documents, write
from tests.waiting import wait_until
from topoglot_api.commands.demo import EXAMPLE


def test_an_embedded_server_fires_schedules_within_its_roots(serve, topoglot, tmp_path):
    drop = tmp_path / "root" / "drop"
    drop.mkdir(parents=True)
    shutil.copy(EXAMPLE / "crawl.jsonl", drop)
    schedules = serve([drop.parent]).client.schedules

    def add(prefix):
        return topoglot("schedule", "add", "web", "--cron", "@monthly", "--crawl", prefix)

    for outside in (f"file://{tmp_path}", "s3://bucket/crawls"):
        assert "the server may not read" in add(outside).err
    assert add(f"file://{drop}").code == 0
    assert schedules.pause("web").paused and not schedules.resume("web").paused
    assert topoglot("schedule", "trigger", "web").code == 0
    wait_until(lambda: [run for run in schedules.runs("web") if "running" not in run.outcome], 400)
    assert "promoted web@1" in topoglot("schedule", "list").out
    assert topoglot("schedule", "remove", "web").code == 0 and schedules.all() == []


def test_a_scheduled_run_keeps_a_removed_host_out(serve, topoglot, tmp_path):
    drop = tmp_path / "root" / "drop"
    drop.mkdir(parents=True)
    client = serve([drop.parent]).client
    old, new = (
        documents("art", 40, seed) + documents("car", 5, seed, "cars.example") for seed in (0, 1)
    )
    topoglot("build", write(tmp_path / "old.jsonl", old), "--no-lms", "--name", "web")
    topoglot("build", "--from", "web", "--remove-host", "cars.example", "--name", "web")
    write(drop / "new.jsonl", new)
    topoglot("schedule", "add", "web", "--cron", "@monthly", "--crawl", f"file://{drop}")
    assert topoglot("schedule", "trigger", "web", "--wait").code == 0
    summary = client.models.get("web").summary
    assert (summary["documents"], summary["dropped"]) == (80, {"removed host": 5})
    assert topoglot("bars", "web", "--json").json["hosts"] == ["cars.example"]
    assert "bars cars.example" in topoglot("models", "promote", "web@1").err
