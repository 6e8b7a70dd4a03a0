"""`AtlasLogitsProcessor`: an atlas inside `generate` of transformers."""

import math
import threading
from collections.abc import Iterable
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from topoglot.atlas import Atlas
from topoglot.atlas.contrast import Contrast, bonus
from topoglot.atlas.routing import named_weights
from topoglot.errors import InputError
from topoglot.neural.folder import require_extra
from topoglot.neural.lookahead import Lookahead, score_candidates
from topoglot.neural.pieces import PieceTable
from topoglot.neural.spelling import READING, TEXT_BYTES, SortedWords, read_candidates

require_extra()

from transformers import LogitsProcessor  # noqa: E402

CANDIDATES = 16  # So many of the likeliest tokens of a step can get a bonus.
# A token this many nats below the model's best is not rescored, and one that is further below than
# the second margin can only lose. Otherwise the domain's stock phrases could replace the source.
_MARGIN, _GAIN_MARGIN = 7.0, 5.0


class _Tuning(NamedTuple):
    factor: float  # The bonus is multiplied by this.
    # This share of a step's common gain or loss is taken back. With none, beams drift to whatever
    # the atlas likes; with all, they cannot be compared by how well they fit the domain.
    normalised: float


# A transcript cannot be paraphrased as a translation can, so it bears a larger bonus.
_TRANSLATION, _SPEECH = _Tuning(1.0, 0.4), _Tuning(2.5, 0.7)

_SORTED: WeakKeyDictionary[Atlas, SortedWords] = WeakKeyDictionary()


class AtlasLogitsProcessor(LogitsProcessor):
    """Steers a model's next token towards the domain of a sample text.

    The likeliest tokens of each step get a bonus from the ratio of the domain's n-gram mixture to
    that of the other domains. A step with only one likely token is left alone, and so is every step
    if no domain fits the sample better than general text. Threads may share a processor.

    Args:
        atlas: An atlas in the language that the model writes, or its folder.
        tokenizer: The model's tokenizer. With Whisper's, the bonus is larger.
        sample: Text of the wanted domain in that language, such as the model's own first output.
        weight: A factor for the bonus. With 0 the scores pass through unchanged.

    Attributes:
        weight: The factor in use, which is 0 if no domain fits the sample.
        domains: The weights of the mixture that fits the sample, as `route` gives them.

    Raises:
        InputError: The weight is negative, or the atlas cannot be opened.
    """

    def __init__(
        self,
        atlas: Atlas | str | PathLike[str],
        tokenizer: Any,
        sample: str | Iterable[str],
        weight: float = 1.0,
    ) -> None:
        self._atlas = atlas if isinstance(atlas, Atlas) else Atlas.load(Path(atlas))
        self._tuning = _SPEECH if "<|transcribe|>" in tokenizer.get_added_vocab() else _TRANSLATION
        self._table = PieceTable(tokenizer, self._atlas.tokenizer)
        texts = [sample] if isinstance(sample, str) else sample
        self._adapt(Contrast.of(self._atlas, self._atlas.tokenizer.encode_documents(texts)), weight)

    def with_contrast(self, contrast: Contrast, weight: float) -> Self:
        """Return a processor for another fitted text, which shares this one's table of tokens."""
        other = copy(self)
        other._adapt(contrast, weight)
        return other

    def _adapt(self, contrast: Contrast, weight: float) -> None:
        if not 0 <= weight < math.inf:
            raise InputError(f"the weight is {weight}", "give 0 or more; the default is 1")
        atlas, self.weight = self._atlas, weight * contrast.strength
        named = named_weights(contrast.domain, atlas.components)
        self.domains = {name: share for name, share in named.items() if share}
        if self.weight:
            if atlas not in _SORTED:
                _SORTED[atlas] = SortedWords.of(atlas.vocabulary)
            self._words = _SORTED[atlas]
            self._own = threading.local()
            self._models = [
                Lookahead.of(atlas.mixture, weights, self._words)
                for weights in (contrast.domain, contrast.background)
            ]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        """Return new `scores` for the token after each row of `input_ids`."""
        if not self.weight:
            return scores
        best, tokens = scores.topk(min(CANDIDATES, scores.shape[1]))
        return scores.scatter_add(1, tokens, self.bonuses(input_ids, tokens, best))

    def bonuses(self, input_ids: Any, tokens: Any, scores: Any) -> Any:
        """Return what to add to the `scores` of each row's likeliest `tokens`, the best first."""
        before = scores.detach().float().cpu().numpy()
        hypotheses, candidates = input_ids.cpu().contiguous().numpy(), tokens.cpu().numpy()
        pieces = self._table.covering(np.append(hypotheses, candidates))
        chosen = before > before[:, :1] - _MARGIN
        chosen[:, CANDIDATES:] = False
        chosen &= chosen.sum(axis=1, keepdims=True) > 1
        readings = np.empty((len(candidates), candidates.shape[1] + 2), READING)
        read_candidates(
            self._words,
            self._models[0].mass,
            pieces,
            self._atlas.mixture.order,
            hypotheses,
            np.where(chosen, candidates, -1),
            np.empty(TEXT_BYTES, np.uint8),
            readings,
        )
        domain, background = np.empty((2, *candidates.shape), np.float32)
        if not hasattr(self._own, "models"):
            self._own.models = [model.for_another_thread() for model in self._models]
        for model, out in zip(self._own.models, (domain, background), strict=True):
            score_candidates(model, readings, out)
        added = self.weight * self._tuning.factor * bonus(domain, background)
        added = np.where(before > before[:, :1] - _GAIN_MARGIN, added, np.minimum(added, 0))
        finite = np.maximum(before, -1e9)  # Other processors forbid tokens with minus infinity.
        common = np.logaddexp.reduce(finite + added, axis=1) - np.logaddexp.reduce(finite, axis=1)
        added -= self._tuning.normalised * common[:, None]
        return scores.new_tensor(added)
