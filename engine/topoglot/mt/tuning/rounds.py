"""One step of the outer loop: from the candidates so far to the weights to decode with next."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from topoglot.evaluate.bleu import LENGTH, REFERENCE_LENGTH, bleu
from topoglot.mt.tuning.history import History, Round
from topoglot.mt.tuning.mert import mert
from topoglot.mt.tuning.mira import mira
from topoglot.mt.tuning.pool import Pool, Weights, n_sentences, sentence_range, unit
from topoglot.mt.tuning.risk import minimise_risk
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.runtime import parallel_map

# Penalties pull the weights towards a point. Their unit is log BLEU per squared distance.
_TRUST = 0.03  # This pulls towards the last round's weights, near which the pool is representative.
# This pulls towards the first weights. It is divided by the root of the number of sentences.
_PRIOR = 0.85
# This pulls a document's own weights towards the shared ones, and is divided likewise.
_DOCUMENT_PRIOR = 3.5
_SHARED_ROUNDS = 3  # Documents get their own weights once the shared ones are roughly right.
_SETTLED = 0.02  # Tuning ends when no weights move further than this.
_SETBACK = 0.5  # It goes back to an earlier round that was this much BLEU better than the last.


def begin(weights: Weights, per_document: bool = False) -> History:
    """With `per_document`, each document also gets weights of its own."""
    return History(rounds=[Round(shared=unit(weights).tolist(), own=[])], per_document=per_document)


def advance(
    history: History,
    achieved: NDArray[np.int64],
    pool: Pool,
    document_sizes: Sequence[int],
    settings: TuningSettings,
) -> History:
    """Record the BLEU statistics that the current weights `achieved`, and choose the next ones."""
    ratio = float(achieved[LENGTH] / max(1, achieved[REFERENCE_LENGTH]))
    last = replace(history.current, bleu=float(bleu(achieved)), length_ratio=ratio)
    decoded = [*history.rounds[:-1], last]
    # Candidates found with the documents' own weights would mislead the shared ones.
    shared = np.array(last.shared) if last.own else _shared_weights(decoded, pool, settings)
    documents = list(enumerate(pairwise(accumulate(document_sizes, initial=0))))

    def own_weights(document: tuple[int, tuple[int, int]]) -> list[float]:
        index, (start, stop) = document
        current = np.array(last.own[index]) if last.own else shared
        part = sentence_range(pool, start, stop)
        return _within_trust(part, current, shared, _DOCUMENT_PRIOR).tolist()

    separate = history.per_document and len(documents) > 1
    due = separate and len(decoded) >= min(_SHARED_ROUNDS, settings.rounds)
    following = Round(
        shared=shared.tolist(), own=parallel_map(own_weights, documents) if due else []
    )
    moves = [math.dist(following.weights(i), last.weights(i)) for i, _ in documents]
    settled = max(moves) < _SETTLED and len(decoded) > _SHARED_ROUNDS
    finished = settled or len(decoded) >= settings.rounds
    best = max(decoded, key=lambda entry: entry.bleu or 0)
    if finished and (best.bleu or 0) > (last.bleu or 0) + _SETBACK:
        following = best
    return replace(history, rounds=[*decoded, following], finished=finished)


def _shared_weights(decoded: list[Round], pool: Pool, settings: TuningSettings) -> Weights:
    current = np.array(decoded[-1].shared)
    if settings.optimizer == "risk":
        found, damping = _within_trust(pool, current, np.array(decoded[0].shared), _PRIOR), 1.0
    else:
        optimiser = mira if settings.optimizer == "mira" else mert
        found = optimiser(pool, current, np.random.default_rng([settings.seed, len(decoded)]))
        damping = min(0.7, 3 / len(decoded))  # Late steps average the noise away.
    if len(decoded) == 1:  # One list per sentence understates how far the length will swing.
        damping = 0.5
    return unit(current + damping * (found - current))


def _within_trust(pool: Pool, current: Weights, prior: Weights, strength: float) -> Weights:
    pull = strength / math.sqrt(n_sentences(pool))
    centre = (pull * prior + _TRUST * current) / (pull + _TRUST)
    return minimise_risk(pool, current, centre, pull + _TRUST)
