"""What a tuning job is asked to do."""

from typing import Self

from pydantic import model_validator

from topoglot.adapt.settings import Device, Dtype, Mode, TranslationSettings, resolve_mode
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.options import option, option_like
from topoglot.planning import File, Model
from topoglot_tasks.spec import Files, Spec, system_argument
from topoglot_tasks.translate.spec import TERM_FORMATS, TranslationInputs


class TuneSpec(Spec):
    kind = "tune"
    planner = "topoglot_tasks.tune.plan:plan_tune"
    produces = "system"

    system: Model = system_argument()
    src: Files = option(..., "A document to translate.")
    tgt: Files = option(..., "The reference translation of each source document.")
    atlas: Model | None = option_like(TranslationInputs, "atlas", None)
    adapt: Mode | None = option_like(TranslationSettings, "adapt", None)
    dictionary: list[File] = option(list, f"A dictionary to add to the system. {TERM_FORMATS}")
    settings: TuningSettings = TuningSettings()
    src_lang: str | None = option_like(TranslationSettings, "src_lang", None)
    tgt_lang: str | None = option_like(TranslationSettings, "tgt_lang", None)
    beams: int | None = option_like(TranslationSettings, "beams", None)
    device: Device = option_like(TranslationSettings, "device", "cpu")
    dtype: Dtype = option_like(TranslationSettings, "dtype", "float32")

    def translation(self) -> TranslationSettings:
        """Return the settings with which a neural model decodes the development set."""
        names = {"adapt", "src_lang", "tgt_lang", "beams", "device", "dtype"}
        return TranslationSettings(**self.model_dump(include=names))

    @model_validator(mode="after")
    def _has_what_the_mode_needs(self) -> Self:
        resolve_mode(self.adapt, self.atlas is not None)
        return self
