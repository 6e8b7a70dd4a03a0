"""Which artifacts exist and when they were last wanted; freeing those that nothing needs."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from sqlalchemy import Connection, delete, func, or_, select, update

from topoglot_storage.artifacts import Manifest, Store
from topoglot_storage.database import NOW, Database, batches
from topoglot_storage.records import Freed
from topoglot_storage.schema import artifacts, jobs, key_prefix, loans, schedule_files, versions

GRACE_S = 30.0  # The result of a job that has just ended is kept this long for its client.
HISTORY_S = 30 * 86400.0  # The record of a job is kept this long.

_UNLENT = ~select(loans).where(loans.c.lender == artifacts.c.key).exists()


class Catalog:
    """The database's list of artifacts, with the time at which each was last used.

    A job uses an artifact only after `record` or `find` has updated that time, and `collect` spares
    everything used since the oldest live job began.
    """

    def __init__(self, database: Database, store: Store) -> None:
        self.database = database
        self.store = store
        new = database.upsert(artifacts).values(used_at=NOW)
        again = {"used_at": NOW, "size_bytes": new.excluded.size_bytes}
        self._record = new.on_conflict_do_update(index_elements=["key"], set_=again)

    @cached_property
    def prefix(self) -> str:
        """What the keys of this database's artifacts start with."""
        with self.database.write() as connection:
            first = {"id": 1, "prefix": secrets.token_hex(4)}
            connection.execute(self.database.upsert(key_prefix).on_conflict_do_nothing(), first)
            return connection.execute(select(key_prefix.c.prefix)).scalar_one()

    def record(self, connection: Connection, key: str, manifest: Manifest) -> None:
        row = {"key": key, "size_bytes": manifest.own_bytes, "summary": manifest.summary}
        connection.execute(self._record, row)
        if rows := [{"key": key, "lender": lender} for lender in manifest.lenders]:
            connection.execute(self.database.upsert(loans).on_conflict_do_nothing(), rows)

    def find(self, keys: Sequence[str]) -> dict[str, Manifest]:
        """Those of `keys` that exist. The caller's job may rely on them until it ends."""
        listed: list[str] = []
        for batch in batches(keys):
            with self.database.write() as connection:
                stamp = update(artifacts).where(artifacts.c.key.in_(batch)).values(used_at=NOW)
                listed += connection.scalars(stamp.returning(artifacts.c.key))
        return {key: manifest for key in listed if (manifest := self.store.manifest(key))}

    def collect(
        self, *, keep_bytes: int = 0, older_than_s: float = 0.0, dry_run: bool = False
    ) -> Freed:
        """Delete unnamed artifacts, least recently used first, until `keep_bytes` are left."""
        unnamed = artifacts.c.key.not_in(select(versions.c.key))
        with self.database.read() as connection:
            total = connection.scalar(select(func.sum(artifacts.c.size_bytes)).where(unnamed))
            if keep_bytes and (total or 0) <= keep_bytes:
                return Freed(0, 0)
            unneeded = (unnamed, artifacts.c.used_at < self._spared_since(connection, older_than_s))
            query = select(artifacts.c.key, artifacts.c.size_bytes).where(*unneeded)
            sizes = {
                row.key: row.size_bytes for row in connection.execute(query.order_by("used_at"))
            }
            lent = connection.execute(select(loans)).all()
        lenders = {loan.lender for loan in lent}
        count = size_bytes = 0
        retired = []
        for key, size in sizes.items():
            if keep_bytes and (total or 0) - size_bytes <= keep_bytes:
                break
            if key in lenders:
                retired.append(key)
            elif dry_run or self._delete(key, _UNLENT, *unneeded):
                count, size_bytes = count + 1, size_bytes + size
        if not dry_run:  # What an unneeded artifact has borrowed need not be kept for it.
            retired = [key for key in retired if self._retire(key, *unneeded)]
        manifest_of = cache(self.store.manifest)
        for key in retired:
            left: int | None
            if dry_run:
                borrowers = [row.key for row in lent if row.lender == key and row.key not in sizes]
                left = sum(_places_in(key, map(manifest_of, borrowers)).values())
            else:
                left = self._keep_only_lent(key, manifest_of, *unneeded)
            if left is not None and (left < sizes[key] or not left):
                count, size_bytes = count + 1, size_bytes + sizes[key] - left
        return Freed(count, size_bytes)

    def clean(self, *, older_than_s: float, dry_run: bool = False) -> Freed:
        """Delete all that no name or live job needs and that has not been used for a while."""
        freed = self.collect(older_than_s=older_than_s, dry_run=dry_run)
        if dry_run:
            return freed
        self.store.make_room(max(older_than_s, GRACE_S))
        with self.database.write() as connection:
            forgotten = jobs.c.finished_at < NOW - max(older_than_s, HISTORY_S)
            # Without its record, such a job would seem to have taken its schedule's files.
            unfinished = select(jobs.c.id).where(forgotten, jobs.c.state != "done")
            connection.execute(
                delete(schedule_files).where(schedule_files.c.job_id.in_(unfinished))
            )
            connection.execute(delete(jobs).where(forgotten))
        return replace(freed, strays=self._delete_unrecorded(older_than_s))

    def _delete_unrecorded(self, older_than_s: float) -> int:
        with self.database.read() as connection:
            spared_since = self._spared_since(connection, older_than_s)
            known = set(connection.scalars(select(artifacts.c.key)))
        old = [key for key, written_at in self.store.listing().items() if written_at < spared_since]
        strays = [key for key in old if key.startswith(self.prefix) and key not in known]
        with self.database.write() as connection:
            # Each gets a row first, so that it is deleted under a row lock like any artifact.
            for key in strays:
                stray = {"key": key, "size_bytes": 0, "summary": {}, "used_at": 0.0}
                connection.execute(self.database.upsert(artifacts).on_conflict_do_nothing(), stray)
        return sum(self._delete(key, artifacts.c.used_at == 0.0) for key in strays)

    def _spared_since(self, connection: Connection, older_than_s: float) -> float:
        live = or_(jobs.c.state == "running", jobs.c.finished_at > NOW - GRACE_S)
        now, oldest = connection.execute(select(NOW, func.min(jobs.c.started_at)).where(live)).one()
        return min(now - max(older_than_s, GRACE_S), oldest or now)

    def _retire(self, key: str, *conditions: Any) -> bool:
        """Withdraw an artifact and end its loans, but leave its own files to their borrowers."""
        with self.database.write(slow=True) as connection:
            if locked := _lock(connection, key, *conditions):
                self.store.withdraw(key)
                connection.execute(delete(loans).filter_by(key=key))
            return locked

    def _keep_only_lent(
        self, key: str, manifest_of: Callable[[str], Manifest | None], *conditions: Any
    ) -> int | None:
        """Delete a retired artifact's files that none borrows; return the bytes that are left."""
        with self.database.write(slow=True) as connection:
            if not _lock(connection, key, *conditions):
                return None
            borrowers = connection.scalars(select(loans.c.key).filter_by(lender=key)).all()
            manifests = [manifest_of(borrower) for borrower in borrowers]
            if None in manifests:  # What that borrower needs is unknown until it is mended or gone.
                return None
            places = _places_in(key, manifests)
            self.store.delete(key, keep=places)
            left = sum(places.values())
            change = update(artifacts).values(size_bytes=left) if places else delete(artifacts)
            connection.execute(change.where(artifacts.c.key == key))
            return left

    def _delete(self, key: str, *conditions: Any) -> bool:
        # The row stays locked until the files are gone, so `find` sees both or neither.
        with self.database.write(slow=True) as connection:
            gone = connection.execute(delete(artifacts).where(artifacts.c.key == key, *conditions))
            if gone.rowcount:
                self.store.delete(key)
            return bool(gone.rowcount)


def _lock(connection: Connection, key: str, *conditions: Any) -> bool:
    query = select(artifacts.c.key).where(artifacts.c.key == key, *conditions)
    return connection.scalar(query.with_for_update()) is not None


def _places_in(lender: str, borrowers: Iterable[Manifest | None]) -> dict[str, int]:
    """The sizes of the lender's files that the borrowers hold, by place."""
    return {
        place: manifest.files[name]
        for manifest in filter(None, borrowers)
        for name, place in manifest.borrowed.items()
        if place.startswith(f"{lender}/")
    }
