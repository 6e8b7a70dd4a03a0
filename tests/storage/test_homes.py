"""Homes that are on NFS, full or read-only."""

import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from tests.cluster import COMMAND
from tests.namespaces import unshared
from topoglot.errors import InputError
from topoglot_storage import filesystems, workspace
from topoglot_storage.database import Database
from topoglot_storage.workspace import Workspace


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Makes the table of mounts list a folder as another file system."""

    def pretend(kind, options="rw"):
        place = str(tmp_path / "my home").replace(" ", r"\040")
        (tmp_path / "mounts").write_text(f"a / ext4 rw 0 0\nb:/h {place} {kind} {options} 0 0\n")
        monkeypatch.setattr(filesystems, "_MOUNTS", tmp_path / "mounts")
        (tmp_path / "my home").mkdir(exist_ok=True)
        return tmp_path / "my home"

    return pretend


@pytest.mark.parametrize(("kind", "judged"), [("nfs4", False), ("lustre", False), ("xfs", True)])
def test_on_a_shared_disk_only_its_own_machine_judges_a_workspace(mount, monkeypatch, kind, judged):
    root = mount(kind)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(workspace, "_machine_marks", lambda: ["other", "kernel"])
        remote = Workspace(root)
    dead = Workspace(root)
    for each in (remote, dead):  # From here, a lock that another node holds looks free.
        workspace.os.close(each._lock)
    monkeypatch.setattr(socket, "gethostname", lambda: "a container on this machine")
    assert set(Workspace(root).abandoned()) == {dead.path, *[remote.path] * judged}


def test_sqlite_on_nfs_needs_no_shared_memory_but_does_need_locks(mount):
    for kind, mode in (("ext4", "wal"), ("nfs", "delete")):
        database = Database(f"sqlite:///{mount(kind)}/jobs.sqlite")
        with database.read() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == mode
        database.close()
    with pytest.raises(InputError, match="without locks between machines"):
        Database(f"sqlite:///{mount('nfs', 'rw,nolock')}/jobs.sqlite")


def on_a_small_disk(script):
    """Run a shell script with a home of 16 MB, in which the example has been named `web`."""
    start = f"""
        topoglot() {{ {shlex.join(COMMAND)} "$@"; }}
        mount -t tmpfs -o size=16m tmpfs "$TOPOGLOT_HOME"
        topoglot words a.txt --name web >/dev/null
    """
    command = [*unshared("--mount"), "sh", "-ec", start + script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_gc_runs_on_a_full_disk(words):
    done = on_a_small_disk("""
        cat /dev/zero >"$TOPOGLOT_HOME/filler" || true
        topoglot gc
    """)
    assert done.stdout.startswith("Freed")


def test_names_work_in_a_read_only_home(words):
    done = on_a_small_disk("""
        mount -o remount,ro "$TOPOGLOT_HOME"
        topoglot models list
        topoglot models get web --out copy
        topoglot words b.txt --out other || echo "status $?"
    """)
    assert "web@1" in done.stdout and Path("copy/top.txt").read_text() == "the\nbank"
    assert "status 1" in done.stdout and "is writable" in done.stderr
