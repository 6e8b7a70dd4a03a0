"""How the clusters of an updated atlas descend from the old ones.

Clustering the map afresh moves borders even when nothing of note has changed. So old documents keep
their cluster, new ones join that of the old documents on their unit, and the fresh clusters only
propose changes. One is made if the documents give cause for it and held-out text bears it out.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.atlas.manifest import Manifest
from topoglot.cluster.likelihood import HeldOut, held_out_gains
from topoglot.cluster.partition import Partition
from topoglot.cluster.settings import MAX_CLUSTERS
from topoglot.som.training import Map, spaced

FORMAT = arrayfile.Format("previous clusters", 1)

MIN_DOCUMENTS = 5  # A new cluster has at least this many.
NOVEL_SHARE = 2 / 3  # A unit with so many new documents may hold a new topic,
NOVEL_ODDS = 4  # if they are also so much commoner there than on the other units.
GROWTH = 2  # By this factor a cluster must grow before it may split, or shrink before it may merge.
MIN_SPLIT_SHARE = 0.2
DISTINCT_NATS = 0.05  # Two topics are distinct if a model each gains this much a word over one.
_SAME_TOPIC_NATS = 0.12  # Topics that arrive together share an id unless they differ more.
_LEAST_HOST = 0.05  # A cluster that is smaller beside a topic cannot be what the topic is about.
_COMPARED = 300  # Two groups are compared by at most this many documents of each.

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class PreviousClusters:
    """The clusters before an update.

    `clusters` has the ids of the `n_old` old documents, then those that the old map gives new ones.
    """

    clusters: NDArray[np.int32]
    n_old: int
    names: dict[int, str]
    # These are the sizes of the clusters when each last formed, split or merged.
    settled_sizes: dict[int, int]
    next_id: int

    @classmethod
    def of(cls, manifest: Manifest, clusters: NDArray[np.int32]) -> "PreviousClusters":
        """`clusters` are those of the documents that remain of the atlas."""
        settled = manifest.details.settled_sizes
        names = {cluster.id: cluster.name for cluster in manifest.clusters}
        sizes = {c.id: settled.get(c.id, c.documents) for c in manifest.clusters}
        arrayfile.require(np.isin(clusters, list(names)).all())
        arrayfile.require(0 < min(names) <= max(names) < manifest.next_cluster_id < 2**30)
        return cls(clusters, len(clusters), names, sizes, manifest.next_cluster_id)

    def descend(
        self, fresh: Partition, map_: Map, held_out: HeldOut
    ) -> tuple[Partition, dict[str, Any]]:
        """Return the new clusters, and a record of how they came about."""
        step = _Reassignment(self, fresh.documents, map_.units, held_out)
        if len(fresh.ids) > 1:
            step.add_topics()
            step.split_grown()
        step.merge_shrunken()
        step.retire_empty()
        ids, old = step.ids, slice(self.n_old)
        return fresh.relabelled(map_, ids), {
            "events": step.events,
            "kept_share": float(np.mean(ids[old] == self.clusters[old])) if self.n_old else 1.0,
            "settled_sizes": {str(id_): size for id_, size in step.sizes.items()},
        }

    def save(self, path: Path) -> None:
        listed = [(id_, name, self.settled_sizes[id_]) for id_, name in self.names.items()]
        meta = {"n_old": self.n_old, "listed": listed, "next_id": self.next_id}
        arrayfile.save(path, FORMAT, {"clusters": self.clusters}, meta)

    @classmethod
    def load(cls, path: Path) -> "PreviousClusters":
        arrays, meta, _ = arrayfile.load(path, FORMAT)
        names, sizes = ({row[0]: row[column] for row in meta["listed"]} for column in (1, 2))
        return cls(arrays["clusters"], meta["n_old"], names, sizes, meta["next_id"])


class _Gain(NamedTuple):
    nats: float  # This is the gain per word.
    error: float

    @property
    def is_clear(self) -> bool:
        return self.nats > DISTINCT_NATS + 2 * self.error


_CERTAIN = _Gain(np.inf, 0)


class _Reassignment:
    """Each document's cluster id, changed one kind of event at a time."""

    def __init__(
        self,
        previous: PreviousClusters,
        proposed: NDArray[np.int32],
        units: NDArray[np.int32],
        held_out: HeldOut,
    ) -> None:
        self.proposed, self.units, self.held_out = proposed, units, held_out
        self.is_new = np.arange(len(units)) >= previous.n_old
        self.old_ids = list(previous.names)
        self.sizes, self.next_id = dict(previous.settled_sizes), previous.next_id
        self.events: list[dict[str, Any]] = []
        ids, groups = np.unique(previous.clusters, return_inverse=True)
        weights = np.where(self.is_new, 1 / (len(units) + 1), 1)  # New ones only break ties.
        votes = np.bincount(units * len(ids) + groups, weights, (units.max() + 1) * len(ids))
        of_unit = ids[votes.reshape(-1, len(ids)).argmax(axis=1)]
        self.ids = np.where(self.is_new, of_unit[units], previous.clusters).astype(np.int32)

    def add_topics(self) -> None:
        """Give an id to the new documents on units that they have nearly to themselves."""
        everything, new = np.bincount(self.units), np.bincount(self.units, self.is_new)
        odds = (new + 0.5) / (everything - new + 0.5)
        usual = np.median(odds[self.units[~self.is_new]]) if not self.is_new.all() else np.inf
        is_novel = (new >= NOVEL_SHARE * everything) & (odds >= NOVEL_ODDS * usual)
        novel = is_novel[self.units] & self.is_new
        topics: list[Mask] = []
        for proposal in _commonest(self.proposed[novel]):
            group = novel & (self.proposed == proposal)
            if group.sum() < MIN_DOCUMENTS:
                break
            hosts = ((self.ids == id_) & ~novel for id_ in _commonest(self.ids[group]))
            host = next((h for h in hosts if h.sum() >= _LEAST_HOST * group.sum()), None)
            to_old = _CERTAIN if host is None else self.distinctness(group, host)
            to_topics = [self.distinctness(group, topic).nats for topic in topics]
            if to_topics and min(to_topics) < min(to_old.nats, _SAME_TOPIC_NATS):
                topics[np.argmin(to_topics)] |= group
            elif to_old.is_clear:
                topics.append(group)
        for topic in topics:
            self._add_cluster(topic, {"event": "new"})

    def split_grown(self) -> None:
        """The side with more of the old documents keeps the id."""
        for id_ in self.old_ids:
            members = self.ids == id_
            proposals = _commonest(self.proposed[members])[:2]
            if members.sum() < GROWTH * self.sizes[id_] or len(proposals) < 2:
                continue
            sides = [members & (self.proposed == proposal) for proposal in proposals]
            if sides[1].sum() < max(MIN_DOCUMENTS, MIN_SPLIT_SHARE * members.sum()):
                continue
            if self.distinctness(*sides).is_clear:
                leaving = min(reversed(sides), key=lambda side: (side & ~self.is_new).sum())
                self._add_cluster(leaving, {"event": "split", "from": id_})
                self.sizes[id_] = int((self.ids == id_).sum())

    def merge_shrunken(self) -> None:
        """A cluster joins the larger one with which it would be clustered afresh."""
        for id_ in self.old_ids:
            members = self.ids == id_
            if not 0 < members.sum() <= self.sizes[id_] / GROWTH:
                continue
            into = _commonest(self.ids[self.proposed == _commonest(self.proposed[members])[0]])[0]
            others = self.ids == into
            if others.sum() > members.sum() and not self.distinctness(members, others).is_clear:
                self.ids[members] = into
                self.sizes[into] = int((members | others).sum())
                del self.sizes[id_]
                self.events.append({"id": id_, "event": "merged", "into": into})

    def retire_empty(self) -> None:
        for id_ in sorted(self.sizes.keys() - set(np.unique(self.ids).tolist())):
            del self.sizes[id_]
            self.events.append({"id": id_, "event": "retired"})

    def distinctness(self, first: Mask, second: Mask) -> _Gain:
        """What held-out text gains from a model for each group over one for both.

        The groups count equally.
        """
        sides = [np.flatnonzero(group[self.held_out.documents]) for group in (first, second)]
        count = min(_COMPARED, *map(len, sides))
        if count < 2:
            return _Gain(np.inf, np.inf)
        rows = np.concatenate([side[spaced(len(side), count)] for side in sides])
        counts = self.held_out.counts[np.stack([2 * rows, 2 * rows + 1], axis=1).ravel()]
        together, apart = held_out_gains(
            counts, [np.zeros(2 * count, int), np.repeat([1, 2], count)]
        )
        gains = apart - together
        return _Gain(gains.sum(), gains.std() * np.sqrt(len(gains)))

    def _add_cluster(self, members: Mask, event: dict[str, Any]) -> None:
        if len(self.sizes) < MAX_CLUSTERS:
            self.ids[members], self.sizes[self.next_id] = self.next_id, int(members.sum())
            self.events.append({"id": self.next_id, **event})
            self.next_id += 1


def _commonest(values: NDArray[np.int32]) -> list[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")].tolist()
