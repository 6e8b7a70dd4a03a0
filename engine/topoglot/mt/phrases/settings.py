"""The choices in building a phrase table."""

from dataclasses import dataclass
from typing import Literal

from topoglot.options import Settings, option

MAX_SOURCE_WORDS = 32  # A target word's links are one 32-bit mask.

Smoothing = Literal["kneser-ney", "good-turing", "none"]


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(Settings):
    max_phrase_length: int = option(
        5, "The most words on either side of a phrase pair.", limits=(1, MAX_SOURCE_WORDS)
    )
    max_translations: int = option(
        100, "The most translations kept for a source phrase.", limits=(1, 10**6)
    )
    min_count: int = option(
        1, "Drop rarer phrase pairs, except those of single source words.", limits=(1, 1000)
    )
    smoothing: Smoothing = option("kneser-ney", "How phrase probabilities are smoothed.")
