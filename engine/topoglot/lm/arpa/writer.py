"""Writing ARPA files."""

import logging
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.arrayfile import atomic_path
from topoglot.errors import InputError
from topoglot.kernels.pages import PageWarmer
from topoglot.lm.arpa.kernels import print_lines
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.text.files import COMPRESSION_SUFFIXES
from topoglot.text.vocabulary import Vocabulary

KENLM_ORDERS = range(2, 7)

_CHUNK_BYTES = 16 << 20

log = logging.getLogger("topoglot")


def write_arpa(path: Path, source: NgramSource) -> None:
    """Write the file atomically, compressed if its suffix says so."""
    _check_words(source.vocabulary)
    top = len(source.counts)
    if top not in KENLM_ORDERS:
        log.warning("Stock KenLM loads orders 2 to 6 only; this model has order %d.", top)

    def print_block(item: tuple[int, int]) -> list[Any]:
        order, index = item
        runtime.checkpoint(blocks.index(item) / len(blocks))
        heading = b"" if index else b"\n\\%d-grams:\n" % order
        chunks = _print(source.block(order, index), source.vocabulary, order < top)
        if warmer:
            warmer.warm(len(heading) + sum(map(len, chunks)))
        return [heading, *chunks]

    blocks = [(n, index) for n in range(1, top + 1) for index in range(source.n_blocks(n))]
    is_compressed = path.suffix.lower() in COMPRESSION_SUFFIXES
    with (
        atomic_path(path) as draft,
        _compressor(draft) if is_compressed else draft.open("w+b") as file,
    ):
        file.write(b"\\data\\\n")
        file.write(b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(source.counts, 1)))
        warmer = None if is_compressed else PageWarmer(file.fileno(), file.tell())
        runtime.parallel_stream(print_block, blocks, file.writelines)
        file.write(b"\n\\end\\\n")


def _compressor(path: Path) -> BinaryIO:
    import xopen

    return xopen.xopen(path, "wb", format=path.suffix.lower()[1:], threads=0)


def _check_words(vocabulary: Vocabulary) -> None:
    text = vocabulary.data[: vocabulary.offsets[-1]]
    blanks = np.flatnonzero(np.isin(text, list(b" \t\r")))[:1]
    bad = np.searchsorted(vocabulary.offsets, blanks, "right") - 1
    for id_ in (*bad, *np.flatnonzero(np.diff(vocabulary.offsets) == 0)):
        cause = f"ARPA cannot hold the word {vocabulary[id_]!r}"
        raise InputError(cause, "use words that are not empty and have no whitespace")


def _print(ngrams: Ngrams, vocabulary: Vocabulary, with_backoffs: bool) -> list[NDArray[np.uint8]]:
    words, probs, backoffs = ngrams
    backoffs = backoffs if with_backoffs else backoffs[:0]
    chunks, size = [], min(_CHUNK_BYTES, 128 * (len(words) + 1))
    while len(words):
        out = np.empty(size, np.uint8)
        rows, used = print_lines(words, probs, backoffs, vocabulary.data, vocabulary.offsets, out)
        chunks.append(out[:used])
        words, probs, backoffs = words[rows:], probs[rows:], backoffs[rows:]
        size *= 1 if rows else 2
    return chunks
