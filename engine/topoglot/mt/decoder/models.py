"""The language models of a decoding call."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of
from topoglot.lm.model import LanguageModel
from topoglot.mt.decoder.lm_cache import Models
from topoglot.mt.features import Weights
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

LN_10 = math.log(10)


class Mixture(NamedTuple):
    """A model with a weight for each of its components; without weights, the model as it is."""

    model: LanguageModel
    weights: NDArray[np.floating] | None = None

    def log_probs(self, text: Corpus) -> NDArray[np.float64]:
        """The natural-log probability of each sentence."""
        if not text.n_sentences:
            return np.zeros(0)
        starts = text.sentence_offsets[:-1] + np.arange(text.n_sentences)
        log10_probs = self.model.token_log10_probs(text, self.weights)
        return LN_10 * np.add.reduceat(log10_probs, starts, dtype=np.float64)


class BoundModels:
    """Models with their feature weights, ready for kernels that see one vocabulary's ids."""

    def __init__(
        self, lms: Mapping[str, Mixture], weights: Weights, vocabulary: Vocabulary
    ) -> None:
        models = [lm.model for lm in lms.values()]
        self.scorers = [lm.model.scorer(lm.weights) for lm in lms.values()]
        id_maps = {id(model): vocabulary.map_to(model.vocabulary) for model in models}
        self.arrays = Models(
            weights=np.array([LN_10 * weights[name][0] for name in lms], np.float32),
            word_ids=np.stack([id_maps[id(model)] for model in models]),
            columns=offsets_of([model.state_width for model in models]),
        )
