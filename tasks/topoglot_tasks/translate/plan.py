"""The task graph of a translation job."""

from topoglot.planning import Needs, Plan, Result
from topoglot_tasks.translate import tasks
from topoglot_tasks.translate.spec import TranslateSpec

CHARACTERS_PER_SECOND = 70_000  # Roughly, on one core.
_BATCH_MEMORY_BYTES = 400 << 20


def plan_translate(plan: Plan, spec: TranslateSpec) -> Result:
    split = plan.add(tasks.split_input, files=spec.files)
    plan.expect(sum(file.size for file in spec.files) / CHARACTERS_PER_SECOND)
    summary = plan.summary(split)
    seconds = summary["characters"] / summary["batches"] / CHARACTERS_PER_SECOND
    batches = [
        plan.add(
            tasks.translate_batch,
            Needs(seconds=seconds, memory_bytes=_BATCH_MEMORY_BYTES),
            inputs=spec.inputs(),
            batch=split / tasks.batch_file(index),
            settings=spec.settings,
        )
        for index in range(summary["batches"])
    ]
    joined = plan.add(tasks.join_batches, batches=batches, output=spec.output)
    return Result(joined / tasks.OUTPUT_FILE, summary)
