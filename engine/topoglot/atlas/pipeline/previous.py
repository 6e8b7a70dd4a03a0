"""What an update takes over from the previous version of its atlas."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from topoglot import arrayfile, runtime
from topoglot.atlas import layout
from topoglot.atlas.bars import Bars
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.parts import Part, load_text
from topoglot.atlas.pipeline.reading import CleanCrawl
from topoglot.atlas.pipeline.screening import leave_out, screened
from topoglot.atlas.settings import MapOptions
from topoglot.atlas.sources import Edits, Removal, Sources, barring_hosts
from topoglot.errors import InputError
from topoglot.planning import Model, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.som.settings import SomSettings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DROPPED = "domain dropped"  # This is the reason for which the documents of such a domain go.

_OUTLINE = "outline"  # This folder holds the manifest, the rule and the `Remaining` documents.
_REMAINING = "remaining.bin"
_REMAINING_FORMAT = arrayfile.Format("set of remaining documents", 1)

# This much training lets a new subject push its neighbours aside, but does not rearrange the map.
_WARM_EPOCHS = 6
_WARM_RADIUS = 1 / 12  # This is a share of the map's longer side.


class Remaining(NamedTuple):
    """The documents of the previous atlas that the removals leave."""

    topics: "NDArray[np.int32]"
    units: "NDArray[np.int32]"
    # These of the rule's terms were in removed documents. They go, unless others have them too.
    doubtful_terms: "NDArray[np.uint8]"

    def units_on(self, settings: SomSettings, old_grid: tuple[int, int]) -> "NDArray[np.int32]":
        """Return the documents' units once the map is stretched to the size in `settings`."""
        rows, columns = divmod(self.units, old_grid[1])
        rows, columns = rows * settings.rows // old_grid[0], columns * settings.columns
        return rows * settings.columns + columns // old_grid[1]

    @classmethod
    def load(cls, outline: Path) -> "Remaining":
        return cls(**arrayfile.load(outline / _REMAINING, _REMAINING_FORMAT).arrays)


@dataclass(frozen=True, kw_only=True)
class PreviousAtlas:
    """The atlas that an update starts from, and what the removals leave of it."""

    base: Model
    outline: Ref
    manifest: Manifest
    edits: Edits
    all_parts: list[Part]
    kept_parts: list[Part]
    kept_labels: list[Ref]  # Each of `kept_parts` has a file of `Labels`.
    sources: Sources  # Its dates are those of `kept_parts`.
    removed: dict[str, int]  # This counts the documents removed for each reason.
    unknown_ids: int  # So many of the ids to remove were not in the atlas.
    has_bars: bool
    barred_topics: list[int]  # The rule still knows these topics of dropped domains.

    @property
    def owners(self) -> dict[int, int]:
        """The domain of each topic, after the edits."""
        return self.edits.owners(self.manifest.owners)

    def map_settings(self, options: MapOptions, n_documents: int) -> SomSettings:
        """Settings for a short training that goes on from the previous map.

        A map whose size the user left open grows with the crawl, and never shrinks.
        """
        settings = options.for_documents(n_documents)
        old_rows, old_columns = self.manifest.grid
        grown = max(settings.rows, old_rows), max(settings.columns, old_columns)
        rows, columns = options.grid or grown
        return replace(
            settings,
            rows=rows,
            columns=columns,
            training="batch",
            epochs=min(settings.epochs, _WARM_EPOCHS),
            radius=max(_WARM_RADIUS * max(rows, columns), 2 * settings.final_radius),
        )


def plan_previous(plan: Plan, base: Model, removal: Removal, edits: Edits) -> PreviousAtlas:
    """Open the atlas `base`, and remove documents from it."""
    opened = plan.add(open_base, Needs(seconds=0.3), base=base, removal=removal, edits=edits)
    found = plan.summary(opened)
    all_parts, kept_parts = (
        [Part(opened / part["name"], part["documents"], part["words"]) for part in found[key]]
        for key in ("whole", "left")
    )
    return PreviousAtlas(
        base=base,
        outline=opened / _OUTLINE,
        manifest=Manifest.from_json(found["manifest"]),
        edits=edits,
        all_parts=all_parts,
        kept_parts=kept_parts,
        kept_labels=[opened / part["labels"] for part in found["left"]],
        sources=Sources(tuple(found["digests"]), tuple(part["date"] for part in found["left"])),
        removed=found["removed"],
        unknown_ids=found["unknown_ids"],
        has_bars=found["has_bars"],
        barred_topics=found["barred_topics"],
    )


def plan_screening(plan: Plan, previous: PreviousAtlas, read: CleanCrawl) -> CleanCrawl:
    """Return a new crawl without the documents that belong to dropped domains."""
    if not previous.barred_topics:
        return read
    rule, barred = previous.outline / layout.RULE, previous.barred_topics
    refs = [plan.add(screen_part, part=part, rule=rule, barred=barred) for part in read.parts]
    return screened(plan, read, refs, DROPPED)


@task()
def open_base(ctx: TaskContext, *, base: Model, removal: Removal, edits: Edits) -> Summary:
    """Take over the parts of an atlas, and write those that lose documents anew."""
    import numpy as np

    from topoglot.atlas.documents import read_entries
    from topoglot.atlas.parts import check_part, write_subset
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.text.corpus import Corpus

    folder = ctx.path(base)
    atlas = StoredAtlas.load(folder)
    atlas.require_documents()
    sources = Sources.load(folder)
    manifest, rule = atlas.manifest, atlas.rule
    with arrayfile.checking(folder, layout.FORMAT):
        arrayfile.require(len(sources.dates) == len(manifest.parts))
        arrayfile.require(manifest.settings and manifest.grid == atlas.map.grid.shape)
    ids, hosts = frozenset(removal.ids), frozenset(removal.hosts + removal.future_hosts)
    bars = Bars.load(folder / layout.BARS)
    removed: Counter[str] = Counter()
    whole, left, masks, doubtful, missing, start = [], [], [], [], set(ids), 0
    missing -= bars.pages.keys()  # A removal may be repeated.
    for index, (count, date) in enumerate(zip(manifest.parts, sources.dates, strict=True)):
        name, labels = layout.part_folder(index), atlas.labels.take(slice(start, start + count))
        size, start = check_part(folder / name, count), start + count
        whole.append({"name": name, **size._asdict()})
        reasons = []
        for entry in read_entries(folder / name / layout.PART_ENTRIES):
            missing.discard(entry.id)
            reason = "by host" if barring_hosts(entry.url, hosts) else ""
            reason = "by id" if entry.id in ids else reason
            reasons.append(reason or ("aged out" if date < removal.before else ""))
        if len(reasons) != count:
            raise arrayfile.damaged(folder, layout.FORMAT)
        erased = np.array(reasons) != ""
        masks.append(kept := ~erased & ~np.isin(labels.domains, edits.drops))
        removed += Counter(filter(None, reasons)) + Counter({DROPPED: int((~kept & ~erased).sum())})
        if rule and erased.any():
            text = Corpus.load(folder / name / layout.PART_TEXT)
            doubtful.append(rule.terms_in(text.take_documents(erased)))
        ctx.link(folder / name, name)
        if kept.any() and not kept.all():
            size, name = write_subset(folder / name, kept, ctx.out / "left" / name), f"left/{name}"
        if kept.any():
            labels.take(kept).save(ctx.out / (file := f"{index}-{layout.LABELS}"))
            left.append({"name": name, "date": date, "labels": file, **size._asdict()})
        runtime.checkpoint(index / len(manifest.parts))
    if ids and missing == ids:
        cause = f"this atlas has no document {min(missing)!r}"
        raise InputError(cause, f"give ids as they stand in its {layout.ASSIGNMENTS}", base.name)
    for name in (layout.MANIFEST, layout.RULE) if rule else (layout.MANIFEST,):
        ctx.link(folder / name, f"{_OUTLINE}/{name}")
    kept, terms = (
        np.concatenate(masks),
        np.any(doubtful or [np.empty(0, bool)], axis=0).view(np.uint8),
    )
    remaining = Remaining(atlas.labels.topics[kept], atlas.map.units[kept], terms)
    arrayfile.save(ctx.out / _OUTLINE / _REMAINING, _REMAINING_FORMAT, remaining._asdict())
    return {
        "whole": whole,
        "left": left,
        "removed": dict(removed),
        "unknown_ids": len(missing),
        "has_bars": bool(bars.names()),
        "manifest": manifest.to_json(),
        "digests": sources.digests,
        "barred_topics": sorted(rule.groups.keys() - edits.owners(manifest.owners)) if rule else [],
    }


@task()
def screen_part(ctx: TaskContext, *, part: Part, rule: Ref, barred: list[int]) -> Summary:
    """Write a part without the documents to which the rule gives one of the `barred` topics."""
    import numpy as np

    from topoglot.cluster.rule import Rule

    topics = Rule.load(ctx.path(rule)).choose(load_text(ctx, part)).topics
    return leave_out(ctx, part, np.isin(topics, barred), DROPPED)
