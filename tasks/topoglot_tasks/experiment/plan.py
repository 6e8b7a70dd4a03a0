"""The task graph of an experiment: check, build the models, tune and translate, compare."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

from topoglot.mt.training.steps import check_text
from topoglot.planning import Needs, Plan, Result
from topoglot.planning.inputs import File, Model, Ref, Source
from topoglot_tasks.build.plan import plan_build
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.experiment import tasks
from topoglot_tasks.experiment.spec import ExperimentSpec, Scoring, Setting
from topoglot_tasks.train.plan import checked_files, plan_train
from topoglot_tasks.train.spec import TrainSpec
from topoglot_tasks.translate.plan import plan_translate
from topoglot_tasks.translate.spec import TranslateSpec
from topoglot_tasks.tune.neural import plan_weight
from topoglot_tasks.tune.plan import plan_tuning

_SCORED_BYTES_PER_SECOND = 200_000


def plan_experiment(plan: Plan, spec: ExperimentSpec) -> Result:
    language = _plan_checks(plan, spec)
    systems, atlases = _plan_models(plan, spec)

    def development(column: int | None) -> tuple[list[File], list[File]]:
        """Return the sources and references of one domain, or of all."""
        domains = spec.domains if column is None else [spec.domains[column]]
        pairs = [domain.dev for domain in domains if domain.dev]
        return [pair.src for pair in pairs], [pair.tgt for pair in pairs]

    @cache
    def tuned(system: Source, row: int, column: int | None, run: int) -> Source:
        setting = spec.settings[row]
        return plan_tuning(
            plan,
            system,
            *development(column),
            replace(spec.tuning, seed=(spec.tuning.seed + run) % 2**32),
            atlases.get(setting.atlas),
            setting.translation.adapt,
        ).output

    def translated(row: int, column: int, run: int) -> Ref:
        setting, domain = spec.settings[row], spec.domains[column]
        system = _plan_system(plan, setting, systems[domain.name])
        settings, atlas = setting.translation, atlases.get(setting.atlas)
        tuned_on = column if setting.tune == "domain" else None
        if not (isinstance(system, Model) and system.neural):
            system = system if setting.tune == "none" else tuned(system, row, tuned_on, run)
        elif setting.tune != "none" and atlas and settings.adapt != "none":
            found = plan_weight(plan, system, atlas, *development(tuned_on), settings)
            settings = replace(settings, weight=found.summary["weight"])
        sample = domain.dev if setting.sample == "dev" else domain.test
        translation = TranslateSpec.model_construct(
            system=system,
            atlas=atlas,
            files=[domain.test.src],
            sample=sample.tgt if setting.sample and sample else None,
            settings=settings,
        )
        return plan_translate(plan, translation).output

    shape = len(spec.settings), len(spec.domains), spec.runs
    cells = list(product(*map(range, shape)))
    outputs = plan.together(partial(translated, *cell) for cell in cells)
    return _plan_report(plan, spec, dict(zip(cells, outputs, strict=True)), language)


def _plan_checks(plan: Plan, spec: ExperimentSpec) -> str:
    """Read every parallel file and model, so that no fault waits for hours of work.

    Returns the target language.
    """
    checks = [plan.add(tasks.check_settings, spec=spec)]
    for domain in spec.domains:
        for system in domain.systems.values():
            if isinstance(system, TrainSpec):
                checks.append(plan.add(check_text, files=checked_files(system)))
    return plan.summaries(checks)[0]["language"]


def _plan_models(
    plan: Plan, spec: ExperimentSpec
) -> tuple[dict[str, dict[str, Source]], dict[str | None, Source]]:
    """Each domain's systems, and the atlases, by name. Equal ones are the same tasks."""

    def made(model: Model | TrainSpec | BuildSpec) -> Source:
        if isinstance(model, TrainSpec):
            return plan_train(plan, model).output
        return plan_build(plan, model).output if isinstance(model, BuildSpec) else model

    names = sorted({name for setting in spec.settings for name in setting.tables + setting.lms})
    atlas_names = sorted({setting.atlas for setting in spec.settings if setting.atlas})
    wanted = [domain.systems[name] for domain in spec.domains for name in names]
    atlases = [spec.atlases[name] for name in atlas_names]
    models = iter(plan.together(partial(made, model) for model in (*wanted, *atlases)))
    systems = {domain.name: {name: next(models) for name in names} for domain in spec.domains}
    return systems, {name: next(models) for name in atlas_names}


def _plan_system(plan: Plan, setting: Setting, systems: dict[str, Source]) -> Source:
    meta = setting.model_dump(include={"nearest_tables", "nearest_lms"}, exclude_none=True)
    if setting.tables == setting.lms and len(setting.tables) == 1 and not meta:
        return systems[setting.tables[0]]
    tables, lms = ([systems[name] for name in names] for names in (setting.tables, setting.lms))
    return plan.add(tasks.combine_systems, tables=tables, lms=lms, meta=meta)


def _plan_report(
    plan: Plan, spec: ExperimentSpec, outputs: dict[tuple[int, ...], Ref], language: str
) -> Result:
    """`outputs` has the translation for each setting, domain and run."""

    def scored(columns: list[int], scoring: Scoring) -> Ref:
        references = [spec.domains[column].test.tgt for column in columns]
        size = sum(file.size for file in references) * len(spec.settings) * spec.runs
        return plan.add(
            tasks.score_translations,
            Needs(seconds=size * len(scoring.metrics) / _SCORED_BYTES_PER_SECOND),
            references=references,
            translations=[
                [[outputs[row, column, run] for column in columns] for run in range(spec.runs)]
                for row in range(len(spec.settings))
            ],
            scoring=scoring,
            language=language,
        )

    columns = list(range(len(spec.domains)))
    report = plan.add(
        tasks.write_report,
        title=spec.title,
        settings=[setting.name for setting in spec.settings],
        domains=[(spec.domains[c].name, scored([c], spec.scoring)) for c in columns],
        means=scored(columns, replace(spec.scoring, metrics=("bleu",))) if columns[1:] else None,
        files=[
            (f"translations/{spec.settings[s].name}/{spec.domains[d].name}.{run + 1}.txt", output)
            for (s, d, run), output in outputs.items()
        ],
    )
    return Result(report, {"title": spec.title, "runs": spec.runs})
