"""One thread's scratch space, and the calls into the kernels that use it."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from topoglot.mt.decoder.chart import new_chart
from topoglot.mt.decoder.lattice import new_lattice
from topoglot.mt.decoder.lm_cache import new_cache
from topoglot.mt.decoder.models import BoundModels
from topoglot.mt.decoder.nbest import Derivations, new_paths
from topoglot.mt.decoder.options import Options
from topoglot.mt.decoder.ranking import Choices, Shortlist, rank_options
from topoglot.mt.decoder.search import Rules, new_cells
from topoglot.mt.decoder.sentences import CACHE_FULL, PATHS_FULL, translate_sentences
from topoglot.mt.decoder.settings import SearchSettings
from topoglot.mt.decoder.shortcuts import Shortcuts
from topoglot.runtime import checkpoint

# This holds the states of a few sentences; more would not fit the CPU's cache.
_STATES_PER_POP = 64
_MIN_QUERIES = 256


class Workspace:
    """Kernels cannot allocate. Where one runs out of room, its work is repeated with more."""

    def __init__(
        self, options: Options, choices: Choices, models: BoundModels, settings: SearchSettings
    ) -> None:
        self._options, self._choices, self._settings = options, choices, settings
        token_offsets = options.source.sentence_offsets
        self._span_offsets = np.searchsorted(options.spans[:, 0], token_offsets)
        n_words = int(np.diff(token_offsets).max(initial=0))
        n_spans = int(np.diff(self._span_offsets).max(initial=0))
        n_queries = max(settings.pop_limit, _MIN_QUERIES)
        n_steps = 2 * settings.n_best * min(n_words + 1, 50)
        self._new_cache = partial(new_cache, models.arrays, models.scorers, n_queries)
        self._cache, self._steppers = self._new_cache(_STATES_PER_POP * n_queries)
        self._chart = new_chart(n_words, n_spans, int(options.spans[:, 1].max(initial=0)))
        self._lattice = new_lattice(n_words, settings.pop_limit)
        self._cells = new_cells(settings.pop_limit, int(np.diff(choices.offsets).max(initial=0)))
        self._paths = new_paths(n_steps, 4 * n_steps + settings.pop_limit)

    def rank(
        self,
        start: int,
        stop: int,
        scores: NDArray[np.float32],
        reordering: NDArray[np.float32],
        shortcuts: Shortcuts,
    ) -> None:
        """Fill the choices of some phrases, given the weighted scores of their options."""
        offsets = self._options.phrase_offsets[start : stop + 1]
        word_offsets = self._options.targets.sentence_offsets
        scratch = np.empty(len(scores), np.int64), np.empty_like(scores)
        listed = Shortlist(shortcuts.shortlist, shortcuts.word_cost, *scratch)
        arguments = (start, offsets, word_offsets, scores, reordering, listed)
        while not rank_options(self._cache, self._choices, *arguments):
            self._grow_cache()

    def translate(
        self, start: int, stop: int, rules: Rules
    ) -> tuple[NDArray[np.int64], Derivations]:
        """The derivations of some sentences, and where each sentence's start."""
        n_best = self._settings.n_best
        token_offsets = self._options.source.sentence_offsets[start : stop + 1]
        offsets = np.zeros(stop - start + 1, np.int64)
        out = Derivations(
            scores=np.empty(n_best * (stop - start)),
            segment_offsets=np.zeros(n_best * (stop - start) + 1, np.int64),
            segments=np.empty((n_best * (token_offsets[-1] - token_offsets[0]), 3), np.int32),
        )
        done = 0
        while done < stop - start:
            checkpoint()
            done, reason = translate_sentences(
                *(out, offsets, done, token_offsets, self._span_offsets[start : stop + 1]),
                *(self._options.spans, self._choices, rules, n_best, self._settings.distinct),
                *(self._cache, self._chart, self._lattice, self._cells, self._paths),
            )
            if reason == CACHE_FULL:
                self._grow_cache()
            elif reason == PATHS_FULL:
                self._paths = new_paths(4 * len(self._paths.steps), 4 * len(self._paths.detours))
        segment_offsets = out.segment_offsets[: offsets[-1] + 1]
        segments = out.segments[: segment_offsets[-1]]
        return offsets, Derivations(out.scores[: offsets[-1]], segment_offsets, segments)

    def _grow_cache(self) -> None:
        self._cache, self._steppers = self._new_cache(2 * len(self._cache.transitions))
