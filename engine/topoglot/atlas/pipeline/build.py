"""From a crawl to an atlas: read, vectorize, map, cluster, estimate the models, assemble."""

import datetime
from collections.abc import Sequence
from dataclasses import replace

from topoglot.atlas.manifest import Details
from topoglot.atlas.pipeline.assembly import plan_atlas, plan_files
from topoglot.atlas.pipeline.domains import plan_domains
from topoglot.atlas.pipeline.maps import read_embeddings
from topoglot.atlas.pipeline.models import start_models
from topoglot.atlas.pipeline.parts import totals
from topoglot.atlas.pipeline.reading import plan_language, plan_reading
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.atlas.settings import AtlasSettings
from topoglot.atlas.sources import Sources
from topoglot.planning import File, Plan, Result


def plan_build(
    plan: Plan,
    crawl: list[File],
    settings: AtlasSettings,
    *,
    today: datetime.date,
    embeddings: Sequence[File] = (),
    ranks: int = 1,
) -> Result:
    """Plan an atlas of the documents in `crawl`, which count as crawled `today`.

    The map is trained on `ranks` MPI processes, and on `embeddings` if any are given.
    """
    rules = ReadingRules(
        tokenizer=settings.tokenizer, reading=settings.reading, cleaning=settings.cleaning
    )
    rules = plan_language(plan, crawl, rules)
    settings = replace(settings, tokenizer=rules.tokenizer, cleaning=rules.cleaning)
    read = plan_reading(plan, crawl, rules)
    read.check_usable(settings.tokenizer.language, crawl[0].name)
    samples = None
    if embeddings:
        samples = plan.add(
            read_embeddings,
            files=list(embeddings),
            parts=read.parts,
            crawl=crawl,
            reading=settings.reading,
            metric=settings.map.metric,
        )
    files = read.atlas_files(plan)
    start_models(plan, read.parts, settings)
    domains = plan_domains(plan, read.parts, settings, ranks, embeddings=samples)
    sources = Sources(tuple(file.digest for file in crawl), (today.isoformat(),) * len(read.parts))
    details = Details(**read.figures())
    files |= plan_files(plan, domains, settings)
    atlas = plan_atlas(plan, domains, settings, sources, details, files)
    summary = totals(read.parts) | read.figures() | domains.summary(plan)
    return Result(atlas, summary | {"language": settings.tokenizer.language})
