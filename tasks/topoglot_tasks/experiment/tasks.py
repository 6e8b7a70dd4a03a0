"""The steps of an experiment that other jobs lack."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from itertools import chain
from typing import TYPE_CHECKING

from topoglot.adapt.settings import resolve_mode
from topoglot.errors import InputError
from topoglot.evaluate.grid import Grid
from topoglot.folders import link
from topoglot.planning import Summary, TaskContext, task
from topoglot.planning.inputs import File, Model, Ref, Source
from topoglot.text.cleaning.settings import DETECT
from topoglot.text.parallel.segments import read_parallel
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.experiment.spec import ExperimentSpec, Scoring, Setting

if TYPE_CHECKING:
    from topoglot_tasks.train.spec import TrainSpec

REPORT_FILE = "report.html"
RESULTS_FILE = "results.json"
_SCORES_FILE = "scores.json"


@task()
def check_settings(ctx: TaskContext, *, spec: ExperimentSpec) -> Summary:
    """Read the test sets and existing models, and see that each setting's models fit together."""
    from topoglot.atlas import Atlas
    from topoglot.mt.parallel.reading import read_file_pair

    atlases = {
        name: Atlas.load(ctx.path(atlas)).tokenizer if isinstance(atlas, Model) else atlas.tokenizer
        for name, atlas in spec.atlases.items()
    }
    for domain in spec.domains:
        neural = {n: s for n, s in domain.systems.items() if isinstance(s, Model) and s.neural}
        systems = {n: _outline(ctx, s) for n, s in domain.systems.items() if n not in neural}
        checked = []
        for setting in spec.settings:
            if neural.keys() & {*setting.tables, *setting.lms}:
                checked.append(_check_neural(ctx, setting, neural, atlases))
            else:
                _check_setting(setting, systems, atlases)
                checked.append(systems[setting.tables[0]][0])
        tokenizers = checked[0]
        for pair in filter(None, (domain.dev, domain.test)):
            read_file_pair(ctx.path(pair.src), ctx.path(pair.tgt), tokenizers)
    return {"language": tokenizers[1].language}


def _outline(
    ctx: TaskContext, system: Model | TrainSpec
) -> tuple[tuple[Tokenizer, Tokenizer], bool]:
    """A system's tokenizers, and whether it has clusters or may get them."""
    from topoglot.mt.system import System

    if not isinstance(system, Model):
        return system.files().tokenizers, not system.separate and system.clusters != 1
    loaded = System.load(ctx.path(system))
    return (loaded.source_tokenizer, loaded.target_tokenizer), loaded.clusters is not None


def _check_neural(
    ctx: TaskContext, setting: Setting, models: dict[str, Model], atlases: dict[str, Tokenizer]
) -> tuple[Tokenizer, Tokenizer]:
    """Return tokenizers for the languages of a setting with a neural model."""
    from topoglot.translate.translator import Translator

    if len({*setting.tables, *setting.lms}) > 1:
        cause = f"setting {setting.name!r} combines a neural model with another system"
        raise InputError(cause, "give it one system")
    source, target = setting.translation.src_lang, setting.translation.tgt_lang
    if target is None and setting.atlas and atlases[setting.atlas].language != DETECT:
        target = atlases[setting.atlas].language
    translator = Translator.load(ctx.path(models[setting.tables[0]]))
    source, target = translator.with_languages(source, target).languages
    return Tokenizer(source), Tokenizer(target)


def _check_setting(
    setting: Setting,
    systems: dict[str, tuple[tuple[Tokenizer, Tokenizer], bool]],
    atlases: dict[str, Tokenizer],
) -> None:
    tokenizers, has_clusters = systems[setting.tables[0]]
    has_clusters &= setting.tables[0] == setting.lms[0]
    fix = "give them the same languages and tokenising options"
    named = (systems[name][0] for name in setting.tables + setting.lms)
    if len({(source.without_region(), target.without_region()) for source, target in named}) > 1:
        raise InputError(f"the systems of setting {setting.name!r} do not match", fix)
    fitting = tokenizers[1].without_region(), replace(tokenizers[1], language=DETECT)
    if setting.atlas is not None and atlases[setting.atlas].without_region() not in fitting:
        raise InputError(f"the atlas of setting {setting.name!r} does not match its system", fix)
    try:
        resolve_mode(setting.translation.adapt, setting.atlas is not None, has_clusters)
    except InputError as error:
        cause = f"setting {setting.name!r}: {error.cause.removeprefix('--')}"
        raise InputError(cause, "name one with the option atlas") from None


@task()
def combine_systems(
    ctx: TaskContext, *, tables: list[Source], lms: list[Source], meta: dict[str, str]
) -> Summary:
    from topoglot.mt import system as files
    from topoglot.mt.combination import combine

    systems = {source: files.System.load(ctx.path(source)) for source in {*tables, *lms}}
    combined = combine([systems[source] for source in tables], [systems[source] for source in lms])
    for name, sources, models in (
        (files.table_file, tables, lambda system: system.tables),
        (files.lm_file, lms, lambda system: system.language_models),
    ):
        paths = [ctx.path(s) / name(i) for s in sources for i in range(len(models(systems[s])))]
        for index, path in enumerate(paths):
            link(path, ctx.out / name(index))
    replace(combined, meta=meta).save_accessories(ctx.out)
    return {}


@task()
def score_translations(
    ctx: TaskContext,
    *,
    references: list[File],
    translations: list[list[list[Ref]]],
    scoring: Scoring,
    language: str,
) -> Summary:
    """Compare the means over test sets. `translations` is by setting, run and test set."""
    from topoglot.evaluate.comparison import compare

    by_set = [
        read_parallel([ctx.path(reference), *map(ctx.path, outputs)])
        for reference, *outputs in zip(references, *chain(*translations), strict=True)
    ]
    texts = ([*chain(*sets)] for sets in zip(*by_set, strict=True))
    reference = next(texts)
    comparison = compare(
        [[next(texts) for _ in runs] for runs in translations],
        [reference],
        metrics=scoring.metrics,
        language=language[:2],
        lowercase=scoring.lowercase,
        test_sets=[len(files[0]) for files in by_set],
    )
    (ctx.out / _SCORES_FILE).write_text(json.dumps([comparison.records(), comparison.signatures]))
    return {}


@task()
def write_report(
    ctx: TaskContext,
    *,
    title: str,
    settings: list[str],
    domains: list[tuple[str, Ref]],
    means: Ref | None,
    files: list[tuple[str, Ref]],
) -> Summary:
    def scores(ref: Ref) -> list:
        return json.loads(ctx.path(ref / _SCORES_FILE).read_text())

    grid = Grid(
        settings=settings,
        domains={name: scores(ref)[0] for name, ref in domains},
        means=scores(means)[0] if means else [],
        signatures=scores(domains[0][1])[1],
    )
    (ctx.out / RESULTS_FILE).write_text(json.dumps(asdict(grid), indent=1) + "\n")
    (ctx.out / REPORT_FILE).write_text(grid.to_html(title), encoding="utf-8")
    for name, ref in files:
        ctx.link(ref, name)
    return {}
