"""How the embedded pool and a worker's children share out cores and memory."""

import subprocess
import sys
import time

import pytest

from tests.waiting import wait_until
from topoglot.planning import Needs, Result, task
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.spec import Spec
from topoglot_worker.capacity import Capacity
from topoglot_worker.logs import redact
from topoglot_worker.pool import Pool


class NapsSpec(Spec):
    kind = "naps"
    planner = "tests.worker.test_pool:plan_naps"
    produces = "atlas"

    label: str = ""
    count: int
    seconds: float = 0.02
    memory_bytes: int = 0


@task()
def nap(ctx, *, label: str, index: int, seconds: float):
    start = time.time()
    time.sleep(seconds)
    return {"start": start, "end": time.time()}


def plan_naps(plan, spec):
    needs = Needs(memory_bytes=spec.memory_bytes)
    naps = [
        plan.add(nap, needs, label=spec.label, index=index, seconds=spec.seconds)
        for index in range(spec.count)
    ]
    spans = plan.summaries(naps)
    peak = max(sum(b["start"] <= a["start"] < b["end"] for b in spans) for a in spans)
    return Result(naps[0], {"peak": peak})


@pytest.mark.parametrize(("threads", "memory_bytes", "most"), [(1, 0, 1), (4, 40, 2), (4, 200, 1)])
def test_the_pool_stays_within_its_cores_and_memory(home, threads, memory_bytes, most):
    with Backend() as backend:
        coordinator = Coordinator(backend)
        spec = NapsSpec(count=8, memory_bytes=memory_bytes)
        job_id = coordinator.submit(spec, cores=threads, memory_bytes=100)
        with Pool(coordinator, threads=threads, memory_bytes=100):
            assert wait_until(lambda: backend.jobs.get(job_id).result)["summary"]["peak"] <= most


def test_a_small_job_passes_a_large_one(home):
    with Backend() as backend:
        coordinator = Coordinator(backend)
        large, small = (
            coordinator.submit(NapsSpec(label=str(n), count=n), cores=1, memory_bytes=1)
            for n in (500, 2)
        )
        with Pool(coordinator, threads=1, memory_bytes=1):
            wait_until(lambda: backend.jobs.get(small).result)
            assert backend.jobs.progress(large).fraction < 0.5


def test_workers_keep_to_their_memory_and_are_fair(cluster):
    cluster.worker("--memory", "100M", threads=2)
    tight = cluster.submit(NapsSpec, count=6, seconds=0.1, memory_bytes=60 << 20)
    assert wait_until(lambda: cluster.ended(tight)).result["summary"]["peak"] == 1
    huge = cluster.submit(NapsSpec, label="huge", count=1, memory_bytes=1 << 30)
    assert "largest worker has 100.0 MB" in wait_until(lambda: cluster.ended(huge)).error["cause"]
    large = cluster.submit(NapsSpec, label="large", count=1000, seconds=0.05)
    wait_until(lambda: cluster.jobs.progress(large).tasks.get("done"))
    small = cluster.submit(NapsSpec, label="small", count=2)
    assert wait_until(lambda: cluster.ended(small)).state == "done"
    assert cluster.jobs.progress(large).fraction < 0.5


def test_a_dead_childs_share_comes_free(tmp_path):
    script = f"""
import pathlib, time
from topoglot_worker.capacity import Capacity
with Capacity(pathlib.Path({str(tmp_path)!r}), 2, 100).reserved(60, 0):
    print(flush=True)
    time.sleep(600)
"""
    capacity = Capacity(tmp_path, 2, 100)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            with capacity.reserved(60, 0) as granted:
                assert not granted
            with capacity.reserved(30, 0) as granted:
                assert granted and not capacity.budget.slots.acquire(blocking=False)
        finally:
            child.kill()
    with capacity.reserved(100, 0) as granted:
        assert granted and capacity.budget.slots.acquire(blocking=False)


def test_secrets_are_kept_out_of_text(monkeypatch):
    monkeypatch.setenv("TOPOGLOT_TOKEN", "a-long-token")
    text = (
        "redis://:p@ss@host/0 postgresql://me:pw@db/x?password=pw2&a=1 a-long-token http://h:80/a@b"
    )
    assert redact(text) == (
        "redis://:***@host/0 postgresql://me:***@db/x?password=***&a=1 *** http://h:80/a@b"
    )
