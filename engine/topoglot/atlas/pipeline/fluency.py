"""Fitting an atlas's fluency model."""

from topoglot.atlas import layout
from topoglot.atlas.fluency import spread_evenly
from topoglot.atlas.pipeline.parts import Part, load_text
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task


def plan_fluency(plan: Plan, parts: list[Part]) -> Ref:
    """Return the file of the model."""
    needs = Needs(seconds=0.3, memory_bytes=300 << 20)
    return plan.add(fit_fluency_model, needs, parts=spread_evenly(parts)) / layout.FLUENCY


@task()
def fit_fluency_model(ctx: TaskContext, *, parts: list[Part]) -> Summary:
    from topoglot.atlas.fluency.fitting import fit_fluency

    fit_fluency((load_text(ctx, part) for part in parts), len(parts)).save(ctx.out / layout.FLUENCY)
    return {}
