"""`lm build` and `lm stats`: the commands that estimate a model of text."""

import inspect
import logging
from collections.abc import Callable
from typing import Annotated, Any

import typer

from topoglot.lm.filetypes import artifact_name
from topoglot.lm.preparation.tokenizer import Units
from topoglot.lm.settings import FALLBACK_DISCOUNTS, LmSettings
from topoglot.text.cleaning.rules import TokenRepair, parse_cleaning
from topoglot_api.command import Run, Seed, command
from topoglot_api.commands.lm_options import (
    Alphabet,
    Pretokenized,
    Spoken,
    Text,
    describe_counts,
    numbers,
)
from topoglot_api.commands.reading_options import Column, Format, SkipBad, TextField, read_settings
from topoglot_api.tables import table
from topoglot_tasks.lm.spec import DEFAULT_PIECES, LmBuildSpec, LmStatsSpec, Preparation


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Order = Annotated[int, typer.Option(metavar="N", help="From 1 to 20.")]
Prune = Annotated[str | None, _option("0,0,1", "Per order, drop n-grams seen at most this often.")]
Shards = Annotated[int | None, _option("N", "Count tasks. Default: one per 100 million tokens.")]
Language = Annotated[str | None, _option("CODE", "Default: from the file name, else en.")]
Cased = Annotated[bool, typer.Option("--cased", help="Do not lowercase.")]
Clean = Annotated[str | None, _option("STEPS", f"Any of noise, {', '.join(TokenRepair)}.")]
Unit = Annotated[Units, typer.Option(help="What the model counts.")]
Pieces = Annotated[int | None, _option("N", f"Subwords to learn. Default: {DEFAULT_PIECES}.")]
SubwordModel = Annotated[str | None, _option("FILE", "Your own SentencePiece model.")]
Vocab = Annotated[str | None, _option("FILE", "The words to know, one a line.")]
VocabSize = Annotated[int | None, _option("N", "Know only the most frequent words.")]
HeldOut = Annotated[float, typer.Option(metavar="SHARE", help="Of the sentences.")]


def _text_fields(
    text: Text,
    order: Order = 5,
    prune: Prune = None,
    shards: Shards = None,
    pretokenized: Pretokenized = False,
    lang: Language = None,
    cased: Cased = False,
    clean: Clean = None,
    spoken: Spoken = False,
    alphabet: Alphabet = None,
    units: Unit = Units.WORD,
    pieces: Pieces = None,
    subword_model: SubwordModel = None,
    vocab: Vocab = None,
    vocab_size: VocabSize = None,
    format: Format = None,
    text_field: TextField = None,
    column: Column = None,
    skip_bad: SkipBad = False,
) -> dict[str, Any]:
    """The fields of a `TextSpec`, from the options that both commands have."""
    options = dict(locals())
    preparation = {name: options.get(name) for name in Preparation.model_fields}
    preparation["clean"] = parse_cleaning((clean or "").split(","))
    preparation["reading"] = read_settings(options)
    settings = LmSettings(order=order, prune=numbers(prune, "--prune", int), shards=shards)
    return {"text": text, "preparation": preparation, "settings": settings}


def _with_text_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the parameters of `_text_fields` in place of its `**options`."""
    run, *own, _ = inspect.signature(function).parameters.values()
    shared = inspect.signature(_text_fields).parameters.values()
    function.__signature__ = inspect.Signature([run, *shared, *own])  # type: ignore[attr-defined]
    return function


@command(job=True, result=True)
@_with_text_options
def build(run: Run, **options: Any) -> None:
    """Estimate a modified Kneser-Ney model: ARPA if --out ends in .arpa or .arpa.gz."""
    done = run.job(LmBuildSpec, file_name=artifact_name(run.out), **_text_fields(**options))
    summary = done.summary
    _note_fallbacks(summary["discounts"])
    built = f"{describe_counts(summary['counts'])} from {summary['tokens']:,} tokens"
    run.show(done.describe(), f"Built {run.out or run.name}: {built}.")


@command(job=True)
@_with_text_options
def stats(run: Run, held_out: HeldOut = 0.1, seed: Seed = 0, **options: Any) -> None:
    """Count a text's n-grams, and test its model and dictionary on sentences held out at random."""
    done = run.job(LmStatsSpec, held_out=held_out, seed=seed, **_text_fields(**options))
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
