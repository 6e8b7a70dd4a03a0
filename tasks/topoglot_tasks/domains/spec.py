"""What the jobs that make an edited or a shared version of an atlas are asked to do."""

import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from topoglot.atlas.sources import current_day
from topoglot.options import option
from topoglot.planning import Model
from topoglot_tasks.spec import Spec, atlas_argument

Domain = Annotated[str, BeforeValidator(str)]  # It is an id, which may be a number, or a name.
Domains = Annotated[list[Domain], Field(min_length=1)]


class _AtlasSpec(Spec):
    produces = "atlas"

    atlas: Model = atlas_argument()


class RenameSpec(_AtlasSpec):
    kind = "domains-rename"
    planner = "topoglot_tasks.domains.plan:plan_rename"

    domain: Domain = option(..., "The domain's id or name.", "DOMAIN", argument=True)
    new_name: str = option(..., "Its new name.", "NEW_NAME", argument=True)


class MergeSpec(_AtlasSpec):
    kind = "domains-merge"
    planner = "topoglot_tasks.domains.plan:plan_merge"

    domains: Domains = option(..., "Ids or names. The first stays.", "DOMAIN...", argument=True)
    today: datetime.date = Field(default_factory=current_day)


class DropSpec(_AtlasSpec):
    kind = "domains-drop"
    planner = "topoglot_tasks.domains.plan:plan_drop"

    domains: Domains = option(..., "The domains' ids or names.", "DOMAIN...", argument=True)
    today: datetime.date = Field(default_factory=current_day)


class ShareSpec(_AtlasSpec):
    kind = "share"
    planner = "topoglot_tasks.domains.plan:plan_share"

    no_lms: bool = option(False, "Leave out the language models, whose n-grams reveal text.")
