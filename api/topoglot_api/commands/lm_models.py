"""`lm convert`, `lm prune` and `lm mix`: the commands that make a model from others."""

from typing import Any

from topoglot.lm.filetypes import artifact_name
from topoglot_api.command import Run, command
from topoglot_api.summaries import describe_counts
from topoglot_tasks.lm.spec import EditSpec, LmConvertSpec, LmMixSpec, LmPruneSpec
from topoglot_tasks.settings import format_size


@command(LmConvertSpec, job=True, result=True)
def convert(run: Run, **options: Any) -> None:
    """Write a model as ARPA if --out ends in .arpa or .arpa.gz, else in the query format."""
    _edit(run, LmConvertSpec, **options)


@command(LmPruneSpec, job=True, result=True)
def prune(run: Run, **options: Any) -> None:
    """Shrink a model, dropping the n-grams whose loss changes it least."""
    _edit(run, LmPruneSpec, **options)


@command(LmMixSpec, job=True, result=True)
def mix(run: Run, **options: Any) -> None:
    """Mix models linearly into one normalised backoff model."""
    _edit(run, LmMixSpec, **options)


def _edit(run: Run, spec: type[EditSpec], **fields: Any) -> None:
    done = run.job(spec, file_name=artifact_name(run.out), **fields)
    summary = done.summary
    weighted = zip(summary.get("weights", ()), fields.get("models", ()), strict=True)
    lines = [f"{weight:.4f}  {name}" for weight, name in weighted]
    written = f"{describe_counts(summary['counts'])}, {format_size(summary['bytes'])}"
    run.show(done.describe(), "\n".join([*lines, f"Wrote {run.out or run.name}: {written}."]))
