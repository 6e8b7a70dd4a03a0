"""Converting Moses's text tables, in any line order, into a stored phrase table.

Parsed columns wait in files, so memory holds some 50 bytes a pair and the distinct source phrases.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.arrayfile import Chunked
from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of, positions_of
from topoglot.mt.moses import parsing
from topoglot.mt.moses.parsing import Rows, parse_rows
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.mt.phrases.table import save_arrays
from topoglot.mt.phrases.trie import build_trie
from topoglot.text.encoding import scan
from topoglot.text.files import read_blocks
from topoglot.text.interning import Interner, Spans
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import MARKERS, Vocabulary, spans_of_words

_BLOCK_BYTES = 4 << 20
_CHUNK_PAIRS = 1 << 18

_FAULTS = {
    parsing.FIELDS: ("this is not 'source ||| target ||| scores'", "give a table in text form"),
    parsing.SCORE_COUNT: ("this line does not have {} scores", "correct it, or num-features"),
    parsing.SCORE: ("a score is not a number of 0 or more", "give probabilities, not logarithms"),
    parsing.LINK: ("the fourth field is not i-j links within the pair", "correct or remove it"),
    parsing.SPARSE: ("sparse features are not supported", "remove the sixth field"),
    parsing.TOO_LONG: (
        f"source phrases of over {MAX_SOURCE_WORDS} words are not supported",
        f"set [max-phrase-length] to {MAX_SOURCE_WORDS}",
    ),
}


class ReorderingTable(NamedTuple):
    keys: NDArray[np.int64]  # Ascending
    rows: NDArray[np.int64]  # Each key's row of `scores`
    scores: NDArray[np.float32]

    def look_up(self, keys: NDArray[np.int64]) -> NDArray[np.float32]:
        """As in Moses, a pair without an entry scores zeros."""
        order = np.argsort(keys)
        places = np.empty_like(order)
        places[order] = np.searchsorted(self.keys, keys[order], "right") - 1
        return np.where((self.keys[places] == keys)[:, None], self.scores[self.rows[places]], 0)


class _Columns:
    """Arrays that grow in the files of a folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self._empty: dict[str, NDArray[Any]] = {}

    def append(self, **columns: NDArray[Any]) -> None:
        for name, values in columns.items():
            self._empty[name] = values[:0].copy()
            with (self._folder / name).open("ab") as file:
                file.write(values.reshape(-1).data)

    def __getitem__(self, name: str) -> NDArray[Any]:
        empty, path = self._empty[name], self._folder / name
        if not path.stat().st_size:
            return empty
        return np.asarray(np.memmap(path, empty.dtype, "r")).reshape(-1, *empty.shape[1:])


def read_reordering(path: Path, max_length: int, scratch: Path) -> ReorderingTable:
    """`scratch` is a folder to create, which must outlast the result."""
    columns = _Columns(scratch)
    _parse(path, 6, max_length, lambda _, rows: columns.append(keys=rows.keys, scores=rows.scores))
    order = np.argsort(columns["keys"], kind="stable")
    return ReorderingTable(columns["keys"][order], order, columns["scores"])


def convert_table(
    path: Path,
    n_scores: int,
    max_length: int,
    reordering: ReorderingTable | None,
    out: Path,
    scratch: Path,
) -> None:
    """Store the text table `path` as `out`. `scratch` is a folder to create."""
    columns = _Columns(scratch)
    sources, targets = Interner(1 << 12, 1 << 16), Interner(1 << 12, 1 << 16)
    for interner in (sources, targets):
        interner.add(spans_of_words(MARKERS))

    def keep(text: NDArray[np.uint8], rows: Rows) -> None:
        columns.append(
            source_words=sources.add(Spans(text, rows.source_edges)),
            target_words=targets.add(Spans(text, rows.target_edges)),
            **{name: values for name, values in rows._asdict().items() if "edges" not in name},
        )

    _parse(path, n_scores, max_length, keep)
    opens = columns["source_lengths"] > 0
    lengths = columns["source_lengths"][opens]
    trie = build_trie(columns["source_words"], offsets_of(lengths)[:-1], lengths)
    nodes = trie.nodes[np.cumsum(opens) - 1]
    order = np.argsort(nodes, kind="stable")
    target_lengths = columns["target_lengths"]
    target_starts = offsets_of(target_lengths)

    def chunks() -> Iterator[NDArray[np.int64]]:
        for start in range(0, len(order), _CHUNK_PAIRS):
            runtime.checkpoint()
            yield order[start : start + _CHUNK_PAIRS]

    def reordered(name: str, ragged: bool = False) -> Chunked:
        values = columns[name]
        rows = (
            positions_of(target_starts[c], target_lengths[c]) if ragged else c for c in chunks()
        )
        return Chunked(values.dtype, values.shape, (values.take(r, axis=0) for r in rows))

    found = (reordering.look_up(columns["keys"][c]) for c in chunks()) if reordering else ()
    arrays: dict[str, NDArray[Any] | Chunked] = {
        "node_words": trie.node_words,
        "child_offsets": trie.child_offsets,
        "pair_offsets": offsets_of(np.bincount(nodes, minlength=len(trie.node_words))),
        "target_offsets": offsets_of(target_lengths[order]),
        "target_words": reordered("target_words", ragged=True),
        "target_links": reordered("target_links", ragged=True),
        "scores": reordered("scores"),
        "reordering": Chunked(np.dtype(np.float32), (len(order) if reordering else 0, 6), found),
        "counts": reordered("counts") if columns["counts"].any() else columns["counts"][:0],
    }
    save_arrays(out, arrays, Vocabulary(*sources.contents()), Vocabulary(*targets.contents()))


def _parse(
    path: Path, n_scores: int, max_length: int, keep: Callable[[NDArray[np.uint8], Rows], None]
) -> None:
    """Hand the text and the rows of each block to `keep`, in order."""
    n_pairs = 0

    def numbered() -> Iterator[tuple[int, bytes]]:
        line = 1
        for block in read_blocks(path, _BLOCK_BYTES):
            yield line, block
            line += block.count(b"\n")

    def parse(item: tuple[int, bytes]) -> tuple[NDArray[np.uint8], Rows]:
        (text, edges), line_offsets, _ = scan(Tokenizer.whitespace(), item[1])
        # A line that is kept has more tokens than scores, whatever number the ini claims.
        size = min(len(line_offsets), len(edges) // n_scores)
        rows = Rows(
            source_edges=np.empty_like(edges),
            source_lengths=np.zeros(size, np.int32),
            target_edges=np.empty_like(edges),
            target_lengths=np.empty(size, np.int32),
            target_links=np.zeros(len(edges) // 2, np.uint32),
            scores=np.empty((size, n_scores), np.float32),
            counts=np.zeros((size, 3), np.float32),
            keys=np.empty(size, np.int64),
        )
        fault, line, n, n_source, n_target = parse_rows(text, edges, line_offsets, max_length, rows)
        if fault != parsing.FINE:
            cause, fix = _FAULTS[fault]
            raise InputError(cause.format(n_scores), fix, path, item[0] + line)
        sizes = (2 * n_source, n, 2 * n_target, n, n_target, n, n, n)
        columns = zip(rows._asdict().values(), sizes, strict=True)
        return text, Rows._make(column[:length] for column, length in columns)

    def consume(parsed: tuple[NDArray[np.uint8], Rows]) -> None:
        nonlocal n_pairs
        n_pairs += len(parsed[1].keys)
        keep(*parsed)

    runtime.parallel_stream(parse, numbered(), consume)
    if not n_pairs:
        raise InputError("this table holds no phrase pairs", "check the path", path)
