"""Pruning a model so that its file has at most a given size."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.lm import layout
from topoglot.lm.arpa.writer import BACKOFF_BYTES, line_bytes
from topoglot.lm.editing.linked import LinkedNgrams
from topoglot.lm.editing.pruning import Floats, buy
from topoglot.lm.ngrams import NgramSource
from topoglot.text.tokenizer import Tokenizer

_HEADER_BYTES = 2048
_PER_BYTE = 16  # The unit of prices.
_LEAST_BYTES = 13  # Of a bigram, in either format.


def prune_to_size(
    source: NgramSource,
    size_bytes: int,
    arpa: bool,
    tokenizer: Tokenizer | None = None,
    scratch: Path | None = None,
) -> LinkedNgrams:
    """The size is that of uncompressed ARPA, or else of the query format with `tokenizer`."""
    top, vocabulary = len(source.counts), source.vocabulary
    sections = layout.all_sections(source.counts, mixture=False)
    if arpa:
        fixed = 40 * (top + 1)
    else:
        fixed = _HEADER_BYTES + len(json.dumps(tokenizer and tokenizer.to_json()))
        fixed += sum(array.nbytes for array in vocabulary.to_arrays().values())
        fixed += sum(section.overhead_bytes for section in sections)
    lengths = np.diff(vocabulary.offsets)

    def prices(
        words: NDArray[np.int32], log10_probs: Floats, is_first: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        order = words.shape[1]
        if arpa:
            sizes = line_bytes(lengths.take(words), log10_probs, order == top)
            return _PER_BYTE * (sizes + BACKOFF_BYTES * is_first)
        return np.full(len(words), int(_PER_BYTE * sections[order - 1].ngram_bytes) + 1)

    words, log10_probs, _ = source.block(1, 0)
    spent = _PER_BYTE * fixed + int(prices(words, log10_probs, np.zeros(len(words), bool)).sum())
    if (least := spent // _PER_BYTE + 1) > size_bytes:
        cause = f"the words alone take {least:,} bytes, which is over the limit of {size_bytes:,}"
        raise InputError(cause, "allow more, or build the model with --vocab-size")
    return buy(source, _PER_BYTE * size_bytes - spent, prices, _PER_BYTE * _LEAST_BYTES, scratch)
