"""Instances as lemmas, each with the translations to choose among."""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.matching import Match
from topoglot.mwe.instances import Instance
from topoglot.text.lemmas import forms_of, joined, lemmas_of, stop_words_of
from topoglot.text.tokenizer import Tokenizer

MAX_CONTEXT_WORDS = 50  # The context has at most this many words on each side.


class Problem(NamedTuple):
    focus: str  # A dictionary key
    before: list[str]  # Lemmas without stop words, nearest first
    after: list[str]
    neighbours: list[tuple[str, bool]]  # The previous word and the next; whether it is before
    candidates: list[str]
    is_noun: bool  # If that is known

    @property
    def pairs(self) -> list[str]:
        """The keys of the focus with each of its neighbours."""
        return [
            f"{w} {self.focus}" if first else f"{self.focus} {w}" for w, first in self.neighbours
        ]


def problems_of(
    instances: Sequence[Instance], dictionary: Dictionary, candidates: Mapping[str, Sequence[str]]
) -> list[Problem]:
    """An item without `candidates` gets the dictionary's translations of its focus and pairs."""
    language = dictionary.languages[0]
    parts = [text for i in instances for text in (i.before, i.focus, i.after)]
    text = Tokenizer(language).encode(parts)
    words, tokens = text.vocabulary.words(), text.tokens.tolist()
    forms, lemmas, stop_words = forms_of(words), lemmas_of(words, language), stop_words_of(language)
    sentences = (tokens[start:stop] for start, stop in pairwise(text.sentence_offsets.tolist()))

    def content(ids: list[int]) -> list[str]:
        kept = (lemmas[i] for i in ids if forms[i] not in stop_words and forms[i][:1].isalpha())
        return list(islice(kept, MAX_CONTEXT_WORDS))

    def neighbours(ids: list[int]) -> list[str]:
        """Stop lists are long and take in words like `side`, so the very next word counts too."""
        return [*(lemmas[i] for i in ids[:1] if forms[i][:1].isalpha()), *content(ids)[:1]]

    problems = []
    for instance in instances:
        before, inside, after = islice(sentences, 3)
        before.reverse()
        focus = instance.item.rpartition(".")[0].lower() or joined(lemmas[i] for i in inside)
        near = [(word, ids is before) for ids in (before, after) for word in neighbours(ids)]
        near, is_noun = list(dict.fromkeys(near)), instance.item.endswith(".n")
        problem = Problem(focus, content(before), content(after), near, [], is_noun)
        if (choices := candidates.get(instance.item)) is None:
            form = focus if instance.item else joined(forms[i] for i in inside)
            choices = _listed(
                dictionary, [(form, focus), *((pair, pair) for pair in problem.pairs)]
            )
        distinct: dict[str, str] = {}
        for choice in choices:
            distinct.setdefault(choice.lower(), choice)
        problems.append(problem._replace(candidates=list(distinct.values())))
    return problems


def _listed(dictionary: Dictionary, phrases: list[tuple[str, str]]) -> list[str]:
    """The translations of each (form, key): those of that very form, if there are any."""
    found = []
    for form, key in phrases:
        translations = Match((), [], form, key).translations(dictionary)
        found += [
            t.text for t in [t for t in translations if t.source_form == form] or translations
        ]
    return found
