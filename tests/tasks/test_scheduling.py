"""When schedules fire and what they take. Their jobs are submitted but never run."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

import pytest
from sqlalchemy import update

from topoglot_storage import schema
from topoglot_storage.jobs import end_job
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.scheduling import Scheduler, next_slot
from topoglot_worker.metrics import render_metrics

YEARLY = "0 0 1 1 *"


@pytest.fixture(params=["sqlite", "postgresql"])
def scheduler(request, home, tmp_path, monkeypatch):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("TOPOGLOT_DATABASE_URL", url)
    with Backend() as backend:
        scheduler = Scheduler(backend)
        scheduler.add("web", cron=YEARLY, crawl=[str(tmp_path)])
        yield scheduler


def fire(scheduler):
    """Look once, as beat does; return the file names of every job so far."""
    scheduler.fire_due(partial(Coordinator(scheduler.backend).submit, cores=1, memory_bytes=1))
    jobs = reversed(scheduler.backend.jobs.recent())
    return [[file["name"].rpartition("/")[2] for file in job.spec["crawl"]] for job in jobs]


def end_last_job(scheduler, state):
    job_id = scheduler.runs("web")[0].job_id
    with scheduler.database.write() as connection:
        end_job(connection, job_id, state, state)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * 1", "2027-01-04T02:30+01:00", "2027-01-11T02:30+01:00"),
        ("0 0 13 * 5", "2027-01-08T12:00+01:00", "2027-01-13T00:00+01:00"),  # The 13th or a Friday.
        ("30 2 * * *", "2027-03-27T12:00+01:00", "2027-03-28T03:00+02:00"),  # 02:30 is skipped.
        ("30 2 * * *", "2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"),  # 02:30 comes twice.
        ("30 2 * * *", "2027-10-31T02:10+01:00", "2027-11-01T02:30+01:00"),
        ("@daily", "2027-07-01T12:00+02:00", "2027-07-02T00:00+02:00"),
    ],
)
def test_slots_follow_cron_in_the_time_zone(cron, after, expected):
    start, slot = (datetime.fromisoformat(text).timestamp() for text in (after, expected))
    assert next_slot(cron, "Europe/Oslo", start) == slot


def test_racing_beats_make_one_job_for_years_of_missed_slots(scheduler, tmp_path):
    (tmp_path / "a.txt").write_text("text")
    assert fire(scheduler) == []
    scheduler.change("web", next_at=0.0)
    with ThreadPoolExecutor(4) as beats:
        list(beats.map(fire, [scheduler] * 4))
    assert fire(scheduler) == [["a.txt"]]
    assert len(scheduler.runs("web")) == 1
    assert scheduler.get("web").next_at > scheduler.database.now()


def test_runs_do_not_overlap_and_take_only_what_no_finished_run_took(scheduler, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(name)
        scheduler.trigger("web")
        assert fire(scheduler) == [["a.txt"]]
    end_last_job(scheduler, "failed")
    assert fire(scheduler)[1:] == [["a.txt", "b.txt"]]
    end_last_job(scheduler, "done")
    scheduler.trigger("web")
    assert len(fire(scheduler)) == 2 and scheduler.runs("web")[0].outcome == "nothing new"
    (tmp_path / "a.txt").write_text("changed")
    scheduler.trigger("web")
    assert fire(scheduler)[2:] == [["a.txt"]]


def test_the_files_of_a_failed_run_are_tried_again_after_its_job_is_forgotten(scheduler, tmp_path):
    (tmp_path / "a.txt").write_text("text")
    scheduler.trigger("web")
    fire(scheduler)
    end_last_job(scheduler, "failed")
    with scheduler.database.write() as connection:
        connection.execute(update(schema.jobs).values(finished_at=0.0))
    scheduler.backend.catalog.clean(older_than_s=0)
    assert not scheduler.backend.jobs.recent()
    scheduler.trigger("web")
    assert fire(scheduler) == [["a.txt"]]


def test_an_empty_prefix_and_a_paused_schedule_start_nothing(scheduler, tmp_path):
    scheduler.trigger("web")
    assert fire(scheduler) == [] and scheduler.runs("web")[0].outcome == "nothing new"
    (tmp_path / "a.txt").write_text("text")
    scheduler.trigger("web")
    scheduler.pause("web")
    assert fire(scheduler) == []
    scheduler.resume("web")
    assert fire(scheduler) == []


def test_an_empty_prefix_does_not_hold_up_another(scheduler, tmp_path, tmp_path_factory):
    scheduler.change("web", crawl=[str(tmp_path_factory.mktemp("empty")), str(tmp_path)])
    (tmp_path / "a.txt").write_text("text")
    scheduler.trigger("web")
    assert fire(scheduler) == [["a.txt"]]


def test_doctor_and_the_metrics_tell_of_a_schedule_in_trouble(scheduler, tmp_path, topoglot):
    def check():
        (found,) = topoglot("doctor", "schedules", "--json").json["checks"]
        troubled = b'topoglot_schedule_ok{name="web"} 0.0' in render_metrics(scheduler.backend)
        assert troubled == (found["status"] == "warning")
        return found["detail"]

    assert check() == "1 in order"
    scheduler.change("web", next_at=0.0)
    assert "topoglot beat" in check() and "topoglot beat" in topoglot("schedule", "list").out
    tmp_path.rmdir()
    fire(scheduler)
    assert "no such folder" in check()


def test_a_link_out_of_the_folder_is_not_followed(scheduler, tmp_path):
    (tmp_path / "link.txt").symlink_to(__file__)
    scheduler.trigger("web")
    assert fire(scheduler) == [] and "not a regular file inside" in scheduler.runs("web")[0].outcome


def test_schedule_commands(topoglot, tmp_path, home):
    def add(cron=YEARLY, crawl=tmp_path, zone="Asia/Tokyo"):
        return topoglot(
            "schedule", "add", "w", "--cron", cron, "--crawl", crawl, "--timezone", zone
        )

    for wrong, message in [
        ({"cron": "daily"}, "not a usable cron expression"),
        ({"cron": "0 0 30 2 *"}, "not a usable cron expression"),
        ({"zone": "Mars/Olympus"}, "not a time zone"),
        ({"zone": "Europe"}, "not a time zone"),
        ({"crawl": "missing"}, "no such folder"),
        ({"crawl": home.parent}, "holds topoglot's own files"),
    ]:
        outcome = add(**wrong)
        assert outcome.code == 2 and message in outcome.err
    assert add().out.endswith("-01-01 00:00:00 JST.\n")
    assert "already has a schedule" in add().err
    assert topoglot("schedule", "pause", "w").out == "Next run of w: paused.\n"
    assert topoglot("schedule", "list", "--json").json["schedules"][0]["paused"]
    assert topoglot("schedule", "remove", "w").code == 0
    assert topoglot("schedule", "show", "w").code == 2


def test_malformed_files_do_not_hold_up_the_others(scheduler, tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)
    scheduler.trigger("web")
    fire(scheduler)
    for name, rest in (("a", ["b", "c"]), ("c", ["b"])):
        error = {"cause": "not JSON", "path": str(tmp_path / name), "line": 1, "bad_input": True}
        job_id = scheduler.runs("web")[0].job_id
        with scheduler.database.write() as connection:
            end_job(connection, job_id, "failed", "failed", error=error)
        assert fire(scheduler)[-1] == rest
    end_last_job(scheduler, "done")
    assert len(fire(scheduler)) == 3 and "c:1: not JSON" in scheduler.troubles()["web"]
    scheduler.trigger("web")
    assert fire(scheduler)[-1] == ["a", "c"]
