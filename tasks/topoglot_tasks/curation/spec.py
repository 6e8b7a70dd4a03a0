"""What the jobs that write shards of rows are asked to do."""

from collections.abc import Mapping
from typing import Any

from topoglot.atlas.settings import completed
from topoglot.curation.settings import CleanCrawlSettings, LabelSettings, SampleSettings
from topoglot.options import option
from topoglot.planning import File, Model
from topoglot_tasks.spec import Files, Spec, atlas_argument, with_fields_of

_FILES = "Files, folders, patterns or s3:// prefixes of"


class CleanSpec(Spec, with_fields_of(CleanCrawlSettings)):  # type: ignore[misc]
    kind = "clean"
    planner = "topoglot_tasks.curation.plan:plan_clean"
    produces = "corpus"

    crawl: Files = option(..., f"{_FILES} documents.", "CRAWL", argument=True)

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return completed(options, CleanCrawlSettings.tokenizer)


class LabelSpec(Spec, with_fields_of(LabelSettings)):  # type: ignore[misc]
    kind = "label"
    planner = "topoglot_tasks.curation.plan:plan_label"
    produces = "corpus"

    atlas: Model = atlas_argument()
    docs: Files = option(..., f"{_FILES} documents.", "DOCS", argument=True)


class SampleSpec(Spec, with_fields_of(SampleSettings)):  # type: ignore[misc]
    kind = "sample"
    planner = "topoglot_tasks.curation.plan:plan_sample"
    produces = "corpus"

    labelled: Files = option(..., f"{_FILES} labelled rows.", "LABELLED", argument=True)
    weights: File | None = option(
        None, "A domain's id or name and its weight on each line. Default: all equal.", "FILE"
    )
    words: int = option(..., "The most words to take.", limits=(1, 2**56))
