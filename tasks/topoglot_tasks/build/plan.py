"""From a crawl to an atlas: read, vectorize, map, cluster, estimate the models, assemble."""

from dataclasses import replace

from topoglot.atlas.sources import Sources
from topoglot.errors import InputError
from topoglot.planning import Plan, Result
from topoglot_tasks.build import map_tasks
from topoglot_tasks.build.atlas_plan import Mapped, plan_atlas, plan_clusters
from topoglot_tasks.build.map_plan import plan_map, plan_vectors
from topoglot_tasks.build.reading import Intake
from topoglot_tasks.build.reading_plan import plan_language, plan_reading
from topoglot_tasks.build.spec import BuildSpec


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
    mapped = Mapped(parts, vectorizer, vectors, map_, vector_settings, map_settings)
    clusters, found = plan_clusters(plan, mapped, samples, spec)
    if spec.embeddings:
        mapped = replace(mapped, map_=plan.add(map_tasks.project_map, map_=map_, vectors=vectors))
    figures = {"documents": n_documents, "words": n_words} | read.figures()
    sources = Sources(
        tuple(file.digest for file in spec.crawl), (spec.today.isoformat(),) * len(parts)
    )
    details = {"scores": found["scores"], **figures}
    atlas = plan_atlas(plan, mapped, clusters, spec, sources, details)
    return Result(atlas, figures | found | {"language": spec.tokenizer.language})
