"""Tokenised sentence pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.errors import InputError
from topoglot.mt.parallel.settings import PairFilterSettings, describe_skipped
from topoglot.text.corpus import Corpus
from topoglot.text.spelling import lowercased

SOURCE_FILE = "source.corpus"
TARGET_FILE = "target.corpus"


@dataclass(frozen=True, eq=False)
class Bitext:
    source: Corpus
    target: Corpus

    def __post_init__(self) -> None:
        if self.source.n_sentences != self.target.n_sentences:
            sizes = f"{self.source.n_sentences} and {self.target.n_sentences}"
            raise InputError(f"the two sides have {sizes} sentences", "give them in pairs")

    def __len__(self) -> int:
        return self.source.n_sentences

    @classmethod
    def concatenate(cls, parts: Sequence["Bitext"]) -> "Bitext":
        return cls(
            Corpus.concatenate([part.source for part in parts]).as_one_document(),
            Corpus.concatenate([part.target for part in parts]).as_one_document(),
        )

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The tokens of each sentence, as a source row and a target row."""
        return np.stack([np.diff(side.sentence_offsets) for side in (self.source, self.target)])

    def take(self, pairs: ArrayLike) -> "Bitext":
        """The given pairs (positions or a mask), over the same vocabularies."""
        return Bitext(self.source.take_sentences(pairs), self.target.take_sentences(pairs))

    def lowercased(self) -> "Bitext":
        sides = (self.source, self.target)
        return Bitext(*(side.recoded(*lowercased(side.vocabulary)) for side in sides))

    def lines(self) -> tuple[Iterator[str], Iterator[str]]:
        """Each side's sentences, as tokens with spaces between them."""

        def spell(side: Corpus) -> Iterator[str]:
            words = side.vocabulary.words()
            for index in range(side.n_sentences):
                yield " ".join([words[word] for word in side.sentence(index).tolist()])

        return spell(self.source), spell(self.target)

    def screen(self, settings: PairFilterSettings) -> tuple[NDArray[np.bool_], dict[str, int]]:
        """Which pairs are fit for training, and how many are not, by their first fault."""
        shorter, longer = np.sort(self.lengths, axis=0)
        faults = {
            "empty": shorter == 0,
            "too_long": longer > settings.max_length,
            "lopsided": longer / np.maximum(shorter, 1) > settings.max_ratio,
        }
        fit, skipped = np.ones(len(self), np.bool_), {}
        for reason, faulty in faults.items():
            skipped[reason] = int((fit & faulty).sum())
            fit &= ~faulty
        return fit, skipped

    def save(self, folder: Path) -> None:
        self.source.save(folder / SOURCE_FILE)
        self.target.save(folder / TARGET_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Bitext":
        return cls(Corpus.load(folder / SOURCE_FILE), Corpus.load(folder / TARGET_FILE))


def require_pairs(
    fit: NDArray[np.bool_], skipped: dict[str, int], path: Path | None = None
) -> None:
    """Refuse a corpus in which `Bitext.screen` left nothing."""
    if not fit.any():
        fix = (
            "give one sentence a line, with spaces between words; see --max-length and --max-ratio"
        )
        raise InputError(f"no pair is fit for training: {describe_skipped(skipped)}", fix, path)
