"""What the language model jobs are asked to do."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from topoglot.errors import InputError
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.preparation.tokenizer import Units, UnitTokenizer
from topoglot.lm.settings import LmSettings
from topoglot.text.cleaning.rules import TokenRepair
from topoglot.text.documents.settings import ReadSettings
from topoglot_tasks.inputs import File, Model
from topoglot_tasks.spec import Part, Spec
from topoglot_tasks.train.spec import LanguageTag

# The result's name in its artifact, which chooses its format.
FileName = Annotated[str, Field(pattern=r"^model\.(lm|arpa(\.(gz|xz|bz2|zst))?)$")]

DEFAULT_PIECES = 8000


class Preparation(Part):
    """How text becomes a model's tokens."""

    lang: LanguageTag | None = None  # By default from the file names, else English.
    pretokenized: bool = False
    cased: bool = False
    clean: tuple[TokenRepair, ...] = ()
    spoken: bool = False
    alphabet: str | None = Field(default=None, max_length=100_000)
    units: Units = Units.WORD
    pieces: int | None = Field(default=None, ge=8, le=1_000_000)
    subword_model: File | None = None
    vocab: File | None = None
    vocab_size: int | None = Field(default=None, ge=1)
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
    text: list[File] = Field(min_length=1)
    preparation: Preparation = Preparation()
    settings: LmSettings = LmSettings()


class LmBuildSpec(TextSpec):
    kind = "lm-build"
    planner = "topoglot_tasks.lm.jobs:plan_build"
    produces = "lm"

    file_name: FileName = MODEL_FILE


class LmStatsSpec(TextSpec):
    kind = "lm-stats"
    planner = "topoglot_tasks.lm.jobs:plan_stats"
    produces = "text"

    held_out: float = Field(0.1, gt=0, lt=1)
    seed: int = Field(0, ge=0)


class EditSpec(Spec):
    planner = "topoglot_tasks.lm.jobs:plan_edit"
    produces = "lm"

    pretokenized: bool = False  # Says how a model without a stated tokenizer takes its text.
    file_name: FileName = MODEL_FILE


class LmConvertSpec(EditSpec):
    kind = "lm-convert"

    model: Model


class LmPruneSpec(EditSpec):
    kind = "lm-prune"

    model: Model
    size_bytes: int | None = Field(default=None, ge=1, le=2**56)
    ngrams: int | None = Field(default=None, ge=1, le=2**56)

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.size_bytes is None) == (self.ngrams is None):
            raise InputError("pruning needs one limit", "give --size, as in 100M, or --ngrams")
        return self


class LmMixSpec(EditSpec):
    kind = "lm-mix"

    models: list[Model] = Field(min_length=1, max_length=256)
    tune: list[File] = Field(default_factory=list)
    weights: list[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field(default_factory=list)
    reading: ReadSettings = ReadSettings()

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if bool(self.tune) == bool(self.weights):
            raise InputError("mixing needs one source of weights", "give --tune TEXT or --weights")
        if self.weights and (len(self.weights) != len(self.models) or not any(self.weights)):
            cause = f"--weights must be {len(self.models)} numbers, not all 0"
            raise InputError(cause, "give one per model, as in 0.7,0.3")
        return self
