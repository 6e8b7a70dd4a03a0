"""What a build job is asked to do."""

import datetime
from collections.abc import Mapping
from typing import Any

from topoglot.atlas.settings import AtlasSettings, completed
from topoglot.atlas.sources import current_day
from topoglot.errors import InputError
from topoglot.options import option
from topoglot.planning import File
from topoglot_tasks.spec import Files, Spec, ranks_option, with_fields_of


def _parse_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise InputError(f"--date: {text!r} is not a date", "write it as 2025-01-31") from None


class BuildSpec(Spec, with_fields_of(AtlasSettings)):  # type: ignore[misc]
    kind = "build"
    planner = "topoglot_tasks.build.plan:plan_build"
    produces = "atlas"

    crawl: Files = option(
        ..., "Files, folders, patterns or s3:// prefixes of documents.", "CRAWL", argument=True
    )
    today: datetime.date = option(
        current_day,
        "The day of the crawl, by default today.",
        "YYYY-MM-DD",
        name="date",
        parse=_parse_date,
    )
    embeddings: list[File] = option(list, "Map these vectors, not terms: .npy, .npz or JSON Lines.")
    ranks: int = ranks_option()

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return completed(options, AtlasSettings.tokenizer)

    @property
    def settings(self) -> AtlasSettings:
        return self.extract(AtlasSettings)
