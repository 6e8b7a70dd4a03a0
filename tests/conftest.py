import io
import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from topoglot_api import cli
from topoglot_api.command import Run
from topoglot_tasks import registry

_SETTINGS = ("DATABASE_URL", "BROKER_URL", "STORE_URL", "SERVER", "TOKEN", "CACHE_SIZE")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("TOPOGLOT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the evaluation corpora; set TOPOGLOT_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_real_settings(tmp_path_factory):
    """No test, nor fixture of any scope, touches the developer's own home or servers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in _SETTINGS:
            patch.delenv(f"TOPOGLOT_{name}", raising=False)
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.delenv("TOPOGLOT_S3_INSTANCE_ROLE", raising=False)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        # Nothing can listen on port 0, so a test without its own S3 server reaches none.
        for name in ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            patch.setenv(name, "http://127.0.0.1:0")
        patch.setenv("TOPOGLOT_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PYTHONPATH", os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]))
        yield


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """An empty TOPOGLOT_HOME for this test."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TOPOGLOT_HOME", str(folder))
    return folder


@pytest.fixture
def run_job(home):
    """`run_job(SpecClass, **fields)` runs a job as a command would."""
    with ExitStack() as resources:
        yield lambda spec, /, threads=None, **fields: Run(resources, threads=threads).job(
            spec, **fields
        )


@pytest.fixture
def topoglot(home, capfd, monkeypatch):
    """`topoglot("lm", "build", ...)` runs a command in this process."""

    def invoke(*arguments, stdin=b""):
        capfd.readouterr()
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        code = cli.invoke([str(argument) for argument in arguments])
        return Outcome(code, *capfd.readouterr())

    return invoke


def _serve(kind):
    from tests import servers

    try:
        with getattr(servers, kind)() as server:
            yield server
    except servers.NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def redis():
    yield from _serve("Redis")


@pytest.fixture(scope="session")
def postgres():
    yield from _serve("Postgres")


@pytest.fixture(scope="session")
def seaweed():
    yield from _serve("Seaweed")


@pytest.fixture
def s3(seaweed, monkeypatch):
    """The S3 server, with its address and credentials in the environment."""
    for name, value in seaweed.environment.items():
        monkeypatch.setenv(name, value)
    return seaweed


@pytest.fixture
def cluster(redis, postgres, seaweed, home, tmp_path_factory, monkeypatch):
    """An empty service on Redis, PostgreSQL and S3. Commands in this test go to its workers."""
    from tests.cluster import Cluster, settings_for

    for name, value in settings_for(redis, postgres, seaweed).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("TOPOGLOT_LEASE_SECONDS", "5")
    with Cluster(tmp_path_factory.mktemp("cluster")) as service:
        yield service


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # The main process hears of every worker's skips.
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TOPOGLOT_NO_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("\nA test was skipped, which TOPOGLOT_NO_SKIPS forbids.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def words(topoglot, tmp_path, monkeypatch):
    """The example's command, run in a folder that holds two texts."""
    from tests.tasks import example

    monkeypatch.setattr(cli, "COMMANDS", dict(cli.COMMANDS))
    monkeypatch.setattr(registry, "JOBS", dict(registry.JOBS))
    example.register(cli.COMMANDS, registry.JOBS)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("the mouse\nThe bank\n")
    (tmp_path / "b.txt").write_text("the mouse\n")
    return lambda *arguments, **options: topoglot("words", *arguments, **options)


@pytest.fixture
def gate(words):
    """A file that holds up the example's last task until it is removed."""
    path = Path("gate").absolute()
    path.touch()
    return path


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright keeps an event loop running in this thread, so not for the session."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A fresh browser tab. A script error or a dialog in it fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield tab
    assert not faults
