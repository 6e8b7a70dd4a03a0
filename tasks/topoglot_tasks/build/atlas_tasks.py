"""Gathering the clusters' text, and putting the atlas together."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.atlas.sources import Sources
from topoglot.cluster.summary import Cluster
from topoglot.lm.estimation.plan import MODEL_FILE
from topoglot.lm.estimation.tasks import write_models
from topoglot.lm.settings import LmSettings
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.build.cluster_tasks import DESCRIPTIONS
from topoglot_tasks.build.reading import Part
from topoglot_tasks.build.vector_tasks import load_text
from topoglot_tasks.inputs import Ref
from topoglot_tasks.task import Summary, TaskContext, task

if TYPE_CHECKING:
    from topoglot.cluster.partition import Partition
    from topoglot.text.corpus import Corpus


def text_of(cluster: int | str) -> str:
    """The name of a cluster's file from `write_texts`."""
    return f"{cluster}.corpus"


def write_texts(
    parts: Sequence["Corpus"], partition: "Partition", folder: Path
) -> list[tuple[int | str, int]]:
    """Write all the text, then each cluster's, in one vocabulary. Returns their names and words."""
    from topoglot.text.corpus import Corpus

    total = Corpus.concatenate(parts)

    def write(name: int | str) -> tuple[int | str, int]:
        text = total if name == "total" else total.take_documents(partition.documents == name)
        text.save(folder / text_of(name))
        return name, len(text.tokens)

    names: list[int | str] = ["total", *partition.ids]
    return runtime.parallel_map(write, names)


@task()
def gather_text(ctx: TaskContext, *, parts: list[Part], clusters: Ref) -> Summary:
    from topoglot.cluster.partition import Partition

    partition = Partition.load(ctx.path(clusters / layout.PARTITION))
    return {"words": write_texts([load_text(ctx, part) for part in parts], partition, ctx.out)}


@task()
def estimate_models(
    ctx: TaskContext,
    *,
    parts: list[Part],
    clusters: Ref,
    settings: LmSettings,
    tokenizer: Tokenizer,
) -> Summary:
    """Every step from the parts to the models, so that only those pass through the store."""
    from topoglot.cluster.partition import Partition
    from topoglot.text.corpus import Corpus

    partition = Partition.load(ctx.path(clusters / layout.PARTITION))
    texts = write_texts([load_text(ctx, part) for part in parts], partition, ctx.scratch)
    corpora = [Corpus.load(ctx.scratch / text_of(name)) for name, _ in texts]
    return write_models(ctx, corpora, settings, tokenizer, MODEL_FILE)


@task()
def assemble(
    ctx: TaskContext,
    *,
    parts: list[Part],
    vectorizer: Ref,
    map_: Ref,
    clusters: Ref,
    model: Ref,
    ngrams: list[list[int]],
    tokenizer: Tokenizer,
    sources: Sources,
    details: dict[str, Any],
    next_cluster_id: int = 1,
) -> Summary:
    from topoglot.atlas import Atlas
    from topoglot.atlas.documents import write_assignments
    from topoglot.atlas.report import write_report

    ctx.link(vectorizer / layout.VECTORIZER)
    ctx.link(map_ / layout.MAP)
    ctx.link(clusters / layout.PARTITION)
    ctx.link(clusters / layout.UNIT_TERMS)
    ctx.include(model / MODEL_FILE, layout.MODEL)
    for index, part in enumerate(parts):
        ctx.link(part.folder, layout.part_folder(index))
    sources.save(ctx.out)
    described = orjson.loads(ctx.path(clusters / DESCRIPTIONS).read_bytes())
    layout.Manifest(
        tokenizer=tokenizer,
        clusters=tuple(map(Cluster.from_json, described)),
        next_cluster_id=max(next_cluster_id, *(cluster["id"] + 1 for cluster in described)),
        parts=tuple(part.documents for part in parts),
        details=details,
    ).save(ctx.out)
    atlas = Atlas.load(ctx.out)
    write_assignments(ctx.out / layout.ASSIGNMENTS, atlas.entries(), atlas.partition.documents)
    write_report(atlas, ctx.out / layout.REPORT, ngrams)
    return {"clusters": len(atlas.clusters)}
