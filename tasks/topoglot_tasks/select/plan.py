"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import select
from topoglot.planning import Plan, Result
from topoglot_tasks.select.spec import SelectSpec


def plan_select(plan: Plan, spec: SelectSpec) -> Result:
    return select.plan_select(plan, **dict(spec))
