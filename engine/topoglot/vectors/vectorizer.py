"""Documents as sparse vectors of term weights, computed from token ids."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.kernels.ranks import cut
from topoglot.text.corpus import Corpus
from topoglot.vectors.samples import Sparse, SparseSamples
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.terms import NgramCounts, Terms, Walk

FORMAT = arrayfile.Format("vectorizer", 1)
_PIECE_TOKENS = 1 << 21


class Vectorizer:
    """The weights are those of scikit-learn's `TfidfVectorizer`, with its smoothed idf."""

    def __init__(
        self, terms: Terms, settings: VectorSettings, nodes: NDArray[np.int64] | None = None
    ) -> None:
        """The features are the given `nodes` of `terms`, or else those that `settings` choose."""
        self.terms, self.settings = terms, settings
        self.nodes = _choose_features(terms, settings) if nodes is None else nodes
        self.frequencies = terms.frequencies[self.nodes]
        self._idf = np.ones(len(self.nodes), np.float32)
        if settings.weighting.endswith("idf"):
            self._idf += np.log((1 + terms.n_documents) / (1 + self.frequencies))
        # Absent nodes, at index 0, and unused ones count as one more feature, which is dropped.
        self._feature_of_node = np.full(len(terms.frequencies) + 1, len(self.nodes), np.uint32)
        self._feature_of_node[self.nodes + 1] = np.arange(len(self.nodes))

    @classmethod
    def fit_transform(
        cls, corpus: Corpus, settings: VectorSettings
    ) -> tuple["Vectorizer", SparseSamples]:
        """Choose the features from the documents of `corpus`, and return their vectors too."""
        pieces = _pieces(corpus)
        counts = [part.frequencies for part in runtime.parallel_map(Terms.count_words, pieces)]
        words = Terms(corpus.vocabulary, corpus.n_documents, np.sum(counts, axis=0))
        terms = Terms.of_words([words], settings)
        walks = Walk.of_each(terms, pieces, settings)
        while terms.order < settings.ngrams:
            terms = terms.extended(_count_next(walks, terms), settings)
        vectorizer = cls(terms, settings)
        return vectorizer, vectorizer._weigh_all(walks)

    def transform(self, corpus: Corpus) -> SparseSamples:
        """One row per document of `corpus`, which may have any vocabulary."""
        return self._weigh_all(Walk.of_each(self.terms, _pieces(corpus), self.settings))

    def weighted(self, counts: Sparse) -> Sparse:
        """Turn rows of counts into this vectorizer's weights, without scaling the rows."""
        by_count = self._weights_of_counts(int(counts.values.max(initial=0)))
        values = by_count[counts.values.astype(np.int32)] * self._idf[counts.indices]
        return counts._replace(values=values)

    def normalized(self) -> "Vectorizer":
        """Return a vectorizer of the same features whose rows have length one."""
        return Vectorizer(self.terms, replace(self.settings, normalize=True), self.nodes)

    def keeping(self, features: NDArray[np.bool_]) -> "Vectorizer":
        """Return a vectorizer of just these features, which holds no other term's words."""
        terms, nodes = self.terms.only(self.nodes[features])
        return Vectorizer(terms, self.settings, nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def name(self, feature: int) -> str:
        return self.terms.spell(int(self.nodes[feature]))

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, self.terms.to_arrays(), asdict(self.settings))

    @classmethod
    def load(cls, path: Path) -> "Vectorizer":
        stored = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            return cls(Terms.from_arrays(stored.arrays), VectorSettings(**stored.meta))

    def to_stored(self) -> tuple[arrayfile.Arrays, dict[str, Any]]:
        """Return the arrays and the metadata for a file that holds other things too."""
        terms = arrayfile.nested("terms", self.terms.to_arrays())
        return terms | {"nodes": self.nodes}, asdict(self.settings)

    @classmethod
    def from_stored(cls, arrays: Mapping[str, NDArray[Any]], meta: Any) -> "Vectorizer":
        terms, nodes = Terms.from_arrays(arrayfile.section("terms", arrays)), arrays["nodes"]
        arrayfile.require_array(nodes, np.int64, (None,), below=len(terms.frequencies))
        return cls(terms, VectorSettings(**meta), nodes)

    def _weigh_all(self, walks: Sequence[Walk]) -> SparseSamples:
        parts = runtime.parallel_map(self._weigh, walks)
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        indices = np.concatenate([part.indices for part in parts])
        values = np.concatenate([part.values for part in parts])
        return SparseSamples(Sparse(offsets_of(sizes), indices, values), len(self))

    def _weigh(self, walk: Walk) -> Sparse:
        nodes = walk.nodes(self.terms)
        room = np.count_nonzero(nodes >= 0) + 2
        rows = Sparse(np.zeros_like(walk.offsets), np.empty(room, "u4"), np.empty(room, "f4"))
        by_count = self._weights_of_counts(np.diff(walk.offsets).max(initial=0))
        weights = by_count, self._idf, self.settings.normalize
        counts = np.zeros(len(self) + 1, np.uint32)
        _weigh_rows(nodes, walk.offsets, self._feature_of_node, *weights, counts, rows)
        end = rows.offsets[-1]
        return Sparse(rows.offsets, rows.indices[:end], rows.values[:end])

    def _weights_of_counts(self, largest: int) -> NDArray[np.float32]:
        by_count = np.arange(largest + 1, dtype=np.float32)
        if self.settings.weighting == "log-tf-idf":
            by_count[1:] = 1 + np.log(by_count[1:])
        elif self.settings.weighting == "root-counts":
            by_count = np.sqrt(by_count)
        elif self.settings.weighting == "presence":
            by_count[1:] = 1
        return by_count


def _count_next(walks: Sequence[Walk], terms: Terms) -> list[NgramCounts]:
    return runtime.parallel_map(lambda walk: walk.count_next(terms), walks)


def _choose_features(terms: Terms, settings: VectorSettings) -> NDArray[np.int64]:
    if settings.terms is not None:
        return terms.nodes_of(settings.terms).astype(np.int64)
    frequencies, most = terms.frequencies, settings.max_share * terms.n_documents
    nodes = np.flatnonzero((frequencies >= settings.min_documents) & (frequencies <= most))
    if settings.max_terms is not None and len(nodes) > settings.max_terms:
        nodes = np.sort(nodes[np.argsort(-frequencies[nodes], kind="stable")[: settings.max_terms]])
    return nodes


def _pieces(corpus: Corpus) -> list[Corpus]:
    """Views of runs of documents, each with its tokens as one sentence."""
    offsets = corpus.document_bounds()
    size = len(corpus.tokens)
    parts = max(size // _PIECE_TOKENS, min(runtime.thread_count(), size >> 16))
    bounds = cut(np.diff(offsets), parts) if corpus.n_documents else np.zeros(2, np.int64)
    return [
        Corpus(corpus.vocabulary, corpus.tokens, offsets[a : b + 1], np.arange(b - a + 1))
        for a, b in pairwise(bounds)
    ]


@kernel
def _weigh_rows(
    nodes: NDArray[np.int32],
    offsets: NDArray[np.int64],
    feature_of_node: NDArray[np.uint32],
    by_count: NDArray[np.float32],
    idf: NDArray[np.float32],
    normalize: bool,
    counts: NDArray[np.uint32],
    rows: Sparse,
) -> None:
    """Write `rows`. `counts` is zero before and after, except for the feature that is dropped."""
    end = 0
    for document in range(len(offsets) - 1):
        start, counts[len(idf)] = end, 1
        for order in range(len(nodes)):
            for node in nodes[order][offsets[document] : offsets[document + 1]]:
                rows.indices[np.uint64(end)] = feature = feature_of_node[np.uint32(node + 1)]
                end += counts[feature] == 0
                counts[feature] += 1
        features, values, length = rows.indices[start:end], rows.values[start:end], 0.0
        for i in range(len(features)):
            count = min(int(counts[features[i]]), len(by_count) - 1)
            values[i], counts[features[i]] = by_count[count] * idf[features[i]], 0
            length += np.float64(values[i]) ** 2
        scale = 1 / np.sqrt(length) if normalize else 1.0
        for i in range(len(values)):
            values[i] *= scale
        rows.offsets[document + 1] = end
