"""Hands each job's specification to the engine's planner."""

from topoglot.curation import cleaning, labelling, sampling
from topoglot.curation.settings import CleanCrawlSettings, LabelSettings, SampleSettings
from topoglot.planning import Plan, Result
from topoglot_tasks.curation.spec import CleanSpec, LabelSpec, SampleSpec


def plan_clean(plan: Plan, spec: CleanSpec) -> Result:
    return cleaning.plan_clean(plan, spec.crawl, spec.extract(CleanCrawlSettings))


def plan_label(plan: Plan, spec: LabelSpec) -> Result:
    return labelling.plan_label(plan, spec.atlas, spec.docs, spec.extract(LabelSettings))


def plan_sample(plan: Plan, spec: SampleSpec) -> Result:
    settings = spec.extract(SampleSettings)
    return sampling.plan_sample(plan, spec.labelled, spec.weights, spec.words, settings)
