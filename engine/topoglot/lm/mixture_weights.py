"""Fit the weights of a linear mixture to one document."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.jit import kernel

PRIOR_TOKENS = 5.0  # The prior counts as much as this many tokens of evidence.
_MAX_TOKENS = 50_000  # Longer documents are sampled evenly; more tokens barely move the weights.
_MAX_ITERATIONS = 200
_TOLERANCE = 1e-4  # On the largest change of a weight in one iteration.
_MIN_WEIGHT = 1e-3  # Smaller weights become 0, so that users of the mixture can skip their models.
# A model whose weight falls below this is left out from then on. That saves its time, and keeps
# products clear of denormal numbers, which are a hundred times slower.
_NEGLIGIBLE = 1e-6
_FLOOR = 1e-30
_BLOCK_TOKENS = 64


def fit_weights(
    probabilities: ArrayLike, total: int | None = None, prior_tokens: float = PRIOR_TOKENS
) -> NDArray[np.float64]:
    """Return the most probable mixture weights, given each token's probability under each model.

    `probabilities` is (n_tokens, n_models). The weights shrink towards the model in column `total`,
    as if `prior_tokens` more tokens had come from it, so a short document stays close to that model
    and an empty one gets it alone. Without `total` this is plain maximum likelihood.
    """
    table = _by_model(probabilities)
    n_models, n_tokens = table.shape
    prior = np.zeros(n_models)
    if total is not None:
        prior[total] = max(prior_tokens, _FLOOR)
    weights = np.full(n_models, 1 / n_models)
    if n_tokens == 0:
        return prior / prior.sum() if prior.any() else weights
    _expectation_maximisation(table, prior, weights, np.empty(n_tokens, np.float32))
    weights[(weights < min(_MIN_WEIGHT, weights.max())) & (prior == 0)] = 0
    return weights / weights.sum()


def nearest_model(probabilities: ArrayLike, total: int | None = None) -> int:
    """The column with the lowest perplexity. Column `total` wins only if there is no evidence."""
    table = _by_model(probabilities)
    likelihoods = np.log(table).sum(axis=1, dtype=np.float64)
    if total is not None:
        likelihoods[total] = -np.inf if table.size else np.inf
    return int(likelihoods.argmax())


def perplexity(probabilities: ArrayLike, weights: ArrayLike) -> float:
    """The perplexity of the tokens under the mixture; NaN if there are none."""
    mixed = np.einsum("tm,m->t", np.asarray(probabilities), np.asarray(weights, np.float64))
    return float(np.exp(-np.log(np.maximum(mixed, _FLOOR)).mean())) if len(mixed) else np.nan


def _by_model(probabilities: ArrayLike) -> NDArray[np.float32]:
    table = np.asarray(probabilities, dtype=np.float32)
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(f"probabilities has shape {table.shape}; expected (n_tokens, n_models)")
    if len(table) > _MAX_TOKENS:
        table = table[np.arange(_MAX_TOKENS) * len(table) // _MAX_TOKENS]
    by_model = np.empty(table.shape[::-1], np.float32)
    _transpose(np.require(table, requirements=["C", "W"]), by_model)
    return by_model


@kernel
def _transpose(table: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    """Also raise each value to the floor. A block of tokens stays in the cache for all models."""
    for start in range(0, len(table), _BLOCK_TOKENS):
        block = table[start : start + _BLOCK_TOKENS]
        for model in range(len(out)):
            row = out[model, start:]
            for token in range(len(block)):
                row[token] = max(block[token, model], np.float32(_FLOOR))


def _expectation_maximisation(
    table: NDArray[np.float32],
    prior: NDArray[np.float64],
    weights: NDArray[np.float64],
    scratch: NDArray[np.float32],
) -> None:
    """Improve `weights` in place. `table` is (n_models, n_tokens), so the loops are long."""
    n_models, n_tokens = table.shape
    mass = float(n_tokens)
    for model in range(n_models):
        mass += prior[model]
    for _ in range(_MAX_ITERATIONS):
        for token in range(n_tokens):
            scratch[token] = 0
        for model in range(n_models):
            weight, row = np.float32(weights[model]), table[model]
            for token in range(n_tokens if weight else 0):
                scratch[token] += weight * row[token]
        for token in range(n_tokens):
            scratch[token] = np.float32(1) / scratch[token]
        change = 0.0
        for model in range(n_models):
            share, row = np.float32(0), table[model]
            for token in range(n_tokens if weights[model] else 0):
                share += row[token] * scratch[token]
            updated = (weights[model] * share + prior[model]) / mass
            updated *= updated >= _NEGLIGIBLE
            change = max(change, abs(updated - weights[model]))
            weights[model] = updated
        if change < _TOLERANCE:
            break


# Reassociation lets the sum over tokens use vector instructions.
_expectation_maximisation = kernel(_expectation_maximisation, fastmath={"reassoc", "contract"})
