"""What the jobs on parallel text are asked to do."""

import re
from pathlib import Path
from typing import Self

from pydantic import model_validator

from topoglot.errors import InputError
from topoglot.mt.alignment.settings import Symmetrisation
from topoglot.mt.settings import TrainingSettings
from topoglot.mt.training.inputs import ParallelFiles, paired, require_tokenised
from topoglot.options import option, option_like
from topoglot.planning import File
from topoglot.text.files import language_of, plain_name
from topoglot.text.languages import CODES, UNDETERMINED, normal_tag, primary_code
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.spec import LanguageTag, Spec, with_fields_of


def _language_option(side: str) -> LanguageTag | None:
    return option(None, f"The {side} language. By default it comes from file names.", "CODE")


class ParallelSpec(Spec):
    src: list[File] = option(list, "Source text, a sentence a line, or WMT SGML. Repeat for more.")
    tgt: list[File] = option(list, "The translation of each source file.")
    corpus: list[File] = option(
        list, "Both languages in a file: TSV, CSV, TMX or JRC-Acquis links."
    )
    documents: list[File] = option(list, "The TEI files, or their folder, for JRC-Acquis links.")
    src_lang: LanguageTag | None = _language_option("source")
    tgt_lang: LanguageTag | None = _language_option("target")
    skip_bad: bool = option(False, "Pass over bad records, and pairs whose sides are shifted.")
    pretokenized: bool = option_like(TrainingSettings, "pretokenized", False)
    symmetrisation: Symmetrisation = option_like(
        TrainingSettings, "symmetrisation", TrainingSettings.symmetrisation
    )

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
            skip_bad=self.skip_bad,
            tokenizers=(tokenizer(normal_tag(source)), tokenizer(normal_tag(target))),
        )

    def _language_in_names(self, side: int) -> str:
        tagged = [(language_of(Path(file.name)), file) for file in (self.src, self.tgt)[side]]
        found = {primary_code(tag): (tag, file) for tag, file in reversed(tagged) if tag}
        if len(found) > 1:
            *_, (second, other), (first, one) = found.values()
            option = ("--src", "--tgt")[side]
            cause = f"{option} mixes languages: {one.name} is {first}, {other.name} is {second}"
            raise InputError(cause, f"check the files, or give {option}-lang")
        for tag, _ in found.values():
            return tag
        # In a name such as corpus.de-en.tmx, whichever the other side is not.
        other_side = primary_code((self.tgt_lang, self.src_lang)[side] or "")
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

    tokens: bool = option(False, "Give source tokens, target tokens and links, separated by tabs.")


class TrainSpec(ParallelSpec, with_fields_of(TrainingSettings)):  # type: ignore[misc]
    kind = "train"
    planner = "topoglot_tasks.train.plan:plan_train"
    produces = "system"

    dev_src: list[File] = option(list, "Source text to tune on.")
    dev_tgt: list[File] = option(list, "The translation of each source text to tune on.")
    alignment: list[File] = option(list, "Your own i-j links, for each corpus.")

    @property
    def settings(self) -> TrainingSettings:
        return self.extract(TrainingSettings)

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        self.extract(TrainingSettings)
        if self.alignment:
            require_tokenised(self.pretokenized)
        return self
