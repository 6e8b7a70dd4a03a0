"""Schema and state transitions, on SQLite and on PostgreSQL."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from topoglot.errors import InputError
from topoglot_storage import schema
from topoglot_storage.claims import BACKLOG, Claims, lock_job
from topoglot_storage.database import Database, migrate
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.errors import Conflict
from topoglot_storage.jobs import Jobs, extend_job
from topoglot_storage.lookup import find_in_file
from topoglot_storage.names import Names
from topoglot_storage.records import NewTask

JOB = {"kind": "test", "spec_type": "", "spec": {}, "cores": 1, "memory_bytes": 1}


def nothing(connection):
    pass


def new_job(database, graph, **fields):
    """A job past its first step, with a task for each key of `graph`; and the tasks' ids."""
    jobs, claims = Jobs(database), Claims(database, lease_s=60, max_failures=1)
    job_id = jobs.create(**JOB | fields)
    tasks = [NewTask(key=k, function="m:f", needs=tuple(v), seconds=1) for k, v in graph.items()]
    step = claims.claim(jobs.tasks(job_id)[0].id, "w")
    assert claims.complete(step, {}, lambda connection: extend_job(connection, job_id, tasks, 0))
    return job_id, {task.key: task.id for task in jobs.tasks(job_id)}


def test_the_migrations_make_the_schema(database, database_url):
    with database.write() as connection:
        schema.metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
        connection.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(InputError, match="schema future"):
        Database(database_url)


def test_racing_workers_run_each_task_once_and_after_its_dependencies(database, database_url):
    choose = random.Random(0)
    graph = {f"t{i}": {f"t{choose.randrange(i)}" for _ in range(min(i, 2))} for i in range(40)}
    job_id, _ = new_job(database, graph)
    finished = []

    def work(number):
        claims = Claims(Database(database_url), lease_s=60, max_failures=1)
        while ready := claims.ready(None):
            if claim := claims.claim(ready[0].id, str(number)):
                assert graph[claim.key] <= set(finished)
                assert claims.complete(claim, {}, lambda _, key=claim.key: finished.append(key))
        claims.database.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert sorted(finished) == sorted(graph)
    assert Jobs(database).progress(job_id).tasks == {"done": 40}


def test_an_attempt_that_outlives_its_lease_changes_nothing(database):
    job_id, ids = new_job(database, {"a": []})
    hasty, patient = (Claims(database, lease_s=s, max_failures=3) for s in (-1, 60))
    old = hasty.claim(ids["a"], "frozen")
    assert patient.claim(ids["a"], "duplicate") is None
    assert patient.reap() == 1
    new = patient.claim(ids["a"], "fresh")
    assert patient.reap() == 0
    assert not patient.renew(old, 0.9) and not patient.complete(old, {"by": "old"}, nothing)
    patient.fail(old, {"cause": "late"}, retry=False)
    patient.release(old)
    assert patient.renew(new, 0.5) and Jobs(database).progress(job_id).fraction == 0.5
    assert patient.complete(new, {"by": "new"}, nothing)
    assert Jobs(database).summaries(job_id) == {"a": {"by": "new"}}


def test_failures_are_capped_and_end_the_other_tasks(database):
    job_id, ids = new_job(database, {"a": [], "b": [], "c": ["a"]})
    claims, jobs = Claims(database, lease_s=60, max_failures=2), Jobs(database)
    other = claims.claim(ids["b"], "w")
    claims.release(claims.claim(ids["a"], "w"))
    for state in ("running", "failed"):
        claims.fail(claims.claim(ids["a"], "w"), {"cause": "boom"}, retry=True)
        assert jobs.get(job_id).state == state
    assert jobs.get(job_id).error == {"cause": "boom", "task": "m.f", "attempts": 2}
    assert jobs.progress(job_id).tasks == {"failed": 1, "cancelled": 2}
    assert not claims.renew(other, 0)
    jobs.restart(job_id)
    [step] = jobs.tasks(job_id)
    assert step.id > max(ids.values())


def test_a_commands_own_job_is_left_alone_by_workers(database):
    job_id, ids = new_job(database, {"a": [], "b": []}, owner="me")
    claims = Claims(database, lease_s=-1, max_failures=1)
    claims.claim(ids["a"], "me")
    assert (claims.reap(), claims.ready(None), Dispatch(database).live_jobs()) == (0, [], [])
    Jobs(database).abandon(["me"])
    with database.write() as connection:
        assert not lock_job(connection, job_id)


def test_a_job_keeps_only_a_window_of_messages_queued(database):
    job_id, ids = new_job(database, {key: [] for key in "abcdef"})
    dispatch = Dispatch(database)

    def sent(window):
        return [message.id for message in dispatch.enqueue(job_id, window)]

    assert (sent(2), sent(2), sent(1)) == ([ids["a"], ids["b"]], [], [])
    Claims(database, lease_s=60, max_failures=1).claim(ids["a"], "w")
    assert sent(2) == [ids["c"]]
    assert dispatch.overdue() == [] and dispatch.unqueue([ids["b"]], lost=True) == set()
    assert dispatch.unqueue([ids["a"], ids["b"]], lost=False) == {job_id}
    assert sent(2) == [ids["b"]]


def test_only_a_backlog_is_taken_without_messages(database):
    _, ids = new_job(database, {f"t{i}": [] for i in range(BACKLOG + 3)})
    claims = Claims(database, lease_s=60, max_failures=1)
    first = claims.claim(ids["t0"], "w")
    assert claims.claim_from_backlog(replace(first, function="m:other"), "w") is None
    taken = [claims.claim_from_backlog(first, "w") for _ in range(3)]
    assert [c and c.key for c in taken] == [f"t{BACKLOG + 1}", f"t{BACKLOG + 2}", None]


def test_an_idempotency_key_gives_one_job(database):
    jobs = Jobs(database)
    with ThreadPoolExecutor(4) as threads:
        ids = set(threads.map(lambda _: jobs.create(**JOB, idempotency_key="k"), range(8)))
    assert ids == {job.id for job in jobs.recent()} and len(ids) == 1
    with pytest.raises(Conflict, match="different request"):
        jobs.create(**JOB | {"spec": {"other": 1}}, idempotency_key="k")


def test_a_rejected_version_is_kept_but_neither_promoted_nor_rolled_back_to(database):
    names = Names(database)
    outcomes = []
    for key, promote in (("a", True), ("junk", False), ("b", True)):
        version = {"key": key, "member": "", "summary": {"promote": promote}}
        with database.write() as connection:
            outcomes.append(names.register(connection, "web", "atlas", **version))
    assert outcomes == [(1, True), (2, False), (3, True)]
    assert (names.rollback("web").key, names.promote("web@2").key) == ("a", "junk")


def test_names_are_found_alike_with_and_without_sqlalchemy(database, tmp_path):
    names = Names(database)
    for key in "aba":
        with database.write() as connection:
            names.register(connection, "web", "atlas", key=key, member="", summary={"k": key})
    found = {r: names.find(r) for r in ("web", "web@2", "web@0", "web@3", "other", "a/b", "a\0")}
    assert [v and (v.key, v.current) for v in found.values()] == [
        ("a", True),
        ("b", False),
        *[None] * 5,
    ]
    if database.is_sqlite:
        assert found == {r: find_in_file(tmp_path / "jobs.sqlite", r) for r in found}
    with pytest.raises(Conflict, match="another kind"):
        names.check("web", "system")


def test_a_rollback_does_not_return_to_a_version_that_was_rolled_back(database):
    names = Names(database)
    for key in ("good", "bad", "next"):
        with database.write() as connection:
            names.register(connection, "web", "atlas", key=key, member="", summary={})
        if key == "bad":
            names.rollback("web")
    assert names.rollback("web").key == "good"
