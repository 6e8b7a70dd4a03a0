"""What people are told about a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Cluster:
    id: int  # An id is never reused, so it is not a position.
    name: str
    terms: tuple[str, ...]  # The most distinctive comes first.
    documents: int
    words: int
    typical: tuple[int, ...]  # These are positions among all documents, the most typical first.

    def brief(self) -> dict[str, Any]:
        """The fields by which a job's summary lists the cluster."""
        return {name: getattr(self, name) for name in ("id", "name", "documents", "words")}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Cluster":
        return cls(
            id=int(stored["id"]),
            name=str(stored["name"]),
            terms=tuple(map(str, stored["terms"])),
            documents=int(stored["documents"]),
            words=int(stored["words"]),
            typical=tuple(map(int, stored["typical"])),
        )
