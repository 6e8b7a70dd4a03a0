"""The files of a compact model.

A single backoff model is one file, with its tables and their codebooks. A layered model's own file
has only its vocabulary and the description of its layers. Their shards lie in a folder beside it,
or inside it if the model was saved as one file.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.arrayfile import ArrayFile, Arrays, Format
from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.compact.columns import BASE, MASK
from topoglot.lm.compact.index import (
    FIRST_TABLE,
    LAYER_FIELDS,
    NO_TABLE,
    ORDER_STEP,
    SHARD_STEP,
    Layer,
    make_index,
)
from topoglot.lm.compact.tables import ENTRIES, FIRST, SECOND, Table, describe_table
from topoglot.lm.filetypes import shard_file
from topoglot.lm.layout import MAX_COMPONENTS
from topoglot.lm.settings import MAX_ORDER
from topoglot.lm.table import LAYERS, ORDER, VECTORS, Scorer, make_layered_header
from topoglot.text.vocabulary import Vocabulary

SHARD_FORMAT = Format("shard of a language model", 1)


def table_arrays(tables: Sequence[Table]) -> tuple[Arrays, dict[str, Any]]:
    """Return the arrays and the metadata that store some tables in one file."""
    arrays: Arrays = {}
    for number, table in enumerate(tables):
        arrays |= arrayfile.nested(str(number), table.arrays)
    return arrays, {"tables": [table.meta for table in tables]}


def vocabulary_arrays(vocabulary: Vocabulary) -> Arrays:
    """Return a vocabulary in its smallest form, without offsets or a hash table."""
    lengths = np.diff(vocabulary.offsets)
    return {"words": vocabulary.data, "lengths": lengths.astype(np.min_scalar_type(lengths.max()))}


def read_vocabulary(arrays: Arrays) -> Vocabulary:
    return Vocabulary.from_arrays(
        {"data": arrays["words"], "offsets": offsets_of(arrays["lengths"])}
    )


def describe_coded_table(table: Table) -> list[int]:
    """Describe a backoff model's table, whose values are rows of the array `codebook`."""
    codebook = table.arrays["codebook"]
    arrayfile.require_array(codebook, np.float32, (None, 2))
    fields = describe_table(*table, codebook.ctypes.data)
    for column in (FIRST, SECOND):
        arrayfile.require(0 <= fields[column + BASE] < len(codebook) - fields[column + MASK])
    return fields


def backoff_index(tables: Sequence[Table], n_words: int) -> NDArray[np.uint8]:
    """Return the index of a backoff model that has these tables, from the unigrams up."""
    described = [row for table in tables for row in (describe_coded_table(table), NO_TABLE)]
    arrayfile.require(described[0][ENTRIES] == n_words)
    return make_index([Layer(np.zeros(n_words, np.uint8), described, 1)], list(tables))


class CompactStorage:
    """A compact model's mapped files. Make it inside `arrayfile.checking`.

    Attributes:
        layers: The description of each layer. A single backoff model has none.
        component_counts: For each component, its n-grams of each order in all the layers.
        mapped: The arrays of all the tables.
    """

    def __init__(self, stored: ArrayFile, path: Path | None) -> None:
        self.vocabulary = read_vocabulary(stored.arrays)
        self.order, self.layers = len(stored.meta["counts"]), stored.meta["layers"]
        self.component_counts = stored.meta["component_counts"]
        self.mapped: list[NDArray[Any]] = []
        self._stored, self._path = stored, path or Path()
        self._shard_files: dict[str, ArrayFile] = {}
        arrayfile.require(1 <= self.order <= MAX_ORDER)
        if self.layers:
            self._open_layers(stored)
        else:
            tables = self._tables(stored, self.order)
            self.index = backoff_index(tables, len(self.vocabulary))
            arrayfile.require(self.component_counts == [])
        self.size_bytes = sum(array.nbytes for array in self.mapped)

    def scorer(self, weights: NDArray[np.float64]) -> Scorer:
        if self.layers:
            header = make_layered_header(self.order, self._roots, self.components, weights)
        else:
            header = np.zeros(VECTORS, np.int64)
            header[[ORDER, LAYERS]] = self.order, 1
        return Scorer(self.index, header)

    def bigram_tables(self, layer: int) -> NDArray[np.int64]:
        """Return the position of the table of bigrams in the shard of each word of a layer."""
        fields = self.index.view(np.int64)[LAYER_FIELDS * layer :]
        shards = self._stored.arrays[f"shards.{layer}"] if self.layers else np.zeros(1, np.uint8)
        return fields[FIRST_TABLE] + ORDER_STEP + fields[SHARD_STEP] * shards.astype(np.int64)

    def as_one_file(self) -> ArrayFile:
        """Return the model with its shards inside."""
        arrays, inside = dict(self._stored.arrays), {}
        for name, part in self._shard_files.items():
            arrays |= arrayfile.nested(name, part.arrays)
            inside[name] = part.meta
        return self._stored._replace(arrays=arrays, meta=self._stored.meta | {"inside": inside})

    def _open_shard(self, name: str) -> ArrayFile:
        if meta := self._stored.meta.get("inside", {}).get(name):
            return self._stored._replace(
                arrays=arrayfile.section(name, self._stored.arrays), meta=meta
            )
        if not (self._path.parent / name).is_file():
            cause = f"this model has many files, and {name} is not beside it"
            raise InputError(cause, "give the whole folder of its atlas", self._path)
        return arrayfile.load(self._path.parent / name, SHARD_FORMAT, shared=True)

    def _tables(self, stored: ArrayFile, count: int) -> list[Table]:
        arrayfile.require(len(stored.meta["tables"]) == count)
        self.mapped += stored.arrays.values()
        return [
            Table(arrayfile.section(str(number), stored.arrays), meta)
            for number, meta in enumerate(stored.meta["tables"])
        ]

    def _open_layers(self, stored: ArrayFile) -> None:
        names, layers = stored.meta["components"], []
        arrayfile.require(len(self.component_counts) == len(names) <= MAX_COMPONENTS)
        positions = {name: at for at, name in enumerate(names)}
        self.components = np.full((len(self.layers), MAX_COMPONENTS), -1)
        roots = np.zeros((2, len(names) + 2))  # The last column is for components that are gone.
        for number, layer in enumerate(self.layers):
            own = [positions.get(name, -1) for name in layer["components"]]
            self.components[number, : len(own)] = own
            shards, tables = stored.arrays[f"shards.{number}"], []
            arrayfile.require_array(shards, np.uint8, (layer["words"],), below=layer["shards"])
            arrayfile.require(0 < len(shards) <= len(self.vocabulary))
            for shard in range(layer["shards"]):
                name = shard_file(number, shard)
                part = self._shard_files[name] = self._open_shard(name)
                tables += [describe_table(*t) for t in self._tables(part, 2 * self.order - 1)]
                tables.append(NO_TABLE)  # The longest n-grams are no contexts.
                roots[:, [*own, len(names)]] += part.arrays["roots"]
            layers.append(Layer(shards, tables, layer["shards"]))
        self.index = make_index(layers, self.mapped)
        freed, totals = np.where(roots[1] > 0, roots, 1)[:, :-1]
        freed[-1] /= len(self.vocabulary) - 1  # `<s>` is never predicted.
        self._roots = np.stack([freed / totals, totals]).astype(np.float32)
