"""Finds where a text changes its subject."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.routing import Evidence

_PENALTY = 7.0  # The log likelihood, in nats, that one more passage must gain.
# Neighbouring passages are joined unless their mixture weights are this far apart, since a long
# passage gains the penalty from a slight change.
_LEAST_DISTANCE = 0.1
_MIN_TOKENS = 40  # No cut is considered in less evidence than this.
_MAX_PLACES = 300  # Cuts are sought among this many places, then moved to the best line nearby.
_FLOOR = 1e-30


def find_passages(evidence: Evidence, line_offsets: NDArray[np.int64]) -> list[int]:
    """Return the first line of each passage, and then the number of lines.

    Every token is shared out among the models by its probability under each. A passage gains by how
    concentrated its shares are, which is one EM step's lower bound on the gain in likelihood from
    a mixture of its own. Dynamic programming finds the best cuts.
    """
    n_lines = len(line_offsets) - 1
    if len(evidence.probabilities) < _MIN_TOKENS or n_lines < 2:
        return [0, n_lines]
    rows = evidence.probabilities[:, :-1] + np.float32(_FLOOR)
    rows /= rows.sum(axis=1, keepdims=True)
    starts = evidence.offsets[line_offsets]
    filled = np.flatnonzero(np.diff(starts))
    shares = np.zeros((n_lines + 1, rows.shape[1]))
    shares[filled + 1] = np.add.reduceat(rows, starts[filled])
    before = shares.cumsum(axis=0)

    step = -(-n_lines // _MAX_PLACES)
    cuts = _best_cuts(before, [*range(0, n_lines, step), n_lines])
    for i in range(1, len(cuts) - 1):
        near = np.arange(max(cuts[i - 1] + 1, cuts[i] - step), min(cuts[i + 1], cuts[i] + step + 1))
        gains = _gain(before[near] - before[cuts[i - 1]]) + _gain(
            before[cuts[i + 1]] - before[near]
        )
        cuts[i] = int(near[gains.argmax()])
    return _without_slight(cuts, before)


def _without_slight(cuts: list[int], before: NDArray[np.float64]) -> list[int]:
    """Join the nearest neighbours, by Hellinger distance, until all are far enough apart."""
    while len(cuts) > 2:
        shares = np.diff(before[cuts], axis=0) + 1e-9
        roots = np.sqrt(shares / shares.sum(axis=1, keepdims=True))
        distances = np.linalg.norm(np.diff(roots, axis=0), axis=1) / np.sqrt(2)
        if distances.min() >= _LEAST_DISTANCE:
            break
        del cuts[1 + int(distances.argmin())]
    return cuts


def _gain(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row, Σ s · log(s / Σ s)."""
    shares = shares + 1e-9
    totals = shares.sum(axis=1)
    return (shares * np.log(shares)).sum(axis=1) - totals * np.log(totals)


def _best_cuts(before: NDArray[np.float64], places: Sequence[int]) -> list[int]:
    before = before[list(places)]
    best, previous = np.zeros(len(places)), [0] * len(places)
    for stop in range(1, len(places)):
        scores = best[:stop] + _gain(before[stop] - before[:stop]) - _PENALTY
        previous[stop] = int(scores.argmax())
        best[stop] = scores[previous[stop]]
    chosen = [len(places) - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    return [places[index] for index in reversed(chosen)]
