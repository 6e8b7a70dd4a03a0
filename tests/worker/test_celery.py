"""The example job on real Celery workers, Redis, PostgreSQL and S3."""

import os
import signal
from pathlib import Path

import httpx

from tests.servers import free_port
from tests.tasks.example import WordsSpec, gate_runs
from tests.waiting import is_alive, wait_until


def test_commands_run_on_workers_and_show_in_flower(cluster, words, topoglot, monkeypatch):
    token, port = "a-token-for-this-test", free_port()
    monkeypatch.setenv("TOPOGLOT_TOKEN", token)
    flower = cluster.start("flower", "--port", port, ready_text="Flower is at")
    plain, mpi = cluster.worker("--queues", "cpu"), cluster.worker("--queues", "mpi")

    result = words("a.txt", "b.txt", "--ranks", 2, "--out", "r", "--name", "web", "--json").json
    assert (result["ranks"], result["name"]) == (2, "web@1")
    assert Path("r/top.txt").read_text() == "the\nmouse"
    assert "example.count is done" in plain.output() and "example.merge" not in plain.output()
    assert words("-", "--base", "web", "--out", "s", stdin="bank " * 9).out == "bank the\n"
    refused = words("-", "--out", "s", stdin="!refuse")
    assert refused.code == 2
    assert refused.err.endswith("error: <stdin>:1: this line is refused\nfix: remove it\n")

    job = words("b.txt", "--detach").out.strip()
    assert topoglot("jobs", "watch", job, "--out", "t").code == 0
    assert Path("t/top.txt").read_text() == "mouse\nthe"
    checks = topoglot("doctor", "--json").json["checks"]
    assert {check["name"] for check in checks if check["status"] != "ok"} == {
        "workers",
        "schedules",
    }

    assert httpx.get(f"http://127.0.0.1:{port}/api/tasks").status_code == 401
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=("topoglot", token)) as client:

        def shown(state):
            return client.get("/api/tasks", params={"state": state}).json().values()

        [failed] = wait_until(lambda: shown("FAILURE"))
        assert "this line is refused" in failed["exception"]
        counted = [task for task in shown("SUCCESS") if "'a.txt'" in task["kwargs"]]
        assert [(t["name"], t["result"]) for t in counted] == [("example.count", "{'words': 4}")]
        assert result["job"] in counted[0]["args"]
        pages = [client.get(page).text for page in ("/api/workers?refresh=1", "/broker", "/")]
    assert '"mpi"' in pages[0]
    passwords = [cluster.backend.database.url.password, os.environ["AWS_SECRET_ACCESS_KEY"], token]
    passwords.append(httpx.URL(cluster.backend.settings.broker_url).password)
    for text in (*pages, str(checks), plain.output(), mpi.output(), flower.output()):
        assert not any(password in text for password in passwords)


def test_a_job_outlives_a_flushed_broker_a_dead_worker_and_a_frozen_one(cluster, redis, gate):
    job_id = cluster.submit(WordsSpec, texts=["a.txt"], gate=str(gate))
    redis.client.flushall()
    dead = cluster.worker()
    gate_runs(1)
    dead.kill()
    frozen = cluster.worker()
    gate_runs(2)
    frozen.signal_all(signal.SIGSTOP)
    cluster.worker()
    gate_runs(3)
    frozen.signal_all(signal.SIGCONT)
    wait_until(lambda: "example.report was stopped" in frozen.output())
    gate.unlink()
    job = wait_until(lambda: cluster.ended(job_id))
    assert job.result["summary"]["top"] == ["the", "bank"]
    [report] = [task for task in cluster.jobs.tasks(job_id) if task.name == "example.report"]
    assert report.attempt == 3


def test_cancelling_ends_the_ranks_and_a_retry_finishes(cluster, topoglot, gate):
    worker = cluster.worker("--idle-exit", "8s")
    job_id = cluster.submit(WordsSpec, texts=["a.txt"], ranks=2, gate=str(gate))
    ranks = gate_runs(2)
    assert topoglot("jobs", "cancel", job_id).code == 0
    wait_until(lambda: not any(map(is_alive, ranks)))
    gate.unlink()
    retried = topoglot("jobs", "retry", job_id, "--json")
    assert retried.json["top"] == ["the", "bank"] and "Reused 2 of 3" in retried.err
    assert worker.process.wait(60) == 0
    assert cluster.dispatcher.table.workers() == []


def test_a_task_that_always_crashes_fails_at_the_cap(cluster, words):
    cluster.worker(TOPOGLOT_MAX_ATTEMPTS=2, TOPOGLOT_LEASE_SECONDS=2)
    for text, cause in (("!die", "died or stopped answering"), ("!raise", "KeyError: 'a bug'")):
        Path("a.txt").write_text(text)
        job_id = cluster.submit(WordsSpec, texts=["a.txt"])
        error = wait_until(lambda job_id=job_id: cluster.ended(job_id)).error
        assert (error["task"], error["attempts"]) == ("example.count", 2)
        assert cause in error["cause"]
