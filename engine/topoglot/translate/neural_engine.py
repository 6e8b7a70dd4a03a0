"""The neural engine: a model of transformers, adapted to each passage with an atlas."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from topoglot import neural, runtime
from topoglot.adapt.passages import find_passages
from topoglot.adapt.settings import TranslationSettings, resolve_mode
from topoglot.atlas.contrast import Contrast
from topoglot.atlas.routing import Evidence
from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of
from topoglot.neural.letters import GAP, MissingLetters
from topoglot.text.languages import UNSPACED_LANGUAGES, primary_code
from topoglot.text.tokenizer import Tokenizer
from topoglot.translate.engine import Segment, encoded_sample
from topoglot.translate.lengths import has_odd_length
from topoglot.translate.lost_characters import with_lost_characters
from topoglot.translate.results import Candidate, Passage

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.neural.model import Hypothesis, NeuralModel

# A longer segment is cut into sentences, since models that were trained on sentences drop some.
_WHOLE_CHARACTERS = 300
_MOST_CHARACTERS = 800  # A longer sentence is cut between words.
# The draft is the beginning of every eighth segment, or of more where that gives too few.
_DRAFT_STEP, _DRAFT_SEGMENTS, _DRAFT_TOKENS = 8, 12, 24
_WORD = re.compile(r"[^\W\d_]{2}")


class NeuralEngine:
    """An `Engine` for a neural model, and optionally an atlas in its target language."""

    places_spans = False

    def __init__(self, model: NeuralModel, atlas: Atlas | None = None) -> None:
        self.model, self.atlas = model, atlas
        source, target = model.languages
        self._source = model.tuned.src_lang or source
        self._target = model.tuned.tgt_lang or target or (atlas and atlas.tokenizer.language)
        self._sample: Contrast | None = None
        self._processor = neural.AtlasLogitsProcessor(atlas, model.tokenizer, ()) if atlas else None
        self._letters = MissingLetters(atlas, model.can_write) if atlas else None
        self._can_write = lru_cache(4096)(model.can_write)

    @property
    def languages(self) -> tuple[str, str]:
        if not self._source or not self._target:
            fix = "give --src-lang and --tgt-lang, such as en and de"
            raise InputError("this model does not state its languages", fix)
        return self._source, self._target

    def with_languages(self, source: str | None, target: str | None) -> Self:
        """Return an engine for these languages, where they are given, once they are checked."""
        from topoglot.neural.prompts import same_language

        other = copy(self)
        other._source, other._target = source or self._source, target or self._target
        self.model.prompt(*other.languages)
        own = self.atlas and self.atlas.tokenizer.language
        if own and not same_language(own, other.languages[1]):
            cause = f"the atlas is in {own}, but the translation is into {other.languages[1]}"
            raise InputError(cause, "give an atlas in the target language")
        return other

    def with_sample(self, sample: Iterable[str]) -> Self:
        text = encoded_sample(self.atlas, sample)
        assert self.atlas is not None
        other = copy(self)
        other._sample = Contrast.of(self.atlas, text)
        return other

    def translate_segments(
        self,
        segments: Sequence[Segment],
        settings: TranslationSettings,
        context: Sequence[str] = (),
    ) -> list[Passage]:
        mode = resolve_mode(settings.adapt, self.atlas is not None, has_clusters=False)
        if mode not in ("mix", "none"):
            raise InputError(f"a neural model has no --adapt {mode}", "use mix or none")
        weight = self._weight(settings)
        sentences = [self._sentences(segment.text) for segment in segments]
        if mode == "none" or not weight or self._processor is None:
            return [Passage(self._lines(sentences, settings), {}, {})]
        with runtime.use(on_progress=None):
            fitted = self._passages(segments, sentences, context, settings)
        passages = []
        for start, stop, contrast in fitted:
            processor = self._processor.with_contrast(contrast, weight)
            with runtime.stage(start / len(segments), stop / len(segments)):
                lines = self._lines(sentences[start:stop], settings, processor)
            passages.append(Passage(lines, processor.domains, {}))
        return passages

    def _passages(
        self,
        segments: Sequence[Segment],
        sentences: list[list[str]],
        context: Sequence[str],
        settings: TranslationSettings,
    ) -> list[tuple[int, int, Contrast]]:
        """Return the first segment of each passage, the one after its last, and its mixtures."""
        assert self.atlas is not None
        if self._sample or not segments:
            return [(0, len(segments), self._sample)] if self._sample and segments else []
        drafts = [segment.draft or "" for segment in segments] + [""] * len(context)
        if not any(drafts):
            starts = [
                own[0] if own else "" for own in chain(sentences, map(self._sentences, context))
            ]
            filled = [index for index, start in enumerate(starts) if start]
            chosen = filled[:: min(_DRAFT_STEP, max(1, len(filled) // _DRAFT_SEGMENTS))]
            texts = [starts[index] for index in chosen]
            found = self._decode(texts, settings, beams=1, most_tokens=_DRAFT_TOKENS)
            for index, (best,) in zip(chosen, found, strict=True):
                drafts[index] = best.text.replace(GAP, "")
        # Segments without a draft give no evidence: an empty sentence would favour small domains.
        text = self.atlas.tokenizer.encode(drafts)
        is_drafted = np.diff(text.sentence_offsets) > 0
        drafted = Evidence.of(self.atlas.mixture, text.take_sentences(np.flatnonzero(is_drafted)))
        evidence = Evidence(drafted.probabilities, drafted.offsets[offsets_of(is_drafted)])
        if context:
            return [(0, len(segments), Contrast.fit(self.atlas, evidence.rows()))]
        domains = evidence.probabilities[:, [*range(len(self.atlas.clusters)), -1]]
        cuts = find_passages(Evidence(domains, evidence.offsets), np.arange(len(drafts) + 1))
        passages: list[tuple[int, int, Contrast]] = []
        for start, stop in pairwise(cuts):
            contrast = Contrast.fit(self.atlas, evidence.rows(start, stop))
            if passages and not (contrast.strength or passages[-1][2].strength):
                start = passages.pop()[0]  # Unadapted neighbours are decoded in the same batches.
                contrast = replace(Contrast.fit(self.atlas, evidence.rows(start, stop)), strength=0)
            passages.append((start, stop, contrast))
        return passages

    def _lines(
        self, sentences: list[list[str]], settings: TranslationSettings, processor: Any = None
    ) -> list[list[Candidate]]:
        """Translate each segment's parts. A part that lost a sentence is cut, and done again."""
        options = {"beams": settings.beams, "n_best": settings.n_best, "processor": processor}
        distinct = list(dict.fromkeys(chain(*sentences)))
        found = dict(zip(distinct, self._decode(distinct, settings, **options), strict=True))
        cut = {part: self._cut_if_incomplete(part, found[part][0].text) for part in distinct}
        rest = [part for part in dict.fromkeys(chain(*cut.values())) if part not in found]
        with runtime.use(on_progress=None):
            found.update(zip(rest, self._decode(rest, settings, **options), strict=True))
        lines = []
        for own in sentences:
            parts = [each for part in own for each in cut[part]]
            ranked = zip(*map(found.__getitem__, parts), strict=True)
            lines.append([self._joined(parts, r, settings) for r in ranked] or [Candidate("", 0.0)])
        return lines

    def _cut_if_incomplete(self, text: str, output: str) -> list[str]:
        parts = _split(text, self.languages[0])
        is_incomplete = len(parts) > 1 and (
            len(_split(output, self.languages[1])) < len(parts)
            or output == text
            or has_odd_length(text, output, self.languages)
        )
        return parts if is_incomplete else [text]

    def _joined(
        self, sources: list[str], parts: Sequence[Hypothesis], settings: TranslationSettings
    ) -> Candidate:
        own, score = fmean(part.log_prob for part in parts), fmean(part.score for part in parts)
        features = {"Neural": [own], "Atlas": [score - own]} if settings.details else None
        texts, unknown = [], []
        for source, part in zip(sources, parts, strict=True):
            text, lost = with_lost_characters(source, part.text, self._can_write)
            if self._letters and self._weight(settings):
                text = self._letters.filled(text)
            unknown += lost + ["<unk>"] * (GAP in text)
            if not (text := text.replace(GAP, "").strip()):
                text, unknown = source, [*unknown, source]
            texts.append(text)
        space = "" if primary_code(self.languages[1]) in UNSPACED_LANGUAGES else " "
        missed = tuple(dict.fromkeys(unknown))
        return Candidate(space.join(texts), score, features, None, math.exp(own), missed)

    def _weight(self, settings: TranslationSettings) -> float:
        return self.model.tuned.weight if settings.weight is None else settings.weight

    def _decode(
        self, sentences: list[str], settings: TranslationSettings, **options: Any
    ) -> list[list[Hypothesis]]:
        prompt = self.model.prompt(*self.languages)
        device, dtype = settings.device, settings.dtype
        return self.model.translate(sentences, prompt, device=device, dtype=dtype, **options)

    def _sentences(self, text: str) -> list[str]:
        if len(text := text.strip()) <= _WHOLE_CHARACTERS:
            return [text] if text else []
        sentences = _split(text, self.languages[0])
        return [part for each in sentences for part in textwrap.wrap(each, _MOST_CHARACTERS)]


def _split(text: str, language: str) -> list[str]:
    """Return the sentences. What has no word, such as a paragraph's number, joins a neighbour."""
    _, edges, is_start = Tokenizer(language).spans([text])
    encoded = text.encode(errors="replace")
    cuts = [0]
    for start in islice(edges[is_start, 0], 1, None):
        if all(
            _WORD.search(side.decode()) for side in (encoded[cuts[-1] : start], encoded[start:])
        ):
            cuts.append(start)
    return [encoded[a:b].decode().strip() for a, b in pairwise([*cuts, len(encoded)])]
