"""Tuning a neural model: choosing the atlas's weight by the BLEU of a development set."""

from dataclasses import replace
from functools import partial

from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot.neural.folder import Tuned
from topoglot.planning import File, Model, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.planning.inputs import Source
from topoglot.text.parallel.segments import read_parallel
from topoglot_tasks.translate.plan import plan_translate
from topoglot_tasks.translate.spec import TranslateSpec

WEIGHTS = (1.0, 0.0, 0.5, 1.5, 2.0)  # The default comes first, since the first wins a tie.


def plan_weight(
    plan: Plan,
    model: Model,
    atlas: Source | None,
    src: list[File],
    tgt: list[File],
    settings: TranslationSettings,
) -> Result:
    """Return the model with its languages and the best of `WEIGHTS`, which the summary gives."""
    if atlas is None or settings.adapt == "none":
        raise InputError("only an atlas's weight is tuned for a neural model", "give --atlas")
    if len(src) != len(tgt):
        cause = f"there are {len(src)} source files but {len(tgt)} target files to tune on"
        raise InputError(cause, "give them in pairs")
    plan.summary(plan.add(check_pairs, src=src, tgt=tgt))

    def translated(weight: float) -> Ref:
        chosen = replace(settings, weight=weight)
        spec = TranslateSpec.model_construct(system=model, atlas=atlas, files=src, settings=chosen)
        return plan_translate(plan, spec).output

    outputs = plan.together(partial(translated, weight) for weight in WEIGHTS)
    tuned = plan.add(
        choose_weight, model=model, atlas=atlas, tgt=tgt, outputs=outputs, settings=settings
    )
    return Result(tuned, plan.summary(tuned))


@task()
def check_pairs(ctx: TaskContext, *, src: list[File], tgt: list[File]) -> Summary:
    """Find files of unequal length before anything is decoded."""
    for pair in zip(src, tgt, strict=True):
        read_parallel([*map(ctx.path, pair)])
    return {}


@task()
def choose_weight(
    ctx: TaskContext,
    *,
    model: Model,
    atlas: Source,
    tgt: list[File],
    outputs: list[Ref],
    settings: TranslationSettings,
) -> Summary:
    from topoglot.evaluate.comparison import compare
    from topoglot.text.files import read_lines
    from topoglot.translate.translator import Translator

    translator = Translator.load(ctx.path(model), ctx.path(atlas))
    source, target = translator.with_languages(settings.src_lang, settings.tgt_lang).languages
    references = [line for file in tgt for line in read_parallel([ctx.path(file)])[0]]
    systems = [[list(read_lines(ctx.path(output)))] for output in outputs]
    scores = compare(systems, [references], metrics=["bleu"], language=target).records()
    bleus = [row["bleu"] for row in scores]
    weight = WEIGHTS[bleus.index(max(bleus))]
    ctx.link(model)
    Tuned(source, target, weight).save(ctx.out)
    return {"weight": weight, "pairs": len(references), "bleu_before": bleus[0], "bleu": max(bleus)}
