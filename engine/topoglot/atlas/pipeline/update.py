"""From an atlas and a new crawl to the atlas's next version."""

import datetime
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from topoglot.atlas.fluency import spread_evenly
from topoglot.atlas.lineage import events_between
from topoglot.atlas.manifest import Changes, ClusterChange, Details
from topoglot.atlas.pipeline.assembly import plan_atlas, plan_files
from topoglot.atlas.pipeline.domains import plan_domains
from topoglot.atlas.pipeline.extension import plan_extension
from topoglot.atlas.pipeline.models import start_models
from topoglot.atlas.pipeline.parts import (
    Part,
    count_documents,
    count_words,
    load_text,
    totals,
)
from topoglot.atlas.pipeline.previous import PreviousAtlas, plan_previous, plan_screening
from topoglot.atlas.pipeline.reading import CleanCrawl, plan_reading, prepare_reading
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.atlas.pipeline.removal import Barring
from topoglot.atlas.sources import Edits, Removal, Sources
from topoglot.errors import InputError
from topoglot.planning import File, Model, Plan, Ref, Result, Summary, TaskContext, task

_FORGOTTEN = "(removed)"  # This stands for a former name after a removal.
_NO_NEW_TEXT: Summary = {"promote": True, "verdict": "no text was added", "held_out": None}


def plan_update(
    plan: Plan,
    base: Model,
    crawl: list[File],
    options: Mapping[str, Any],
    *,
    removal: Removal,
    today: datetime.date,
    edits: Edits | None = None,
    sift: bool = False,
    ranks: int = 1,
) -> Result:
    """Plan the next version of the atlas `base`, with `crawl` added and `removal` taken out.

    Files that the atlas has already read are skipped. `options` are changes to the atlas's own
    settings. With `sift`, a crawl that would not be promoted as a whole loses the files that fail
    by themselves. A removal must not wait for a promotion, so a crawl that comes with one and would
    not be promoted is left out.
    """
    prepare_reading(plan, crawl)
    previous = plan_previous(plan, base, removal, edits or Edits())
    settings = previous.manifest.settings.for_update(base.name, **options)
    barring = Barring(plan, base, previous.all_parts, removal, previous.has_bars)
    known = set() if removal.lifts else set(previous.sources.digests)
    files = [file for file in crawl if file.digest not in known]
    rules = ReadingRules(
        tokenizer=settings.tokenizer,
        reading=settings.reading,
        cleaning=settings.cleaning,
        barred_hosts=barring.hosts,
    )

    def trial(files: list[File]) -> tuple[CleanCrawl, Ref | None]:
        """Return what the files add and, if that is anything, the task that judges it."""
        read = plan_reading(plan, files, rules, previous.kept_parts)
        read = plan_screening(plan, previous, barring.without_pages(read))
        if not read.parts:
            return read, None
        old, order = previous.all_parts, settings.lm.order
        return read, plan.add(compare_perplexity, old=old, added=read.parts, order=order)

    def decide(comparison: Ref | None) -> Summary:
        return plan.summary(comparison) if comparison else _NO_NEW_TEXT

    def objection(files: list[File]) -> str | None:
        decision = decide(trial(files)[1])
        return None if decision["promote"] else decision["verdict"]

    if removal.hosts:
        barring.check_hosts(trial(files)[0])
    files, left_out = _sift(plan, files, objection) if sift else (files, {})
    if barring.changed and (why := objection(files)):
        files, left_out = [], left_out | {file.name: why for file in files}
    read, comparison = trial(files)
    parts = previous.kept_parts + read.parts
    if not parts:
        raise InputError("no document would be left", "remove fewer, or add a crawl", base.name)
    summary = totals(parts) | read.figures() | barring.figures() | {"left_out": left_out}
    if previous.unknown_ids:
        summary["not_found"] = previous.unknown_ids
    is_same = not (read.parts or previous.removed or previous.edits or barring.changed)
    if is_same and settings == previous.manifest.settings:
        return Result(plan.add(keep_base, base=base), summary | _unchanged(previous, read))

    listed = read.atlas_files(plan, None if files or previous.removed else base) | barring.files
    extension = plan_extension(plan, previous, read.parts, settings)
    start_models(plan, parts, settings, previous)
    domains = extension.domains(plan) if extension else None
    domains = domains or plan_domains(plan, parts, settings, ranks, previous=previous)
    listed |= plan_files(plan, domains, settings, previous)
    described, decision, date = domains.summary(plan), decide(comparison), today.isoformat()
    details = _details(previous, read, described["clusters"], decision, date)
    sources = Sources(
        tuple(dict.fromkeys([*previous.sources.digests, *(file.digest for file in files)])),
        (*previous.sources.dates, *[date] * len(read.parts)),
    )
    atlas = plan_atlas(plan, domains, settings, sources, details, listed, previous)
    outcome = {"changed": True, "changes": details.model_dump()["changes"]}
    return Result(atlas, summary | described | decision | outcome)


def _sift(
    plan: Plan, files: list[File], objection: Callable[[list[File]], str | None]
) -> tuple[list[File], dict[str, str]]:
    """Return the files to go on with, and by name why each of the others was left out.

    If none passes they all stay, so that there is a version for the user to promote after all.
    """
    if len(files) < 2 or not objection(files):
        return files, {}
    objections = plan.together(partial(objection, [file]) for file in files)
    left_out = {file.name: why for file, why in zip(files, objections, strict=True) if why}
    good = [file for file, why in zip(files, objections, strict=True) if not why]
    return (good, left_out) if good else (files, {})


def _unchanged(previous: PreviousAtlas, read: CleanCrawl) -> Summary:
    """Say why an update has nothing to do."""
    verdict = read.why_empty() if read.dropped else "nothing is new"
    language = previous.manifest.tokenizer.language
    if found := read.foreign_language(language):
        verdict = f"the new documents are in the language {found}, not {language}"
    clusters = [cluster.brief() for cluster in previous.manifest.clusters]
    return {"changed": False, "clusters": clusters, "promote": False, "verdict": verdict}


def _details(
    previous: PreviousAtlas, read: CleanCrawl, new: list[Summary], decision: Summary, date: str
) -> Details:
    """Record what this update changed, and add it to the atlas's history.

    `new` has the brief of each of its domains.
    """
    past = previous.manifest.details
    old = [cluster.brief() for cluster in previous.manifest.clusters]
    before, after = ({c["id"]: c["documents"] for c in clusters} for clusters in (old, new))
    old_names, names = ({c["id"]: c["name"] for c in clusters} for clusters in (old, new))
    events = events_between(old_names, names, previous.edits)
    history = past.history
    if previous.has_erased:  # Former names may consist of the words of removed documents.
        old_names = dict.fromkeys(old_names, _FORGOTTEN)
        events, history = (
            [event | {"was": _FORGOTTEN} if "was" in event else event for event in own]
            for own in (events, history)
        )
    moved = sum(before[id_] for id_ in previous.edits.merges)
    changes = Changes(
        added=count_documents(read.parts),
        dropped=read.dropped,
        removed=previous.removed,
        unknown_ids=len(previous.unknown_ids),
        date=date,
        kept_share=max(1 - moved / max(count_documents(previous.kept_parts), 1), 0),
        events=events,
        clusters=[
            ClusterChange(id=id_, name=name, before=before.get(id_, 0), after=after.get(id_, 0))
            for id_, name in sorted((old_names | names).items())
        ],
        **decision,
    )
    has_new_domain = bool(names.keys() - old_names.keys())
    return Details(
        recent=0 if has_new_domain else past.recent + changes.added,
        dropped=dict(Counter(past.dropped) + Counter(read.dropped)),
        changes=changes,
        history=[*history, *({"date": date} | event for event in events)],
    )


@task()
def keep_base(ctx: TaskContext, *, base: Model) -> Summary:
    ctx.link(base)
    return {}


@task()
def compare_perplexity(
    ctx: TaskContext, *, old: list[Part], added: list[Part], order: int
) -> Summary:
    """Decide whether the added text makes the atlas's models better or worse.

    Only some of many parts are read, since the test needs only a sample.
    """
    from topoglot.atlas.promotion import Text, compare

    def text(parts: list[Part]) -> Text:
        some = spread_evenly(parts)
        return Text((load_text(ctx, p) for p in some), count_words(parts), count_words(some))

    return compare(text(old), text(added), order)._asdict()
