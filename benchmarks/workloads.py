"""A job of many tasks that do next to nothing, which leaves only the cost of running them."""

from topoglot.planning import Plan, Result, Summary, TaskContext, task
from topoglot_tasks.spec import Spec


class TinyTasksSpec(Spec):
    kind = "tiny"
    planner = "benchmarks.workloads:plan_tiny"
    produces = "atlas"

    count: int


@task()
def tiny(ctx: TaskContext, *, index: int) -> Summary:
    (ctx.out / "index").write_text(str(index))
    return {"index": index}


def plan_tiny(plan: Plan, spec: TinyTasksSpec) -> Result:
    refs = [plan.add(tiny, index=index) for index in range(spec.count)]
    return Result(refs[0], {"sum": sum(summary["index"] for summary in plan.summaries(refs))})
