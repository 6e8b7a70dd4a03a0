"""Whether new text makes an atlas better or worse, by perplexity on held-out documents.

An atlas's own models have seen all its documents, so two small stand-ins are estimated: one from a
sample of the old text, and one from that and the same share of the new. They have one vocabulary,
which includes the held-out words, so each word counts and has a proper probability under both.

Junk predicts itself, so it must not be held out. A document counts as junk if the old stand-in
finds its words hardly likelier in their order than shuffled, and so does a model that has also seen
other new documents. The second model is what clears a new subject beside a tiny atlas.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.model import LanguageModel
from topoglot.lm.training import train
from topoglot.text.corpus import Corpus

SAMPLE_WORDS = 1_000_000
HELD_OUT_EVERY = 10
MAX_ORDER = 3
TOLERANCE = 0.005  # Perplexity may rise by this many nats a word (0.5%), plus two standard errors.
ORDER_NATS = 0.15  # A document is junk if the order of its words gains less than this per word.

_TRACE_NATS = 0.04
_LEAST_WORDS = 20_000  # At least this much new text is judged, however small its share.
_DOCUMENT_SENTENCES = 50  # A longer document is sampled as several.


class Text(NamedTuple):
    """A text of so many `words`. If `parts` are only some of it, they have `words_given`."""

    parts: Iterable[Corpus]
    words: int
    words_given: int | None = None


class Decision(NamedTuple):
    promote: bool
    verdict: str
    # This has the perplexity `before` and `after`, the held-out `words` and the `junk_share`.
    held_out: dict[str, float] | None


def compare(old: Text, added: Text, order: int) -> Decision:
    share = min(1.0, SAMPLE_WORDS / (old.words + added.words))
    # Neither side is sampled so thinly that it cannot be judged.
    old_share = max(share, min(1.0, SAMPLE_WORDS / 4 / old.words))
    new_share = max(share, min(1.0, _LEAST_WORDS / added.words))
    samples = _sample(old, old_share), _sample(added, new_share)
    text, n_old = Corpus.concatenate(samples).compacted(), samples[0].n_documents
    is_old = np.arange(text.n_documents) < n_old
    held = np.append(*(np.arange(s.n_documents) % HELD_OUT_EVERY == 1 for s in samples))
    if not (held & is_old).any():
        return Decision(True, "the atlas has too little text to hold any out", None)

    used = is_old | _every(text.n_documents, min(1.0, old_share / new_share))
    trained = [text.take_documents(~held & chosen) for chosen in (is_old, used)]
    order = max(2, min(order, MAX_ORDER))
    before, after = runtime.parallel_map(lambda corpus: train(corpus, order), trained)

    words = _per_document(text, None)
    judged = held | ~is_old
    gains = np.zeros(text.n_documents)
    gains[judged] = _order_gains(before, text.take_documents(judged))
    # Where even the old text has no order to speak of, nothing can be told from its lack.
    usual = np.median(np.nan_to_num(gains[held & is_old]))
    junk = ~is_old & (gains < min(ORDER_NATS, usual / 4)) & (usual > ORDER_NATS)
    if junk.any():
        junk &= ~_is_learnable(text, is_old, junk, order)
    junk_share = float(words[junk].sum() / words[~is_old].sum())

    held &= ~junk
    weights = np.where(is_old, 1, old_share / new_share)[held]
    tested, lengths = text.take_documents(held), words[held] * weights
    costs = [-_log_probs(model, tested) * weights for model in (before, after)]
    worsening = (costs[1] - costs[0]).sum() / lengths.sum()
    spread = costs[1] - costs[0] - worsening * lengths
    limit = TOLERANCE + 2 * np.sqrt(np.square(spread).sum()) / lengths.sum()
    was, now = (float(np.exp(cost.sum() / lengths.sum())) for cost in costs)
    figures = {
        "before": was,
        "after": now,
        "words": int(words[held].sum()),
        "junk_share": junk_share,
    }
    verdict = f"held-out perplexity went from {was:,.1f} to {now:,.1f}"
    if junk_share > 0.5:
        return Decision(False, f"{junk_share:.0%} of the new text is junk; {verdict}", figures)
    return Decision(bool(worsening <= limit), verdict, figures)


def _is_learnable(
    text: Corpus, is_old: NDArray[np.bool_], suspect: NDArray[np.bool_], order: int
) -> NDArray[np.bool_]:
    """Whether each suspect's word order is clear to a model that has seen half of the new text."""
    gains, odd = np.zeros(text.n_documents), np.arange(text.n_documents) % 2 == 1
    for half in (odd, ~odd):
        if (tested := suspect & half).any():
            model = train(text.take_documents(is_old | ~half), order)
            gains[tested] = _order_gains(model, text.take_documents(tested))
    # A small model sees little order in any text, but only in junk does it usually see none.
    return (gains >= ORDER_NATS) | (np.median(np.nan_to_num(gains[suspect])) >= _TRACE_NATS)


def _every(count: int, share: float) -> NDArray[np.bool_]:
    """Evenly spaced choices among `count`, the first included."""
    return np.diff(np.ceil(np.arange(count + 1) * share)) > 0


def _sample(text: Text, share: float) -> Corpus:
    samples, share = [], min(1.0, share * text.words / (text.words_given or text.words))
    for part in text.parts:
        documents = np.repeat(part.document_offsets[:-1], np.diff(part.document_offsets))
        starts = np.flatnonzero(
            (np.arange(part.n_sentences) - documents) % _DOCUMENT_SENTENCES == 0
        )
        offsets = np.append(starts, part.n_sentences)
        cut = Corpus(part.vocabulary, part.tokens, part.sentence_offsets, offsets)
        samples.append(cut.take_documents(_every(cut.n_documents, share)).compacted())
    return Corpus.concatenate(samples)


def _per_document(corpus: Corpus, values: NDArray[np.floating] | None) -> NDArray[np.float64]:
    """Sums of a value for each token and sentence end; without `values`, their number."""
    offsets = corpus.document_bounds() + corpus.document_offsets
    if values is None:
        return np.diff(offsets).astype(np.float64)
    return np.add.reduceat(values.astype(np.float64), offsets[:-1])


def _log_probs(model: LanguageModel, corpus: Corpus) -> NDArray[np.float64]:
    return _per_document(corpus, model.token_log10_probs(corpus)) * np.log(10)


def _order_gains(model: LanguageModel, corpus: Corpus) -> NDArray[np.float64]:
    """Nats a word, or NaN for a document with too few words to shuffle.

    Punctuation is left out and each sentence keeps its first and last word, since words that were
    shuffled as they are written still carry their commas, capitals and full stops.
    """
    is_word = np.array([word[:1].isalpha() for word in corpus.vocabulary.words()])[corpus.tokens]
    offsets = offsets_of(is_word)[corpus.sentence_offsets]
    words = replace(corpus, tokens=corpus.tokens[is_word], sentence_offsets=offsets)
    lengths = np.diff(offsets)
    places = np.random.default_rng(0).uniform(0.1, 0.8, len(words.tokens))
    places[offsets[:-1][lengths > 0]], places[offsets[1:][lengths > 0] - 1] = 0, 0.9
    order = np.argsort(np.repeat(np.arange(len(lengths)), lengths) + places)
    gains = _log_probs(model, words) - _log_probs(model, replace(words, tokens=words.tokens[order]))
    moved = np.diff(offsets_of(order != np.arange(len(order)))[offsets[corpus.document_offsets]])
    return np.where(moved > 0, gains / _per_document(words, None), np.nan)
