"""A job for faults to hit: slow tasks that write files piece by piece, one of them on MPI."""

import hashlib
import os
import random
import time
from pathlib import Path

from topoglot import runtime
from topoglot.planning import Needs, Ref, Result, task
from topoglot_tasks.spec import Spec

DISK_FULL = "TEST_DISK_FULL_FLAG"  # While the file that this variable names exists, writes fail.


class ChunksSpec(Spec):
    kind = "chunks"
    planner = "tests.tasks.chunks:plan_chunks"
    produces = "atlas"

    seed: int
    pause_s: float = 0.3
    ranks: int = 2


def pause(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        runtime.checkpoint()
        time.sleep(0.05)


def write(path, data):
    full = Path(os.environ.get(DISK_FULL, "/no/such/flag")).exists()
    (Path("/dev/full") if full else path).write_bytes(data)


@task()
def make(ctx, *, seed: int, pause_s: float):
    source = random.Random(seed)
    for name in "abc":
        write(ctx.out / name, source.randbytes(100_000))
        pause(pause_s)
    return {}


@task()
def combine(ctx, *, parts: list[Ref], pause_s: float):
    for number, part in enumerate(parts):
        data = b"".join((ctx.path(part) / name).read_bytes() for name in "abc")
        write(ctx.out / f"digest{number}", hashlib.sha256(data).digest())
        ctx.link(part, f"part{number}")
        pause(pause_s)
        if ctx.comm:
            ctx.comm.Barrier()
    return {"parts": len(parts)}


def plan_chunks(plan, spec):
    parts = [plan.add(make, seed=spec.seed * 10 + i, pause_s=spec.pause_s) for i in range(3)]
    combined = plan.add(combine, Needs(ranks=spec.ranks), parts=parts, pause_s=spec.pause_s)
    return Result(combined, plan.summary(combined))
