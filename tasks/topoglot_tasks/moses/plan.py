"""The one task of an import job."""

from topoglot.planning import File, Needs, Plan, Result, Summary, TaskContext, task
from topoglot_tasks.moses.spec import ImportSpec

_BYTES_PER_SECOND = 30e6  # This is a rough rate for compressed tables.


def plan_import(plan: Plan, spec: ImportSpec) -> Result:
    system = plan.add(
        import_model,
        Needs(seconds=sum(file.size for file in spec.files) / _BYTES_PER_SECOND),
        ini=spec.ini,
        files=spec.files,
        languages=(spec.src_lang, spec.tgt_lang),
    )
    return Result(system, plan.summary(system))


@task()
def import_model(
    ctx: TaskContext, *, ini: File, files: list[File], languages: tuple[str, str]
) -> Summary:
    from topoglot.mt.moses import import_system
    from topoglot.mt.moses.config import read_config

    config = read_config(ctx.path(ini), [ctx.path(file) for file in files])
    system = import_system(config, ctx.out, languages)
    return {
        "phrase_pairs": sum(map(len, system.tables)),
        "ngrams": sum(sum(model.counts) for model in system.language_models),
    }
