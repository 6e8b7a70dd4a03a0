"""Joining the places of all parts, and naming and scoring the domains and topics."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import orjson

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.maps import load_map
from topoglot.atlas.pipeline.parts import Part, load_entries
from topoglot.atlas.pipeline.placing import Guide, load_places
from topoglot.atlas.pipeline.sample import Sample
from topoglot.cluster.summary import Cluster, Topic
from topoglot.planning import Ref, Summary, TaskContext, task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.cluster.labels import Labels
    from topoglot.cluster.names import Description

DESCRIPTIONS = "clusters.json"
_TYPICAL = 5


@task()
def describe_domains(
    ctx: TaskContext,
    *,
    parts: list[Part],
    placed: list[Ref],
    sample: Ref,
    mapped: Ref,
    map_: Ref,
    partition: Ref,
    guide: Guide | None,
    language: str,
    outline: Ref | None = None,
) -> Summary:
    """Write the atlas's labels, map, partition and rule, and describe its domains and topics.

    The map was trained on the vectors `mapped`. They are those of the `sample` if there is a
    `guide`, and otherwise those of all documents. In an update, names come from the `outline` of
    the previous atlas for as long as they fit.
    """
    import numpy as np

    from topoglot.atlas.lineage import inherit_names
    from topoglot.cluster.labels import NONE, Labels
    from topoglot.cluster.names import Namer
    from topoglot.cluster.partition import Partition
    from topoglot.cluster.scores import internal_scores
    from topoglot.vectors.samples import load_either

    # The arrays are copied, since each mapped file would hold a descriptor open.
    loaded = (Labels.load(ctx.path(ref / layout.LABELS)) for ref in placed)
    labels = Labels.concatenate([Labels._make(map(np.copy, own)) for own in loaded])
    labels.save(ctx.out / layout.LABELS)
    places = [{k: v.copy() for k, v in load_places(ctx, ref).items()} for ref in placed]
    units, lengths = (np.concatenate([own[k] for own in places]) for k in ("units", "lengths"))
    (text, positions), trained = Sample.load(ctx, sample), load_map(ctx, map_)
    on_map = labels.domains[positions] if guide else labels.domains
    scores = internal_scores(load_either(ctx.path(mapped)), on_map)
    if guide:
        history = trained.history._replace(followed=positions[trained.history.followed])
        trained = replace(trained, units=units, history=history)
        _save_rule(ctx, guide, labels, [own["terms"] for own in places])
    trained.save(ctx.out / layout.MAP)
    whole = Partition.load(ctx.path(partition)).relabelled(trained, labels.domains)
    whole.save(ctx.out / layout.PARTITION)

    if not (known := labels.domains[positions] != NONE).all():
        text, positions = text.take_documents(known), positions[known]
    namer, sampled = Namer(text, language), labels.take(positions)
    by_unit = namer.unit_terms(units[positions], len(trained.grid))
    (ctx.out / layout.UNIT_TERMS).write_bytes(orjson.dumps(by_unit))
    topics = _topics(labels, lengths, namer.describe(sampled.topics, within=sampled.domains))
    domains = _domains(topics, namer.describe(sampled.domains))
    if outline:
        previous = Manifest.load(ctx.path(outline))
        domains = inherit_names(domains, previous.clusters)
        topics = inherit_names(topics, previous.topics)
    described = {"clusters": [*map(asdict, domains)], "topics": [*map(asdict, topics)]}
    (ctx.out / DESCRIPTIONS).write_bytes(orjson.dumps(described))
    return {
        "clusters": [domain.brief() for domain in domains],
        "topics": [topic.brief() | {"domain": topic.domain} for topic in topics],
        "unlabelled": np.count_nonzero(labels.domains == NONE),
        "scores": scores | _external_scores(ctx, parts, labels.domains),
    }


def _save_rule(
    ctx: TaskContext, guide: Guide, labels: "Labels", terms: list["NDArray[np.uint8]"]
) -> None:
    """Write the rule without the topics that are empty and the terms of removed documents."""
    import numpy as np

    from topoglot.cluster.labels import FORMAT
    from topoglot.cluster.rule import Rule

    empty = guide.owners.keys() - set(np.unique(labels.topics).tolist())
    if not empty and not guide.doubtful:
        ctx.link(guide.rule, layout.RULE)
        return
    rule = Rule.load(ctx.path(guide.rule))
    if guide.doubtful:
        doubtful = arrayfile.load(ctx.path(guide.doubtful), FORMAT).arrays["terms"]
        rule = rule.keeping(np.any(terms, axis=0) | (doubtful == 0))
    rule.without(empty).save(ctx.out / layout.RULE)


def _topics(
    labels: "Labels", lengths: "NDArray[np.int64]", names: Mapping[int, "Description"]
) -> list[Topic]:
    import numpy as np

    ranked = np.lexsort((-labels.typicality, labels.topics))
    ids, starts = np.unique(labels.topics[ranked], return_index=True)
    return [
        Topic(
            **_identity(id_, names),
            domain=int(labels.domains[members[0]]),
            documents=len(members),
            words=int(lengths[members].sum()),
            typical=tuple(members[:_TYPICAL].tolist()),
        )
        for id_, members in zip(ids.tolist(), np.split(ranked, starts[1:]), strict=True)
        if id_
    ]


def _domains(topics: list[Topic], names: Mapping[int, "Description"]) -> list[Cluster]:
    """A domain's typical documents are those of its topics in turn, the largest topic first."""
    domains = []
    for id_ in sorted({topic.domain for topic in topics}):
        own = sorted((t for t in topics if t.domain == id_), key=lambda topic: -topic.documents)
        typical = [at for rank in range(_TYPICAL) for t in own for at in t.typical[rank : rank + 1]]
        domains.append(
            Cluster(
                **_identity(id_, names),
                documents=sum(topic.documents for topic in own),
                words=sum(topic.words for topic in own),
                typical=tuple(typical[:_TYPICAL]),
            )
        )
    return domains


def _identity(id_: int, names: Mapping[int, "Description"]) -> dict[str, Any]:
    from topoglot.cluster.names import UNNAMED

    name, terms = names.get(id_, (UNNAMED, ()))
    return {"id": id_, "name": name, "terms": terms}


def _external_scores(
    ctx: TaskContext, parts: list[Part], domains: "NDArray[np.int32]"
) -> dict[str, float]:
    """Score the domains against the first label of the documents that the user has labelled."""
    import numpy as np

    from topoglot.atlas.documents import has_labels
    from topoglot.cluster.scores import external_scores

    if not any(has_labels(ctx.path(part.folder / layout.PART_ENTRIES)) for part in parts):
        return {}
    numbers = {"": 0}
    firsts = (entry.labels[0] if entry.labels else "" for entry in load_entries(ctx, parts))
    given = np.fromiter((numbers.setdefault(label, len(numbers)) for label in firsts), np.int32)
    return external_scores(given[given > 0], domains[given > 0]) if given.any() else {}
