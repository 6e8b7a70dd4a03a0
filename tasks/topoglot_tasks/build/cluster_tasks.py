"""Finding, naming and scoring the clusters."""

from dataclasses import asdict, replace

import orjson

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.cluster.settings import ClusterSettings
from topoglot_tasks.build.map_tasks import load_map
from topoglot_tasks.build.reading import WORD_COUNTS, Part
from topoglot_tasks.build.vector_tasks import load_entries, load_text, load_vectorizer
from topoglot_tasks.inputs import Ref
from topoglot_tasks.task import Summary, TaskContext, task

DESCRIPTIONS = "clusters.json"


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
    heritage: Ref | None = None,
) -> Summary:
    """The map was trained on `samples`: the term `vectors`, or the user's embeddings.

    In an update, the clusters descend from those in the file `heritage`.
    """
    from topoglot.atlas.lineage import PreviousClusters
    from topoglot.cluster import naming
    from topoglot.cluster.partition import Partition
    from topoglot.cluster.scores import external_scores, internal_scores
    from topoglot.cluster.usage import Usage
    from topoglot.vectors.samples import load_either, load_samples
    from topoglot.vectors.terms import Terms

    trained, terms = load_map(ctx, map_), load_vectorizer(ctx, vectorizer)
    by_term, mapped = load_samples(ctx.path(vectors)), load_either(ctx.path(samples))
    words = [Terms.load(ctx.path(part.folder / WORD_COUNTS)) for part in parts]
    with runtime.stage(0, 0.4):
        usage = Usage.measure(trained, words, (load_text(ctx, part) for part in parts))
    partition = Partition.find(trained, mapped, usage, settings)
    names: dict[int, str] = {}
    events = {}
    if heritage is not None:
        inherited = PreviousClusters.load(ctx.path(heritage))
        partition, changes = inherited.descend(partition, trained, usage.held_out)
        names, events = inherited.names, {"changes": changes}
    partition.save(ctx.out / layout.PARTITION)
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
    shown = "id", "name", "documents", "words"
    listed = [{name: getattr(cluster, name) for name in shown} for cluster in clusters]
    return {"clusters": listed, "scores": scores, **events}
