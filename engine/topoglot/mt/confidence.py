"""How far a hypothesis can be trusted, on a scale that is the same for every sentence."""

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import owners_of
from topoglot.mt.decoder import Translations
from topoglot.mt.features import UNKNOWN_PENALTY, lm_feature, table_feature
from topoglot.mt.required import REQUIRED

# These weigh the columns of `_evidence`. They were fitted to the sentence BLEU of eight
# German-English development sets.
_WEIGHTS = np.array([0.34, 0.23, 1.03, 0.14, 0.35, -0.86, 0.43, 0.21])
_BIAS = 1.44
_UNKNOWN_COLUMN = 4
# Placeholders, numbers and names are mostly right, however unlikely the language model finds them.
_REQUIRED_TRUST = 2 / 3


def confidences(found: Translations) -> NDArray[np.float64]:
    """Return an estimate, from 0 to 1, of each hypothesis's overlap with a human translation."""
    values = _evidence(found)
    # In those sets, most unknown words are names, which are right. That cannot be relied on.
    known = np.sqrt((1 - values[:, _UNKNOWN_COLUMN]).clip(0))
    estimate = known / (1 + np.exp(-np.clip(values @ _WEIGHTS + _BIAS, -30, 30)))
    sure = _REQUIRED_TRUST * _required_shares(found)
    return sure + (1 - sure) * estimate


def _required_shares(found: Translations) -> NDArray[np.float64]:
    """Return the share of each hypothesis's source words whose translation was given."""
    option, _, length = found.segments.T
    owners, count = owners_of(np.diff(found.segment_offsets)), len(found.scores)
    required = np.bincount(owners, length * (found.options.table[option] == REQUIRED), count)
    return np.divide(required, np.bincount(owners, length, count).clip(1), dtype=np.float64)


def _evidence(found: Translations) -> NDArray[np.float64]:
    """Return a row for each hypothesis, of values per source word that tuning does not affect.

    They are the phrases' four log probabilities, the unknown words, the jumps and the phrases.
    The last column is the log probability per target word under the system's own language model.
    """
    option, start, length = found.segments.T
    options, n_phrases = found.options, np.diff(found.segment_offsets)
    owners = owners_of(n_phrases)

    def summed(values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.bincount(owners, values.astype(np.float64), len(n_phrases)).astype(np.float64)

    scores = np.zeros((len(option), 4))
    for index in range(int(options.table.max(initial=-1)) + 1):
        if (own := options.scores.get(table_feature(index))) is not None:
            scores[:, : own.shape[1]] += own[option, :4]
    jumps = (start != np.roll(start + length, 1)) & (start > 0)
    n_target = np.diff(found.text.sentence_offsets) + 1
    fluency = found.lms[lm_feature(0)].log_probs(found.text) / n_target
    columns = [*scores.T, options.scores[UNKNOWN_PENALTY][option, 0] < 0, jumps]
    per_word = np.column_stack([*map(summed, columns), n_phrases]) / summed(length).clip(1)[:, None]
    return np.column_stack([per_word, fluency.clip(-15)])
