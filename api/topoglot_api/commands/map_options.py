"""The options of commands that train a map."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.errors import InputError
from topoglot.som import settings
from topoglot.text.files import language_of, read_lines
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors import settings as vector_settings
from topoglot_api.command import Run


def _option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="Default: from file names, or en.")
]
Pretokenized = Annotated[bool, typer.Option("--pretokenized", help="Split at whitespace only.")]
Ranks = Annotated[int, _option("Map", "MPI ranks that train the map.", "R")]
Grid = Annotated[
    str | None, _option("Map", "Units per side, or ROWSxCOLUMNS. Default: by the data.", "N")
]
Topology = Annotated[settings.Topology, _option("Map", "The shape of the units.")]
Metric = Annotated[settings.Metric, _option("Map", "How documents are compared with units.")]
Training = Annotated[
    settings.Training | None, _option("Map", "By epochs, or document by document.")
]
Embeddings = Annotated[
    list[str] | None,
    _option("Map", "Map these vectors instead of terms: .npy, .npz or JSON Lines.", "FILE"),
]
Epochs = Annotated[int | None, _option("Map", "Passes over the documents.", "N")]

Ngrams = Annotated[int | None, _option("Terms", "The most words in a term, up to 7.", "N")]
Weighting = Annotated[
    vector_settings.Weighting | None, _option("Terms", "The weight of a term in a document.")
]
MinDocuments = Annotated[int | None, _option("Terms", "Drop terms in fewer. Default: 2.", "N")]
MaxShare = Annotated[
    float | None, _option("Terms", "Drop terms in a larger share of documents.", "X")
]
MaxTerms = Annotated[
    int | None, _option("Terms", "Keep those in most documents. Default: 65,536 × ngrams.", "N")
]
StopWords = Annotated[str | None, _option("Terms", "Words to ignore, one a line.", "FILE")]
Vocabulary = Annotated[str | None, _option("Terms", "Use just these terms, one a line.", "FILE")]


def tokenizer_for(files: list[str], language: str | None, pretokenized: bool) -> Tokenizer:
    language = language or language_of(Path(files[0])) or "en"
    return Tokenizer.whitespace(language) if pretokenized else Tokenizer(language)


def given(**options: Any) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def for_map(grid: str | None, **fields: Any) -> MapOptions:
    if grid is None:
        return MapOptions(**given(**fields))
    if not (match := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", grid)):
        raise InputError(f"--grid: {grid!r} is not a size", "give a side such as 16, or 25x15")
    return MapOptions(grid=(int(match[1]), int(match[2] or match[1])), **given(**fields))


def for_terms(
    run: Run, tokenizer: Tokenizer, stop_words: str | None, vocabulary: str | None, **fields: Any
) -> TermOptions:
    def terms_in(name: str) -> tuple[str, ...]:
        corpus = tokenizer.encode(line for path in run.files([name]) for line in read_lines(path))
        return tuple(filter(None, (" ".join(corpus.words(i)) for i in range(corpus.n_sentences))))

    return TermOptions(
        stop_words=tuple(" ".join(terms_in(stop_words)).split()) if stop_words else (),
        terms=terms_in(vocabulary) if vocabulary else None,
        **given(**fields),
    )
