"""Ranking the translations of words in context (Bungum 2021, chapter 5, and two methods more)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.dictionary.index import Dictionary
from topoglot.errors import InputError
from topoglot.lm.model import LanguageModel
from topoglot.mwe.evidence import SHORTEST_MODIFIER, Candidates, Evidence
from topoglot.mwe.instances import Instance
from topoglot.mwe.ngrams import window_scores
from topoglot.mwe.problems import Problem, problems_of
from topoglot.mwe.settings import METHODS, WINDOWS, Method, Window
from topoglot.runtime import checkpoint
from topoglot.text.corpus import Corpus
from topoglot.text.languages import primary_code
from topoglot.text.lemmas import stop_words_of
from topoglot.text.vocabulary import UNK

_BATCH = 500  # The n-grams of this many instances are looked up together.
_NEAR = 2  # The translations of this many words on each side are sought inside compounds.
_UNSEEN_LOG10 = -7.0


class Choices(NamedTuple):
    """One instance's candidates, with all that is known about them."""

    texts: list[str]
    ngrams: NDArray[np.float64]  # (n_candidates, n_windows), log10; -inf if none is held
    windows: Sequence[Window]
    evidence: Evidence

    def ranked(self, method: Method = "senses") -> list[str]:
        """The candidates, best first."""
        if method not in METHODS:
            raise InputError(f"there is no method {method!r}", f"use one of {', '.join(METHODS)}")
        held = np.column_stack([self.ngrams > -np.inf, np.ones(len(self.texts), np.bool_)])
        window = held.argmax(axis=1)
        score = np.pad(self.ngrams, ((0, 0), (0, 1)))[np.arange(len(window)), window]
        keys = [-self.evidence.listed * (method != "ngram"), -score, window]  # The last decides.
        if method == "senses":
            keys.append(-self._merit())
        if method in ("parts", "senses"):
            keys.append(~self.evidence.parts)
        if method not in ("ngram", "source"):
            keys.append(~self.evidence.target)
        if method not in ("ngram", "target"):
            keys.append(~self.evidence.source)
        return [self.texts[index] for index in np.lexsort(keys).tolist()]

    def _merit(self) -> NDArray[np.float64]:
        """A log-linear model of how many people would choose each candidate.

        The weights were fitted to the annotators' counts in SemEval-2013's English-German test set.
        """
        evidence, alone = self.evidence, np.array([window == (0, 0) for window in self.windows])
        return (
            0.75 * self.ngrams[:, alone].max(axis=1, initial=_UNSEEN_LOG10)
            + 0.29 * (self.ngrams[:, ~alone] > -np.inf).any(axis=1)
            + 0.39 * np.log1p(evidence.listed)
            + 0.65 * np.log1p(evidence.shared)
            - 0.39 * np.log1p(evidence.mentions)
            + 0.48 * np.log1p(evidence.context)
            + 1.63 * evidence.modifier
            + 0.76 * evidence.same_class
        )


@dataclass(frozen=True)
class Ranker:
    """Ranks a dictionary's translations of a word by how well they fit its context.

    Args:
        dictionary: It supplies the candidates, and evidence from its examples and notes.
        model: A language model of the dictionary's target language.
        windows: The n-grams to look up, in order of priority. Each is given as the numbers of
            context words before and after the candidate.
    """

    dictionary: Dictionary
    model: LanguageModel
    windows: Sequence[Window] = WINDOWS

    def rank(self, instance: Instance, method: Method = "senses") -> list[str]:
        """Rank the translations of one word or expression.

        Args:
            instance: The word, as its `focus`, with the text before and after it.
            method: One of `METHODS`. It decides which evidence is used.

        Returns:
            The dictionary's translations of the focus, best first.
        """
        return self.choices([instance])[0].ranked(method)

    def choices(
        self, instances: Sequence[Instance], candidates: Mapping[str, Sequence[str]] | None = None
    ) -> list[Choices]:
        """Gather the evidence for many instances at once, which is faster than calling `rank`.

        Args:
            instances: The words in their contexts.
            candidates: The translations to rank for each item, in place of the dictionary's.

        Returns:
            For each instance, `Choices` whose `ranked` method orders them by any method.
        """
        found = []
        for start in range(0, len(instances), _BATCH):
            checkpoint(start / len(instances))
            batch = instances[start : start + _BATCH]
            found += self._choices(problems_of(batch, self.dictionary, candidates or {}))
        return found

    def _choices(self, problems: list[Problem]) -> list[Choices]:
        scores = window_scores(problems, self.dictionary, self.model, self.windows)
        words = sorted({w for p in problems for w in (*p.before[:_NEAR], *p.after[:_NEAR])})
        stems = {
            word: {t.key for t in translations if len(t.key) >= SHORTEST_MODIFIER}
            for word, translations in zip(words, self.dictionary.translations(words), strict=True)
        }
        shared: dict[tuple[str, ...], Candidates] = {}
        found, start = [], 0
        for problem in problems:
            texts, key = problem.candidates, (problem.focus, *problem.candidates)
            if key not in shared:
                shared[key] = Candidates(self.dictionary, problem.focus, texts)
            near = {s for w in (*problem.before[:_NEAR], *problem.after[:_NEAR]) for s in stems[w]}
            evidence = shared[key].evidence(problem, near)
            found.append(Choices(texts, scores[start : start + len(texts)], self.windows, evidence))
            start += len(texts)
        return found


def languages_for(model: LanguageModel, source: str | None, target: str | None) -> tuple[str, str]:
    """Fill in what is not given. The model is in the target language, whatever it was labelled."""
    if target is None:
        tags = model.tokenizer.language, "de", "en"
        possible = [tag for tag in tags if primary_code(tag) != primary_code(source or "")]
        target = max(possible, key=lambda code: _stop_word_mass(model, code))
    return source or ("de" if primary_code(target) == "en" else "en"), target


def _stop_word_mass(model: LanguageModel, language: str) -> float:
    words = Corpus.from_sentences([word] for word in sorted(stop_words_of(language)))
    known = model.token_ids(words)[::2] != UNK
    return float((10 ** model.token_log10_probs(words)[::2])[known].sum())
