"""The one rule that gives a document its topic, in a build, in updates and in routing.

A document joins the group with the nearest centre, and then that group's nearest topic. A group is
a domain as the build found it. Updates never move these centres. One that finds new subjects adds
a detector, which takes their documents aside and leaves all others as they were.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.cluster.labels import NONE
from topoglot.jit import kernel
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats, project
from topoglot.vectors.subjects import Subjects
from topoglot.vectors.vectorizer import Vectorizer

FORMAT = arrayfile.Format("rule for labels", 1)


class Choice(NamedTuple):
    """Each document's topic id, or `NONE`, and how well it fits there."""

    topics: NDArray[np.int32]
    typicality: Floats


class Centres(NamedTuple):
    """The centres of groups and of the topics in each. Every group has a topic."""

    of_groups: Floats  # (groups, dimensions)
    of_topics: Floats  # (topics, dimensions)
    groups: NDArray[np.int64]  # (topics,), the group of each
    ids: NDArray[np.int32]  # (topics,)

    def choose(self, vectors: Floats) -> Choice:
        """Choose for each row by itself. A row of zeros gets no topic."""
        found = Choice(np.full(len(vectors), NONE, np.int32), np.zeros(len(vectors), np.float32))
        if len(self.ids):
            _choose(np.ascontiguousarray(vectors), self, found)
            found.topics[~vectors.any(axis=1)] = NONE
        return found

    def without(self, topic_ids: Collection[int]) -> "Centres":
        kept = ~np.isin(self.ids, list(topic_ids))
        left, groups = np.unique(self.groups[kept], return_inverse=True)
        return Centres(self.of_groups[left], self.of_topics[kept], groups, self.ids[kept])

    def check(self, n_dimensions: int) -> None:
        """Check that the arrays fit each other. Call this inside `arrayfile.checking`."""
        arrayfile.require_array(self.of_groups, np.float32, (None, n_dimensions))
        arrayfile.require_array(self.ids, np.int32, (None,))
        arrayfile.require_array(self.of_topics, np.float32, (len(self.ids), n_dimensions))
        arrayfile.require_array(self.groups, np.int64, (len(self.ids),), below=len(self.of_groups))
        arrayfile.require(np.isfinite(self.of_groups).all() and np.isfinite(self.of_topics).all())


@dataclass(frozen=True, eq=False)
class Detector:
    """A linear classifier of terms, which recognises the new topics that one update found.

    A document passes if its scores for these topics add up to `threshold`. It joins the group whose
    topics have the highest sum, and there the topic with the highest score.
    """

    vectorizer: Vectorizer
    table: NDArray[np.float16]  # (features, topics)
    groups: NDArray[np.int64]  # (topics,)
    ids: NDArray[np.int32]  # (topics,)
    threshold: float

    def scores(self, corpus: Corpus) -> Floats:
        return project(self.vectorizer.transform(corpus).rows, self._wide_table)

    def apply(self, corpus: Corpus, found: Choice) -> None:
        """Overwrite `found` for the documents that pass, and for those that only it knows."""
        scores = self.scores(corpus)
        own, totals = self._centres.choose(scores), scores.sum(axis=1)
        passed = (totals >= self.threshold) | ((found.topics == NONE) & (totals > 0))
        found.topics[passed] = own.topics[passed]
        found.typicality[passed] = np.minimum(own.typicality[passed], 1)

    def without(self, topic_ids: Collection[int]) -> "Detector":
        left, kept = self._centres.without(topic_ids), ~np.isin(self.ids, list(topic_ids))
        table = np.ascontiguousarray(self.table[:, kept])
        return replace(self, table=table, groups=left.groups, ids=left.ids)

    def keeping(self, features: NDArray[np.bool_]) -> "Detector":
        return replace(
            self, vectorizer=self.vectorizer.keeping(features), table=self.table[features]
        )

    def to_stored(self) -> tuple[arrayfile.Arrays, dict[str, Any]]:
        arrays: arrayfile.Arrays = {"table": self.table, "groups": self.groups, "ids": self.ids}
        terms, settings = self.vectorizer.to_stored()
        return arrays | terms, {"settings": settings, "threshold": self.threshold}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, NDArray[Any]], meta: Any) -> "Detector":
        vectorizer = Vectorizer.from_stored(arrays, meta["settings"])
        table, groups, ids = arrays["table"], arrays["groups"], arrays["ids"]
        arrayfile.require_array(ids, np.int32, (None,))
        arrayfile.require_array(groups, np.int64, (len(ids),), below=len(ids))
        arrayfile.require_array(table, np.float16, (len(vectorizer), len(ids)))
        arrayfile.require(len(ids) and np.isfinite(table).all())
        return cls(vectorizer, table, groups, ids, float(meta["threshold"]))

    @cached_property
    def _wide_table(self) -> Floats:
        return self.table.astype(np.float32)

    @cached_property
    def _centres(self) -> Centres:
        of_groups = (self.groups == np.arange(self.groups.max() + 1)[:, None]).astype(np.float32)
        return Centres(of_groups, np.eye(len(self.ids), dtype=np.float32), self.groups, self.ids)


@dataclass(frozen=True, eq=False)
class Rule:
    """Gives documents their topics. The atlas's manifest says which domain each topic is in."""

    subjects: Subjects
    centres: Centres
    detectors: tuple[Detector, ...] = ()  # A later detector overrules an earlier one.

    def choose(self, corpus: Corpus, vectors: Floats | None = None) -> Choice:
        """Choose for each document by itself. Its `vectors` of `subjects` may be given."""
        found = self.centres.choose(self.subjects.transform(corpus) if vectors is None else vectors)
        for detector in self.detectors:
            detector.apply(corpus, found)
        return found

    @property
    def groups(self) -> dict[int, int]:
        """For the id of each topic, that of the first topic in its group."""
        stages: Sequence[Centres | Detector] = (self.centres, *self.detectors)
        return {
            id_: int(each.ids[each.groups == group][0])
            for each in stages
            for id_, group in zip(each.ids.tolist(), each.groups, strict=True)
        }

    def without(self, topic_ids: Collection[int]) -> "Rule":
        """Return the rule that never chooses these topics."""
        detectors = [
            d.without(topic_ids) for d in self.detectors if set(d.ids.tolist()) - {*topic_ids}
        ]
        return Rule(self.subjects, self.centres.without(topic_ids), tuple(detectors))

    def terms_in(self, corpus: Corpus) -> NDArray[np.bool_]:
        """Return which of the rule's terms the documents have, for `keeping`."""
        return np.concatenate(
            [
                np.bincount(each.transform(corpus).rows.indices, minlength=len(each)) > 0
                for each in self._vectorizers()
            ]
        )

    @property
    def n_terms(self) -> int:
        return sum(map(len, self._vectorizers()))

    def keeping(self, terms: NDArray[np.bool_]) -> "Rule":
        """Return the rule without any trace of its other terms."""
        masks = iter(np.split(terms, np.cumsum([*map(len, self._vectorizers())])))
        projections = tuple(each.keeping(next(masks)) for each in self.subjects.projections)
        detectors = tuple(detector.keeping(next(masks)) for detector in self.detectors)
        return Rule(replace(self.subjects, projections=projections), self.centres, detectors)

    def save(self, path: Path) -> None:
        arrays, metas = arrayfile.nested("centres", self.centres._asdict()), []
        pieces: Sequence[Subjects | Detector] = (self.subjects, *self.detectors)
        for index, piece in enumerate(pieces):
            own, meta = piece.to_stored()
            arrays |= arrayfile.nested(str(index), own)
            metas.append(meta)
        arrayfile.save(path, FORMAT, arrays, {"subjects": metas[0], "gates": metas[1:]})

    @classmethod
    def load(cls, path: Path) -> "Rule":
        arrays, meta, _ = arrayfile.load(path, FORMAT)
        with arrayfile.checking(path, FORMAT):
            subjects = Subjects.from_stored(arrayfile.section("0", arrays), meta["subjects"])
            centres = Centres(**arrayfile.section("centres", arrays))
            centres.check(subjects.n_dimensions)
            detectors = tuple(
                Detector.from_stored(arrayfile.section(str(index), arrays), stored)
                for index, stored in enumerate(meta["gates"], 1)
            )
            return cls(subjects, centres, detectors)

    def _vectorizers(self) -> Iterator[Vectorizer]:
        yield from (projection.vectorizer for projection in self.subjects.projections)
        yield from (detector.vectorizer for detector in self.detectors)


def _choose(vectors: Floats, centres: Centres, found: Choice) -> None:
    """Write `found`. Of equal centres the first wins."""
    for row in range(len(vectors)):
        vector, group, best = vectors[row], 0, np.float32(-np.inf)
        for at in range(len(centres.of_groups)):
            centre, dot = centres.of_groups[at], np.float32(0)
            for j in range(len(vector)):
                dot += vector[j] * centre[j]
            if dot > best:
                group, best = at, dot
        best = np.float32(-np.inf)
        for at in range(len(centres.ids)):
            if centres.groups[at] == group:
                centre, dot = centres.of_topics[at], np.float32(0)
                for j in range(len(vector)):
                    dot += vector[j] * centre[j]
                if dot > best:
                    found.topics[row], found.typicality[row], best = centres.ids[at], dot, dot


# Reassociation vectorises the dot products, in the same way for every row.
_choose = kernel(_choose, fastmath={"reassoc", "contract"})
