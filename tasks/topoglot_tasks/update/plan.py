"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import update
from topoglot.planning import Plan, Result
from topoglot_tasks.update.spec import UpdateSpec


def plan_update(plan: Plan, spec: UpdateSpec) -> Result:
    return update.plan_update(
        plan,
        spec.base,
        spec.crawl,
        spec.options,
        removal=spec.removal,
        today=spec.today,
        sift=spec.sift,
        ranks=spec.ranks,
    )
