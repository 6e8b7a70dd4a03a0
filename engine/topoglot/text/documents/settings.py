"""How files are read as documents."""

from dataclasses import dataclass
from typing import Literal

from topoglot.errors import InputError
from topoglot.options import Settings, option

Format = Literal[
    "auto", "jsonl", "warc", "parquet", "csv", "tsv", "vertical", "sdewac", "html", "text", "lines"
]

MAX_RECORD_BYTES = 64 << 20


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    """How files are read as documents."""

    format: Format = option("auto", "The files' format. With lines, each line is a document.")
    text_field: str = option("text", "The field of a record that holds its text.", "NAME")
    id_field: str = option("id", "The field of a record that holds its id.", "NAME")
    label_field: str = option(
        "", "The field of a record that holds its labels, if not labels or label.", "NAME"
    )
    column: str = option("form", "The column to read from a vertical file.", "form|lemma|tag|N")
    tokenized: bool = option(False, "Keep a vertical file's tokens apart, even where it has <g/>.")
    skip_bad: bool = option(False, "Count bad records and truncated files instead of failing.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column not in ("form", "lemma", "tag", *map(str, range(1, 100))):
            fix = "give form, lemma, tag or a number from 1"
            raise InputError(f"{self.column!r} is not a column of a vertical file", fix)
