"""`lm score`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from topoglot.text.documents.settings import ReadSettings
from topoglot_api.command import Run, command

if TYPE_CHECKING:
    from topoglot.lm.evaluation import Totals


class Level(StrEnum):
    CORPUS = "corpus"
    SENTENCE = "sentence"
    TOKEN = "token"


@command(ReadSettings)
def score(
    run: Run,
    model: Annotated[str, typer.Argument(help="A model's file or name, or an atlas.")],
    text: Annotated[list[str], typer.Argument(help="A sentence a line, or documents.")],
    level: Annotated[Level, typer.Option(help="What gets a score.")] = Level.CORPUS,
    pretokenized: Annotated[
        bool, typer.Option("--pretokenized", help="The text is tokens: split at whitespace only.")
    ] = False,
    **options: Any,
) -> None:
    """Give a text's perplexity, or the log10 probability of each sentence or token.

    A sentence's line has its score, tokens and unknown words. A token's has the token, its score,
    the length of the n-gram that gave it, and 1 if it is unknown.
    """
    from topoglot.lm.file_scoring import Describe, score_files, sentence_rows, token_rows

    reading = ReadSettings(**options)
    paths = [Path(name) for name in text]
    if not all(path.is_file() for path in paths):  # Otherwise spare the resolver's imports.
        paths = run.files(text)
    listed: list[Any] = []

    def show(rows: list[Any]) -> None:
        if run.json:
            listed.extend(rows)
        else:
            sys.stdout.write(
                "".join(map(_sentence_line if level is Level.SENTENCE else _token_lines, rows))
            )

    rows: dict[Level, Describe] = {Level.SENTENCE: sentence_rows, Level.TOKEN: token_rows}
    with run.progress("Scoring"):
        totals = score_files(run.model(model), paths, pretokenized, reading, rows.get(level), show)
    if level is Level.CORPUS:
        run.show(totals.to_json(), _summary(totals))
    else:
        run.show(totals.to_json() | {"scores": listed}, "")


def _sentence_line(row: dict[str, Any]) -> str:
    return "{log10_prob:.6f}\t{tokens}\t{oov}\n".format_map(row)


def _token_lines(rows: list[dict[str, Any]]) -> str:
    return (
        "".join(map("{token}\t{log10_prob:.6f}\t{ngram_length}\t{oov:d}\n".format_map, rows)) + "\n"
    )


def _summary(totals: "Totals") -> str:
    return (
        f"Perplexity: {totals.perplexity:.4f}\n"
        f"Perplexity without unknown words: {totals.perplexity_without_oov:.4f}\n"
        f"Tokens, with sentence ends: {totals.tokens:,}\n"
        f"Unknown words: {totals.oov:,}"
    )
