"""Joining the places of all parts, and naming and scoring the domains and topics."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import orjson

from topoglot import arrayfile
from topoglot.arrayfile import Arrays
from topoglot.atlas import layout
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.maps import load_map
from topoglot.atlas.pipeline.parts import Part, load_entries
from topoglot.atlas.pipeline.placing import Guide, load_places
from topoglot.atlas.pipeline.sample import Sample
from topoglot.cluster.summary import UNNAMED, Cluster, Topic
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
    after_removal: bool = False,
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

    by_part, places = _load_placed(ctx, placed)
    labels = Labels.concatenate(by_part)
    labels.save(ctx.out / layout.LABELS)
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
        remaining = set(text.vocabulary.words()) if after_removal else None
        domains = inherit_names(domains, previous.clusters, remaining)
        topics = inherit_names(topics, previous.topics, remaining)
    scores |= _external_scores(ctx, parts, labels.domains)
    return _write_descriptions(ctx, domains, topics, labels) | {"scores": scores}


@task()
def describe_again(
    ctx: TaskContext, *, outline: Ref, old: list[Part], new: list[Part], placed: list[Ref]
) -> Summary:
    """Do what `describe_domains` does for an atlas that only gains the `new` parts.

    The summary also has the `largest_growth` of a domain since its name was last checked.
    """
    import numpy as np

    from topoglot.atlas.stored import StoredAtlas
    from topoglot.cluster.labels import Labels

    atlas, (by_part, places) = StoredAtlas.load(ctx.path(outline)), _load_placed(ctx, placed)
    labels, details = Labels.concatenate([atlas.labels, *by_part]), atlas.manifest.details
    labels.save(ctx.out / layout.LABELS)
    units = np.concatenate([atlas.map.units, *(own["units"] for own in places)])
    replace(atlas.map, units=units).save(ctx.out / layout.MAP)
    replace(atlas.partition, documents=labels.domains).save(ctx.out / layout.PARTITION)
    ctx.link(atlas.path / layout.UNIT_TERMS)

    n_old, before = len(atlas.map.units), {topic.id: topic for topic in atlas.topics}
    lengths = np.concatenate([np.zeros(n_old, np.int64), *(own["lengths"] for own in places)])
    topics = [
        replace(
            before[t.id],
            documents=t.documents,
            words=before[t.id].words + t.words,
            typical=t.typical,
        )
        for t in _topics(labels, lengths, {})
    ]
    domains = [
        replace(was, documents=now.documents, words=now.words, typical=now.typical)
        for was, now in zip(atlas.clusters, _domains(topics, {}), strict=True)
    ]
    mapped = np.bincount(labels.domains[: n_old - details.unmapped])
    scores = details.scores | _external_scores(
        ctx, old + new if "purity" in details.scores else new, labels.domains
    )
    growth = max(domain.documents / mapped[domain.id] - 1 for domain in domains)
    summary = _write_descriptions(ctx, domains, topics, labels)
    return summary | {"scores": scores, "largest_growth": growth}


def _load_placed(ctx: TaskContext, placed: list[Ref]) -> tuple[list["Labels"], list[Arrays]]:
    """The arrays are copied, since each mapped file would hold a descriptor open."""
    from topoglot.cluster.labels import Labels

    loaded = (Labels.load(ctx.path(ref / layout.LABELS)) for ref in placed)
    labels = [Labels._make(array.copy() for array in own) for own in loaded]
    return labels, [{k: v.copy() for k, v in load_places(ctx, ref).items()} for ref in placed]


def _write_descriptions(
    ctx: TaskContext, domains: list[Cluster], topics: list[Topic], labels: "Labels"
) -> Summary:
    from topoglot.cluster.labels import NONE

    described = {"clusters": [*map(asdict, domains)], "topics": [*map(asdict, topics)]}
    (ctx.out / DESCRIPTIONS).write_bytes(orjson.dumps(described))
    return {
        "clusters": [domain.brief() for domain in domains],
        "topics": [topic.brief() | {"domain": topic.domain} for topic in topics],
        "unlabelled": int((labels.domains == NONE).sum()),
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
    name, terms = names.get(id_, (UNNAMED, ()))
    return {"id": id_, "name": name, "terms": terms}


def _external_scores(
    ctx: TaskContext, parts: list[Part], domains: "NDArray[np.int32]"
) -> dict[str, float]:
    """Score the domains against the first label of the documents that the user has labelled.

    The `parts` hold the last of the documents that have these `domains`.
    """
    import numpy as np

    from topoglot.atlas.documents import has_labels
    from topoglot.cluster.scores import external_scores

    if not any(has_labels(ctx.path(part.folder / layout.PART_ENTRIES)) for part in parts):
        return {}
    numbers = {"": 0}
    firsts = (entry.labels[0] if entry.labels else "" for entry in load_entries(ctx, parts))
    given = np.fromiter((numbers.setdefault(label, len(numbers)) for label in firsts), np.int32)
    own = domains[len(domains) - len(given) :]
    return external_scores(given[given > 0], own[given > 0]) if given.any() else {}
