"""What every command that runs a job gets from the shared machinery."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from topoglot_tasks.backend import Backend


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_a_job_writes_its_result_and_prints_its_summary(words):
    result = words("a.txt", "b.txt", "--out", "deep/result", "--json").json
    assert (result["top"], result["distinct"], result["out"]) == (
        ["the", "mouse"],
        3,
        "deep/result",
    )
    assert Path("deep/result/top.txt").read_text() == "the\nmouse"


def test_a_second_run_reuses_what_its_settings_do_not_change(words):
    assert "Reused" not in words("a.txt", "b.txt", "--out", "r").err
    assert "Reused 4 of 4" in words("a.txt", "b.txt", "--out", "r").err
    changed = words("a.txt", "b.txt", "--out", "r", "--top", 1)
    assert (changed.out, "Reused 3 of 4" in changed.err) == ("the\n", True)


def test_a_changed_file_is_noticed_even_with_its_old_size_and_time(words):
    assert words("b.txt", "--out", "r").out == "mouse the\n"
    before = Path("b.txt").stat()
    Path("b.txt").write_text("the house\n")
    os.utime("b.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert words("b.txt", "--out", "r").out == "house the\n"


def test_inputs_may_be_folders_patterns_pipes_and_standard_input(words):
    Path("more").mkdir()
    Path("more/c.txt").write_text("cell cell cell cell")
    read, write = os.pipe()
    os.write(write, b"pipe " * 5)
    os.close(write)
    arguments = ("?.txt", "more", "-", f"/dev/fd/{read}", "--top", 4, "--out", "r")
    assert words(*arguments, stdin="in " * 6).out == "in pipe cell the\n"
    os.close(read)


def test_a_model_is_a_path_or_a_name_but_not_both(words):
    assert words("a.txt", "--name", "web", "--out", "r", "--json").json["name"] == "web@1"
    for base in ("web", "web@1", "r"):
        assert words("b.txt", "--base", base, "--out", "s").out == "the mouse\n"
    Path("web").mkdir()
    assert "both a path and a registered name" in words("b.txt", "--base", "web", "--out", "s").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.txt --out r", "gone.txt: there is no such file"),
        ("a.txt", "give --out PATH, --name NAME or both"),
        ("a.txt --out r --top 0", "--top: should be greater than or equal to 1"),
        ("a.txt --out r --memory lots", "'lots' is not a size"),
        ("a.txt --out r --memory 2", "too little"),
        ("a.txt --out r --base gone", "gone: there is no such file, folder or registered model"),
        ("a.txt --out .", "holds something else (a.txt)"),
        ("a.txt --out b.txt", "this is a file, but the result is a folder"),
        ("a.txt --out b.txt/r", "cannot write in"),
        ("a.txt --name a/b", "cannot be a name"),
        ("- - --out r", "only once"),
    ],
)
def test_bad_usage_is_refused_before_any_work(words, arguments, message):
    outcome = words(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert listing(".") == ["a.txt", "b.txt"]
    with Backend() as backend:
        assert backend.jobs.recent() == []


@pytest.mark.parametrize(("argument", "shown"), [("b.txt", "b.txt"), ("-", "<stdin>")])
def test_bad_input_gives_one_message_with_the_users_path(words, argument, shown):
    Path("b.txt").write_text("fine\n!refuse\n")
    outcome = words("a.txt", argument, "--out", "r", stdin="fine\n!refuse\n")
    assert outcome == (2, "", f"error: {shown}:2: this line is refused\nfix: remove it\n")
    assert listing(".") == ["a.txt", "b.txt"]


def test_a_bug_exits_with_1_and_shows_where_it_was(words):
    outcome = words("-", "--out", "r", stdin="!raise")
    assert outcome.code == 1
    assert "example.py" in outcome.err and outcome.err.endswith("error: KeyError: 'a bug'\n")


def test_out_replaces_an_earlier_result_but_not_the_users_additions(words):
    words("a.txt", "--out", "r")
    assert words("b.txt", "--out", "r").code == 0
    assert listing("r") == [".topoglot.json", "counts.json", "top.txt"]
    Path("r/notes.txt").write_text("mine")
    assert "holds something else (notes.txt)" in words("a.txt", "--out", "r").err
    assert Path("r/top.txt").read_text() == "mouse\nthe"


def test_a_result_is_not_taken_for_an_input(words):
    assert words(".", "--out", "r").code == 0
    assert "r: this is also among the inputs" in words(".", "--out", "r").err


def test_a_file_name_that_is_not_utf8_is_refused(words):
    Path(os.fsdecode(b"caf\xe9.txt")).touch()
    assert "caf\\xe9.txt: this path is not valid UTF-8" in words(".", "--out", "r").err


def test_a_task_runs_on_two_ranks(words):
    result = words("a.txt", "b.txt", "--ranks", 2, "--out", "r", "--json").json
    assert (result["ranks"], result["top"]) == (2, ["the", "mouse"])


def test_an_error_on_one_rank_ends_all_with_its_cause(words):
    outcome = words("a.txt", "-", "--ranks", 2, "--out", "r", stdin="!rank")
    assert outcome == (2, "", "error: rank 1 refuses\n")


def test_help_and_specs_load_nothing_heavy():
    script = """
import sys
from topoglot_api import cli
from topoglot_tasks.registry import spec_types
assert cli.invoke(["--help"]) == 0 and "pydantic" not in sys.modules
spec_types()
for name in cli.COMMANDS:
    assert cli.invoke([*name.split(), "--help"]) == 0, name
    heavy = {"numba", "celery", "sqlalchemy", "alembic", "botocore"} & set(sys.modules)
    assert not heavy, (name, heavy)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
