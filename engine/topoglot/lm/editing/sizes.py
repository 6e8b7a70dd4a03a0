"""Pruning a model so that its file has at most a given size."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.lm import layout
from topoglot.lm.editing.linked import Floats, LinkedNgrams
from topoglot.lm.editing.pruning import prune_to_budget
from topoglot.lm.ngrams import NgramSource
from topoglot.text.tokenizer import Tokenizer

_HEADER_BYTES = 2048
_PER_BYTE = 16  # Prices are counted in sixteenths of a byte.
_LEAST_BYTES = 13  # No bigram takes less than this in either format.
_BACKOFF_BYTES = 8  # In ARPA, a backoff between -10 and 10 takes this much more than a bare 0.


def prune_to_size(
    source: NgramSource,
    size_bytes: int,
    arpa: bool,
    tokenizer: Tokenizer | None = None,
    scratch: Path | None = None,
) -> LinkedNgrams:
    """Prune as `prune` does, until the model's file fits in a given size.

    Args:
        source: The n-grams, as `ngrams_of`, `mix` or `prune` give them.
        size_bytes: The most that the file may take.
        arpa: Whether the file will be uncompressed ARPA rather than in the query format.
        tokenizer: The one that will be stored in the query format, where it takes room too.
        scratch: The folder for what exceeds the memory limit; by default the temporary folder.

    Returns:
        The n-grams that stay. Write them with `write_ngrams`.
    """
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
            sizes = _arpa_line_bytes(lengths.take(words), log10_probs, order == top)
            return _PER_BYTE * (sizes + _BACKOFF_BYTES * is_first)
        return np.full(len(words), int(_PER_BYTE * sections[order - 1].ngram_bytes) + 1)

    words, log10_probs, _ = source.block(1, 0)
    spent = _PER_BYTE * fixed + int(prices(words, log10_probs, np.zeros(len(words), bool)).sum())
    if (least := spent // _PER_BYTE + 1) > size_bytes:
        cause = f"the words alone take {least:,} bytes, which is over the limit of {size_bytes:,}"
        raise InputError(cause, "allow more, or build the model with --vocab-size")
    return prune_to_budget(
        source, _PER_BYTE * size_bytes - spent, prices, _PER_BYTE * _LEAST_BYTES, scratch
    )


def _arpa_line_bytes(
    word_bytes: NDArray[np.int64], log10_probs: NDArray[np.float32], top: bool
) -> NDArray[np.int64]:
    """Return the most that each line takes if its backoff is 0. `word_bytes` is (n, order)."""
    fixed = len("-1.123456\n" if top else "-1.123456\t0\n") + word_bytes.shape[1]
    return fixed + word_bytes.sum(axis=1) + (log10_probs < -9.99) + (log10_probs < -99)
