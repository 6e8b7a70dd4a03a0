"""Schedules from end to end: real beat, Redis, PostgreSQL and S3."""

import json
import random

from tests.waiting import wait_until
from topoglot_api.commands.demo import EXAMPLE
from topoglot_storage.bucket import Bucket
from topoglot_tasks.scheduling import Scheduler

EVERY_SECOND = "* * * * * *"
DOCUMENTS = (EXAMPLE / "crawl.jsonl").read_text().splitlines(keepends=True)


def word_salad():
    words = " ".join(json.loads(line)["text"] for line in DOCUMENTS).split()
    choose = random.Random(0)
    texts = (" ".join(choose.choices(words, k=60)) for _ in range(40))
    return [json.dumps({"id": f"junk{i}", "text": text}) + "\n" for i, text in enumerate(texts)]


def test_two_crawls_give_two_versions_and_junk_is_not_promoted(cluster, s3, topoglot, tmp_path):
    prefix, scheduler, names = s3.new_url(), Scheduler(cluster.backend), cluster.backend.names

    def drop(name, lines):
        Bucket(prefix).create(name, "".join(lines).encode())

    def outcomes():
        return [run.outcome for run in reversed(scheduler.runs("web", 10_000)) if run.job_id]

    def outcome(number):
        wait_until(lambda: [o for o in outcomes()[number - 1 :] if "running" not in o], 400)
        return outcomes()[number - 1]

    assert topoglot("schedule", "add", "web", "--cron", EVERY_SECOND, "--crawl", prefix).code == 0
    worker = cluster.worker()
    for _ in range(2):
        cluster.start("beat", ready_text="Beat is ready")
    drop("first.jsonl", [line for number, line in enumerate(DOCUMENTS) if number % 3])
    assert outcome(1) == "promoted web@1"

    drop("second.jsonl", DOCUMENTS[::3])
    wait_until(lambda: len(outcomes()) == 2)
    job = cluster.jobs.recent(1)[0].id
    wait_until(lambda: cluster.jobs.progress(job).tasks.get("done"))
    worker.kill()
    assert cluster.ended(job) is None and names.get("web").version == 1
    assert topoglot("route", "web", EXAMPLE / "test" / "park.en").code == 0
    worker.start()
    assert outcome(2) == "promoted web@2"
    assert topoglot("models", "get", "web", "--out", tmp_path / "web").code == 0
    assert len((tmp_path / "web" / "assignments.tsv").read_text().splitlines()) == len(DOCUMENTS)

    drop("junk.jsonl", word_salad())
    assert outcome(3).startswith("did not promote web@3: ")
    assert names.get("web").version == 2
    rolled_back_at = scheduler.database.now()
    assert names.rollback("web").version == 1
    wait_until(lambda: scheduler.runs("web")[0].slot > rolled_back_at + 1)
    assert scheduler.runs("web")[0].outcome == "nothing new"
    assert len(cluster.jobs.recent()) == 3

    # Junk does not take the good files of its batch with it.
    scheduler.pause("web")
    drop("good.jsonl", DOCUMENTS[:30:3])
    drop("junk-2.jsonl", word_salad()[1:])
    scheduler.resume("web")
    assert outcome(4) == f"promoted web@4; left out {prefix}/junk-2.jsonl"
    assert names.get("web").summary["changes"]["added"] == 10
