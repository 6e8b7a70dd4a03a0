"""The word pairs that may translate each other, and their weights from counted links."""

import numpy as np
from numpy.typing import NDArray

from topoglot.mt.alignment.spelling import Spellings, add_spelling_priors

_STEM_PRIOR = 5.0  # The evidence of a pair's stems counts as this many links of its rarer word.
_LEAST_SHARE = 1e-3  # A pair stays if it has this share of its rarer word's links.
_AMPLE_TOTAL = 100.0  # That share is taken of at most this many links.


class Lexicon:
    """A shrinking list of word pairs, with one weight for both directions.

    p(target | source) is the weight over the source word's total, and the reverse likewise.
    """

    def __init__(
        self,
        sources: NDArray[np.int32],
        targets: NDArray[np.int32],
        counts: NDArray[np.float32],
        spellings: tuple[Spellings, Spellings],
    ) -> None:
        self.sources, self.targets, self._spellings = sources, targets, spellings
        self.update(counts)

    def update(self, counts: NDArray[np.float32]) -> None:
        """Estimate the weights from each pair's counted links, and drop the hopeless pairs."""
        sources, targets = self.sources, self.targets
        source_stems, target_stems = (side.stems for side in self._spellings)
        add_spelling_priors(self._spellings[0], sources, self._spellings[1], targets, counts)
        self.source_totals = _totals(sources, counts, len(source_stems))
        self.target_totals = _totals(targets, counts, len(target_stems))

        # What the pair's count would be if only the stems of its words mattered.
        stems = source_stems[sources].astype(np.int64) << 32 | target_stems[targets]
        _, stem_pairs = np.unique(stems, return_inverse=True)
        by_stems = _totals(stem_pairs, counts, 0)[stem_pairs]
        by_stems *= _share_of_stem(self.source_totals, source_stems)[sources]
        by_stems *= _share_of_stem(self.target_totals, target_stems)[targets]
        rarer = np.minimum(self.source_totals[sources], self.target_totals[targets])
        counts += (by_stems - counts) * _STEM_PRIOR / (_STEM_PRIOR + rarer)

        kept = counts > _LEAST_SHARE * rarer.clip(max=_AMPLE_TOTAL)
        self.sources, self.targets, self.weights = sources[kept], targets[kept], counts[kept]


def _totals(
    ids: NDArray[np.integer], counts: NDArray[np.float32], size: int
) -> NDArray[np.float32]:
    return (np.bincount(ids, counts, size) + 1e-9).astype(np.float32)


def _share_of_stem(totals: NDArray[np.float32], stems: NDArray[np.int32]) -> NDArray[np.float32]:
    return totals / _totals(stems, totals, 0)[stems]
