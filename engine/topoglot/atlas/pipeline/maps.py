"""Training the map. Each block of epochs leaves a checkpoint for the next."""

from collections import Counter
from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.atlas.pipeline.parts import (
    Part,
    load_entries,
)
from topoglot.planning import File, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.som.settings import Metric, SomSettings
from topoglot.text.documents.reading import read_raw
from topoglot.text.documents.settings import ReadSettings

if TYPE_CHECKING:
    from topoglot.som.training import Map


_BLOCK_SECONDS = 30  # A failure loses at most this much training, in seconds of one core.
_CHECKPOINT_BYTES_PER_SECOND = 8e6  # Checkpoints stay in the store, so large ones are made rarely.


def plan_map(
    plan: Plan,
    vectors: Ref,
    n_terms: int,
    settings: SomSettings,
    ranks: int,
    start: Ref | None = None,
) -> Ref:
    """Train in blocks of epochs, on vectors made from about `n_terms` terms.

    `start` holds the map to go on from, if there is one.
    """
    n_units = settings.rows * settings.columns
    epoch_s = 0.01 + n_terms * (n_units + 200) / 7e10
    block_s: float = _BLOCK_SECONDS
    if settings.training == "online":
        sizes = plan.summary(vectors)
        epoch_s = 0.01 + sizes.get("weights", n_terms) * (n_units + 200) / 5e9
        codebook_bytes = 4 * n_units * sizes.get("terms", 0)
        block_s = max(block_s, codebook_bytes / _CHECKPOINT_BYTES_PER_SECOND)
    epochs = max(1, min(int(block_s / epoch_s), settings.epochs))
    map_ = start or plan.add(start_map, Needs(seconds=0.2), vectors=vectors, settings=settings)
    for _ in range(0, settings.epochs, epochs):
        needs = Needs(seconds=epochs * epoch_s, ranks=ranks)
        map_ = plan.add(train_map, needs, vectors=vectors, map_=map_, epochs=epochs)
    return map_


def load_map(ctx: TaskContext, map_: Ref) -> "Map":
    from topoglot.som.training import Map

    return Map.load(ctx.path(map_ / layout.MAP))


@task()
def read_embeddings(
    ctx: TaskContext,
    *,
    files: list[File],
    parts: list[Part],
    crawl: list[File],
    reading: ReadSettings,
    metric: Metric,
) -> Summary:
    """Store the user's own vectors for the documents that cleaning has kept."""
    from topoglot.vectors.embeddings import store_embeddings

    ids = [entry.id for entry in load_entries(ctx, parts)]
    all_ids = (
        d.id for file in crawl for d in read_raw(ctx.path(file), file.name, reading, Counter())
    )
    paths = [ctx.path(file) for file in files]
    return {"dimensions": store_embeddings(ctx.out, paths, ids, all_ids, metric, ctx.scratch)}


@task()
def project_map(ctx: TaskContext, *, map_: Ref, vectors: Ref) -> Summary:
    """Describe a map of embeddings by terms, so that plain text can be placed on it."""
    from topoglot.vectors.samples import load_samples

    projected = load_map(ctx, map_).projected(load_samples(ctx.path(vectors)))
    projected.save(ctx.out / layout.MAP)
    return {"terms": projected.codebook.n_features}


@task()
def start_map(ctx: TaskContext, *, vectors: Ref, settings: SomSettings) -> Summary:
    from topoglot.som.training import Map
    from topoglot.vectors.samples import load_either

    Map.start(load_either(ctx.path(vectors)), settings).save(ctx.out / layout.MAP)
    return {"rows": settings.rows, "columns": settings.columns}


@task()
def train_map(ctx: TaskContext, *, vectors: Ref, map_: Ref, epochs: int) -> Summary:
    from topoglot.kernels.ranks import Ranks
    from topoglot.vectors.samples import load_either

    ranks = Ranks(ctx.comm)
    trained = load_map(ctx, map_).train(load_either(ctx.path(vectors)), epochs, ranks)
    if ranks.rank == 0:
        trained.save(ctx.out / layout.MAP)
    errors = trained.history.errors
    return {"epochs": len(errors), "quantization_error": errors[-1], "ranks": ranks.size}
