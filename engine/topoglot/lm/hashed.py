"""The file of an exact model, whose tables `layout` describes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.lm import layout
from topoglot.lm.settings import MAX_ORDER
from topoglot.lm.table import Scorer, make_header
from topoglot.text.vocabulary import Vocabulary


class HashedStorage:
    """An exact model's mapped tables. Make it inside `arrayfile.checking`.

    Attributes:
        unseen: Each component's probability of a word that it lacks.
        component_counts: For each component, its n-grams of each order.
        mapped: The arrays that queries read, which leaves out the n-grams' first words.
    """

    def __init__(self, stored: arrayfile.ArrayFile) -> None:
        self._stored, counts, postings = stored, stored.meta["counts"], stored.meta["postings"]
        self.vocabulary = Vocabulary.from_arrays(arrayfile.section("vocabulary", stored.arrays))
        self.data, self.unseen = stored.arrays["data"], stored.arrays["unseen"]
        self.component_counts = stored.meta["component_counts"]
        self.sections = layout.all_sections(counts, len(self.unseen) > 0, postings)
        self.size_bytes = self.data.nbytes
        arrayfile.require(self._is_safe_to_search(counts, postings))
        self.mapped = [
            self.data[start:stop]
            for part in self.sections
            for start, stop in ((part.start, part.words_start), (part.postings_start, part.end))
        ]

    def scorer(self, weights: NDArray[np.float64]) -> Scorer:
        shares = weights if weights[:-1].any() else None
        return Scorer(self.data, make_header(self.sections, self.unseen, shares))

    def as_one_file(self) -> arrayfile.ArrayFile:
        return self._stored

    def _is_safe_to_search(self, counts: Sequence[Any], postings: Sequence[Any]) -> bool:
        """Kernels stay in bounds if the tables fit and each ends in a gap."""
        if not (
            all(type(number) is int and number >= 0 for number in [*counts, *postings])
            and 1 <= len(self.sections) == len(counts) == len(postings) <= MAX_ORDER
            and self.data.dtype == np.uint8
            and self.data.shape == (self.sections[-1].end,)
            and self.unseen.ndim == 1
            and len(self.component_counts) == len(self.unseen) <= layout.MAX_COMPONENTS
        ):
            return False
        last_slots = (part.start + (part.slots - 1) * part.stride for part in self.sections)
        return all((self.data[at : at + 8] == 0xFF).all() for at in last_slots)
