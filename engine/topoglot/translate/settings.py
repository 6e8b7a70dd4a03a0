"""What a user can choose about the documents that are translated."""

from dataclasses import dataclass
from typing import Literal

from topoglot.options import Settings, option

DocumentFormat = Literal[
    "auto", "text", "paragraphs", "po", "xliff", "html", "markdown", "srt", "vtt"
]


@dataclass(frozen=True, kw_only=True)
class DocumentSettings(Settings):
    """How the input is read, and what is told about each of its lines."""

    format: DocumentFormat = option(
        "auto", "The input's format. By default it follows the file's name."
    )
    checks: bool = option(False, "Add each line's confidence, and the checks that it failed.")
