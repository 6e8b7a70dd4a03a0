"""What an update job is asked to do."""

import datetime
from typing import Any

from pydantic import Field, field_validator

from topoglot.atlas.sources import Removal, host_name
from topoglot.errors import InputError
from topoglot_tasks.build.spec import AtlasOptions, today
from topoglot_tasks.inputs import File, Model
from topoglot_tasks.spec import Spec

_FIXED = {"tokenizer": "language and tokenising", "clusters": "way of clustering"}


class UpdateSpec(Spec):
    kind = "update"
    planner = "topoglot_tasks.update.plan:plan_update"
    produces = "atlas"

    base: Model
    crawl: list[File] = Field(default_factory=list)  # Files that the atlas has read are skipped.
    today: datetime.date = Field(default_factory=today)  # The day of the crawl.
    max_age_days: int | None = Field(None, ge=0, le=100_000)
    remove_ids: list[str] = Field(default_factory=list)
    remove_hosts: list[str] = Field(default_factory=list)
    # Changes to the atlas's `AtlasOptions`, such as {"lm": {"order": 3}}.
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # If the crawl as a whole would not be promoted, leave out the files that fail by themselves.
    sift: bool = False
    ranks: int = Field(1, ge=1, le=4096)

    @field_validator("remove_hosts")
    @classmethod
    def _host_names(cls, hosts: list[str]) -> list[str]:
        return [*map(host_name, hosts)]

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        AtlasOptions.model_validate(options)
        return options

    @property
    def removal(self) -> Removal:
        days = self.today.toordinal() - self.max_age_days if self.max_age_days is not None else 1
        return Removal(
            ids=tuple(self.remove_ids),
            hosts=tuple(self.remove_hosts),
            before=datetime.date.fromordinal(max(days, 1)).isoformat(),
        )

    def applied_to(self, stored: dict[str, dict[str, Any]]) -> AtlasOptions:
        changed = {name: values | self.options.get(name, {}) for name, values in stored.items()}
        for name, what in _FIXED.items():
            if changed[name] != stored[name]:
                own = ", ".join(f"{key} {stored[name][key]}" for key in self.options[name])
                cause = f"an update keeps the atlas's {what} ({own})"
                raise InputError(cause, "leave out the option, or build afresh", self.base.name)
        return AtlasOptions.model_validate(changed)
