"""The words and n-grams that are frequent enough to be features, found one order at a time.

An n-gram is in no more documents than its prefix or its suffix, so each round counts only the
n-grams whose two parts survived the round before. A round counts any parts of the text separately
and merges the counts; how the text was cut does not change the result.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.jit import kernel
from topoglot.kernels.key_table import ABSENT, KeyTable
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import MARKERS, UNK, Vocabulary
from topoglot.vectors.settings import MAX_NGRAM, VectorSettings

FORMAT = arrayfile.Format("list of terms", 1)
_HAS_LETTER = re.compile(r"[^\W\d_]").search
_SKIPPED = -2


@dataclass(frozen=True, eq=False)
class Terms:
    """A trie. Its nodes are the vocabulary's ids and then one per key, up to length `order`."""

    vocabulary: Vocabulary
    n_documents: int
    frequencies: NDArray[np.int64]  # (nodes,), the number of documents that hold each
    keys: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    order: int = 1

    @classmethod
    def count_words(cls, corpus: Corpus) -> "Terms":
        """The first round's counts for one part of the text."""
        offsets = corpus.document_bounds()
        frequencies = _document_counts(corpus.tokens, offsets, len(corpus.vocabulary))
        return cls(corpus.vocabulary, corpus.n_documents, frequencies)

    @classmethod
    def of_words(cls, parts: Sequence["Terms"], settings: VectorSettings) -> "Terms":
        """Merge the results of `count_words`, and drop the words that no feature can contain."""
        merged, id_maps = Vocabulary.merge([part.vocabulary for part in parts])
        frequencies = np.zeros(len(merged), np.int64)
        for part, ids in zip(parts, id_maps, strict=True):
            frequencies[ids] += part.frequencies
        if settings.terms is None:
            words = list(compress(merged.words(), frequencies >= settings.min_documents))
            words = list(compress(words, ~_skipped(words, settings)))
        else:
            words = " ".join(settings.terms).split()
        vocabulary = Vocabulary.from_words(words)
        frequencies[: len(MARKERS)] = 0
        n_documents = sum(part.n_documents for part in parts)
        return cls(vocabulary, n_documents, frequencies[vocabulary.map_to(merged)])

    def extended(self, parts: Iterable["NgramCounts"], settings: VectorSettings) -> "Terms":
        """Merge the results of `Walk.count_next` into a trie that is one word deeper."""
        keys, counts = map(np.concatenate, zip(*parts, strict=True))
        table = KeyTable(keys)
        totals = np.bincount(table.ids, counts, len(table.keys)).astype(np.int64)
        if settings.terms is None:
            kept = totals >= settings.min_documents
            keys, totals = table.keys[kept], totals[kept]
        else:
            walk = Walk.of(self, _as_documents(settings.terms), VectorSettings(words_only=False))
            keys = walk.count_next(self).keys
            totals = np.append(totals, 0)[table.find(keys)]
        frequencies, keys = np.append(self.frequencies, totals), np.append(self.keys, keys)
        return Terms(self.vocabulary, self.n_documents, frequencies, keys, self.order + 1)

    def nodes_of(self, terms: Sequence[str]) -> NDArray[np.int32]:
        """The node of each term, whose words are separated by spaces."""
        walk = Walk.of(self, _as_documents(terms), VectorSettings(words_only=False))
        return walk.nodes(self)[np.diff(walk.offsets) - 2, walk.offsets[:-1]]

    def only(self, nodes: NDArray[np.int64]) -> tuple["Terms", NDArray[np.int64]]:
        """Return the least trie that finds these nodes, and their numbers in it."""
        n_words = len(self.vocabulary)
        prefixes, last_words = np.divmod(self.keys, 1 << 32)
        # A walk reaches an n-gram only if the n-grams without its last and first word are there.
        suffixes = last_words
        for _ in range(2, self.order):
            shorter = suffixes[np.maximum(prefixes - n_words, 0)]
            longer = self.table.find(shorter << 32 | last_words) + n_words
            suffixes = np.where(prefixes < n_words, last_words, longer.astype(np.int64))
        needed = np.zeros(len(self.frequencies), bool)
        needed[: len(MARKERS)] = needed[nodes] = True
        for _ in range(1, self.order):
            ngrams = needed[n_words:].copy()
            needed[prefixes[ngrams]] = needed[suffixes[ngrams]] = True
        numbers = np.cumsum(needed) - 1
        keys = (numbers[prefixes] << 32 | numbers[last_words])[needed[n_words:]]
        vocabulary = self.vocabulary.take(np.flatnonzero(needed[:n_words]).astype(np.int32))
        terms = Terms(vocabulary, self.n_documents, self.frequencies[needed], keys, self.order)
        return terms, numbers[nodes]

    def spell(self, node: int) -> str:
        words = []
        while node >= len(self.vocabulary):
            node, word = divmod(int(self.keys[node - len(self.vocabulary)]), 1 << 32)
            words.append(word)
        return " ".join(self.vocabulary[word] for word in [node, *reversed(words)])

    @cached_property
    def table(self) -> KeyTable:
        return KeyTable(self.keys.copy())

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"frequencies": self.frequencies, "keys": self.keys}
        arrays["sizes"] = np.array([self.n_documents, self.order])
        return arrays | arrayfile.nested("vocabulary", self.vocabulary.to_arrays(table=False))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Terms":
        vocabulary = Vocabulary.from_arrays(arrayfile.section("vocabulary", arrays))
        frequencies, keys = arrays["frequencies"], arrays["keys"]
        n_documents, order = map(int, arrays["sizes"])
        nodes = np.arange(len(vocabulary), len(frequencies))
        arrayfile.require(
            (keys.dtype, keys.shape) == (np.int64, nodes.shape)
            and (frequencies.dtype, frequencies.shape) == (np.int64, (len(vocabulary) + len(keys),))
            and ((keys >= 0) & (keys >> 32 < nodes) & (keys % (1 << 32) < len(vocabulary))).all()
            and 0 <= frequencies.min() <= frequencies.max() <= n_documents
            and 1 <= order <= MAX_NGRAM
        )
        return cls(vocabulary, n_documents, frequencies, keys, order)


class NgramCounts(NamedTuple):
    keys: NDArray[np.int64]
    documents: NDArray[np.int64]

    @classmethod
    def load(cls, path: Path) -> "NgramCounts":
        return cls(**arrayfile.load(path, FORMAT).arrays)

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, self._asdict())


class Walk:
    """A corpus's way through a trie that may still be growing."""

    @classmethod
    def of(cls, terms: Terms, corpus: Corpus, settings: VectorSettings) -> "Walk":
        return cls.of_each(terms, [corpus], settings)[0]

    @classmethod
    def of_each(
        cls, terms: Terms, pieces: Sequence[Corpus], settings: VectorSettings
    ) -> list["Walk"]:
        """Start walks through corpora that share one vocabulary."""
        ids = pieces[0].vocabulary.map_to(terms.vocabulary)
        ids[ids == UNK] = ABSENT
        if settings.ngrams > 1 or settings.terms is not None:
            ids[_skipped(pieces[0].vocabulary.words(), settings)] = _SKIPPED
        return runtime.parallel_map(lambda piece: cls(piece, ids), pieces)

    def __init__(self, corpus: Corpus, ids: NDArray[np.int32]) -> None:
        offsets = corpus.document_bounds()
        words = np.empty(offsets[-1] - offsets[0] + corpus.n_documents, np.int32)
        # These mark where documents start. Each document ends in ABSENT.
        self.offsets = np.zeros(len(offsets), np.int64)
        _keep_words(corpus.tokens, offsets, ids, words, self.offsets)
        self._levels = [words[: self.offsets[-1]]]

    def nodes(self, terms: Terms) -> NDArray[np.int32]:
        """(order, positions): the node of each n-gram that starts at each position, or ABSENT."""
        self._catch_up(terms)
        return np.stack(self._levels) if terms.order > 1 else self._levels[0][None]

    def count_next(self, terms: Terms) -> NgramCounts:
        """Count the n-grams, one word longer than the trie's, that may be frequent enough."""
        self._catch_up(terms)
        table = KeyTable(self._next_keys())
        documents = _document_counts(table.ids, self.offsets, len(table.keys))
        return NgramCounts(table.keys.copy(), documents)

    def _catch_up(self, terms: Terms) -> None:
        while len(self._levels) < terms.order:
            found = terms.table.find(self._next_keys())
            self._levels.append(np.where(found < 0, found, found + len(terms.vocabulary)))

    def _next_keys(self) -> NDArray[np.int64]:
        keys = np.empty(len(self._levels[0]), np.int64)
        _join(self._levels[-1], self._levels[0][len(self._levels) :], keys)
        return keys


def _as_documents(terms: Sequence[str]) -> Corpus:
    corpus = Corpus.from_sentences(term.split() for term in terms)
    documents = np.arange(len(terms) + 1)
    return Corpus(corpus.vocabulary, corpus.tokens, corpus.sentence_offsets, documents)


def _skipped(words: list[str], settings: VectorSettings) -> NDArray[np.bool_]:
    skipped = np.fromiter(map(set(settings.stop_words).__contains__, words), bool, len(words))
    if settings.words_only:
        skipped |= ~np.fromiter(map(bool, map(_HAS_LETTER, words)), bool, len(words))
    return skipped


def _document_counts(
    items: NDArray[np.int32], offsets: NDArray[np.int64], size: int
) -> NDArray[np.int64]:
    state = np.zeros((size + 1, 2), np.int32)
    _count_documents(items, offsets, state)
    return state[1:, 0].astype(np.int64)


@kernel
def _count_documents(
    items: NDArray[np.int32], offsets: NDArray[np.int64], state: NDArray[np.int32]
) -> None:
    """Row `item + 1` of `state` is a count of documents, and the last of them plus one."""
    for document in range(1, len(offsets)):
        for item in items[offsets[document - 1] : offsets[document]]:
            row = np.uint32(item + 1)
            state[row, 0] += state[row, 1] != document
            state[row, 1] = document


@kernel
def _keep_words(
    tokens: NDArray[np.int32],
    offsets: NDArray[np.int64],
    ids: NDArray[np.int32],
    words: NDArray[np.int32],
    word_offsets: NDArray[np.int64],
) -> None:
    count = 0
    for document in range(1, len(offsets)):
        for token in tokens[offsets[document - 1] : offsets[document]]:
            words[np.uint64(count)] = word = ids[np.uint32(token)]
            count += word != _SKIPPED
        words[count] = ABSENT
        count += 1
        word_offsets[document] = count


@kernel
def _join(nodes: NDArray[np.int32], words: NDArray[np.int32], keys: NDArray[np.int64]) -> None:
    """A key is a node in the upper half and the word after it in the lower."""
    for i in range(len(words)):
        usable = (nodes[i] >= 0) & (nodes[i + 1] >= 0)
        keys[i] = np.int64(nodes[i]) << 32 | words[i] if usable else ABSENT
    for i in range(len(words), len(keys)):
        keys[i] = ABSENT
