"""The options of a schedule, which the command line, HTTP and the scheduler all take from here."""

from typing import Annotated

from pydantic import Field

from topoglot.options import option
from topoglot_tasks.spec import Part


class ScheduleOptions(Part):
    cron: Annotated[str, Field(max_length=200)] = option(
        ..., "When to run, as in '30 2 * * 1'.", "EXPR"
    )
    crawl: Annotated[list[str], Field(min_length=1, max_length=100)] = option(
        ..., "A folder or an s3:// prefix. On a server, a folder is a file:// address.", "PREFIX"
    )
    timezone: Annotated[str, Field(max_length=100)] = option(
        "UTC", "The time zone of the cron times.", "ZONE"
    )
    max_age_days: int | None = option(None, "Remove crawls that are older.", limits=(1, 100_000))
