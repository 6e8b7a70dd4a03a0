"""What a classification job is asked to do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from topoglot.atlas.settings import MapOptions, TermOptions, completed, tokenizer_section
from topoglot.errors import InputError
from topoglot.options import option
from topoglot.planning import File, Model
from topoglot.som.settings import Classifier
from topoglot.text.documents import ReadSettings
from topoglot.text.files import language_of
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.spec import Files, Spec, ranks_option

_THESIS = {"training": "online", "epochs": 100, "classifier": "vote"}
_THESIS |= {"ngrams": 7, "weighting": "tf-idf", "min_documents": 10}


def _labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",") if label.strip()]


class ClassifierSpec(Spec):
    kind = "classifier"
    planner = "topoglot_tasks.classify.plan:plan_classifier"
    produces = "classifier"

    train: Files = option(..., "Documents with labels.")
    only: tuple[str, ...] = option(
        (), "Use just the documents whose one label is listed.", "A,B", parse=_labels
    )
    reading: ReadSettings = ReadSettings()
    tokenizer: Tokenizer = tokenizer_section(
        Tokenizer(), "The language. By default it comes from the file names, or is en."
    )
    terms: TermOptions = TermOptions(max_share=1)
    map: MapOptions = MapOptions()
    classifier: Classifier = option("prototypes", "How the map's units label a document.")
    ranks: int = ranks_option()

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """`thesis=True` makes the settings of Bungum's thesis the defaults."""
        result = dict(options)
        if result.pop("thesis", False):
            result = _THESIS | result
        files = result.get("train")
        first = files[0] if isinstance(files, list | tuple) and files else files
        if isinstance(first, str | Path) and "tokenizer" not in result:
            result["lang"] = result.get("lang") or language_of(Path(first))
        return completed(result, Tokenizer())


class ClassifySpec(ClassifierSpec):
    kind = "classify"
    planner = "topoglot_tasks.classify.plan:plan_classify"
    produces = "text"

    train: list[File] = option(list, "Documents with labels.")
    model: Model | None = option(None, "A saved classifier, instead of --train.", "DIR")
    test: Files = option(..., "Documents to label.")

    @model_validator(mode="after")
    def _has_one_classifier(self) -> Self:
        if bool(self.train) == bool(self.model):
            raise InputError("a classifier is needed", "give either --train or --model")
        return self
