"""What a classification job is asked to do."""

from pydantic import Field

from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.som.settings import Classifier
from topoglot.text.documents import ReadSettings
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.inputs import File
from topoglot_tasks.spec import Spec


class ClassifySpec(Spec):
    kind = "classify"
    planner = "topoglot_tasks.classify.plan:plan_classify"
    produces = "text"

    train: list[File] = Field(min_length=1)
    test: list[File] = Field(min_length=1)
    only: tuple[str, ...] = ()  # If given, use just the documents whose one label is among these.
    reading: ReadSettings = ReadSettings()
    tokenizer: Tokenizer = Tokenizer()
    terms: TermOptions = TermOptions(max_share=1)
    map: MapOptions = MapOptions()
    classifier: Classifier = "prototypes"
    ranks: int = Field(1, ge=1, le=4096)
