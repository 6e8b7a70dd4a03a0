"""New versions of an atlas whose domains are renamed, merged or dropped."""

import datetime
from collections.abc import Sequence
from dataclasses import replace

from topoglot.atlas import layout
from topoglot.atlas.browsing import checked_name, find_domain
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.update import plan_update
from topoglot.atlas.sources import Edits, Removal
from topoglot.errors import InputError
from topoglot.outputs import MARKER
from topoglot.planning import Model, Needs, Plan, Result, Summary, TaskContext, task


def plan_rename(plan: Plan, atlas: Model, domain: str, new_name: str) -> Result:
    """Plan the atlas with another name for one domain, which updates will leave alone."""
    renamed = plan.add(rename_domain, Needs(seconds=1), atlas=atlas, domain=domain, name=new_name)
    return Result(renamed, plan.summary(renamed))


def plan_merge(plan: Plan, atlas: Model, domains: Sequence[str], today: datetime.date) -> Result:
    """Plan the atlas in which the first of the `domains` has the topics of the others too."""
    ids = _find(plan, atlas, domains)["ids"]
    if len(ids) < 2:
        raise InputError("there is only one domain to merge", "give two or more different ones")
    edits = Edits(merges=dict.fromkeys(ids[1:], ids[0]))
    return plan_update(plan, atlas, [], {}, removal=Removal(), today=today, edits=edits)


def plan_drop(plan: Plan, atlas: Model, domains: Sequence[str], today: datetime.date) -> Result:
    """Plan the atlas without the `domains` and their documents."""
    found = _find(plan, atlas, domains)
    if not found["others"]:
        raise InputError("no domain would be left", "keep at least one", atlas.name)
    edits = Edits(drops=tuple(found["ids"]))
    return plan_update(plan, atlas, [], {}, removal=Removal(), today=today, edits=edits)


def _find(plan: Plan, atlas: Model, domains: Sequence[str]) -> Summary:
    needs = Needs(seconds=0.1)
    return plan.summary(plan.add(find_domains, needs, atlas=atlas, domains=list(domains)))


@task()
def find_domains(ctx: TaskContext, *, atlas: Model, domains: list[str]) -> Summary:
    manifest = Manifest.load(ctx.path(atlas))
    ids = list(dict.fromkeys(find_domain(manifest, domain).id for domain in domains))
    return {"ids": ids, "others": len(manifest.clusters) - len(ids)}


@task()
def rename_domain(ctx: TaskContext, *, atlas: Model, domain: str, name: str) -> Summary:
    manifest = Manifest.load(ctx.path(atlas))
    old = find_domain(manifest, domain)
    new = replace(old, name=checked_name(manifest, old, name), named_by_user=True)
    ctx.link(atlas)
    for file in (layout.MANIFEST, layout.REPORT, MARKER):
        (ctx.out / file).unlink(missing_ok=True)
    clusters = tuple(new if cluster is old else cluster for cluster in manifest.clusters)
    return write_description(ctx, replace(manifest, clusters=clusters))


def write_description(ctx: TaskContext, manifest: Manifest) -> Summary:
    """Add the manifest and the report to an atlas's other files, and summarise the atlas."""
    from topoglot.atlas.report import write_report
    from topoglot.atlas.stored import StoredAtlas

    manifest.save(ctx.out)
    write_report(StoredAtlas.load(ctx.out), ctx.out / layout.REPORT)
    return {
        "clusters": [cluster.brief() for cluster in manifest.clusters],
        "documents": manifest.details.documents,
        "words": manifest.details.words,
        "dropped": {},
    }
