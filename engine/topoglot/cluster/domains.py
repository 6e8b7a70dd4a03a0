"""From a map of subject vectors to the centres of domains and of their topics."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topoglot.cluster import centres
from topoglot.cluster.centres import Groups
from topoglot.cluster.counting import count_domains
from topoglot.cluster.labels import NONE
from topoglot.cluster.partition import Partition
from topoglot.cluster.rule import Centres
from topoglot.cluster.settings import ClusterSettings
from topoglot.cluster.usage import Usage
from topoglot.som.dense import DenseCodebook
from topoglot.som.training import Map
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats
from topoglot.vectors.samples import DenseSamples
from topoglot.vectors.vectorizer import Vectorizer

MOST_TOPICS = 200
TOPIC_DOCUMENTS = 30  # A domain gets at most one topic for so many of the sampled documents.

_OUTGROWN = 1.5  # An update divides a domain anew if its size calls for so many times its topics.
_UNIT_ROUNDS, _ROUNDS, _REPAIR_ROUNDS = 4, 12, 3
# A domain is too small if it is below this share of the mean size, and also below so many
# documents or so much of the crawl.
_SMALL_OF_MEAN, _SMALL_DOCUMENTS, _SMALL_SHARE = 1 / 6, 15, 0.002


def find_domains(
    text: Corpus,
    vectorizer: Vectorizer,
    vectors: Floats,
    map_: Map,
    settings: ClusterSettings,
    n_documents: int,
) -> tuple[Centres, Partition]:
    """Cut the tree of the map's units into domains, let their borders settle, and divide each.

    Args:
        text: A sample of the crawl.
        vectorizer: The terms of its subject vectors.
        vectors: The sample's vectors.
        map_: The map that was trained on them.
        settings: How the tree is made and cut.
        n_documents: The size of the whole crawl, which decides the number of topics.

    Returns:
        The centres, in which domain i + 1 is group i, and the sample's partition.
    """
    sharp = _sharpened(map_, vectors) if settings.basis == "directions" else map_
    is_auto = settings.clusters == "auto"
    if is_auto:
        settings = replace(settings, clusters=count_domains(text, vectorizer, vectors, sharp.units))
    cut = Partition.find(sharp, DenseSamples(vectors), Usage(text), settings)
    groups = centres.numbered(centres.refined(vectors, cut.documents.astype(np.int64), _ROUNDS))
    count = len(cut.ids)
    least = min(
        _SMALL_OF_MEAN * len(vectors) / count, max(_SMALL_DOCUMENTS, _SMALL_SHARE * len(vectors))
    )
    groups = centres.without_small(vectors, groups, least, _REPAIR_ROUNDS)
    if isinstance(settings.clusters, int) and not is_auto:
        groups = _with_count(vectors, groups, groups.max() + 1, settings.clusters)
    of_groups = centres.centres_of(vectors, groups, groups.max() + 1)
    nearest = centres.nearest(vectors, of_groups)
    groups = centres.numbered(nearest)
    of_groups = of_groups[nearest[np.unique(groups, return_index=True)[1]]]
    topics = divide_into_topics(vectors, groups, sharp.units, topic_count(n_documents))
    owners = groups[np.unique(topics, return_index=True)[1]]
    ids = np.arange(1, len(owners) + 1, dtype=np.int32)
    found = Centres(of_groups, centres.centres_of(vectors, topics, len(owners)), owners, ids)
    return found, cut.relabelled(map_, (groups + 1).astype(np.int32))


def topic_count(n_documents: int) -> float:
    """Return about how many topics a crawl of this size gets."""
    return min(math.sqrt(n_documents), MOST_TOPICS)


def divide_into_topics(
    vectors: Floats, groups: Groups, cells: NDArray[np.integer], count: float
) -> Groups:
    """Share about `count` topics among the groups by size, and return each vector's topic.

    Topics are numbered group by group. They start from Ward's tree of the `cells`.
    """
    topics, first = np.empty_like(groups), 0
    for group, size in enumerate(np.bincount(groups).tolist()):
        members = np.flatnonzero(groups == group)
        wanted = max(1, min(round(count * size / len(groups)), size // TOPIC_DOCUMENTS))
        own, own_cells = vectors[members], cells[members]
        # A cell that mostly lies in another group would stand out by its few documents here.
        large = np.bincount(own_cells)[own_cells] >= TOPIC_DOCUMENTS / 4
        if large.any():
            means = centres.centres_of(own[large], own_cells[large], own_cells.max() + 1)
            own_cells = centres.nearest(own, means)
        found = centres.divided(own, own_cells, wanted, _ROUNDS)
        found = centres.without_small(own, found, TOPIC_DOCUMENTS / 2, _REPAIR_ROUNDS)
        topics[members] = first + found
        first += found.max() + 1
    return topics


def centres_like(vectors: Floats, topics: NDArray[np.int32]) -> Centres:
    """Return centres that give the vectors roughly these topics. Each is a group of its own."""
    known = topics != NONE
    ids, groups = np.unique(topics[known], return_inverse=True)
    means = centres.centres_of(vectors[known], groups, len(ids))
    return Centres(means, means, np.arange(len(ids)), ids)


def with_more_topics(
    old: Centres, vectors: Floats, topics: NDArray[np.int32], count: float, first_id: int
) -> tuple[Centres, dict[int, int]]:
    """Divide anew the groups that have outgrown their topics, if the crawl is to have `count`.

    Returns:
        The centres, and for the id of each added topic that of an older one in its group.
    """
    means, groups, ids = old.of_topics.copy(), old.groups, old.ids
    siblings: dict[int, int] = {}
    for group in range(len(old.of_groups)):
        own = np.flatnonzero(old.groups == group)
        members = vectors[np.isin(topics, old.ids[own]) & vectors.any(axis=1)]
        wanted = min(int(count * len(members) / len(vectors)), len(members) // TOPIC_DOCUMENTS)
        if wanted < max(_OUTGROWN * len(own), len(own) + 2):
            continue
        found = _with_count(members, centres.nearest(members, means[own]), len(own), wanted)
        finer = centres.centres_of(members, centres.refined(members, found, _ROUNDS), wanted)
        means[own] = finer[: len(own)]
        added = np.arange(wanted - len(own), dtype=np.int32) + first_id + len(siblings)
        siblings |= dict.fromkeys(added.tolist(), int(old.ids[own[0]]))
        means, ids = np.vstack([means, finer[len(own) :]]), np.append(ids, added)
        groups = np.append(groups, [group] * len(added))
    return Centres(old.of_groups, means, groups, ids), siblings


def _sharpened(map_: Map, vectors: Floats) -> Map:
    """Free the units from the pull of their neighbours, which blurs the borders of subjects."""
    units = centres.refined(vectors, map_.units.astype(np.int64), _UNIT_ROUNDS)
    table = centres.centres_of(vectors, units, len(map_.grid)).T
    origin, live = np.zeros(len(table), np.float32), np.abs(table).sum(axis=0) > 0
    codebook = DenseCodebook.of(map_.grid, "cosine", origin, table, live)
    return replace(map_, units=units.astype(np.int32), trained=codebook)


def _with_count(vectors: Floats, groups: Groups, now: int, count: int) -> Groups:
    """Halve the largest group again and again, until the `now` groups have become `count`."""
    for new in range(now, count):
        members = np.flatnonzero(groups == np.bincount(groups).argmax())
        halves = centres.halved(vectors[members]).astype(np.int64)
        groups[members[centres.refined(vectors[members], halves, _REPAIR_ROUNDS) == 1]] = new
    return groups
