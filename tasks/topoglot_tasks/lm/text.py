"""Tasks that prepare and describe the text of a language model."""

import base64
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import Units, UnitTokenizer
from topoglot.planning import File, Ref, Summary, TaskContext, task
from topoglot.text.files import language_of
from topoglot_tasks.lm.spec import DEFAULT_PIECES, Preparation

if TYPE_CHECKING:
    from topoglot.text.corpus import Corpus

CORPUS, HELD_OUT = "text.corpus", "held-out.corpus"
TOKENIZER, STATISTICS = "tokenizer.json", "statistics.json"

_PIECE_SENTENCES = 50_000
_MAX_SUBWORD_MODEL_BYTES = 64 << 20


@task()
def tokenize(ctx: TaskContext, *, text: list[File], preparation: Preparation) -> Summary:
    from topoglot.lm.formats import write_tokenizer
    from topoglot.lm.preparation import reading, units, vocabularies
    from topoglot.text.vocabulary import Vocabulary

    tokenizer = preparation.word_tokenizer(language_of(Path(text[0].name)))
    vocabulary = preparation.vocab and vocabularies.read_word_list(
        ctx.path(preparation.vocab), tokenizer
    )
    subword_model = preparation.subword_model and _read_subwords(
        ctx.path(preparation.subword_model)
    )
    paths = [ctx.path(file) for file in text]
    corpus = reading.read_text(paths, tokenizer, preparation.reading, ctx.scratch / "words")
    if preparation.units is Units.SUBWORD:
        pieces = preparation.pieces or DEFAULT_PIECES
        tokenizer = replace(
            tokenizer, subword_model=subword_model or units.learn_subwords(corpus, pieces)
        )
        if not (vocabulary or preparation.vocab_size):  # A decoder may ask about any piece.
            vocabulary = Vocabulary.from_words(units.pieces_of(tokenizer.subword_model))
    if preparation.units is not Units.WORD:
        tokenizer = replace(tokenizer, units=preparation.units)
        corpus = _cut(corpus, tokenizer, ctx.scratch / "units")
    if preparation.vocab_size:
        vocabulary = vocabularies.most_frequent(corpus, preparation.vocab_size)
    if vocabulary:
        corpus = corpus.recoded(vocabulary)
    corpus.save(ctx.out / CORPUS)
    write_tokenizer(ctx.out / TOKENIZER, tokenizer.simplest())
    return _sizes(corpus)


@task()
def hold_out(ctx: TaskContext, *, corpus: Ref, share: float, seed: int) -> Summary:
    from topoglot.lm.statistics import split
    from topoglot.text.corpus import Corpus

    training, held_out = split(Corpus.load(ctx.path(corpus)), share, seed)
    training.save(ctx.out / CORPUS)
    held_out.save(ctx.out / HELD_OUT)
    return _sizes(training)


@task()
def describe(ctx: TaskContext, *, model: Ref, parts: Ref, training: Summary) -> Summary:
    from topoglot.lm.model import LanguageModel
    from topoglot.lm.statistics import growth_curve
    from topoglot.text.corpus import Corpus

    seen, held_out = (Corpus.load(ctx.path(parts / name)) for name in (CORPUS, HELD_OUT))
    totals = LanguageModel.load(ctx.path(model)).score_corpus(held_out).totals()
    tested = totals.to_json() | {
        "perplexity_due_to_oov": totals.perplexity - totals.perplexity_without_oov,
        "oov_rate": totals.oov / max(len(held_out.tokens), 1),
    }
    summary = training | {"held_out": tested, "growth_curve": growth_curve(seen, held_out)}
    (ctx.out / STATISTICS).write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _read_subwords(path: Path) -> str:
    from topoglot.lm.preparation.units import pieces_of

    if not 0 < path.stat().st_size <= _MAX_SUBWORD_MODEL_BYTES:
        raise InputError("a subword model is neither empty nor over 64 MB", "check the path", path)
    model = base64.b64encode(path.read_bytes()).decode()
    try:
        pieces_of(model)
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    return model


def _cut(words: "Corpus", tokenizer: UnitTokenizer, spill: Path) -> "Corpus":
    """Cut words into units, a piece of the text at a time."""
    from topoglot.lm.preparation.reading import collect
    from topoglot.lm.preparation.vocabularies import subset

    def cut(start: int) -> "Corpus":
        piece = words.take_sentences(
            np.arange(start, min(start + _PIECE_SENTENCES, words.n_sentences))
        )
        return tokenizer.cut(piece.recoded(subset(piece.vocabulary, piece.counts() > 0)))

    return collect(
        (partial(cut, at) for at in range(0, words.n_sentences, _PIECE_SENTENCES)), spill
    )


def _sizes(corpus: "Corpus") -> Summary:
    return {"sentences": corpus.n_sentences, "tokens": len(corpus.tokens)}
