"""Estimating models in this process."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.lm.estimation.pipeline import estimate_all
from topoglot.lm.formats import as_model
from topoglot.lm.model import LanguageModel
from topoglot.lm.preparation.markers import unwrapped_lines, unwrapped_words
from topoglot.lm.preparation.vocabularies import most_frequent
from topoglot.lm.settings import LmSettings
from topoglot.text.corpus import Corpus
from topoglot.text.marks import ESCAPED_MARKERS
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary


def train(
    sentences: Corpus | Iterable[str] | Iterable[Sequence[str]],
    order: int = 5,
    *,
    prune: Sequence[int] = (),
    shards: int | None = None,
    tokenizer: Tokenizer | None = None,
    vocabulary: Iterable[str] | int | None = None,
) -> LanguageModel:
    """Estimate an interpolated modified Kneser-Ney model. Working files go to `TMPDIR`.

    Args:
        sentences: Lines of text, lists of words or a corpus. Lists of words are taken as they are,
            except that `<s>`, `</s>` and `<unk>` become ordinary words. A sentence that is
            wrapped in `<s>` and `</s>` loses them.
        order: The length of the longest n-grams.
        prune: For each order from 1 up, n-grams seen at most this often are dropped. The last value
            also serves the higher orders.
        shards: The number of parts in which n-grams are counted. It never changes the model.
        tokenizer: Cuts lines into tokens. The model keeps it for the text that it scores.
        vocabulary: The words to know, or how many of the most frequent. Others count as `<unk>`.

    Returns:
        A model in a temporary file. Call its `save` to keep it.
    """
    settings = LmSettings(order=order, prune=tuple(prune), shards=shards)
    corpus, tokenizer = _as_corpus(sentences, tokenizer)
    if isinstance(vocabulary, int):
        corpus = corpus.recoded(most_frequent(corpus, vocabulary))
    elif vocabulary is not None:
        corpus = corpus.recoded(Vocabulary.from_words(w for w in vocabulary if w != "<UNK>"))
    return _train([corpus], settings, tokenizer)


def train_mixture(
    clusters: Sequence[Corpus],
    order: int = 5,
    *,
    prune: Sequence[int] = (),
    tokenizer: Tokenizer | None = None,
) -> LanguageModel:
    """Estimate one model of all the text that also holds a component for each cluster.

    Args:
        clusters: The tokenised text of each cluster.
        order: The length of the longest n-grams.
        prune: For each order from 1 up, n-grams seen at most this often are dropped. The last value
            also serves the higher orders.
        tokenizer: The one that made the corpora. The model keeps it for the text that it scores.

    Returns:
        A model whose scoring methods take a weight for each cluster and then for the whole.
    """
    settings = LmSettings(order=order, prune=tuple(prune))
    settings.check_for_mixture()
    total = Corpus.concatenate(clusters)
    parts = [cluster.recoded(total.vocabulary) for cluster in clusters]
    return _train([total, *parts], settings, tokenizer or Tokenizer())


def _as_corpus(
    sentences: Corpus | Iterable[str] | Iterable[Sequence[str]], tokenizer: Tokenizer | None
) -> tuple[Corpus, Tokenizer]:
    if isinstance(sentences, Corpus):
        return sentences, tokenizer or Tokenizer()
    if isinstance(sentences, str | Path):
        raise InputError("expected sentences, not one string or path", "give a list of lines")
    items = list(sentences)
    lines = [item for item in items if isinstance(item, str)]
    if len(lines) == len(items):
        tokenizer = tokenizer or Tokenizer()
        return tokenizer.encode(unwrapped_lines(lines)), tokenizer
    if lines:
        raise InputError("some sentences are strings and some are lists", "give only one kind")
    escaped = (
        [ESCAPED_MARKERS.get(word, word) for word in words] for words in unwrapped_words(items)
    )
    return Corpus.from_sentences(escaped), tokenizer or Tokenizer.whitespace()


def _train(corpora: list[Corpus], settings: LmSettings, tokenizer: Tokenizer) -> LanguageModel:
    with tempfile.TemporaryDirectory(prefix="topoglot-lm-") as root:
        total, *components = estimate_all(corpora, settings, Path(root))
        return as_model(total, tokenizer, Path(root), components)
