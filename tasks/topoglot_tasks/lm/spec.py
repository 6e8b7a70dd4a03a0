"""What the language model jobs are asked to do."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from topoglot.errors import InputError
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.preparation.tokenizer import Units, UnitTokenizer
from topoglot.lm.settings import LmSettings
from topoglot.options import option, seed_option
from topoglot.planning import File, Model
from topoglot.text.cleaning.rules import TokenRepair, parse_cleaning
from topoglot.text.documents.settings import ReadSettings
from topoglot_tasks.spec import Files, LanguageTag, Part, Spec, size_option

# The result's name in its artifact, which chooses its format.
FileName = Annotated[str, Field(pattern=r"^model\.(lm|arpa(\.(gz|xz|bz2|zst))?)$")]
Alphabet = Annotated[str, Field(max_length=100_000)]

DEFAULT_PIECES = 8000


class Preparation(Part):
    """How text becomes a model's tokens."""

    lang: LanguageTag | None = option(
        None, "The language. By default it comes from the file names, or is en.", "CODE"
    )
    pretokenized: bool = option(False, "The text is already tokens: split it at whitespace only.")
    cased: bool = option(False, "Do not lowercase.")
    clean: tuple[TokenRepair, ...] = option(
        (),
        f"Repair tokens with any of noise, {', '.join(TokenRepair)}.",
        "STEPS",
        parse=lambda text: parse_cleaning(text.split(",")),
    )
    spoken: bool = option(False, "Use words as they are said: no punctuation, numbers spelt out.")
    alphabet: Alphabet | None = option(
        None, "Spell spoken words with a recogniser's letters.", "CHARACTERS"
    )
    units: Units = option(Units.WORD, "What the model counts.")
    pieces: int | None = option(
        None, f"The subwords to learn; auto is {DEFAULT_PIECES}.", limits=(8, 1_000_000)
    )
    subword_model: File | None = option(None, "Your own SentencePiece model.")
    vocab: File | None = option(None, "The words to know, one a line.")
    vocab_size: int | None = option(None, "Know only this many common words.", limits=(1, 2**56))
    reading: ReadSettings = ReadSettings()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.vocab and self.vocab_size:
            raise InputError("--vocab and --vocab-size both choose the words", "give one of them")
        if self.pieces and self.subword_model:
            raise InputError("--subword-model already has its pieces", "leave out --pieces")
        if (self.pieces or self.subword_model) and self.units is not Units.SUBWORD:
            raise InputError(f"{self.units} units have no pieces", "add --units subword")
        self.word_tokenizer(None)
        return self

    def word_tokenizer(self, language: str | None) -> UnitTokenizer:
        """Everything up to the cut into units. Lemmas and tags are taken as they are."""
        pretokenized = self.pretokenized or self.reading.column != "form"
        lowercase = not (self.cased or pretokenized)
        code = (self.lang or language or "en").lower()
        return UnitTokenizer(
            code,
            lowercase,
            pretokenized,
            cleaning=self.clean,
            spoken=self.spoken,
            alphabet=self.alphabet or "",
        )


class TextSpec(Spec):
    text: Files = option(..., "A sentence a line, or documents.", "TEXT", argument=True)
    preparation: Preparation = Preparation()
    settings: LmSettings = LmSettings()


class _MayBeCompact(Part):
    compact: bool = option(
        False, "Write a fifth of the bytes, by rounding the probabilities slightly."
    )
    file_name: FileName = MODEL_FILE

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        if self.compact and self.file_name != MODEL_FILE:
            fix = "give --out a name such as model.lm"
            raise InputError("an ARPA file cannot be compact", fix)
        return self


class LmBuildSpec(_MayBeCompact, TextSpec):
    kind = "lm-build"
    planner = "topoglot_tasks.lm.jobs:plan_build"
    produces = "lm"


class LmStatsSpec(TextSpec):
    kind = "lm-stats"
    planner = "topoglot_tasks.lm.jobs:plan_stats"
    produces = "text"

    held_out: Annotated[float, Field(gt=0, lt=1)] = option(
        0.1, "The share of the sentences to test on.", "SHARE"
    )
    seed: int = seed_option()


def _model_argument() -> Model:
    return option(..., "A model's file or name, or an atlas.", "MODEL", argument=True)


class EditSpec(Spec):
    planner = "topoglot_tasks.lm.jobs:plan_edit"
    produces = "lm"

    pretokenized: bool = option(False, "A model that names no tokenizer takes tokens.")
    file_name: FileName = MODEL_FILE


class LmConvertSpec(_MayBeCompact, EditSpec):
    kind = "lm-convert"

    model: Model = _model_argument()


class LmPruneSpec(EditSpec):
    kind = "lm-prune"

    model: Model = _model_argument()
    size_bytes: int | None = size_option("The size of the file uncompressed, as in 100M.")
    ngrams: int | None = option(None, "The n-grams to keep, of all orders.", limits=(1, 2**56))

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.size_bytes is None) == (self.ngrams is None):
            raise InputError("pruning needs one limit", "give --size, as in 100M, or --ngrams")
        return self


class LmMixSpec(EditSpec):
    kind = "lm-mix"

    models: Annotated[list[Model], Field(min_length=1, max_length=256)] = option(
        ..., "The models to mix.", "MODEL", argument=True
    )
    tune: list[File] = option(list, "Text that the weights should fit.", "TEXT")
    weights: tuple[Annotated[float, Field(ge=0, allow_inf_nan=False)], ...] = option(
        (), "The models' weights, instead of text to tune them on.", "0.7,0.3"
    )
    reading: ReadSettings = ReadSettings()

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if bool(self.tune) == bool(self.weights):
            raise InputError("mixing needs one source of weights", "give --tune TEXT or --weights")
        if self.weights and (len(self.weights) != len(self.models) or not any(self.weights)):
            cause = f"--weights must be {len(self.models)} numbers, not all 0"
            raise InputError(cause, "give one per model, as in 0.7,0.3")
        return self
