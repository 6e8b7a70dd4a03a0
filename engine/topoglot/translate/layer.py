"""The steps around an engine: memories, protected spans, pieces, and checks."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any

from topoglot.adapt.settings import TranslationSettings
from topoglot.adapt.windows import WINDOW_CHARACTERS, size_of, windows
from topoglot.text.tokenizer import Tokenizer
from topoglot.translate.checks import checked, failed_checks
from topoglot.translate.engine import LINE_BREAK, Engine, Segment, Span
from topoglot.translate.mnemonics import with_mnemonic, without_mnemonic
from topoglot.translate.parts import Placed, assembled, parts_of
from topoglot.translate.phrase_engine import PhraseEngine
from topoglot.translate.pieces import Piece, icu_frame, joined, pieces_of
from topoglot.translate.progress import translate_each
from topoglot.translate.projection import marked_phrases, with_markup, without_markup
from topoglot.translate.protection.finding import hidden, protected, with_spans
from topoglot.translate.repair import is_faithful, repaired
from topoglot.translate.results import Candidate, Passage
from topoglot.translate.stand_ins import keeps_order, translate_apart, translate_with_stand_ins

if TYPE_CHECKING:
    from topoglot.dictionary.index import Dictionary
    from topoglot.dictionary.memory import Memory

_RETRY_CONTEXT_CHARACTERS = 2000
_LAYOUT = re.compile(r"[\t\n]|  ")


# From sources to their stored translations, as `Memory.translations` is.
Lookup = Callable[[Sequence[str]], list[str | None]]


@dataclass(frozen=True)
class Layer:
    """An engine with what its user has added. Earlier memories win over later ones."""

    engine: Engine
    glossary: Dictionary | None = None
    memories: Sequence[Lookup] = ()
    near_memories: Sequence[Memory] = ()  # These are searched for the lines without an exact match.

    def translate(
        self, lines: Sequence[str | Segment], settings: TranslationSettings, context: Sequence[str]
    ) -> list[Passage]:
        """Translate lines or segments. `Candidate.places` are for the segments' own spans."""
        given = [Segment.of_line(x) if isinstance(x, str) else x for x in lines]
        phrases = self.engine if isinstance(self.engine, PhraseEngine) else None
        is_raw = not (phrases and phrases.system.source_tokenizer.pretokenized)
        bare = [
            without_mnemonic(s.text) if is_raw and not s.spans else (s.text, None) for s in given
        ]
        segments = [Segment(text, s.spans) for (text, _), s in zip(bare, given, strict=True)]
        terms = self._terms(segments, is_raw)
        if is_raw:
            framed = [Segment(s.text, with_spans(s.spans, icu_frame(hidden(s)))) for s in segments]
            segments = protected(
                framed, self.engine.languages, terms, phrases.word_classes if phrases else None
            )
        else:
            segments = [
                Segment(s.text, with_spans(s.spans, t))
                for s, t in zip(segments, terms, strict=True)
            ]
        stored = self._stored(given, segments, settings)
        if self.near_memories and is_raw and not settings.details and settings.n_best == 1:
            # A repair would not move the mark of `&File`.
            rest = [line for line, found in enumerate(stored) if not found and not bare[line][1]]
            repairs = self._repairs(
                {line: (given[line], segments[line]) for line in rest}, settings
            )
            stored = [repairs.get(line, found) for line, found in enumerate(stored)]

        cut = partial(pieces_of, with_number=not phrases)
        pieces = [
            [] if found else cut(segment) if is_raw else [Piece(segment, 0, 0, [])]
            for segment, found in zip(segments, stored, strict=True)
        ]
        # A line without pieces gives the engine an empty one, so that it belongs to a passage.
        flat = [each for some in pieces for each in [p.segment for p in some] or [Segment("")]]
        firsts = list(accumulate((len(some) or 1 for some in pieces), initial=0))
        drafts: list[str | None] = [None] * len(flat)
        for first, segment in zip(firsts, given, strict=False):
            drafts[first] = segment.draft
        passages, outputs = self._run(flat, drafts, settings, context)

        def finished(line: int) -> list[Candidate]:
            segment, mnemonic = segments[line], bare[line][1]
            if found := stored[line]:
                return [checked(segment, found, self.engine.languages)]
            own = outputs[firsts[line] : firsts[line] + len(pieces[line])]
            index_of = {span.start: index for index, span in enumerate(segment.spans)}
            candidates = []
            for candidate in joined(segment, pieces[line], own, settings.n_best):
                candidate = checked(segment, candidate, self.engine.languages)
                text = with_mnemonic(candidate.text, mnemonic) if mnemonic else candidate.text
                places = [(candidate.places or [])[index_of[s.start]] for s in given[line].spans]
                candidates.append(replace(candidate, text=text, places=places or None))
            return candidates

        owners = [number for number, passage in enumerate(passages) for _ in passage.lines]
        return [
            replace(passages[number], lines=[finished(line) for line in group])
            for number, group in groupby(range(len(given)), lambda line: owners[firsts[line]])
        ]

    def _terms(self, segments: list[Segment], is_raw: bool) -> list[list[Span]]:
        if self.glossary is None:
            return [[] for _ in segments]
        from topoglot.translate.protection.terms import find_terms

        tokenizer = Tokenizer(self.engine.languages[0], pretokenized=not is_raw)
        return find_terms([hidden(segment) for segment in segments], self.glossary, tokenizer)

    def _run(
        self,
        segments: list[Segment],
        drafts: list[str | None],
        settings: TranslationSettings,
        context: Sequence[str],
    ) -> tuple[list[Passage], list[list[Candidate]]]:
        """Return the engine's passages, and for each segment candidates that hold every span."""
        engine, texts, passages = self.engine, [segment.text for segment in segments], []

        if isinstance(engine, PhraseEngine) and any(draft and draft.strip() for draft in drafts):
            engine = engine.with_sample(filter(None, drafts))

        def first(given: list[Segment]) -> list[list[Candidate]]:
            given = [s._replace(draft=d) if d else s for s, d in zip(given, drafts, strict=True)]
            parts = windows(texts) if size_of(texts) > 2 * WINDOW_CHARACTERS else [slice(None)]
            for found in translate_each(
                lambda part: engine.translate_segments(given[part], settings, context), parts
            ):
                passages.extend(found)
            return [line for passage in passages for line in passage.lines]

        def again(given: list[Segment], **changes: Any) -> list[list[Candidate]]:
            step = 1 + size_of([*context, *texts]) // _RETRY_CONTEXT_CHARACTERS
            found = engine.translate_segments(
                given, replace(settings, **changes), [*context, *texts][::step]
            )
            return [line for passage in found for line in passage.lines]

        if not segments:
            return [], []
        if not engine.places_spans:
            # An atlas can be what lost a span, and it completes fragments with its stock phrases.
            plain = partial(again, adapt="none")
            adapted = engine.atlas is not None and settings.adapt != "none"
            found = translate_with_stand_ins(segments, engine.languages, first, plain, adapted)
            return passages, found
        outputs = first(segments)
        for attempt in ("monotone", "apart", None):
            for segment, candidates in zip(segments, outputs, strict=True):
                candidates[:] = [each for each in candidates if keeps_order(segment, each)]
            failed = [index for index, candidates in enumerate(outputs) if not candidates]
            if not failed:
                break
            rest = [segments[index] for index in failed]
            if attempt == "monotone":
                redone = again(rest, distortion_limit=0)
            else:
                redone = [[each] for each in translate_apart(rest, engine.languages, again)]
            for index, candidates in zip(failed, redone, strict=True):
                outputs[index] = candidates
        return passages, outputs

    def _stored(
        self, given: list[Segment], segments: list[Segment], settings: TranslationSettings
    ) -> list[Candidate | None]:
        """Return the exact matches. Those of the training text must respect the other inputs."""
        engine, found = self.engine, list[Candidate | None]([None] * len(given))
        is_decoded = settings.retranslate or settings.details or settings.n_best > 1
        trained = (
            engine.system.memory if isinstance(engine, PhraseEngine) and not is_decoded else None
        )
        given = [*map(_as_stored, given)]
        for number, lookup in enumerate(
            [*self.memories, *([trained.translations] if trained else [])]
        ):
            keys = [without_markup(s) if s.spans else s.text for s in given]
            hits = [(i, t) for i, t in enumerate(lookup(keys)) if t and not found[i]]
            if number == len(self.memories):
                broken = {"placeholder", "term"}
                hits = [
                    (i, t)
                    for i, t in hits
                    if broken.isdisjoint(failed_checks(segments[i], t, engine.languages))
                ]
            hints = self._hints([given[index] for index, _ in hits], settings)
            for index, target in hits:
                found[index] = _from_memory(given[index], target, hints)
        return found

    def _repairs(
        self, lines: dict[int, tuple[Segment, Segment]], settings: TranslationSettings
    ) -> dict[int, Candidate]:
        """Return the repaired near matches of lines, each as given and with its protected spans."""
        given = {line: _as_stored(segment) for line, (segment, _) in lines.items()}
        # Tabs, columns and line breaks would not survive, since a memory ignores them.
        keys = {
            line: without_markup(segment)
            for line, segment in given.items()
            if not _LAYOUT.search(segment.text.strip())
        }
        found = zip(*(m.near_matches([*keys.values()]) for m in self.near_memories), strict=True)
        matches = {
            line: max(filter(None, some), key=lambda match: match.similarity)
            for line, some in zip(keys, found, strict=True)
            if any(some)
        }

        def translate(phrases: list[str]) -> list[Candidate]:
            passages = Layer(self.engine, self.glossary).translate(phrases, settings, ())
            return [line[0] for passage in passages for line in passage.lines]

        repairs = repaired([keys[line] for line in matches], [*matches.values()], translate)
        usable = {line: each for line, each in zip(matches, repairs, strict=True) if each}
        hints, results = self._hints([given[line] for line in usable], settings), {}
        for line, repair in usable.items():
            before, _, after = given[line].text.partition(given[line].text.strip())
            whole = _from_memory(given[line], before + repair.text + after, hints)
            if whole and is_faithful(lines[line][1], whole.text, self.engine.languages):
                results[line] = replace(repair, text=whole.text, places=whole.places)
        return results

    def _hints(self, segments: list[Segment], settings: TranslationSettings) -> dict[str, str]:
        """Translate the phrases between tags, to find where the tags go in a stored translation."""
        phrases = list({phrase: 0 for segment in segments for phrase in marked_phrases(segment)})
        if not phrases:
            return {}
        passages = self.engine.translate_segments([*map(Segment, phrases)], settings)
        texts = (line[0].text for passage in passages for line in passage.lines)
        return dict(zip(phrases, texts, strict=True))


def _as_stored(segment: Segment) -> Segment:
    """A memory holds no inline codes, so those that stand for a word are put back as markup."""
    spans = [s._replace(kind="markup") if s.kind == "placeholder" else s for s in segment.spans]
    return Segment(segment.text, spans)


def _from_memory(segment: Segment, target: str, hints: dict[str, str]) -> Candidate | None:
    """Return a stored translation with the segment's markup, unless it lacks another span."""
    if "\n" not in segment.text:
        target = LINE_BREAK.sub(" ", target)
    places: dict[int, tuple[int, int]] = {}
    cursors: dict[str, int] = {}
    for index, span in enumerate(segment.spans):
        if span.kind != "markup":
            text = span.targets[0]
            start = target.find(text, cursors.get(text, 0))
            cursors[text] = stop = start + len(text)
            if start < 0 or any(start < b and a < stop for a, b in places.values()):
                return None
            places[index] = start, stop
    spans = list(places)
    parts = parts_of(target, list(places.values()))
    parts = [p if isinstance(p, str) else Placed(spans[p.span], p.text) for p in parts]
    if len(places) < len(segment.spans):
        parts = with_markup(segment, parts, hints)
    text, found = assembled(parts)
    return Candidate(text, 0.0, confidence=1.0, places=found or None, from_memory=True)
