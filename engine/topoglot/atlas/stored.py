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
from topoglot.atlas.documents import Entry, entries_at, read_entries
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
    from topoglot.cluster.rule import Rule
    from topoglot.som.training import Map
    from topoglot.vectors.samples import Samples
    from topoglot.vectors.subjects import Subjects
    from topoglot.vectors.vectorizer import Vectorizer


class Assignment(NamedTuple):
    """For each document, its domain's id and the nearest of that domain's units on the map."""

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
        folder = Path(path).expanduser()
        return cls(folder, Manifest.load(folder))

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
    def rule(self) -> Rule | None:
        """What gives documents their topics, unless the atlas's map is of terms."""
        from topoglot.cluster.rule import Rule

        return Rule.load(self.path / layout.RULE) if self.manifest.has_rule else None

    @cached_property
    def subjects(self) -> Subjects | None:
        """What turns documents into the vectors of the map, unless those are of terms."""
        from topoglot.vectors.subjects import Subjects

        if self.rule is None:
            return None
        path = self.path / layout.SUBJECTS  # An update learns them anew, but keeps the rule's.
        return Subjects.load(path) if path.exists() else self.rule.subjects

    @cached_property
    def vectorizer(self) -> Vectorizer:
        """The terms that the map's vectors are made of."""
        from topoglot.vectors.vectorizer import Vectorizer

        if self.subjects:
            return self.subjects.vectorizer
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
        self._require(np.isin(partition.units, self.cluster_ids).all())
        self._require(np.isin(partition.documents, (0, *self.cluster_ids)).all())
        self._require(len(partition.units) == len(self.map.grid))
        return partition

    @cached_property
    def labels(self) -> Labels:
        """The domain and topic of each of the atlas's own documents, in the order of `entries`."""
        from topoglot.cluster.labels import Labels

        domains = self.partition.documents
        if not self.manifest.has_rule and not (self.path / layout.LABELS).exists():  # Format 1
            return Labels.of(domains, np.zeros(len(domains), np.float32), self.manifest.owners)
        labels = Labels.of(*Labels.load(self.path / layout.LABELS)[1:], self.manifest.owners)
        self._require(np.array_equal(labels.domains, domains))
        return labels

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

        if self.rule:
            return Labels.of(*self.rule.choose(corpus), self.manifest.owners)
        samples = self._on_map(corpus)
        units, distances = self.map.codebook.match(samples)
        known = np.diff(samples.values_before(np.arange(len(samples) + 1))) > 0
        domains = (self.partition.units[units] * known).astype(np.int32)
        return Labels(domains, domains, np.reciprocal(distances + np.float32(1)))

    def assign(self, corpus: Corpus) -> Assignment:
        """Place documents on the map, without the language models.

        Args:
            corpus: Documents from `tokenizer.encode_documents`, in any vocabulary.

        Returns:
            Each document's unit on the map and the id of its domain, as `labels_of` gives it.
        """
        from topoglot.cluster.partition import units_within

        domains, samples = self.labels_of(corpus).domains, self._on_map(corpus)
        units = units_within(self.map.codebook, samples, domains, self.partition.units)
        return Assignment(units, domains)

    def entries(self) -> Iterator[Entry]:
        """The atlas's own documents, in the order of `map.units` and `partition.documents`."""
        for folder in self._part_folders():
            yield from read_entries(folder / layout.PART_ENTRIES)

    def entries_at(self, positions: NDArray[np.int64]) -> dict[int, Entry]:
        """Return the `entries` at some positions, by position, without parsing the others."""
        files = (folder / layout.PART_ENTRIES for folder in self._part_folders())
        return entries_at(files, self.manifest.parts, positions)

    def corpora(self) -> Iterator[Corpus]:
        """The text of the `entries`, part by part. Each part has its own vocabulary."""
        for folder in self._part_folders():
            yield Corpus.load(folder / layout.PART_TEXT)

    def require_documents(self) -> None:
        """Raise `InputError` if the atlas lacks its documents."""
        if not self.manifest.has_documents:
            cause = "this atlas was shared without its documents, which this needs"
            raise InputError(cause, "use the atlas that it was made from", self.path)

    def _on_map(self, corpus: Corpus) -> Samples:
        """Return the documents' vectors in the space of the map."""
        from topoglot.vectors.samples import DenseSamples

        samples: Samples
        if self.subjects:
            samples = DenseSamples(self.subjects.transform(corpus))
        else:
            samples = self.vectorizer.transform(corpus)
        self._require(samples.n_features == self.map.codebook.n_features)
        return samples

    def _part_folders(self) -> list[Path]:
        self.require_documents()
        return [self.path / layout.part_folder(i) for i in range(len(self.manifest.parts))]

    def _require(self, condition: object) -> None:
        if not condition:
            raise arrayfile.damaged(self.path, layout.FORMAT)
