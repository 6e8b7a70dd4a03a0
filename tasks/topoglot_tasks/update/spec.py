"""What an update job is asked to do."""

import datetime
from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from topoglot.atlas.settings import AtlasSettings, completed
from topoglot.atlas.sources import Removal, current_day, host_name
from topoglot.options import nested, option, option_like, options_of
from topoglot.planning import File, Model
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.spec import Spec, ranks_option


class UpdateSpec(Spec):
    kind = "update"
    planner = "topoglot_tasks.update.plan:plan_update"
    produces = "atlas"

    base: Model = option(..., "Add to this atlas, keeping its cluster ids.", "ATLAS", flag="--from")
    crawl: list[File] = option_like(BuildSpec, "crawl", list, "Known files are skipped.")
    today: datetime.date = option_like(BuildSpec, "date", current_day)
    max_age_days: int | None = option(
        None, "Remove crawls that are older.", "DAYS", flag="--max-age", limits=(0, 100_000)
    )
    remove_ids: list[str] = option(list, "Remove and bar this page.", "ID|URL", flag="--remove-id")
    remove_hosts: list[str] = option(
        list, "Remove and bar this host and its subdomains.", "HOST", flag="--remove-host"
    )
    bar_hosts: list[str] = option(
        list, "Like --remove-host, for a host that may be yet to come.", "HOST", flag="--bar-host"
    )
    lift_bars: list[str] = option(
        list, "Let this host or id in again, or all of them.", "HOST|ID|all", flag="--lift-bar"
    )
    options: dict[str, dict[str, Any]] = Field(
        default_factory=dict,
        description='Changes to the sections that a build has, such as `{"lm": {"order": 3}}`.',
    )
    sift: bool = option(False, "If the update would not be promoted, leave out the failing files.")
    ranks: int = ranks_option()

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """The options of a build become changes to the atlas's settings."""
        own = {name: value for name, value in options.items() if name in options_of(cls)}
        own |= {name: options[name] for name in cls.model_fields if name in options}
        rest = {name: value for name, value in options.items() if name not in own}
        changes = own.get("options", {}) | completed(rest, AtlasSettings.tokenizer)
        return own | {"options": nested(AtlasSettings, changes)}

    @field_validator("remove_hosts", "bar_hosts")
    @classmethod
    def _host_names(cls, hosts: list[str]) -> list[str]:
        return [*map(host_name, hosts)]

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        AtlasSettings.from_json(options)
        return options

    @property
    def removal(self) -> Removal:
        return Removal.of(
            self.remove_ids,
            self.remove_hosts,
            self.max_age_days,
            self.today,
            self.bar_hosts,
            self.lift_bars,
        )
