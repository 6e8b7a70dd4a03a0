"""How a sample of a map's documents uses words: the view that a language model has of them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topoglot.cluster.likelihood import SAMPLE_DOCUMENTS, HeldOut, halves
from topoglot.som.training import Map, spaced
from topoglot.text.corpus import Corpus
from topoglot.vectors.samples import gram_of_rows, group_sums
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.vectorizer import Vectorizer

_COUNTS = VectorSettings(
    weighting="counts", min_documents=1, max_terms=1 << 14, words_only=False, normalize=False
)
_FEW_DOCUMENTS = 2000
_LEAST_RELIABLE = 0.2


class Usage:
    """Counts of the commonest tokens, function words and punctuation included."""

    def __init__(self, text: Corpus, positions: NDArray[np.int64] | None = None) -> None:
        """The documents of `text` have these `positions` on the map. By default they are all."""
        self._text = text
        self._positions = np.arange(text.n_documents) if positions is None else positions

    @cached_property
    def held_out(self) -> HeldOut:
        chosen = spaced(self._text.n_documents, SAMPLE_DOCUMENTS)
        _, counts = Vectorizer.fit_transform(halves(self._text, chosen), _COUNTS)
        return HeldOut(self._positions[chosen], counts.block(0, len(counts)))

    def gram(self, map_: Map, units: NDArray[np.integer]) -> NDArray[np.float32]:
        """Dot products of the square roots of units' counts: once normalised, Hellinger's distance.

        In a small collection a unit has few words, and many that it has once are there by chance.
        Those are left out of its length, or the smaller a unit, the further it would be from all.
        """
        _, rows = Vectorizer.fit_transform(self._text, _COUNTS)
        counts = group_sums(rows, map_.units[self._positions], len(map_.grid))[units]
        products = gram_of_rows(counts.sqrt())
        if len(rows) < _FEW_DOCUMENTS:
            squares = products.diagonal()
            reliable = np.maximum(squares - (counts == 1).sum(axis=1), _LEAST_RELIABLE * squares)
            np.fill_diagonal(products, reliable)
        return products
