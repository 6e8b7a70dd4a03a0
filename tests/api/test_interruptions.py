"""Ctrl-C, kill -9 and other things that happen to a running command."""

import errno
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cluster import COMMAND
from tests.tasks.example import gate_runs
from tests.waiting import is_alive, wait_until


@contextmanager
def running(*arguments, stderr=subprocess.PIPE):
    command = [*COMMAND, "words", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("number", "ranks", "code"), [(signal.SIGINT, 1, 1), (signal.SIGKILL, 2, -signal.SIGKILL)]
)
def test_the_same_command_resumes(words, topoglot, gate, home, monkeypatch, number, ranks, code):
    monkeypatch.setenv("TOPOGLOT_LEASE_SECONDS", "100000")
    arguments = ("a.txt", "b.txt", "--gate", gate, "--ranks", ranks, "--out", "r")
    with running(*arguments) as process:
        pids = gate_runs(ranks)
        process.send_signal(number)
        assert process.wait() == code
        assert "Traceback" not in process.stderr.read()
    wait_until(lambda: not any(map(is_alive, pids)))
    assert not Path("r").exists()
    gate.unlink()
    resumed = words(*arguments)
    assert (resumed.out, "Reused 3 of 4" in resumed.err) == ("the mouse\n", True)
    states = [job["state"] for job in topoglot("jobs", "list", "--json").json["jobs"]]
    assert states == ["done", "cancelled"]
    assert list((home / "store" / "work").iterdir()) == []


INTERRUPT_AN_IMPORT = """
import signal, sys, time
from topoglot_api.__main__ import main

def plainly():
    signal.raise_signal(signal.SIGINT)

def as_another_error():
    try:
        plainly()
    except KeyboardInterrupt:
        raise ImportError from None

def in_a_finaliser():
    type("Doomed", (), {"__del__": lambda self: plainly()})()
    for _ in range(1000):
        time.sleep(0.01)

module, how = sys.argv[1:]
sys.addaudithook(lambda event, about: event == "import" and about[0] == module and globals()[how]())
sys.argv[1:] = "lm", "score", "model", "text"
main()
"""


@pytest.mark.parametrize("how", ["plainly", "as_another_error", "in_a_finaliser"])
@pytest.mark.parametrize("module", ["typer", "orjson", "numba"])
def test_ctrl_c_during_start_up_is_silent(module, how):
    program = [sys.executable, "-c", INTERRUPT_AN_IMPORT, module, how]
    done = subprocess.run(program, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_another_command_can_watch_cancel_and_retry_a_job(topoglot, gate):
    screen, terminal = pty.openpty()
    with running("a.txt", "--gate", gate, "--name", "web", stderr=terminal) as process:
        shown = b""
        while b"left  example.report" not in shown:
            shown += os.read(screen, 4096)
        [job] = topoglot("jobs", "list", "--state", "running", "--json").json["jobs"]
        assert job["progress"]["running"] == ["example.report"]
        assert topoglot("jobs", "cancel", job["id"]).code == 0
        assert process.wait() == 1
    os.close(screen), os.close(terminal)
    assert topoglot("jobs", "cancel", job["id"]).code == 2
    assert topoglot("jobs", "watch", job["id"]).err == f"error: job {job['id']} was cancelled\n"
    gate.unlink()
    assert topoglot("jobs", "retry", job["id"], "--out", "r", "--json").json["name"] == "web@1"
    assert "example.count   1 reused" in topoglot("jobs", "show", job["id"]).out
    assert "only failed and cancelled" in topoglot("jobs", "retry", job["id"]).err


def test_two_first_runs_share_a_new_home(words):
    with running("a.txt", "--out", "r") as first, running("a.txt", "--out", "s") as second:
        assert [first.communicate()[0], second.communicate()[0]] == ["the bank\n"] * 2


def test_a_file_that_changes_under_a_task_is_refused(words, monkeypatch):
    def growing(path):
        yield "first"
        path.write_text("something else")

    monkeypatch.setattr("tests.tasks.example.read_lines", growing)
    outcome = words("a.txt", "--out", "r")
    assert outcome.code == 2 and "a.txt: it changed while the job ran" in outcome.err


def test_a_full_disk_names_its_folder_and_publishes_nothing(words, home, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(json, "dumps", full)
    outcome = words("a.txt", "--out", "r")
    assert outcome.code == 1
    assert outcome.err.startswith(f"error: {home / 'store'}: no space is left")
    assert list((home / "store" / "artifacts").iterdir()) == []
