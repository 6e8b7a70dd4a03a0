"""The account of the documents that a command leaves out."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from topoglot.text.files import DROPPED_FILE


class Dropped(NamedTuple):
    """A document that was left out. It becomes one line of `dropped.jsonl`."""

    id: str
    reason: str
    url: str | None = None
    duplicate_of: str | None = None  # This is the id of the earlier document that it repeats.
    detail: str | None = None  # This is its language, its media type or what is wrong with it.


class DropLog(Counter[str]):
    """Counts dropped documents by reason, and also names each of them in a file."""

    file: BinaryIO

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["DropLog"]:
        """Yield a log that writes `DROPPED_FILE` in the folder."""
        log = cls()
        with (folder / DROPPED_FILE).open("wb") as log.file:
            yield log

    def add(self, document: Dropped) -> None:
        self[document.reason] += 1
        known = {name: value for name, value in document._asdict().items() if value is not None}
        self.file.write(orjson.dumps(known, option=orjson.OPT_APPEND_NEWLINE))


def note_dropped(counts: Counter[str], document: Dropped) -> None:
    """Count a dropped document and, if `counts` is a `DropLog`, name it there."""
    if isinstance(counts, DropLog):
        counts.add(document)
    else:
        counts[document.reason] += 1


def listed_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())


def warn_of_dropped(counts: Mapping[str, int], name: str) -> None:
    """Tell the user of dropped documents that no result accounts for."""
    if counts:
        logging.getLogger("topoglot").warning("Skipped in %s: %s.", name, listed_counts(counts))
