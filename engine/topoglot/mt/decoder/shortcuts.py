"""How much unpromising work the search may skip, within the limits of its settings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topoglot.mt.decoder.settings import SearchSettings
from topoglot.mt.features import Weights

# These three were chosen on German-English development sets, by model score against time.
_BEAM = 1.5  # This is in nats of the language models, per logarithm of the pop limit.
_SHORTLIST = 1.5  # This is a multiple of the table limit.
_WORD_NATS = 4.0  # A language model charges about this much for a word.

_ALL = 1 << 30


class Shortcuts(NamedTuple):
    """The defaults skip nothing."""

    beam: float = math.inf  # A cell this far below the best estimate of its stack is not scored.
    shortlist: int = _ALL  # So many options of a phrase are put to the language models.
    word_cost: float = 0.0  # In choosing those, this stands for the models' score of each word.

    @classmethod
    def of(cls, settings: SearchSettings, weights: Weights, lms: Iterable[str]) -> "Shortcuts":
        """Return those that widen with the limits. A list of translations is given no beam."""
        lm_weight = sum(weights[name][0] for name in lms)
        # Estimates err mainly in the language models' scores, unless those count for little.
        scale = max(lm_weight, float(np.linalg.norm(weights.vector[weights.tunable])) / 4)
        beam = _BEAM * scale * math.log1p(settings.pop_limit)
        return cls(
            beam if beam and settings.n_best == 1 else math.inf,
            math.ceil(_SHORTLIST * settings.table_limit) or _ALL,
            _WORD_NATS * lm_weight,
        )
