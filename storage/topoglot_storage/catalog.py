"""Which artifacts exist and when they were last wanted; freeing those that nothing needs."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from sqlalchemy import Connection, delete, func, or_, select, update

from topoglot_storage.artifacts import Manifest, Store
from topoglot_storage.database import NOW, Database, batches
from topoglot_storage.records import Freed
from topoglot_storage.schema import artifacts, jobs, key_prefix, loans, schedule_files, versions

GRACE_S = 30.0  # The result of a job that has just ended is kept this long for its client.
HISTORY_S = 30 * 86400.0  # The record of a job is kept this long.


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
        kept = {loan.lender for loan in lent if loan.key not in sizes}
        while more := {loan.lender for loan in lent if loan.key in kept} - kept:
            kept |= more
        borrowers = {key: set[str]() for key in sizes if key not in kept}
        for loan in lent:
            borrowers.get(loan.lender, set()).add(loan.key)
        unlent = ~select(loans).where(loans.c.lender == artifacts.c.key).exists()
        count = size_bytes = 0
        for key in TopologicalSorter(borrowers).static_order():  # Lenders are deleted last.
            if keep_bytes and (total or 0) - size_bytes <= keep_bytes:
                break
            if dry_run or self._delete(key, unlent, *unneeded):
                count, size_bytes = count + 1, size_bytes + sizes[key]
        return Freed(count, size_bytes)

    def clean(self, *, older_than_s: float, dry_run: bool = False) -> Freed:
        """Delete all that no name or live job needs and that has not been used for a while."""
        freed = self.collect(older_than_s=older_than_s, dry_run=dry_run)
        if dry_run:
            return freed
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

    def _delete(self, key: str, *conditions: Any) -> bool:
        # The row stays locked until the files are gone, so `find` sees both or neither.
        with self.database.write(slow=True) as connection:
            gone = connection.execute(delete(artifacts).where(artifacts.c.key == key, *conditions))
            if gone.rowcount:
                self.store.delete(key)
            return bool(gone.rowcount)
