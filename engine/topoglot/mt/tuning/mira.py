"""Batch k-best MIRA (Cherry and Foster 2012)."""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.evaluate.bleu import LENGTH, N_STATISTICS, ORDER, REFERENCE_LENGTH
from topoglot.jit import kernel, subroutine
from topoglot.mt.tuning.pool import Pool, Weights, best_statistics, n_sentences, unit
from topoglot.runtime import checkpoint

_EPOCHS = 30
_MAX_STEP = 0.002  # This is the paper's C, for weight vectors of length 1.
_MEMORY = 0.999  # How much of the background survives each sentence.


def mira(pool: Pool, start: Weights, random: np.random.Generator) -> Weights:
    """Return unit weights: the average over the later epochs.

    A sentence is judged against a background of the model's own recent choices, not the paper's
    hopes. Hopes are longer than what the model outputs, which would hide the brevity penalty.
    """
    weights = unit(start)
    background = best_statistics(pool, weights).astype(np.float64) + 1
    total = np.zeros_like(weights)
    for epoch in range(_EPOCHS):
        checkpoint()
        if epoch == _EPOCHS // 3:
            total[:] = 0
        _epoch(pool, random.permutation(n_sentences(pool)), weights, background, total)
    return unit(total)


@subroutine
def _gain(background: NDArray[np.float64], statistics: NDArray[np.int32]) -> float:
    """The BLEU of the background with one more sentence, scaled by its reference length."""
    precision = 1.0
    for order in range(ORDER):
        matches = background[order] + statistics[order]
        precision *= matches / (background[ORDER + order] + statistics[ORDER + order])
    reference = background[REFERENCE_LENGTH] + statistics[REFERENCE_LENGTH]
    brevity = min(0.0, 1 - reference / (background[LENGTH] + statistics[LENGTH]))
    return math.sqrt(math.sqrt(precision)) * math.exp(brevity) * reference


@kernel
def _epoch(
    pool: Pool,
    sentences: NDArray[np.int64],
    weights: Weights,
    background: NDArray[np.float64],
    total: Weights,
) -> None:
    """Update `weights` and `background` once per sentence, and add each iterate to `total`."""
    memory = min(_MEMORY, 1 - 1 / (len(sentences) + 1))
    for sentence in sentences:
        best = hope = fear = pool.offsets[sentence]
        best_score = hope_score = fear_score = -math.inf
        for row in range(best, pool.offsets[sentence + 1]):
            model, features = 0.0, pool.features[row]
            for feature in range(len(weights)):
                model += weights[feature] * features[feature]
            gain = _gain(background, pool.statistics[row])
            if model > best_score:
                best, best_score = row, model
            if model + gain > hope_score:
                hope, hope_score = row, model + gain
            if model - gain > fear_score:
                fear, fear_score = row, model - gain

        loss = _gain(background, pool.statistics[hope]) - _gain(background, pool.statistics[fear])
        squared = 0.0
        for feature in range(len(weights)):
            difference = pool.features[hope, feature] - pool.features[fear, feature]
            loss -= weights[feature] * difference
            squared += difference * difference
        step = min(_MAX_STEP, loss / squared) if loss > 0 and squared > 0 else 0.0
        for feature in range(len(weights)):
            weights[feature] += step * (pool.features[hope, feature] - pool.features[fear, feature])
            total[feature] += weights[feature]
        for column in range(N_STATISTICS):
            background[column] = memory * background[column] + pool.statistics[best, column] + 1e-3
