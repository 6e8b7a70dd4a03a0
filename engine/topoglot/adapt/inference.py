"""Works out a text's domains without a reference or a label."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.domain import Domain
from topoglot.adapt.models import Models
from topoglot.adapt.passages import find_passages
from topoglot.adapt.settings import Mode, Routing
from topoglot.atlas.routing import Evidence
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.factors import FAST_COMPONENTS
from topoglot.lm.mixture_weights import fit_weights, nearest_model
from topoglot.mt.decoder import Options
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK

_SHARPENING = 1.5
# Mixtures fitted to references usually give the clusters this weight, and the total model the rest.
_USUAL_CLUSTER_SHARE = 0.7


class DomainEvidence:
    """The source sentences and some text in the target language: their draft, or a sample."""

    def __init__(self, models: Models, source: Corpus, target: Corpus | None, is_draft: bool):
        self._models, self.source, self.target, self._is_draft = models, source, target, is_draft

    @classmethod
    def gather(
        cls, models: Models, options: Options, mode: Mode, sample: Corpus | None = None
    ) -> "DomainEvidence":
        """Make a draft, if the mode needs one and there is no sample."""
        if sample is None and models.atlas is not None and mode in ("nearest", "mix"):
            return cls(models, options.source, models.draft(options), is_draft=True)
        return cls(models, options.source, sample, is_draft=False)

    def passages(self, mode: Mode, line_offsets: NDArray[np.int64]) -> list[int]:
        """The first line of each passage, and then the number of lines."""
        if mode == "mix" and self._is_draft:
            return find_passages(self._target_evidence, line_offsets)
        if mode == "mix" and self._models.atlas is None:
            return find_passages(self._source_evidence, line_offsets)
        return [0, len(line_offsets) - 1]

    def domain(
        self, mode: Mode, route: Routing = "perplexity", sentences: slice = slice(None)
    ) -> Domain:
        """Return the domain of some of the source's sentences, by default all."""
        start, stop, _ = sentences.indices(self.source.n_sentences)
        training_weights = self._training_weights(mode, start, stop)
        if self.target is not None:
            own = sentences if self._is_draft else slice(None)
            start, stop, _ = own.indices(self.target.n_sentences)
        atlas_weights = self._atlas_weights(mode, route, start, stop)
        domain = Domain(atlas_weights, training_weights)
        if mode != "mix" or atlas_weights is None:
            return domain
        mixed = np.einsum("tm,m->t", self._target_evidence.rows(start, stop), atlas_weights)
        rows = np.column_stack([self._own_evidence.rows(start, stop), mixed])
        return domain._replace(familiarity=fit_weights(rows, total=1))

    def _training_weights(self, mode: Mode, start: int, stop: int) -> NDArray[np.float64] | None:
        if not self._models.uses_clusters(mode):
            return None
        rows = self._source_evidence.rows(start, stop)
        total = rows.shape[1] - 1
        if mode == "nearest":
            return np.eye(total + 1)[nearest_model(rows, total)]
        return fit_weights(rows, total)

    def _atlas_weights(
        self, mode: Mode, route: Routing, start: int, stop: int
    ) -> NDArray[np.float64] | None:
        atlas = self._models.atlas
        if atlas is None or mode == "none":
            return None
        total = len(atlas.components)
        weights = np.zeros(total + 1)
        if mode == "total" or self.target is None:
            weights[total] = 1
            return weights
        if route == "map":
            text = self.target.take_sentences(np.arange(start, stop))
            if not (domain := int(atlas.labels_of(text).domains[0])):
                return np.eye(total + 1)[total]
            chosen = [atlas.cluster_ids.index(domain), total]
            rows = self._target_evidence.rows(start, stop)[:, chosen]
            weights[chosen] = fit_weights(rows, 1) if mode == "mix" else (1, 0)
        elif mode == "nearest":
            chosen = [*range(len(atlas.clusters)), total]  # A topic's model is too thin by itself.
            rows = self._target_evidence.rows(start, stop)[:, chosen]
            weights[chosen[nearest_model(rows, len(chosen) - 1)]] = 1
        else:
            weights = fit_weights(self._target_evidence.rows(start, stop), total)
            weights = _unbiased(weights) if self._is_draft else weights
            weights[np.argsort(-weights[:-1], kind="stable")[FAST_COMPONENTS:]] = 0
        return weights / weights.sum()

    @cached_property
    def _source_evidence(self) -> Evidence:
        clusters = self._models.system.clusters
        assert clusters is not None
        source = self.source.recoded(clusters.vocabulary)
        known = offsets_of(source.tokens != UNK)
        return Evidence(clusters.probabilities(self.source), known[source.sentence_offsets])

    @cached_property
    def _target_evidence(self) -> Evidence:
        assert self._models.atlas is not None and self.target is not None
        return Evidence.of(self._models.atlas.mixture, self.target)

    @cached_property
    def _own_evidence(self) -> Evidence:
        """The same rows as `_target_evidence`, under the system's own language model."""
        assert self._models.atlas is not None and self.target is not None
        known = self._models.atlas.mixture.token_ids(self.target) != UNK
        own = 10 ** self._models.system.language_models[0].token_log10_probs(self.target)
        return Evidence(own[known, None], self._target_evidence.offsets)


def _unbiased(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bring a draft's weights closer to those that its reference would have.

    A draft borrows words from other domains, which spreads its weight thin; a power gathers it. Its
    errors also blur the clusters' joint share, so that moves halfway to the usual, in logarithms.
    """
    sharp = weights[:-1] ** _SHARPENING
    if not sharp.any():
        return weights
    share = np.sqrt(weights[:-1].sum() * _USUAL_CLUSTER_SHARE)
    return np.append(sharp * share / sharp.sum(), 1 - share)
