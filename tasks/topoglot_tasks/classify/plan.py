"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import classify
from topoglot.planning import Plan, Result
from topoglot_tasks.classify.spec import ClassifySpec


def plan_classify(plan: Plan, spec: ClassifySpec) -> Result:
    return classify.plan_classify(
        plan,
        spec.train,
        spec.test,
        only=spec.only,
        reading=spec.reading,
        tokenizer=spec.tokenizer,
        terms=spec.terms,
        map_=spec.map,
        classifier=spec.classifier,
        ranks=spec.ranks,
    )
