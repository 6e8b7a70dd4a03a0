"""The task graph of tuning, which training also ends with."""

from topoglot.adapt.settings import Mode, resolve_mode
from topoglot.errors import InputError
from topoglot.mt.tuning.history import History
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.planning import File, Needs, Plan, Result
from topoglot.planning.inputs import Source
from topoglot_tasks.translate.plan import CHARACTERS_PER_SECOND
from topoglot_tasks.tune import tasks
from topoglot_tasks.tune.neural import plan_weight
from topoglot_tasks.tune.spec import TuneSpec

_SMALL_BYTES = 10_000


def plan_tune(plan: Plan, spec: TuneSpec) -> Result:
    if spec.system.neural:
        if spec.dictionary:
            raise InputError("a neural model takes no dictionary", "leave out --dictionary")
        return plan_weight(plan, spec.system, spec.atlas, spec.src, spec.tgt, spec.translation())
    system: Source = spec.system
    if spec.dictionary:
        system = plan.add(tasks.add_dictionary, system=system, dictionary=spec.dictionary)
    return plan_tuning(plan, system, spec.src, spec.tgt, spec.settings, spec.atlas, spec.adapt)


def plan_tuning(
    plan: Plan,
    system: Source,
    src: list[File],
    tgt: list[File],
    settings: TuningSettings,
    atlas: Source | None = None,
    adapt: Mode | None = None,
) -> Result:
    """The system with tuned weights. The summary tells how the development set's BLEU rose."""
    if len(src) != len(tgt):
        cause = f"there are {len(src)} source files but {len(tgt)} target files to tune on"
        raise InputError(cause, "give them in pairs")
    mode = resolve_mode(adapt, atlas is not None)
    atlas = None if mode == "none" else atlas
    size = sum(file.size for file in src)
    if size <= _SMALL_BYTES:
        tuned = plan.add(
            tasks.tune_at_once,
            system=system,
            atlas=atlas,
            src=src,
            tgt=tgt,
            mode=mode,
            settings=settings,
        )
        return Result(tuned, plan.summary(tuned))

    dev = plan.add(
        tasks.prepare_development, system=system, atlas=atlas, src=src, tgt=tgt, mode=mode
    )
    plan.expect(settings.rounds * size / CHARACTERS_PER_SECOND)
    summary = plan.summary(dev)
    documents, seconds = summary["documents"], summary["characters"] / CHARACTERS_PER_SECOND
    step = None
    while step is None or "history" in summary:
        history = History.from_json(summary["history"])
        batches = [
            plan.add(
                tasks.decode_development,
                Needs(seconds=seconds / len(documents)),
                system=system,
                atlas=atlas,
                dev=dev,
                batch=batch,
                weights=history.current.weights(document),
                n_best=settings.n_best,
            )
            for batch, document in enumerate(documents)
        ]
        step = plan.add(
            tasks.optimise_weights,
            system=system,
            atlas=atlas,
            dev=dev,
            history=history,
            earlier=step,
            batches=batches,
            settings=settings,
        )
        plan.expect((settings.rounds - len(history.rounds)) * seconds)
        summary = plan.summary(step)
    return Result(step, summary)
