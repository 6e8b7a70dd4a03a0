"""Leaving documents out of a crawl's finished parts, and adding them to its account."""

from itertools import compress
from typing import TYPE_CHECKING

from topoglot.atlas.pipeline.parts import Part, load_entries
from topoglot.atlas.pipeline.reading import CleanCrawl
from topoglot.planning import Plan, Ref, Summary, TaskContext
from topoglot.text.documents.dropped import DROPPED_FILE, DropLog, Dropped

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_LEFT = "left"  # This folder holds what is left of a part.


def screened(plan: Plan, read: CleanCrawl, screens: list[Ref], reason: str) -> CleanCrawl:
    """Return what is left of a crawl, given a task for each part that ends in `leave_out`."""
    parts, dropped, lists = [], dict(read.dropped), list(read.dropped_lists)
    for part, ref, left in zip(read.parts, screens, plan.summaries(screens), strict=True):
        if not (lost := part.documents - left["documents"]):
            parts.append(part)
            continue
        parts += [Part(ref / _LEFT, **left)] if left["documents"] else []
        dropped[reason] = dropped.get(reason, 0) + lost
        lists.append(ref / DROPPED_FILE)
    return read._replace(parts=parts, dropped=dropped, dropped_lists=tuple(lists))


def leave_out(ctx: TaskContext, part: Part, unwanted: "NDArray[np.bool_]", reason: str) -> Summary:
    """List a part's unwanted documents as dropped, and write the others as a part."""
    from topoglot.atlas.parts import write_subset

    with DropLog.writing(ctx.out) as dropped:
        for entry in compress(load_entries(ctx, [part]), unwanted):
            dropped.add(Dropped(entry.id, reason))
    if unwanted.all() or not unwanted.any():
        return {"documents": int((~unwanted).sum())}
    return write_subset(ctx.path(part.folder), ~unwanted, ctx.out / _LEFT)._asdict()
