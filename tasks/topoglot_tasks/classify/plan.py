"""Train a map on labelled documents, and label others."""

from topoglot.errors import InputError
from topoglot.planning import Needs, Plan, Result
from topoglot_tasks.build.map_plan import plan_map, plan_vectors
from topoglot_tasks.build.reading import Part
from topoglot_tasks.classify import tasks
from topoglot_tasks.classify.spec import ClassifySpec


def plan_classify(plan: Plan, spec: ClassifySpec) -> Result:
    train, test = (
        plan.add(
            tasks.read_labelled,
            files=files,
            only=spec.only,
            reading=spec.reading,
            tokenizer=spec.tokenizer,
        )
        for files in (spec.train, spec.test)
    )
    plan.expect(5)
    known, unknown = plan.summaries([train, test])
    if not 0 < known["labels"] <= tasks.MAX_LABELS:
        raise InputError(
            f"the training documents have {known['labels']:,} different labels",
            f'give 1 to {tasks.MAX_LABELS:,}, as in {{"text": "...", "labels": ["a"]}}',
            spec.train[0].name,
        )
    if known["absent"]:
        cause = f"--only: no training document has just the label {known['absent'][0]!r}"
        raise InputError(cause, "check its spelling")
    part = Part(train, known["documents"], known["words"])
    terms = spec.terms.for_documents(part.documents)
    settings = spec.map.for_documents(part.documents)
    vectorizer, vectors = plan_vectors(plan, [part], terms)
    labelled = plan.add(
        tasks.label,
        Needs(seconds=1 + part.words / 3e5),
        train=train,
        test=Part(test, unknown["documents"], unknown["words"]),
        vectorizer=vectorizer,
        vectors=vectors,
        map_=plan_map(plan, vectors, part.words * terms.ngrams, settings, spec.ranks),
        classifier=spec.classifier,
    )
    sizes = {"train": part.documents, "test": unknown["documents"], "labels": known["labels"]}
    sizes["grid"] = [settings.rows, settings.columns]
    return Result(labelled / tasks.PREDICTIONS, plan.summary(labelled) | sizes)
