"""What the jobs on parallel text are asked to do."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from topoglot.errors import InputError
from topoglot.lm.settings import MAX_ORDER
from topoglot.mt.alignment.settings import DEFAULT_SYMMETRISATION, Symmetrisation
from topoglot.mt.clusters.settings import MAX_CLUSTERS
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.mt.training.inputs import ParallelFiles, paired
from topoglot.text.files import language_of, plain_name
from topoglot.text.languages import CODES, UNDETERMINED, normal_tag
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.inputs import File
from topoglot_tasks.spec import Spec

LanguageTag = Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}$")]


class ParallelSpec(Spec):
    src: list[File] = Field(default_factory=list)
    tgt: list[File] = Field(default_factory=list)
    corpus: list[File] = Field(default_factory=list)  # TSV, CSV, TMX or JRC-Acquis links.
    documents: list[File] = Field(default_factory=list)  # The TEI files of those links.
    src_lang: LanguageTag | None = None
    tgt_lang: LanguageTag | None = None
    pretokenized: bool = False
    symmetrisation: Symmetrisation = DEFAULT_SYMMETRISATION

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not (self.src or self.tgt or self.corpus):
            raise InputError("there is no parallel text", "give --src and --tgt, or --corpus")
        return self

    def files(self) -> ParallelFiles:
        """The corpora, once folders and patterns have been expanded."""
        pairs = paired(self.src, self.tgt, "--src", "--tgt")
        tokenizer = Tokenizer.whitespace if self.pretokenized else Tokenizer
        source = self.src_lang or self._language_in_names(0)
        target = self.tgt_lang or self._language_in_names(1)
        return ParallelFiles(
            pairs=pairs,
            corpora=self.corpus,
            documents=self.documents,
            tokenizers=(tokenizer(normal_tag(source)), tokenizer(normal_tag(target))),
        )

    def _language_in_names(self, side: int) -> str:
        found = {language_of(Path(file.name)): file for file in (self.src, self.tgt)[side]}
        found.pop(None, None)
        if len(found) > 1:
            (first, one), (second, other), *_ = found.items()
            option = ("--src", "--tgt")[side]
            cause = f"{option} mixes languages: {one.name} is {first}, {other.name} is {second}"
            raise InputError(cause, f"check the files, or give {option}-lang")
        for language in found:
            return str(language)
        # In a name such as corpus.de-en.tmx, whichever the other side is not.
        other_side = (self.tgt_lang, self.src_lang)[side]
        for file in self.corpus:
            name = plain_name(Path(file.name)).name
            for codes in re.findall(r"(?<![a-z])(?=([a-z]{2})[-_]([a-z]{2})(?![a-z]))", name):
                if CODES.issuperset(codes):
                    return codes[1 - side] if codes[side] == other_side else codes[side]
        return UNDETERMINED


class AlignSpec(ParallelSpec):
    kind = "align"
    planner = "topoglot_tasks.train.plan:plan_align"
    produces = "text"

    tokens: bool = False  # Put both sides' tokens before the links, separated by tabs.


class TrainSpec(ParallelSpec):
    kind = "train"
    planner = "topoglot_tasks.train.plan:plan_train"
    produces = "system"

    dev_src: list[File] = Field(default_factory=list)
    dev_tgt: list[File] = Field(default_factory=list)
    alignment: list[File] = Field(default_factory=list)  # The user's own links, per corpus.
    separate: bool = False
    clusters: Literal["auto"] | Annotated[int, Field(ge=1, le=MAX_CLUSTERS)] = "auto"
    order: int = Field(5, ge=1, le=MAX_ORDER)
    cleaning: PairFilterSettings = PairFilterSettings()
    phrases: PhraseSettings = PhraseSettings()
    seed: int = Field(0, ge=0)

    @field_validator("clusters", mode="wrap")
    @classmethod
    def _is_a_count(cls, value: object, parse: ValidatorFunctionWrapHandler) -> object:
        try:
            return parse(value)
        except ValidationError:
            fix = f"give auto, or a number from 1 to {MAX_CLUSTERS}"
            raise InputError(f"--clusters is {value}", fix) from None

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.separate and self.clusters not in ("auto", 1):
            raise InputError(
                "--separate keeps the corpora apart, and --clusters pools them",
                "give one of the two",
            )
        if self.alignment and not self.pretokenized:
            fix = "give the tokenised text that was aligned, with --pretokenized"
            raise InputError("--alignment counts the words of text that is already tokenised", fix)
        return self
