import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.tasks.example import gate_runs
from topoglot_api import progress
from topoglot_storage import catalog
from topoglot_tasks.backend import Backend


def current(topoglot):
    models = topoglot("models", "list", "--json").json["models"]
    return [f"{model['name']}@{model['version']}" for model in models if model["current"]]


def test_names_have_versions_that_can_be_promoted_and_rolled_back(words, topoglot):
    for text in ("a.txt", "b.txt", "b.txt"):
        words(text, "--name", "web")
    assert current(topoglot) == ["web@2"]
    assert topoglot("models", "rollback", "web").out == "web now means web@1.\n"
    assert "oldest version" in topoglot("models", "rollback", "web").err
    assert topoglot("models", "get", "web", "--out", "r").code == 0
    assert Path("r/top.txt").read_text() == "the\nbank"
    assert "current version" in topoglot("models", "remove", "web@1").err
    assert topoglot("models", "promote", "web").out == "web now means web@2.\n"
    assert topoglot("models", "promote", "web@3").code == 2
    assert topoglot("models", "remove", "web").out == "Removed web@1, web@2.\n"
    assert current(topoglot) == []


def test_a_job_does_not_undo_a_rollback_made_while_it_ran(words, topoglot):
    for text in ("a.txt", "b.txt"):
        words(text, "--name", "web")
    gate = Path("gate").absolute()
    gate.touch()
    with Backend() as backend, ThreadPoolExecutor(1) as thread:
        update = thread.submit(words, "a.txt", "--base", "web", "--name", "web", "--gate", gate)
        gate_runs(1)
        backend.names.rollback("web")
        gate.unlink()
        assert "was moved to web@1" in update.result().err
    assert current(topoglot) == ["web@1"]
    assert words("a.txt", "--base", "web", "--name", "web").code == 0


def test_old_versions_can_be_removed_at_once(words, topoglot):
    for texts in (["a.txt"], ["b.txt"], ["a.txt", "b.txt"], ["b.txt", "a.txt"]):
        words(*texts, "--name", "web")
    topoglot("models", "promote", "web@1")
    assert topoglot("models", "show", "web@4").out.startswith("web@4: atlas, not current")
    assert topoglot("models", "remove", "web", "--keep", 1).out == "Removed web@2, web@3.\n"
    assert topoglot("models", "remove", "web", "--keep", 5).out == "Removed nothing.\n"
    assert topoglot("models", "remove", "web", "--keep", 0).out == "Removed web@4.\n"
    assert current(topoglot) == ["web@1"]


def test_the_bar_never_goes_back_when_a_plan_grows(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_EVERY_S", -1)
    with progress.progress_bar("job") as bar:
        for fraction in (0.5, 0.2, 0.6, 1.0):
            bar.update(fraction)
    assert re.findall(r"(\d+)%", capsys.readouterr().err) == ["50", "50", "75", "100"]


def test_resolving_a_name_does_not_load_sqlalchemy(words):
    words("a.txt", "--name", "web")
    script = """
import sys, contextlib
from topoglot_api.command import Run
with contextlib.ExitStack() as resources:
    top = Run(resources).model("web") / "top.txt"
    print(top.read_text().split(), "sqlalchemy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"['the', 'bank'] False\n"


def test_gc_keeps_named_results_and_a_rerun_needs_only_what_it_reads(words, topoglot, monkeypatch):
    words("a.txt", "--name", "web")
    assert topoglot("gc", "--json").json["artifacts"] == 0
    monkeypatch.setattr(catalog, "GRACE_S", 0.0)
    assert topoglot("gc", "--older-than", "1h", "--json").json["artifacts"] == 0
    for option in (["--dry-run"], []):
        assert topoglot("gc", *option, "--json").json["artifacts"] == 2
    assert words("b.txt", "--base", "web", "--out", "r").out == "the mouse\n"


def test_the_local_store_is_trimmed_to_its_limit(words, home, monkeypatch):
    monkeypatch.setattr(catalog, "GRACE_S", 0.0)
    monkeypatch.setenv("TOPOGLOT_CACHE_SIZE", "100")
    for text in ("a.txt", "b.txt"):
        words(text, "--out", "r")
    stored = list(home.glob("store/artifacts/*/files/*"))
    assert 0 < sum(path.stat().st_size for path in stored) <= 100
    assert "Reused 3 of 3" in words("b.txt", "--out", "r").err


def test_doctor_passes_without_servers(topoglot):
    checks = {c["name"]: c["status"] for c in topoglot("doctor", "--json").json["checks"]}
    assert (checks["mpi"], checks["store"], checks["broker"]) == ("ok", "ok", "unused")


def test_doctor_names_each_refused_connection(topoglot, redis, postgres, s3, monkeypatch):
    monkeypatch.setenv("TOPOGLOT_BROKER_URL", redis.url.replace(redis.password, "not-the-password"))
    database = postgres.url().replace(postgres.password, "not-the-password")
    monkeypatch.setenv("TOPOGLOT_DATABASE_URL", database)
    monkeypatch.setenv("TOPOGLOT_STORE_URL", s3.new_url())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-password")
    monkeypatch.setenv("TOPOGLOT_MPI_LAUNCHER", "env")
    outcome = topoglot("doctor")
    assert outcome.code == 1 and "not-the-password" not in outcome.out + outcome.err
    for cause in ("authentication failed", "S3 refused", "BROKER_URL", "a world of its own"):
        assert cause in outcome.out


@pytest.mark.parametrize(
    ("variable", "value", "arguments", "message"),
    [
        ("HOME", "/dev/null/home", "jobs list", "set TOPOGLOT_HOME"),
        ("DATABASE_URL", "mysql://u:secret@h/d", "jobs list", "not a PostgreSQL or SQLite"),
        ("STORE_URL", "ftp://host/x", "gc", "not of the form s3://"),
        ("CACHE_SIZE", "big", "gc", "not a size"),
        ("BROKER_URL", "", "worker", "TOPOGLOT_BROKER_URL is not set"),
        ("BROKER_URL", "", "worker --queues gpu", "no queue 'gpu'"),
        ("BROKER_URL", "", "worker --wall-time soon", "not a time"),
        ("TOKEN", "short", "flower", "at least 16"),
        ("TOKEN", "", "jobs show 123", "there is no job '123'"),
    ],
)
def test_bad_settings_give_one_message(topoglot, monkeypatch, variable, value, arguments, message):
    monkeypatch.setenv(f"TOPOGLOT_{variable}", value)
    outcome = topoglot(*arguments.split())
    assert outcome.code == 2 and message in outcome.err and "secret" not in outcome.err
