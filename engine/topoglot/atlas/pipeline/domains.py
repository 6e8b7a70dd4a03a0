"""From clean documents to domains and topics, for a build or an update.

Everything is learnt from a sample of bounded size. Each part is then placed by a task of its own.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.pipeline import placing, subjects
from topoglot.atlas.pipeline.description import describe_domains
from topoglot.atlas.pipeline.fluency import plan_fluency
from topoglot.atlas.pipeline.maps import load_map, plan_map, project_map
from topoglot.atlas.pipeline.parts import Part, count_documents, count_words
from topoglot.atlas.pipeline.previous import PreviousAtlas
from topoglot.atlas.pipeline.sample import Sample, plan_sample
from topoglot.atlas.pipeline.vectors import plan_vectors
from topoglot.atlas.settings import AtlasSettings
from topoglot.cluster.settings import ClusterSettings
from topoglot.errors import InputError
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.som.settings import SomSettings

_DENSE_WORDS = 300  # A subject vector costs the map about as much as a document of so many words.


@dataclass(frozen=True, kw_only=True)
class Domains:
    """Documents with their map, domains and topics, and the settings that these were made with."""

    parts: list[Part]
    clusters: Ref  # This is the folder of `describe_domains`.
    files: dict[str, Ref]  # These go into the atlas under their names.
    labels: list[Ref]  # Each part has a file of `Labels`.
    owners: Mapping[int, int]  # This is the domain of each topic that has documents.
    settings: dict[str, dict[str, Any]]  # It has those of the `terms` and of the `map`.
    unmapped: int = 0  # See `Details`.
    # This file of assignments is still right for so many of the first parts.
    listed: tuple[Ref, int] | None = None

    @property
    def components(self) -> list[Component]:
        """The components that the mixture is to have, in order."""
        siblings = Counter(self.owners.values())
        # The model of a domain's only topic would repeat the domain's.
        topics = (topic for topic, domain in sorted(self.owners.items()) if siblings[domain] > 1)
        domains = [Component("domain", id_) for id_ in sorted(siblings)]
        return domains + [Component("topic", id_) for id_ in topics]

    def summary(self, plan: Plan) -> Summary:
        """Wait for the `clusters`, `topics`, `unlabelled` and `scores`. No model needs them."""
        found = plan.summary(self.clusters)
        return {name: found[name] for name in ("clusters", "topics", "unlabelled", "scores")}


def plan_domains(
    plan: Plan,
    parts: list[Part],
    settings: AtlasSettings,
    ranks: int,
    *,
    embeddings: Ref | None = None,
    previous: PreviousAtlas | None = None,
) -> Domains:
    """Map the documents and divide them into domains and topics.

    The map is trained on the user's `embeddings` if there are any. In an update, `parts` begins
    with the kept parts of the `previous` atlas, whose rule, map and ids are carried on.
    """
    n_documents, n_old = count_documents(parts), len(previous.kept_parts) if previous else 0
    sample_size = settings.clusters.sample_size
    sample, n_words = plan_sample(plan, parts[:n_old], parts[n_old:], sample_size)
    n_sampled = min(n_documents, sample_size)
    if previous:
        map_settings = previous.map_settings(settings.map, n_documents)
    else:
        wanted = settings.clusters.clusters
        least_clusters = wanted if isinstance(wanted, int) else 1
        if least_clusters > n_documents:
            cause = f"there are {n_documents} documents, too few for {least_clusters} clusters"
            raise InputError(cause, "ask for fewer clusters")
        map_settings = settings.map.for_documents(n_documents, least_clusters)
        if embeddings or settings.clusters.vectors == "terms":
            return _plan_by_map(plan, parts, sample, embeddings, settings, map_settings, ranks)

    vector_settings = settings.terms.for_documents(n_sampled)
    needs = Needs(seconds=0.1 + n_words / 1e7, memory_bytes=30 * n_words * vector_settings.ngrams)
    learnt = plan.add(
        subjects.learn_subjects,
        needs,
        sample=sample,
        settings=vector_settings,
        seed=map_settings.seed,
    )
    work = _DENSE_WORDS * n_sampled
    plan.expect(count_words(parts) / 2e6)
    if previous:
        found = plan.add(
            subjects.revise_rule,
            needs,
            learnt=learnt,
            outline=previous.outline,
            old_rule=previous.files[layout.RULE] if previous.manifest.has_rule else None,
            owners=previous.owners,
            n_documents=n_documents,
            settings=map_settings,
        )
        map_ = plan_map(plan, learnt, work, map_settings, ranks, found)
        partition = plan.add(subjects.divide_map, Needs(seconds=0.1), map_=map_, revised=found)
    else:
        map_ = plan_map(plan, learnt, work, map_settings, ranks)
        partition = found = plan.add(
            subjects.find_rule,
            needs,
            learnt=learnt,
            map_=map_,
            settings=settings.clusters,
            n_documents=n_documents,
        )
    fluency, outcome = plan_fluency(plan, parts), plan.summary(found)
    guide = placing.Guide(
        rule=found / layout.RULE,
        subjects=learnt / layout.SUBJECTS if previous else None,
        map_=map_,
        partition=partition / layout.PARTITION,
        owners=dict(outcome["owners"]),
        divided=outcome.get("divided", False),
        doubtful=found / subjects.DOUBTFUL_TERMS if outcome.get("forget") else None,
    )
    before = [*(previous.kept_labels if previous else []), *[None] * (len(parts) - n_old)]
    placed = [
        plan.add(placing.place_part, placing.needs_of(part), part=part, guide=guide, before=labels)
        for part, labels in zip(parts, before, strict=True)
    ]
    described = plan.add(
        describe_domains,
        Needs(seconds=0.3 + n_words / 2e7 + n_documents / 3e5),
        parts=parts,
        placed=placed,
        sample=learnt,
        mapped=learnt,
        map_=map_,
        partition=guide.partition,
        guide=guide,
        language=settings.tokenizer.language,
        outline=previous.outline if previous else None,
        after_removal=bool(previous and previous.has_erased),
    )
    files = {layout.RULE: described / layout.RULE, layout.FLUENCY: fluency}
    used = {topic for own in plan.summaries(placed) for topic in own["topics"]}
    return Domains(
        parts=parts,
        clusters=described,
        files=files | ({layout.SUBJECTS: guide.subjects} if guide.subjects else {}),
        labels=[ref / layout.LABELS for ref in placed],
        owners={topic: domain for topic, domain in guide.owners.items() if topic in used},
        settings={"terms": asdict(vector_settings), "map": asdict(map_settings)},
    )


def _plan_by_map(
    plan: Plan,
    parts: list[Part],
    sample: Ref,
    embeddings: Ref | None,
    settings: AtlasSettings,
    map_settings: SomSettings,
    ranks: int,
) -> Domains:
    """Train the map on the terms or embeddings of all documents, and make its tree the domains."""
    n_words = count_words(parts)
    vector_settings = settings.terms.for_documents(count_documents(parts))
    vectorizer, vectors = plan_vectors(plan, parts, vector_settings)
    mapped = embeddings or vectors
    map_ = plan_map(plan, mapped, n_words * vector_settings.ngrams, map_settings, ranks)
    needs = Needs(seconds=0.3 + n_words / 2e7)
    found = plan.add(
        cut_map, needs, sample=sample, mapped=mapped, map_=map_, settings=settings.clusters
    )
    starts = accumulate((part.documents for part in parts), initial=0)
    placed = [
        plan.add(placing.copy_places, Needs(seconds=0.05), part=p, start=at, map_=map_, found=found)
        for p, at in zip(parts, starts, strict=False)
    ]
    described = plan.add(
        describe_domains,
        needs,
        parts=parts,
        placed=placed,
        sample=sample,
        mapped=mapped,
        map_=plan.add(project_map, map_=map_, vectors=vectors) if embeddings else map_,
        partition=found / layout.PARTITION,
        guide=None,
        language=settings.tokenizer.language,
    )
    plan.expect(n_words / 2e6)
    return Domains(
        parts=parts,
        clusters=described,
        files={
            layout.VECTORIZER: vectorizer / layout.VECTORIZER,
            layout.FLUENCY: plan_fluency(plan, parts),
        },
        labels=[ref / layout.LABELS for ref in placed],
        owners={topic["id"]: topic["domain"] for topic in plan.summary(described)["topics"]},
        settings={"terms": asdict(vector_settings), "map": asdict(map_settings)},
    )


@task()
def cut_map(
    ctx: TaskContext, *, sample: Ref, mapped: Ref, map_: Ref, settings: ClusterSettings
) -> Summary:
    """Cut a map of all documents, whose vectors are `mapped`, into domains of one topic each."""
    import numpy as np

    from topoglot.cluster.labels import NONE, Labels
    from topoglot.cluster.partition import Partition
    from topoglot.cluster.usage import Usage
    from topoglot.vectors.samples import SparseSamples, load_either

    trained, samples = load_map(ctx, map_), load_either(ctx.path(mapped))
    partition = Partition.find(trained, samples, Usage(*Sample.load(ctx, sample)), settings)
    partition.save(ctx.out / layout.PARTITION)
    ids = partition.documents.copy()
    if isinstance(samples, SparseSamples) and len(samples.rows.values):
        ids[np.diff(samples.rows.offsets) == 0] = NONE
    closeness = np.reciprocal(trained.codebook.match(samples).distances + np.float32(1))
    Labels(ids, ids, closeness).save(ctx.out / layout.LABELS)
    return {"clusters": len(partition.ids)}
