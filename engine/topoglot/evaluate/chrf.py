"""chrF (Popović 2015) on code points, with sacreBLEU's defaults."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.evaluate.ngrams import count_matches, count_ngrams
from topoglot.evaluate.segments import Segments

_ORDER, _BETA = 6, 2


def statistics(hypotheses: Segments, references: Segments) -> NDArray[np.int64]:
    """A row per segment: its n-grams of each order, then the reference's, then the matches."""
    wanted = count_ngrams(references, _ORDER)
    found = count_ngrams(hypotheses, _ORDER) * (wanted > 0)
    return np.hstack([found, wanted, count_matches(hypotheses, [references], _ORDER)])


def chrf(sums: NDArray[Any]) -> Any:
    """chrF from 0 to 100 for summed statistics on the last axis."""
    found, wanted, matches = np.split(sums, 3, axis=-1)
    orders = np.maximum(((found > 0) & (wanted > 0)).sum(axis=-1), 1)
    precision = (matches / np.maximum(found, 1)).sum(axis=-1) / orders
    recall = (matches / np.maximum(wanted, 1)).sum(axis=-1) / orders
    weight = _BETA**2
    return 100 * (1 + weight) * precision * recall / np.maximum(weight * precision + recall, 1e-30)
