"""Tokenised text as flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import arrayfile
from topoglot.jit import kernel
from topoglot.kernels.ragged import are_offsets, joined_offsets, offsets_of, take_runs
from topoglot.runtime import parallel_map
from topoglot.text.vocabulary import MARKERS, Vocabulary, spans_of_words

FORMAT = arrayfile.Format("tokenised corpus", 2)  # Version 2 may hold narrow tokens.

_WIDE = 2**16 - 1  # Among narrow tokens, this stands for the next of the `wide_tokens`.


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents of sentences of token ids. Sentence markers are implied, never stored."""

    vocabulary: Vocabulary
    tokens: NDArray[np.int32]
    sentence_offsets: NDArray[np.int64]  # (n_sentences + 1,), into tokens
    document_offsets: NDArray[np.int64]  # (n_documents + 1,), into sentences

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        """One document of words that are taken exactly as they are."""
        listed = list(sentences)
        vocabulary, (tokens,) = Vocabulary.from_spans([spans_of_words(chain(*listed))])
        offsets = offsets_of([len(sentence) for sentence in listed])
        return cls(vocabulary, tokens, offsets, offsets_of([len(listed)]))

    @classmethod
    def concatenate(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """The documents of all parts, in order, over the union of their vocabularies."""
        if len(parts) == 1:
            return parts[0]
        vocabulary, id_maps = Vocabulary.merge([part.vocabulary for part in parts])
        starts = offsets_of([len(part.tokens) for part in parts])
        tokens = np.empty(starts[-1], np.int32)
        parallel_map(
            lambda i: _recode(parts[i].tokens, id_maps[i], tokens[starts[i] : starts[i + 1]]),
            range(len(parts)),
        )
        return cls(
            vocabulary,
            tokens,
            joined_offsets([part.sentence_offsets for part in parts]),
            joined_offsets([part.document_offsets for part in parts]),
        )

    @property
    def n_sentences(self) -> int:
        return len(self.sentence_offsets) - 1

    @property
    def n_documents(self) -> int:
        return len(self.document_offsets) - 1

    def document_bounds(self) -> NDArray[np.int64]:
        """Return the position in `tokens` at which each document starts, and then their end."""
        return self.sentence_offsets[self.document_offsets]

    def document_lengths(self) -> NDArray[np.int64]:
        """Return the number of tokens in each document."""
        return np.diff(self.document_bounds())

    def sentence(self, index: int) -> NDArray[np.int32]:
        return self.tokens[self.sentence_offsets[index] : self.sentence_offsets[index + 1]]

    def words(self, index: int) -> list[str]:
        return [self.vocabulary[id_] for id_ in self.sentence(index).tolist()]

    def counts(self) -> NDArray[np.int64]:
        """How often each id occurs."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        _count(self.tokens, counts)
        return counts

    def as_one_document(self) -> "Corpus":
        return replace(self, document_offsets=offsets_of([self.n_sentences]))

    def take_sentences(self, indices: ArrayLike) -> "Corpus":
        """The given sentences (positions or a mask) as one document, over the same vocabulary."""
        tokens, offsets = take_runs(self.tokens, self.sentence_offsets, indices)
        return Corpus(self.vocabulary, tokens, offsets, offsets_of([len(offsets) - 1]))

    def take_documents(self, indices: ArrayLike) -> "Corpus":
        """The given documents (positions or a mask), over the same vocabulary."""
        lengths = np.diff(self.sentence_offsets).astype(np.int32)
        lengths, document_offsets = take_runs(lengths, self.document_offsets, indices)
        tokens, _ = take_runs(self.tokens, self.document_bounds(), indices)
        return Corpus(self.vocabulary, tokens, offsets_of(lengths), document_offsets)

    def recoded(self, vocabulary: Vocabulary, id_map: NDArray[np.int32] | None = None) -> "Corpus":
        """The same text in another vocabulary's ids; words that it lacks become `UNK`."""
        if id_map is None:
            id_map = self.vocabulary.map_to(vocabulary)
        if len(id_map) != len(self.vocabulary):
            raise ValueError(f"id_map has {len(id_map)} entries; expected {len(self.vocabulary)}")
        return replace(self, vocabulary=vocabulary, tokens=recode(self.tokens, id_map))

    def compacted(self) -> "Corpus":
        """The same text over just the words that it uses, in order of first occurrence."""
        id_map, order = np.full((2, len(self.vocabulary)), -1, np.int32)
        id_map[: len(MARKERS)] = order[: len(MARKERS)] = range(len(MARKERS))
        count = _number_words(self.tokens, len(MARKERS), id_map, order)
        return self.recoded(self.vocabulary.take(order[:count]), id_map)

    def save(self, path: Path, *, narrow: bool = False) -> None:
        """Write the corpus to one file.

        A `narrow` file has two bytes for most tokens of a small vocabulary, instead of four. Its
        tokens are read into memory by `load`, where otherwise they are mapped.
        """
        arrays: arrayfile.Arrays = {
            "tokens": self.tokens,
            "sentence_offsets": self.sentence_offsets,
            "document_offsets": self.document_offsets,
        }
        if narrow:
            arrays["tokens"] = np.minimum(self.tokens, _WIDE).astype(np.uint16)
            arrays["wide_tokens"] = self.tokens[self.tokens >= _WIDE]
        words = arrayfile.nested("vocabulary", self.vocabulary.to_arrays(table=False))
        arrayfile.save(path, FORMAT, arrays | words)

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        arrays = arrayfile.load(path, FORMAT).arrays
        with arrayfile.checking(path, FORMAT):
            vocabulary = Vocabulary.from_arrays(arrayfile.section("vocabulary", arrays))
            tokens = arrays["tokens"]
            if "wide_tokens" in arrays:
                wide, tokens = np.flatnonzero(tokens == _WIDE), tokens.astype(np.int32)
                arrayfile.require_array(arrays["wide_tokens"], np.int32, wide.shape)
                tokens[wide] = arrays["wide_tokens"]
            corpus = cls(vocabulary, tokens, arrays["sentence_offsets"], arrays["document_offsets"])
            arrayfile.require(
                (tokens.dtype, tokens.ndim) == (np.int32, 1)
                and tokens.view(np.uint32).max(initial=0) < len(vocabulary)
                and are_offsets(corpus.sentence_offsets, len(tokens))
                and are_offsets(corpus.document_offsets, corpus.n_sentences)
            )
        return corpus


def recode(tokens: NDArray[np.int32], id_map: NDArray[np.int32]) -> NDArray[np.int32]:
    """`id_map[tokens]`, without NumPy's 64-bit copy of the indices."""
    out = np.empty_like(tokens)
    _recode(tokens, np.ascontiguousarray(id_map, np.int32), out)
    return out


@kernel
def _recode(tokens: NDArray[np.int32], id_map: NDArray[np.int32], out: NDArray[np.int32]) -> None:
    for i in range(len(tokens)):
        out[i] = id_map[np.uint32(tokens[i])]


@kernel
def _number_words(
    tokens: NDArray[np.int32], count: int, id_map: NDArray[np.int32], order: NDArray[np.int32]
) -> int:
    for token in tokens:
        if id_map[np.uint32(token)] < 0:
            id_map[token], order[count] = count, token
            count += 1
    return count


@kernel
def _count(tokens: NDArray[np.int32], counts: NDArray[np.int64]) -> None:
    for i in range(len(tokens)):
        counts[np.uint32(tokens[i])] += 1
