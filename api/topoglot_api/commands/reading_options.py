"""The options of commands that read documents, and of those that clean and update a crawl."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from topoglot.errors import InputError
from topoglot.text.documents import settings


def _option(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


Format = Annotated[
    settings.Format | None,
    _option("Reading", "Default: by content and name. With lines, each line is a document."),
]
TextField = Annotated[str | None, _option("Reading", "Of a record. Default: text.", "NAME")]
IdField = Annotated[str | None, _option("Reading", "Of a record. Default: id.", "NAME")]
Column = Annotated[str | None, _option("Reading", "Of a vertical file.", "form|lemma|tag|N")]
SkipBad = Annotated[
    bool,
    _option("Reading", "Count bad records and truncated files, and go on.", None, "--skip-bad"),
]
Keep = Annotated[
    list[str] | None,
    _option(
        "Reading",
        "Leave in other-languages, duplicates, near-duplicates, boilerplate, noise or all.",
        "WHAT,...",
    ),
]

Base = Annotated[
    str | None,
    _option("Updating", "Add to this atlas, keeping its cluster ids.", "ATLAS", "--from"),
]
RemoveId = Annotated[list[str] | None, _option("Updating", "Remove this document.", "ID")]
RemoveIds = Annotated[str | None, _option("Updating", "Remove these, one a line.", "FILE")]
RemoveHost = Annotated[
    list[str] | None, _option("Updating", "Remove its documents, and its subdomains'.", "HOST")
]
MaxAge = Annotated[int | None, _option("Updating", "Remove crawls that are older.", "DAYS")]
Date = Annotated[str | None, _option("Updating", "Of this crawl. Default: today.", "YYYY-MM-DD")]


def read_settings(options: Mapping[str, Any]) -> settings.ReadSettings:
    """From a command's reading options, those that it has and that were given."""
    names = "format", "text_field", "id_field", "column", "skip_bad"
    return settings.ReadSettings(**{n: options[n] for n in names if options.get(n) is not None})


def parse_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise InputError(f"--date: {text!r} is not a date", "write it as 2025-01-31") from None
