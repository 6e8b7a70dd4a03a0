"""What a build job is asked to do."""

import datetime
from typing import Any

from pydantic import Field

from topoglot.atlas.settings import AtlasSettings, MapOptions, TermOptions
from topoglot.cluster.settings import ClusterSettings
from topoglot.lm.settings import LmSettings
from topoglot.text.cleaning.settings import DETECT, CleanSettings
from topoglot.text.documents import ReadSettings
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.inputs import File
from topoglot_tasks.spec import Part, Spec


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


class AtlasOptions(Part):
    """How an atlas is made. It records them, and its updates start from them."""

    reading: ReadSettings = ReadSettings()
    cleaning: CleanSettings = CleanSettings()
    tokenizer: Tokenizer = Tokenizer(DETECT)
    terms: TermOptions = TermOptions()
    map: MapOptions = MapOptions()
    clusters: ClusterSettings = ClusterSettings()
    lm: LmSettings = LmSettings()

    def options(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(AtlasOptions.model_fields))


class BuildSpec(Spec, AtlasOptions):
    kind = "build"
    planner = "topoglot_tasks.build.plan:plan_build"
    produces = "atlas"

    crawl: list[File] = Field(min_length=1)
    today: datetime.date = Field(default_factory=today)  # The day from which the crawl ages.
    embeddings: list[File] = Field(default_factory=list)  # To train the map on, if given.
    ranks: int = Field(1, ge=1, le=4096)

    @property
    def settings(self) -> AtlasSettings:
        return AtlasSettings.from_json(self.options())
