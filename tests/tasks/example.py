"""A small job that uses the whole task interface: count words, then report the commonest."""

import json
import os
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from pydantic import Field

from tests.waiting import wait_until
from topoglot import runtime
from topoglot.errors import InputError
from topoglot.planning import Needs, Plan, Result, Summary, TaskContext, task
from topoglot.planning.inputs import File, Model, Ref, Source
from topoglot.text.files import read_lines
from topoglot_api.command import Run, command
from topoglot_tasks.spec import Spec


@dataclass(frozen=True, kw_only=True)
class CountSettings:
    lowercase: bool = True


class WordsSpec(Spec):
    kind = "words"
    planner = "tests.tasks.example:plan_words"
    produces = "atlas"

    texts: list[File] = Field(min_length=1)
    base: Model | None = None
    top: int = Field(2, ge=1)
    ranks: int = 1
    gate: str = ""  # The last tasks wait while this file exists, and log their runs beside it.


@task()
def count(ctx: TaskContext, *, text: File, settings: CountSettings) -> Summary:
    path = ctx.path(text)
    counts = Counter()
    for number, line in enumerate(read_lines(path), 1):
        if "!refuse" in line:
            raise InputError("this line is refused", "remove it", path, number)
        if "!raise" in line:
            raise KeyError("a bug")
        if "!die" in line:
            os.kill(os.getpid(), signal.SIGKILL)
        counts.update((line.lower() if settings.lowercase else line).split())
    (ctx.out / "counts.json").write_text(json.dumps(counts))
    return {"words": counts.total()}


@task()
def merge(ctx: TaskContext, *, parts: list[Source]) -> Summary:
    rank, size = (ctx.comm.rank, ctx.comm.size) if ctx.comm else (0, 1)
    counts = Counter()
    for part in parts[rank::size]:
        counts.update(json.loads((ctx.path(part) / "counts.json").read_text()))
    if "!rank" in counts:
        raise InputError(f"rank {rank} refuses")
    if ctx.comm:
        counts = sum(ctx.comm.allgather(counts), Counter())
    (ctx.out / "counts.json").write_text(json.dumps(dict(sorted(counts.items()))))
    return {"distinct": len(counts), "ranks": size}


@task()
def report(ctx: TaskContext, *, counts: Ref, top: int, gate: str) -> Summary:
    if gate:
        with Path(f"{gate}.log").open("a") as log:
            log.write(f"{os.getpid()}\n")
    while gate and Path(gate).exists():
        runtime.checkpoint(0.5)
        time.sleep(0.02)
    found = Counter(json.loads(ctx.link(counts).read_text()))
    words = [word for word, _ in found.most_common(top)]
    (ctx.out / "top.txt").write_text("\n".join(words))
    return {"top": words}


def plan_words(plan: Plan, spec: WordsSpec) -> Result:
    parts = [plan.add(count, text=text, settings=CountSettings()) for text in spec.texts]
    everything = [*parts, spec.base] if spec.base else parts
    merged = plan.add(merge, Needs(ranks=spec.ranks), parts=everything)
    plan.expect(1.0)
    totals = plan.summary(merged)
    top = min(spec.top, totals["distinct"])
    needs = Needs(ranks=spec.ranks)
    final = plan.add(report, needs, counts=merged / "counts.json", top=top, gate=spec.gate)
    return Result(final, totals | plan.summary(final))


@command(job=True, result=True)
def words(
    run: Run,
    texts: Annotated[list[str], typer.Argument(help="Text files.")],
    base: str | None = None,
    top: int = 2,
    ranks: int = 1,
    gate: str = "",
) -> None:
    """Count words."""
    done = run.job(WordsSpec, texts=texts, base=base, top=top, ranks=ranks, gate=gate)
    run.show(done.describe(), " ".join(done.summary["top"]))


def register(commands, jobs):
    commands["words"] = ("tests.tasks.example:words", "Count words.")
    jobs["words"] = "tests.tasks.example:WordsSpec"


def gate_runs(count):
    """The processes in which the gated task has started, once there are `count`."""
    log = Path("gate.log")
    wait_until(lambda: log.exists() and len(log.read_text().split()) >= count)
    return [int(pid) for pid in log.read_text().split()]
