"""Short dense vectors that say what a document is about, learnt from the documents themselves.

Plain latent semantic analysis spends its dimensions on the common words of a style. Here a term
counts the more, the more it recurs within documents, and each term's column is damped by its sum,
as in regularised correspondence analysis. The main axes then follow subjects.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.errors import InputError
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats, main_axes, project, unit_rows, widened
from topoglot.vectors.samples import Sparse, SparseSamples
from topoglot.vectors.settings import VectorSettings
from topoglot.vectors.vectorizer import Vectorizer

FORMAT = arrayfile.Format("space of subjects", 1)
DEFAULT_TERMS = VectorSettings(max_share=0.5, max_terms=1 << 16)

_MOST_DIMENSIONS, _FEWEST_DIMENSIONS = 80, 16
_DOCUMENTS_PER_DIMENSION = 8
_COUNT_CAP = 5  # Further occurrences in one document say no more about a term's burstiness.
_BURSTINESS_POWER = 0.3
_DAMPING = 4  # So many median column sums are added to each, which keeps rare terms in check.
_LENGTH_POWER = 0.25  # Longer documents have more say in the axes.

_STYLE_TOKENS = VectorSettings(
    weighting="root-counts", min_documents=1, max_terms=300, words_only=False
)
_STYLE_DIMENSIONS = 16
_STYLE_DOCUMENTS = 200  # With fewer, it cannot be told how far style follows the subject.
# As the share of style that subjects explain rises over this range, style's weight rises from 0.
_EXPLAINED = 0.42, 0.6
_STYLE_WEIGHT = 0.7

_HALF_ONE = np.float16(1).view(np.uint16)


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from term weights to a few dimensions."""

    vectorizer: Vectorizer
    table: NDArray[np.float16]  # (features, dimensions)
    centre: Floats  # (dimensions,)

    @classmethod
    def learn(
        cls, vectorizer: Vectorizer, rows: Sparse, table: Floats
    ) -> tuple["Projection", Floats]:
        """Return the projection by `table` that centres `rows`, and their vectors."""
        rounded = (table / np.abs(table).max()).astype(np.float16)
        raw = unit_rows(project(rows, rounded.astype(np.float32)))
        # The extra document keeps a lone one away from the centre, which stands for no evidence.
        centre = raw.sum(axis=0, dtype=np.float64) / (raw.any(axis=1).sum() + 1)
        made = cls(vectorizer, rounded, centre.astype(np.float32))
        return made, made._centred(raw)

    def transform(self, corpus: Corpus) -> Floats:
        """Return a row of length one for each document, or of zeros if it has no term."""
        rows = self.vectorizer.transform(corpus).rows
        return self._centred(unit_rows(project(rows, self._wide_table)))

    def keeping(self, features: NDArray[np.bool_]) -> "Projection":
        """Return the projection without any trace of the other features' terms."""
        return Projection(self.vectorizer.keeping(features), self.table[features], self.centre)

    def to_stored(self) -> tuple[arrayfile.Arrays, dict[str, Any]]:
        arrays, settings = self.vectorizer.to_stored()
        return arrays | {"table": self.table, "centre": self.centre}, settings

    @classmethod
    def from_stored(cls, arrays: Mapping[str, NDArray[Any]], meta: Any) -> "Projection":
        made = cls(
            Vectorizer.from_stored(arrays, meta), arrays["table"], centre := arrays["centre"]
        )
        arrayfile.require_array(centre, np.float32, (None,))
        arrayfile.require_array(made.table, np.float16, (len(made.vectorizer), len(centre)))
        arrayfile.require(np.abs(centre).max(initial=0) <= 1)
        # Without its sign, a half-precision number is ordered as its bits are.
        arrayfile.require((made.table.view(np.uint16) & 0x7FFF).max(initial=0) <= _HALF_ONE)
        return made

    @cached_property
    def _wide_table(self) -> Floats:
        return widened(self.table)

    def _centred(self, raw: Floats) -> Floats:
        return unit_rows(raw - self.centre) * raw.any(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Turns documents into vectors whose cosines say how near their subjects are.

    Web pages on one subject come in every style, so style would only mislead. In a crawl that joins
    distinct collections, such as laws, novels and manuals, it tells them apart. The use of the
    commonest tokens therefore counts only where the subjects explain most of it.
    """

    projections: tuple[Projection, ...]  # The first is of subjects, and a second is of style.
    style_weight: float = 0.0

    @classmethod
    def fit_transform(
        cls, corpus: Corpus, settings: VectorSettings = DEFAULT_TERMS, seed: int = 0
    ) -> tuple["Subjects", Floats]:
        """Learn from the documents of `corpus`, and return their vectors too.

        Args:
            corpus: The documents. Some tens of thousands are enough.
            settings: Which terms count. If its limits leave none, they are lifted.
            seed: The seed of the randomised SVD.

        Raises:
            InputError: No document has a term.
        """
        subject, vectors = _learn_subjects(corpus, settings, seed)
        if len(vectors) < _STYLE_DOCUMENTS or settings.terms is not None:
            return cls((subject,)), vectors
        style, styles = _learn_style(corpus, settings)
        explained = _explained_share(styles, vectors)
        if not (weight := float(np.interp(explained, _EXPLAINED, (0, _STYLE_WEIGHT)))):
            return cls((subject,)), vectors
        made = cls((subject, style), weight)
        return made, made._joined(vectors, styles)

    @property
    def vectorizer(self) -> Vectorizer:
        """The terms that tell subjects apart."""
        return self.projections[0].vectorizer

    @property
    def n_dimensions(self) -> int:
        return sum(len(projection.centre) for projection in self.projections)

    def transform(self, corpus: Corpus) -> Floats:
        """Return a row of length one for each document, or of zeros if it has no known term.

        The corpus may have any vocabulary. A row does not depend on the other documents.
        """
        vectors, *styles = (projection.transform(corpus) for projection in self.projections)
        return self._joined(vectors, styles[0]) if styles else vectors

    def to_stored(self) -> tuple[arrayfile.Arrays, dict[str, Any]]:
        arrays: arrayfile.Arrays = {}
        settings = []
        for index, projection in enumerate(self.projections):
            own, meta = projection.to_stored()
            arrays |= arrayfile.nested(str(index), own)
            settings.append(meta)
        return arrays, {"settings": settings, "style_weight": self.style_weight}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, NDArray[Any]], meta: Any) -> "Subjects":
        projections = tuple(
            Projection.from_stored(arrayfile.section(str(index), arrays), settings)
            for index, settings in enumerate(meta["settings"])
        )
        arrayfile.require(len(projections) in (1, 2) and 0 <= meta["style_weight"] <= 1)
        return cls(projections, meta["style_weight"])

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, *self.to_stored())

    @classmethod
    def load(cls, path: Path) -> "Subjects":
        arrays, meta, _ = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            return cls.from_stored(arrays, meta)

    def _joined(self, vectors: Floats, styles: Floats) -> Floats:
        known = vectors.any(axis=1, keepdims=True)
        return unit_rows(np.hstack([vectors, np.float32(self.style_weight) * styles * known]))


def _learn_subjects(
    corpus: Corpus, settings: VectorSettings, seed: int
) -> tuple[Projection, Floats]:
    counter, counts = _count_terms(corpus, settings)
    settings = replace(counter.settings, weighting=settings.weighting)
    vectorizer = Vectorizer(counter.terms, settings, counter.nodes)
    rows, sizes = vectorizer.weighted(counts), np.diff(counts.offsets)
    matrix = rows.to_scipy(len(vectorizer))
    squares = rows._replace(values=np.square(rows.values)).to_scipy(len(vectorizer))

    def row_scales(weights: Floats) -> Floats:
        """Return what gives each row length one, once the columns have these weights."""
        return 1 / np.sqrt(np.maximum(squares @ np.square(weights), 1e-30))

    weights = _burstiness(counts, vectorizer.frequencies) ** _BURSTINESS_POWER
    idf = np.log((len(sizes) + 1) / np.maximum(vectorizer.frequencies, 1)).astype(np.float32)
    weights *= idf / (1 + idf)  # The vectorizer's idf has a floor of one, which is undone here.
    sums = (row_scales(weights) @ matrix) * weights
    weights /= np.sqrt(sums + _DAMPING * np.median(sums[sums > 0]))
    scales = np.repeat(row_scales(weights) * (sizes + 1).astype("f4") ** _LENGTH_POWER, sizes)
    scaled = rows._replace(values=rows.values * weights[rows.indices] * scales)
    count = np.clip(len(sizes) // _DOCUMENTS_PER_DIMENSION, _FEWEST_DIMENSIONS, _MOST_DIMENSIONS)
    axes = main_axes(SparseSamples(scaled, len(vectorizer)), int(count), seed)
    return Projection.learn(vectorizer, rows, axes * weights[:, None])


def _count_terms(corpus: Corpus, settings: VectorSettings) -> tuple[Vectorizer, Sparse]:
    counting = replace(settings, weighting="counts", normalize=False)
    lifted = replace(counting, min_documents=1, max_share=1.0, words_only=False)
    for attempt in (counting, lifted):
        counter, counts = Vectorizer.fit_transform(corpus, attempt)
        if len(counts.rows.values):
            return counter.keeping(np.ones(len(counter), bool)), counts.rows
    raise InputError("no document has any of the terms", "check --vocabulary and --stop-words")


def _burstiness(counts: Sparse, frequencies: NDArray[np.int64]) -> Floats:
    """Return each term's residual idf: how many fewer documents have it than chance would give.

    The measure is from Church and Gale (1995).
    """
    n_documents = len(counts.offsets) - 1
    totals = np.bincount(counts.indices, np.minimum(counts.values, _COUNT_CAP), len(frequencies))
    by_chance = -n_documents * np.expm1(-np.maximum(totals, 1) / n_documents)
    return np.maximum(np.log(by_chance / np.maximum(frequencies, 1)), 0.01).astype(np.float32)


def _learn_style(corpus: Corpus, settings: VectorSettings) -> tuple[Projection, Floats]:
    """Learn the principal components of the use of the commonest tokens, punctuation included."""
    tokens = replace(_STYLE_TOKENS, stop_words=settings.stop_words)
    vectorizer, samples = Vectorizer.fit_transform(corpus, tokens)
    dense = samples.block(0, len(samples)).toarray()
    mean = dense.mean(axis=0)
    dense -= mean
    axes = np.linalg.eigh((dense.T @ dense).astype(np.float64))[1][:, ::-1][:, :_STYLE_DIMENSIONS]
    # With the mean as one more axis, scaling a projected row to length one hardly changes it.
    rest = mean - axes @ (mean @ axes)
    table = np.column_stack([axes, unit_rows(rest[None])[0]]).astype(np.float32)
    return Projection.learn(vectorizer.keeping(np.ones(len(mean), bool)), samples.rows, table)


def _explained_share(targets: Floats, predictors: Floats) -> float:
    """Return the adjusted R² of a linear regression."""
    n_rows, n_predictors = predictors.shape
    cross = (predictors.T @ targets).astype(np.float64)
    gram = predictors.T @ predictors + 1e-3 * np.eye(n_predictors)
    explained = (np.linalg.solve(gram, cross) * cross).sum()
    left = 1 - explained / max(np.square(targets).sum(dtype=np.float64), 1e-30)
    return float(1 - left * n_rows / (n_rows - n_predictors))
