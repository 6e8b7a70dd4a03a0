"""The documents that tasks pass to each other, a part at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.planning import Ref, TaskContext

if TYPE_CHECKING:
    from topoglot.atlas.documents import Entry
    from topoglot.text.corpus import Corpus


@dataclass(frozen=True)
class Part:
    """Some documents: a folder laid out as a part of an atlas."""

    folder: Ref
    documents: int
    words: int


def count_documents(parts: Iterable[Part]) -> int:
    return sum(part.documents for part in parts)


def count_words(parts: Iterable[Part]) -> int:
    return sum(part.words for part in parts)


def totals(parts: list[Part]) -> dict[str, int]:
    return {"documents": count_documents(parts), "words": count_words(parts)}


def load_text(ctx: TaskContext, part: Part) -> "Corpus":
    from topoglot.text.corpus import Corpus

    return Corpus.load(ctx.path(part.folder / layout.PART_TEXT))


def load_entries(ctx: TaskContext, parts: list[Part]) -> Iterator["Entry"]:
    from topoglot.atlas.documents import read_entries

    for part in parts:
        yield from read_entries(ctx.path(part.folder / layout.PART_ENTRIES))
