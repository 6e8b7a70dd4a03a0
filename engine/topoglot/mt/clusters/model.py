"""What a system keeps about the clusters of its training text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK, Vocabulary

FORMAT = arrayfile.Format("clustering of parallel text", 1)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Mixture weights over these have an entry per cluster, and a last one for the whole text."""

    names: list[str]
    shares: NDArray[np.float32]  # (n_clusters,), of the source tokens
    vocabulary: Vocabulary  # Of the source side
    unigrams: NDArray[np.float32]  # (n_words, n_clusters + 1): p(word | cluster)

    def __len__(self) -> int:
        return len(self.names)

    def probabilities(self, source: Corpus) -> NDArray[np.float32]:
        """A row of `unigrams` for each known token of a text in the source language."""
        tokens = source.recoded(self.vocabulary).tokens
        return self.unigrams[tokens[tokens != UNK]]

    def save(self, path: Path) -> None:
        arrays = {"shares": self.shares, "unigrams": self.unigrams}
        arrays |= arrayfile.nested("vocabulary", self.vocabulary.to_arrays())
        arrayfile.save(path, FORMAT, arrays, {"names": self.names})

    @classmethod
    def load(cls, path: Path) -> "Clusters":
        arrays, meta, _ = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            vocabulary = Vocabulary.from_arrays(arrayfile.section("vocabulary", arrays))
            names, shares = [str(name) for name in meta["names"]], arrays["shares"]
            arrayfile.require_array(shares, np.float32, (len(names),))
            arrayfile.require(((shares > 0) & (shares <= 1)).all())
            shape = len(vocabulary), len(names) + 1
            arrayfile.require_array(arrays["unigrams"], np.float32, shape)
            return cls(names, shares, vocabulary, arrays["unigrams"])
