"""From translation options and weights to translations, on all threads."""

import threading
from collections.abc import Mapping
from functools import partial
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.kernels.ragged import joined_offsets, offsets_of
from topoglot.lm.model import LanguageModel
from topoglot.mt.decoder.models import BoundModels, Mixture
from topoglot.mt.decoder.nbest import Derivations
from topoglot.mt.decoder.options import Options
from topoglot.mt.decoder.ranking import CHOICE, Choices
from topoglot.mt.decoder.search import Rules
from topoglot.mt.decoder.settings import SearchSettings
from topoglot.mt.decoder.shortcuts import Shortcuts
from topoglot.mt.decoder.translations import Translations
from topoglot.mt.decoder.workspace import Workspace
from topoglot.mt.features import (
    DISTORTION,
    PHRASE_PENALTY,
    REORDERING,
    UNKNOWN_PENALTY,
    WORD_PENALTY,
    Weights,
)
from topoglot.runtime import checkpoint, parallel_map, thread_count

_OPTIONAL = {DISTORTION: 1, WORD_PENALTY: 1, PHRASE_PENALTY: 1, UNKNOWN_PENALTY: 1, REORDERING: 6}
_OPTIONS_PER_CALL = 1 << 16
_POPS_PER_CALL = 1 << 19
# Such a call is split into at most this many, since a smaller one costs more than a thread gains.
_MOST_PARTS = 16
# Sums of such scores are far from overflowing 32 bits, whatever the sentence length.
_LARGEST_SCORE = 1e12


def decode(
    options: Options,
    lms: Mapping[str, LanguageModel | Mixture],
    weights: Weights,
    settings: SearchSettings | None = None,
    shortcuts: bool = False,
) -> Translations:
    """Translate `options.source`, with each language model as the feature of its name.

    Args:
        options: The ways to translate each span, from `collect_options`.
        lms: The language models, by feature name.
        weights: The weights of all of those and of `options.scores`. The penalties, distortion
            and reordering may be left out.
        settings: The limits of the search, and how many translations to give.
        shortcuts: Whether to skip the options and hypotheses that look far worse than the best,
            even where the limits leave room for them.

    Returns:
        Each sentence's translations, best first. They depend neither on other sentences nor on
        the number of threads.
    """
    decoder = Decoder(options, lms, weights, settings or SearchSettings(), shortcuts)
    return decoder.translate(0, options.source.n_sentences)


class Decoder:
    """Ranks the options once, and then translates any runs of sentences. Threads may share one.

    The arguments are those of `decode`.
    """

    def __init__(
        self,
        options: Options,
        lms: Mapping[str, LanguageModel | Mixture],
        weights: Weights,
        settings: SearchSettings,
        shortcuts: bool,
    ) -> None:
        mixtures = {name: m if isinstance(m, Mixture) else Mixture(m) for name, m in lms.items()}
        _check(options, mixtures, weights)
        for lm in mixtures.values():
            lm.model.expect_queries(len(options.source.tokens) * settings.pop_limit)
        self._options, self._mixtures, self._weights = options, mixtures, weights
        self._shortcuts = Shortcuts.of(settings, weights, mixtures) if shortcuts else Shortcuts()
        self._rules = Rules(
            pop_limit=settings.pop_limit,
            distortion_limit=settings.distortion_limit,
            distortion_weight=weights.get(DISTORTION, [0.0])[0],
            lexicalised=REORDERING in weights and REORDERING in options.scores,
            beam=self._shortcuts.beam,
        )
        sizes = np.diff(options.phrase_offsets)
        offsets = offsets_of(np.minimum(sizes, settings.table_limit or sizes))
        choices = Choices(offsets, np.empty(offsets[-1], CHOICE), options.targets.tokens)
        models = BoundModels(mixtures, weights, options.targets.vocabulary)
        self._new_workspace = partial(Workspace, options, choices, models, settings)
        self._idle: list[Workspace] = []
        self._lock = threading.Lock()
        parallel_map(self._rank, _runs(options.phrase_offsets, _OPTIONS_PER_CALL))

    def translate(self, start: int, stop: int) -> Translations:
        """Return the translations of the sentences from `start` to `stop`."""
        tokens = self._options.source.sentence_offsets[start : stop + 1]
        runs = _runs(tokens - tokens[0], _POPS_PER_CALL // self._rules.pop_limit)
        finished = count(1)

        def search(run: tuple[int, int]) -> tuple[NDArray[np.int64], Derivations]:
            workspace = self._borrow()
            result = workspace.translate(start + run[0], start + run[1], self._rules)
            self._idle.append(workspace)
            checkpoint(next(finished) / len(runs))
            return result

        results = parallel_map(search, runs)
        parts = [part for _, part in results]
        return Translations(
            offsets=joined_offsets([offsets for offsets, _ in results]),
            scores=np.concatenate([np.zeros(0), *(part.scores for part in parts)]),
            segment_offsets=joined_offsets([part.segment_offsets for part in parts]),
            segments=np.concatenate([np.zeros((0, 3), np.int32), *(p.segments for p in parts)]),
            options=self._options,
            lms=self._mixtures,
            weights=self._weights,
        )

    def _borrow(self) -> Workspace:
        with self._lock:
            return self._idle.pop() if self._idle else self._new_workspace()

    def _rank(self, run: tuple[int, int]) -> None:
        workspace, rows = self._borrow(), self._options.phrase_offsets[list(run)]
        workspace.rank(*run, *_weighted(self._options, self._weights, *rows), self._shortcuts)
        self._idle.append(workspace)


def _check(options: Options, lms: Mapping[str, Mixture], weights: Weights) -> None:
    if not lms:
        raise InputError("the system has no language model", "give it at least one")
    sizes = {name: scores.shape[1] for name, scores in options.scores.items()}
    sizes = _OPTIONAL | sizes | dict.fromkeys(lms, 1)
    for name in [*weights, *sorted(sizes.keys() - _OPTIONAL.keys())]:
        if name not in sizes:
            raise InputError(f"there are weights for {name}, but no such feature", "remove them")
        if (found := len(weights.get(name, ()))) != sizes[name]:
            raise InputError(f"{name} has {found} weights", f"give it {sizes[name]}")
        if max(map(abs, weights[name])) > _LARGEST_SCORE:
            raise InputError(f"a weight of {name} is too large", "scale all weights down")


def _weighted(
    options: Options, weights: Weights, start: int, stop: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Some options' total without language models and reordering, and their reordering scores."""
    lengths = np.diff(options.targets.sentence_offsets[start : stop + 1]).astype(np.float32)
    total = weights.get(PHRASE_PENALTY, [0.0])[0] - weights.get(WORD_PENALTY, [0.0])[0] * lengths
    reordering = np.zeros((stop - start, 6), np.float32)
    for name in weights:
        if name == REORDERING and name in options.scores:
            reordering = options.scores[name][start:stop] * np.array(weights[name], np.float32)
        elif name in options.scores:
            for column, weight in zip(options.scores[name].T, weights[name], strict=True):
                total += weight * column[start:stop]
    if not np.abs(total).max(initial=0) + np.abs(reordering).max(initial=0) < _LARGEST_SCORE:
        cause = "a phrase pair has a score that is not a finite number"
        raise InputError(cause, "train or import the system again")
    return total, reordering


def _runs(offsets: NDArray[np.int64], size: int) -> list[tuple[int, int]]:
    """Cut the rows into runs of about `size` items, or fewer where threads would go idle."""
    size = max(1, size // _MOST_PARTS, min(size, offsets[-1] // (4 * thread_count())))
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))
