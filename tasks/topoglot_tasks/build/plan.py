"""From a crawl to an atlas: read, vectorize, map, cluster, estimate the models, assemble."""

from dataclasses import asdict, replace
from typing import Any

from topoglot.atlas.sources import Sources
from topoglot.errors import InputError
from topoglot.som.settings import SomSettings, VectorSettings
from topoglot_tasks.build import atlas_tasks, cluster_tasks, map_tasks
from topoglot_tasks.build.map_plan import plan_map, plan_vectors
from topoglot_tasks.build.reading import Intake, Part
from topoglot_tasks.build.reading_plan import plan_language, plan_reading
from topoglot_tasks.build.spec import AtlasOptions, BuildSpec
from topoglot_tasks.inputs import Ref
from topoglot_tasks.lm.plan import CorpusFile, is_one_task, needs_of_one_task, plan_mixture
from topoglot_tasks.plan import Needs, Plan, Result


def plan_build(plan: Plan, spec: BuildSpec) -> Result:
    intake = Intake(tokenizer=spec.tokenizer, reading=spec.reading, cleaning=spec.cleaning)
    intake = plan_language(plan, spec.crawl, intake)
    spec = spec.model_copy(update={"tokenizer": intake.tokenizer, "cleaning": intake.cleaning})
    read = plan_reading(plan, spec.crawl, intake)
    read.check_usable(spec.tokenizer.language, spec.crawl[0].name)
    parts = read.parts
    n_documents, n_words = sum(p.documents for p in parts), sum(p.words for p in parts)
    wanted = spec.clusters.clusters
    least_units = wanted if isinstance(wanted, int) else 1
    if least_units > n_documents:
        cause = f"there are {n_documents} documents, too few for {least_units} clusters"
        raise InputError(cause, "ask for fewer clusters")
    vector_settings = spec.terms.for_documents(n_documents)
    map_settings = spec.map.for_documents(n_documents, least_units)

    vectorizer, vectors = plan_vectors(plan, parts, vector_settings)
    samples = vectors
    if spec.embeddings:
        samples = plan.add(
            map_tasks.read_embeddings,
            files=spec.embeddings,
            parts=parts,
            crawl=spec.crawl,
            reading=spec.reading,
            metric=spec.map.metric,
        )
    map_ = plan_map(plan, samples, n_words * vector_settings.ngrams, map_settings, spec.ranks)
    clusters = plan.add(
        cluster_tasks.find_clusters,
        Needs(seconds=0.3 + n_words / 2e7),
        parts=parts,
        vectorizer=vectorizer,
        vectors=vectors,
        samples=samples,
        map_=map_,
        settings=spec.clusters,
    )
    if spec.embeddings:
        map_ = plan.add(map_tasks.project_map, map_=map_, vectors=vectors)
    model = plan_models(plan, parts, clusters, spec)
    found = plan.summary(clusters)
    figures = {"documents": n_documents, "words": n_words} | read.figures()
    atlas = plan.add(
        atlas_tasks.assemble,
        parts=parts,
        vectorizer=vectorizer,
        map_=map_,
        clusters=clusters,
        model=model,
        tokenizer=spec.tokenizer,
        sources=Sources(
            tuple(file.digest for file in spec.crawl), (spec.today.isoformat(),) * len(parts)
        ),
        details=settings_details(spec, vector_settings, map_settings)
        | {"scores": found["scores"], **figures},
    )
    return Result(atlas, figures | found | {"language": spec.tokenizer.language})


def plan_models(plan: Plan, parts: list[Part], clusters: Ref, options: AtlasOptions) -> Ref:
    """The artifact with the models of the clusters that a task has found, and of all the text."""
    n_words = sum(part.words for part in parts)
    if is_one_task(plan, n_words, options.lm):
        options.lm.check_for_mixture()
        return plan.add(
            atlas_tasks.estimate_models,
            needs_of_one_task(2 * n_words, options.lm),
            parts=parts,
            clusters=clusters,
            settings=replace(options.lm, shards=None),
            tokenizer=options.tokenizer,
        )
    texts = plan.add(
        atlas_tasks.gather_text,
        Needs(seconds=n_words / 3e7, memory_bytes=10 * n_words),
        parts=parts,
        clusters=clusters,
    )
    plan.expect(n_words / 1e6)
    found = plan.summary(clusters)["clusters"]
    return plan_mixture(
        plan,
        [_text(texts, cluster["id"], cluster["words"]) for cluster in found],
        _text(texts, "total", n_words),
        options.lm,
        options.tokenizer,
    )


def settings_details(
    options: AtlasOptions, terms: VectorSettings, map_: SomSettings
) -> dict[str, Any]:
    """For the manifest: what was asked for, and what that came to."""
    used = {"terms": terms, "map": map_, "clusters": options.clusters, "lm": options.lm}
    settings = {name: asdict(value) for name, value in used.items()}  # type: ignore[call-overload]
    return {"options": options.options(), "settings": settings}


def _text(texts: Ref, cluster: int | str, words: int) -> CorpusFile:
    return CorpusFile(artifact=texts, name=atlas_tasks.text_of(cluster), tokens=words)
