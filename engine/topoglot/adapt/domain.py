"""What a passage is about, as weights over the models at hand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.text.corpus import Corpus


class Domain(NamedTuple):
    """Mixture weights, or `None` where unused. Those over clusters end with the total model's."""

    atlas: NDArray[np.float64] | None = None  # These weigh the atlas's clusters.
    training: NDArray[np.float64] | None = None  # These weigh the clusters of the parallel text.
    familiarity: NDArray[np.float64] | None = None  # These weigh the system's LM and the atlas's.

    def distance(self, other: "Domain") -> float:
        """The Hellinger distance, from 0 to 1, over the mixtures that both have."""
        pairs = [(self.atlas, other.atlas), (self.training, other.training)]
        overlaps = [np.sqrt(a * b).sum() for a, b in pairs if a is not None and b is not None]
        return float(np.sqrt(max(0.0, 1 - np.mean(overlaps)))) if overlaps else 1.0


def excerpt(corpus: Corpus, max_tokens: int) -> str:
    """Evenly spaced sentences as text that can be stored: tokens and spaces, a sentence a line."""
    step = 1 + len(corpus.tokens) // max_tokens
    return "\n".join(" ".join(corpus.words(i)) for i in range(0, corpus.n_sentences, step))


def from_excerpt(text: str) -> Corpus:
    return Corpus.from_sentences(line.split(" ") for line in text.split("\n") if line)
