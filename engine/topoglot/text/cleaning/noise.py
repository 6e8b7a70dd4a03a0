"""Removing tokens that are no part of the language."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK, Vocabulary

LONGEST_TOKEN = 49  # Characters.

_BULLETS = ", ; : . .. ... .... ! ? ) ] } - -- --- – — * | > = ~ + • · ▪ ■ □ ● ◦ ► ▶ → › ¶"
_TOO_LONG, _BULLET, _NUMBER = 1, 2, 3


def denoised(corpus: Corpus) -> Corpus:
    """Without overlong tokens and punctuation that starts a sentence, and with a token that stands
    three times or more in a row only once. Sentences that are left empty go; documents stay.

    The vocabulary stays too: see `Corpus.compacted`.
    """
    tokens, lengths = np.empty_like(corpus.tokens), np.empty(corpus.n_sentences, np.int64)
    size = _filter(
        corpus.tokens, corpus.sentence_offsets, _roles(corpus.vocabulary), tokens, lengths
    )
    documents = offsets_of(lengths > 0)[corpus.document_offsets]
    return Corpus(corpus.vocabulary, tokens[:size], offsets_of(lengths[lengths > 0]), documents)


def _roles(vocabulary: Vocabulary) -> NDArray[np.uint8]:
    first_bytes = vocabulary.data[vocabulary.offsets[:-1]]
    roles = np.where(first_bytes - np.uint8(ord("0")) < 10, _NUMBER, 0).astype(np.uint8)
    roles[vocabulary.ids(_BULLETS.split())] = _BULLET
    roles[UNK] = 0
    for id_ in np.flatnonzero(np.diff(vocabulary.offsets) > LONGEST_TOKEN).tolist():
        if len(vocabulary[id_]) > LONGEST_TOKEN:
            roles[id_] = _TOO_LONG
    return roles


@kernel
def _filter(
    tokens: NDArray[np.int32],
    offsets: NDArray[np.int64],
    roles: NDArray[np.uint8],
    out: NDArray[np.int32],
    lengths: NDArray[np.int64],
) -> int:
    """Write the tokens that stay to `out` and their number per sentence to `lengths`."""
    size = 0
    for sentence in range(len(lengths)):
        start, previous, run = size, -1, 0
        for token in tokens[offsets[sentence] : offsets[sentence + 1]]:
            role = roles[np.uint32(token)]
            if role == _TOO_LONG or (size == start and role == _BULLET):
                continue
            run = run + 1 if token == previous and role != _NUMBER else 1
            previous = token
            out[np.uint64(size)] = token
            size += 1 if run < 3 else -1 if run == 3 else 0
        lengths[sentence] = size - start
    return size
