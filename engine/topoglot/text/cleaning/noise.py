"""Removing tokens that are no part of the language."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.text.cleaning.rules import TokenRepair
from topoglot.text.corpus import Corpus
from topoglot.text.rewriting import rewritten, types_of
from topoglot.text.vocabulary import MARKERS, UNK, Vocabulary

LONGEST_TOKEN = 49  # A token with more characters than this is noise to `long-tokens`.

# The limits for a crawl lie beyond addresses and checksums, and beyond refrains and rows of tables.
_LONGEST_CRAWL_TOKEN = 255
_SHORTEST_CRAWL_RUN = 30
# A dash, a dot or an asterisk may be a sign, a decimal point or code, so it is no bullet here.
_BULLETS = "• · ▪ ■ ● ◦ ‣ ► ▶ ¶"
_LEADING = re.compile(r"""^(?:[-.,;:!?*"'`´^~=_|/\\()\[\]{}«»‹›“”„‘’‚•·–—…])+(?=[^\W\d_]{2})""")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,']\d+)*")
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"{_DAY}([./-]){_DAY}\1(?:\d\d){{1,2}}|\d{{4}}([./-]){_DAY}\2{_DAY}")

_TOO_LONG, _BULLET, _MAY_REPEAT = 1, 2, 3  # These are the roles of tokens; an ordinary one has 0.


def clean_tokens(corpus: Corpus, steps: Collection[TokenRepair]) -> Corpus:
    """Apply those of the named rules that come after tokenising. Every sentence stays."""
    if not steps:
        return corpus
    if TokenRepair.REPEATS in steps:
        is_word = [False] * len(MARKERS) + [word.isalpha() for word in types_of(corpus)]
        roles = np.where(is_word, 0, _MAY_REPEAT).astype(np.uint8)
        tokens, lengths = _filtered(corpus, roles, shortest_run=2)
        corpus = replace(corpus, tokens=tokens, sentence_offsets=offsets_of(lengths))
    return rewritten(corpus, [_clean_word(word, steps) for word in types_of(corpus)])


def denoised(corpus: Corpus) -> Corpus:
    """Apply the cautious rules for a crawl, under which "-5" and "No No No Yes" stay.

    Overlong tokens and bullets that start a sentence go, and a very long run of one token is cut
    to one. Sentences that are left empty go, but documents stay. So does the vocabulary: see
    `Corpus.compacted`.
    """
    tokens, lengths = _filtered(corpus, _roles(corpus.vocabulary), _SHORTEST_CRAWL_RUN)
    documents = offsets_of(lengths > 0)[corpus.document_offsets]
    return Corpus(corpus.vocabulary, tokens, offsets_of(lengths[lengths > 0]), documents)


def _clean_word(word: str, steps: Collection[TokenRepair]) -> list[str]:
    if TokenRepair.LONG_TOKENS in steps and len(word) > LONGEST_TOKEN:
        return []
    if word.isalpha():
        return [word]
    if TokenRepair.DATES in steps and _DATE.fullmatch(word):
        return ["@date"]
    if TokenRepair.NUMBERS in steps and _NUMBER.fullmatch(word):
        return ["@card"]
    if TokenRepair.LEADING_PUNCTUATION in steps and word not in ("'ll", "'re", "'ve"):
        return [_LEADING.sub("", word)]
    return [word]


def _filtered(
    corpus: Corpus, roles: NDArray[np.uint8], shortest_run: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the tokens that stay and their number per sentence. Runs this long become one."""
    tokens, lengths = np.empty_like(corpus.tokens), np.empty(corpus.n_sentences, np.int64)
    size = _filter(corpus.tokens, corpus.sentence_offsets, roles, shortest_run, tokens, lengths)
    return tokens[:size], lengths


def _roles(vocabulary: Vocabulary) -> NDArray[np.uint8]:
    first_bytes = vocabulary.data[vocabulary.offsets[:-1]]
    roles = np.where(first_bytes - np.uint8(ord("0")) < 10, _MAY_REPEAT, 0).astype(np.uint8)
    roles[vocabulary.ids(_BULLETS.split())] = _BULLET
    roles[UNK] = 0
    for id_ in np.flatnonzero(np.diff(vocabulary.offsets) > _LONGEST_CRAWL_TOKEN).tolist():
        if len(vocabulary[id_]) > _LONGEST_CRAWL_TOKEN:
            roles[id_] = _TOO_LONG
    return roles


@kernel
def _filter(
    tokens: NDArray[np.int32],
    offsets: NDArray[np.int64],
    roles: NDArray[np.uint8],
    shortest_run: int,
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
            run = run + 1 if token == previous and role != _MAY_REPEAT else 1
            previous = token
            out[np.uint64(size)] = token
            size += 1 if run < shortest_run else 2 - run if run == shortest_run else 0
        lengths[sentence] = size - start
    return size
