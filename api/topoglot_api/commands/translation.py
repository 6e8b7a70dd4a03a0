"""The `translate` and `tune` commands."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from topoglot.adapt.settings import (
    Choice,
    Mode,
    OutputSettings,
    Routing,
    TranslationSettings,
    resolve_mode,
)
from topoglot.errors import InputError
from topoglot.mt.tuning.settings import Optimizer, TuningSettings
from topoglot_api.command import Run, Seed, command
from topoglot_api.commands.moses import as_system

SystemName = Annotated[
    str, typer.Argument(metavar="SYSTEM", help="A system's path or name, or a moses.ini.")
]
AtlasName = Annotated[
    str | None, typer.Option(metavar="ATLAS", help="An atlas in the target language.")
]
Adapt = Annotated[
    Mode | None,
    typer.Option(help="How to use the atlas. Default: mix with an atlas, none without."),
]

_SHORT_BYTES = 100_000  # Up to here, starting a job would cost more than it could ever save.


def _limit(help_: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="N", help=f"{help_} Default: the system's.")


def _terms(help_: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=f"{help_} Ding, TSV, CSV or TBX.")


@command(job=True)
def translate(
    run: Run,
    system: SystemName,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="Text or JSON Lines. Default: standard input."),
    ] = None,
    atlas: AtlasName = None,
    adapt: Adapt = None,
    sample: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Target-language text to adapt to, instead of a draft."),
    ] = None,
    route: Annotated[
        Routing, typer.Option(help="How the draft or sample is placed on the atlas.")
    ] = TranslationSettings.route,
    alternatives: Annotated[
        list[str] | None,
        typer.Option(
            "--or", metavar="SYSTEM", help="Another tuned system, for documents like its."
        ),
    ] = None,
    choose: Annotated[
        Choice, typer.Option(help="How a document's system is chosen, from the source text.")
    ] = TranslationSettings.choose,
    copy_unknown: Annotated[
        bool, typer.Option("--copy-unknown", help="Let `mix` guess at no unknown word.")
    ] = False,
    dictionary: Annotated[list[str] | None, _terms("A dictionary of further translations.")] = None,
    glossary: Annotated[list[str] | None, _terms("Terms that must be translated so.")] = None,
    pop_limit: Annotated[int | None, _limit("The width of the search.")] = None,
    distortion_limit: Annotated[int | None, _limit("The longest jump, in words.")] = None,
    table_limit: Annotated[int | None, _limit("Translations tried per phrase.")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Append the model score.")] = False,
    alignments: Annotated[bool, typer.Option("--alignments", help="Append word links.")] = False,
    n_best: Annotated[
        int | None, typer.Option(metavar="N", help="List N translations a line, as Moses does.")
    ] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Print a record per document, with the domains used.")
    ] = False,
) -> None:
    """Translate text, one line out per line in.

    A text file is one document. JSON Lines of {"id", "text"} come back as JSON Lines.
    """
    settings = TranslationSettings(
        adapt=resolve_mode(adapt, atlas is not None),
        route=route,
        choose=choose,
        copy_unknown=copy_unknown,
        pop_limit=pop_limit,
        distortion_limit=distortion_limit,
        table_limit=table_limit,
        n_best=1 if n_best is None else n_best,
        details=alignments or bool(n_best),
    )
    output = OutputSettings(
        scores=scores, alignments=alignments, n_best=bool(n_best), records=jsonl, json=run.json
    )
    names, elsewhere = files or ["-"], bool(run.server or run.detach)
    inputs = [] if elsewhere else [file for name in names for file in run.resolver.files(name)]
    if inputs and sum(f.size or Path(f.location).stat().st_size for f in inputs) <= _SHORT_BYTES:
        from topoglot.translate.streams import read_windows, render
        from topoglot.translate.system_choice import SystemSelector

        windows = [w for file in inputs for w in read_windows(run.context.path(file), file.name)]
        panel = SystemSelector.load(
            {
                name: run.model(as_system(run, name, used_here=True))
                for name in [system, *(alternatives or [])]
            },
            None if atlas is None else run.model(atlas),
            None if sample is None else _one_file(run, sample),
            settings,
            run.files(dictionary or []),
            run.files(glossary or []),
        )
        with run.progress("translate"):
            translated = panel.translate_windows(windows)
        sys.stdout.buffer.writelines(render(translated, output))
        return

    from topoglot_tasks.translate.spec import TranslateSpec

    done = run.job(
        TranslateSpec,
        system=as_system(run, system),
        files=inputs or names,
        atlas=atlas,
        sample=sample,
        alternatives=alternatives or [],
        dictionary=dictionary or [],
        glossary=glossary or [],
        settings=settings,
        output=output,
    )
    with done.path.open("rb") as result:
        shutil.copyfileobj(result, sys.stdout.buffer)


def _one_file(run: Run, name: str) -> Path:
    first, *others = run.files([name])
    if others:
        raise InputError(f"this names {len(others) + 1} files", "give the sample as one file", name)
    return first


@command(job=True, result=True)
def tune(
    run: Run,
    system: SystemName,
    src: Annotated[list[str], typer.Option(metavar="FILE", help="A document to translate.")],
    tgt: Annotated[list[str], typer.Option(metavar="FILE", help="Its reference translation.")],
    atlas: AtlasName = None,
    adapt: Adapt = None,
    dictionary: Annotated[list[str] | None, _terms("A dictionary to add to the system.")] = None,
    optimizer: Annotated[
        Optimizer, typer.Option(help="Minimum risk, batch MIRA or MERT.")
    ] = TuningSettings.optimizer,
    rounds: Annotated[
        int, typer.Option(metavar="N", help="The most rounds of decoding.")
    ] = TuningSettings.rounds,
    n_best: Annotated[
        int, typer.Option(metavar="N", help="Candidates per sentence and round.")
    ] = TuningSettings.n_best,
    seed: Seed = 0,
) -> None:
    """Tune a system's weights for one way of adapting; those for the others are kept.

    Repeat --src and --tgt: each pair is one document.
    """
    from topoglot_tasks.tune.spec import TuneSpec

    settings = TuningSettings(optimizer=optimizer, rounds=rounds, n_best=n_best, seed=seed)
    done = run.job(
        TuneSpec,
        system=as_system(run, system),
        src=src,
        tgt=tgt,
        atlas=atlas,
        adapt=adapt,
        dictionary=dictionary or [],
        settings=settings,
    )
    summary = done.summary
    run.show(
        done.describe(),
        f"Tuned {done.out or done.name} for --adapt {summary['adapt']}"
        f" on {summary['pairs']:,} pairs ({summary['skipped']:,} skipped)"
        f" in {len(summary['rounds'])} rounds:"
        f" BLEU {summary['bleu_before']:.1f} to {summary['bleu']:.1f}.",
    )
