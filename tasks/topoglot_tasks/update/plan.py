"""From an atlas and a new crawl to the atlas's next version."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from topoglot.atlas.settings import MapOptions
from topoglot.atlas.sources import Sources
from topoglot.errors import InputError
from topoglot.planning import Needs, Plan, Result
from topoglot.som.settings import SomSettings
from topoglot_tasks.build.atlas_plan import Mapped, plan_atlas, plan_clusters
from topoglot_tasks.build.map_plan import plan_map, plan_vectors
from topoglot_tasks.build.reading import Intake, Part
from topoglot_tasks.build.reading_plan import Reading, plan_reading
from topoglot_tasks.build.spec import AtlasOptions
from topoglot_tasks.inputs import File, Ref
from topoglot_tasks.task import Summary
from topoglot_tasks.update import tasks
from topoglot_tasks.update.spec import UpdateSpec

# Enough for a new topic to push its neighbours aside, but not to rearrange the map.
_WARM_EPOCHS = 6
_WARM_RADIUS = 1 / 12  # Of the longer side.
_NO_NEW_TEXT: Summary = {"promote": True, "verdict": "no text was added", "held_out": None}


def plan_update(plan: Plan, spec: UpdateSpec) -> Result:
    opened = plan.add(tasks.open_base, Needs(seconds=0.3), base=spec.base, removal=spec.removal)
    base = plan.summary(opened)
    options = spec.applied_to(base["options"])
    known = set(base["digests"])
    files = [file for file in spec.crawl if file.digest not in known]
    old = _parts(opened, base["left"])
    intake = Intake(
        tokenizer=options.tokenizer,
        reading=options.reading,
        cleaning=options.cleaning,
        barred_hosts=spec.removal.hosts,
    )

    def trial(files: list[File]) -> tuple[Reading, Ref | None]:
        """What the files add, and the task that judges it if that is anything."""
        read = plan_reading(plan, files, intake, old)
        if not read.parts:
            return read, None
        whole, order = _parts(opened, base["whole"]), options.lm.order
        return read, plan.add(tasks.compare_perplexity, old=whole, added=read.parts, order=order)

    def objection(files: list[File]) -> str | None:
        comparison = trial(files)[1]
        decision = plan.summary(comparison) if comparison else _NO_NEW_TEXT
        return None if decision["promote"] else decision["verdict"]

    files, left_out = _sift(plan, files, objection) if spec.sift else (files, {})
    read, comparison = trial(files)
    parts = old + read.parts
    if not parts:
        raise InputError(
            "no document would be left", "remove fewer, or add a crawl", spec.base.name
        )
    if not read.parts and not base["removed"] and options.options() == base["options"]:
        return _unchanged(plan, spec, base, read, options, left_out)

    n_documents, n_words = sum(p.documents for p in parts), sum(p.words for p in parts)
    vector_settings = options.terms.for_documents(n_documents)
    map_settings = _warm_settings(options.map, base["grid"], n_documents)
    vectorizer, vectors = plan_vectors(plan, parts, vector_settings)
    start = plan.add(
        tasks.place_documents,
        Needs(seconds=0.3),
        outline=opened / tasks.OUTLINE,
        added=read.parts,
        vectors=vectors,
        settings=map_settings,
    )
    map_ = plan_map(
        plan, vectors, n_words * vector_settings.ngrams, map_settings, spec.ranks, start
    )
    mapped = Mapped(parts, vectorizer, vectors, map_, vector_settings, map_settings)
    clusters, found = plan_clusters(plan, mapped, vectors, options, start / tasks.HERITAGE)

    decision = plan.summary(comparison) if comparison else _NO_NEW_TEXT
    lineage, date = found["changes"], spec.today.isoformat()
    changes = _changes(base, read) | decision | {"date": date}
    changes |= {name: lineage[name] for name in ("kept_share", "events")}
    changes["clusters"] = _before_and_after(base["clusters"], found["clusters"])
    totals = {"documents": n_documents, "words": n_words, "scores": found["scores"]}
    sources = Sources(
        (*base["digests"], *(file.digest for file in files)),
        (*(part["date"] for part in base["left"]), *[date] * len(read.parts)),
    )
    details = totals | {
        "dropped": dict(Counter(base["dropped"]) + Counter(read.dropped)),
        "changes": changes,
        "history": [*base["history"], *({"date": date} | e for e in lineage["events"])],
        "settled_sizes": lineage["settled_sizes"],
    }
    atlas = plan_atlas(plan, mapped, clusters, options, sources, details, base["next_cluster_id"])
    outcome = {"changed": True, "clusters": found["clusters"], "changes": changes}
    return Result(atlas, totals | read.figures() | decision | outcome | {"left_out": left_out})


def _sift(
    plan: Plan, files: list[File], objection: Callable[[list[File]], str | None]
) -> tuple[list[File], dict[str, str]]:
    """The files to go on with, and by name why each of the others was left out.

    If none passes they all stay, so that there is a version for the user to promote after all.
    """
    if len(files) < 2 or not objection(files):
        return files, {}
    objections = plan.together(partial(objection, [file]) for file in files)
    left_out = {file.name: why for file, why in zip(files, objections, strict=True) if why}
    good = [file for file, why in zip(files, objections, strict=True) if not why]
    return (good, left_out) if good else (files, {})


def _unchanged(
    plan: Plan,
    spec: UpdateSpec,
    base: Summary,
    read: Reading,
    options: AtlasOptions,
    left_out: dict[str, str],
) -> Result:
    verdict = read.why_empty() if read.dropped else "nothing is new"
    if found := read.foreign_language(options.tokenizer.language):
        verdict = f"the new documents are in the language {found}, not {options.tokenizer.language}"
    totals = {name: sum(part[name] for part in base["left"]) for name in ("documents", "words")}
    outcome = {"changed": False, "clusters": base["clusters"], "promote": False, "verdict": verdict}
    outcome["left_out"] = left_out
    return Result(plan.add(tasks.keep_base, base=spec.base), totals | read.figures() | outcome)


def _parts(opened: Ref, listed: list[dict[str, Any]]) -> list[Part]:
    return [Part(opened / part["name"], part["documents"], part["words"]) for part in listed]


def _warm_settings(options: MapOptions, grid: list[int], n_documents: int) -> SomSettings:
    """A map whose size the user left open grows with the crawl, and never shrinks."""
    settings = options.for_documents(n_documents)
    rows, columns = options.grid or (max(settings.rows, grid[0]), max(settings.columns, grid[1]))
    return replace(
        settings,
        rows=rows,
        columns=columns,
        training="batch",
        epochs=min(settings.epochs, _WARM_EPOCHS),
        radius=max(_WARM_RADIUS * max(rows, columns), 2 * settings.final_radius),
    )


def _changes(base: Summary, read: Reading) -> dict[str, Any]:
    return {
        "added": sum(part.documents for part in read.parts),
        "dropped": read.dropped,
        "removed": base["removed"],
        "unknown_ids": base["unknown_ids"],
    }


def _before_and_after(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The documents in each cluster of either version."""
    before, after = ({c["id"]: c["documents"] for c in clusters} for clusters in (old, new))
    names = {cluster["id"]: cluster["name"] for cluster in (*old, *new)}
    return [
        {"id": id_, "name": name, "before": before.get(id_, 0), "after": after.get(id_, 0)}
        for id_, name in sorted(names.items())
    ]
