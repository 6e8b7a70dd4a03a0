import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.deploy.slurm import one_node_slurm
from tests.faults import read_all
from tests.servers import NotInstalled
from tests.tasks.example import WordsSpec, gate_runs
from tests.waiting import wait_until
from topoglot_api.commands.demo import EXAMPLE
from topoglot_tasks.build.spec import BuildSpec

SUBMIT = [sys.executable, Path(__file__).parents[2] / "deploy" / "submit.py"]


@pytest.fixture
def slurm(home):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        try:
            with one_node_slurm(Path(folder)) as run:
                yield run
        except NotInstalled as reason:
            pytest.skip(str(reason))


@pytest.fixture
def clean_atlas(run_job):
    return read_all(run_job(BuildSpec, crawl=[EXAMPLE / "crawl.jsonl"]).path)


def write_settings():
    path = Path("my settings").absolute()
    wanted = [name for name in os.environ if name.startswith(("TOPOGLOT_", "AWS_"))]
    path.write_text("".join(f"{name}={shlex.quote(os.environ[name])}\n" for name in wanted))
    return path


def test_slurm_workers_build_with_mpi_and_survive_scancel(slurm, clean_atlas, cluster, gate):
    size = ("--cores", 1, "--memory", "2G", "--time", "20m", "--idle-exit", "3s")
    held = cluster.submit(WordsSpec, texts=["a.txt"], gate=str(gate))
    first = slurm(*SUBMIT, "slurm", write_settings(), "--workers", 1, *size)
    gate_runs(1)
    build = cluster.submit(BuildSpec, crawl=[EXAMPLE / "crawl.jsonl"], ranks=2)
    assert len(slurm(*SUBMIT, "slurm", write_settings(), "--workers", 2, *size).split()) == 2
    slurm(*SUBMIT, "slurm", write_settings(), "--mpi", 2, *size)  # It waits for the first's core.
    wait_until(lambda: cluster.jobs.progress(build).tasks.get("done"))
    slurm("scancel", first)
    gate_runs(2)
    gate.unlink()

    assert wait_until(lambda: cluster.ended(held)).state == "done"
    assert [event for event in cluster.jobs.events(held) if event.level != "info"] == []
    job = wait_until(lambda: cluster.ended(build), 400)
    assert job.result, job.error
    with cluster.backend.store.open(job.result["key"]) as folder:
        assert read_all(folder) == clean_atlas
    assert [task.state for task in cluster.jobs.tasks(build) if task.queue == "mpi"] == ["done"]
    wait_until(lambda: not slurm("squeue", "--noheader"))


def test_the_pbs_script_runs_an_mpi_worker(cluster, words, tmp_path):
    """PBS itself is not run: its directives are read, and the rest goes to bash."""
    options = ["--mpi", "2", "--cores", "1", "--memory", "1G", "--time", "90m", "--print"]
    command = [*SUBMIT, "pbs", write_settings(), *options, "--idle-exit", "1s"]
    script = subprocess.check_output(command, text=True)
    assert "#PBS -l select=2:ncpus=1:mpiprocs=1:mem=1424mb\n#PBS -l walltime=01:30:00" in script
    assert cluster.backend.database.url.password not in script
    (tmp_path / "nodes").write_text("127.0.0.1\n127.0.0.2\n")
    # Like pbs_tmrsh, this takes no option but -n and -l, and runs its command without a shell.
    tmrsh = tmp_path / "bin" / "pbs_tmrsh"
    tmrsh.parent.mkdir()
    tmrsh.write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/started\nshift\nexec env -i "$@"\n')
    tmrsh.chmod(0o755)
    (tmp_path / "pbs.conf").write_text(f"PBS_EXEC={tmp_path}\n")
    job, too_wide = (cluster.submit(WordsSpec, texts=["a.txt"], ranks=n) for n in (2, 3))
    cluster.worker("--queues", "cpu")
    pbs = {"PBS_NODEFILE": str(tmp_path / "nodes"), "PBS_CONF_FILE": str(tmp_path / "pbs.conf")}
    subprocess.run(["bash", "-c", script], env=os.environ | pbs, check=True)
    assert cluster.ended(job).result["summary"]["ranks"] == 2
    assert "127.0.0.2" in (tmp_path / "started").read_text().split()
    assert "the largest allocation has 2" in cluster.ended(too_wide).error["cause"]


def test_a_worker_hands_its_task_back_before_its_wall_time(cluster, gate):
    job = cluster.submit(WordsSpec, texts=["a.txt"], gate=str(gate))
    worker = cluster.worker("--wall-time", "15s")
    assert worker.process.wait(120) == 0
    assert "wall time is nearly over" in worker.output()
    assert "running" not in cluster.jobs.progress(job).tasks
    assert [event for event in cluster.jobs.events(job) if event.level != "info"] == []
