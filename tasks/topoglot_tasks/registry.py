"""The kinds of job that the service accepts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topoglot_tasks.spec import Spec

# Kind -> "module:class" of its specification.
JOBS: dict[str, str] = {
    # Atlases
    "build": "topoglot_tasks.build.spec:BuildSpec",
    "export": "topoglot_tasks.export.spec:ExportSpec",
    "select": "topoglot_tasks.select.spec:SelectSpec",
    "classify": "topoglot_tasks.classify.spec:ClassifySpec",
    "classifier": "topoglot_tasks.classify.spec:ClassifierSpec",
    "update": "topoglot_tasks.update.spec:UpdateSpec",
    # Training sets
    "clean": "topoglot_tasks.curation.spec:CleanSpec",
    "label": "topoglot_tasks.curation.spec:LabelSpec",
    "sample": "topoglot_tasks.curation.spec:SampleSpec",
    "share": "topoglot_tasks.domains.spec:ShareSpec",
    "domains-rename": "topoglot_tasks.domains.spec:RenameSpec",
    "domains-merge": "topoglot_tasks.domains.spec:MergeSpec",
    "domains-drop": "topoglot_tasks.domains.spec:DropSpec",
    # Language models
    "lm-build": "topoglot_tasks.lm.spec:LmBuildSpec",
    "lm-stats": "topoglot_tasks.lm.spec:LmStatsSpec",
    "lm-convert": "topoglot_tasks.lm.spec:LmConvertSpec",
    "lm-mix": "topoglot_tasks.lm.spec:LmMixSpec",
    "lm-prune": "topoglot_tasks.lm.spec:LmPruneSpec",
    # Training
    "train": "topoglot_tasks.train.spec:TrainSpec",
    "align": "topoglot_tasks.train.spec:AlignSpec",
    "import": "topoglot_tasks.moses.spec:ImportSpec",
    # Translation
    "tune": "topoglot_tasks.tune.spec:TuneSpec",
    "translate": "topoglot_tasks.translate.spec:TranslateSpec",
    "experiment": "topoglot_tasks.experiment.spec:ExperimentSpec",
}


def spec_types() -> dict[str, type["Spec"]]:
    return {kind: load(address) for kind, address in JOBS.items()}


def load(address: str) -> Any:
    module, _, name = address.partition(":")
    return getattr(import_module(module), name)


def address_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"
