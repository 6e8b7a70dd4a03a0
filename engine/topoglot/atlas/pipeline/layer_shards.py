"""From a layer's text and its outline to the files of its shards.

Each token becomes a record, which goes to the task that estimates its shard. Records take four
times the room of the text, so a few tasks rather read all of a small text and make their own.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from topoglot.atlas.components import Component, memberships
from topoglot.atlas.pipeline.parts import Part, count_words, load_text
from topoglot.kernels.batching import batched
from topoglot.lm.layers.description import records_file
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.text.corpus import Corpus

# Up to these sizes, each core makes its own records.
DIRECT_TOKENS, _DIRECT_CORES = 64_000_000, 6
# The commonest word has a twentieth of the tokens, so in a large text its shard is very large. The
# cells of a shard above the first size are counted ahead, by tasks of about the second size.
LARGE_SHARD_TOKENS, AHEAD_TOKENS = 10_000_000, 2_500_000

# These are CPU seconds and bytes of memory for each token.
SCATTER_S, SHARD_S = 4e-8, 3e-7
_SCATTER_BYTES, _SHARD_BYTES = 24, 140
_CELL_S, _CELL_BYTES = 7e-7, 350
_WORKING_BYTES = 150 << 20  # Threads hold a part or a cell each besides.

_COUNTED = "counted"


@dataclass(frozen=True)
class Batch:
    """Some parts, each with its file of labels."""

    parts: list[Part]
    labels: list[Ref]


@dataclass(frozen=True)
class Counting:
    """The settings with which every shard of a layer is made, as `write_shard` takes them."""

    thresholds: Sequence[int]
    kind_orders: Sequence[int]
    n_components: int
    discounting: float


@dataclass(frozen=True)
class Routing:
    """All that it takes to turn text into records."""

    outline: Ref
    components: list[Component]
    order: int


class Written(NamedTuple):
    shards: list[Ref]  # These are the files, in order.
    tasks: list[Ref]  # The summary of each lists what `write_shard` returned for its `shards`.


def needs_of(tokens: int, seconds: float, held_bytes: int) -> Needs:
    working_bytes = min(_WORKING_BYTES, 1000 * tokens)
    return Needs(seconds=0.05 + seconds * tokens, memory_bytes=working_bytes + held_bytes * tokens)


def plan_shards(
    plan: Plan, batches: list[Batch], routing: Routing, counting: Counting, sizes: Summary
) -> Written:
    """Plan the shards of a layer. `sizes` is the summary of its outline."""
    tokens = [count_words(batch.parts) for batch in batches]
    n_shards = len(sizes["shard_tokens"])
    n_tasks = min(plan.cores, n_shards)
    if sum(tokens) > DIRECT_TOKENS or n_tasks > _DIRECT_CORES:
        return _plan_scattered(plan, batches, routing, counting, sizes)
    plan.expect(0)
    written = Written([], [])
    for start, stop in pairwise(n_shards * at // n_tasks for at in range(n_tasks + 1)):
        own = sizes["shard_tokens"][start:stop]
        held = needs_of(max(own), 0, _SHARD_BYTES), needs_of(max(tokens), 0, _SCATTER_BYTES)
        ref = plan.add(
            estimate_shards_from_text,
            Needs(
                seconds=(SCATTER_S + SHARD_S) * sum(own),
                memory_bytes=max(needs.memory_bytes for needs in held),
            ),
            batches=batches,
            routing=routing,
            counting=counting,
            start=start,
            stop=stop,
        )
        written.shards.extend(ref / _shard_name(shard) for shard in range(start, stop))
        written.tasks.append(ref)
    return written


def _plan_scattered(
    plan: Plan, batches: list[Batch], routing: Routing, counting: Counting, sizes: Summary
) -> Written:
    plan.expect(sum(sizes["shard_tokens"]) * SHARD_S)
    scattered = [
        plan.add(
            scatter_batch,
            needs_of(count_words(batch.parts), SCATTER_S, _SCATTER_BYTES),
            batch=batch,
            routing=routing,
        )
        for batch in batches
    ]
    firsts, crowded = sizes["first_cells"], [Counter[int]() for _ in sizes["shard_tokens"]]
    for summary in plan.summaries(scattered):
        for cell, tokens in summary["crowded_cells"]:
            shard = bisect(firsts, cell) - 1
            crowded[shard][cell - firsts[shard]] += tokens
    plan.expect(0)
    tasks = []
    for shard, tokens in enumerate(sizes["shard_tokens"]):
        records, counted = [ref / records_file(shard) for ref in scattered], []
        if tokens > LARGE_SHARD_TOKENS:
            n_cells = firsts[shard + 1] - firsts[shard]
            usual = (tokens - crowded[shard].total()) // n_cells
            loads = [max(usual, 0) + crowded[shard][cell] for cell in range(n_cells)]
            counted = _plan_ahead(plan, records, loads, counting)
        tasks.append(
            plan.add(
                estimate_layer_shard,
                needs_of(tokens, SHARD_S, _SHARD_BYTES),
                records=[] if counted else records,
                counted=counted,
                counting=counting,
                shard=shard,
            )
        )
    return Written([ref / _shard_name(shard) for shard, ref in enumerate(tasks)], tasks)


def _plan_ahead(plan: Plan, records: list[Ref], loads: list[int], counting: Counting) -> list[Ref]:
    """Plan the counting of a shard's cells, which have about these numbers of tokens."""
    runs: list[list[int]] = []
    for run in batched(range(len(loads)), loads.__getitem__, AHEAD_TOKENS):
        # All the tokens of a phrase such as "of the" share a cell, which may fill a task alone.
        runs += [run[:-1], run[-1:]] if run[:-1] and loads[run[-1]] > AHEAD_TOKENS / 2 else [run]
    return [
        plan.add(
            count_cells_ahead,
            needs_of(sum(loads[cell] for cell in run), _CELL_S, _CELL_BYTES),
            records=records,
            start=run[0],
            stop=run[-1] + 1,
            counting=counting,
        )
        / _COUNTED
        for run in runs
    ]


def _shard_name(shard: int) -> str:
    return f"{shard}.shard"


@task()
def scatter_batch(ctx: TaskContext, *, batch: Batch, routing: Routing) -> Summary:
    from topoglot.lm.layers.outline import Outline
    from topoglot.lm.layers.records import scatter

    outline = Outline.load(ctx.path(routing.outline))
    counts = scatter(_texts(ctx, batch, routing), outline, routing.order, ctx.out)
    (crowded,) = (counts > 4 * counts.mean()).nonzero()
    return {"crowded_cells": [(at, counts[at]) for at in crowded]}


@task()
def count_cells_ahead(
    ctx: TaskContext, *, records: list[Ref], start: int, stop: int, counting: Counting
) -> Summary:
    from topoglot.lm.layers.shards import write_cells

    paths = [ctx.path(file) for file in records]
    settings = counting.thresholds, counting.kind_orders, counting.n_components
    write_cells(ctx.out / _COUNTED, paths, range(start, stop), *settings)
    return {}


@task()
def estimate_layer_shard(
    ctx: TaskContext, *, records: list[Ref], counted: list[Ref], counting: Counting, shard: int
) -> Summary:
    """Estimate a shard from its `records`, or else from its cells that were `counted` ahead."""
    paths, ahead = ([ctx.path(file) for file in files] for files in (records, counted))
    return {"shards": [_estimate(ctx, shard, paths, counting, ahead)]}


@task()
def estimate_shards_from_text(
    ctx: TaskContext,
    *,
    batches: list[Batch],
    routing: Routing,
    counting: Counting,
    start: int,
    stop: int,
) -> Summary:
    """Estimate the shards from `start` to `stop`. Their records never leave this machine."""
    from topoglot.lm.layers.outline import Outline
    from topoglot.lm.layers.records import scatter

    outline, shards = Outline.load(ctx.path(routing.outline)), range(start, stop)
    folders = [ctx.scratch / f"batch-{index}" for index in range(len(batches))]
    for batch, folder in zip(batches, folders, strict=True):
        scatter(_texts(ctx, batch, routing), outline, routing.order, folder, shards)
    found = []
    for shard in shards:
        records = [folder / records_file(shard) for folder in folders]
        found.append(_estimate(ctx, shard, records, counting))
        for path in records:
            path.unlink()
    return {"shards": found}


def _texts(
    ctx: TaskContext, batch: Batch, routing: Routing
) -> Iterator[tuple["Corpus", "NDArray[np.int32]"]]:
    from topoglot.cluster.labels import Labels

    for part, file in zip(batch.parts, batch.labels, strict=True):
        yield load_text(ctx, part), memberships(routing.components, Labels.load(ctx.path(file)))


def _estimate(
    ctx: TaskContext,
    shard: int,
    records: list[Path],
    counting: Counting,
    counted: Sequence[Path] = (),
) -> Summary:
    from topoglot.lm.arena import Arena
    from topoglot.lm.layers.shards import write_shard

    path, arena = ctx.out / _shard_name(shard), Arena(ctx.scratch)
    return write_shard(path, records, **asdict(counting), arena=arena, counted=counted)
