"""The schema of `atlas.json`, the file that describes an atlas."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.settings import AtlasSettings
from topoglot.cluster.summary import Cluster, Topic
from topoglot.errors import InputError
from topoglot.text.tokenizer import Tokenizer

# An event has a cluster's `id`, what happened to it as `event` (new, renamed, merged, dropped
# or retired), and the former name as `was` or the other cluster's id as `into`. The history of an
# atlas from 0.2.0 may also have a split, with `from`.
Event = dict[str, int | str]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ClusterChange(_Record):
    """The number of documents in a cluster before and after an update."""

    id: int
    name: str
    before: int
    after: int


class Changes(_Record):
    """What the latest update did. `dropped` and `removed` count documents by reason."""

    added: int
    dropped: dict[str, int]
    removed: dict[str, int]
    unknown_ids: int  # So many of the ids to remove were not in the atlas.
    promote: bool  # This version is fit to replace the one before, for the reason in `verdict`.
    verdict: str
    held_out: dict[str, int | float] | None  # See `promotion.Decision`.
    date: str
    kept_share: float  # This share of the old documents stayed in their cluster.
    events: list[Event]
    clusters: list[ClusterChange]


class Details(_Record):
    """How an atlas was made, and figures about it."""

    options: dict[str, dict[str, Any]] = {}  # These are the `AtlasSettings` that the user chose.
    settings: dict[str, dict[str, Any]] = {}  # These are the values that they took for this crawl.
    scores: dict[str, int | float | None] = {}
    documents: int = 0
    words: int = 0
    part_words: list[int] = []  # Each part has so many. Earlier releases did not record it.
    dropped: dict[str, int] = {}  # This counts documents by reason, over all versions.
    # Only a build records these two.
    languages: dict[str, int] = {}
    boilerplate_lines: int = 0
    # Only an update records the rest.
    unmapped: int = 0  # So many of the last documents came after the map and names were learnt.
    recent: int = 0  # So many of the last documents came after the newest domain was made.
    changes: Changes | None = None
    history: list[Event] = []  # Each event here also has its `date`.


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of `atlas.json`."""

    tokenizer: Tokenizer
    clusters: tuple[Cluster, ...]  # These are the domains.
    topics: tuple[Topic, ...]
    # The mixture has these components, the domains first and in their order, and then the total
    # model. An atlas without language models has none.
    components: tuple[Component, ...]
    # Without the file of a rule, a document gets the domain of its nearest unit on a map of terms.
    has_rule: bool
    next_cluster_id: int  # No cluster of this atlas or its ancestors has had this id or a higher.
    next_topic_id: int
    parts: tuple[int, ...]  # This is the number of documents in each part.
    has_documents: bool = True  # An atlas that is made for sharing lacks the parts' files.
    details: Details = field(default_factory=Details)

    @property
    def settings(self) -> AtlasSettings:
        """The settings that the atlas was made with, and that its updates start from."""
        return replace(AtlasSettings.from_json(self.details.options), tokenizer=self.tokenizer)

    @property
    def owners(self) -> dict[int, int]:
        """The id of each topic's domain."""
        return {topic.id: topic.domain for topic in self.topics}

    @property
    def grid(self) -> tuple[int, int]:
        """The map's rows and columns."""
        stored = self.details.settings["map"]
        return int(stored["rows"]), int(stored["columns"])

    def to_json(self) -> dict[str, Any]:
        unused = {"changes", "history", "unmapped", "recent"}
        if self.details.changes:
            unused = {"languages", "boilerplate_lines"}
        details = self.details.model_dump(mode="json", exclude=unused)
        fields = asdict(self) | {"tokenizer": self.tokenizer.to_json(), "details": details}
        fields["components"] = [list(component) for component in self.components]
        return layout.FORMAT._asdict() | fields

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Manifest":
        clusters = tuple(map(Cluster.from_json, stored["clusters"]))
        if stored["version"] == 1:  # Each domain was one topic, and had one model.
            stored = {
                "topics": [asdict(Topic.of_whole(cluster)) for cluster in clusters],
                "components": [("domain", cluster.id) for cluster in clusters],
                "next_topic_id": stored["next_cluster_id"],
                "has_rule": False,
                **stored,
            }
        topics = tuple(map(Topic.from_json, stored["topics"]))
        arrayfile.require({topic.domain for topic in topics} == {c.id for c in clusters})
        return cls(
            tokenizer=Tokenizer.from_json(stored["tokenizer"]),
            clusters=clusters,
            topics=topics,
            components=tuple(Component(kind, int(id_)) for kind, id_ in stored["components"]),
            has_rule=bool(stored["has_rule"]),
            next_topic_id=int(stored["next_topic_id"]),
            next_cluster_id=int(stored["next_cluster_id"]),
            parts=tuple(map(int, stored["parts"])),
            has_documents=bool(stored.get("has_documents", True)),
            details=Details.model_validate(stored["details"]),
        )

    def save(self, folder: Path) -> None:
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        (folder / layout.MANIFEST).write_bytes(orjson.dumps(self.to_json(), option=options))

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / layout.MANIFEST
        if not path.is_file():
            cause = "this is not an atlas" if folder.exists() else "there is no such atlas"
            raise InputError(cause, "give a folder that `topoglot build` wrote", folder)
        with arrayfile.checking(path, layout.FORMAT):
            stored = orjson.loads(path.read_bytes())
            arrayfile.check_version(stored["version"], layout.FORMAT, folder)
            return cls.from_json(stored)
