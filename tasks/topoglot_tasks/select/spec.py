"""What a selection job is asked to do."""

from topoglot.options import option
from topoglot.planning import Model
from topoglot.text.documents import ReadSettings
from topoglot_tasks.spec import Files, Spec, atlas_argument


class SelectSpec(Spec):
    kind = "select"
    planner = "topoglot_tasks.select.plan:plan_select"
    produces = "text"

    atlas: Model = atlas_argument()
    docs: Files = option(..., "The documents to choose from.", "DOCS", argument=True)
    like: Files = option(..., "Text of the wanted kind.", "SAMPLE")
    words: int = option(..., "The most words to select.", limits=(1, 2**56))
    reading: ReadSettings = ReadSettings()  # Of `docs`; the sample shares its text field.
