"""Labelling documents with a map that was trained on labelled ones."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from topoglot import runtime
from topoglot.som.training import Map
from topoglot.vectors.samples import SparseSamples, gram_of_rows, group_sums

Labels = NDArray[np.bool_]  # (documents, labels)

_BLOCK = 1024
_MAX_PROTOTYPES = 3000
# These three were chosen on the last quarter of Reuters' training documents.
_PENALTY = 0.3
_ROUNDS = 10
_THRESHOLD = 0.4


def classify_by_vote(map_: Map, labels: Labels, samples: SparseSamples) -> Labels:
    """The thesis's rule: a document takes the majority of its nearest unit that has documents.

    If training documents can have several labels, or none, each label is a vote of its own.
    """
    units, groups, sizes = np.unique(map_.units, return_inverse=True, return_counts=True)
    votes = np.zeros((len(units), labels.shape[1]), np.int64)
    np.add.at(votes, groups, labels)
    winners = _top(votes) if (labels.sum(axis=1) == 1).all() else 2 * votes > sizes[:, None]

    def nearest(run: tuple[int, int]) -> NDArray[np.int64]:
        return map_.codebook.distances(samples, *run)[:, units].argmin(axis=1)

    runs = runtime.split_range(len(samples), len(samples) // 256 + 1)
    return winners[np.concatenate(runtime.parallel_map(nearest, runs))]


@dataclass(frozen=True, eq=False)
class PrototypeClassifier:
    """Every part of the map votes, with weights that are learned.

    A prototype is the direction of the documents that share a unit and their labels. A label's
    score is a weighted sum of a document's dot products with all prototypes, which makes it linear
    in the document. The weights minimise the squared hinge loss of a support vector machine.
    """

    weights: NDArray[np.float32]  # (features, labels)
    biases: NDArray[np.float32]  # (labels,)
    fewest: int  # These are the fewest and the most labels that a training document has.
    most: int

    @classmethod
    def fit(cls, map_: Map, samples: SparseSamples, labels: Labels) -> "PrototypeClassifier":
        prototypes = _prototypes(map_, samples, labels)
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
            model = cls(weights, biases.astype(np.float32), int(counts.min()), int(counts.max()))
        assert model is not None
        return model

    def scores(self, rows: sparse.csr_array) -> NDArray[np.float32]:
        return rows @ self.weights + self.biases

    def predict(self, samples: SparseSamples) -> Labels:
        chosen = np.empty((len(samples), len(self.biases)), bool)
        for run, block in _blocks(samples):
            scores = self.scores(block)
            passed, top = scores > _THRESHOLD, _top(scores)
            passed &= top | (self.most > 1)
            chosen[run] = passed | (top & (self.fewest > 0))
        return chosen


def f1_scores(
    truth: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> tuple[float, float]:
    """Micro and macro F1 of each document's labels, over those that either side uses."""
    claims = Counter(chain(*truth, *predicted))
    hits = Counter(name for a, b in zip(truth, predicted, strict=True) for name in {*a} & {*b})
    macro = sum(2 * hits[name] / count for name, count in claims.items()) / len(claims)
    return 2 * hits.total() / claims.total(), macro


def _prototypes(map_: Map, samples: SparseSamples, labels: Labels) -> sparse.csr_array:
    """If there are too many, ever larger squares of units count as one; then the rarest go."""
    label_sets = np.unique(np.packbits(labels, axis=1), axis=0, return_inverse=True)[1]
    rows, columns = np.divmod(map_.units.astype(np.int64), map_.grid.columns)
    for side in range(1, max(map_.grid.rows, map_.grid.columns) + 1):
        cells = rows // side * map_.grid.columns + columns // side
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
