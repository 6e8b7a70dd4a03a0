"""Gets every protected span through an engine that cannot be made to copy, such as a neural one.

Each attempt constrains the engine more, and only the segments that failed get the next:

1. Placeholders and code become short stand-in words, and a placeholder that counts something
   becomes a number. Numbers, names and terms stay, and are sought in the output.
2. Terms are written in the target language. A model copies them, and fits articles to their gender.
3. Every span and every number becomes a stand-in word.
4. The stretches between the spans are translated apart, which cannot fail.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from topoglot.translate.engine import WORDLIKE, Segment, Span
from topoglot.translate.parts import Parts, Placed, assembled, parts_of, text_of
from topoglot.translate.projection import marked_phrases, unplaced_phrases, with_markup
from topoglot.translate.protection.finding import hidden, with_spans
from topoglot.translate.protection.literals import placeholders_in
from topoglot.translate.protection.quantities import digit_runs, find_quantities
from topoglot.translate.results import Candidate

Translate = Callable[[list[Segment]], list[list[Candidate]]]

_Attempt = Literal["loose", "target terms", "strict"]

_COUNT = re.compile(r"%(?:\d+\$|\(\w+\))?'?[lzj]{0,2}[diu]|\{\{? ?(?:count|n|num\w*) ?\}?\}")
_COUNTED = re.compile(r" [^\W\d_]{2}")
_MOST_BRACKETED = 4  # Each costs a translation of the whole segment.
_SOME_NUMBERS = ("17", "23", "38", "46", "59", "64")


def keeps_order(segment: Segment, candidate: Candidate) -> bool:
    """Whether the placeholders that are filled by position are still in their order."""
    places = zip(segment.spans, candidate.places or (), strict=True)
    arguments = [place for span, place in places if span.kind == "argument"]
    return arguments == sorted(arguments)


def translate_with_stand_ins(
    segments: Sequence[Segment],
    languages: tuple[str, str],
    first: Translate,
    again: Translate,
    is_adapted: bool,
) -> list[list[Candidate]]:
    """Return candidates with `places`. `first` is called once, with a text for every segment.

    If it `is_adapted`, then `again`, which is not, repeats the first attempt before the second.
    """
    results: list[list[Candidate]] = [[] for _ in segments]
    pending = list(range(len(segments)))
    attempts: list[tuple[Translate, _Attempt]] = [(first, "loose")]
    attempts += [(again, "loose")] if is_adapted else []
    attempts += [(again, "target terms"), (again, "strict")]
    for translate, attempt in attempts:
        tried = pending
        if attempt == "target terms":
            tried = [i for i in pending if any(span.kind == "term" for span in segments[i].spans)]
            if not tried:
                continue
        masks = [_Mask(segments[index], languages, attempt) for index in tried]
        outputs = translate([Segment(mask.text) for mask in masks])
        for index, mask, candidates in zip(tried, masks, outputs, strict=True):
            results[index] = [found for each in candidates if (found := mask.restored(each))]
        if not (pending := [index for index in pending if not results[index]]):
            break
    phrases = list({p: 0 for i, s in enumerate(segments) if results[i] for p in marked_phrases(s)})
    hints = dict(zip(phrases, _best_texts(again, phrases), strict=True))
    better = _hints_in_context(segments, results, hints, languages, again)
    for segment, candidates, own in zip(segments, results, better, strict=True):
        candidates[:] = [_with_markup(segment, each, ChainMap(own, hints)) for each in candidates]
    apart = translate_apart([segments[index] for index in pending], languages, again)
    for index, candidate in zip(pending, apart, strict=True):
        results[index] = [candidate]
    return results


def translate_apart(
    segments: Sequence[Segment], languages: tuple[str, str], translate: Translate
) -> list[Candidate]:
    """Translate the stretches between each segment's spans and numbers, which stay in place."""
    split = []
    for segment in segments:
        spans = with_spans(segment.spans, find_quantities(hidden(segment), languages, all_=True))
        split.append((spans, parts_of(segment.text, [span[:2] for span in spans])))
    stretch = re.compile(r"[^\W\d_](?:.*[^\W\d_])?")
    texts = list(
        {m[0]: 0 for _, parts in split for p in parts[::2] if (m := stretch.search(text_of([p])))}
    )
    translated = dict(zip(texts, _best_texts(translate, texts), strict=True))

    def fitted(match: re.Match[str]) -> str:
        text = translated[match[0]].strip(" .!?")
        if not text or placeholders_in(text) or digit_runs(text) != digit_runs(match[0]):
            return match[0]
        return text[0].lower() + text[1:] if match[0][0].islower() and text[1:2].islower() else text

    candidates = []
    for segment, (spans, parts) in zip(segments, split, strict=True):
        numbers = {span: index for index, span in enumerate(segment.spans)}
        result: Parts = []
        for part in parts:
            if isinstance(part, str):
                result.append(stretch.sub(fitted, part))
            else:
                span = spans[part.span]
                result.append(
                    Placed(numbers[span], span.targets[0]) if span in numbers else span.targets[0]
                )
        text, places = assembled(result)
        candidates.append(Candidate(text, 0.0, confidence=0.0, places=places, flags=("fragments",)))
    return candidates


def _best_texts(translate: Translate, texts: list[str]) -> list[str]:
    return [found[0].text for found in translate([*map(Segment, texts)])] if texts else []


def _hints_in_context(
    segments: Sequence[Segment],
    results: list[list[Candidate]],
    hints: dict[str, str],
    languages: tuple[str, str],
    translate: Translate,
) -> list[dict[str, str]]:
    """Translate the phrases that came out otherwise alone than in their sentences.

    The sentence is translated once more with the phrase in brackets, which models carry over.
    Brackets make a translation worse, so it serves only to find the words.
    """
    asked = []
    for index, (segment, candidates) in enumerate(zip(segments, results, strict=True)):
        if candidates and "[" not in segment.text:
            unplaced = unplaced_phrases(segment, candidates[0].text, hints)
            for phrase, start, stop in islice(unplaced, _MOST_BRACKETED):
                text = _Mask(segment, languages, "loose", bracketed=(start, stop)).text
                asked.append((index, phrase, text))
    found: list[dict[str, str]] = [{} for _ in segments]
    outputs = _best_texts(translate, [text for _, _, text in asked])
    for (index, phrase, _), output in zip(asked, outputs, strict=True):
        if inside := re.search(r"\[([^][]*\w[^][]*)\]", output):
            found[index][phrase] = inside[1]
    return found


def _with_markup(segment: Segment, candidate: Candidate, hints: Mapping[str, str]) -> Candidate:
    """Complete a candidate whose `places` leave out the markup."""
    others = [index for index, span in enumerate(segment.spans) if span.kind != "markup"]
    if len(others) == len(segment.spans):
        return candidate
    parts = parts_of(candidate.text, candidate.places or [])
    parts = [p if isinstance(p, str) else Placed(others[p.span], p.text) for p in parts]
    text, places = assembled(with_markup(segment, parts, hints))
    return replace(candidate, text=text, places=places)


class _Mask:
    """A segment as the engine is to see it, and the way back from the engine's output."""

    def __init__(
        self,
        segment: Segment,
        languages: tuple[str, str],
        attempt: _Attempt,
        bracketed: tuple[int, int] = (-1, -1),
    ) -> None:
        self._segment, self._spans = segment, list(segment.spans)
        is_strict = attempt == "strict"
        if is_strict:
            self._spans = with_spans(
                self._spans, find_quantities(hidden(segment), languages, all_=True)
            )
        letters = ("X", "Z", "Q", "XQZ")
        self._letter = next(
            (c for c in letters if not re.search(rf"(?i){c} ?\d", segment.text)), "QZX"
        )
        self._stand_ins: dict[int, str] = {}
        numbers = [number for number in _SOME_NUMBERS if number not in segment.text]
        pieces = []
        for part in parts_of(segment.text, [span[:2] for span in self._spans]):
            if isinstance(part, str):
                pieces.append(part)
            elif (kind := self._spans[part.span].kind) == "markup":
                tag = self._spans[part.span]
                bracket = "[" * (tag.stop == bracketed[0]) + "]" * (tag.start == bracketed[1])
                pieces.append(bracket or " " * part.text.endswith("/>"))
            elif kind == "term" and attempt == "target terms":
                pieces.append(self._spans[part.span].targets[0])
            elif kind in WORDLIKE and not is_strict:
                pieces.append(part.text)
            elif not is_strict and numbers and self._counts(self._spans[part.span]):
                self._stand_ins[part.span] = numbers.pop(0)
                pieces.append(self._stand_ins[part.span])
            else:
                self._stand_ins[part.span] = f"{self._letter}{len(self._stand_ins) + 1}"
                pieces.append(self._stand_ins[part.span])
        self.text = re.sub(" +", " ", "".join(pieces)).strip()

    def _counts(self, span: Span) -> bool:
        """Whether it is as in `%d files`, where a stand-in word would be read as a kind of file."""
        text = self._segment.text
        return bool(_COUNT.fullmatch(text, *span[:2]) and _COUNTED.match(text, span.stop))

    def restored(self, candidate: Candidate) -> Candidate | None:
        """Return the candidate with its spans and their places, unless it lost or added one."""
        output = candidate.text
        if placeholders_in(output) - placeholders_in(self.text):
            return None
        places: list[tuple[int, int]] = []
        placed: list[str | Placed] = []
        own = {
            span: index
            for index, span in enumerate(s for s in self._segment.spans if s.kind != "markup")
        }
        for index, span in enumerate(self._spans):
            if span.kind == "markup":
                continue
            matches = self._pattern(index).finditer(output)
            free = (m for m in matches if all(m.end() <= a or b <= m.start() for a, b in places))
            if (match := next(free, None)) is None:
                return None
            is_right = index not in self._stand_ins and match[0].lower() in map(
                str.lower, span.targets
            )
            text = match[0] if is_right and span.kind == "term" else span.targets[0]
            text = next((target for target in span.targets if target == match[0]), text)
            places.append(match.span())
            placed.append(Placed(own[span], text) if span in own else text)
        parts = parts_of(output, places)
        rest = "\ufffc".join(part for part in parts if isinstance(part, str))
        if digit_runs(rest) != digit_runs(hidden(Segment(self._segment.text, self._spans))):
            return None
        text, found = assembled([p if isinstance(p, str) else placed[p.span] for p in parts])
        result = replace(candidate, text=text, places=found)
        return result if keeps_order(Segment("", list(own)), result) else None

    def _pattern(self, index: int) -> re.Pattern[str]:
        if stand_in := self._stand_ins.get(index):
            if stand_in.isdigit():
                return re.compile(rf"(?<!\w){stand_in}(?!\w)")
            return re.compile(rf"(?i){self._letter} ?{stand_in[len(self._letter) :]}(?!\d)")
        span = self._spans[index]
        source = self._segment.text[span.start : span.stop]
        forms = [
            *span.targets,
            *([source] if span.kind == "number" and not source.isalpha() else []),
        ]
        choices = "|".join(
            r"\s?".join(map(re.escape, form.split())) for form in sorted(forms, key=len)[::-1]
        )
        return re.compile(
            rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE if span.kind == "term" else 0
        )
