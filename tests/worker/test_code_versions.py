"""Results are keyed by their code, and those of different code never mix."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from sqlalchemy import update

from tests.tasks.example import WordsSpec, gate_runs
from tests.waiting import wait_until
from topoglot.codedigest import LIBRARIES, digest_of_code
from topoglot_storage import schema
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.records import QUEUES, Worker
from topoglot_tasks import code
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.resolve import Resolver
from topoglot_worker.pool import Pool

# These dependencies move data or schedule work, and no version of them changes a result.
NEUTRAL = {
    "python_multipart",
    *("alembic", "celery", "cronsim", "fastapi", "flower", "httpx", "mpi4py", "mpich"),
    *("botocore", "urllib3"),
    *("orjson", "platformdirs", "prometheus_client", "psycopg", "pydantic", "redis", "rich"),
    *("sqlalchemy", "starlette", "threadpoolctl", "typer", "uvicorn", "xopen", "xxhash"),
}


def restart():
    """Forget what this process has learnt about its code, as a new one would."""
    for remembered in (code.code_digest, code._assets, code._check_once):
        remembered.cache_clear()


@pytest.fixture
def asset(tmp_path_factory, monkeypatch):
    """A file that counts as part of the installed code."""
    path = tmp_path_factory.mktemp("package") / "page.html"
    path.write_text("old")
    monkeypatch.setattr(code, "PACKAGES", (path.parent,))
    restart()
    yield path
    restart()


@pytest.fixture
def backend(words):
    with Backend() as opened:
        yield opened


def planned_job(backend):
    """A job for workers whose first step has been carried out."""
    coordinator = Coordinator(backend)
    spec = Resolver(backend).resolve(WordsSpec(texts=["a.txt"]))
    job_id = coordinator.submit(spec, cores=1, memory_bytes=1)
    coordinator.advance(coordinator.claims.claim(backend.jobs.tasks(job_id)[0].id, "old"))
    return job_id


def serve(backend):
    return Pool(Coordinator(backend), threads=1, memory_bytes=1)


def messages(backend, job_id):
    return " ".join(event.message for event in backend.jobs.events(job_id))


def test_the_digest_follows_files_and_libraries_but_not_place(tmp_path, monkeypatch):
    package = tmp_path / "package"
    (package / "assets").mkdir(parents=True)
    seen = [digest_of_code(package)]
    for name, text in (("a.py", "1"), ("a.py", "2"), ("assets/a.css", "")):
        (package / name).write_text(text)
        seen.append(digest_of_code(package))
    (tmp_path / "NumPy-0.1.dist-info").mkdir()
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    seen.append(digest_of_code(package))
    assert len(set(seen)) == 5
    moved = shutil.copytree(package, tmp_path / "moved")
    (moved / "__pycache__").mkdir()
    for name in ("__pycache__/a.pyc", ".a.py.swp", "a.py~", "../rich-1.dist-info"):
        (moved / name).touch()
    assert digest_of_code(moved) == seen[-1]


def test_every_dependency_is_in_the_digest_or_known_to_be_neutral():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    names = {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in project["dependencies"]}
    assert names - NEUTRAL == LIBRARIES


def test_an_upgrade_makes_results_anew_and_keeps_names(words, topoglot, asset):
    words("a.txt", "--name", "web")
    Path("b.txt").write_text("!refuse")
    words("a.txt", "b.txt", "--name", "failed")
    assert "Reused 3 of 3" in words("a.txt", "--out", "r").err
    asset.write_text("new")
    restart()
    failed = topoglot("jobs", "list", "--state", "failed", "--json").json["jobs"][0]["id"]
    assert "this line is refused" in topoglot("jobs", "retry", failed, "--threads", 1).err
    assert "Reused 1 of 3" in words("a.txt", "--out", "r").err  # The retry counted a.txt again.
    assert words("a.txt", "--base", "web", "--top", 1, "--out", "r").out == "the\n"


@pytest.mark.parametrize("release_0_2", [False, True])
def test_a_job_from_before_an_upgrade_is_planned_again(backend, asset, release_0_2):
    job_id = planned_job(backend)
    old_keys = backend.jobs.summaries(job_id).keys()
    if release_0_2:  # It recorded no digest, and a task's function may be gone.
        with backend.database.write() as connection:
            made = update(schema.tasks).where(schema.tasks.c.key.is_not(None))
            connection.execute(made.values(arguments={}, function="topoglot_tasks.gone:task"))
    asset.write_text("new")
    restart()
    with serve(backend):
        result = wait_until(lambda: backend.jobs.get(job_id).result, 20)
    assert result["summary"]["top"] == ["the", "bank"]
    assert messages(backend, job_id).count("Planned again") == 1
    assert not old_keys & backend.store.listing().keys()


def test_a_task_is_left_to_the_worker_whose_code_planned_it(backend, asset):
    job_id = planned_job(backend)
    Dispatch(backend.database).check_in(Worker(f"old@{code.code_digest()}", list(QUEUES), 1, 1))
    asset.write_text("new")
    restart()
    with serve(backend):
        wait_until(lambda: "different versions" in messages(backend, job_id), 20)
    assert not backend.store.listing() and "Planned again" not in messages(backend, job_id)


def test_workers_that_keep_undoing_each_others_plans_fail_the_job(backend):
    job_id, coordinator = planned_job(backend), Coordinator(backend)
    for _ in range(4):
        [task] = coordinator.claims.ready(None)
        coordinator.decline(coordinator.claims.claim(task.id, "other"))
    assert "different versions of topoglot" in backend.jobs.get(job_id).error["cause"]


def test_a_job_with_options_that_are_gone_fails_clearly(backend, topoglot):
    job_id = planned_job(backend)
    backend.jobs.cancel(job_id)
    with backend.database.write() as connection:
        connection.execute(update(schema.jobs).values(spec={"texts": ["a.txt"], "gone": 1}))
    outcome = topoglot("jobs", "retry", job_id)
    assert outcome.code == 2 and "submit the job again" in outcome.err


def test_nothing_is_published_if_the_code_changes_under_a_task(backend, asset, gate):
    coordinator = Coordinator(backend, owner="a command")
    spec = Resolver(backend).resolve(WordsSpec(texts=["a.txt"], gate=str(gate)))
    job_id = coordinator.submit(spec, cores=1, memory_bytes=1)
    with Pool(coordinator, threads=1, memory_bytes=1):
        gate_runs(1)
        asset.write_text("new")
        gate.unlink()
        error = wait_until(lambda: backend.jobs.get(job_id).error, 20)
    assert "changed on disk" in error["cause"] and len(backend.store.listing()) == 2


def test_a_worker_stops_when_it_is_upgraded_and_another_finishes(cluster, topoglot, gate, tmp_path):
    libraries = tmp_path / "libraries"
    (libraries / "stop_words-0.1.dist-info").mkdir(parents=True)
    old = cluster.worker(PYTHONPATH=os.pathsep.join([str(libraries), os.environ["PYTHONPATH"]]))
    wait_until(cluster.dispatcher.table.workers)
    assert "libraries differ" in topoglot("doctor", "workers").out
    job_id = cluster.submit(WordsSpec, texts=["a.txt"], ranks=1, gate=str(gate))
    gate_runs(1)
    shutil.rmtree(libraries)
    wait_until(lambda: "its code was changed on disk" in old.output())
    gate.unlink()
    assert old.process.wait(60) == 1
    cluster.worker()
    assert wait_until(lambda: cluster.ended(job_id)).result["summary"]["top"] == ["the", "bank"]
    assert "Planned again" in messages(cluster.backend, job_id)
