"""What an import job is asked to do."""

from pydantic import Field

from topoglot.options import option
from topoglot.planning import File
from topoglot.text.languages import UNDETERMINED
from topoglot_tasks.spec import LanguageTag, Spec


class ImportSpec(Spec):
    """The paths inside `ini` are never opened: `files` stands in for them."""

    kind = "import"
    planner = "topoglot_tasks.moses.plan:plan_import"
    produces = "system"

    ini: File = option(..., "The model's configuration.", "MOSES_INI", argument=True)
    files: list[File] = Field(
        min_length=2,
        description="The phrase tables, then the language models, then any reordering table.",
    )
    src_lang: LanguageTag = option(UNDETERMINED, "The source language, for dictionaries.", "CODE")
    tgt_lang: LanguageTag = option("en", "The target language, for atlases too.", "CODE")
