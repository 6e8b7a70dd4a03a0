"""Giving every document its labels and its unit on the map, a part at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.pipeline.maps import load_map
from topoglot.atlas.pipeline.parts import Part, load_text
from topoglot.planning import Needs, Ref, Summary, TaskContext, task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.text.corpus import Corpus

_PLACES = "places.bin"
_FORMAT = arrayfile.Format("set of places", 1)


@dataclass(frozen=True, kw_only=True)
class Guide:
    """All that it takes to place a document."""

    rule: Ref
    subjects: Ref | None  # This file has the map's vectors, if they are not the rule's.
    map_: Ref
    partition: Ref
    owners: Mapping[int, int]  # This is the domain of each topic.
    divided: bool = False  # Old documents choose anew among the topics of their domain.
    # This file marks the terms of removed documents. They go, unless other documents have them.
    doubtful: Ref | None = None


def needs_of(part: Part) -> Needs:
    return Needs(seconds=0.05 + part.words / 2e7, memory_bytes=40 * part.words)


@task()
def place_part(ctx: TaskContext, *, part: Part, guide: Guide, before: Ref | None = None) -> Summary:
    """Place a part by the rule. Old documents keep the domains of their labels `before`.

    The summary lists the `topics` that the part has.
    """
    import numpy as np

    from topoglot.cluster.labels import Labels, domains_of
    from topoglot.cluster.partition import Partition, units_within
    from topoglot.cluster.rule import Choice, Rule
    from topoglot.vectors.samples import DenseSamples
    from topoglot.vectors.subjects import Subjects

    text, rule = load_text(ctx, part), Rule.load(ctx.path(guide.rule))
    subjects = Subjects.load(ctx.path(guide.subjects)) if guide.subjects else rule.subjects
    vectors = subjects.transform(text)
    if before is None:
        found = rule.choose(text, None if guide.subjects else vectors)
    else:
        found = Choice(*Labels.load(ctx.path(before))[1:])
        if guide.divided:
            again = rule.centres.choose(rule.subjects.transform(text))
            same = domains_of(again.topics, guide.owners) == domains_of(found.topics, guide.owners)
            same &= np.isin(found.topics, rule.centres.ids)
            found.topics[same], found.typicality[same] = again.topics[same], again.typicality[same]
    labels = Labels.of(*found, guide.owners)
    labels.save(ctx.out / layout.LABELS)
    codebook, owners = load_map(ctx, guide.map_).codebook, Partition.load(ctx.path(guide.partition))
    units = units_within(codebook, DenseSamples(vectors), labels.domains, owners.units)
    _save_places(ctx, text, units, rule.terms_in(text) if guide.doubtful else np.empty(0, bool))
    return {"topics": np.unique(labels.topics).tolist()}


@task()
def copy_places(ctx: TaskContext, *, part: Part, start: int, map_: Ref, found: Ref) -> Summary:
    """Record the places of a part whose documents were all on the map in training."""
    import numpy as np

    from topoglot.cluster.labels import Labels

    own = slice(start, start + part.documents)
    Labels.load(ctx.path(found / layout.LABELS)).take(own).save(ctx.out / layout.LABELS)
    _save_places(ctx, load_text(ctx, part), load_map(ctx, map_).units[own], np.empty(0, bool))
    return {}


def load_places(ctx: TaskContext, placed: Ref) -> arrayfile.Arrays:
    """Return the documents' `units` and `lengths`, and which `terms` of the rule they have."""
    return arrayfile.load(ctx.path(placed / _PLACES), _FORMAT).arrays


def _save_places(
    ctx: TaskContext, text: "Corpus", units: "NDArray[np.int32]", terms: "NDArray[np.bool_]"
) -> None:
    arrays: arrayfile.Arrays = {"units": units, "lengths": text.document_lengths()}
    arrayfile.save(ctx.out / _PLACES, _FORMAT, arrays | {"terms": terms.view("u1")})
