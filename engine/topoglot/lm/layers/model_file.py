"""A layered model's own file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from topoglot import arrayfile
from topoglot.lm import layout
from topoglot.lm.compact.storage import read_vocabulary, vocabulary_arrays
from topoglot.lm.layers.description import Layer
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary


class Layers(NamedTuple):
    """The layers of a model, from the oldest on, with the shard of each word in each."""

    vocabulary: Vocabulary
    layers: list[Layer]
    shards: list[NDArray[np.uint8]]

    @classmethod
    def none(cls) -> "Layers":
        return cls(Vocabulary.from_words([]), [], [])

    @classmethod
    def load(cls, path: Path) -> "Layers":
        stored = arrayfile.load(path, layout.FORMAT)
        with arrayfile.checking(path, layout.FORMAT):
            layers = TypeAdapter(list[Layer]).validate_python(stored.meta["layers"])
            shards = [stored.arrays[f"shards.{number}"] for number in range(len(layers))]
            vocabulary = read_vocabulary(stored.arrays)
            arrayfile.require(all(layer.words <= len(vocabulary) for layer in layers))
            return cls(vocabulary, layers, shards)

    def first(self, count: int) -> "Layers":
        """Return the first layers, without the words that only later ones know."""
        words = self.vocabulary.take(np.arange(self.layers[count - 1].words, dtype=np.int32))
        return Layers(words, self.layers[:count], self.shards[:count])

    def save(self, path: Path, components: Sequence[str], tokenizer: Tokenizer) -> dict[str, Any]:
        """Write the file of a mixture that has these components. Returns its metadata."""
        rows = {name: row for row, name in enumerate([*components, None])}
        counts = np.zeros((len(rows), len(self.layers[0].thresholds)), np.int64)
        for layer in self.layers:
            for name, own in zip([*layer.components, None], layer.counts, strict=True):
                if name in rows:
                    counts[rows[name]] += own
        counts[:, 0] = len(self.vocabulary)
        meta = {
            "tokenizer": tokenizer.to_json(),
            "counts": counts[-1].tolist(),
            "component_counts": counts[:-1].tolist(),
            "components": list(components),
            "layers": [asdict(layer) for layer in self.layers],
        }
        shards = {f"shards.{number}": own for number, own in enumerate(self.shards)}
        arrayfile.save(path, layout.FORMAT, vocabulary_arrays(self.vocabulary) | shards, meta)
        return meta
