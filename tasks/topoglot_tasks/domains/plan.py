"""Hands each job's specification to the engine's planner."""

from topoglot.atlas.pipeline import editing, sharing
from topoglot.planning import Plan, Result
from topoglot_tasks.domains.spec import DropSpec, MergeSpec, RenameSpec, ShareSpec


def plan_rename(plan: Plan, spec: RenameSpec) -> Result:
    return editing.plan_rename(plan, **dict(spec))


def plan_merge(plan: Plan, spec: MergeSpec) -> Result:
    return editing.plan_merge(plan, **dict(spec))


def plan_drop(plan: Plan, spec: DropSpec) -> Result:
    return editing.plan_drop(plan, **dict(spec))


def plan_share(plan: Plan, spec: ShareSpec) -> Result:
    return sharing.plan_share(plan, spec.atlas, lms=not spec.no_lms)
