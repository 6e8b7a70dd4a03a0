"""`--out` shares nothing with the store, and replaces nothing but an earlier result."""

import errno
import os
from pathlib import Path

import pytest

from tests.api.server.conftest import running_server
from topoglot.errors import InputError
from topoglot.folders import files_under
from topoglot.outputs import export
from topoglot.planning import Model, Result, task
from topoglot_tasks.spec import Spec

ARPA = "\\data\\\nngram 1=1\n\n\\1-grams:\n-1\ta\n\n\\end\\\n"


class KeepSpec(Spec):
    kind = "keep"
    planner = "tests.tasks.test_outputs:plan_keep"
    produces = "atlas"

    base: Model


@task()
def keep(ctx, *, base: Model):
    ctx.link(base)
    return {}


def plan_keep(plan, spec):
    return Result(plan.add(keep, base=spec.base))


def shares_files(folder):
    return any(found.st_nlink > 1 for found in files_under(Path(folder)).values())


@pytest.fixture(params=["attributes", "no attributes"])
def write(request, tmp_path, monkeypatch):
    """`write(text, name)` exports a one-file result, on either sort of file system."""

    def refuse(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    def write(text, name, kind="text"):
        Path("result").write_text(text)
        export(Path("result"), Path(name), kind)
        return Path(name).read_text()

    monkeypatch.chdir(tmp_path)
    if request.param == "no attributes":
        monkeypatch.setattr(os, "setxattr", refuse, raising=False)
    return write


def test_a_named_model_outlives_whatever_is_done_to_its_copies(words, topoglot):
    job = words("a.txt", "--name", "web", "--out", "r", "--json").json["job"]
    Path("r/counts.json").write_text("{}" + " " * (17 << 20))
    assert topoglot("jobs", "watch", job, "--out", "watched").code == 0
    Path("r/atlas.json").write_text("{}")
    assert topoglot("models", "add", "added", "r").code == 0
    assert topoglot("models", "get", "added", "--out", "got").code == 0
    for folder in ("r", "watched", "got"):
        assert not shares_files(folder)
        Path(folder, "counts.json").write_text("ruined")
    assert words("b.txt", "--base", "web", "--out", "s").out == "the mouse\n"
    assert words("b.txt", "--base", "added", "--out", "s").out == "mouse the\n"


def test_an_input_that_a_task_links_is_copied_into_the_store(run_job, tmp_path):
    (tmp_path / "table").write_text("first")
    stored = run_job(KeepSpec, base=tmp_path).path / "table"
    (tmp_path / "table").write_text("other")
    assert stored.read_text() == "first"


def test_an_unchanged_copy_is_kept_but_a_link_from_release_0_2_is_not(write):
    write("same", "out")
    before = Path("out").stat()
    write("same", "out")
    after = Path("out").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    Path("result").write_text(ARPA)
    Path("old.arpa").hardlink_to("result")
    assert write(ARPA, "old.arpa", "lm") == ARPA
    assert not shares_files(".")


def test_a_file_is_replaced_only_if_it_is_empty_or_an_unedited_result(write):
    Path("out").touch()
    assert [write(text, "out") for text in ("one", "two")] == ["one", "two"]
    Path("out").write_text("TWO")
    Path("notes.txt").write_text("mine")
    Path("model.arpa").write_text(ARPA)
    refused = [("out", "text"), ("notes.txt", "text"), ("notes.txt", "lm"), ("model.arpa", "text")]
    for name, kind in refused:
        before = Path(name).read_text()
        with pytest.raises(InputError, match="this file exists"):
            write("three", name, kind)
        assert Path(name).read_text() == before


def test_a_server_works_on_its_own_copy_of_a_model_under_a_root(words, tmp_path, tmp_path_factory):
    words("a.txt", "--out", "r")
    with running_server(tmp_path_factory.mktemp("server"), [tmp_path]) as server:
        job = server.client.submit("words", texts=["b.txt"], base=f"file://{tmp_path}/r")
        assert job.wait().summary["top"] == ["the", "mouse"]
        base = server.service.backend.jobs.get(job.id).spec["base"]
    assert base["location"].startswith("artifact:") and not shares_files("r")
