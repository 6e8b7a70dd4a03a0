"""Cutting words into characters or SentencePiece subwords."""

import base64
import io
from functools import lru_cache
from typing import Any

from topoglot.errors import InputError
from topoglot.text.corpus import Corpus
from topoglot.text.rewriting import rewritten, sentence_starts, types_of, without
from topoglot.text.vocabulary import MARKERS

WORD_BOUNDARY = "▁"  # SentencePiece's mark for a space.

_TRAINING_TYPES = 500_000


def characters(corpus: Corpus) -> Corpus:
    """Cut each word into its characters, with `WORD_BOUNDARY` between words."""
    spelt = rewritten(corpus, [[WORD_BOUNDARY, *word] for word in types_of(corpus)])
    return without(spelt, sentence_starts(spelt))


def subwords(corpus: Corpus, model: str) -> Corpus:
    pieces = _processor(model).encode(types_of(corpus), out_type=str, num_threads=1)
    return rewritten(corpus, pieces)


def pieces_of(model: str) -> list[str]:
    """List every piece that the model can give for text that it knows."""
    processor = _processor(model)
    ids = range(processor.get_piece_size())
    special = processor.is_control, processor.is_unknown
    return [processor.id_to_piece(i) for i in ids if not any(test(i) for test in special)]


def learn_subwords(corpus: Corpus, pieces: int) -> str:
    """Learn a byte-pair encoding with at most `pieces` pieces, and return it in Base64."""
    import sentencepiece

    counted = zip(corpus.counts()[len(MARKERS) :].tolist(), types_of(corpus), strict=True)
    frequent = sorted(counted, key=lambda pair: -pair[0])[:_TRAINING_TYPES]
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for count, word in frequent if count),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=pieces,
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        cause = (
            f"{pieces} subwords cannot be learnt from this text ({str(error).rpartition('] ')[2]})"
        )
        raise InputError(cause, "give more --pieces than the text has characters") from error
    return base64.b64encode(model.getvalue()).decode()


@lru_cache(maxsize=4)
def _processor(model: str) -> Any:
    import sentencepiece

    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(base64.b64decode(model))
    except (RuntimeError, OSError, ValueError) as error:
        cause = "the subword model is not one that SentencePiece can load"
        raise InputError(cause, "give the .model file that spm_train wrote") from error
    return processor
