"""A stored language model, mapped into memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import arrayfile, lm, runtime
from topoglot.errors import InputError
from topoglot.kernels.pages import populate
from topoglot.lm import layout
from topoglot.lm.batch import WINDOW, score_text
from topoglot.lm.evaluation import Scores
from topoglot.lm.filetypes import is_arpa_name
from topoglot.lm.hashed import HashedStorage
from topoglot.lm.marked import MarkedText
from topoglot.lm.preparation.markers import unwrapped_lines
from topoglot.lm.preparation.tokenizer import tokenizer_from_json
from topoglot.lm.table import WIDTH, Scorer
from topoglot.text.corpus import Corpus
from topoglot.text.documents.given import texts_of
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import BOS, EOS, UNK

if TYPE_CHECKING:  # Each kind of model imports its own kernels, which shortens a command's start.
    from topoglot.lm.compact.storage import CompactStorage

_BLOCK_TOKENS = 1 << 16
_BYTES_PER_QUERY = 1 << 13  # With more queries than this rate, mapping all pages beats faulting.


def normalised_weights(weights: ArrayLike, count: int) -> NDArray[np.float64]:
    """Check that there are `count` weights, none negative, and scale them to sum to one."""
    shares = np.asarray(weights, np.float64)
    if shares.shape != (count,) or not (shares.min() >= 0 < shares.sum() < np.inf):
        raise InputError(
            f"these are not weights for {count} models: {shares.tolist()}",
            "give each a weight of 0 or more; an atlas has its clusters, then the total model",
        )
    return shares / shares.sum()


def _open_storage(
    stored: arrayfile.ArrayFile, path: Path | None
) -> "CompactStorage | HashedStorage":
    if "layers" not in stored.meta:
        return HashedStorage(stored)
    from topoglot.lm.compact.storage import CompactStorage

    return CompactStorage(stored, path)


class LanguageModel:
    """A backoff n-gram model with its vocabulary and tokenizer.

    An atlas's model also holds one component per cluster. Given `weights` (one per cluster, then
    the total model's), methods use their linear mixture; without, they use the total model.

    Per-token results cover each sentence's words and then its `</s>`. A corpus may be in any
    vocabulary.
    """

    def __init__(self, stored: arrayfile.ArrayFile, path: Path | None = None) -> None:
        self.path, self._n_queries = path, 0
        self.storage = _open_storage(stored, path)
        self.vocabulary = self.storage.vocabulary
        described = stored.meta["tokenizer"]  # Another program's ARPA file comes without one.
        self.stated_tokenizer = None if described is None else tokenizer_from_json(described)
        self.tokenizer = self.stated_tokenizer or Tokenizer.whitespace()
        self.counts: list[int] = stored.meta["counts"]
        arrayfile.require(self.counts[0] == len(self.vocabulary) and sum(self.counts) > 0)
        self._total = self.storage.scorer(np.append(np.zeros(self.n_components - 1), 1))
        layers = stored.meta.get("layers")
        # An atlas's compact models are pruned, so this says better how much text they have seen.
        self.unpruned_ngrams: int = self.counts[0] + sum(
            [layer["distinct"] for layer in layers] if layers else self.counts[1:]
        )

    @classmethod
    def load(cls, path: str | Path) -> "LanguageModel":
        """Map the query-format file at `path` and return its model. `lm.load` also reads ARPA."""
        stored = arrayfile.load(Path(path), layout.FORMAT, shared=True)
        with arrayfile.checking(Path(path), layout.FORMAT):
            return cls(stored, Path(path))

    def save(self, path: str | Path) -> None:
        """Write the model to `path`: as ARPA if the name ends in `.arpa` or `.arpa.gz`, and
        otherwise as one file in the query format, which is compact if this model is.
        """
        if is_arpa_name(Path(path)):
            lm.write_ngrams(Path(path), lm.ngrams_of(self), self.stated_tokenizer)
        else:
            arrays, meta, _ = self.storage.as_one_file()
            arrayfile.save(Path(path), layout.FORMAT, arrays, meta)

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.counts)

    @property
    def state_width(self) -> int:
        """The number of uint64 cells in a state of `topoglot.lm.stepping`."""
        return self.order + 1

    @property
    def n_components(self) -> int:
        """The number of clusters plus one for the total model, so 1 for a plain model."""
        return len(self.storage.component_counts) + 1

    @property
    def component_counts(self) -> list[list[int]]:
        """The n-grams per order of each cluster, then of the total model. All share the words."""
        return [*self.storage.component_counts, self.counts]

    def scorer(self, weights: ArrayLike | None = None) -> Scorer:
        """Return the model, or its mixture with `weights`, in the form that kernels take."""
        if weights is None:
            return self._total
        return self.storage.scorer(normalised_weights(weights, self.n_components))

    def expect_queries(self, count: int) -> None:
        """Map all pages at once when the queries so far, with these, make that the faster way."""
        before, self._n_queries = self._n_queries, self._n_queries + count
        size = self.storage.size_bytes
        if (
            before <= size // _BYTES_PER_QUERY < self._n_queries
            and size < runtime.current().memory_bytes
        ):
            for array in self.storage.mapped:
                populate(array)

    def score(self, sentences: Iterable[str]) -> NDArray[np.float64]:
        """Score whole sentences.

        Args:
            sentences: Lines of text, which the model's tokenizer cuts into tokens.

        Returns:
            The log10 probability of each line, its `</s>` included.
        """
        return self.score_tokens(sentences).sentence_log10_probs()

    def perplexity(self, sentences: Iterable[str]) -> float:
        """Measure how well the model predicts a text.

        Args:
            sentences: Lines of text, which the model's tokenizer cuts into tokens.

        Returns:
            The perplexity per token, counting unknown words and each `</s>`.
        """
        return self.score_tokens(sentences).totals().perplexity

    def score_tokens(self, sentences: Iterable[str]) -> Scores:
        """Score every token of a text.

        Args:
            sentences: Lines of text, which the model's tokenizer cuts into tokens.

        Returns:
            Each token's log10 probability, the length of its n-gram, and whether it is unknown.
        """
        return self.score_corpus(self.tokenizer.encode(unwrapped_lines(texts_of(sentences))))

    def score_corpus(self, corpus: Corpus) -> Scores:
        """Return what `score_tokens` does, for a `corpus` that is already tokenised."""
        corpus = self._recoded(corpus)
        offsets = corpus.sentence_offsets + np.arange(corpus.n_sentences + 1)
        unknown = np.flatnonzero(corpus.tokens == UNK)
        is_oov = np.zeros(offsets[-1], np.bool_)
        is_oov[unknown + np.searchsorted(corpus.sentence_offsets[1:], unknown, "right")] = True
        return Scores(*self.token_matches(corpus), is_oov, offsets)

    def next_log10_probs(
        self, contexts: Iterable[str] | Corpus, weights: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Predict the next word.

        Args:
            contexts: Beginnings of sentences, as lines of text or as a corpus.
            weights: One for each cluster and then one for the total model. They are scaled to sum
                to one. Without them the total model is used.

        Returns:
            Log10 probabilities, with a row for each context and a column for each word id.
        """
        from topoglot.lm.prediction import next_log10_probs

        corpus = contexts if isinstance(contexts, Corpus) else self.tokenizer.encode(contexts)
        return next_log10_probs(self.scorer(weights), self._recoded(corpus), self.state_width)

    def token_ids(self, corpus: Corpus) -> NDArray[np.int32]:
        """Return the model's id for each scored token of `corpus`; 0 is the unknown word."""
        corpus = self._recoded(corpus)
        return np.insert(corpus.tokens, corpus.sentence_offsets[1:], EOS)

    def token_log10_probs(
        self, corpus: Corpus, weights: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Score every token under the model or a mixture of its components.

        Args:
            corpus: Tokenised text in any vocabulary.
            weights: One for each cluster and then one for the total model. They are scaled to sum
                to one. Without them the total model is used.

        Returns:
            The log10 probability of each word and each `</s>`.
        """
        return self._score(self.scorer(weights), corpus)[0]

    def token_matches(self, corpus: Corpus) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Return each token's log10 probability, and the length of its longest known n-gram."""
        return self._score(self._total, corpus)[:2]

    def component_probs(self, corpus: Corpus) -> NDArray[np.float32]:
        """Score every token under every component.

        Args:
            corpus: Tokenised text in any vocabulary.

        Returns:
            Linear probabilities, with a row for each token. There is a column for each cluster and
                a last one for the total model.
        """
        if self.n_components == 1:
            return 10 ** self.token_log10_probs(corpus)[:, None]
        return self._score(self.scorer(np.ones(self.n_components)), corpus, matrix=True)[2]

    def _score(
        self, scorer: Scorer, corpus: Corpus, matrix: bool = False
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.float32]]:
        """Return the tokens' log10 probabilities, their n-grams' lengths, and the `matrix`.

        The matrix has each token's probability under each component, and is empty unless asked
        for. The lengths are not filled in for a mixture of an exact model.
        """
        size = len(corpus.tokens) + corpus.n_sentences
        log10_probs, lengths = np.empty(size, np.float32), np.empty(size, np.uint8)
        probs = np.empty((size if matrix else 0, self.n_components), np.float32)
        self.expect_queries(len(corpus.tokens))
        marked = MarkedText(self._recoded(corpus), _BLOCK_TOKENS)

        def score_block(block: int) -> None:
            text, rows = marked.block(block), marked.predicted(block)
            if not isinstance(self.storage, HashedStorage):
                from topoglot.lm.running_text import score_running_text

                out = log10_probs[rows], lengths[rows], probs[rows]
                score_running_text(scorer, text, text == BOS, text != BOS, *out)
            elif scorer.header[WIDTH]:
                from topoglot.lm.components import score_text_mixed

                slots = np.zeros(self.order + 1, np.int64)
                score_text_mixed(scorer, text, slots, log10_probs[rows], probs[rows])
            else:
                scratch = np.zeros((6, WINDOW + 1), np.uint64)
                score_text(scorer, text, log10_probs[rows], lengths[rows], scratch)

        runtime.parallel_map(score_block, range(len(marked)))
        return log10_probs, lengths, probs

    def _recoded(self, corpus: Corpus) -> Corpus:
        return corpus if corpus.vocabulary is self.vocabulary else corpus.recoded(self.vocabulary)
