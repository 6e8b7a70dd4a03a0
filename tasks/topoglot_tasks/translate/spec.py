"""What a translation job is asked to do."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from topoglot.adapt.settings import OutputSettings, TranslationSettings, resolve_mode
from topoglot.errors import InputError
from topoglot.options import option
from topoglot.planning import File, Model
from topoglot.translate.settings import DocumentSettings
from topoglot_tasks.spec import Files, Part, Spec, system_argument

TERM_FORMATS = "It may be Ding, TSV, CSV, TBX or TMX."


class TranslationInputs(Part):
    """The models and files that a translation uses. `load_translation` opens them."""

    system: Model = system_argument()
    atlas: Model | None = option(None, "An atlas in the target language.", "ATLAS")
    sample: File | None = option(None, "Target-language text to adapt to, instead of a draft.")
    alternatives: Annotated[list[Model], Field(max_length=63)] = option(
        list, "Another tuned system, for documents like its own.", "SYSTEM", flag="--or"
    )
    dictionary: list[File] = option(
        list, f"A dictionary to use instead of the system's. {TERM_FORMATS}"
    )
    glossary: list[File] = option(list, f"Terms that must be translated so. {TERM_FORMATS}")
    tm: list[File] = option(
        list, "A translation memory, for exact and near matches. It may be TMX, PO, XLIFF or TSV."
    )

    def inputs(self) -> dict[str, list[Any]]:
        """Return the fields of this class alone, each as a list."""
        values = {name: getattr(self, name) or [] for name in TranslationInputs.model_fields}
        return {name: each if isinstance(each, list) else [each] for name, each in values.items()}


class Translating(TranslationInputs):
    """Everything about a translation but its text, for the command, the job and HTTP."""

    settings: TranslationSettings = TranslationSettings()
    output: OutputSettings = OutputSettings()
    reading: DocumentSettings = DocumentSettings()

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        if options.get("n_best") is not None:
            output = options.get("output", {})
            output = vars(output) if isinstance(output, OutputSettings) else output
            return {**options, "details": True, "output": {**output, "n_best": True}}
        return {**options, "details": True} if options.get("alignments") else options

    @model_validator(mode="after")
    def _has_what_the_mode_needs(self) -> Self:
        resolve_mode(self.settings.adapt, self.atlas is not None)
        if (self.output.alignments or self.output.n_best) and not self.settings.details:
            raise InputError("alignments and n-best lists need details", "set settings.details")
        return self


class TranslatingFiles(Translating):
    """What the command and the job add for a text that comes in files."""

    draft: File | None = option(None, "Another engine's translation, line by line, to adapt to.")

    @model_validator(mode="after")
    def _has_what_a_draft_needs(self) -> Self:
        if self.draft and (self.sample or not self.atlas):
            raise InputError("--draft is what an atlas adapts to", "give --atlas, and no --sample")
        return self


class TranslateSpec(Spec, TranslatingFiles):
    kind = "translate"
    planner = "topoglot_tasks.translate.plan:plan_translate"
    produces = "text"

    files: Files = option(..., "Text, JSON Lines or a document to translate.", argument=True)
