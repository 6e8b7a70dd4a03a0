"""What scoring a text gives, per token, per sentence and in all."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel


@dataclass(frozen=True)
class Totals:
    """Sums over a scored text. The totals of its parts can be added with `+`.

    Attributes:
        sentences: The number of sentences.
        tokens: The number of tokens, each sentence's `</s>` included.
        oov: How many of the tokens the model does not know.
        log10_prob: The log10 probability of all the tokens.
        oov_log10_prob: The part of that which is due to the unknown ones.
    """

    sentences: int = 0
    tokens: int = 0
    oov: int = 0
    log10_prob: float = 0.0
    oov_log10_prob: float = 0.0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def perplexity(self) -> float:
        return _perplexity(self.log10_prob, self.tokens)

    @property
    def perplexity_without_oov(self) -> float:
        return _perplexity(self.log10_prob - self.oov_log10_prob, self.tokens - self.oov)

    def to_json(self) -> dict[str, Any]:
        return {
            "perplexity": self.perplexity,
            "perplexity_without_oov": self.perplexity_without_oov,
            "tokens": self.tokens,
            "oov": self.oov,
            "sentences": self.sentences,
            "log10_prob": self.log10_prob,
        }


class Scores(NamedTuple):
    """The scores of a text's tokens, each sentence's `</s>` included.

    Attributes:
        log10_probs: Each token's log10 probability.
        ngram_lengths: The length of the longest n-gram that the model holds for each token.
        is_oov: Whether each token is unknown to the model.
        offsets: The first token of each sentence, and then the number of tokens.
    """

    log10_probs: NDArray[np.float32]
    ngram_lengths: NDArray[np.uint8]
    is_oov: NDArray[np.bool_]
    offsets: NDArray[np.int64]

    def sentence_log10_probs(self) -> NDArray[np.float64]:
        """Return the log10 probability of each sentence."""
        sums = np.empty(len(self.offsets) - 1)
        _sum_runs(self.log10_probs, self.offsets, sums)
        return sums

    def sentence_oovs(self) -> NDArray[np.int64]:
        """Return the number of unknown tokens in each sentence."""
        return np.add.reduceat(self.is_oov, self.offsets[:-1], dtype=np.int64)

    def totals(self) -> Totals:
        """Return the sums over the whole text, which give its perplexity."""
        unknown = self.log10_probs[self.is_oov]
        sums = (float(values.sum(dtype=np.float64)) for values in (self.log10_probs, unknown))
        return Totals(len(self.offsets) - 1, len(self.log10_probs), len(unknown), *sums)


def _perplexity(log10_prob: float, tokens: int) -> float:
    return 10 ** min(-log10_prob / tokens, 308) if tokens else math.nan


@kernel
def _sum_runs(
    values: NDArray[np.float32], offsets: NDArray[np.int64], sums: NDArray[np.float64]
) -> None:
    for run in range(len(sums)):
        total = np.float64(0)
        for value in values[offsets[run] : offsets[run + 1]]:
            total += value
        sums[run] = total
