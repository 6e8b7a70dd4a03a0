"""The choices in training a system."""

from dataclasses import dataclass
from typing import Literal

from topoglot.errors import InputError
from topoglot.lm.settings import LmSettings
from topoglot.mt.alignment.settings import DEFAULT_SYMMETRISATION, Symmetrisation
from topoglot.mt.clusters.settings import MAX_CLUSTERS
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.options import Settings, option, option_like, seed_option


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings):
    pretokenized: bool = option(False, "Split at whitespace only, and keep the letter case.")
    symmetrisation: Symmetrisation = option(
        DEFAULT_SYMMETRISATION, "How the links of the two directions are combined."
    )
    separate: bool = option(False, "Keep a phrase table and a language model for each corpus.")
    clusters: Literal["auto"] | int = option(
        "auto", "The most domains to find in the pairs; 1 finds none.", limits=(1, MAX_CLUSTERS)
    )
    order: int = option_like(LmSettings, "order", LmSettings.order)
    cleaning: PairFilterSettings = PairFilterSettings()
    phrases: PhraseSettings = PhraseSettings()
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separate and self.clusters not in ("auto", 1):
            cause = "--separate keeps the corpora apart, and --clusters pools them"
            raise InputError(cause, "give one of the two")
