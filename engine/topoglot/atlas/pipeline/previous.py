"""What an update takes over from the previous version of its atlas."""

from collections import Counter
from dataclasses import dataclass, replace

from topoglot import arrayfile, runtime
from topoglot.atlas import layout
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.parts import (
    Part,
    load_text,
)
from topoglot.atlas.settings import MapOptions
from topoglot.atlas.sources import Removal, Sources, is_on
from topoglot.errors import InputError
from topoglot.planning import Model, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.som.settings import SomSettings

PREVIOUS_CLUSTERS = "previous-clusters.bin"
_OUTLINE = "outline"  # This folder holds the atlas without its documents and models.
_KEPT = "kept.bin"
_KEPT_FORMAT = arrayfile.Format("choice of documents", 1)
_OUTLINE_FILES = (layout.MANIFEST, layout.SOURCES, layout.VECTORIZER, layout.MAP, layout.PARTITION)


# This much training lets a new topic push its neighbours aside, but does not rearrange the map.
_WARM_EPOCHS = 6
_WARM_RADIUS = 1 / 12  # This is a share of the map's longer side.


@dataclass(frozen=True, kw_only=True)
class PreviousAtlas:
    """The atlas that an update starts from, and what the removals leave of it."""

    outline: Ref
    manifest: Manifest
    all_parts: list[Part]
    kept_parts: list[Part]
    sources: Sources  # Its dates are those of `kept_parts`.
    removed: dict[str, int]  # This counts the documents removed for each reason.
    unknown_ids: int  # So many of the ids to remove were not in the atlas.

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


def plan_previous(plan: Plan, base: Model, removal: Removal) -> PreviousAtlas:
    """Open the atlas `base`, and remove documents from it."""
    opened = plan.add(open_base, Needs(seconds=0.3), base=base, removal=removal)
    found = plan.summary(opened)
    all_parts, kept_parts = (
        [Part(opened / part["name"], part["documents"], part["words"]) for part in found[key]]
        for key in ("whole", "left")
    )
    return PreviousAtlas(
        outline=opened / _OUTLINE,
        manifest=Manifest.from_json(found["manifest"]),
        all_parts=all_parts,
        kept_parts=kept_parts,
        sources=Sources(tuple(found["digests"]), tuple(part["date"] for part in found["left"])),
        removed=found["removed"],
        unknown_ids=found["unknown_ids"],
    )


@task()
def open_base(ctx: TaskContext, *, base: Model, removal: Removal) -> Summary:
    """Take over the parts of an atlas, and write those that lose documents anew."""
    import numpy as np

    from topoglot.atlas.documents import read_entries
    from topoglot.atlas.parts import check_part, write_subset

    folder = ctx.path(base)
    manifest, sources = Manifest.load(folder), Sources.load(folder)
    with arrayfile.checking(folder, layout.FORMAT):
        arrayfile.require(len(sources.dates) == len(manifest.parts))
        arrayfile.require(all((folder / name).is_file() for name in _OUTLINE_FILES))
        arrayfile.require(manifest.settings and manifest.grid)  # Reading them checks them.
    ids, hosts = frozenset(removal.ids), frozenset(removal.hosts)
    removed: Counter[str] = Counter()
    whole, left, masks, missing = [], [], [], set(ids)
    for index, (count, date) in enumerate(zip(manifest.parts, sources.dates, strict=True)):
        name = layout.part_folder(index)
        size = check_part(folder / name, count)
        whole.append({"name": name, **size._asdict()})
        reasons = []
        for entry in read_entries(folder / name / layout.PART_ENTRIES):
            missing.discard(entry.id)
            reason = "by id" if entry.id in ids else "by host" if is_on(entry.url, hosts) else ""
            reasons.append(reason or ("aged out" if date < removal.before else ""))
        if len(reasons) != count:
            raise arrayfile.damaged(folder, layout.FORMAT)
        removed.update(filter(None, reasons))
        masks.append(kept := np.array(reasons) == "")
        ctx.link(folder / name, name)
        if kept.any() and not kept.all():
            size, name = write_subset(folder / name, kept, ctx.out / "left" / name), f"left/{name}"
        if kept.any():
            left.append({"name": name, "date": date, **size._asdict()})
        runtime.checkpoint(index / len(manifest.parts))
    if ids and missing == ids:
        cause = f"this atlas has no document {min(missing)!r}"
        raise InputError(cause, f"give ids as they stand in its {layout.ASSIGNMENTS}", base.name)
    for name in _OUTLINE_FILES:
        ctx.link(folder / name, f"{_OUTLINE}/{name}")
    arrayfile.save(ctx.out / _OUTLINE / _KEPT, _KEPT_FORMAT, {"kept": np.concatenate(masks)})
    found = {"whole": whole, "left": left, "removed": dict(removed), "unknown_ids": len(missing)}
    return found | {"manifest": manifest.to_json(), "digests": sources.digests}


@task()
def place_documents(
    ctx: TaskContext, *, outline: Ref, added: list[Part], vectors: Ref, settings: SomSettings
) -> Summary:
    """Write the map to go on from. Old documents keep their units; the old map places new ones."""
    import numpy as np

    from topoglot.atlas.lineage import PreviousClusters
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.som.grid import Grid
    from topoglot.som.training import Map
    from topoglot.vectors.samples import load_samples

    base = StoredAtlas.load(ctx.path(outline))
    kept = arrayfile.load(ctx.path(outline) / _KEPT, _KEPT_FORMAT).arrays["kept"]
    placed = [base.assign(load_text(ctx, part)) for part in added]
    units = np.concatenate([base.map.units[kept], *(found.units for found in placed)])
    old, new = base.map.grid, Grid.of(settings)
    rows, columns = np.divmod(units, old.columns)
    units = rows * new.rows // old.rows * new.columns + columns * new.columns // old.columns
    samples = load_samples(ctx.path(vectors))
    Map.start(samples, settings, units.astype(np.int32)).save(ctx.out / layout.MAP)
    with arrayfile.checking(base.path, layout.FORMAT):
        previous = PreviousClusters.of(base.manifest, base.partition.documents[kept])
    clusters = np.concatenate([previous.clusters, *(found.clusters for found in placed)])
    replace(previous, clusters=clusters).save(ctx.out / PREVIOUS_CLUSTERS)
    return {"old": kept.sum(), "new": len(units) - kept.sum()}
