"""Choosing the number of clusters by how well their language models predict unseen text.

Each document of a sample picks a cluster with its first half and is scored on its second, under
unigram models that leave the document itself out. The gain over one model of all the text rises
while splits separate subjects, and stalls or falls once they only thin out the counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ragged import take_runs
from topoglot.text.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SAMPLE_DOCUMENTS = 4000
_HALF_TOKENS = 150
# A cluster's model gets at most this weight in its mixture with the total model.
_CLUSTER_WEIGHT = 0.8
_PRIOR_TOKENS = 50  # A cluster of so many tokens gets half of that.
# This share of the best gain is enough, since every further cluster costs memory and time.
_ENOUGH = 0.99
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class HeldOut:
    documents: NDArray[np.int64]  # These are the positions of the sampled documents.
    counts: "csr_array"  # (2 * documents, words), of each one's halves in turn

    def compare(self, partitions: Sequence[NDArray[np.int64]]) -> tuple[NDArray[np.float64], int]:
        """Each partition's gain over the first, and the position of the one to choose."""
        gains = held_out_gains(self.counts, partitions)
        return (gains - gains[0]).sum(axis=1), simplest_good_enough(gains)


def halves(corpus: Corpus, documents: NDArray[np.integer]) -> Corpus:
    """Two documents for each given one: the tokens before its middle, and those after."""
    offsets = corpus.document_bounds()
    starts, stops = offsets[documents], offsets[documents + 1]
    middles, reach = (starts + stops) // 2, np.minimum((stops - starts) // 2, _HALF_TOKENS)
    edges = np.stack([middles - reach, middles, middles + reach], axis=1).ravel()
    tokens, runs = take_runs(corpus.tokens, edges, np.flatnonzero(np.arange(len(edges)) % 3 < 2))
    return Corpus(corpus.vocabulary, tokens, runs, np.arange(len(runs)))


def held_out_gains(
    counts: "csr_array", partitions: Sequence[NDArray[np.int64]]
) -> NDArray[np.float64]:
    """(partitions, documents): each document's gain, in nats per word of the whole sample.

    `counts` holds the words of the `halves`. A partition gives each document's cluster, and a
    cluster number that recurs in several partitions must mean the same documents.
    """
    from scipy.sparse import csr_array

    first, second = counts[0::2], counts[1::2]
    whole = (first + second).tocsr()
    n_documents = whole.shape[0]
    _, numbers = np.unique(np.stack(partitions), return_inverse=True)
    member = np.zeros((n_documents, numbers.max() + 1), np.float32)
    member[np.arange(n_documents), numbers] = 1
    in_cluster, lengths = whole.T @ member, whole.sum(axis=1)
    in_all, sizes = whole.sum(axis=0), in_cluster.sum(axis=0)

    def score(start: int) -> NDArray[np.float32]:
        """(2, documents, clusters): log likelihood ratios to the total model, for each half."""
        run = slice(start, start + _BLOCK)
        block, own = whole[run], member[run]
        rows, words = np.repeat(np.arange(len(own)), np.diff(block.indptr)), block.indices
        others = np.maximum(sizes - own * lengths[run, None], 1e-3)
        weights = _CLUSTER_WEIGHT * others / (others + _PRIOR_TOKENS)
        rest = in_all.sum() - lengths[run][rows]
        background = (in_all[words] - block.data + 0.5) / (rest + 0.5 * len(in_all))
        ratios = (in_cluster[words] - own[rows] * block.data[:, None]) / background[:, None]
        logs = np.log(ratios * (weights / others)[rows] + (1 - weights)[rows])
        early = first[run][rows, words] if len(words) else block.data
        layout = np.arange(len(words)), block.indptr
        return np.stack(
            [
                csr_array((part, *layout), shape=(len(own), len(words))) @ logs
                for part in (early, block.data - early)
            ]
        )

    evidence, outcome = np.hstack(runtime.parallel_map(score, range(0, n_documents, _BLOCK)))
    gains = np.empty((len(partitions), n_documents))
    for row, clusters in enumerate(map(np.unique, numbers)):
        chosen = clusters[evidence[:, clusters].argmax(axis=1)]
        gains[row] = outcome[np.arange(n_documents), chosen]
    return gains / max(second.sum(), 1)


def simplest_good_enough(gains: NDArray[np.float64]) -> int:
    """The first partition with nearly the best gain over partition 0, unless that is noise."""
    over_first = gains - gains[0]
    totals = over_first.sum(axis=1)
    noise = over_first[totals.argmax()].std() * np.sqrt(gains.shape[1])
    return int(np.argmax(totals >= _ENOUGH * totals.max())) if totals.max() > 2 * noise else 0
