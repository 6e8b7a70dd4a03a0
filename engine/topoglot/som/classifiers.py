"""Labelling documents with a map that was trained on labelled ones."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse, special

from topoglot import runtime
from topoglot.som.grid import Grid
from topoglot.som.training import Map
from topoglot.vectors.samples import Sparse, SparseSamples, gram_of_rows, group_sums

Labels = NDArray[np.bool_]  # (documents, labels)
# (documents, labels): the estimated chance that a given label is right, and 0 for the others.
Confidences = NDArray[np.float32]

_BLOCK = 1024
_MAX_PROTOTYPES = 3000
# These three were chosen on the last quarter of Reuters' training documents.
_PENALTY = 0.3
_ROUNDS = 10
_THRESHOLD = 0.4
_CALIBRATION = np.array([-1, 8, -8], np.float32)
_CALIBRATION_PENALTY = 0.05
# Confidences are learnt by training again on at most this many documents, with every fifth unseen.
_CALIBRATION_DOCUMENTS, _FOLDS = 10_000, 5


@dataclass(frozen=True, eq=False)
class VoteClassifier:
    """Gives a document the majority label of its nearest unit that has documents (Bungum 2021).

    If training documents can have several labels, or none, each label is a vote of its own. The
    confidence is the label's share of the votes, with one more for it and one against.
    """

    map_: Map
    confidences: Confidences  # There is a row for each unit that has documents.

    @classmethod
    def fit(cls, map_: Map, labels: Labels) -> "VoteClassifier":
        _, groups, sizes = np.unique(map_.units, return_inverse=True, return_counts=True)
        votes = np.zeros((len(sizes), labels.shape[1]), np.int64)
        np.add.at(votes, groups, labels)
        winners = _top(votes) if (labels.sum(axis=1) == 1).all() else 2 * votes > sizes[:, None]
        return cls(map_, (winners * (votes + 1) / (sizes[:, None] + 2)).astype(np.float32))

    def predict(self, samples: SparseSamples) -> Confidences:
        units = np.unique(self.map_.units)

        def nearest(run: tuple[int, int]) -> NDArray[np.int64]:
            return self.map_.codebook.distances(samples, *run)[:, units].argmin(axis=1)

        runs = runtime.split_range(len(samples), len(samples) // 256 + 1)
        return self.confidences[np.concatenate(runtime.parallel_map(nearest, runs))]


@dataclass(frozen=True, eq=False)
class PrototypeClassifier:
    """Every part of the map votes, with weights that are learned.

    A prototype is the direction of the documents that share a unit and their labels. A label's
    score is a weighted sum of a document's dot products with all prototypes, which makes it linear
    in the document. The weights minimise the squared hinge loss of a support vector machine.
    The confidence in a label is a logistic function of its score and of its best rival's.
    """

    weights: NDArray[np.float32]  # (features, labels)
    biases: NDArray[np.float32]  # (labels,)
    fewest: int  # These are the fewest and the most labels that a training document has.
    most: int
    calibration: NDArray[np.float32]  # (3,), the weights of that function

    @classmethod
    def fit(cls, map_: Map, samples: SparseSamples, labels: Labels) -> "PrototypeClassifier":
        model = cls._fit_scores(map_.grid, map_.units, samples, labels)
        sample = np.random.default_rng(0).permutation(len(samples))[:_CALIBRATION_DOCUMENTS]
        unseen, seen = map(np.sort, np.split(sample, [len(sample) // _FOLDS]))
        if not len(unseen):
            return model
        rows = samples.block(0, len(samples))
        fewer = SparseSamples(Sparse.of(rows[seen]), samples.n_features)
        trial = cls._fit_scores(map_.grid, map_.units[seen], fewer, labels[seen])
        return replace(model, calibration=trial._calibrate(rows[unseen], labels[unseen]))

    @classmethod
    def _fit_scores(
        cls, grid: Grid, units: NDArray[np.int32], samples: SparseSamples, labels: Labels
    ) -> "PrototypeClassifier":
        prototypes = _prototypes(grid, units, samples, labels)
        # Adding one to every dot product gives the bias.
        system = _PENALTY * (gram_of_rows(prototypes) + 1.0).astype(np.float64)
        by_feature = prototypes.T.tocsr()
        for _, block in _blocks(samples):
            dots = (block @ by_feature).toarray().astype(np.float64) + 1
            system += dots.T @ dots
        system[np.diag_indices_from(system)] += 1e-3 + 1e-9 * system.diagonal().max()
        factor = linalg.cho_factor(system, overwrite_a=True)

        counts, model = labels.sum(axis=1), None
        for _ in range(_ROUNDS + 1):
            # Each round solves least squares, where a score past its margin is its own target.
            sums, totals = np.zeros((samples.n_features, labels.shape[1]), np.float32), 0.0
            for run, block in _blocks(samples):
                targets = labels[run].astype(np.float32)
                if model is not None:
                    scores = model.scores(block)
                    targets = np.where(labels[run], np.maximum(scores, 1), np.minimum(scores, 0))
                used = np.unique(block.indices)
                sums[used] += block[:, used].T @ targets
                totals = totals + targets.sum(axis=0)
            shares = linalg.cho_solve(factor, prototypes @ sums + totals)
            weights, biases = by_feature @ shares.astype(np.float32), shares.sum(axis=0)
            fewest, most = int(counts.min()), int(counts.max())
            model = cls(weights, biases.astype(np.float32), fewest, most, _CALIBRATION)
        assert model is not None
        return model

    def scores(self, rows: sparse.csr_array) -> NDArray[np.float32]:
        return rows @ self.weights + self.biases

    def predict(self, samples: SparseSamples) -> Confidences:
        found = np.zeros((len(samples), len(self.biases)), np.float32)
        for run, block in _blocks(samples):
            chosen, evidence = self._choose(block)
            found[run][chosen] = np.maximum(special.expit(evidence @ self.calibration), 1e-4)
        return found

    def _choose(self, rows: sparse.csr_array) -> tuple[Labels, NDArray[np.float32]]:
        """Return the labels, and for each: 1, its score, and the best score of a label left out."""
        scores = self.scores(rows)
        passed, top = scores > _THRESHOLD, _top(scores)
        passed &= top | (self.most > 1)
        chosen = passed | (top & (self.fewest > 0))
        rivals = scores.max(axis=1, where=~chosen, initial=0)[np.nonzero(chosen)[0]]
        return chosen, np.stack([np.ones_like(rivals), scores[chosen], rivals], axis=1)

    def _calibrate(self, rows: sparse.csr_array, labels: Labels) -> NDArray[np.float32]:
        """Fit the logistic regression on unseen documents. With few, it stays near its default."""
        chosen, evidence = self._choose(rows)
        right, weights = labels[chosen], _CALIBRATION.astype(np.float64)
        signs = np.where(right, 1, -1)

        def loss(weights: NDArray[np.float64]) -> float:
            prior = 0.5 * _CALIBRATION_PENALTY * np.square(weights - _CALIBRATION).sum()
            return float(prior - special.log_expit(signs * (evidence @ weights)).sum())

        return optimize.minimize(loss, weights).x.astype(np.float32)


def f1_scores(
    truth: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> tuple[float, float]:
    """Micro and macro F1 of each document's labels, over those that either side uses."""
    claims = Counter(chain(*truth, *predicted))
    hits = Counter(name for a, b in zip(truth, predicted, strict=True) for name in {*a} & {*b})
    macro = sum(2 * hits[name] / count for name, count in claims.items()) / len(claims)
    return 2 * hits.total() / claims.total(), macro


def _prototypes(
    grid: Grid, units: NDArray[np.int32], samples: SparseSamples, labels: Labels
) -> sparse.csr_array:
    """If there are too many, ever larger squares of units count as one; then the rarest go."""
    label_sets = np.unique(np.packbits(labels, axis=1), axis=0, return_inverse=True)[1]
    rows, columns = np.divmod(units.astype(np.int64), grid.columns)
    for side in range(1, max(grid.rows, grid.columns) + 1):
        cells = rows // side * grid.columns + columns // side
        _, groups, sizes = np.unique(cells * len(labels) + label_sets, False, True, True)
        if len(sizes) <= _MAX_PROTOTYPES:
            break
    kept = np.argsort(-sizes, kind="stable")[:_MAX_PROTOTYPES]
    sums = group_sums(samples, groups, len(sizes))[kept]
    lengths = np.sqrt(sums.power(2).sum(axis=1))
    sums.data /= np.repeat(lengths, np.diff(sums.indptr))
    return sums


def _blocks(samples: SparseSamples) -> Iterator[tuple[slice, sparse.csr_array]]:
    for start in range(0, len(samples), _BLOCK):
        runtime.checkpoint()
        stop = min(start + _BLOCK, len(samples))
        yield slice(start, stop), samples.block(start, stop)
        samples.release()


def _top(scores: NDArray[np.number]) -> Labels:
    return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
