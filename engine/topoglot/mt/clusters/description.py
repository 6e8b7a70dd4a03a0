"""From the labels of the sentence pairs to what a system keeps about its clusters."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topoglot.cluster.naming import distinctive_terms, name_of
from topoglot.mt.clusters.model import Clusters
from topoglot.mt.parallel.bitext import Bitext
from topoglot.text.corpus import Corpus

# A cluster's word counts are smoothed with this many tokens of the whole text.
_PRIOR_TOKENS = 5000.0
_NAME_TERMS = 10
# In a large vocabulary, this many of the commonest words are left out of names.
_FUNCTION_WORDS = 100


def describe(text: Bitext, labels: NDArray[np.int32]) -> Clusters:
    """Give each cluster a distribution of source words, and a name in the target language."""
    sources, targets = (_word_counts(side, labels) for side in (text.source, text.target))
    sizes = sources.sum(axis=1)
    overall = (sources.sum(axis=0) + 1e-3) / sizes.sum()
    unigrams = (sources.toarray() + _PRIOR_TOKENS * overall) / (sizes[:, None] + _PRIOR_TOKENS)

    words = text.target.vocabulary.words()
    ranked = np.argsort(-targets.sum(axis=0), kind="stable").tolist()
    rarer = ranked[min(_FUNCTION_WORDS, len(words) // 50) :]
    telling = np.array([word for word in rarer if words[word].isalpha()], np.int64)
    terms = distinctive_terms(targets[:, telling], lambda i: words[telling[i]], _NAME_TERMS)
    return Clusters(
        names=[name_of(row) for row in terms],
        shares=(sizes / sizes.sum()).astype(np.float32),
        vocabulary=text.source.vocabulary,
        unigrams=np.vstack([unigrams, overall]).T.astype(np.float32, order="C"),
    )


def _word_counts(side: Corpus, labels: NDArray[np.int32]) -> sparse.csr_array:
    shape = (int(labels.max()) + 1, len(side.vocabulary))
    cells = np.repeat(labels, np.diff(side.sentence_offsets)) * np.int64(shape[1]) + side.tokens
    return sparse.csr_array(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape))
