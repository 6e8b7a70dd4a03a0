"""Training the map. Each block of epochs leaves a checkpoint for the next."""

from collections import Counter
from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.som.settings import Metric, SomSettings
from topoglot.text.documents.reading import read_raw
from topoglot.text.documents.settings import ReadSettings
from topoglot_tasks.build.reading import Part
from topoglot_tasks.build.vector_tasks import load_entries
from topoglot_tasks.inputs import File, Ref
from topoglot_tasks.task import Summary, TaskContext, task

if TYPE_CHECKING:
    from topoglot.som.training import Map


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
