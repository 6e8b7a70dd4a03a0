"""Choosing the documents from which to build a language model for a sample's domain.

Ranking documents one by one picks many that say the same thing. Instead, the selection as a whole
is made to cover the sample: it maximises the sum over the sample's n-grams of
`weight * log(1 + count / prior)`, greedily by gain per word. That sum stands in for the sample's
likelihood under a model of the selection, as in cynical selection (Axelrod 2017).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.atlas.stored import StoredAtlas
from topoglot.errors import InputError
from topoglot.jit import kernel
from topoglot.kernels.batching import batched
from topoglot.kernels.ragged import offsets_of, take_runs
from topoglot.text.documents import Document
from topoglot.text.files import BLOCK_BYTES
from topoglot.vectors.samples import Sparse
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.vectorizer import Vectorizer

_NGRAMS = VectorSettings(
    ngrams=3, weighting="counts", min_documents=1, words_only=False, normalize=False
)
_PRIOR = 3.0  # With a lower prior, unrelated documents are taken for one rare n-gram each.
_STEP = 0.97  # Documents whose gains are this close are taken in input order.
_POOL_WORDS = 50_000_000  # Past this and `_POOL_BUDGETS` budgets, the worse candidates are dropped.
_POOL_BUDGETS = 8


class _Pool(NamedTuple):
    documents: list[Document]
    words: NDArray[np.int64]  # Words are separated by whitespace here, as the budget counts them.
    tokens: NDArray[np.int64]
    counts: Sparse  # This counts the sample's n-grams in each document.

    @classmethod
    def joined(cls, parts: list["_Pool"]) -> "_Pool":
        documents, words, tokens, rows = zip(*parts, strict=True)
        offsets, indices, values = zip(*rows, strict=True)
        sizes = np.concatenate([np.diff(part) for part in offsets])
        counts = Sparse(offsets_of(sizes), np.concatenate(indices), np.concatenate(values))
        joined = [document for part in documents for document in part]
        return cls(joined, np.concatenate(words), np.concatenate(tokens), counts)

    def take(self, which: NDArray[np.int64]) -> "_Pool":
        offsets, *columns = self.counts
        taken = [take_runs(column.view(np.int32), offsets, which) for column in columns]
        counts = Sparse(taken[0][1], taken[0][0].view(np.uint32), taken[1][0].view(np.float32))
        documents = [self.documents[i] for i in which]
        return _Pool(documents, self.words[which], self.tokens[which], counts)


def select(
    atlas: StoredAtlas, documents: Iterable[Document], sample: Iterable[str], words: int
) -> list[Document]:
    """The most useful documents, best first, with at most `words` words together.

    `sample` is texts in the atlas's language. The documents are read once, in bounded memory.
    """
    text = atlas.tokenizer.encode_documents(sample).as_one_document()
    if not len(text.tokens):
        raise InputError("the sample has no words", "give text of the wanted kind")
    vectorizer, vector = Vectorizer.fit_transform(text, _NGRAMS)
    weights = np.zeros(len(vectorizer))
    weights[vector.rows.indices] = vector.rows.values

    def describe(batch: list[Document]) -> _Pool:
        corpus = atlas.tokenizer.encode_documents(document.text for document in batch)
        tokens = np.diff(corpus.sentence_offsets[corpus.document_offsets])
        lengths = np.array([len(document.text.split()) for document in batch], np.int64)
        return _Pool(batch, lengths, tokens, vectorizer.transform(corpus).rows)

    parts: list[_Pool] = []

    def gather(part: _Pool) -> None:
        parts.append(part)
        if sum(held.words.sum() for held in parts) > max(_POOL_WORDS, _POOL_BUDGETS * words):
            pool = _Pool.joined(parts)
            parts[:] = [pool.take(np.sort(_choose(pool, weights, _POOL_BUDGETS // 2 * words)))]

    batches = batched(documents, lambda document: len(document.text) + 1, BLOCK_BYTES // 2)
    runtime.parallel_stream(describe, batches, gather)
    if not parts:
        return []
    pool = _Pool.joined(parts)
    return [pool.documents[i] for i in _choose(pool, weights, words)]


def _choose(pool: _Pool, weights: NDArray[np.float64], budget: int) -> NDArray[np.int64]:
    """Gains only fall as the selection grows, so a document's last gain bounds its next."""
    bounds = np.where(pool.tokens > 0, np.inf, 0)
    held = np.full(len(weights), _PRIOR)
    chosen, count, threshold = np.empty(len(bounds), np.int64), 0, np.inf
    while threshold > 0:
        runtime.checkpoint()
        sizes = pool.words, pool.tokens
        taken, budget = _take_above(
            threshold, budget, pool.counts, *sizes, weights, held, bounds, chosen[count:]
        )
        count += taken
        threshold = _STEP * bounds.max(initial=0)
    return chosen[:count]


@kernel
def _take_above(
    threshold: float,
    budget: int,
    counts: Sparse,
    words: NDArray[np.int64],
    tokens: NDArray[np.int64],
    weights: NDArray[np.float64],
    held: NDArray[np.float64],
    bounds: NDArray[np.float64],
    chosen: NDArray[np.int64],
) -> tuple[int, int]:
    """Take each document that gains `threshold` a token. Writes `held`, `bounds` and `chosen`.

    Returns the number taken and the budget left.
    """
    taken = 0
    for document in range(len(bounds)):
        if words[document] > budget:
            bounds[document] = 0
        if bounds[document] < threshold:
            continue
        start, end = counts.offsets[document], counts.offsets[document + 1]
        ngrams, times = counts.indices[start:end], counts.values[start:end]
        gain = 0.0
        for i in range(len(ngrams)):
            gain += weights[ngrams[i]] * np.log1p(times[i] / held[ngrams[i]])
        bounds[document] = gain / tokens[document]
        if bounds[document] >= threshold:
            for i in range(len(ngrams)):
                held[ngrams[i]] += times[i]
            bounds[document], chosen[taken] = 0, document
            budget -= words[document]
            taken += 1
    return taken, budget
