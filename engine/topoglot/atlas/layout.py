"""The files of an atlas's folder, and the manifest that describes them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import orjson

from topoglot import arrayfile
from topoglot.cluster.summary import Cluster
from topoglot.errors import InputError
from topoglot.text.tokenizer import Tokenizer

FORMAT = arrayfile.Format("atlas", 1)

MANIFEST = "atlas.json"
MODEL = "model.lm"
VECTORIZER = "vectorizer.bin"
MAP = "map.bin"
PARTITION = "clusters.bin"
UNIT_TERMS = "unit-terms.json"
ASSIGNMENTS = "assignments.tsv"
SOURCES = "sources.json"
REPORT = "report.html"

# The documents are kept in parts, each a folder with these files.
PART_TEXT = "text.corpus"
PART_ENTRIES = "entries.jsonl"
PART_WORDS = "words.bin"
PART_FINGERPRINTS = "fingerprints.bin"


def part_folder(index: int) -> str:
    return f"documents/{index:05}"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    tokenizer: Tokenizer
    clusters: tuple[Cluster, ...]  # In the order of the model's components.
    next_cluster_id: int  # No cluster of this atlas or its ancestors has had this id or a higher.
    parts: tuple[int, ...]  # The number of documents in each.
    details: dict[str, Any] = field(default_factory=dict)  # Settings and figures, for people.

    def save(self, folder: Path) -> None:
        content = FORMAT._asdict() | asdict(self) | {"tokenizer": self.tokenizer.to_json()}
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        (folder / MANIFEST).write_bytes(orjson.dumps(content, option=options))

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            cause = "this is not an atlas" if folder.exists() else "there is no such atlas"
            raise InputError(cause, "give a folder that `topoglot build` wrote", folder)
        with arrayfile.checking(path, FORMAT):
            stored = orjson.loads(path.read_bytes())
            arrayfile.check_version(stored["version"], FORMAT, folder)
            details = dict(stored["details"])
            for name in ("scores", "dropped"):  # The report shows these.
                figures = details.get(name, {}).values()
                arrayfile.require(all(isinstance(f, int | float | None) for f in figures))
            return cls(
                tokenizer=Tokenizer.from_json(stored["tokenizer"]),
                clusters=tuple(map(Cluster.from_json, stored["clusters"])),
                next_cluster_id=int(stored["next_cluster_id"]),
                parts=tuple(map(int, stored["parts"])),
                details=details,
            )
