"""Names such as `news` and `news@3`, which point at artifacts."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from topoglot.errors import InputError
from topoglot_storage.database import NOW, Database
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.lookup import REFERENCE
from topoglot_storage.records import Version, is_rejected
from topoglot_storage.schema import names, versions

_VERSIONS = select(
    *versions.c, names.c.kind, (names.c.current == versions.c.version).label("current")
).join(names)


# A guard raises if the current version may not give way to an artifact's key and member. Its last
# argument says whether these are the result of a job that has just ended, or are being added.
Guard = Callable[[Version, str, str, bool], None]


class Names:
    def __init__(self, database: Database, guard: Guard = lambda *_: None) -> None:
        self.database, self.guard = database, guard

    def check(self, name: str, kind: str) -> None:
        """Raise unless a result of this `kind` can be registered as `name`."""
        if not REFERENCE.fullmatch(name) or "@" in name:
            raise InputError(
                f"{name!r} cannot be a name",
                fix="use up to 64 letters, digits, dots, hyphens and underscores",
            )
        if (taken := self.find(name)) and taken.kind != kind:
            raise _other_kind(name, taken.kind, kind)

    def register(
        self, connection: Connection, name: str, kind: str, **version: Any
    ) -> tuple[int, bool]:
        """Make `key` and `member` a version of `name`; return its number and whether it is current.

        It becomes current unless its summary rejects it and there is another.
        """
        connection.execute(
            self.database.upsert(names).on_conflict_do_nothing(),
            {"name": name, "kind": kind, "current": 0, "latest": 0},
        )
        row = connection.execute(select(names).where(names.c.name == name).with_for_update()).one()
        if row.kind != kind:
            raise _other_kind(name, row.kind, kind)
        number = connection.scalar(
            select(versions.c.version).filter_by(
                name=name, key=version["key"], member=version["member"]
            )
        )
        if number is None:
            number = row.latest + 1
            if row.current:  # `rollback` returns to the version that this one replaces.
                version["summary"] = version["summary"] | {"replaced": row.current}
            connection.execute(
                insert(versions).values(name=name, version=number, created_at=NOW, **version)
            )
        current = row.current if row.current and is_rejected(version["summary"]) else number
        if row.current and current != row.current:
            query = _VERSIONS.where(versions.c.name == name, versions.c.version == row.current)
            replaced = Version(**connection.execute(query).one()._asdict())
            self.guard(replaced, version["key"], version["member"], True)
        connection.execute(
            update(names)
            .filter_by(name=name)
            .values(current=current, latest=max(number, row.latest))
        )
        return number, number == current

    def find(self, reference: str) -> Version | None:
        """What `name` or `name@version` points at."""
        if not (match := REFERENCE.fullmatch(reference)):
            return None
        wanted = int(match[2]) if match[2] else names.c.current
        found = self._select(versions.c.name == match[1], versions.c.version == wanted)
        return found[0] if found else None

    def get(self, reference: str) -> Version:
        if version := self.find(reference):
            return version
        raise NotFound(f"no model is named {reference!r}", fix="see `topoglot models list`")

    def versions(self, name: str | None = None) -> list[Version]:
        """Every version of one name, or of all."""
        if name is None:
            return self._select()
        return self._select(versions.c.name == self.get(name).name)

    def promote(self, reference: str) -> Version:
        """Make `name@version` current; a bare name means its newest version."""
        version = self.get(reference) if "@" in reference else self.versions(reference)[-1]
        self.guard(self.get(version.name), version.key, version.member, False)
        with self.database.write() as connection:
            pointer = update(names).filter_by(name=version.name)
            connection.execute(pointer.values(current=version.version))
        return self.get(str(version))

    def rollback(self, name: str) -> Version:
        """Go back to the version that was current when the current one was made.

        If that is gone or unknown, the nearest older one that was not rejected stands in for it.
        """
        current = self.get(self.get(name).name)
        older = [v for v in self.versions(name) if v.version < current.version]
        replaced = [v for v in older if v.version == current.summary.get("replaced")]
        earlier = replaced or [v for v in older if not v.objection] or older[:1]
        if not earlier:
            raise Conflict(f"{current} is the oldest version, so there is none to go back to")
        return self.promote(str(earlier[-1]))

    def remove(self, reference: str) -> list[Version]:
        """Forget one version, or a name with all of its versions."""
        version = self.get(reference)
        removed = [version] if "@" in reference else self.versions(reference)
        whole = len(removed) == len(self.versions(version.name))
        if version.current and not whole:
            raise Conflict(f"{version} is the current version", fix="promote another one first")
        with self.database.write() as connection:
            one = delete(versions).filter_by(name=version.name, version=version.version)
            connection.execute(delete(names).filter_by(name=version.name) if whole else one)
        return removed

    def _select(self, *conditions: Any) -> list[Version]:
        query = _VERSIONS.where(*conditions).order_by(versions.c.name, versions.c.version)
        with self.database.read() as connection:
            return [Version(**row._asdict()) for row in connection.execute(query)]


def require_current(connection: Connection, name: str, *keys: str) -> None:
    """Lock a name, and raise if it has moved to none of these artifacts.

    A job that began from `name` must not undo a rollback or another job's update.
    """
    current = connection.scalar(select(names.c.current).filter_by(name=name).with_for_update())
    key = connection.scalar(select(versions.c.key).filter_by(name=name, version=current))
    if key is not None and key not in keys:
        raise Conflict(
            f"{name} was moved to {name}@{current} while this job worked on another version",
            fix="run the command again, to start from there",
        )


def _other_kind(name: str, found: str, wanted: str) -> Conflict:
    return Conflict(
        f"the name {name!r} is taken by another kind of model ({found}, not {wanted})",
        fix="choose another name",
    )
