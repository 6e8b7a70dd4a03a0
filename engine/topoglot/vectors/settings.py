"""Settings of document vectors. Importing this loads neither NumPy nor Numba."""

from dataclasses import dataclass
from typing import Literal

from topoglot.errors import InputError
from topoglot.options import check_choice, check_range

Metric = Literal["euclidean", "cosine"]
Weighting = Literal["log-tf-idf", "tf-idf", "counts", "root-counts", "presence"]

MAX_NGRAM = 7


@dataclass(frozen=True, kw_only=True)
class VectorSettings:
    """Which terms become features, and their weights.

    A term is kept if it occurs in at least `min_documents` documents and at most the share
    `max_share` of them; of those, the `max_terms` that occur in most. `terms` fixes the features
    instead. Stop words, and with `words_only` all tokens without a letter, are removed before
    n-grams are formed. With `normalize`, each vector has length one.
    """

    ngrams: int = 1
    weighting: Weighting = "log-tf-idf"
    min_documents: int = 2
    max_share: float = 1.0
    max_terms: int | None = None
    stop_words: tuple[str, ...] = ()
    words_only: bool = True
    terms: tuple[str, ...] | None = None
    normalize: bool = True

    def __post_init__(self) -> None:
        check_choice("weighting", self.weighting, Weighting)
        check_range("the longest n-gram", self.ngrams, 1, MAX_NGRAM)
        check_range("the least number of documents per term", self.min_documents, 1, 1e9)
        check_range("the largest share of documents per term", self.max_share, 1e-9, 1)
        if self.max_terms is not None:
            check_range("the number of terms", self.max_terms, 1, 1e9)
        for flag in ("words_only", "normalize"):  # Kernels take these, and files may be damaged.
            object.__setattr__(self, flag, bool(getattr(self, flag)))
        object.__setattr__(self, "stop_words", tuple(self.stop_words))
        if self.terms is not None:
            terms = tuple(dict.fromkeys(" ".join(term.split()) for term in self.terms))
            longest = max((len(term.split()) for term in terms), default=0)
            if not terms or "" in terms:
                raise InputError("the list of terms or one of its terms is empty", "give words")
            check_range("the number of words in the longest term", longest, 1, MAX_NGRAM)
            object.__setattr__(self, "terms", terms)
            object.__setattr__(self, "ngrams", longest)
