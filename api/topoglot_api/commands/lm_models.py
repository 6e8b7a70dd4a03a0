"""`lm convert`, `lm prune` and `lm mix`: the commands that make a model from others."""

from typing import Annotated, Any

import typer

from topoglot.lm.filetypes import artifact_name
from topoglot_api.command import Run, command
from topoglot_api.commands.lm_options import (
    ModelName,
    describe_counts,
    numbers,
)
from topoglot_api.commands.reading_options import Column, Format, SkipBad, TextField, read_settings
from topoglot_tasks.lm.spec import EditSpec, LmConvertSpec, LmMixSpec, LmPruneSpec
from topoglot_tasks.settings import format_size, parse_size

TakesTokens = Annotated[
    bool, typer.Option("--pretokenized", help="A model that names no tokenizer takes tokens.")
]


@command(job=True, result=True)
def convert(run: Run, model: ModelName, pretokenized: TakesTokens = False) -> None:
    """Write a model as ARPA if --out ends in .arpa or .arpa.gz, else in the query format."""
    _edit(run, LmConvertSpec, model=model, pretokenized=pretokenized)


@command(job=True, result=True)
def prune(
    run: Run,
    model: ModelName,
    size: Annotated[
        str | None, typer.Option("--size", metavar="SIZE", help="Of the file, uncompressed: 100M.")
    ] = None,
    ngrams: Annotated[int | None, typer.Option(metavar="N", help="Of all orders together.")] = None,
    pretokenized: TakesTokens = False,
) -> None:
    """Shrink a model, dropping the n-grams whose loss changes it least."""
    size_bytes = None if size is None else parse_size(size, "--size")
    _edit(
        run,
        LmPruneSpec,
        model=model,
        size_bytes=size_bytes,
        ngrams=ngrams,
        pretokenized=pretokenized,
    )


@command(job=True, result=True)
def mix(
    run: Run,
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", show_default=False)],
    tune: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Text that the weights should fit.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="0.7,0.3", help="Instead of --tune.")
    ] = None,
    pretokenized: TakesTokens = False,
    format: Format = None,
    text_field: TextField = None,
    column: Column = None,
    skip_bad: SkipBad = False,
) -> None:
    """Mix models linearly into one normalised backoff model."""
    _edit(
        run,
        LmMixSpec,
        models=models,
        tune=tune or [],
        weights=numbers(weights, "--weights", float),
        pretokenized=pretokenized,
        reading=read_settings(locals()),
    )


def _edit(run: Run, spec: type[EditSpec], **fields: Any) -> None:
    done = run.job(spec, file_name=artifact_name(run.out), **fields)
    summary = done.summary
    weighted = zip(summary.get("weights", ()), fields.get("models", ()), strict=True)
    lines = [f"{weight:.4f}  {name}" for weight, name in weighted]
    written = f"{describe_counts(summary['counts'])}, {format_size(summary['bytes'])}"
    run.show(done.describe(), "\n".join([*lines, f"Wrote {run.out or run.name}: {written}."]))
