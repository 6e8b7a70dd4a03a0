"""The features of the log-linear model and their weights, under the names that Moses gives them.

A feature is a name with one or more values. Feature vectors list the values in the order of the
`Weights` that they were decoded with, so `features @ weights.vector` is the model score.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError

DISTORTION = "Distortion0"  # Minus the summed lengths of the jumps between phrases.
WORD_PENALTY = "WordPenalty0"  # Minus the number of target words.
PHRASE_PENALTY = "PhrasePenalty0"  # The number of phrases.
UNKNOWN_PENALTY = "UnknownWordPenalty0"  # `LOG_FLOOR` per word passed through; never tuned.
REORDERING = "LexicalReordering0"  # Monotone, swap, discontinuous: previous phrase, then next.
DICTIONARY = "Dictionary0"  # See `topoglot.mt.dictionary.proposals.Values`.
DICTIONARY_FIT = "DictionaryFit0"  # See `topoglot.mt.dictionary.agreement.Agreement`.

LOG_FLOOR = -100.0


def table_feature(index: int) -> str:
    """The name of the scores of a system's `index`-th phrase table."""
    return f"TranslationModel{index}"


def lm_feature(index: int) -> str:
    """The name of the natural-log probability from a system's `index`-th language model."""
    return f"LM{index}"


class Weights(Mapping[str, tuple[float, ...]]):
    """An immutable, ordered mapping from feature names to weights; it lays out feature vectors."""

    def __init__(self, weights: Mapping[str, Iterable[float]]) -> None:
        self._weights = {name: tuple(map(float, values)) for name, values in weights.items()}
        for name, values in self._weights.items():
            if not values or not all(map(math.isfinite, values)):
                raise InputError(f"the weights of {name} are {list(values)}", "give finite numbers")
        starts = accumulate(map(len, self._weights.values()), initial=0)
        self._starts = dict(zip(self._weights, starts, strict=False))

    def __getitem__(self, name: str) -> tuple[float, ...]:
        return self._weights[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __repr__(self) -> str:
        return f"Weights({self._weights})"

    @property
    def vector(self) -> NDArray[np.float64]:
        """All weights, in order."""
        return np.array([value for values in self.values() for value in values])

    @property
    def tunable(self) -> NDArray[np.bool_]:
        """Which entries of `vector` a tuner may change."""
        return np.array([name != UNKNOWN_PENALTY for name in self for _ in self[name]])

    def columns(self, name: str) -> slice:
        """Where a feature's values stand in `vector` and in feature vectors."""
        return slice(self._starts[name], self._starts[name] + len(self[name]))

    def with_vector(self, vector: NDArray[np.floating[Any]]) -> "Weights":
        """The same features with other weights."""
        if vector.shape != self.vector.shape:
            raise ValueError(f"the vector has shape {vector.shape}; expected {self.vector.shape}")
        return Weights({name: vector[self.columns(name)] for name in self})

    def updated(self, changes: Mapping[str, Iterable[float]]) -> "Weights":
        """Replace the weights of some features; new names go last."""
        return Weights({**self, **changes})

    def without(self, *names: str) -> "Weights":
        return Weights({name: values for name, values in self.items() if name not in names})

    def to_json(self) -> dict[str, list[float]]:
        return {name: list(values) for name, values in self.items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Iterable[float]]) -> "Weights":
        return cls(data)


def default_weights(
    table_sizes: Sequence[int] = (4,), n_lms: int = 1, reordering: bool = True
) -> Weights:
    """Moses's weights for an untuned system. `table_sizes` counts each table's scores."""
    weights = {table_feature(index): [0.2] * size for index, size in enumerate(table_sizes)}
    weights |= {lm_feature(index): [0.5 / n_lms] for index in range(n_lms)}
    if reordering:
        weights[REORDERING] = [0.3] * 6
    weights |= {DISTORTION: [0.3], WORD_PENALTY: [-1], PHRASE_PENALTY: [0.2], UNKNOWN_PENALTY: [1]}
    return Weights(weights)
