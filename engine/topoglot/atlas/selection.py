"""Choosing the documents from which to build a language model for a sample's domain.

Ranking documents one by one picks many that say the same thing. Instead, the selection as a whole
is made to cover the sample: it maximises the sum over the sample's n-grams of
`weight * log(1 + count / prior)`, greedily by gain per word. That sum stands in for the sample's
likelihood under a model of the selection, as in cynical selection (Axelrod 2017).

Most n-grams of a small sample are common ones, which pages on any subject cover. So each gain is
weighted by how near the document's subject is to the sample's. Subjects are learnt from the
candidates themselves, which need not resemble the atlas's documents.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.atlas.stored import StoredAtlas
from topoglot.errors import InputError
from topoglot.jit import kernel
from topoglot.kernels.batching import batched
from topoglot.text.corpus import Corpus
from topoglot.text.documents import Document
from topoglot.text.files import BLOCK_BYTES
from topoglot.text.languages import UNSPACED_LANGUAGES, primary_code
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.projection import unit_rows
from topoglot.vectors.samples import Sparse
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.subjects import Subjects
from topoglot.vectors.vectorizer import Vectorizer

_NGRAMS = VectorSettings(
    ngrams=3, weighting="counts", min_documents=1, words_only=False, normalize=False
)
_PRIOR = 3.0  # With a lower prior, unrelated documents are taken for one rare n-gram each.
_STEP = 0.97  # Documents whose gains are this close are taken in input order.
_POOL_WORDS = 50_000_000  # Past this and `_POOL_BUDGETS` budgets, the worse candidates are dropped.
_POOL_BUDGETS = 8
# Subjects are learnt from evenly spaced candidates, within both these limits.
_LEARNING_DOCUMENTS, _LEARNING_TOKENS = 20_000, 10_000_000
_FEWEST_FOR_SUBJECTS = 20
_SUBJECT_WEIGHT = 4.0  # More gains little in subject, and raises the perplexity.
_COST_TOKENS = 50  # Each document costs so many more, or a few lucky words would put it first.


class _Pool(NamedTuple):
    documents: list[Document]
    words: NDArray[np.int64]  # These are the words as the budget counts them.
    text: Corpus

    @classmethod
    def joined(cls, parts: list["_Pool"]) -> "_Pool":
        documents, words, texts = zip(*parts, strict=True)
        return cls([*chain(*documents)], np.concatenate(words), Corpus.concatenate(texts))

    def take(self, which: NDArray[np.int64]) -> "_Pool":
        text = self.text.take_documents(which).compacted()
        return _Pool([self.documents[i] for i in which], self.words[which], text)


def select(
    atlas: StoredAtlas, documents: Iterable[Document], sample: Iterable[str], words: int
) -> list[Document]:
    """Return the most useful documents, best first, with at most `words` words together.

    `sample` is texts in the atlas's language. The documents are read once, in bounded memory.
    """
    tokenizer = atlas.tokenizer
    wanted = tokenizer.encode_documents(sample)
    if not len(wanted.tokens):
        raise InputError("the sample has no words", "give text of the wanted kind")

    def encode(batch: list[Document]) -> _Pool:
        texts = [document.text for document in batch]
        return _Pool(batch, count_words(texts, tokenizer), tokenizer.encode_documents(texts))

    parts: list[_Pool] = []

    def gather(part: _Pool) -> None:
        parts.append(part)
        if sum(held.words.sum() for held in parts) > max(_POOL_WORDS, _POOL_BUDGETS * words):
            pool = _Pool.joined(parts)
            parts.clear()
            parts.append(pool.take(np.sort(_choose(pool, wanted, _POOL_BUDGETS // 2 * words))))

    batches = batched(documents, lambda document: len(document.text) + 1, BLOCK_BYTES // 2)
    runtime.parallel_stream(encode, batches, gather)
    if not parts:
        return []
    pool = _Pool.joined(parts)
    parts.clear()
    return [pool.documents[i] for i in _choose(pool, wanted, words)]


def count_words(texts: list[str], tokenizer: Tokenizer) -> NDArray[np.int64]:
    """Count what stands between whitespace or, in a language without spaces, the tokens."""
    if primary_code(tokenizer.language) in UNSPACED_LANGUAGES:
        return tokenizer.encode_documents(texts).document_lengths()
    return np.array([len(text.split()) for text in texts], np.int64)


def _nearness(text: Corpus, sample: Corpus) -> NDArray[np.float64]:
    """Return the cosine between each document's subject and the sample's."""
    usable = np.flatnonzero(text.document_lengths())
    if len(usable) < _FEWEST_FOR_SUBJECTS:
        return np.zeros(text.n_documents)
    step = max(len(usable) // _LEARNING_DOCUMENTS, len(text.tokens) // _LEARNING_TOKENS) + 1
    some = text.take_documents(usable[::step]) if step > 1 else text
    subjects, vectors = Subjects.fit_transform(some)
    # A longer text of the sample says more about its subject.
    centre = np.sqrt(sample.document_lengths()) @ subjects.transform(sample)
    return (subjects.transform(text) if step > 1 else vectors) @ unit_rows(centre[None])[0]


def _choose(pool: _Pool, sample: Corpus, budget: int) -> NDArray[np.int64]:
    """Gains only fall as the selection grows, so a document's last gain bounds its next."""
    vectorizer, vector = Vectorizer.fit_transform(sample.as_one_document(), _NGRAMS)
    weights = np.zeros(len(vectorizer))
    weights[vector.rows.indices] = vector.rows.values
    counts, tokens = vectorizer.transform(pool.text).rows, pool.text.document_lengths()
    costs: NDArray[np.float64] = np.exp(-_SUBJECT_WEIGHT * _nearness(pool.text, sample)) * (
        tokens + _COST_TOKENS
    )
    bounds = np.where(tokens > 0, np.inf, 0)
    held = np.full(len(weights), _PRIOR)
    chosen, count, threshold = np.empty(len(bounds), np.int64), 0, np.inf
    while threshold > 0:
        runtime.checkpoint()
        taken, budget = _take_above(
            threshold, budget, counts, pool.words, costs, weights, held, bounds, chosen[count:]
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
    costs: NDArray[np.float64],
    weights: NDArray[np.float64],
    held: NDArray[np.float64],
    bounds: NDArray[np.float64],
    chosen: NDArray[np.int64],
) -> tuple[int, int]:
    """Take each document that gains `threshold` for its cost. Writes the last three arrays.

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
        bounds[document] = gain / costs[document]
        if bounds[document] >= threshold:
            for i in range(len(ngrams)):
                held[ngrams[i]] += times[i]
            bounds[document], chosen[taken] = 0, document
            budget -= words[document]
            taken += 1
    return taken, budget
