"""Schedules, the slots that they have fired in, and the files that they have taken."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from topoglot_storage.database import NOW, Database
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.records import FAILED, NOT_FIRED, Schedule, ScheduleRun
from topoglot_storage.schema import jobs, schedule_files, schedule_runs, schedules

_SCHEDULES = select(*(schedules.c[field.name] for field in fields(Schedule))).order_by("name")
_RUNS_KEPT_S = 30 * 86400.0
_LATE_S = 60.0


class SlotTaken(Exception):
    """Another process fired the slot, or the schedule was changed meanwhile."""


class Schedules:
    def __init__(self, database: Database) -> None:
        self.database = database

    def now(self) -> float:
        with self.database.read() as connection:
            return connection.execute(select(NOW)).scalar_one()

    def insert(self, schedule: Schedule) -> None:
        new = self.database.upsert(schedules).on_conflict_do_nothing().returning(schedules.c.name)
        with self.database.write() as connection:
            if not connection.scalar(new, vars(schedule)):
                fix = f"first run `topoglot schedule remove {schedule.name}`"
                raise Conflict(f"{schedule.name!r} already has a schedule", fix)

    def change(self, name: str, **values: Any) -> Schedule:
        with self.database.write() as connection:
            connection.execute(update(schedules).filter_by(name=name).values(**values))
        return self.get(name)

    def remove(self, name: str) -> Schedule:
        schedule = self.get(name)
        with self.database.write() as connection:
            connection.execute(delete(schedules).filter_by(name=name))
        return schedule

    def get(self, name: str) -> Schedule:
        if found := [schedule for schedule in self.all() if schedule.name == name]:
            return found[0]
        raise NotFound(f"there is no schedule {name!r}", fix="see `topoglot schedule list`")

    def all(self) -> list[Schedule]:
        return self._select(_SCHEDULES)

    def due(self, for_s: float = 0.0) -> list[Schedule]:
        """The schedules that have been due for `for_s`, unless a job for their name is running."""
        busy = select(jobs.c.id).where(jobs.c.state == "running", jobs.c.name == schedules.c.name)
        waiting = (~schedules.c.paused, schedules.c.next_at <= NOW - for_s, ~busy.exists())
        return self._select(_SCHEDULES.where(*waiting))

    def taken(self, name: str) -> set[str]:
        """The files that need not be read again: all but those of jobs that did not finish."""
        unfinished = select(jobs.c.id).where(
            jobs.c.id == schedule_files.c.job_id, jobs.c.state.in_(("failed", "cancelled"))
        )
        query = select(schedule_files.c.identity).filter_by(name=name).where(~unfinished.exists())
        with self.database.read() as connection:
            return set(connection.scalars(query))

    def record(
        self,
        connection: Connection,
        schedule: Schedule,
        *,
        next_at: float,
        note: str,
        job_id: str | None = None,
        files: Collection[str] = (),
    ) -> None:
        """Use up the schedule's slot. Call it in the transaction that creates the job."""
        name, slot = schedule.name, schedule.next_at
        unchanged = update(schedules).filter_by(name=name, next_at=slot, paused=False)
        if not connection.execute(unchanged.values(next_at=next_at)).rowcount:
            raise SlotTaken(f"the schedule {name!r} has moved on")
        run = {"name": name, "slot": slot, "job_id": job_id, "note": note}
        connection.execute(insert(schedule_runs), run)
        old = schedule_runs.c.slot < slot - _RUNS_KEPT_S
        connection.execute(delete(schedule_runs).filter_by(name=name).where(old))
        if files:
            new = self.database.upsert(schedule_files)
            again = {"job_id": new.excluded.job_id}
            connection.execute(
                new.on_conflict_do_update(index_elements=["name", "identity"], set_=again),
                [{"name": name, "identity": identity, "job_id": job_id} for identity in files],
            )

    def runs(self, name: str, limit: int = 20) -> list[ScheduleRun]:
        """The latest slots, newest first, each with how its job ended."""
        query = (
            select(schedule_runs, jobs.c.state, jobs.c.result, jobs.c.error)
            .outerjoin(jobs, jobs.c.id == schedule_runs.c.job_id)
            .where(schedule_runs.c.name == name)
            .order_by(schedule_runs.c.slot.desc())
        )
        with self.database.read() as connection:
            rows = connection.execute(query.limit(limit)).all()
        return [ScheduleRun(row.slot, row.job_id, _outcome(row)) for row in rows]

    def troubles(self) -> dict[str, str]:
        """Map each schedule that is not keeping its atlas up to date to the reason."""
        latest = ((s.name, run) for s in self.all() if not s.paused for run in self.runs(s.name, 1))
        failed = {name: run.outcome for name, run in latest if run.outcome.startswith(FAILED)}
        return failed | {schedule.name: NOT_FIRED for schedule in self.due(_LATE_S)}

    def _select(self, query: Any) -> list[Schedule]:
        with self.database.read() as connection:
            return [Schedule(**row._asdict()) for row in connection.execute(query)]


def _outcome(run: Any) -> str:
    if run.error:
        place = ":".join(str(run.error[key]) for key in ("path", "line") if run.error.get(key))
        return FAILED + ": ".join(filter(None, (place, run.error["cause"])))
    if not run.result:
        return f"{run.state}: {run.note}" if run.state else run.note
    version, summary = f"{run.name}@{run.result['version']}", run.result["summary"]
    outcome = f"promoted {version}"
    if not run.result["promoted"]:
        outcome = f"did not promote {version}: {summary.get('verdict')}"
    if left_out := summary.get("left_out"):
        more = f" and {len(left_out) - 1} more" if len(left_out) > 1 else ""
        outcome += f"; left out {next(iter(left_out))}{more}"
    return outcome
