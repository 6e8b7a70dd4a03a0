"""Finds a glossary's terms in raw text, and the forms that their translations may take there."""

from collections.abc import Sequence

from topoglot.adapt.source import SourceText
from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.inflection import inflected
from topoglot.dictionary.matching import find_matches
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.text.languages import language
from topoglot.text.tokenizer import Tokenizer
from topoglot.translate.engine import Span

_OPENERS = frozenset([*".!?:\"'(", ""])  # A capital says nothing about the word after these.


def find_terms(
    texts: Sequence[str], glossary: Dictionary, tokenizer: Tokenizer
) -> list[list[Span]]:
    """Return each line's terms, leftmost and then longest first. They may overlap."""
    source = SourceText.prepare(texts, tokenizer, split=False)
    owners = [(n, at) for n, line in enumerate(source.lines) for at in range(len(line.words))]
    has_noun_capitals = language(tokenizer.language).capitalises_nouns
    found: list[list[Span]] = [[] for _ in texts]
    for match in find_matches(glossary, source.sentences, MAX_SOURCE_WORDS):
        translations = match.translations(glossary)
        for number, first in map(owners.__getitem__, match.positions):
            line, last = source.lines[number], first + len(match.words) - 1
            start, stop = line.starts[first], line.starts[last] + len(line.spellings[last])
            written, previous = line.text[start:stop], line.words[first - 1] if first else ""
            # Capitals tell nothing in a line that has none, or nothing else.
            is_cased = not (line.text.isupper() or (has_noun_capitals and line.text.islower()))
            fitting = [
                entry
                for entry in translations
                if not is_cased or _has_capitals_of(entry.source_text, written)
            ]
            exact = [entry for entry in fitting if entry.source_form == match.form]
            if has_noun_capitals and is_cased and previous not in _OPENERS and written.istitle():
                # The noun `Speicher` is no form of the verb `speichern`.
                fitting = [entry for entry in fitting if not entry.source_text.islower()]
            targets = [
                form
                for entry in exact or fitting
                for form in inflected(
                    entry.text, entry.source_text, written, previous, glossary.languages
                )
            ]
            if targets:
                found[number].append(Span(start, stop, "term", tuple(dict.fromkeys(targets))))
    return [sorted(spans, key=lambda span: (span.start, -span.stop)) for spans in found]


def _has_capitals_of(entry: str, written: str) -> bool:
    """Whether the text has the entry's capitals, so that `Weg` is not `weg`, nor `IT` `It`."""
    return all(
        theirs[:1].isupper() >= ours[:1].isupper()
        and (theirs[1:2].isupper() or not ours[1:2].isupper())
        for ours, theirs in zip(
            entry.replace("-", " ").split(), written.replace("-", " ").split(), strict=False
        )
    )
