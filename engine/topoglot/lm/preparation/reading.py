"""Reading the text for a language model: a sentence a line, or documents cut into sentences."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.filetypes import FileType, type_of
from topoglot.lm.preparation.markers import unwrapped_blocks
from topoglot.text.corpus import Corpus, recode
from topoglot.text.documents.formats import format_of
from topoglot.text.documents.reading import read_documents, sentence_blocks
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.files import BLOCK_BYTES
from topoglot.text.interning import Interner, Spans
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary

_WITH_SENTENCES = ("text", "lines", "vertical", "sdewac")
_BYTES_PER_BYTE = 64  # Tokenising takes at most half of this much memory for each byte of text.
_LEAST_PIECE_BYTES = 1 << 16

log = logging.getLogger("topoglot")


def text_pieces(
    paths: Sequence[Path], tokenizer: Tokenizer, reading: ReadSettings, size: int = BLOCK_BYTES
) -> Iterator[Callable[[], Corpus]]:
    """Yield functions that each tokenise about the next `size` bytes of the files.

    They take less if the memory limit cannot hold such a piece on every thread.
    """
    share = runtime.current().memory_bytes // runtime.thread_count()
    size = min(size, max(share // _BYTES_PER_BYTE, _LEAST_PIECE_BYTES))
    for path in paths:
        if (kind := type_of(path)) is not FileType.OTHER:
            fix = "give text here; `topoglot lm convert` changes a model's format"
            raise InputError(f"this is {kind.value}, not text", fix, path)
    reading = replace(reading, tokenized=tokenizer.pretokenized)
    starts = offsets_of([path.stat().st_size for path in paths]).tolist()
    dropped: Counter[str] | None = Counter() if reading.skip_bad else None
    for path, (start, stop) in zip(paths, pairwise(starts), strict=True):
        count = 0
        for count, piece in enumerate(_pieces(path, tokenizer, reading, size, dropped), 1):
            runtime.checkpoint(min(start + (count - 1) * size, stop) / max(starts[-1], 1))
            yield piece
        if not count and dropped is None:
            raise InputError("this file is empty", "give a file that holds text", path)
    for reason, number in (dropped or {}).items():
        log.warning("Skipped %d record(s): %s.", number, reason)


def read_text(
    paths: Sequence[Path], tokenizer: Tokenizer, reading: ReadSettings, spill: Path
) -> Corpus:
    """Read all the text as one document. Its tokens stay on disk, in the new file `spill`."""
    corpus = collect(text_pieces(paths, tokenizer, reading), spill)
    if not len(corpus.tokens):
        fix = "give a file that holds text"
        if getattr(tokenizer, "alphabet", ""):
            fix += ", and the letters of its language to --alphabet"
        raise InputError("there are no words in the text", fix, paths[0])
    return corpus


def collect(pieces: Iterator[Callable[[], Corpus]], spill: Path) -> Corpus:
    """Join corpora that are made in parallel, without holding their tokens in memory."""
    interner, lengths = Interner(1 << 16, 1 << 20), [np.empty(0, np.int32)]
    markers = Vocabulary.from_words([])
    interner.add(Spans.of_strings(markers.data, markers.offsets))
    with spill.open("wb") as file:

        def append(part: Corpus) -> None:
            ids = interner.add(Spans.of_strings(part.vocabulary.data, part.vocabulary.offsets))
            file.write(recode(part.tokens, ids).data)
            lengths.append(np.diff(part.sentence_offsets).astype(np.int32))

        runtime.parallel_stream(lambda piece: piece(), pieces, append)
    offsets = offsets_of(np.concatenate(lengths))
    tokens = np.asarray(np.memmap(spill, np.int32, "c")) if offsets[-1] else np.empty(0, np.int32)
    return Corpus(Vocabulary(*interner.contents()), tokens, offsets, offsets_of([len(offsets) - 1]))


def _pieces(
    path: Path, tokenizer: Tokenizer, reading: ReadSettings, size: int, dropped: Counter[str] | None
) -> Iterator[Callable[[], Corpus]]:
    if format_of(path, reading.format) in _WITH_SENTENCES:
        blocks = filter(None, sentence_blocks(path, reading, dropped))
        for block in unwrapped_blocks(blocks, path.name):
            yield from (partial(tokenizer.encode_bytes, lines) for lines in _cut(block, size))
    else:
        texts = (document.text for document in read_documents(path, None, reading, dropped))
        for batch in batched(texts, len, size):
            yield partial(tokenizer.encode_documents, batch)


def _cut(block: bytes, size: int) -> Iterator[bytes]:
    """Cut a block at the first end of a line after each `size` bytes."""
    start = 0
    while 0 < (stop := block.find(b"\n", start + size) + 1) < len(block):
        yield block[start:stop]
        start = stop
    yield block[start:]
