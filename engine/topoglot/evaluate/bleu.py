"""BLEU (Papineni et al. 2002) on token ids, as statistics that add up over segments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.evaluate.ngrams import count_matches, count_ngrams
from topoglot.evaluate.segments import Segments

ORDER = 4
# The columns of a row of statistics: matches per order, n-grams per order, reference length.
LENGTH = ORDER
REFERENCE_LENGTH = 2 * ORDER
N_STATISTICS = 2 * ORDER + 1


def statistics(
    hypotheses: Segments, references: Segments | Sequence[Segments], groups: ArrayLike | None = None
) -> NDArray[np.int32]:
    """Return one row per hypothesis. Of several references, the length is the closest one's.

    Hypotheses `groups[i]:groups[i + 1]` translate segment i; by default there is one each.
    """
    texts = [references] if isinstance(references, Segments) else references
    matches = count_matches(hypotheses, texts, ORDER, groups)
    lengths = np.sort([text.lengths for text in texts], axis=0).T
    if groups is not None:
        lengths = lengths.repeat(np.diff(groups), axis=0)
    closest = np.abs(lengths - hypotheses.lengths[:, None]).argmin(axis=1, keepdims=True)
    columns = matches, count_ngrams(hypotheses, ORDER), np.take_along_axis(lengths, closest, 1)
    return np.hstack(columns, dtype=np.int32)


def bleu(sums: ArrayLike) -> Any:
    """BLEU from 0 to 100 for summed statistics on the last axis, smoothed as sacreBLEU does."""
    sums = np.asarray(sums, dtype=np.float64)
    matches, totals = sums[..., :ORDER], sums[..., ORDER:REFERENCE_LENGTH]
    missing = matches == 0
    smoothed = np.where(missing, 0.5 ** missing.cumsum(axis=-1), matches)
    precision = np.log(smoothed / np.maximum(totals, 1)).mean(axis=-1)
    brevity = np.minimum(0, 1 - sums[..., REFERENCE_LENGTH] / np.maximum(sums[..., LENGTH], 1))
    return 100 * np.exp(precision + brevity) * ((totals[..., -1] > 0) & ~missing[..., 0])
