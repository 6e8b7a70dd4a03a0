"""What a dictionary says about each candidate: the two lookups, and how its articles fit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.dictionary.index import Dictionary
from topoglot.kernels.ragged import owners_of
from topoglot.mwe.problems import Problem
from topoglot.text.languages import language as rules_of
from topoglot.text.lemmas import forms_of, joined, lemmas_of, stop_words_of

SHORTEST_MODIFIER = 4
_SHORTEST_PART = 3
_LINKS = ("", "s", "es", "n", "en", "e")  # These may follow the first part of a German compound.
_DROPPED = ("e", "en")  # These may be missing from its end.
_PRIOR = 0.5  # This many articles are added to both the observed and the expected count.


class Evidence(NamedTuple):
    """A value per candidate."""

    source: NDArray[np.bool_]  # It is the translation of the focus with a neighbour.
    target: NDArray[np.bool_]  # Looked up in reverse, it gives the focus with a neighbour.
    parts: NDArray[np.bool_]  # It does so in the other order, or part by part as a compound.
    listed: NDArray[np.float64]  # How prominently it is a translation of the focus alone
    shared: NDArray[np.float64]  # The articles that mention both it and the focus
    mentions: NDArray[np.float64]  # The articles that mention it
    context: NDArray[np.float64]  # How much its articles mention the words around the focus
    modifier: NDArray[np.bool_]  # It is a compound that holds a translation of a word nearby.
    same_class: NDArray[np.bool_]  # It is a noun for a noun, as far as German's capitals tell.


class Candidates:
    """The candidates of one focus, which all its instances share."""

    def __init__(self, dictionary: Dictionary, focus: str, texts: Sequence[str]) -> None:
        self.dictionary, self.focus = dictionary, focus
        language = dictionary.languages[1]
        self.capitalised = np.array([text[:1].isupper() for text in texts], np.bool_)
        self.forms = [joined(forms_of(text.split())) for text in texts]
        self.keys = [joined(lemmas_of(text.split(), language)) for text in texts]

    def among(self, keys: Sequence[str]) -> NDArray[np.bool_]:
        wanted = set(keys)
        pairs = zip(self.forms, self.keys, strict=True)
        return np.array([form in wanted or key in wanted for form, key in pairs], np.bool_)

    @cached_property
    def reverse(self) -> dict[str, list[int]]:
        """The candidates by their translations, with and without stop words."""
        stop_words = stop_words_of(self.dictionary.languages[0]) - set(self.focus.split())
        found: dict[str, list[int]] = {}
        for index, translations in enumerate(self.dictionary.reversed().translations(self.forms)):
            for translation in translations:
                words = translation.key.split()
                content = [word for word in words if word not in stop_words]
                for phrase in (words, content):
                    found.setdefault(" ".join(phrase), []).append(index)
        return found

    @cached_property
    def by_modifier(self) -> dict[str, list[int]]:
        """The candidates that end in a translation of the focus, by the word that precedes it."""
        translations = self.dictionary.translations([self.focus])[0]
        heads = {head for t in translations for head in (t.key, t.text.lower())}
        found: dict[str, list[int]] = {}
        for index, form in enumerate(self.forms):
            for cut in (cut for cut in range(1, len(form)) if form[cut:] in heads):
                for stem in _modifiers_of(form[:cut].strip()):
                    found.setdefault(stem, []).append(index)
        return found

    def by_parts(self, problem: Problem) -> NDArray[np.bool_]:
        """`goods movement` for `movement of goods`; `Geldpolitik` as `money` and `policy`."""
        turned = (
            f"{self.focus} {w}" if first else f"{w} {self.focus}" for w, first in problem.neighbours
        )
        found = [index for pair in turned for index in self.reverse.get(pair, ())]
        for translations in self.dictionary.translations(word for word, _ in problem.neighbours):
            keys = (t.key for t in translations if len(t.key) >= SHORTEST_MODIFIER)
            found += [index for key in keys for index in self.by_modifier.get(key, ())]
        return np.bincount(found, minlength=len(self.keys)) > 0

    @cached_property
    def listed(self) -> NDArray[np.float64]:
        weights = defaultdict[str, float](float)
        for translation in self.dictionary.translations([self.focus])[0]:
            weights[translation.key] += translation.weight
        pairs = zip(self.forms, self.keys, strict=True)
        return np.array([max(weights[form], weights[key]) for form, key in pairs])

    @cached_property
    def articles(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Each mention of a candidate: the article, ascending, and the candidate."""
        found = self.dictionary.target.articles(self.keys)
        articles = np.concatenate([np.zeros(0, np.int32), *found])
        owners = owners_of([len(some) for some in found])
        order = np.argsort(articles)
        return articles[order], owners[order]

    @cached_property
    def mentions(self) -> NDArray[np.float64]:
        return np.bincount(self.articles[1], minlength=len(self.keys)).astype(np.float64)

    @cached_property
    def with_focus(self) -> NDArray[np.bool_]:
        return self._mention(self.dictionary.source.articles([self.focus])[0])

    def _mention(self, articles: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether each of the candidates' mentions is in one of the articles."""
        if not len(articles):
            return np.zeros(len(self.articles[0]), np.bool_)
        places = np.searchsorted(articles, self.articles[0]).clip(max=len(articles) - 1)
        return articles[places] == self.articles[0]

    def evidence(self, problem: Problem, near: Collection[str]) -> Evidence:
        """`near` holds translations of the words next to the focus."""
        dictionary, size, owners = self.dictionary, len(self.keys), self.articles[1]
        paired = [t.key for found in dictionary.translations(problem.pairs) for t in found]
        target = np.zeros(size, np.bool_)
        target[[i for pair in problem.pairs for i in self.reverse.get(pair, ())]] = True

        context = np.zeros(size)
        words = sorted({*problem.before, *problem.after} - {problem.focus})
        for articles in dictionary.source.articles(words):
            together = np.bincount(owners[self._mention(articles)], minlength=size)
            expected = self.mentions * len(articles) / dictionary.n_articles
            context += np.log((together + _PRIOR) / (expected + _PRIOR)).clip(0)
        return Evidence(
            source=self.among(paired),
            target=target,
            parts=self.by_parts(problem),
            listed=self.listed,
            shared=np.bincount(owners[self.with_focus], minlength=size).astype(np.float64),
            mentions=self.mentions,
            context=context,
            modifier=np.array([any(w in f and w != f for w in near) for f in self.forms], np.bool_),
            same_class=self.capitalised
            & (problem.is_noun and rules_of(dictionary.languages[1]).capitalises_nouns),
        )


def _modifiers_of(piece: str) -> list[str]:
    """Return the words that the first part of a compound may stand for."""
    stems = [piece.removesuffix(link) for link in _LINKS if piece.endswith(link)]
    stems += [piece + ending for ending in _DROPPED if len(piece) > _SHORTEST_PART]
    return [stem for stem in stems if len(stem) >= _SHORTEST_PART]
