"""Hands a job's specification to the engine's planner."""

from topoglot.atlas.pipeline import classify
from topoglot.planning import Plan, Result
from topoglot_tasks.classify.spec import ClassifierSpec, ClassifySpec


def plan_classify(plan: Plan, spec: ClassifySpec) -> Result:
    if spec.model:
        return classify.plan_classify(plan, spec.model, spec.test, spec.only, spec.reading)
    trained = plan_classifier(plan, spec)
    labelled = classify.plan_classify(plan, trained.output, spec.test, spec.only, spec.reading)
    return Result(labelled.output, trained.summary | labelled.summary)


def plan_classifier(plan: Plan, spec: ClassifierSpec) -> Result:
    return classify.plan_classifier(
        plan,
        spec.train,
        only=spec.only,
        reading=spec.reading,
        tokenizer=spec.tokenizer,
        terms=spec.terms,
        map_=spec.map,
        classifier=spec.classifier,
        ranks=spec.ranks,
    )
