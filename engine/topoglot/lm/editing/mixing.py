"""One backoff model from a linear mixture of several.

Each n-gram that some model lists gets the mixture's exact probability, and backoffs make up the
rest. A model shares its unknown word's probability equally with the words that only others know.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import runtime
from topoglot.adapt.mixture import fit_weights
from topoglot.errors import InputError
from topoglot.lm.arena import Arena
from topoglot.lm.editing.index import KeyIndex, keys_of
from topoglot.lm.editing.linked import LinkedNgrams
from topoglot.lm.editing.ngram_list import NgramList, check_memory
from topoglot.lm.model import LanguageModel, normalised_weights
from topoglot.lm.ngrams import Ngrams, NgramSource, linear
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, UNK, Vocabulary

_LEAST_PROB = 1e-100


def tune_weights(models: Sequence[LanguageModel], text: Corpus) -> NDArray[np.float64]:
    """The weights under which the text is likeliest. Words that no model knows do not count."""
    size = len(Vocabulary.merge([model.vocabulary for model in models])[0])
    known = np.stack([model.token_ids(text) != UNK for model in models], axis=1)
    probs = np.stack([linear(model.token_log10_probs(text)) for model in models], axis=1)
    probs /= np.where(known, 1, [size - len(model.vocabulary) + 1 for model in models])
    if not len(text.tokens) or known.any(axis=1).sum() == text.n_sentences:
        raise InputError("no model knows a word of the tuning text", "give text in their language")
    return fit_weights(probs[known.any(axis=1)])


def mix(sources: Sequence[NgramSource], weights: ArrayLike) -> LinkedNgrams:
    shares = normalised_weights(weights, len(sources))
    vocabulary, id_maps = Vocabulary.merge([source.vocabulary for source in sources])
    top = max(len(source.counts) for source in sources)
    check_memory([2 * sum(sum(s.counts[n : n + 1]) for s in sources) for n in range(top)])
    parts = [NgramList.of(source) for source in sources]

    orders = [_blank(np.arange(len(vocabulary), dtype=np.int32).reshape(-1, 1))]
    places = [[id_map] for id_map in id_maps]  # Per part and order, its rows in the union
    for order in range(2, top + 1):
        having = [index for index, part in enumerate(parts) if len(part.orders) >= order]
        words = np.concatenate([id_maps[i][parts[i].orders[order - 1].words] for i in having])
        index = KeyIndex(keys_of(words))
        rows = (np.cumsum(index.is_first(), dtype=np.int32) - 1)[index.first_rows]
        cuts = np.cumsum([parts[i].counts[order - 1] for i in having])
        for i, own in zip(having, np.split(rows, cuts[:-1]), strict=True):
            places[i].append(own)
        orders.append(_blank(words[index.is_first()]))
    mixed = NgramList(vocabulary, orders)

    sums = [np.zeros(count) for count in mixed.counts]
    for number, (part, place) in enumerate(zip(parts, places, strict=True)):
        runtime.checkpoint(number / len(parts))
        for total, log10_probs in zip(sums, _scores(part, place, mixed), strict=True):
            total += shares[number] * linear(log10_probs)
    sums[0][BOS] = 0
    sums[0] /= sums[0].sum()
    sums[0][BOS] = 1
    for ngrams, total in zip(orders, sums, strict=True):
        ngrams.log10_probs[:] = np.log10(np.clip(total, _LEAST_PROB, 1))
    return LinkedNgrams.of(mixed, Arena())


def _blank(words: NDArray[np.int32]) -> Ngrams:
    return Ngrams(words, *np.zeros((2, len(words)), np.float32))


def _scores(
    part: NgramList, places: list[NDArray[np.int32]], union: NgramList
) -> list[NDArray[np.float32]]:
    """Per order, the part's log10 probability of each n-gram of the union."""
    unknown_share = np.float32(np.log10(len(union.vocabulary) - len(part.vocabulary) + 1))
    found = [np.full(len(union.vocabulary), part.orders[0].log10_probs[UNK] - unknown_share)]
    for level in range(len(union.orders)):
        if level:
            backoffs = np.zeros_like(found[-1])
            if level < len(places):
                backoffs[places[level - 1]] = part.orders[level - 1].log10_backoffs
            contexts, suffixes = union.links[level - 1]
            found.append(backoffs[contexts] + found[-1][suffixes])
        if level < len(places):
            words, log10_probs, _ = part.orders[level]
            found[level][places[level]] = log10_probs - unknown_share * (words[:, -1] == UNK)
    return found
