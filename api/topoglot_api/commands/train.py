"""`train` and `align`: the commands on parallel text."""

import logging
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from topoglot.mt.parallel.settings import describe_skipped
from topoglot_api.command import Run, command
from topoglot_tasks.train.spec import AlignSpec, TrainSpec


@command(TrainSpec, job=True, result=True)
def train(run: Run, **options: Any) -> None:
    """Train a translation system on parallel text, and tune it if a development set is given."""
    done = run.job(TrainSpec, **options)
    summary = done.summary
    _warn(summary)
    lines = [
        f"Trained {run.out or run.name} ({'-'.join(summary['languages'])}): "
        f"{summary['phrase_pairs']:,} phrase pairs from {summary['pairs']:,} sentence pairs"
        + (f" in {len(summary['clusters'])} clusters." if summary["clusters"] else "."),
        f"Pairs skipped: {describe_skipped(summary['skipped'])}.",
        f"Tuned: BLEU on the development set went from {tuning['bleu_before']:.2f} "
        f"to {tuning['bleu']:.2f}."
        if (tuning := summary.get("tuning"))
        else "Not tuned: give --dev-src and --dev-tgt, or run `topoglot tune`.",
    ]
    run.show(done.describe(), "\n".join(lines))


@command(AlignSpec, job=True)
def align(
    run: Run,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    **options: Any,
) -> None:
    """Print a line of 0-based source-target word links for each sentence pair."""
    done = run.job(AlignSpec, out=out, **options)
    _warn(done.summary)
    if any(done.summary["skipped"].values()):
        skipped = describe_skipped(done.summary["skipped"])
        logging.getLogger("topoglot").warning("pairs left without links: %s", skipped)
    if out:
        run.show(done.describe(), "")
    elif run.json:
        lines = done.path.read_bytes().decode().split("\n")[:-1]
        run.show(done.describe() | {"alignments": lines}, "")
    else:
        with done.path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)


def _warn(summary: Mapping[str, Any]) -> None:
    for warning in summary["warnings"]:
        logging.getLogger("topoglot").warning("%s", warning)
