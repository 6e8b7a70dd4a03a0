"""Names for groups of documents, from the words that most of a group uses and few others do."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray
from scipy import sparse

from topoglot.cluster.summary import UNNAMED
from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.text.corpus import Corpus
from topoglot.text.detokenizer import detokenize
from topoglot.text.languages import language as rules_of
from topoglot.text.lemmas import stop_words_of
from topoglot.text.marks import JOINER

_OPENING = 600  # Only so many tokens at the start of a document are read.
# A word's weight in a document follows from its count. A subject's words come again and again,
# while those of a style, such as "pretty", mostly come once.
_WEIGHTS = np.array([0, 0.3, 0.7, 0.9, 1], np.float32)
_CANDIDATES, _TERMS, _UNIT_TERMS, _NAME_TERMS = 40, 12, 8, 3
_STOP_WORD, _NO_WORD = 0.1, 0.001  # These factors lower a term's score.
_COMMON = 0.12  # A word is common if its mean weight in all documents is higher.
_MONTHS = "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec"
_COVERED = 0.4  # A document that has a term of the name counts so much in choosing the next.
_PHRASE_SHARE = 0.55  # A phrase stands for a word if it holds this share of its occurrences.
_PHRASE_DOCUMENTS = 150
_TYPICAL = 1.2  # A word is typical of a group if it weighs so many times more there than elsewhere.
# A word has letters, perhaps with digits or hyphens after the first. Two ASCII characters or two
# hiragana, or one character of any script, say too little.
_TOO_SHORT = re.compile(r".|[ -~ぁ-ゟ]{2}")
_WORD = re.compile(r"[^\W\d_](?:[^\x00-\x7f]|[a-zA-Z0-9-])*")


class Description(NamedTuple):
    name: str
    terms: tuple[str, ...]  # The most telling comes first.


class Namer:
    """Describes groups of the documents of a corpus, which should be a sample of bounded size."""

    def __init__(self, corpus: Corpus, language: str) -> None:
        self._corpus, self._language = corpus, language
        bounds = corpus.document_bounds()
        self._starts, self._ends = bounds[:-1], np.minimum(bounds[1:], bounds[:-1] + _OPENING)
        self._weights = self._weigh_words()
        self._totals = self._weights.sum(axis=0)
        self._spell = cache(corpus.vocabulary.__getitem__)
        self._quality = cache(self._rate)
        # Common stop words would crowd out all others where a group has nothing to differ from.
        common = np.flatnonzero(self._totals > _COMMON * len(self._starts)).tolist()
        self._is_function_word = np.zeros(len(self._totals), bool)
        self._is_function_word[[w for w in common if self._quality(w) < 1]] = True
        algorithm = rules_of(language).stemmer
        self._stemmer = Stemmer.Stemmer(algorithm) if algorithm else None

    def describe(
        self, ids: NDArray[np.integer], within: NDArray[np.integer] | None = None
    ) -> dict[int, Description]:
        """Give each group a name that no other has, and its terms.

        Args:
            ids: The id of each document's group.
            within: The id of each document's wider group, such as the domain of its topic. A name
                then also tells a group from the others of its wider group.

        Returns:
            The description of each id that occurs.
        """
        distinct, groups, sizes = np.unique(ids, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
        candidates = self._candidates(groups, len(distinct), _CANDIDATES, within)
        found: dict[int, Description] = {}
        taken: set[frozenset[str]] = set()
        for group in np.argsort(-sizes, kind="stable").tolist():
            terms = self._terms(members[group], *candidates[group])
            name = _new_name(terms, taken)
            found[int(distinct[group])] = Description(", ".join(name) or UNNAMED, terms)
        return dict(sorted(found.items()))

    def unit_terms(self, units: NDArray[np.integer], n_units: int) -> list[tuple[str, ...]]:
        """Return the telling words of each unit of a map, given each document's unit."""
        return [
            tuple(map(self._spell, words[:_UNIT_TERMS].tolist()))
            for words, _ in self._candidates(units, n_units, 2 * _UNIT_TERMS)
        ]

    def _weigh_words(self) -> sparse.csr_array:
        """Return each word's weight in each document."""
        room, n_words = int((self._ends - self._starts).sum()) + 1, len(self._corpus.vocabulary)
        offsets = np.zeros(len(self._starts) + 1, np.int32)
        words, weights = np.empty(room, np.int32), np.empty(room, np.float32)
        counts = np.zeros(n_words, np.int32)
        tokens = self._corpus.tokens
        _weigh(tokens, self._starts, self._ends, _WEIGHTS, counts, offsets, words, weights)
        arrays = weights[: offsets[-1]], words[: offsets[-1]], offsets
        return sparse.csr_array(arrays, shape=(len(self._starts), n_words))

    def _sums(self, groups: NDArray[np.integer], count: int) -> sparse.csr_array:
        order = np.argsort(groups, kind="stable").astype(np.int32)
        offsets = offsets_of(np.bincount(groups, minlength=count)).astype(np.int32)
        members = np.ones(len(order), np.float32), order, offsets
        return sparse.csr_array(members, shape=(count, len(order))) @ self._weights

    def _candidates(
        self,
        groups: NDArray[np.integer],
        n_groups: int,
        count: int,
        within: NDArray[np.integer] | None = None,
    ) -> list[tuple[NDArray[np.int32], NDArray[np.float64]]]:
        """Return each group's best words and their scores, in order.

        A score is the word's mean weight in the group, times the logarithm of how much higher that
        is than elsewhere.
        """
        sums, sizes = self._sums(groups, n_groups), np.bincount(groups, minlength=n_groups)
        if within is not None:
            _, wider, wider_sizes = np.unique(within, return_inverse=True, return_counts=True)
            wider_sums, parents = self._sums(wider, len(wider_sizes)), np.zeros(n_groups, int)
            parents[groups] = wider
            wider_sums.sort_indices()
        found = []
        for group, (start, stop) in enumerate(pairwise(sums.indptr)):
            words, own, size = sums.indices[start:stop], sums.data[start:stop], sizes[group]
            if size > 3 and (repeated := own > 1).any():  # One document alone names no group.
                words, own = words[repeated], own[repeated]
            elsewhere = (self._totals[words] - own) / max(len(groups) - size, 1)
            if within is not None and (siblings := wider_sizes[parents[group]] - size):
                row = slice(*wider_sums.indptr[parents[group] : parents[group] + 2])
                near = wider_sums.data[row][np.searchsorted(wider_sums.indices[row], words)]
                elsewhere = 0.75 * elsewhere + 0.25 * (near - own) / siblings
            here = own / max(size, 1)
            # The constants keep rare words from winning, and rank a lone group's by their weight.
            scores = here * np.maximum(np.log(here / (elsewhere + 0.004)), 0.001) ** 1.5
            scores[self._is_function_word[words]] *= _NO_WORD
            best = np.flatnonzero(scores >= _least_of_best(scores, 3 * count))
            best = best[np.lexsort((words[best], -scores[best]))[: 3 * count]]
            words = words[best]
            qualities = np.array([*map(self._quality, words.tolist())])
            scores = scores[best] * qualities
            order = np.argsort(-scores, kind="stable")
            order = order[qualities[order] > (_NO_WORD if qualities.max(initial=0) == 1 else 0)]
            found.append((words[order[:count]], scores[order[:count]]))
        return found

    def _rate(self, word: int) -> float:
        spelling = self._spell(word).lower()
        if not any(map(str.isalpha, spelling)):
            return 0
        if spelling[0] == "<" or "/" in spelling or "@" in spelling:  # It is a tag or an address.
            return 0
        if _TOO_SHORT.fullmatch(spelling) or not _WORD.fullmatch(spelling):
            return _NO_WORD
        # Crawls in every language quote English.
        is_stop_word = any(spelling in stop_words_of(code) for code in (self._language, "en"))
        return _STOP_WORD if is_stop_word or spelling in _MONTHS else 1

    def _terms(
        self, members: NDArray[np.int64], words: NDArray[np.int32], scores: NDArray[np.float64]
    ) -> tuple[str, ...]:
        """Choose terms one by one. Those of the name are to cover different documents."""
        forms: dict[str, list[int]] = {}
        for position, word in enumerate(words.tolist()):
            forms.setdefault(self._stem(self._spell(word)), []).append(position)
        if not forms:
            return ()
        rows = self._weights[members]
        table, own_sums = rows[:, words].toarray(), rows.sum(axis=0)
        n_others = max(len(self._starts) - len(members), 1)
        is_typical = own_sums / len(members) > _TYPICAL * (self._totals - own_sums) / n_others
        weights = np.stack([table[:, own].max(axis=1) for own in forms.values()], axis=1)
        leaders = [own[0] for own in forms.values()]
        # All forms of a word count for its commonest, so "recipes" helps "recipe".
        per_weight = scores[leaders] / table[:, leaders].sum(axis=0)
        importance, terms, used = np.ones(len(members)), list[str](), list[str]()
        text = self._text_of(members)
        while len(terms) < _TERMS and per_weight.max() > 0:
            best = int((importance @ weights * per_weight).argmax())
            per_weight[best], word = 0, int(words[leaders[best]])
            if _is_akin(self._stem(self._spell(word)), used):
                continue
            phrase = [*map(self._spell, self._phrase(word, text, is_typical))]
            if any(self._stem(part) in used for part in phrase):
                phrase = [self._spell(word)]
            terms.append(detokenize(phrase, self._language))
            used += map(self._stem, phrase)
            if len(terms) < _NAME_TERMS:
                importance[weights[:, best] > 0] = _COVERED
        return tuple(terms)

    def _stem(self, word: str) -> str:
        return self._stemmer.stemWord(word.lower()) if self._stemmer else word.lower()

    def _text_of(self, members: NDArray[np.int64]) -> NDArray[np.int32]:
        """Return the openings of some members in a row, with the id 0 around each."""
        gap, tokens = np.zeros(1, np.int32), self._corpus.tokens
        some = members[:: len(members) // _PHRASE_DOCUMENTS + 1].tolist()
        openings = (tokens[self._starts[i] : self._ends[i]] for i in some)
        return np.concatenate([gap, *(piece for opening in openings for piece in (opening, gap))])

    def _phrase(
        self, word: int, text: NDArray[np.int32], is_typical: NDArray[np.bool_]
    ) -> list[int]:
        """Return the word with the neighbours that it mostly has, as in "real estate".

        The phrase starts and ends with words that are typical of the group, so it does not take in
        the wording of a template that all groups share.
        """
        firsts = np.flatnonzero(text == word)
        least, phrase = max(_PHRASE_SHARE * len(firsts), 4), [word]
        for leftwards in (True, False):
            while len(phrase) < 4 and len(firsts) >= least:
                neighbours = text[firsts - 1 if leftwards else firsts + len(phrase)]
                ((neighbour, times),) = Counter(neighbours.tolist()).most_common(1)
                if times < least or neighbour == 0 or neighbour in phrase:
                    break
                if not self._quality(neighbour) and self._spell(neighbour) != JOINER:
                    break
                firsts = firsts[neighbours == neighbour] - leftwards
                phrase = [neighbour, *phrase] if leftwards else [*phrase, neighbour]
        for end, most_weight in ((0, 0.25), (-1, 0.05)):
            while phrase[end] != word and not (
                is_typical[phrase[end]] and self._can_end_phrase(phrase[end], most_weight)
            ):
                phrase.pop(end)
        return phrase

    def _can_end_phrase(self, word: int, most_weight: float) -> bool:
        """Lists of stop words have "new" and "united" too, so only the commonest are refused."""
        if self._quality(word) == _STOP_WORD:
            return bool(self._totals[word] < most_weight * len(self._starts))
        return self._quality(word) == 1


def _least_of_best(scores: NDArray[np.floating], count: int) -> float:
    return np.partition(scores, -count)[-count] if len(scores) > count else -np.inf


def _is_akin(stem: str, others: list[str]) -> bool:
    """Whether a stem is one of the others, or starts as one does, like "europ" and "european"."""
    return any(stem[:5] == other[:5] for other in others)


def _new_name(terms: tuple[str, ...], taken: set[frozenset[str]]) -> tuple[str, ...]:
    """Return the first terms, with a later one last if that name is `taken`, and add it there."""
    names = [(*terms[: _NAME_TERMS - 1], last) for last in terms[_NAME_TERMS - 1 :]]
    name = next((name for name in names if frozenset(name) not in taken), terms[:_NAME_TERMS])
    taken.add(frozenset(name))
    return name


@kernel
def _weigh(
    tokens: NDArray[np.int32],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    by_count: NDArray[np.float32],
    counts: NDArray[np.int32],
    offsets: NDArray[np.int32],
    words: NDArray[np.int32],
    weights: NDArray[np.float32],
) -> None:
    """Write the last three arrays, a sparse row for each document. `counts` stays all zero."""
    end = 0
    for document in range(len(starts)):
        start = end
        for token in tokens[starts[document] : ends[document]]:
            words[np.uint64(end)] = token
            end += counts[np.uint32(token)] == 0
            counts[np.uint32(token)] += 1
        for i in range(start, end):
            weights[i] = by_count[min(counts[words[i]], len(by_count) - 1)]
            counts[words[i]] = 0
        offsets[document + 1] = end
