"""The Python interface of KenLM's `kenlm` module, over ARPA files and topoglot's models.

>>> from topoglot.lm import kenlm
>>> kenlm.Model("text.arpa").score("this is a sentence .")  # doctest: +SKIP

As in KenLM, text is split at ASCII whitespace and not tokenised further, and `<s>`, `</s>` and
`<unk>` are the markers themselves. The names follow KenLM's.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache, partial, total_ordering
from pathlib import Path
from typing import Any, NamedTuple

from topoglot.errors import InputError
from topoglot.lm.formats import load
from topoglot.lm.single import ID_BYTES, SingleScorer
from topoglot.text.vocabulary import UNK

_UNKNOWN = UNK.to_bytes(ID_BYTES, "little")
_REMEMBERED_WORDS = 1 << 16


class LoadMethod(IntEnum):
    """KenLM's ways of loading a binary file."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    """When KenLM says that a binary file would load faster."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """KenLM's options for loading. They are accepted and have no effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    """A word's log10 probability, the length of its n-gram, and whether the word is unknown."""

    log_prob: float
    ngram_length: int
    oov: bool


@total_ordering
class State:
    """The last words that still matter to a model. Equal states score all that follows alike."""

    __slots__ = ("_context",)

    def __init__(self) -> None:
        self._context = b""

    def __eq__(self, other: object) -> bool:
        return self._context == other._context if isinstance(other, State) else NotImplemented

    def __lt__(self, other: "State") -> bool:
        return self._context < other._context

    def __hash__(self) -> int:
        return hash(self._context)


def _utf8(text: str | bytes) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, bytes):
        return text
    raise TypeError(f"expected str or bytes, not {type(text).__name__}")


def _packed_id(scorer: SingleScorer, word: str | bytes) -> bytes:
    return int(scorer.word_id(_utf8(word))).to_bytes(ID_BYTES, "little")


class Model:
    """An n-gram model. Threads may share it, and it is pickled as its path.

    Args:
        path: An ARPA file, a model in topoglot's format, or an atlas for its total model.
        config: KenLM's options, which have no effect.

    Attributes:
        path: The absolute path, as bytes.
        order: The length of the longest n-grams.

    Raises:
        OSError: If the file cannot be read as a model.
    """

    def __init__(self, path: str | bytes | os.PathLike[str], config: Config | None = None) -> None:
        self._file = Path(os.fsdecode(path)).absolute()
        self.path = bytes(self._file)
        try:
            self._model = load(self._file)
        except InputError as error:
            raise OSError(f"Cannot read model: {error}") from error
        self.order = self._model.order
        self._scorer = SingleScorer(self._model.scorer(), self._model.vocabulary)
        self._id = lru_cache(_REMEMBERED_WORDS)(partial(_packed_id, self._scorer))

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Score a sentence.

        Args:
            sentence: Tokens with whitespace between them, without `<s>` and `</s>`.
            bos: Whether `<s>` is the first word's context.
            eos: Whether `</s>` is scored after the last word.

        Returns:
            The log10 probability.
        """
        return self._scorer.total(_utf8(sentence), bos, eos)

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Score each token of a sentence. The arguments are those of `score`.

        Returns:
            Each token's log10 probability, the length of its n-gram, and whether it is unknown.
        """
        return iter(self._scorer.tokens(_utf8(sentence), bos, eos))

    def perplexity(self, sentence: str | bytes) -> float:
        """Return the perplexity of `sentence` per token, counting `</s>`."""
        text = _utf8(sentence)
        return 10.0 ** (-self._scorer.total(text, True, True) / (len(text.split()) + 1))

    def BeginSentenceWrite(self, state: State) -> None:
        """Make `state` that at the start of a sentence."""
        state._context = self._id("<s>")

    def NullContextWrite(self, state: State) -> None:
        """Make `state` the one that knows no earlier word."""
        state._context = b""

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """Score one word.

        Args:
            in_state: The state before the word.
            word: A token, or `</s>`.
            out_state: Is changed to the state after the word.

        Returns:
            The log10 probability.
        """
        ngram = in_state._context + self._id(word)
        log10_prob, _, kept = self._scorer.score_last(ngram)
        out_state._context = ngram[-ID_BYTES * kept :] if kept else b""
        return log10_prob

    def BaseFullScore(
        self, in_state: State, word: str | bytes, out_state: State
    ) -> FullScoreReturn:
        """Do what `BaseScore` does, and return the n-gram's length and the word's status too."""
        id_ = self._id(word)
        ngram = in_state._context + id_
        log10_prob, length, kept = self._scorer.score_last(ngram)
        out_state._context = ngram[-ID_BYTES * kept :] if kept else b""
        return FullScoreReturn(log10_prob, length, id_ == _UNKNOWN)

    def __contains__(self, word: str | bytes) -> bool:
        return self._id(word) != _UNKNOWN

    def __repr__(self) -> str:
        return f"<Model from {os.fsencode(self._file.name)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)


LanguageModel = Model  # KenLM's older name
