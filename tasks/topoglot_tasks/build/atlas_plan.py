"""Sub-plans from a trained map to an atlas, for builds and updates alike."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from topoglot.atlas.sources import Sources
from topoglot.lm.estimation.plan import CorpusFile, is_one_task, needs_of_one_task, plan_mixture
from topoglot.planning import Needs, Plan
from topoglot.som.settings import SomSettings
from topoglot.vectors.settings import VectorSettings
from topoglot_tasks.build import atlas_tasks, cluster_tasks
from topoglot_tasks.build.reading import Part
from topoglot_tasks.build.spec import AtlasOptions
from topoglot_tasks.inputs import Ref
from topoglot_tasks.task import Summary


@dataclass(frozen=True)
class Mapped:
    """Documents with their vectors and their map, and the settings that the options came to."""

    parts: list[Part]
    vectorizer: Ref
    vectors: Ref
    map_: Ref
    vector_settings: VectorSettings
    map_settings: SomSettings

    @property
    def words(self) -> int:
        return sum(part.words for part in self.parts)


def plan_clusters(
    plan: Plan, mapped: Mapped, samples: Ref, options: AtlasOptions, heritage: Ref | None = None
) -> tuple[Ref, Summary]:
    """Wait for the clusters of a map that was trained on `samples`."""
    clusters = plan.add(
        cluster_tasks.find_clusters,
        Needs(seconds=0.3 + mapped.words / 2e7),
        parts=mapped.parts,
        vectorizer=mapped.vectorizer,
        vectors=mapped.vectors,
        samples=samples,
        map_=mapped.map_,
        settings=options.clusters,
        language=options.tokenizer.language,
        heritage=heritage,
    )
    plan.expect(mapped.words / 2e6)
    return clusters, plan.summary(clusters)


def plan_atlas(
    plan: Plan,
    mapped: Mapped,
    clusters: Ref,
    options: AtlasOptions,
    sources: Sources,
    details: dict[str, Any],
    next_cluster_id: int = 1,
) -> Ref:
    """Estimate the models and put the atlas together. Its manifest gets the `details`."""
    settings = {
        "terms": asdict(mapped.vector_settings),
        "map": asdict(mapped.map_settings),
        "clusters": asdict(options.clusters),
        "lm": asdict(options.lm),
    }
    model = _plan_models(plan, mapped, clusters, options)
    plan.expect(0.3)
    return plan.add(
        atlas_tasks.assemble,
        parts=mapped.parts,
        vectorizer=mapped.vectorizer,
        map_=mapped.map_,
        clusters=clusters,
        model=model,
        ngrams=plan.summary(model)["component_counts"],
        tokenizer=options.tokenizer,
        sources=sources,
        details={"options": options.options(), "settings": settings} | details,
        next_cluster_id=next_cluster_id,
    )


def _plan_models(plan: Plan, mapped: Mapped, clusters: Ref, options: AtlasOptions) -> Ref:
    if is_one_task(plan, mapped.words, options.lm):
        options.lm.check_for_mixture()
        return plan.add(
            atlas_tasks.estimate_models,
            needs_of_one_task(2 * mapped.words, options.lm),
            parts=mapped.parts,
            clusters=clusters,
            settings=replace(options.lm, shards=None),
            tokenizer=options.tokenizer,
        )
    needs = Needs(seconds=mapped.words / 3e7, memory_bytes=10 * mapped.words)
    texts = plan.add(atlas_tasks.gather_text, needs, parts=mapped.parts, clusters=clusters)
    sizes = {found["id"]: found["words"] for found in plan.summary(clusters)["clusters"]}
    total, *own = (
        CorpusFile(artifact=texts, name=atlas_tasks.text_of(name), tokens=words)
        for name, words in ({"total": mapped.words} | sizes).items()
    )
    return plan_mixture(plan, own, total, options.lm, options.tokenizer)
