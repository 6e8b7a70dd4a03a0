"""The task graph of a translation job."""

from topoglot.adapt.windows import window_characters
from topoglot.planning import Model, Needs, Plan, Result
from topoglot.translate.streams import check_output
from topoglot_tasks.translate import tasks
from topoglot_tasks.translate.spec import TranslateSpec

CHARACTERS_PER_SECOND = 70_000  # Roughly, on one core.
_NEURAL_CHARACTERS_PER_SECOND = 300
_BATCH_MEMORY_BYTES = 400 << 20


def plan_translate(plan: Plan, spec: TranslateSpec) -> Result:
    neural = isinstance(spec.system, Model) and spec.system.neural
    rate, memory_bytes = CHARACTERS_PER_SECOND, _BATCH_MEMORY_BYTES
    if neural:
        rate, memory_bytes = _NEURAL_CHARACTERS_PER_SECOND, (1 << 30) + 2 * spec.system.size
    check_output(
        [file.name for file in spec.files], spec.reading.format, spec.output, spec.reading.checks
    )
    split = plan.add(
        tasks.split_input,
        files=spec.files,
        format_=spec.reading.format,
        size=window_characters(neural),
        draft=spec.draft,
    )
    plan.expect(sum(file.size for file in spec.files) / rate)
    summary = plan.summary(split)
    seconds = summary["characters"] / summary["batches"] / rate
    batches = [
        plan.add(
            tasks.translate_batch,
            Needs(seconds=seconds, memory_bytes=memory_bytes),
            inputs=spec.inputs(),
            batch=split / tasks.batch_file(index),
            settings=spec.settings,
        )
        for index in range(summary["batches"])
    ]
    joined = plan.add(
        tasks.join_batches,
        batches=batches,
        files=spec.files,
        output=spec.output,
        reading=spec.reading,
    )
    return Result(joined / tasks.OUTPUT_FILE, summary | {"flags": plan.summary(joined)["flags"]})
