"""From clean documents to domains: their vectors, the map, and its named clusters."""

from dataclasses import asdict, dataclass, replace

import orjson

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.pipeline.maps import load_map, plan_map, project_map
from topoglot.atlas.pipeline.parts import (
    Part,
    count_documents,
    count_words,
    load_entries,
    load_text,
    load_word_counts,
)
from topoglot.atlas.pipeline.previous import PREVIOUS_CLUSTERS, PreviousAtlas, place_documents
from topoglot.atlas.pipeline.vectors import load_vectorizer, plan_vectors
from topoglot.atlas.settings import AtlasSettings
from topoglot.cluster.settings import ClusterSettings
from topoglot.errors import InputError
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.som.settings import SomSettings
from topoglot.vectors.settings import VectorSettings

DESCRIPTIONS = "clusters.json"


@dataclass(frozen=True, kw_only=True)
class Domains:
    """Documents with their map and clusters, and the settings that these were made with."""

    parts: list[Part]
    vectorizer: Ref
    map_: Ref
    clusters: Ref
    labels: list[Ref]  # Each part has a file of `Labels`.
    # The mixture is to have these components, in this order, with so many words each.
    components: dict[Component, int]
    vector_settings: VectorSettings
    map_settings: SomSettings
    summary: Summary  # It has `clusters` and `scores`, and after an update also `changes`.


def plan_domains(
    plan: Plan,
    parts: list[Part],
    settings: AtlasSettings,
    ranks: int,
    *,
    embeddings: Ref | None = None,
    previous: PreviousAtlas | None = None,
) -> Domains:
    """Map and cluster the documents, for a build or an update.

    The map is trained on the user's `embeddings` if there are any. In an update, `parts` begins
    with the kept parts of the `previous` atlas, whose map and cluster ids are carried on.
    """
    n_documents, n_words = count_documents(parts), count_words(parts)
    vector_settings = settings.terms.for_documents(n_documents)
    vectorizer, vectors = plan_vectors(plan, parts, vector_settings)
    samples, start = embeddings or vectors, None
    if previous:
        map_settings = previous.map_settings(settings.map, n_documents)
        start = plan.add(
            place_documents,
            Needs(seconds=0.3),
            outline=previous.outline,
            added=parts[len(previous.kept_parts) :],
            vectors=vectors,
            settings=map_settings,
        )
    else:
        wanted = settings.clusters.clusters
        least_clusters = wanted if isinstance(wanted, int) else 1
        if least_clusters > n_documents:
            cause = f"there are {n_documents} documents, too few for {least_clusters} clusters"
            raise InputError(cause, "ask for fewer clusters")
        map_settings = settings.map.for_documents(n_documents, least_clusters)
    map_ = plan_map(plan, samples, n_words * vector_settings.ngrams, map_settings, ranks, start)
    clusters = plan.add(
        find_clusters,
        Needs(seconds=0.3 + n_words / 2e7),
        parts=parts,
        vectorizer=vectorizer,
        vectors=vectors,
        samples=samples,
        map_=map_,
        settings=settings.clusters,
        language=settings.tokenizer.language,
        previous=start / PREVIOUS_CLUSTERS if start else None,
    )
    plan.expect(n_words / 2e6)
    summary = plan.summary(clusters)
    return Domains(
        parts=parts,
        vectorizer=vectorizer,
        map_=plan.add(project_map, map_=map_, vectors=vectors) if embeddings else map_,
        clusters=clusters,
        labels=[clusters / f"{index}-{layout.LABELS}" for index in range(len(parts))],
        components={Component("domain", c["id"]): c["words"] for c in summary["clusters"]},
        vector_settings=vector_settings,
        map_settings=map_settings,
        summary=summary,
    )


@task()
def find_clusters(
    ctx: TaskContext,
    *,
    parts: list[Part],
    vectorizer: Ref,
    vectors: Ref,
    samples: Ref,
    map_: Ref,
    settings: ClusterSettings,
    language: str,
    previous: Ref | None = None,
) -> Summary:
    """Cut the map into clusters, then name and score them.

    The map was trained on `samples`, which are the term `vectors` or the user's embeddings.
    In an update, the clusters descend from those in the file `previous`.
    """
    import numpy as np

    from topoglot.atlas.lineage import PreviousClusters
    from topoglot.cluster import naming
    from topoglot.cluster.labels import Labels
    from topoglot.cluster.partition import Partition
    from topoglot.cluster.scores import external_scores, internal_scores
    from topoglot.cluster.usage import Usage
    from topoglot.vectors.samples import load_either, load_samples

    trained, terms = load_map(ctx, map_), load_vectorizer(ctx, vectorizer)
    by_term, mapped = load_samples(ctx.path(vectors)), load_either(ctx.path(samples))
    words = load_word_counts(ctx, parts)
    with runtime.stage(0, 0.4):
        usage = Usage.measure(trained, words, (load_text(ctx, part) for part in parts))
    partition = Partition.find(trained, mapped, usage, settings)
    names: dict[int, str] = {}
    events = {}
    if previous is not None:
        inherited = PreviousClusters.load(ctx.path(previous))
        partition, changes = inherited.descend(partition, trained, usage.held_out)
        names, events = inherited.names, {"changes": changes}
    partition.save(ctx.out / layout.PARTITION)
    ends = np.cumsum([part.documents for part in parts])
    for index, ids in enumerate(np.split(partition.documents, ends[:-1])):
        Labels(ids, ids, np.zeros(len(ids), np.float32)).save(ctx.out / f"{index}-{layout.LABELS}")
    runtime.checkpoint(0.6)

    clusters = naming.describe(by_term, terms.name, partition.documents, usage.lengths, language)
    clusters = [replace(c, name=names.get(c.id, c.name)) for c in clusters]
    (ctx.out / DESCRIPTIONS).write_bytes(orjson.dumps([asdict(c) for c in clusters]))
    by_unit = naming.unit_terms(by_term, terms.name, trained.units, len(trained.grid), language)
    (ctx.out / layout.UNIT_TERMS).write_bytes(orjson.dumps(by_unit))

    scores = internal_scores(mapped, partition.documents)
    labels = [entry.labels[0] if entry.labels else "" for entry in load_entries(ctx, parts)]
    if labelled := [position for position, label in enumerate(labels) if label]:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        known = [numbers[labels[position]] for position in labelled]
        scores |= external_scores(known, partition.documents[labelled])
    return {"clusters": [cluster.brief() for cluster in clusters], "scores": scores, **events}
