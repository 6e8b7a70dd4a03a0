"""Named translation memories. All servers on one database share them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from unicodedata import normalize

from sqlalchemy import delete, func, select

from topoglot_storage.database import Database, batches
from topoglot_storage.errors import NotFound
from topoglot_storage.schema import memory_pairs

_COLUMNS = memory_pairs.c


@dataclass(frozen=True, kw_only=True)
class MemorySize:
    """How many pairs a memory holds in one direction."""

    name: str
    source_language: str
    target_language: str
    pairs: int


@dataclass(frozen=True, kw_only=True)
class MemoryPair:
    source: str
    target: str


class Memories:
    """A source has one translation in each memory and direction, whatever its spaces."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, name: str, languages: tuple[str, str], pairs: Iterable[tuple[str, str]]) -> None:
        """Store pairs, each in place of any earlier translation of its source."""
        place = {"name": name, "source_language": languages[0], "target_language": languages[1]}
        latest = {_digest(source): (source, target) for source, target in pairs}
        rows = [
            place | {"digest": d, "source": s, "target": t} for d, (s, t) in sorted(latest.items())
        ]
        insert = self.database.upsert(memory_pairs)
        changes = {"source": insert.excluded.source, "target": insert.excluded.target}
        statement = insert.on_conflict_do_update(index_elements=[*place, "digest"], set_=changes)
        with self.database.write() as connection:
            connection.execute(statement, rows)

    def matches(
        self, name: str, languages: tuple[str, str], sources: Sequence[str]
    ) -> dict[str, str]:
        """Return the stored pairs for those of the sources that have one."""
        query = _pairs(name, languages)
        found: dict[str, str] = {}
        with self.database.read() as connection:
            for digests in batches(list({_digest(source) for source in sources})):
                found.update(connection.execute(query.where(_COLUMNS.digest.in_(digests))).all())
        return found

    def pairs(
        self, name: str, languages: tuple[str, str], offset: int, limit: int
    ) -> list[MemoryPair]:
        query = _pairs(name, languages).order_by(_COLUMNS.digest).offset(offset).limit(limit)
        with self.database.read() as connection:
            return [MemoryPair(source=s, target=t) for s, t in connection.execute(query)]

    def sizes(self) -> list[MemorySize]:
        keys = _COLUMNS.name, _COLUMNS.source_language, _COLUMNS.target_language
        query = select(*keys, func.count().label("pairs")).group_by(*keys).order_by(*keys)
        with self.database.read() as connection:
            return [MemorySize(**row) for row in connection.execute(query).mappings()]

    def require(self, name: str) -> None:
        with self.database.read() as connection:
            found = connection.execute(select(_COLUMNS.name).filter_by(name=name).limit(1)).first()
        if found is None:
            raise NotFound(f"no memory is named {name!r}", fix="add a pair to it first")

    def remove(self, name: str) -> None:
        self.require(name)
        with self.database.statement() as connection:
            connection.execute(delete(memory_pairs).filter_by(name=name))


def _pairs(name: str, languages: tuple[str, str]) -> Any:
    place = {"name": name, "source_language": languages[0], "target_language": languages[1]}
    return select(_COLUMNS.source, _COLUMNS.target).filter_by(**place)


def _digest(source: str) -> str:
    return sha256(normalize("NFC", " ".join(source.split())).encode(errors="replace")).hexdigest()
