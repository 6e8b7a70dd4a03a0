"""What the `lm` commands share."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

import typer

from topoglot.errors import InputError

T = TypeVar("T")

ModelName = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A model's file or name, or an atlas.", show_default=False
    ),
]
Text = Annotated[
    list[str],
    typer.Argument(metavar="TEXT...", help="A sentence a line, or documents.", show_default=False),
]
Pretokenized = Annotated[
    bool, typer.Option("--pretokenized", help="The text is tokens: split at whitespace only.")
]
Spoken = Annotated[
    bool, typer.Option("--spoken", help="Words as they are said: no punctuation, numbers spelt.")
]
Alphabet = Annotated[
    str | None,
    typer.Option(metavar="CHARACTERS", help="Spell --spoken words with a recogniser's letters."),
]


def numbers(text: str | None, option: str, convert: Callable[[str], T]) -> tuple[T, ...]:
    """Numbers separated by commas or spaces."""
    try:
        return tuple(map(convert, (text or "").replace(",", " ").split()))
    except ValueError:
        example = "0,0,1" if convert is int else "0.7,0.3"
        raise InputError(
            f"{option}: {text!r} is not a list of numbers", f"write it as {example}"
        ) from None


def describe_counts(counts: Sequence[int]) -> str:
    return f"{sum(counts):,} n-grams ({' + '.join(f'{count:,}' for count in counts)})"
