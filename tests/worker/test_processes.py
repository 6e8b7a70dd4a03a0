"""A worker's child processes."""

from pathlib import Path

from sqlalchemy import text

from tests.tasks.example import WordsSpec, gate_runs
from tests.waiting import wait_until


def test_children_share_two_connections_and_are_replaced_when_all_are_killed(cluster, gate):
    worker = cluster.worker(threads=3, PGAPPNAME="the worker")
    jobs = []
    for number in range(3):
        Path(f"{number}.txt").write_text(f"word{number}")
        jobs.append(cluster.submit(WordsSpec, texts=[f"{number}.txt"], gate=str(gate)))
    assert len(set(gate_runs(3))) == 3
    with cluster.backend.database.read() as connection:
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'the worker'"
        assert connection.scalar(text(query)) in (1, 2)

    for child in worker.family()[1:]:
        child.kill()
    gate.unlink()
    for job_id in jobs:
        wait_until(lambda job_id=job_id: cluster.ended(job_id) or worker.process.poll(), 60)
        assert cluster.jobs.get(job_id).state == "done", worker.output()
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert "BrokenPipeError" not in worker.output()
