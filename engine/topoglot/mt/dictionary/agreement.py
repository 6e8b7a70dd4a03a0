"""How well each translation option, of whichever table, agrees with a dictionary."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.dictionary.index import Dictionary, Side
from topoglot.kernels.ragged import offsets_of, owners_of, positions_of
from topoglot.mt.decoder.options import PASSED_THROUGH, Options
from topoglot.mt.unknown.cognates import openings
from topoglot.text.corpus import Corpus
from topoglot.text.lemmas import lemmas_of, stop_words_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_RELATED = 0.03  # Two words are related if the sets of articles that mention them have this cosine.


class Agreement(NamedTuple):
    """The columns of `DICTIONARY_FIT`. Stop words do not count."""

    unsupported: float  # -1 per listed target word that is related to none of the source words
    alike: float  # 1 per target word that begins like a source word which it may translate
    obscure: float  # In a proposal, -1 / sqrt(1 + the articles that mention it) per target word


class _Words(NamedTuple):
    """For each word of a vocabulary."""

    is_content: NDArray[np.bool_]
    articles: "csr_array"  # A row each: those that mention it
    openings: NDArray[np.bytes_]

    @classmethod
    def of(cls, text: Corpus, side: Side, language: str, n_articles: int) -> "_Words":
        from scipy.sparse import csr_array

        stop_words, words = stop_words_of(language), text.vocabulary.words()
        is_content = text.counts() > 0
        is_content[is_content] = [
            words[id_].isalpha() and words[id_].lower() not in stop_words
            for id_ in np.flatnonzero(is_content).tolist()
        ]
        content = [words[id_] for id_ in np.flatnonzero(is_content).tolist()]
        found = side.articles(lemmas_of(content, language))
        sizes, starts = np.zeros(len(words), np.int64), np.zeros(len(words), "S4")
        sizes[is_content], starts[is_content] = list(map(len, found)), openings(content)
        articles = np.concatenate([np.zeros(0, np.int32), *found]).clip(0, n_articles - 1)
        parts = np.ones(len(articles), np.float32), articles, offsets_of(sizes)
        return cls(is_content, csr_array(parts, shape=(len(words), n_articles)), starts)

    @property
    def mentions(self) -> NDArray[np.integer]:
        return np.diff(self.articles.indptr)


def agreement(
    dictionary: Dictionary, options: Options, proposed: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A row of `Agreement` per option. The `proposed` ones are the dictionary's own."""
    languages, n_articles = dictionary.languages, max(dictionary.n_articles, 1)
    source = _Words.of(options.source, dictionary.source, languages[0], n_articles)
    target = _Words.of(options.targets, dictionary.target, languages[1], n_articles)
    owners = owners_of(np.diff(options.targets.sentence_offsets))
    judged = target.is_content[options.targets.tokens] & (options.table != PASSED_THROUGH)[owners]
    owners, words = owners[judged], options.targets.tokens[judged]

    token, sources = _source_words(options, owners)
    token, sources = token[source.is_content[sources]], sources[source.is_content[sources]]
    targets = words[token]
    shared = (source.articles @ target.articles.T).tocsr()
    shared.sort_indices()
    shared = shared[sources, targets] if len(token) else np.zeros(0)
    related = shared > _RELATED * np.sqrt(1.0 * source.mentions[sources] * target.mentions[targets])
    alike = (source.openings[sources] == target.openings[targets]) & (target.openings != b"")[
        targets
    ]
    alike &= (shared > 0) | proposed[owners[token]]

    def with_any(pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.bincount(token[pairs], minlength=len(words)) > 0

    # A word that the dictionary lacks might mean anything, so it supports every translation.
    excused = with_any(related | alike | (source.mentions[sources] == 0))
    columns = (
        -1.0 * (~excused & (target.mentions[words] > 0)),
        1.0 * with_any(alike),
        -1.0 * proposed[owners] / np.sqrt(1 + target.mentions[words]),
    )
    return np.column_stack([np.bincount(owners, column, len(options)) for column in columns])


def _source_words(
    options: Options, chosen: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Each word of the `chosen` options' source phrases: its place in `chosen`, and its id."""
    places = np.zeros((len(options.phrase_offsets) - 1, 2), np.int64)
    places[options.spans[:, 2]] = options.spans[:, :2]
    starts, lengths = places.repeat(np.diff(options.phrase_offsets), axis=0)[chosen].T
    words = options.source.tokens[positions_of(starts, lengths)]
    return owners_of(lengths), words
