"""The steps that only an update has."""

from collections import Counter
from dataclasses import replace
from typing import Any

from topoglot import arrayfile, runtime
from topoglot.atlas import layout
from topoglot.atlas.sources import Removal, Sources, is_on
from topoglot.errors import InputError
from topoglot.som.settings import SomSettings
from topoglot_storage.artifacts import link
from topoglot_tasks.build.reading import Part
from topoglot_tasks.build.spec import AtlasOptions
from topoglot_tasks.build.vector_tasks import load_text
from topoglot_tasks.inputs import Model, Ref
from topoglot_tasks.task import Summary, TaskContext, task

HERITAGE = "heritage.bin"
OUTLINE = "outline"  # The atlas without its documents and models.
_KEPT = "kept.bin"
_KEPT_FORMAT = arrayfile.Format("choice of documents", 1)
_OUTLINE_FILES = (layout.MANIFEST, layout.SOURCES, layout.VECTORIZER, layout.MAP, layout.PARTITION)


@task()
def open_base(ctx: TaskContext, *, base: Model, removal: Removal) -> Summary:
    """Take over the parts of an atlas, and write those that lose documents anew."""
    import numpy as np

    from topoglot.atlas.documents import read_entries
    from topoglot.atlas.parts import check_part, write_subset

    folder = ctx.path(base)
    manifest, sources = layout.Manifest.load(folder), Sources.load(folder)
    with arrayfile.checking(folder, layout.FORMAT):
        arrayfile.require(len(sources.dates) == len(manifest.parts))
        arrayfile.require(all((folder / name).is_file() for name in _OUTLINE_FILES))
        past = _past(manifest)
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
        link(folder / name, ctx.out / name)
        if kept.any() and not kept.all():
            size, name = write_subset(folder / name, kept, ctx.out / "left" / name), f"left/{name}"
        if kept.any():
            left.append({"name": name, "date": date, **size._asdict()})
        runtime.checkpoint(index / len(manifest.parts))
    if ids and missing == ids:
        cause = f"this atlas has no document {min(missing)!r}"
        raise InputError(cause, f"give ids as they stand in its {layout.ASSIGNMENTS}", base.name)
    for name in _OUTLINE_FILES:
        link(folder / name, ctx.out / OUTLINE / name)
    arrayfile.save(ctx.out / OUTLINE / _KEPT, _KEPT_FORMAT, {"kept": np.concatenate(masks)})
    found = {"whole": whole, "left": left, "removed": dict(removed), "unknown_ids": len(missing)}
    return found | past | {"digests": sources.digests}


def _past(manifest: layout.Manifest) -> dict[str, Any]:
    details = manifest.details
    options = AtlasOptions.model_validate(details["options"])
    shown = "id", "name", "documents", "words"
    return {
        "options": options.model_copy(update={"tokenizer": manifest.tokenizer}).options(),
        "grid": [int(details["settings"]["map"][side]) for side in ("rows", "columns")],
        "clusters": [{name: getattr(c, name) for name in shown} for c in manifest.clusters],
        "next_cluster_id": manifest.next_cluster_id,
        "dropped": {str(reason): int(n) for reason, n in details["dropped"].items()},
        "history": [*map(dict, details.get("history", []))],
    }


@task()
def keep_base(ctx: TaskContext, *, base: Model) -> Summary:
    ctx.link(base)
    return {}


@task()
def place_documents(
    ctx: TaskContext, *, outline: Ref, added: list[Part], vectors: Ref, settings: SomSettings
) -> Summary:
    """The map to go on from: old documents stay on their units, and the old map places new ones."""
    import numpy as np

    from topoglot.atlas import Atlas
    from topoglot.atlas.lineage import PreviousClusters
    from topoglot.som.grid import Grid
    from topoglot.som.training import Map
    from topoglot.vectors.samples import load_samples

    base = Atlas.load(ctx.path(outline))
    kept = arrayfile.load(ctx.path(outline) / _KEPT, _KEPT_FORMAT).arrays["kept"]
    placed = [base.assign(load_text(ctx, part)) for part in added]
    units = np.concatenate([base.map.units[kept], *(found.units for found in placed)])
    old, new = base.map.grid, Grid.of(settings)
    rows, columns = np.divmod(units, old.columns)
    units = rows * new.rows // old.rows * new.columns + columns * new.columns // old.columns
    samples = load_samples(ctx.path(vectors))
    Map.start(samples, settings, units.astype(np.int32)).save(ctx.out / layout.MAP)
    with arrayfile.checking(base.path, layout.FORMAT):
        heritage = PreviousClusters.of(base.manifest, base.partition.documents[kept])
    clusters = np.concatenate([heritage.clusters, *(found.clusters for found in placed)])
    replace(heritage, clusters=clusters).save(ctx.out / HERITAGE)
    return {"old": kept.sum(), "new": len(units) - kept.sum()}


@task()
def compare_perplexity(
    ctx: TaskContext, *, old: list[Part], added: list[Part], order: int
) -> Summary:
    from topoglot.atlas.promotion import Text, compare

    def text(parts: list[Part]) -> Text:
        return Text((load_text(ctx, part) for part in parts), sum(part.words for part in parts))

    return compare(text(old), text(added), order)._asdict()
