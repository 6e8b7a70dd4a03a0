"""Restores the case of lowercased output from the target language's habits and the source text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.text.corpus import Corpus
from topoglot.text.spelling import lowercased
from topoglot.text.vocabulary import UNK, Vocabulary

_SENTENCE_ENDS = (".", "!", "?")
_QUOTES = frozenset("\"'«»")
_QUOTED_LETTER = re.compile(r":\s*[\"'«»“„‘‚]\s*(\w)")
_SOURCE_WORD = re.compile(r"\w+(?:[-.]\w+)*")
_CAPITALISED_PAIR = re.compile(r"\b([^\W\da-z]\w*)\s(?=([^\W\da-z]\w*))")


class Choices(NamedTuple):
    """The most frequent cased form for each context."""

    keys: NDArray[np.int64]  # sorted
    forms: NDArray[np.int32]
    counts: NDArray[np.int64]

    @classmethod
    def tally(cls, keys: NDArray[np.int64], forms: NDArray[np.int32]) -> "Choices":
        order = np.lexsort((forms, keys))
        keys, forms = keys[order], forms[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1) | np.diff(forms, prepend=-1))
        tallied = cls(keys[starts], forms[starts], np.diff(starts, append=len(keys)))
        tallied = tallied.take(np.lexsort((-tallied.counts, tallied.keys)))
        return tallied.take(np.diff(tallied.keys, prepend=-1) != 0)

    def take(self, which: NDArray[Any]) -> "Choices":
        return Choices(self.keys[which], self.forms[which], self.counts[which])


@dataclass(frozen=True, eq=False)
class Recaser:
    """Each word's usual form inside a sentence, and the neighbours that call for another."""

    lower: Vocabulary
    cased: Vocabulary
    usual: NDArray[np.int32]  # cased id by lower id; UNK for words seen only at a sentence's start
    exceptions: Choices  # keyed by `_context_keys`

    @classmethod
    def train(cls, corpus: Corpus) -> "Recaser":
        """Learn from a corpus that was tokenised without lowercasing."""
        lower, to_lower = lowercased(corpus.vocabulary)
        tokens, words = corpus.tokens, to_lower[corpus.tokens]
        # Case says nothing about a word at the start of a sentence or quotation.
        informative = np.ones(len(tokens) + 1, np.bool_)
        informative[1:] = ~np.isin(words, lower.ids([*_SENTENCE_ENDS, '"', ":"]))
        informative[corpus.sentence_offsets] = False
        informative = informative[:-1]

        counts = np.bincount(tokens[informative], minlength=len(to_lower))
        seen = np.flatnonzero(counts)
        ranked = seen[np.lexsort((seen, -counts[seen]))]
        lower_ids, best = np.unique(to_lower[ranked], return_index=True)
        usual = np.zeros(len(lower), np.int32)
        usual[lower_ids] = ranked[best]

        varied = informative & (np.bincount(to_lower[seen], minlength=len(lower)) > 1)[words]
        keys = _context_keys(words, len(lower))[:, varied]
        suspect = np.isin(keys, keys[:, tokens[varied] != usual[words[varied]]])
        choices = Choices.tally(keys[suspect], np.stack([tokens[varied]] * 2)[suspect])
        unusual = choices.forms != usual[to_lower[choices.forms]]
        return cls(lower, corpus.vocabulary, usual, choices.take(unusual & (choices.counts > 1)))

    def recase_lines(
        self, lines: Sequence[Sequence[str]], source_texts: Sequence[str]
    ) -> list[list[str]]:
        """Case each line's tokens, with one lookup for all. Those with a capital stay."""
        forms = self._forms([word for words in lines for word in (*words, "<unk>")]).tolist()
        cased = {form: self.cased[form] for form in set(forms) - {UNK}}
        spellings = map(cased.get, forms)
        return [
            self._recase(words, [*islice(spellings, len(words) + 1)][:-1], source_text)
            for words, source_text in zip(lines, source_texts, strict=True)
        ]

    def usual_forms(self, words: Sequence[str]) -> list[str | None]:
        """Return how each word in lower case is mostly written inside a sentence, if known."""
        forms = self.usual[self.lower.ids(words)].tolist()
        return [None if form == UNK else self.cased[form] for form in forms]

    @staticmethod
    def _recase(words: Sequence[str], forms: list[str | None], source_text: str) -> list[str]:
        if source_text.isupper() and len(re.findall(r"[^\W\d]{4,}", source_text)) > 1:
            return [word.upper() if word.replace("'", "").isalpha() else word for word in words]
        in_source = {form.lower(): form for form in _SOURCE_WORD.findall(source_text)}
        first_letter = next((c for c in source_text if c.isalnum()), "A")
        starts_sentence = first_letter.isupper() or source_text.rstrip().endswith(_SENTENCE_ENDS)
        starts_sentence &= not first_letter.islower()
        names = _copied_names(words, source_text)
        result: list[str] = []
        for position, (word, form) in enumerate(zip(words, forms, strict=True)):
            if position in names:
                word = names[position]
            elif word == word.lower():
                copied = in_source.get(word, word)
                is_acronym = copied[1:] != copied[1:].lower() and len(word) > 2
                word = copied if form is None or is_acronym else form
            if starts_sentence and word.lstrip("%")[:1].isalnum():
                starts_sentence = False
                if word.islower() and _SOURCE_WORD.fullmatch(word) and "." not in word[:-1]:
                    word = word[0].title() + word[1:]
            starts_sentence |= word in _SENTENCE_ENDS
            if word in _QUOTES and result[-1:] == [":"]:
                starts_sentence |= any(map(str.isupper, _QUOTED_LETTER.findall(source_text)))
            result.append(word)
        return result

    def _forms(self, words: Sequence[str]) -> NDArray[np.int32]:
        ids = self.lower.ids([word.lower() for word in words])
        forms = self.usual[ids]
        if len(self.exceptions.keys):
            keys = _context_keys(ids, len(self.lower))
            found = self.exceptions.take(np.searchsorted(self.exceptions.keys[:-1], keys))
            left, right = np.where(found.keys == keys, found.counts, 0)
            forms = np.where(left + right, np.where(left >= right, *found.forms), forms)
        return forms

    def to_arrays(self) -> arrayfile.Arrays:
        return {
            **arrayfile.nested("lower", self.lower.to_arrays()),
            **arrayfile.nested("cased", self.cased.to_arrays(table=False)),
            **arrayfile.nested("exceptions", self.exceptions._asdict()),
            "usual": self.usual,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Recaser":
        """Undo `to_arrays`. Raises `ValueError` if the arrays contradict each other."""
        lower = Vocabulary.from_arrays(arrayfile.section("lower", arrays))
        cased = Vocabulary.from_arrays(arrayfile.section("cased", arrays))
        usual, exceptions = arrays["usual"], Choices(**arrayfile.section("exceptions", arrays))
        forms = np.concatenate([usual, exceptions.forms])
        arrayfile.require(len(usual) == len(lower) and len({np.shape(a) for a in exceptions}) == 1)
        arrayfile.require(forms.dtype == np.int32 and 0 <= forms.min() <= forms.max() < len(cased))
        return cls(lower, cased, usual, exceptions)


def _copied_names(words: Sequence[str], source_text: str) -> dict[int, str]:
    """By position, the spelling of neighbours that are capitalised neighbours in the source."""
    pairs = {
        (first.lower(), second.lower()): (first, second)
        for first, second in _CAPITALISED_PAIR.findall(source_text)
        if first[0].isupper() and second[0].isupper()
    }
    names = {}
    for position, pair in enumerate(pairwise(map(str.lower, words)) if pairs else ()):
        if pair in pairs:
            names[position], names[position + 1] = pairs[pair]
    return names


def _context_keys(words: NDArray[np.int32], n_words: int) -> NDArray[np.int64]:
    """Two rows of keys: each word with its left neighbour, and with its right one."""
    around = np.pad(words.astype(np.int64), 1)
    own = around[1:-1] * n_words
    return np.stack([(own + around[:-2]) * 2, (own + around[2:]) * 2 + 1])
