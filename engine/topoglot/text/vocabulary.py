"""Words and their ids."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.kernels.ragged import are_offsets
from topoglot.text.interning import PADDING, Interner, Spans, Strings, as_lines, look_up, table_of

UNK, BOS, EOS = 0, 1, 2
MARKERS = ("<unk>", "<s>", "</s>")


class Vocabulary:
    """An immutable list of distinct words: the three markers, then words by first occurrence.

    Word `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`; eight spare bytes follow the last.
    """

    def __init__(
        self,
        data: NDArray[np.uint8],
        offsets: NDArray[np.int64],
        table: NDArray[np.uint64] | None = None,
    ) -> None:
        self.data = data
        self.offsets = offsets
        self._table = table

    @classmethod
    def from_words(cls, words: Iterable[str]) -> "Vocabulary":
        """Repeats are dropped, and a marker's spelling means the marker."""
        return cls.from_spans([spans_of_words(words)])[0]

    @classmethod
    def from_spans(cls, parts: Sequence[Spans]) -> tuple["Vocabulary", list[NDArray[np.int32]]]:
        """The vocabulary of all the spans, and the ids of each part's."""
        largest = max((len(part.edges) // 2 for part in parts), default=0)
        capacity = min(largest, 1 << 20) + len(MARKERS)
        interner = Interner(capacity, 12 * capacity)
        interner.add(spans_of_words(MARKERS))
        ids = [interner.add(part) for part in parts]
        data, offsets = interner.contents()
        return cls(data.copy(), offsets.copy()), ids

    @classmethod
    def merge(cls, parts: Sequence["Vocabulary"]) -> tuple["Vocabulary", list[NDArray[np.int32]]]:
        """The union, in order, and for each part the new id of each of its ids."""
        return cls.from_spans([part._spans() for part in parts])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, id_: int) -> str:
        word = self.data[self.offsets[id_] : self.offsets[id_ + 1]]
        return word.tobytes().decode(errors="replace")

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Vocabulary)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.data, other.data)
        )

    def words(self) -> list[str]:
        return as_lines(self.data, self.offsets).decode(errors="replace").split("\n")[:-1]

    def ids(self, words: Iterable[str]) -> NDArray[np.int32]:
        """The id of each word, or `UNK`."""
        return self.ids_of_spans(spans_of_words(words))

    def ids_of_spans(self, spans: Spans) -> NDArray[np.int32]:
        ids = look_up(self._strings(), spans)
        return np.maximum(ids, UNK, out=ids)

    def take(self, ids: NDArray[np.int32]) -> "Vocabulary":
        """The vocabulary of the words with these ids."""
        edges = np.stack([self.offsets[ids], self.offsets[ids + 1]], axis=1).ravel()
        return Vocabulary.from_spans([Spans(self.data, edges)])[0]

    def map_to(self, other: "Vocabulary") -> NDArray[np.int32]:
        """For each id here, the same word's id in `other`, or `UNK`."""
        return other.ids_of_spans(self._spans())

    def to_arrays(self, *, table: bool = True) -> dict[str, NDArray[Any]]:
        """The arrays to store. Without the hash `table`, the first lookup rebuilds it."""
        return self._strings()._asdict() if table else {"data": self.data, "offsets": self.offsets}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Vocabulary":
        """Undo `to_arrays`. Raises `ValueError` if the arrays contradict each other."""
        data, offsets, table = arrays["data"], arrays["offsets"], arrays.get("table")
        sound = (
            (data.dtype, data.ndim) == (np.uint8, 1)
            and are_offsets(offsets, len(data) - PADDING)
            and len(offsets) > len(MARKERS)
            and (
                table is None or (table.dtype, table.shape) == (np.uint64, (4 * len(offsets) - 2,))
            )
        )
        if not sound:
            raise ValueError("the vocabulary is damaged")
        return cls(data, offsets, table)

    def _spans(self) -> Spans:
        return Spans.of_strings(self.data, self.offsets)

    def _strings(self) -> Strings:
        if self._table is None:
            self._table = table_of(self.data, self.offsets)
        return Strings(self.data, self.offsets, self._table)


def spans_of_words(words: Iterable[str]) -> Spans:
    listed = [*words, ""]
    spans = Spans.of_lines("\n".join(listed).encode(errors="replace"))
    if len(spans.edges) // 2 != len(listed) - 1:
        raise InputError("a word contains a line break", "give one word per item")
    return spans
