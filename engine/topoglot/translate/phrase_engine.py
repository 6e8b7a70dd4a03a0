"""The phrase-based engine: a system, adapted to each passage with an atlas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.adapt.domain import Domain
from topoglot.adapt.inference import DomainEvidence
from topoglot.adapt.models import Models
from topoglot.adapt.settings import Mode, TranslationSettings
from topoglot.adapt.weights import ModeWeights
from topoglot.adapt.windows import windows
from topoglot.atlas.routing import named_weights
from topoglot.mt.features import Weights
from topoglot.mt.required import with_requirements
from topoglot.mt.system import System
from topoglot.mt.words import best_translations, word_counts
from topoglot.translate.engine import Segment, encoded_sample
from topoglot.translate.phrase_input import PhraseInput
from topoglot.translate.progress import translate_each
from topoglot.translate.protection.names import WordClass
from topoglot.translate.rendering import render_lines
from topoglot.translate.results import Candidate, Passage

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.dictionary import Dictionary
    from topoglot.text.corpus import Corpus

_RARE = 5  # The translations of a word that was seen less often are often the aligner's mistakes.
# A passage is finished in such parts, so that one thread can search while another holds the GIL.
_PART_CHARACTERS = 16_000


class PhraseEngine:
    """An `Engine` for a phrase-based system, and optionally an atlas in its target language."""

    places_spans = True

    def __init__(self, system: System, atlas: Atlas | None = None) -> None:
        self.system, self.atlas, self.models = system, atlas, Models(system, atlas)
        self._sample: Corpus | None = None

    @property
    def languages(self) -> tuple[str, str]:
        return self.system.languages

    def with_sample(self, sample: Iterable[str]) -> Self:
        other = copy(self)
        other._sample = encoded_sample(self.atlas, sample).as_one_document()
        return other

    def with_dictionary(self, dictionary: Dictionary) -> Self:
        """Return an engine that may use the dictionary, in place of the system's own."""
        other = copy(self)
        other.system = replace(self.system, dictionary=dictionary)
        other.models = Models(other.system, self.atlas)
        vars(other).pop("_mix_weights", None)
        return other

    def word_classes(self, words: Sequence[str]) -> list[WordClass]:
        """Tell names from ordinary words, by what became of them in the training text."""
        system, lower = self.system, [word.lower() for word in words]
        tokens = lower if system.source_tokenizer.lowercase else words
        usual = system.recaser.usual_forms(lower) if system.recaser else [None] * len(words)
        counts = word_counts(system, tokens)
        asked = [
            i for i, form in enumerate(usual) if form and form.istitle() and counts[i] >= _RARE
        ]
        kept = set()
        if asked:
            best = best_translations(system, [tokens[index] for index in asked], 1)
            rows = enumerate(asked[word] for word in best.word.tolist())
            kept = {index for row, index in rows if best.text.words(row) == [tokens[index]]}
        classes: list[WordClass] = []
        for index, (count, form) in enumerate(zip(counts, usual, strict=True)):
            if form is not None and form.istitle() and (index in kept or count < _RARE):
                classes.append("name")
            else:
                classes.append("rare" if count < _RARE else "ordinary")
        return classes

    def translate_segments(
        self,
        segments: Sequence[Segment],
        settings: TranslationSettings,
        context: Sequence[str] = (),
    ) -> list[Passage]:
        models, mode = self.models, self.models.mode(settings.adapt)
        context = context if mode in ("nearest", "mix") else ()
        prepared = PhraseInput.prepare([*map(Segment, context), *segments], self.system)
        source = prepared.source
        if settings.copy_unknown:
            names = set(source.sentences.vocabulary.words())
        else:
            names = source.names(self.system.source_language)
        options = models.options(source.sentences, mode, names)
        with runtime.use(on_progress=None):
            evidence = DomainEvidence.gather(models, options, mode, self._sample)
        bounds = pairwise(evidence.passages(mode, source.line_offsets))
        spans = [(start, stop) for start, stop in bounds if stop > len(context) or not context]

        def translate(span: tuple[int, int]) -> Passage:
            first, last = source.line_offsets[list(span)]
            domain = evidence.domain(mode, settings.route, slice(first, last))
            start, stop = max(span[0], len(context)), span[1]
            lines, own = prepared.take_lines(start, stop), options
            if len(lines.segments) < len(source.lines):
                own = options.take_sentences(np.arange(source.line_offsets[start], last))
            passage = source.sentences.take_sentences(np.arange(first, last))
            weights = self._weights(mode, domain, passage)
            search = settings.search(self.system.search)
            own = models.adapted(own, mode, domain)
            own, fulfilments = with_requirements(own, lines.requirements())
            decoder = models.decoder(own, mode, domain, weights, search)

            def render(part: slice) -> list[list[Candidate]]:
                found = decoder.translate(*lines.source.line_offsets[[part.start, part.stop]])
                given = lines.take_lines(part.start, part.stop)
                return render_lines(self.system, given, found, fulfilments, settings)

            parts = windows([segment.text for segment in lines.segments], _PART_CHARACTERS)
            translated = [line for part in translate_each(render, parts) for line in part]
            return Passage(translated, *self._named(domain))

        return translate_each(translate, spans)

    def _weights(self, mode: Mode, domain: Domain, passage: Corpus) -> Weights:
        if mode == "mix":
            return self._mix_weights.for_passage(self.models, domain, passage)
        return ModeWeights.of(self.models, mode).shared

    @cached_property
    def _mix_weights(self) -> ModeWeights:
        return ModeWeights.of(self.models, "mix")

    def _named(self, domain: Domain) -> tuple[dict[str, float], dict[str, float]]:
        def named(weights: NDArray[np.float64] | None, ids: Sequence[object]) -> dict[str, float]:
            found = {} if weights is None else named_weights(weights, ids)
            return {name: weight for name, weight in found.items() if weight}

        atlas_ids = () if self.atlas is None else self.atlas.components
        training_ids = range(1, len(self.system.clusters or ()) + 1)
        return named(domain.atlas, atlas_ids), named(domain.training, training_ids)
