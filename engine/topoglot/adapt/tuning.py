"""Tuning a system for one mode. The steps are also what a job spreads over workers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from topoglot import runtime
from topoglot.adapt.development import BatchDecoder, DevDocument, DevSet
from topoglot.adapt.models import Models
from topoglot.adapt.settings import Mode
from topoglot.adapt.weights import Anchor, ModeWeights
from topoglot.mt.features import Weights
from topoglot.mt.profiles import TUNED_ON, pack, unpack
from topoglot.mt.system import System
from topoglot.mt.tuning.history import History
from topoglot.mt.tuning.pool import Pool, concatenate, merge
from topoglot.mt.tuning.rounds import advance, begin
from topoglot.mt.tuning.settings import TuningSettings


class HasModels(Protocol):
    """What tuning needs of a `Translator`."""

    models: Models


def tune(
    translator: HasModels,
    documents: Sequence[DevDocument],
    adapt: Mode | None = None,
    settings: TuningSettings | None = None,
) -> System:
    """Choose a system's weights on a development set, as `topoglot tune` does.

    Args:
        translator: A `Translator`. Its atlas and its dictionary take part in the tuning.
        documents: The sources with their references. `DevDocument.read` makes one of two files.
        adapt: The mode to tune for. By default it is `mix` with an atlas and `none` without.
        settings: The optimiser, the number of rounds, the seed and their like.

    Returns:
        A copy of the translator's system with the new weights. Its `save` method stores it.
    """
    models = translator.models
    tuning = Tuning(
        models, DevSet.prepare(models, documents, models.mode(adapt)), settings or TuningSettings()
    )
    return tuning.result(tuning.run())


class Tuning:
    """The steps of tuning. `run` takes them all here, and a job shares them among its tasks."""

    def __init__(self, models: Models, dev: DevSet, settings: TuningSettings) -> None:
        self._models, self._dev, self._settings = models, dev, settings
        self._initial = ModeWeights.of(models, dev.mode).shared

    def start(self) -> History:
        tunable = self._initial.vector[self._initial.tunable]
        return begin(tunable, per_document=self._dev.mode == "mix")

    def candidates(self, decoder: BatchDecoder, weights: Sequence[float]) -> Pool:
        """Decode a batch with one of a round's weight vectors, which have length 1."""
        return decoder.candidates(self._scaled(weights), self._settings.n_best)

    def advance(
        self, history: History, earlier: Pool | None, batches: Sequence[Pool]
    ) -> tuple[History, Pool]:
        """Add a round's candidates to the earlier ones, and choose the next weights."""
        fresh = concatenate(batches)
        achieved = fresh.statistics[fresh.offsets[:-1]].sum(axis=0)
        pool = fresh if earlier is None else merge([earlier, fresh])
        return advance(history, achieved, pool, self._dev.sizes, self._settings), pool

    def run(self) -> History:
        """Run all rounds in this process."""
        decoders = [
            (b.document, BatchDecoder(self._models, self._dev, b)) for b in self._dev.batches()
        ]
        history, pool = self.start(), None
        while not history.finished:
            runtime.checkpoint((len(history.rounds) - 1) / self._settings.rounds)
            work = [(decoder, history.current.weights(index)) for index, decoder in decoders]
            with runtime.use(on_progress=None):
                batches = runtime.parallel_map(lambda item: self.candidates(*item), work)
            history, pool = self.advance(history, pool, batches)
        return history

    def result(self, history: History) -> System:
        final = history.current
        profiles = [unpack(document.profile) for document in self._dev.documents]
        anchors = [
            Anchor(profile, self._scaled(own))
            for profile, own in zip(profiles, final.own, strict=False)
        ]
        tuned = ModeWeights(self._scaled(final.shared), anchors)
        system = tuned.stored_in(self._models, self._dev.mode)
        return replace(system, meta=system.meta | {TUNED_ON: pack(np.sum(profiles, axis=0))})

    def report(self, history: History) -> dict[str, object]:
        """The development set's BLEU and length in each round, on tokens."""
        decoded = history.rounds[:-1]
        final = history.current if history.current.bleu is not None else decoded[-1]
        return {
            "adapt": self._dev.mode,
            "optimizer": self._settings.optimizer,
            "pairs": sum(self._dev.sizes),
            "skipped": self._dev.skipped,
            "bleu_before": decoded[0].bleu,
            "bleu": final.bleu,
            "rounds": [{"bleu": r.bleu, "length_ratio": r.length_ratio} for r in decoded],
        }

    def _scaled(self, unit: Sequence[float]) -> Weights:
        """Give a unit vector the length of the initial weights, which the fixed ones suit."""
        vector, tunable = self._initial.vector, self._initial.tunable
        vector[tunable] = np.array(unit) * np.linalg.norm(vector[tunable])
        return self._initial.with_vector(vector)
