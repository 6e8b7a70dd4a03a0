"""What a user can choose about tuning."""

from dataclasses import dataclass
from typing import Literal

from topoglot.options import Settings, option, seed_option

Optimizer = Literal["risk", "mira", "mert"]


@dataclass(frozen=True, kw_only=True)
class TuningSettings(Settings):
    optimizer: Optimizer = option("risk", "Minimum risk, batch MIRA or MERT.")
    rounds: int = option(8, "The most times that the development set is decoded.", limits=(1, 100))
    n_best: int = option(100, "Candidates per sentence and round.", limits=(2, 1000))
    seed: int = seed_option()
