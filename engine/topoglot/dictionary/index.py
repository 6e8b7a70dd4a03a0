"""A dictionary as arrays: phrases by their lemmas, and articles by the words that they contain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain, pairwise
from operator import index
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.dictionary.readers import Article, Sense
from topoglot.kernels.ragged import are_offsets, offsets_of, owners_of
from topoglot.text.languages import primary_code
from topoglot.text.lemmas import forms_of, joined, lemmas_of
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary, spans_of_words

FORMAT = arrayfile.Format("dictionary", 1)


class Translation(NamedTuple):
    text: str  # As the dictionary spells it
    key: str  # Its lemmas
    source_text: str  # The phrase that it translates
    source_form: str  # This is `source_text` as `forms_of` gives it.
    weight: float  # This is 1 if both phrases come first among their synonyms, and less further on.


@dataclass(frozen=True, eq=False)
class Side:
    """One language's half. A row is one phrase of one sense."""

    strings: Vocabulary  # Every spelling, form, key and lemma
    rows: NDArray[np.int32]  # (n_rows, 4): spelling, form, key, sense
    sense_offsets: NDArray[np.int64]  # Into rows
    key_offsets: NDArray[np.int64]  # Per string, into key_rows
    key_rows: NDArray[np.int32]
    lemma_offsets: NDArray[np.int64]  # Per string, into lemma_articles
    lemma_articles: NDArray[np.int32]  # Ascending for each lemma

    @classmethod
    def build(cls, articles: Sequence[Article], side: int, language: str) -> "Side":
        senses = [sense[side] for article in articles for sense in article.senses]
        phrases = list(chain.from_iterable(senses))
        text = Tokenizer(language).encode([*phrases, *(a.notes[side] for a in articles)])
        words, tokens = text.vocabulary.words(), text.tokens.tolist()
        lemmas = lemmas_of(words, language)
        runtime.checkpoint()

        def spelled(names: list[str]) -> list[str]:
            named = [names[token] for token in tokens]
            ends = text.sentence_offsets[: len(phrases) + 1].tolist()
            return [joined(named[start:stop]) for start, stop in pairwise(ends)]

        columns = [phrases, spelled(forms_of(words)), spelled(lemmas), lemmas]
        strings, (*ids, lemma_ids) = Vocabulary.from_spans(list(map(spans_of_words, columns)))
        sizes = np.array([len(sense) for sense in senses], np.int64)
        sense_of_row = owners_of(sizes, np.int32)
        numbers = np.arange(len(articles))
        owners = np.append(numbers.repeat([len(a.senses) for a in articles])[sense_of_row], numbers)
        mentions = lemma_ids[text.tokens].astype(np.int64) << 32
        mentions = np.sort(mentions | owners.repeat(np.diff(text.sentence_offsets)))
        mentions = mentions[np.diff(mentions, prepend=-1) > 0]
        # Lemmas are guessed out of context, so a phrase is filed under its form as well.
        inflected = np.flatnonzero(ids[1] != ids[2])
        keys = np.append(ids[2], ids[1][inflected])
        key_rows = np.append(np.arange(len(phrases)), inflected)
        return cls(
            strings=strings,
            rows=np.column_stack([*ids, sense_of_row]),
            sense_offsets=offsets_of(sizes),
            key_offsets=offsets_of(np.bincount(keys, minlength=len(strings))),
            key_rows=key_rows[np.lexsort((key_rows, keys))].astype(np.int32),
            lemma_offsets=offsets_of(np.bincount(mentions >> 32, minlength=len(strings))),
            lemma_articles=mentions.astype(np.int32),
        )

    def check(self, n_senses: int, n_articles: int) -> None:
        """Inside `arrayfile.checking`: every index leads somewhere."""
        n_strings, n_rows = len(self.strings), len(self.rows)
        arrayfile.require_array(self.rows, np.int32, (n_rows, 4))
        arrayfile.require_array(self.rows[:, :3], np.int32, (n_rows, 3), below=n_strings)
        arrayfile.require_array(self.key_rows, np.int32, (None,), below=n_rows)
        arrayfile.require_array(self.lemma_articles, np.int32, (None,), below=n_articles)
        for offsets, count, values in (
            (self.sense_offsets, n_senses, self.rows),
            (self.key_offsets, n_strings, self.key_rows),
            (self.lemma_offsets, n_strings, self.lemma_articles),
        ):
            arrayfile.require(len(offsets) == count + 1 and are_offsets(offsets, len(values)))
        senses = owners_of(np.diff(self.sense_offsets), np.int32)
        arrayfile.require(np.array_equal(self.rows[:, 3], senses))

    def holds(self, keys: Iterable[str]) -> NDArray[np.bool_]:
        """Whether each key is that of a phrase."""
        ids = self.strings.ids(keys)
        return self.key_offsets[ids + 1] > self.key_offsets[ids]

    def single_words(self) -> Vocabulary:
        """Return the keys that have one word."""
        spaced = np.diff(offsets_of(self.strings.data == ord(" "))[self.strings.offsets]) > 0
        ids = np.flatnonzero((np.diff(self.key_offsets) > 0) & ~spaced)
        return self.strings.take(ids.astype(np.int32))

    def articles(self, lemmas: Iterable[str]) -> list[NDArray[np.int32]]:
        """For each lemma, the articles that mention it."""
        offsets = self.lemma_offsets
        ids = self.strings.ids(lemmas).tolist()
        return [self.lemma_articles[offsets[id_] : offsets[id_ + 1]] for id_ in ids]


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Phrases are found by a *key*: their `joined` lemmas or forms."""

    languages: tuple[str, str]  # These are primary codes, such as `de` for `de-AT`.
    source: Side
    target: Side
    n_articles: int
    longest: int  # The most words in a phrase

    def __post_init__(self) -> None:
        object.__setattr__(self, "languages", tuple(map(primary_code, self.languages)))

    @classmethod
    def build(cls, articles: Sequence[Article], languages: tuple[str, str]) -> "Dictionary":
        source, target = (Side.build(articles, side, languages[side]) for side in (0, 1))
        longest = 0
        for side in (source, target):
            spaces = offsets_of(side.strings.data == ord(" "))[side.strings.offsets]
            longest = max(longest, int(np.diff(spaces)[side.rows[:, 2]].max(initial=0)) + 1)
        return cls(languages, source, target, len(articles), longest)

    @classmethod
    def from_pairs(
        cls, pairs: Iterable[tuple[str, str]], languages: tuple[str, str]
    ) -> "Dictionary":
        cleaned = ([" ".join(text.split()) for text in pair] for pair in pairs)
        articles = [Article([Sense([s], [t])]) for s, t in cleaned if s and t]
        return cls.build(articles, languages)

    def reversed(self) -> "Dictionary":
        languages = self.languages[1], self.languages[0]
        return Dictionary(languages, self.target, self.source, self.n_articles, self.longest)

    def translations(self, keys: Iterable[str]) -> list[list[Translation]]:
        """For each key, its translations in every sense, in the dictionary's order."""
        return [self._translations(id_) for id_ in self.source.strings.ids(keys).tolist()]

    def _translations(self, key: int) -> list[Translation]:
        source, target, found = self.source, self.target, []
        for row in source.key_rows[source.key_offsets[key] : source.key_offsets[key + 1]].tolist():
            spelling, form, _, sense = source.rows[row].tolist()
            own = source.strings[spelling], source.strings[form]
            share = (1 + row - int(source.sense_offsets[sense])) ** -0.5
            rows = target.rows[target.sense_offsets[sense] : target.sense_offsets[sense + 1]]
            found += [
                Translation(target.strings[text], target.strings[lemmas], *own, share / place)
                for place, (text, _, lemmas, _) in enumerate(rows.tolist(), 1)
            ]
        return found

    def save(self, path: Path) -> None:
        arrays: arrayfile.Arrays = {}
        for name, side in (("source", self.source), ("target", self.target)):
            own = {field.name: getattr(side, field.name) for field in fields(side)[1:]}
            arrays |= arrayfile.nested(name, own | side.strings.to_arrays())
        meta = {"languages": self.languages, "articles": self.n_articles, "longest": self.longest}
        arrayfile.save(path, FORMAT, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> "Dictionary":
        stored = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            source, target = (
                Side(Vocabulary.from_arrays(own), *(own[field.name] for field in fields(Side)[1:]))
                for own in (arrayfile.section(name, stored.arrays) for name in ("source", "target"))
            )
            source.check(len(target.sense_offsets) - 1, stored.meta["articles"])
            target.check(len(source.sense_offsets) - 1, stored.meta["articles"])
            first, second = map(str, stored.meta["languages"])
            sizes = (index(stored.meta[name]) for name in ("articles", "longest"))
            return cls((first, second), source, target, *sizes)
