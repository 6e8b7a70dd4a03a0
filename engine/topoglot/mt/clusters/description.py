"""From the labels of the sentence pairs to what a system keeps about its clusters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topoglot.cluster.names import Namer
from topoglot.cluster.summary import UNNAMED
from topoglot.mt.clusters.model import Clusters
from topoglot.mt.parallel.bitext import Bitext
from topoglot.text.corpus import Corpus

# A cluster's word counts are smoothed with this many tokens of the whole text.
_PRIOR_TOKENS = 5000.0
# Clusters are named from about so many sentences, joined into documents of so many.
_NAMING_SENTENCES, _DOCUMENT_SENTENCES = 200_000, 10


def describe(text: Bitext, labels: NDArray[np.int32], language: str) -> Clusters:
    """Give each cluster a distribution of source words, and a name in the target language."""
    sources = _word_counts(text.source, labels)
    sizes = sources.sum(axis=1)
    overall = (sources.sum(axis=0) + 1e-3) / sizes.sum()
    unigrams = (sources.toarray() + _PRIOR_TOKENS * overall) / (sizes[:, None] + _PRIOR_TOKENS)
    return Clusters(
        names=_names(text.target, labels, language),
        shares=(sizes / sizes.sum()).astype(np.float32),
        vocabulary=text.source.vocabulary,
        unigrams=np.vstack([unigrams, overall]).T.astype(np.float32, order="C"),
    )


def _names(side: Corpus, labels: NDArray[np.int32], language: str) -> list[str]:
    sample = np.arange(0, len(labels), len(labels) // _NAMING_SENTENCES + 1)
    sample = sample[np.argsort(labels[sample], kind="stable")]
    sampled = labels[sample]
    ranks = np.arange(len(sample)) - np.searchsorted(sampled, sampled)
    firsts = np.flatnonzero(ranks % _DOCUMENT_SENTENCES == 0)
    documents = replace(
        side.take_sentences(sample), document_offsets=np.append(firsts, len(sample))
    )
    found = Namer(documents, language).describe(sampled[firsts])
    return [found[i].name if i in found else UNNAMED for i in range(labels.max() + 1)]


def _word_counts(side: Corpus, labels: NDArray[np.int32]) -> sparse.csr_array:
    shape = (int(labels.max()) + 1, len(side.vocabulary))
    cells = np.repeat(labels, np.diff(side.sentence_offsets)) * np.int64(shape[1]) + side.tokens
    return sparse.csr_array(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape))
