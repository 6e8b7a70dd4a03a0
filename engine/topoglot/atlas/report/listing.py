"""The domains, topics and documents that the report lets a reader browse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.documents import Entry
from topoglot.atlas.stored import StoredAtlas
from topoglot.cluster.labels import Labels

MOST_DOCUMENTS = 50_000  # This keeps the file at about ten megabytes for any crawl.
_MOST_CHARACTERS = 500  # A longer id is cut, and a longer URL is left out.


def groups(atlas: StoredAtlas, palette: dict[int, str]) -> dict[str, list[dict[str, Any]]]:
    """Describe the domains and the topics, the largest first."""
    size = len(atlas.map.grid)
    pairs = np.unique(atlas.labels.topics.astype(np.int64) * size + atlas.map.units)
    topics, units = np.divmod(pairs, size)
    return {
        "domains": [
            c.brief() | {"terms": c.terms, "colour": palette[c.id]}
            for c in sorted(atlas.clusters, key=lambda cluster: -cluster.documents)
        ],
        "topics": [
            t.brief()
            | {"terms": t.terms, "domain": t.domain, "units": units[topics == t.id].tolist()}
            for t in sorted(atlas.topics, key=lambda topic: -topic.documents)
        ],
    }


def documents(
    labels: Labels,
    units: NDArray[np.int32],
    entries_at: Callable[[NDArray[np.int64]], dict[int, Entry]],
) -> list[list[Any]]:
    """Return the id, title, URL, topic and unit of the documents to list, in the order of a list.

    Every topic's most typical document comes first. The rest follow in proportion to the topics'
    sizes, so the start of a domain's list shows all its sides.
    """
    topics = labels.topics
    chosen = _typical_first(topics, labels.typicality)[:MOST_DOCUMENTS]
    rows: dict[int, list[Any]] = {at: [] for at in chosen.tolist()}
    for at, entry in entries_at(chosen).items():
        url = entry.url if entry.url and len(entry.url) <= _MOST_CHARACTERS else ""
        rows[at] = [entry.id[:_MOST_CHARACTERS], entry.title, url, int(topics[at]), int(units[at])]
    return [row for row in rows.values() if row]


def _typical_first(topics: NDArray[np.int32], typicality: NDArray[np.float32]) -> NDArray[np.int64]:
    order = np.lexsort((-typicality, topics))
    ordered = topics[order]
    sizes = np.bincount(ordered)[ordered]
    ranks = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return order[np.lexsort((-sizes, ranks / sizes))]
