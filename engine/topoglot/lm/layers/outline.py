"""A layer's vocabulary, and its division into shards and cells."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.estimation import files
from topoglot.lm.estimation.balance import assign_cells
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, EOS, Vocabulary

CELL_TOKENS = 1 << 17  # A cell is counted in one go, which is quickest if it fits in the cache.
MAX_WORDS = 2**30


class WordCounts(NamedTuple):
    """How often each word and each sentence marker occurs."""

    vocabulary: Vocabulary
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, corpus: Corpus) -> "WordCounts":
        counts = corpus.counts()
        counts[[BOS, EOS]] = corpus.n_sentences
        return cls(corpus.vocabulary, counts)

    @classmethod
    def sum(cls, parts: Iterable["WordCounts"]) -> "WordCounts":
        vocabularies, own_counts = zip(*parts, strict=True)
        vocabulary, id_maps = Vocabulary.merge(vocabularies)
        counts = np.zeros(len(vocabulary), np.int64)
        for id_map, own in zip(id_maps, own_counts, strict=True):
            counts[id_map] += own
        return cls(vocabulary, counts)

    def save(self, path: Path) -> None:
        files.save(path, self.vocabulary.to_arrays(table=False) | {"counts": self.counts})

    @classmethod
    def load(cls, path: Path) -> "WordCounts":
        arrays = files.load(path).arrays
        return cls(Vocabulary.from_arrays(arrays), arrays["counts"])


class Outline(NamedTuple):
    """What is decided before the n-grams are counted.

    Attributes:
        shards: The shard of each word.
        is_frequent: Whether a word's n-grams are spread over all the cells of its shard.
        first_cells: The first cell of each shard, and then the number of cells.
    """

    vocabulary: Vocabulary
    shards: NDArray[np.uint8]
    is_frequent: NDArray[np.bool_]
    first_cells: NDArray[np.int64]

    @classmethod
    def of(cls, words: WordCounts, known: Vocabulary, n_shards: int) -> "Outline":
        """Keep the ids of the `known` words, and add the others from the most frequent down."""
        vocabulary, counts = WordCounts.sum([WordCounts(known, np.zeros(len(known), int)), words])
        new = len(known) + np.argsort(-counts[len(known) :], kind="stable")
        ids = np.append(np.arange(len(known)), new[counts[new] > 0]).astype(np.int32)
        if len(ids) > MAX_WORDS:
            raise InputError(f"the text has over {MAX_WORDS:,} different words", "clean it")
        vocabulary, counts = vocabulary.take(ids), counts[ids]
        shards = assign_cells(counts, n_shards).astype(np.uint8)
        cells = [max(math.ceil(n / CELL_TOKENS), 1) for n in np.bincount(shards, counts, n_shards)]
        return cls(vocabulary, shards, counts > CELL_TOKENS // 2, offsets_of(cells))

    def save(self, path: Path) -> None:
        arrays = self._asdict()
        files.save(path, arrayfile.nested("words", arrays.pop("vocabulary").to_arrays()) | arrays)

    @classmethod
    def load(cls, path: Path) -> "Outline":
        arrays = files.load(path).arrays
        vocabulary = Vocabulary.from_arrays(arrayfile.section("words", arrays))
        return cls(vocabulary, *(arrays[name] for name in cls._fields[1:]))
