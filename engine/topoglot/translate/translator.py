"""Text in, translated text out, with the models that fit each document."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

import topoglot
from topoglot import runtime
from topoglot.adapt.domain import Domain, from_excerpt
from topoglot.adapt.inference import DomainEvidence
from topoglot.adapt.models import Models
from topoglot.adapt.settings import Mode, TranslationSettings
from topoglot.adapt.source import SourceText
from topoglot.adapt.weights import ModeWeights
from topoglot.adapt.windows import windows
from topoglot.atlas.routing import named_weights
from topoglot.errors import InputError
from topoglot.mt import moses
from topoglot.mt.features import Weights
from topoglot.mt.system import System
from topoglot.translate.rendering import render_lines
from topoglot.translate.results import Passage

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.dictionary.loading import Entries
    from topoglot.text.corpus import Corpus

T = TypeVar("T")
R = TypeVar("R")


class Translator:
    """A system, and optionally an atlas in its target language. Threads may share one.

    Given a `sample` of lines in the target language, it adapts to that instead of to drafts.
    """

    def __init__(
        self, system: System, atlas: Atlas | None = None, sample: Iterable[str] | None = None
    ) -> None:
        self.system, self.atlas, self.models = system, atlas, Models(system, atlas)
        self._sample = None if sample is None else self._encoded_sample(sample)

    def _encoded_sample(self, sample: Iterable[str]) -> Corpus:
        if self.atlas is None:
            raise InputError("a sample needs an atlas to be placed on", "give --atlas")
        encoded = self.atlas.tokenizer.encode_documents(sample).as_one_document()
        if not len(encoded.tokens):
            raise InputError("the sample is empty", "give some text in the target language")
        return encoded

    @classmethod
    def load(
        cls,
        system: str | Path | System,
        atlas: str | Path | Atlas | None = None,
        sample: Iterable[str] | None = None,
    ) -> Translator:
        """Map the folders into memory. `system` may be a `moses.ini`, whose paths are trusted."""
        if not isinstance(system, System):
            system = moses.load_system(system) if Path(system).is_file() else System.load(system)
        if isinstance(atlas, str | Path):
            atlas = topoglot.Atlas.load(atlas)
        return cls(system, atlas, sample)

    def with_sample(self, sample: Iterable[str] | None) -> Translator:
        """Return a translator that adapts to these lines in the target language, if any."""
        if sample is None:
            return self
        other = copy(self)
        other._sample = self._encoded_sample(sample)
        return other

    def with_terms(
        self, dictionary: Entries | None = None, glossary: Entries | None = None
    ) -> Translator:
        """A translator that may use the `dictionary`, in place of the system's own, and must use
        the `glossary`. Each is a file, files, a `Dictionary`, or a mapping of terms."""
        if not dictionary and not glossary:
            return self
        from topoglot.dictionary import load_dictionary

        other, languages, forced = copy(self), self.system.languages, self.models.glossary
        if dictionary:
            other.system = replace(self.system, dictionary=load_dictionary(dictionary, languages))
            vars(other).pop("_mix_weights", None)
        forced = load_dictionary(glossary, languages) if glossary else forced
        other.models = Models(other.system, self.atlas, forced)
        return other

    @overload
    def translate(self, text: str, **settings: Any) -> str: ...
    @overload
    def translate(self, text: Iterable[str], **settings: Any) -> list[str]: ...
    def translate(self, text: str | Iterable[str], **settings: Any) -> str | list[str]:
        """Translate one document, given as lines or as a string, one line for each of its lines.

        The keywords are those of `TranslationSettings`, such as `adapt="total"`.
        """
        lines = text.split("\n") if isinstance(text, str) else list(text)
        passages = self.passages(lines, TranslationSettings.from_options(**settings))
        translated = [line[0].text for passage in passages for line in passage.lines]
        return "\n".join(translated) if isinstance(text, str) else translated

    def passages(self, lines: Sequence[str], settings: TranslationSettings) -> list[Passage]:
        """Translate one document, with scores, alternatives and the domains that were used."""
        parts = translate_each(lambda w: self.translate_window(lines[w], settings), windows(lines))
        return [passage for part in parts for passage in part]

    def translate_window(
        self, lines: Sequence[str], settings: TranslationSettings
    ) -> list[Passage]:
        """Translate one of a document's `windows`."""
        models, mode = self.models, self.models.mode(settings.adapt)
        source = SourceText.prepare(lines, self.system.source_tokenizer)
        options = models.options(source.sentences)
        with runtime.use(on_progress=None):
            evidence = DomainEvidence.gather(models, options, mode, self._sample)
        spans = list(pairwise(evidence.passages(mode, source.line_offsets)))
        if settings.copy_unknown:
            names = set(source.sentences.vocabulary.words())
        else:
            names = source.names(self.system.source_language) if mode == "mix" else set()

        def translate(span: tuple[int, int]) -> Passage:
            first, last = source.line_offsets[list(span)]
            domain = evidence.domain(mode, settings.route, slice(first, last))
            own = options.take_sentences(np.arange(first, last)) if len(spans) > 1 else options
            weights, search = self._weights(mode, domain), settings.search(self.system.search)
            own = models.adapted(own, mode, domain, names)
            found = models.decode(own, mode, domain, weights, search)
            translated = render_lines(self.system, source.take_lines(*span), found, settings)
            return Passage(translated, *self._named(domain))

        return translate_each(translate, spans)

    def _weights(self, mode: Mode, domain: Domain) -> Weights:
        if mode == "mix":
            return self._mix_weights.blend(domain, self._anchor_places)
        return ModeWeights.of(self.models, mode).shared

    @cached_property
    def _mix_weights(self) -> ModeWeights:
        return ModeWeights.of(self.models, "mix")

    @cached_property
    def _anchor_places(self) -> list[Domain]:
        return [
            DomainEvidence(self.models, from_excerpt(a.source), from_excerpt(a.draft), True).domain(
                "mix"
            )
            for a in self._mix_weights.anchors
        ]

    def _named(self, domain: Domain) -> tuple[dict[str, float], dict[str, float]]:
        def named(weights: NDArray[np.float64] | None, ids: Sequence[int]) -> dict[str, float]:
            found = {} if weights is None else named_weights(weights, ids)
            return {name: weight for name, weight in found.items() if weight}

        atlas_ids = () if self.atlas is None else self.atlas.cluster_ids
        training_ids = range(1, len(self.system.clusters or ()) + 1)
        return named(domain.atlas, atlas_ids), named(domain.training, training_ids)


def translate_each(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`parallel_map`, with the finished parts as progress. A lone part reports its own."""
    if len(parts) == 1:
        return [function(parts[0])]
    finished = count(1)

    def run(part: T) -> R:
        with runtime.use(on_progress=None):
            result = function(part)
        runtime.checkpoint(next(finished) / len(parts))
        return result

    return runtime.parallel_map(run, parts)
