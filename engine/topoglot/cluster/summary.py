"""What people are told about a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

UNNAMED = "unnamed"  # This is the name of a cluster that has no telling word.


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """A domain: one of the broad subjects of an atlas."""

    id: int  # An id is never reused, so it is not a position.
    name: str
    terms: tuple[str, ...]  # The most distinctive comes first.
    documents: int
    words: int
    typical: tuple[int, ...]  # These are positions among all documents, the most typical first.
    named_by_user: bool = False  # Updates leave such a name alone.

    def brief(self) -> dict[str, Any]:
        """The fields by which a job's summary lists the cluster."""
        return {name: getattr(self, name) for name in ("id", "name", "documents", "words")}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Cluster":
        return cls(**_fields(stored))


@dataclass(frozen=True, kw_only=True)
class Topic(Cluster):
    """A finer subject within a domain. Topics have ids of their own."""

    domain: int

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Topic":
        return cls(**_fields(stored), domain=int(stored["domain"]))

    @classmethod
    def of_whole(cls, domain: Cluster) -> "Topic":
        """Return the only topic of a domain that is not divided."""
        return cls(**vars(domain), domain=domain.id)


def _fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "id": int(stored["id"]),
        "name": str(stored["name"]),
        "terms": tuple(map(str, stored["terms"])),
        "documents": int(stored["documents"]),
        "words": int(stored["words"]),
        "typical": tuple(map(int, stored["typical"])),
        "named_by_user": bool(stored.get("named_by_user")),
    }
