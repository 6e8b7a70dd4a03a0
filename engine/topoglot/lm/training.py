"""Estimating models in this process."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.lm.estimation.pipeline import estimate_all
from topoglot.lm.formats import as_model
from topoglot.lm.model import LanguageModel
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
    """Estimate a modified Kneser-Ney model from lines of text, lists of words or a corpus.

    Lines go through `tokenizer`, which the model keeps; lists of words are taken as they are,
    except that `<s>`, `</s>` and `<unk>` become ordinary words.
    `vocabulary` is the words to know, or how many of the most frequent; others count as `<unk>`.
    Working files go to the temporary folder (`TMPDIR`).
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
    """One model of all the text that also holds a component for each cluster."""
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
        return tokenizer.encode(lines), tokenizer
    if lines:
        raise InputError("some sentences are strings and some are lists", "give only one kind")
    escaped = ([ESCAPED_MARKERS.get(word, word) for word in words] for words in items)
    return Corpus.from_sentences(escaped), tokenizer or Tokenizer.whitespace()


def _train(corpora: list[Corpus], settings: LmSettings, tokenizer: Tokenizer) -> LanguageModel:
    with tempfile.TemporaryDirectory(prefix="topoglot-lm-") as root:
        total, *components = estimate_all(corpora, settings, Path(root))
        return as_model(total, tokenizer, Path(root), components)
