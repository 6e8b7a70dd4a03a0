"""Reading an atlas. Each of its files is opened when it is first needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.documents import Entry, read_entries
from topoglot.atlas.fluency import spread_evenly
from topoglot.atlas.manifest import Manifest
from topoglot.errors import InputError
from topoglot.lm.model import LanguageModel
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from topoglot.atlas.fluency.model import FluencyModel
    from topoglot.cluster.labels import Labels
    from topoglot.cluster.partition import Partition
    from topoglot.som.training import Map
    from topoglot.vectors.vectorizer import Vectorizer


class Assignment(NamedTuple):
    """For each document, its nearest unit of the map and the id of that unit's cluster."""

    units: NDArray[np.int32]  # (documents,)
    clusters: NDArray[np.int32]  # (documents,), ids


class StoredAtlas:
    """The files of an atlas. `Atlas` adds the calls that build, update and use one."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.tokenizer, self.clusters = manifest.tokenizer, manifest.clusters
        self.cluster_ids = tuple(cluster.id for cluster in self.clusters)
        self.topics, self.components = manifest.topics, manifest.components

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open the atlas in the folder `path`, or raise `InputError` if there is none."""
        return cls(Path(path), Manifest.load(Path(path)))

    @cached_property
    def mixture(self) -> LanguageModel:
        """All the language models in one: a component for each of `components`, then the total."""
        if not self.components:
            fix = "add them with `topoglot build --from ATLAS --lms`"
            raise InputError("this atlas was built without language models", fix, self.path)
        model = LanguageModel.load(self.path / layout.MODEL)
        self._require(model.n_components == len(self.components) + 1)
        return model

    @property
    def vocabulary(self) -> Vocabulary:
        return self.mixture.vocabulary

    @cached_property
    def fluency(self) -> FluencyModel:
        """The model of fluency and perplexity. Earlier releases stored none, so it is fitted."""
        from topoglot.atlas.fluency.fitting import fit_fluency
        from topoglot.atlas.fluency.model import FluencyModel

        if (self.path / layout.FLUENCY).exists():
            return FluencyModel.load(self.path / layout.FLUENCY)
        folders = spread_evenly(self._part_folders())
        return fit_fluency((Corpus.load(f / layout.PART_TEXT) for f in folders), len(folders))

    def weights_of(self, cluster_id: int) -> NDArray[np.float64]:
        """The weights with which `mixture` is that cluster's model alone."""
        if cluster_id not in self.cluster_ids:
            fix = f"choose one of {', '.join(map(str, self.cluster_ids))}"
            raise InputError(f"this atlas has no cluster {cluster_id}", fix, self.path)
        return np.eye(len(self.components) + 1)[self.cluster_ids.index(cluster_id)]

    @cached_property
    def vectorizer(self) -> Vectorizer:
        from topoglot.vectors.vectorizer import Vectorizer

        return Vectorizer.load(self.path / layout.VECTORIZER)

    @cached_property
    def map(self) -> Map:
        from topoglot.som.training import Map

        map_ = Map.load(self.path / layout.MAP)
        self._require(map_.trained is not None and len(map_.units) == sum(self.manifest.parts))
        return map_

    @cached_property
    def partition(self) -> Partition:
        from topoglot.cluster.partition import Partition

        partition = Partition.load(self.path / layout.PARTITION)
        self._require(len(partition.documents) == sum(self.manifest.parts))
        for ids in (partition.units, partition.documents):
            self._require(np.isin(ids, self.cluster_ids).all())
        self._require(len(partition.units) == len(self.map.grid))
        return partition

    @cached_property
    def labels(self) -> Labels:
        """The domain and topic of each of the atlas's own documents, in the order of `entries`."""
        from topoglot.cluster.labels import Labels

        domains = self.partition.documents
        return Labels(domains, domains, np.zeros(len(domains), np.float32))

    @cached_property
    def unit_terms(self) -> list[list[str]]:
        """The distinctive terms of each unit's documents."""
        path = self.path / layout.UNIT_TERMS
        self._require(path.is_file())
        with arrayfile.checking(path, layout.FORMAT):
            return [[*map(str, terms)] for terms in orjson.loads(path.read_bytes())]

    def labels_of(self, corpus: Corpus) -> Labels:
        """Label documents by the atlas's rule, which needs no language model.

        Args:
            corpus: Documents from `tokenizer.encode_documents`, in any vocabulary.

        Returns:
            Each document's domain and topic. Both are 0 if it has no known word.
        """
        from topoglot.cluster.labels import Labels

        known = np.diff(self.vectorizer.transform(corpus).rows.offsets) > 0
        domains = (self.assign(corpus).clusters * known).astype(np.int32)
        return Labels(domains, domains, np.zeros(len(domains), np.float32))

    def assign(self, corpus: Corpus) -> Assignment:
        """Place documents on the map, without the language models.

        Args:
            corpus: Documents from `tokenizer.encode_documents`, in any vocabulary.

        Returns:
            Each document's unit on the map and the id of that unit's cluster.
        """
        codebook, clusters = self.map.codebook, self.partition.units
        self._require(codebook.n_features == len(self.vectorizer))
        units = codebook.match(self.vectorizer.transform(corpus)).units
        return Assignment(units, clusters[units])

    def entries(self) -> Iterator[Entry]:
        """The atlas's own documents, in the order of `map.units` and `partition.documents`."""
        for folder in self._part_folders():
            yield from read_entries(folder / layout.PART_ENTRIES)

    def corpora(self) -> Iterator[Corpus]:
        """The text of the `entries`, part by part. Each part has its own vocabulary."""
        for folder in self._part_folders():
            yield Corpus.load(folder / layout.PART_TEXT)

    def _part_folders(self) -> list[Path]:
        return [self.path / layout.part_folder(i) for i in range(len(self.manifest.parts))]

    def _require(self, condition: object) -> None:
        if not condition:
            raise arrayfile.damaged(self.path, layout.FORMAT)
