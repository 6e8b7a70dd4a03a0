"""The options of `clean`, `label` and `sample`. Importing this loads neither NumPy nor Numba."""

from dataclasses import dataclass
from typing import Any, Self

from topoglot.atlas.settings import AtlasSettings, completed, tokenizer_section
from topoglot.errors import InputError
from topoglot.options import Settings, option, options_of, section, seed_option
from topoglot.text.cleaning.settings import DETECT, CleanSettings
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.documents.writing import ShardFormat
from topoglot.text.tokenizer import Tokenizer


def _cleaning_section() -> CleanSettings:
    return section(CleanSettings(), keep=options_of(AtlasSettings)["keep"])


@dataclass(frozen=True, kw_only=True)
class ShardSettings(Settings):
    """How documents are read, and how their rows are written."""

    to: ShardFormat = option("jsonl", "The format of the shards. JSON Lines are gzipped.")
    reading: ReadSettings = ReadSettings()


@dataclass(frozen=True, kw_only=True)
class CleanCrawlSettings(ShardSettings):
    """How a crawl is cleaned."""

    split: bool = option(False, "Keep every language, each in a folder of its own.")
    cleaning: CleanSettings = _cleaning_section()
    tokenizer: Tokenizer = tokenizer_section(
        Tokenizer(DETECT), "The language. By default, or with auto, it is that of most documents."
    )

    def with_options(self, **options: Any) -> Self:
        return super().with_options(**completed(options, self.tokenizer))


@dataclass(frozen=True, kw_only=True)
class LabelSettings(ShardSettings):
    """How documents are labelled."""

    split: bool = option(False, "Make a folder for each domain.")
    split_languages: bool = option(False, "Make a folder for each language.")
    no_fluency: bool = option(False, "Leave out the fluency score, which is quicker.")
    clean: bool = option(False, "Clean the documents first, as the command `clean` does.")
    cleaning: CleanSettings = _cleaning_section()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.clean and self.cleaning != CleanSettings():
            raise InputError("only --clean takes --keep", "add --clean, or leave out --keep")


@dataclass(frozen=True, kw_only=True)
class SampleSettings(ShardSettings):
    """Which labelled rows may be sampled, and how."""

    fill: bool = option(False, "Make up for a domain that runs short from the other domains.")
    min_fluency: float | None = option(
        None, "Leave out rows of a lower fluency. 0 removes most junk.", limits=(-100, 100)
    )
    lang: str | None = option(None, "Take only rows in these languages.", "CODE,...")
    seed: int = seed_option()
