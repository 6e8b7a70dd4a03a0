"""Putting an atlas's folder together."""

from dataclasses import asdict
from functools import partial

import orjson

from topoglot import folders
from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.manifest import Details, Manifest
from topoglot.atlas.pipeline.description import DESCRIPTIONS
from topoglot.atlas.pipeline.domains import Domains
from topoglot.atlas.pipeline.maps import load_map
from topoglot.atlas.pipeline.models import plan_models
from topoglot.atlas.pipeline.parts import Part, count_documents, load_entries, totals
from topoglot.atlas.pipeline.previous import PreviousAtlas
from topoglot.atlas.settings import AtlasSettings
from topoglot.atlas.sources import Sources
from topoglot.cluster.summary import Cluster, Topic
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

_LISTING = "listing.json"


def plan_files(
    plan: Plan, domains: Domains, settings: AtlasSettings, previous: PreviousAtlas | None = None
) -> dict[str, Ref]:
    """Plan the files that follow from the labels, by name. The models' folder has the name ""."""
    earlier, first = domains.listed or (None, 0)
    n_documents = count_documents(domains.parts[first:])
    listed = plan.add(
        list_assignments,
        Needs(seconds=0.05 + n_documents / 3e5, memory_bytes=20 * n_documents),
        earlier=earlier,
        parts=domains.parts[first:],
        clusters=domains.clusters,
    )
    _plan_listing(plan, domains)
    files = domains.files | {layout.ASSIGNMENTS: listed / layout.ASSIGNMENTS}
    if settings.models.lms:
        files[""] = plan_models(plan, domains, settings, previous)
        plan.expect(0.3)
    return files


def _plan_listing(plan: Plan, domains: Domains) -> Ref:
    """Return the file of the documents that the report lists. A second call adds no task."""
    n_documents = count_documents(domains.parts)
    needs = Needs(seconds=0.2 + n_documents / 2e6, memory_bytes=(50 << 20) + 100 * n_documents)
    return (
        plan.add(list_for_report, needs, parts=domains.parts, clusters=domains.clusters) / _LISTING
    )


def plan_atlas(
    plan: Plan,
    domains: Domains,
    settings: AtlasSettings,
    sources: Sources,
    details: Details,
    files: dict[str, Ref],
    previous: PreviousAtlas | None = None,
) -> Ref:
    """Return the atlas's folder. `files` are those of `plan_files` and any others, by name.

    `details` has the figures that only the caller knows. The settings and totals are added here.
    """
    components, ngrams = [], []
    if settings.models.lms:
        components, ngrams = domains.components, plan.summary(files[""])["component_counts"]
    own_settings = {"clusters": asdict(settings.clusters), "lm": asdict(settings.lm)}
    common = {
        "options": settings.to_json(),
        "settings": domains.settings | own_settings,
        "scores": domains.summary(plan)["scores"],
        "part_words": [part.words for part in domains.parts],
        "unmapped": domains.unmapped,
        **totals(domains.parts),
    }
    n_documents = count_documents(domains.parts)
    return plan.add(
        assemble,
        Needs(seconds=0.5 + n_documents / 1e6, memory_bytes=100 * n_documents),
        parts=domains.parts,
        clusters=domains.clusters,
        listing=_plan_listing(plan, domains),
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
def list_assignments(
    ctx: TaskContext, *, earlier: Ref | None, parts: list[Part], clusters: Ref
) -> Summary:
    """List the documents of the atlas's last `parts`, after those of an `earlier` list."""
    from topoglot.atlas.documents import append_assignments
    from topoglot.cluster.labels import Labels

    path, labels = ctx.out / layout.ASSIGNMENTS, Labels.load(ctx.path(clusters / layout.LABELS))
    if earlier:
        folders.copy(ctx.path(earlier), path)
    domains = labels.domains[len(labels.domains) - count_documents(parts) :]
    append_assignments(path, load_entries(ctx, parts), domains)
    return {}


@task()
def list_for_report(ctx: TaskContext, *, parts: list[Part], clusters: Ref) -> Summary:
    from topoglot.atlas.documents import entries_at
    from topoglot.atlas.report.listing import documents
    from topoglot.cluster.labels import Labels

    files = (ctx.path(part.folder / layout.PART_ENTRIES) for part in parts)
    entries = partial(entries_at, files, [part.documents for part in parts])
    labels, units = Labels.load(ctx.path(clusters / layout.LABELS)), load_map(ctx, clusters).units
    (ctx.out / _LISTING).write_bytes(orjson.dumps(documents(labels, units, entries)))
    return {}


@task()
def assemble(
    ctx: TaskContext,
    *,
    parts: list[Part],
    clusters: Ref,
    listing: Ref,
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

    The `files` are not even fetched.
    """
    from topoglot.atlas.report import write_report
    from topoglot.atlas.stored import StoredAtlas

    for name in (layout.MAP, layout.PARTITION, layout.LABELS, layout.UNIT_TERMS):
        ctx.link(clusters / name)
    for name, file in files.items():
        ctx.include(file, name)
    for index, part in enumerate(parts):
        folder = layout.part_folder(index)
        for name in (layout.PART_ENTRIES, layout.PART_TEXT, layout.PART_FINGERPRINTS):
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
        has_rule=layout.RULE in files,
        next_cluster_id=max(next_cluster_id, *(domain.id + 1 for domain in domains)),
        next_topic_id=max(next_topic_id, *(topic.id + 1 for topic in topics)),
        parts=tuple(part.documents for part in parts),
        details=details,
    ).save(ctx.out)
    atlas = StoredAtlas.load(ctx.out)
    write_report(
        atlas, ctx.out / layout.REPORT, ngrams, orjson.loads(ctx.path(listing).read_bytes())
    )
    return {"clusters": len(atlas.clusters)}
