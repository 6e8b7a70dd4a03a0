"""What a selection job is asked to do."""

from pydantic import Field

from topoglot.text.documents import ReadSettings
from topoglot_tasks.inputs import File, Model
from topoglot_tasks.spec import Spec


class SelectSpec(Spec):
    kind = "select"
    planner = "topoglot_tasks.select.plan:plan_select"
    produces = "text"

    atlas: Model
    docs: list[File] = Field(min_length=1)
    like: list[File] = Field(min_length=1)
    words: int = Field(ge=1, lt=2**60)
    reading: ReadSettings = ReadSettings()  # Of `docs`; the sample shares its text field.
