"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import export
from topoglot.planning import Plan, Result
from topoglot_tasks.export.spec import ExportSpec


def plan_export(plan: Plan, spec: ExportSpec) -> Result:
    return export.plan_export(plan, **dict(spec))
