"""How the documents on each unit use words: the view that a language model has of them.

The map is trained on terms that tell subjects apart. Its units are better grouped by all their
words, since function words and punctuation are what separates a novel from scripture.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.cluster.likelihood import SAMPLE_DOCUMENTS, HeldOut, halves
from topoglot.som.training import Map, spaced
from topoglot.text.corpus import Corpus
from topoglot.vectors.samples import gram_of_rows, group_sums
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.terms import Terms
from topoglot.vectors.vectorizer import Vectorizer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COUNTS = VectorSettings(
    weighting="counts", min_documents=1, max_terms=1 << 14, words_only=False, normalize=False
)
_FEW_DOCUMENTS = 2000
_LEAST_RELIABLE = 0.2


@dataclass(frozen=True, eq=False)
class Usage:
    counts: "csr_array"  # (units, common words)
    lengths: NDArray[np.int64]  # (documents,), in words
    held_out: HeldOut

    @classmethod
    def measure(cls, map_: Map, words: Sequence[Terms], corpora: Iterable[Corpus]) -> "Usage":
        """`corpora` are the map's documents in parts, and `words` their `Terms.count_words`."""
        from scipy.sparse import csr_array, vstack

        counter = Vectorizer(Terms.of_words(words, _COUNTS), _COUNTS)
        sampled = spaced(len(map_.units), SAMPLE_DOCUMENTS)
        counts = csr_array((len(map_.grid), len(counter)), dtype=np.float32)
        start, blocks, lengths = 0, [], []
        for corpus in corpora:
            stop = start + corpus.n_documents
            counts += group_sums(counter.transform(corpus), map_.units[start:stop], len(map_.grid))
            inside = sampled[(sampled >= start) & (sampled < stop)] - start
            blocks.append(counter.transform(halves(corpus, inside)).block(0, 2 * len(inside)))
            lengths.append(np.diff(corpus.sentence_offsets[corpus.document_offsets]))
            start = stop
            runtime.checkpoint(start / len(map_.units))
        held_out = HeldOut(sampled, vstack(blocks, format="csr"))
        return cls(counts, np.concatenate(lengths), held_out)

    def gram(self, units: NDArray[np.integer]) -> NDArray[np.float32]:
        """Dot products of the square roots of counts: once normalised, Hellinger's distance.

        In a small collection a unit has few words, and many that it has once are there by chance.
        Those are left out of its length, or the smaller a unit, the further it would be from all.
        """
        counts = self.counts[units]
        products = gram_of_rows(counts.sqrt())
        if len(self.lengths) < _FEW_DOCUMENTS:
            squares = products.diagonal()
            reliable = np.maximum(squares - (counts == 1).sum(axis=1), _LEAST_RELIABLE * squares)
            np.fill_diagonal(products, reliable)
        return products
