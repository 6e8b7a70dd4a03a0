"""The phrase table: building one from entries, storing it and reading it from Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.errors import InputError
from topoglot.kernels.ragged import are_offsets, offsets_of, positions_of
from topoglot.mt.phrases.lookup import ROOT, PhraseArrays
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.mt.phrases.trie import build_trie
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

FORMAT = arrayfile.Format("phrase table", 1)

_DTYPES = {
    "node_words": np.int32,
    "child_offsets": np.int64,
    "pair_offsets": np.int64,
    "target_offsets": np.int64,
    "target_words": np.int32,
    "target_links": np.uint32,
    "scores": np.float32,
    "reordering": np.float32,
}


class Entry(NamedTuple):
    """One phrase pair. Scores are natural logarithms, in the column order of `PhraseArrays`."""

    source: Sequence[str]
    target: Sequence[str]
    scores: Sequence[float]
    reordering: Sequence[float] | None = None
    links: Sequence[tuple[int, int]] = ()  # (source position, target position)
    counts: Sequence[float] | None = None  # Target, source, joint


class GroupCounts(NamedTuple):
    """Each pair's counts within the groups of training sentences that hold it."""

    group_offsets: NDArray[np.int64]  # (n_pairs + 1,), into the rows
    group_counts: NDArray[np.int32]  # (n_rows, 3): group, joint count, count of the target phrase


@dataclass(frozen=True, kw_only=True, eq=False)
class PhraseTable:
    """Phrase pairs over the table's own two vocabularies.

    A trained table's first scores are p(source | target), lex(source | target), p(target | source)
    and lex(target | source).
    """

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    arrays: PhraseArrays
    counts: NDArray[np.float32]  # (n_pairs, 3): target, source, joint; (0, 3) if unknown
    groups: GroupCounts | None = None
    path: Path | None = None  # Where it was loaded from

    def __len__(self) -> int:
        return len(self.arrays.scores)

    @property
    def n_scores(self) -> int:
        return self.arrays.scores.shape[1]

    @property
    def has_reordering(self) -> bool:
        return len(self.arrays.reordering) > 0

    @classmethod
    def from_entries(cls, entries: Iterable[Entry], n_scores: int | None = None) -> "PhraseTable":
        """Build a table. The translations of a source phrase keep their order.

        Where only some entries have reordering scores or counts, the others get zeros.
        """
        rows = list(entries)
        if n_scores is None:
            n_scores = len(rows[0].scores) if rows else 4
        for entry in rows:
            _check(entry, n_scores)
        source_vocabulary, source_words, source_offsets = _encode([e.source for e in rows])
        target_vocabulary, target_words, target_offsets = _encode([e.target for e in rows])
        links = [0] * len(target_words)
        for start, entry in zip(target_offsets.tolist(), rows, strict=False):
            for source, target in entry.links:
                links[start + target] |= 1 << source

        trie = build_trie(source_words, source_offsets[:-1], np.diff(source_offsets))
        order = np.argsort(trie.nodes, kind="stable")
        lengths = np.diff(target_offsets)[order]
        positions = positions_of(target_offsets[order], lengths)

        def columns(values: list[Sequence[float] | None], width: int) -> NDArray[np.float32]:
            if all(row is None for row in values):
                return np.zeros((0, width), np.float32)
            filled = [(0.0,) * width if row is None else row for row in values]
            return np.array(filled, np.float32)[order]

        return cls(
            source_vocabulary=source_vocabulary,
            target_vocabulary=target_vocabulary,
            arrays=PhraseArrays(
                node_words=trie.node_words,
                child_offsets=trie.child_offsets,
                pair_offsets=offsets_of(np.bincount(trie.nodes, minlength=len(trie.node_words))),
                target_offsets=offsets_of(lengths),
                target_words=target_words[positions],
                target_links=np.array(links, np.uint32)[positions],
                scores=columns([e.scores for e in rows], n_scores),
                reordering=columns([e.reordering for e in rows], 6),
                n_target_words=len(target_vocabulary),
            ),
            counts=columns([e.counts for e in rows], 3),
        )

    def checking(self) -> AbstractContextManager[None]:
        """For Python code that follows the arrays' indices, which loading does not check."""
        return arrayfile.checking(self.path or Path(), FORMAT)

    def check_offsets(self) -> None:
        """For code that walks the whole table, which damaged offsets could make endless."""
        arrays = self.arrays
        with self.checking():
            arrayfile.require(are_offsets(arrays.child_offsets - 1, len(arrays.node_words) - 1))
            arrayfile.require(are_offsets(arrays.pair_offsets, len(self)))
            arrayfile.require(are_offsets(arrays.target_offsets, len(arrays.target_words)))

    def lookup(self, source: Sequence[str]) -> list[Entry]:
        """Return an `Entry` for each translation of the tokens `source`, if there are any."""
        arrays, node = self.arrays, ROOT
        with self.checking():
            for word in self.source_vocabulary.ids(source):
                start, stop = arrays.child_offsets[node : node + 2]
                node = start + np.searchsorted(arrays.node_words[start:stop], word)
                if node == stop or arrays.node_words[node] != word:
                    return []
            return list(self._entries_of(node, tuple(source), self.target_vocabulary))

    def entries(self) -> Iterator[Entry]:
        """Every pair, with the translations of a source phrase together."""
        arrays, child_offsets = self.arrays, self.arrays.child_offsets
        source_words, target_words = self.source_vocabulary.words(), self.target_vocabulary.words()
        pending: list[tuple[int, tuple[str, ...]]] = [(ROOT, ())]
        self.check_offsets()
        with self.checking():
            while pending:
                node, source = pending.pop()
                arrayfile.require(len(source) <= MAX_SOURCE_WORDS)
                yield from self._entries_of(node, source, target_words)
                children = reversed(range(child_offsets[node], child_offsets[node + 1]))
                pending += [(c, (*source, source_words[arrays.node_words[c]])) for c in children]

    def _entries_of(
        self, node: int, source: tuple[str, ...], words: Vocabulary | list[str]
    ) -> Iterator[Entry]:
        arrays = self.arrays
        first, stop = arrays.pair_offsets[node : node + 2].tolist()
        ends = arrays.target_offsets[first : stop + 1].tolist()
        arrayfile.require(0 <= first <= stop <= len(self) and ends == sorted(ends))
        arrayfile.require(ends[0] >= 0 and ends[-1] <= len(arrays.target_words))
        for pair, bounds in enumerate(pairwise(ends), first):
            span = slice(*bounds)
            masks = list(enumerate(arrays.target_links[span].tolist()))
            yield Entry(
                source,
                tuple(words[word] for word in arrays.target_words[span].tolist()),
                tuple(arrays.scores[pair].tolist()),
                tuple(arrays.reordering[pair].tolist()) if self.has_reordering else None,
                tuple((i, j) for j, mask in masks for i in range(len(source)) if mask >> i & 1),
                tuple(self.counts[pair].tolist()) if len(self.counts) else None,
            )

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self.arrays, name) for name in _DTYPES}
        arrays |= {"counts": self.counts} | (self.groups._asdict() if self.groups else {})
        save_arrays(path, arrays, self.source_vocabulary, self.target_vocabulary)

    @classmethod
    def load(cls, path: Path) -> "PhraseTable":
        """Map a table, in a time that does not depend on its number of pairs."""
        stored = arrayfile.load(path, FORMAT, shared=True).arrays
        with arrayfile.checking(path, FORMAT):
            target_vocabulary = Vocabulary.from_arrays(arrayfile.section("target", stored))
            table = cls(
                source_vocabulary=Vocabulary.from_arrays(arrayfile.section("source", stored)),
                target_vocabulary=target_vocabulary,
                arrays=PhraseArrays._make([*(stored[n] for n in _DTYPES), len(target_vocabulary)]),
                counts=stored["counts"],
                groups=GroupCounts._make(stored[name] for name in GroupCounts._fields)
                if "group_offsets" in stored
                else None,
                path=path,
            )
            table._check_shapes()
        return table

    def _check_shapes(self) -> None:
        n_pairs, n_nodes = len(self), len(self.arrays.node_words)
        n_tokens = len(self.arrays.target_words)
        arrayfile.require(n_nodes and self.n_scores)
        shapes = {
            "node_words": (n_nodes,),
            "child_offsets": (n_nodes + 1,),
            "pair_offsets": (n_nodes + 1,),
            "target_offsets": (n_pairs + 1,),
            "target_words": (n_tokens,),
            "target_links": (n_tokens,),
            "scores": (n_pairs, self.n_scores),
            "reordering": (n_pairs * self.has_reordering, 6),
        }
        for name, dtype in _DTYPES.items():
            arrayfile.require_array(getattr(self.arrays, name), dtype, shapes[name])
        arrayfile.require_array(self.counts, np.float32, (n_pairs if len(self.counts) else 0, 3))
        if self.groups is not None:
            arrayfile.require_array(self.groups.group_offsets, np.int64, (n_pairs + 1,))
            arrayfile.require_array(self.groups.group_counts, np.int32, (None, 3))


def save_arrays(
    path: Path,
    arrays: Mapping[str, NDArray[Any] | arrayfile.Chunked],
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
) -> None:
    """Write a table's file from its arrays by name."""
    source = arrayfile.nested("source", source_vocabulary.to_arrays())
    target = arrayfile.nested("target", target_vocabulary.to_arrays())
    arrayfile.save(path, FORMAT, {**arrays, **source, **target})


def _check(entry: Entry, n_scores: int) -> None:
    n_source, n_target = len(entry.source), len(entry.target)
    if not 0 < n_source <= MAX_SOURCE_WORDS:
        cause = f"has {n_source} source words, not 1 to {MAX_SOURCE_WORDS}"
    elif len(entry.scores) != n_scores:
        cause = f"has {len(entry.scores)} scores, not {n_scores}"
    elif not all(0 <= i < n_source and 0 <= j < n_target for i, j in entry.links):
        cause = "has a link to a word outside it"
    else:
        return
    pair = f"{' '.join(entry.source)} ||| {' '.join(entry.target)}"
    raise InputError(f"the phrase pair {pair!r} {cause}", "correct or remove it")


def _encode(
    phrases: list[Sequence[str]],
) -> tuple[Vocabulary, NDArray[np.int32], NDArray[np.int64]]:
    corpus = Corpus.from_sentences(phrases)
    return corpus.vocabulary, corpus.tokens, corpus.sentence_offsets
