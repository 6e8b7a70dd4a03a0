"""Which of an atlas's domains a text in the atlas's language belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of
from topoglot.lm.mixture_weights import fit_weights
from topoglot.lm.model import LanguageModel
from topoglot.runtime import parallel_map
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK

_BATCH_TOKENS = 100_000


def named_weights(weights: NDArray[np.float64], components: Sequence[object]) -> dict[str, float]:
    """A mixture's weights keyed by component and `total`."""
    return dict(zip([*map(str, components), "total"], weights.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The probabilities of a text's known words and sentence ends under each component.

    Words outside the vocabulary are left out, because small clusters overrate them.
    """

    probabilities: NDArray[np.float32]  # (n_rows, n_components); the total model is last
    offsets: NDArray[np.int64]  # (n_sentences + 1,), into the rows

    @classmethod
    def of(cls, model: LanguageModel, corpus: Corpus) -> "Evidence":
        known = model.token_ids(corpus) != UNK
        offsets = corpus.sentence_offsets + np.arange(corpus.n_sentences + 1)
        probabilities = model.component_probs(corpus)
        if not known.all():
            probabilities = probabilities.compress(known, axis=0)
        return cls(probabilities, offsets_of(known)[offsets])

    def rows(self, start: int = 0, stop: int = -1) -> NDArray[np.float32]:
        """Those of the sentences from `start` to `stop`."""
        return self.probabilities[self.offsets[start] : self.offsets[stop]]

    def weights(self, start: int = 0, stop: int = -1) -> NDArray[np.float64]:
        """Fit a mixture to those sentences. The total model's weight follows the clusters'."""
        return fit_weights(self.rows(start, stop), self.probabilities.shape[1] - 1)


def route_documents(model: LanguageModel, corpus: Corpus) -> list[NDArray[np.float64]]:
    """Return the mixture weights of each document of `corpus`, which may have any vocabulary."""
    corpus = corpus.recoded(model.vocabulary)
    starts = corpus.document_bounds()[:-1]
    firsts = np.flatnonzero(np.diff(starts // _BATCH_TOKENS, prepend=-1))

    def route_batch(documents: tuple[int, int]) -> list[NDArray[np.float64]]:
        batch = corpus.take_documents(np.arange(*documents))
        evidence = Evidence.of(model, batch)
        return [evidence.weights(*sentences) for sentences in pairwise(batch.document_offsets)]

    batches = parallel_map(route_batch, pairwise([*firsts, corpus.n_documents]))
    return [weights for batch in batches for weights in batch]
