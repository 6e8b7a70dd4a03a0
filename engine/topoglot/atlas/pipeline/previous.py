"""What an update takes over from the previous version of its atlas."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from topoglot import arrayfile, runtime
from topoglot.atlas import layout
from topoglot.atlas.bars import Bars, Requests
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

_OUTLINE = "outline"  # This folder holds the atlas's small files and the `Remaining` documents.
_OUTLINE_FILES = (
    *(layout.MANIFEST, layout.SOURCES, layout.BARS),
    *(layout.MAP, layout.PARTITION, layout.LABELS, layout.UNIT_TERMS),
)
_LARGER_FILES = layout.RULE, layout.SUBJECTS, layout.FLUENCY, layout.ASSIGNMENTS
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
    files: dict[str, Ref]  # These are the atlas's own files by name, without models or documents.
    manifest: Manifest
    edits: Edits
    all_parts: list[Part]
    kept_parts: list[Part]
    kept_labels: list[Ref]  # Each of `kept_parts` has a file of `Labels`.
    sources: Sources  # Its dates are those of `kept_parts`.
    removed: dict[str, int]  # This counts the documents removed for each reason.
    unknown_ids: list[str]  # These ids and URLs to remove were not in the atlas.
    has_bars: bool
    barred_topics: list[int]  # The rule still knows these topics of dropped domains.

    @property
    def owners(self) -> dict[int, int]:
        """The domain of each topic, after the edits."""
        return self.edits.owners(self.manifest.owners)

    @property
    def has_erased(self) -> bool:
        """Whether documents were removed of whose text nothing may stay."""
        return bool(self.removed.keys() - {DROPPED})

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
        files={name: opened / _OUTLINE / name for name in found["small_files"]}
        | {name: opened / name for name in found["larger_files"]},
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
    rule, barred = previous.files[layout.RULE], previous.barred_topics
    refs = [plan.add(screen_part, part=part, rule=rule, barred=barred) for part in read.parts]
    return screened(plan, read, refs, DROPPED)


@task()
def open_base(ctx: TaskContext, *, base: Model, removal: Removal, edits: Edits) -> Summary:
    """Take over the files of an atlas, and write the parts that lose documents anew.

    A part of a stored atlas is read only if it may lose documents, and the models are not read.
    """
    import numpy as np

    from topoglot.atlas.parts import Size, check_part, write_subset
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.cluster.rule import Rule
    from topoglot.text.corpus import Corpus

    members = ctx.members(base)
    small_files = [name for name in _OUTLINE_FILES if name in members]
    (ctx.out / _OUTLINE).mkdir()
    for name in small_files:
        ctx.link(ctx.path(base, name), f"{_OUTLINE}/{name}")
    with _named(base, ctx.out / _OUTLINE) as folder:
        atlas = StoredAtlas.load(folder)
        atlas.require_documents()
        manifest, sources, bars = (
            atlas.manifest,
            Sources.load(folder),
            Bars.load(folder / layout.BARS),
        )
        with arrayfile.checking(folder, layout.FORMAT):
            arrayfile.require(len(sources.dates) == len(manifest.parts))
            arrayfile.require(manifest.settings and manifest.grid == atlas.map.grid.shape)
            arrayfile.require(manifest.has_rule <= (layout.RULE in members))
            arrayfile.require(0 <= manifest.details.unmapped < len(atlas.labels.topics))
    rule = Rule.load(ctx.path(base, layout.RULE)) if manifest.has_rule else None
    larger_files = [name for name in _LARGER_FILES if name in members]
    for name in larger_files:
        ctx.include(base, name, name)
    words = manifest.details.part_words
    is_sound = base.ref is not None and len(words) == len(manifest.parts)  # It has checksums.
    removed: Counter[str] = Counter()
    missing = set(removal.ids) - bars.pages.keys()  # A removal may be repeated.
    whole, left, masks, doubtful, start = [], [], [], [], 0
    for index, (count, date) in enumerate(zip(manifest.parts, sources.dates, strict=True)):
        name, labels = layout.part_folder(index), atlas.labels.take(slice(start, start + count))
        size = Size(count, words[index]) if is_sound else check_part(ctx.path(base, name), count)
        whole.append({"name": name, **size._asdict()})
        ctx.include(base, name, name)
        reasons, start = ["aged out" if date < removal.before else ""] * count, start + count
        if removal.changes_bars:
            reasons = _removed(ctx.path(base, name), reasons, removal, missing)
        erased = np.array(reasons) != ""
        masks.append(kept := ~erased & ~np.isin(labels.domains, edits.drops))
        removed += Counter(filter(None, reasons)) + Counter({DROPPED: int((~kept & ~erased).sum())})
        if rule and erased.any():
            text = Corpus.load(ctx.path(base, name) / layout.PART_TEXT)
            doubtful.append(rule.terms_in(text.take_documents(erased)))
        if kept.any() and not kept.all():
            size = write_subset(ctx.path(base, name), kept, ctx.out / "left" / name)
            name = f"left/{name}"
        if kept.any():
            labels.take(kept).save(ctx.out / (file := f"{index}-{layout.LABELS}"))
            left.append({"name": name, "date": date, "labels": file, **size._asdict()})
        runtime.checkpoint(index / len(manifest.parts))
    if removal.ids and missing == set(removal.ids):
        cause = f"this atlas has no document {min(missing)!r}"
        fix = f"give whole URLs, or ids as they stand in its {layout.ASSIGNMENTS}"
        raise InputError(cause, fix, base.name)
    kept, terms = (
        np.concatenate(masks),
        np.any(doubtful or [np.empty(0, bool)], axis=0).view(np.uint8),
    )
    remaining = Remaining(atlas.labels.topics[kept], atlas.map.units[kept], terms)
    arrayfile.save(ctx.out / _OUTLINE / _REMAINING, _REMAINING_FORMAT, remaining._asdict())
    return {
        "whole": whole,
        "left": left,
        "small_files": small_files,
        "larger_files": larger_files,
        "removed": dict(removed),
        "unknown_ids": sorted(missing),
        "has_bars": bool(bars.names()),
        "manifest": manifest.to_json(),
        "digests": sources.digests,
        "barred_topics": sorted(rule.groups.keys() - edits.owners(manifest.owners)) if rule else [],
    }


@contextmanager
def _named(base: Model, folder: Path) -> Iterator[Path]:
    """Yield a folder of some of an atlas's files. An error then names the atlas instead."""
    try:
        yield folder
    except InputError as error:
        error.path = error.path and error.path.replace(str(folder), base.name)
        raise


def _removed(part: Path, reasons: list[str], removal: Removal, missing: set[str]) -> list[str]:
    """Return why each document goes, given any other `reasons`. Its ids are no longer `missing`."""
    from topoglot.atlas.documents import read_entries

    pages, hosts = Requests(removal.ids), frozenset(removal.hosts + removal.future_hosts)
    entries = list(read_entries(part / layout.PART_ENTRIES))
    if len(entries) != len(reasons):
        raise arrayfile.damaged(part, layout.FORMAT)
    names = [pages.naming(entry.id, entry.url) for entry in entries]
    missing.difference_update(names)
    return [
        "by id" if name else "by host" if barring_hosts(entry.url, hosts) else other
        for entry, name, other in zip(entries, names, reasons, strict=True)
    ]


@task()
def screen_part(ctx: TaskContext, *, part: Part, rule: Ref, barred: list[int]) -> Summary:
    """Write a part without the documents to which the rule gives one of the `barred` topics."""
    import numpy as np

    from topoglot.cluster.rule import Rule

    topics = Rule.load(ctx.path(rule)).choose(load_text(ctx, part)).topics
    return leave_out(ctx, part, np.isin(topics, barred), DROPPED)
