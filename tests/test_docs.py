"""The manual stays true: `sh` and `python` blocks run, and every command and link exists."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.doc_files import write_files
from tests.servers import Process, free_port
from tests.waiting import wait_until
from topoglot_api import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```([\w ]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-eo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
WITH_SERVERS = ("sh servers", "python servers")


def blocks(page, *kinds):
    return [(kind, code) for kind, code in BLOCK.findall(page.read_text()) if kind in kinds]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def pages_with(*kinds):
    found = [page for page in PAGES if blocks(page, *kinds)]
    return pytest.mark.parametrize("page", found, ids=name_of)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    command = [sys.executable, "-m", "topoglot_api", "demo", "--json"]
    demo = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    folder = tmp_path_factory.mktemp("manual")
    write_files(folder, demo)
    return folder


@pytest.fixture
def folder(files, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return shutil.copytree(files, tmp_path / "work")


@pages_with(*RUNNERS)
def test_examples_run(page, folder):
    for kind, code in blocks(page, *RUNNERS):
        assert "://" not in code, "an example that names a server must be fenced as `sh servers`"
        done = subprocess.run(
            [*RUNNERS[kind], code],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def run_in_one_shell(pages, folder):
    """Run the `servers` blocks as they are written, but on free ports."""
    ports = {"8000": free_port(), "5555": free_port()}
    script = ["trap 'kill $(jobs -p)' ERR", "set -x"]
    for page in pages:
        for kind, code in blocks(ROOT / "docs" / page, *WITH_SERVERS):
            code = code.replace("serve &", "serve --port 8000 &")
            code = code.replace("flower &", "flower --port 5555 &")
            code = re.sub("|".join(ports), lambda port: str(ports[port[0]]), code)
            script.append(code if kind == "sh servers" else f"python -c {shlex.quote(code)}")
    # The shell stays, so that the processes which it started can be found and ended.
    script += ["touch finished", "wait"]
    with Process([*RUNNERS["sh"], "\n".join(script)], folder / "log", cwd=folder) as shell:
        wait_until(lambda: shell.process.poll() is not None or (folder / "finished").exists(), 500)
        assert (folder / "finished").exists(), shell.output()
        return shell.output()


def test_the_examples_of_the_server_and_its_client_run(folder):
    if not shutil.which("curl"):
        pytest.skip("needs curl on PATH")
    output = run_in_one_shell(["http-api.md", "dictionaries.md", "documents.md"], folder)
    assert '"text":"The mouse' in output
    assert "\nThe mouse is stuck.\n" in output


def test_the_examples_of_the_service_and_its_schedules_run(folder, cluster):
    (folder / "incoming").mkdir()
    output = run_in_one_shell(["service.md", "schedules.md"], folder)
    for expected in ("promoted web@2", "Documents added: 1.", "web now means web@1", "Flower is"):
        assert expected in output


def test_no_example_with_servers_is_left_out():
    found = {name_of(page).removeprefix("docs/") for page in PAGES if blocks(page, *WITH_SERVERS)}
    assert found == {"http-api.md", "dictionaries.md", "documents.md", "service.md", "schedules.md"}


@pages_with("shell", "py")
def test_examples_that_cannot_run_here_are_well_formed(page, topoglot):
    for _, code in blocks(page, "py"):
        compile(code, page.name, "exec")
    for _, code in blocks(page, "shell"):
        for line in re.findall(r"(?:^|\s)topoglot ([^|&;\n]*)", code.replace("\\\n", " "), re.M):
            words = shlex.split(line, comments=True)
            command = words[: 2 if words[0] in cli.GROUPS else 1]
            shown = topoglot(*command, "--help")
            assert shown.code == 0, line
            own = words[: words.index("--")] if "--" in words else words
            options = {word.split("=")[0] for word in own if word.startswith("--")}
            assert options <= {*re.findall(r"--[\w-]+", shown.out)}, line


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
        return {re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings}

    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name_of(page)}: {link}")
    assert not broken
    assert not [page for page in PAGES[1:] if f"]({name_of(page)})" not in PAGES[0].read_text()]
