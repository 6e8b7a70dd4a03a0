"""What an experiment is asked to do, with everything that depends on the domain spelled out."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from topoglot.adapt.settings import ClusterUse, TranslationSettings
from topoglot.errors import InputError
from topoglot.evaluate.comparison import METRICS
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.planning import File, Model
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.spec import Part, Spec
from topoglot_tasks.train.spec import TrainSpec

MAX_TRANSLATIONS = 10_000  # Settings times domains times runs.

Name = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,59}$")]  # It also names a file.


@dataclass(frozen=True, kw_only=True)
class Scoring:
    metrics: tuple[str, ...] = METRICS
    lowercase: bool = False

    def __post_init__(self) -> None:
        if not self.metrics or not set(self.metrics) <= set(METRICS):
            raise InputError(f"the metrics are {list(self.metrics)}", f"use {', '.join(METRICS)}")


class FilePair(Part):
    src: File
    tgt: File


class Domain(Part):
    """A test set, which is one document, and the models for it."""

    name: Name
    dev: FilePair | None = None
    test: FilePair
    systems: dict[str, Model | TrainSpec] = Field(min_length=1)


class Setting(Part):
    """One row of the results. It decodes with the tables of some systems and the LMs of others."""

    name: Name
    tables: list[str] = Field(min_length=1)
    lms: list[str] = Field(min_length=1)
    atlas: str | None = None
    tune: Literal["domain", "pooled", "none"] = "pooled"  # On whose development sets.
    sample: Literal["dev", "test"] | None = None  # Adapt to those references, not to a draft.
    # For `nearest` among the system's own clusters: the general models, the cluster's, or both.
    nearest_tables: ClusterUse | None = None
    nearest_lms: ClusterUse | None = None
    translation: TranslationSettings = TranslationSettings()


class ExperimentSpec(Spec):
    kind = "experiment"
    planner = "topoglot_tasks.experiment.plan:plan_experiment"
    produces = "experiment"

    title: str = Field("Experiment", max_length=200)
    domains: list[Domain] = Field(min_length=1)
    atlases: dict[str, Model | BuildSpec] = Field(default_factory=dict)
    settings: list[Setting] = Field(min_length=1)  # The first is the baseline.
    runs: int = Field(3, ge=1)
    tuning: TuningSettings = TuningSettings()  # Run r has the seed `tuning.seed + r`.
    scoring: Scoring = Scoring()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (size := len(self.settings) * len(self.domains) * self.runs) > MAX_TRANSLATIONS:
            cause = f"this experiment has {size:,} translations of test sets"
            raise InputError(cause, f"keep settings × domains × runs within {MAX_TRANSLATIONS:,}")
        for kind, parts in (("domains", self.domains), ("settings", self.settings)):
            names = [part.name.lower() for part in parts]
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f"two {kind} are called {twice[0]!r}", "rename one")
        for setting in self.settings:
            if setting.translation.n_best > 1:
                raise InputError(f"setting {setting.name!r} has n_best", "move it to [tuning]")
            if setting.sample and setting.atlas is None:
                raise InputError(f"setting {setting.name!r} has a sample", "give it an atlas too")
            is_own_nearest = setting.translation.adapt == "nearest" and setting.atlas is None
            if (setting.nearest_tables or setting.nearest_lms) and not is_own_nearest:
                cause = f"setting {setting.name!r} has no use for nearest_tables or nearest_lms"
                raise InputError(cause, 'give it adapt = "nearest" and no atlas')
            if setting.atlas is not None:
                _require(setting, "atlas", [setting.atlas], list(self.atlases))
            for domain in self.domains:
                _require(setting, "system", setting.tables + setting.lms, list(domain.systems))
                if (setting.tune != "none" or setting.sample == "dev") and domain.dev is None:
                    cause = f"setting {setting.name!r} needs a development set"
                    raise InputError(cause, 'add [dev], or set tune = "none"')
        return self


def _require(setting: Setting, kind: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            cause = f"setting {setting.name!r} uses the {kind} {name!r}, which is not defined"
            raise InputError(cause, f"define it, or use one of: {', '.join(known) or '(none)'}")
