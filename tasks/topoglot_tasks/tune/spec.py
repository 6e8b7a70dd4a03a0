"""What a tuning job is asked to do."""

from typing import Self

from pydantic import model_validator

from topoglot.adapt.settings import Mode, TranslationSettings, resolve_mode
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

    @model_validator(mode="after")
    def _has_what_the_mode_needs(self) -> Self:
        resolve_mode(self.adapt, self.atlas is not None)
        return self
