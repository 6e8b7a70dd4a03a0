"""ARPA files as each toolkit scores them in Moses."""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.kernels.key_table import KeyTable
from topoglot.lm.arena import Arena
from topoglot.lm.editing.linked import LinkedNgrams
from topoglot.lm.editing.linking import keys_of
from topoglot.lm.editing.listed import link_orders, list_orders
from topoglot.lm.formats import read_ngrams
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.mt.features import LOG_FLOOR
from topoglot.mt.moses.config import LmFile
from topoglot.text.vocabulary import BOS, EOS, UNK

_IRSTLM_UNLISTED_LOG10 = -7


def read_model(file: LmFile) -> NgramSource:
    """Read a model, with the values changed that its toolkit would score unlike KenLM."""
    model = read_ngrams(file.path)[0]
    if file.toolkit == "KENLM":
        return model
    if file.order is not None and file.order < len(model.counts):
        cause = f"{file.toolkit} with order={file.order} for this {len(model.counts)}-gram model"
        raise InputError(f"{cause} is not supported", "give the model's own order", file.path)
    if not isinstance(model, LinkedNgrams):
        model = link_orders(model.vocabulary, list_orders(model), Arena())
    unigrams = model.levels[0].log10_probs
    if file.toolkit == "SRILM":
        unigrams[UNK] = max(unigrams[UNK], LOG_FLOOR / math.log(10))
    if file.toolkit == "IRSTLM":
        # Moses gives it an unknown word as itself, never as <unk>. A missing </s> was read as one.
        unlisted = [UNK, EOS] if unigrams[EOS] == unigrams[UNK] else [UNK]
        vocabulary, orders = model.vocabulary, list_orders(model)
        del model
        orders[0].log10_probs[unlisted] = _IRSTLM_UNLISTED_LOG10
        orders[0].log10_backoffs[unlisted] = 0
        orders[1:] = [n.take(np.flatnonzero((n.words != UNK).all(axis=1))) for n in orders[1:]]
        _fold_padding(orders)
        model = link_orders(vocabulary, orders, Arena())
    return model


def _fold_padding(orders: list[Ngrams]) -> None:
    """Give the n-grams after one <s> the scores that they have after a context full of them."""
    opening = [np.flatnonzero(ngrams.words[:, 0] == BOS) for ngrams in orders]
    originals = [ngrams.take(rows) for ngrams, rows in zip(orders, opening, strict=True)]
    for ngrams, rows, own in zip(orders[:-1], opening, originals, strict=False):
        words, probs, backoffs = own
        while words.shape[1] < len(originals):
            words = np.pad(words, ((0, 0), (1, 0)), constant_values=BOS)
            listed, padded_probs, padded_backoffs = _values(originals[words.shape[1] - 1], words)
            context_backoffs = _values(originals[words.shape[1] - 2], words[:, :-1])[2]
            probs = np.where(listed, padded_probs, probs + context_backoffs)
            backoffs = backoffs + padded_backoffs
        ngrams.log10_probs[rows], ngrams.log10_backoffs[rows] = probs, backoffs


def _values(
    ngrams: Ngrams, words: NDArray[np.int32]
) -> tuple[NDArray[np.bool_], NDArray[np.float32], NDArray[np.float32]]:
    """Whether each row of `words` is listed, and its probability and backoff, or zeros."""
    rows = KeyTable(keys_of(ngrams.words)).find(keys_of(np.ascontiguousarray(words)))
    probs, backoffs = (
        np.append(values, np.float32(0))[rows]
        for values in (ngrams.log10_probs, ngrams.log10_backoffs)
    )
    return rows >= 0, probs, backoffs
