"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

import typer

from topoglot.errors import InputError
from topoglot.evaluate.comparison import METRICS, Estimate, compare
from topoglot.text.files import language_of
from topoglot.text.parallel.segments import read_parallel
from topoglot_api.command import Run, Seed, command
from topoglot_api.tables import table

_MAX_WORDS = 2000  # TER's search grows faster than the square of a line's length.


@command()
def evaluate(
    run: Run,
    hyp: Annotated[list[str], typer.Argument(help="Translations; the first is the baseline.")],
    ref: Annotated[list[str], typer.Option(metavar="FILE", help="A reference; may be repeated.")],
    runs: Annotated[
        int, typer.Option(min=1, metavar="N", help="Each N files are tuning runs of one system.")
    ] = 1,
    metrics: Annotated[str, typer.Option(metavar="LIST", help="Which to compute.")] = ",".join(
        METRICS
    ),
    lang: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Default: from the reference's name or script."),
    ] = None,
    lowercase: Annotated[
        bool, typer.Option("--lowercase", help="Ignore case in BLEU and chrF.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Score detokenised translations, with 95% intervals and p-values against the first."""
    references, outputs = run.files(ref), run.files(hyp)
    if len(outputs) % runs:
        cause = f"{len(outputs)} files are not a whole number of systems with {runs} runs each"
        raise InputError(cause, "give each system's runs one after the other")
    texts = _read([*references, *outputs])
    starts = range(0, len(outputs), runs)
    with run.progress("evaluate"):
        comparison = compare(
            [texts[len(references) + start :][:runs] for start in starts],
            texts[: len(references)],
            metrics=metrics.lower().replace(",", " ").split(),
            language=lang or language_of(references[0]),
            lowercase=lowercase,
            seed=seed,
        )
    names = [str(outputs[start]) for start in starts]
    records = [{"name": n, **r} for n, r in zip(names, comparison.records(), strict=True)]
    rows = [[n, *map(_cell, s.values())] for n, s in zip(names, comparison.systems, strict=True)]
    signatures = [f"{name}: {text}" for name, text in comparison.signatures.items()]
    run.show(
        {"systems": records, "segments": len(texts[0]), "signatures": comparison.signatures},
        "\n".join([table(["system", *comparison.signatures], rows), "", *signatures]),
    )


def _read(paths: list[Path]) -> list[list[str]]:
    texts = read_parallel(paths)
    for path, lines in zip(paths, texts, strict=True):
        for number, line in enumerate(lines, 1):
            if len(line.split()) > _MAX_WORDS:
                cause = f"this line has more than {_MAX_WORDS:,} words"
                raise InputError(cause, "give one sentence or paragraph a line", path, number)
    return texts


def _cell(estimate: Estimate) -> str:
    low, high = estimate.interval
    text = f"{estimate.score:.2f} ±{(high - low) / 2:.2f}"
    if estimate.run_deviation is not None:
        text += f" runs±{estimate.run_deviation:.2f}"
    return text if estimate.p_value is None else f"{text} p={estimate.p_value:.4f}"
