"""An atlas's documents: their tokens, and what identifies each to people."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.text.documents import Document
from topoglot.text.urls import public_url, without_url_secrets

_TITLE_LENGTH = 100
_FIELD_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


class Entry(NamedTuple):
    id: str
    title: str  # This is the document's own title, or else its first words.
    url: str | None = None
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, document: Document) -> "Entry":
        opening = (document.title or document.text).lstrip()[: 2 * _TITLE_LENGTH]
        title = " ".join(without_url_secrets(opening).split())
        if len(title) > _TITLE_LENGTH:
            title = title[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"
        return cls(document.id, title, document.url, document.labels).public()

    def public(self) -> "Entry":
        """Return the entry without the secrets that its URLs may hold."""
        id_, title = without_url_secrets(self.id), without_url_secrets(self.title)
        return Entry(id_, title, self.url and public_url(self.url), self.labels)


def read_entries(path: Path, wanted: Iterable[bool] | None = None) -> Iterator[Entry]:
    """Yield the entries of a part, or only those that are marked as `wanted`."""
    if not path.is_file():
        raise arrayfile.damaged(path, layout.FORMAT)
    with path.open("rb") as file, arrayfile.checking(path, layout.FORMAT):
        for line in file if wanted is None else compress(file, wanted):
            id_, title, url, labels = orjson.loads(line)
            entry = Entry(str(id_), str(title), url and str(url), tuple(map(str, labels)))
            # Release 0.2.0 stored URLs whole.
            yield entry.public() if b"@" in line or b"=" in line or b"eyJ" in line else entry


def entries_at(
    files: Iterable[Path], sizes: Sequence[int], positions: NDArray[np.int64]
) -> dict[int, Entry]:
    """Return the entries at some positions in parts of these sizes, without parsing the others."""
    wanted = np.zeros(sum(sizes), bool)
    wanted[positions] = True
    marks = np.split(wanted, np.cumsum(sizes)[:-1])
    found = (
        entry
        for file, own in zip(files, marks, strict=True)
        for entry in read_entries(file, own.tolist())
    )
    return dict(zip(np.flatnonzero(wanted).tolist(), found, strict=False))


def has_labels(path: Path) -> bool:
    """Tell, without parsing a part's entries, whether the user has labelled any of them."""
    lines = path.read_bytes()
    return lines.count(b",[]]\n") < lines.count(b"\n")


def append_assignments(path: Path, entries: Iterable[Entry], clusters: NDArray[np.int32]) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        for entry, cluster in zip(entries, clusters.tolist(), strict=True):
            file.write(f"{entry.id.translate(_FIELD_ESCAPES)}\t{cluster}\n")
