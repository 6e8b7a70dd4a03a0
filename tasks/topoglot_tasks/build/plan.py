"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import build
from topoglot.planning import Plan, Result
from topoglot_tasks.build.spec import BuildSpec


def plan_build(plan: Plan, spec: BuildSpec) -> Result:
    return build.plan_build(
        plan,
        spec.crawl,
        spec.settings,
        today=spec.today,
        embeddings=spec.embeddings,
        ranks=spec.ranks,
    )
