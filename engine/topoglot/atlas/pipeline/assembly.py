"""Putting an atlas's folder together."""

from dataclasses import asdict

import orjson

from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.manifest import Details, Manifest
from topoglot.atlas.pipeline.domains import DESCRIPTIONS, Domains
from topoglot.atlas.pipeline.models import plan_models
from topoglot.atlas.pipeline.parts import (
    Part,
    totals,
)
from topoglot.atlas.settings import AtlasSettings
from topoglot.atlas.sources import Sources
from topoglot.cluster.summary import Cluster, Topic
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.planning import Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer


def plan_atlas(
    plan: Plan,
    domains: Domains,
    settings: AtlasSettings,
    sources: Sources,
    details: Details,
    next_cluster_id: int = 1,
) -> Ref:
    """Estimate the models and return the atlas's folder.

    `details` has the figures that only the caller knows. The settings and totals are added here.
    """
    common = {
        "options": settings.to_json(),
        "settings": {
            "terms": asdict(domains.vector_settings),
            "map": asdict(domains.map_settings),
            "clusters": asdict(settings.clusters),
            "lm": asdict(settings.lm),
        },
        "scores": domains.summary["scores"],
        **totals(domains.parts),
    }
    model = plan_models(plan, domains, settings)
    plan.expect(0.3)
    return plan.add(
        assemble,
        parts=domains.parts,
        vectorizer=domains.vectorizer,
        map_=domains.map_,
        clusters=domains.clusters,
        model=model,
        ngrams=plan.summary(model)["component_counts"],
        tokenizer=settings.tokenizer,
        sources=sources,
        details=details.model_copy(update=common),
        next_cluster_id=next_cluster_id,
    )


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
    details: Details,
    next_cluster_id: int,
) -> Summary:
    """Gather the atlas's files, and write its manifest, assignments and report."""
    from topoglot.atlas.documents import write_assignments
    from topoglot.atlas.report import write_report
    from topoglot.atlas.stored import StoredAtlas

    ctx.link(vectorizer / layout.VECTORIZER)
    ctx.link(map_ / layout.MAP)
    ctx.link(clusters / layout.PARTITION)
    ctx.link(clusters / layout.UNIT_TERMS)
    ctx.include(model / MODEL_FILE, layout.MODEL)
    for index, part in enumerate(parts):
        ctx.link(part.folder, layout.part_folder(index))
    sources.save(ctx.out)
    described = orjson.loads(ctx.path(clusters / DESCRIPTIONS).read_bytes())
    domains = tuple(map(Cluster.from_json, described))
    next_cluster_id = max(next_cluster_id, *(domain.id + 1 for domain in domains))
    Manifest(
        tokenizer=tokenizer,
        clusters=domains,
        topics=tuple(map(Topic.of_whole, domains)),
        components=tuple(Component("domain", domain.id) for domain in domains),
        next_cluster_id=next_cluster_id,
        next_topic_id=next_cluster_id,
        parts=tuple(part.documents for part in parts),
        details=details,
    ).save(ctx.out)
    atlas = StoredAtlas.load(ctx.out)
    write_assignments(ctx.out / layout.ASSIGNMENTS, atlas.entries(), atlas.partition.documents)
    write_report(atlas, ctx.out / layout.REPORT, ngrams)
    return {"clusters": len(atlas.clusters)}
