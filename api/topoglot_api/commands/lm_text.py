"""`lm build` and `lm stats`: the commands that estimate a model of text."""

import logging
from typing import Any

from topoglot.lm.filetypes import artifact_name
from topoglot.lm.settings import FALLBACK_DISCOUNTS
from topoglot_api.command import Run, command
from topoglot_api.summaries import describe_counts
from topoglot_api.tables import table
from topoglot_tasks.lm.spec import LmBuildSpec, LmStatsSpec


@command(LmBuildSpec, job=True, result=True)
def build(run: Run, **options: Any) -> None:
    """Estimate a modified Kneser-Ney model: ARPA if --out ends in .arpa or .arpa.gz."""
    done = run.job(LmBuildSpec, file_name=artifact_name(run.out), **options)
    summary = done.summary
    _note_fallbacks(summary["discounts"])
    built = f"{describe_counts(summary['counts'])} from {summary['tokens']:,} tokens"
    run.show(done.describe(), f"Built {run.out or run.name}: {built}.")


@command(LmStatsSpec, job=True)
def stats(run: Run, **options: Any) -> None:
    """Count a text's n-grams, and test its model and dictionary on sentences held out at random."""
    done = run.job(LmStatsSpec, **options)
    summary, tested = done.summary, done.summary["held_out"]
    orders = [
        (n, f"{count:,}", *(f"{amount:.4f}" for amount in summary["discounts"][n - 1]))
        for n, count in enumerate(summary["counts"], 1)
    ]
    curve = [
        (row["threshold"], f"{row['entries']:,}", f"{row['share']:.2%}", f"{row['oov_rate']:.2%}")
        for row in summary["growth_curve"]
    ]
    parts = [
        f"Training part: {summary['sentences']:,} sentences, {summary['tokens']:,} tokens",
        table(["order", "n-grams", "D1", "D2", "D3+"], orders),
        f"Held out: {tested['sentences']:,} sentences, {tested['oov_rate']:.2%} unknown words\n"
        f"Perplexity: {tested['perplexity']:.2f}, "
        f"of which {tested['perplexity_due_to_oov']:.2f} is due to unknown words",
        table(["count above", "words", "share", "held-out unknown"], curve),
    ]
    run.show(done.describe(), "\n\n".join(parts))


def _note_fallbacks(discounts: list[list[float]]) -> None:
    if orders := [str(n) for n, row in enumerate(discounts, 1) if tuple(row) == FALLBACK_DISCOUNTS]:
        logging.getLogger("topoglot").info(
            "The text is too small or repetitive to estimate discounts for order %s; "
            "those use 0.5, 1 and 1.5.",
            ", ".join(orders),
        )
