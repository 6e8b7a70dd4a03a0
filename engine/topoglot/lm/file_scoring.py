"""Scoring files of any size with a model in any format, a piece at a time."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.evaluation import Scores, Totals
from topoglot.lm.filetypes import FileType, type_of
from topoglot.lm.formats import load, model_file, read_companion, tokenizer_for
from topoglot.lm.kenlm_binary import KenlmBinary
from topoglot.lm.preparation.reading import text_pieces
from topoglot.text.corpus import Corpus
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.vocabulary import EOS

Describe = Callable[[Corpus, Scores], list[Any]]

_PIECE_BYTES = 3 << 19  # The arrays of such a piece are small enough for the next to reuse them.


def score_files(
    model_path: Path,
    paths: Sequence[Path],
    pretokenized: bool,
    reading: ReadSettings,
    describe: Describe | None = None,
    consume: Callable[[list[Any]], None] = lambda rows: None,
) -> Totals:
    """Score the files in pieces, and pass what `describe` makes of each to `consume`, in order."""
    model_path = model_file(model_path)
    kind = type_of(model_path)
    if kind in (FileType.ARPA, FileType.KENLM):  # Fail before a long load.
        tokenizer_for(read_companion(model_path), pretokenized, model_path)
    model = KenlmBinary(model_path) if kind is FileType.KENLM else load(model_path)
    tokenizer = tokenizer_for(model.stated_tokenizer, pretokenized, model_path)
    totals = Totals()

    def score(piece: Callable[[], Corpus]) -> tuple[Totals, list[Any]]:
        corpus = piece()
        scores = model.score_corpus(corpus)
        return scores.totals(), describe(corpus, scores) if describe else []

    def add(scored: tuple[Totals, list[Any]]) -> None:
        nonlocal totals
        totals += scored[0]
        consume(scored[1])

    runtime.parallel_stream(score, text_pieces(paths, tokenizer, reading, _PIECE_BYTES), add)
    if not totals.tokens:
        raise InputError("there is no text to score", "give a file that holds text", paths[0])
    return totals


def sentence_rows(corpus: Corpus, scores: Scores) -> list[dict[str, Any]]:
    columns = scores.sentence_log10_probs(), np.diff(scores.offsets), scores.sentence_oovs()
    return [
        {"log10_prob": log10_prob, "tokens": tokens, "oov": oov}
        for log10_prob, tokens, oov in zip(*(column.tolist() for column in columns), strict=True)
    ]


def token_rows(corpus: Corpus, scores: Scores) -> list[list[dict[str, Any]]]:
    """Return a list of rows for each sentence, with one row for each token."""
    words = np.array(corpus.vocabulary.words(), object)
    tokens = words[np.insert(corpus.tokens, corpus.sentence_offsets[1:], EOS)]
    columns = tokens, scores.log10_probs, scores.ngram_lengths, scores.is_oov
    rows = [
        {"token": token, "log10_prob": log10_prob, "ngram_length": length, "oov": oov}
        for token, log10_prob, length, oov in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return [rows[start:stop] for start, stop in pairwise(scores.offsets.tolist())]
