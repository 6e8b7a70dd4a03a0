"""Putting an atlas's folder together."""

from collections.abc import Mapping
from dataclasses import asdict

import orjson

from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.manifest import Details, Manifest
from topoglot.atlas.pipeline.description import DESCRIPTIONS
from topoglot.atlas.pipeline.domains import Domains
from topoglot.atlas.pipeline.fluency import plan_fluency
from topoglot.atlas.pipeline.models import plan_models, unchanged_parts
from topoglot.atlas.pipeline.parts import Part, count_documents, load_entries, totals
from topoglot.atlas.pipeline.previous import PreviousAtlas
from topoglot.atlas.settings import AtlasSettings
from topoglot.atlas.sources import Sources
from topoglot.cluster.summary import Cluster, Topic
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer


def plan_atlas(
    plan: Plan,
    domains: Domains,
    settings: AtlasSettings,
    sources: Sources,
    details: Details,
    *,
    files: Mapping[str, Ref] | None = None,
    previous: PreviousAtlas | None = None,
) -> Ref:
    """Estimate the models, unless the settings leave them out, and return the atlas's folder.

    `details` has the figures that only the caller knows. The settings and totals are added here.
    `files` go into the atlas under their names.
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
    files, components, ngrams = dict(files or {}), [], []
    files[layout.FLUENCY] = plan_fluency(plan, domains.parts)
    n_documents = count_documents(domains.parts)
    needs = Needs(seconds=0.05 + n_documents / 3e5, memory_bytes=20 * n_documents)
    listed = plan.add(list_assignments, needs, parts=domains.parts, clusters=domains.clusters)
    files[layout.ASSIGNMENTS] = listed / layout.ASSIGNMENTS
    if settings.models.lms:
        unchanged = None
        if previous and previous.manifest.components and not domains.relabelled:
            unchanged = unchanged_parts(previous.base, previous.all_parts, domains.parts)
        model = plan_models(plan, domains, settings, unchanged)
        plan.expect(0.3)
        files[""] = model
        components = list(domains.components)
        ngrams = plan.summary(model)["component_counts"]
    return plan.add(
        assemble,
        Needs(seconds=0.5 + n_documents / 1e6, memory_bytes=100 * n_documents),
        parts=domains.parts,
        clusters=domains.clusters,
        shown=domains.files,
        files=files,
        components=components,
        ngrams=ngrams,
        tokenizer=settings.tokenizer,
        sources=sources,
        details=details.model_copy(update=common),
        next_cluster_id=previous.manifest.next_cluster_id if previous else 1,
        next_topic_id=previous.manifest.next_topic_id if previous else 1,
    )


@task()
def list_assignments(ctx: TaskContext, *, parts: list[Part], clusters: Ref) -> Summary:
    from topoglot.atlas.documents import write_assignments
    from topoglot.cluster.labels import Labels

    domains = Labels.load(ctx.path(clusters / layout.LABELS)).domains
    write_assignments(ctx.out / layout.ASSIGNMENTS, load_entries(ctx, parts), domains)
    return {}


@task()
def assemble(
    ctx: TaskContext,
    *,
    parts: list[Part],
    clusters: Ref,
    shown: dict[str, Ref],
    files: dict[str, Ref],
    components: list[Component],
    ngrams: list[list[int]],
    tokenizer: Tokenizer,
    sources: Sources,
    details: Details,
    next_cluster_id: int,
    next_topic_id: int,
) -> Summary:
    """Gather the atlas's files, and write its manifest and report.

    The report may read the files that are `shown`. The other `files` are not even fetched.
    """
    from topoglot.atlas.report import write_report
    from topoglot.atlas.stored import StoredAtlas

    for name in (layout.PARTITION, layout.LABELS, layout.UNIT_TERMS):
        ctx.link(clusters / name)
    for name, file in shown.items():
        ctx.link(file, name)
    for name, file in files.items():
        ctx.include(file, name)
    for index, part in enumerate(parts):
        folder = layout.part_folder(index)
        ctx.link(part.folder / layout.PART_ENTRIES, f"{folder}/{layout.PART_ENTRIES}")
        for name in (layout.PART_TEXT, layout.PART_FINGERPRINTS):
            ctx.include(part.folder / name, f"{folder}/{name}")
    sources.save(ctx.out)
    described = orjson.loads(ctx.path(clusters / DESCRIPTIONS).read_bytes())
    domains = tuple(map(Cluster.from_json, described["clusters"]))
    topics = tuple(map(Topic.from_json, described["topics"]))
    Manifest(
        tokenizer=tokenizer,
        clusters=domains,
        topics=topics,
        components=tuple(components),
        has_rule=layout.RULE in shown,
        next_cluster_id=max(next_cluster_id, *(domain.id + 1 for domain in domains)),
        next_topic_id=max(next_topic_id, *(topic.id + 1 for topic in topics)),
        parts=tuple(part.documents for part in parts),
        details=details,
    ).save(ctx.out)
    atlas = StoredAtlas.load(ctx.out)
    write_report(atlas, ctx.out / layout.REPORT, ngrams)
    return {"clusters": len(atlas.clusters)}
