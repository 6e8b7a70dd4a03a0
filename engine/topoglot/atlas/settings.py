"""How an atlas is made. Importing this loads neither NumPy nor Numba."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import orjson

from topoglot.cluster.settings import ClusterSettings
from topoglot.errors import InputError
from topoglot.lm.settings import AtlasLmSettings
from topoglot.options import Option, Settings, changed, nested, option, section, seed_option
from topoglot.som.settings import Metric, SomSettings, Topology, Training, default_side
from topoglot.text.cleaning.settings import DETECT, CleanSettings
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.files import read_lines
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.settings import VectorSettings, Weighting

# The sections that an update may not change, since the atlas's ids depend on them.
FIXED_SECTIONS = {"tokenizer": "language and tokenising", "clusters": "way of clustering"}
WORD_LISTS = ("stop_words", "vocabulary")  # The options that may name a file of words.


def tokenizer_section(default: Tokenizer, language_help: str) -> Tokenizer:
    """Declare a tokenizer that is set through the options `lang` and `pretokenized`."""
    return section(
        default,
        lang=Option(language_help, "CODE", type=str, sets=lambda code: {"language": code}),
        pretokenized=Option(
            "The text is already tokens: split it at whitespace only.",
            type=bool,
            sets=lambda given: {"pretokenized": given, "lowercase": not given},
        ),
    )


_FEW_DOCUMENTS = 20  # With fewer, no term is too rare or too common to tell them apart.
_TERMS_PER_ORDER = 1 << 16
_LARGEST_DEFAULT_SIDE = 16


@dataclass(frozen=True, kw_only=True)
class TermOptions(Settings):
    """Which terms describe a document. `None` is a default that depends on the crawl's size."""

    ngrams: int = option(1, "The most words in a term, up to 7.")
    weighting: Weighting = option("log-tf-idf", "The weight of a term in a document.")
    min_documents: int | None = option(None, "Drop terms in fewer documents; auto is 2.")
    max_share: float | None = option(None, "Drop terms in a larger share; auto is 0.5.")
    max_terms: int | None = option(None, "Keep the commonest terms; auto is 65,536 × ngrams.")
    stop_words: tuple[str, ...] = option((), "Words to ignore, one a line, or none.", "FILE")
    terms: tuple[str, ...] | None = option(
        None, "Use just these terms, one a line; none lifts that limit.", "FILE", name="vocabulary"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.for_documents(1)

    def for_documents(self, count: int) -> VectorSettings:
        limits: dict[str, Any] = {"min_documents": 2, "max_share": 0.5}
        if count < _FEW_DOCUMENTS:
            limits = {"min_documents": 1, "max_share": 1.0}
        limits["max_terms"] = _TERMS_PER_ORDER * max(self.ngrams, 1)
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return VectorSettings(**limits | given)


def _parse_grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", text)):
        raise InputError(f"--grid: {text!r} is not a size", "give a side such as 16, or 25x15")
    return int(match[1]), int(match[2] or match[1])


@dataclass(frozen=True, kw_only=True)
class MapOptions(Settings):
    """The shape of the self-organising map, and how it is trained."""

    grid: tuple[int, int] | None = option(
        None,
        "Units per side, or rows and columns; auto follows the data.",
        "N|RxC",
        parse=_parse_grid,
    )
    topology: Topology = option("square", "The shape of the units.")
    metric: Metric = option("euclidean", "How documents are compared with units.")
    training: Training = option("batch", "Train by epochs, or document by document.")
    epochs: int = option(20, "The number of passes over the documents.")
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.for_documents(1)

    def for_documents(self, count: int, n_clusters: int = 1) -> SomSettings:
        side = max(default_side(count, _LARGEST_DEFAULT_SIDE), math.ceil(2 * n_clusters**0.5))
        given = asdict(self)
        rows, columns = given.pop("grid") or (side, side)
        return SomSettings(rows=rows, columns=columns, **given)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Settings):
    """Which language models an atlas has."""

    lms: bool = option(True, "Estimate the language models. An update can add them later.")


@dataclass(frozen=True, kw_only=True)
class AtlasSettings(Settings):
    """How an atlas is made. The atlas records them, and its updates start from them.

    `AtlasSettings.from_options(order=3, clusters=8, lang="de")` takes the options of `build`.
    """

    reading: ReadSettings = ReadSettings()
    cleaning: CleanSettings = section(
        CleanSettings(),
        keep=Option(
            "Keep other-languages, duplicates, near-duplicates, boilerplate, noise, all or none.",
            "WHAT,...",
            type=list[str],
            sets=lambda names: asdict(CleanSettings.keeping(",".join(names).split(","))),
        ),
    )
    tokenizer: Tokenizer = tokenizer_section(
        Tokenizer(DETECT), "The language. By default, or with auto, it is that of most documents."
    )
    terms: TermOptions = TermOptions()
    map: MapOptions = MapOptions()
    clusters: ClusterSettings = ClusterSettings()
    lm: AtlasLmSettings = AtlasLmSettings()
    models: ModelOptions = ModelOptions()

    def with_options(self, **options: Any) -> Self:
        """Return a copy in which the given options of `build` are changed."""
        return changed(self, nested(type(self), completed(options, self.tokenizer)))

    def for_update(self, name: str | None = None, /, **options: Any) -> Self:
        """Return the settings of an update of the atlas `name`, which has these settings.

        Options that are not given keep the atlas's values. A change to one of the
        `FIXED_SECTIONS` raises `InputError`.
        """
        new = self.with_options(**options)
        if new.tokenizer.language == DETECT:
            new = replace(new, tokenizer=replace(new.tokenizer, language=self.tokenizer.language))
        for part, what in FIXED_SECTIONS.items():
            before, after = asdict(getattr(self, part)), asdict(getattr(new, part))
            if own := ", ".join(f"{key} {old}" for key, old in before.items() if old != after[key]):
                cause = f"an update keeps the atlas's {what} ({own})"
                raise InputError(cause, "leave out the option, or build afresh", name)
        return new

    def to_json(self) -> dict[str, dict[str, Any]]:
        """Return the settings as `atlas.json` stores them, under `options`."""
        return orjson.loads(orjson.dumps(asdict(self)))

    @classmethod
    def from_json(cls, stored: Mapping[str, Mapping[str, Any]]) -> Self:
        """Read what `to_json` gave. Settings that were added since then get their defaults."""
        return changed(cls(), stored)


def completed(options: Mapping[str, Any], tokenizer: Tokenizer) -> dict[str, Any]:
    """Return the flat options of a map with what they imply, and with word lists as tokens.

    A word list is a path or the words themselves. The options may change `tokenizer`.
    """
    result = dict(options)
    if isinstance(side := result.get("grid"), int):
        result["grid"] = side, side
    if result.get("column") not in (None, "form"):
        result["pretokenized"] = True  # Lemmas and tags are taken as they are.
    if result.get("pretokenized"):
        tokenizer = Tokenizer.whitespace()
    tokenizer = replace(tokenizer, language=result.get("lang") or tokenizer.language)
    for name in WORD_LISTS:
        if (words := result.get(name)) is None:
            continue
        if isinstance(words, str | Path):
            if words == "none":
                result[name] = () if name == "stop_words" else None
                continue
            words = read_lines(Path(words))
        corpus = tokenizer.encode(words)
        terms = [" ".join(corpus.words(index)) for index in range(corpus.n_sentences)]
        result[name] = " ".join(terms).split() if name == "stop_words" else [*filter(None, terms)]
    return result
