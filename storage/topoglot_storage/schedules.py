"""Schedules, the slots that they have fired in, and the files that they have taken."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from topoglot_storage.database import NOW, Database
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.records import FAILED, NOT_FIRED, Schedule, ScheduleRun
from topoglot_storage.schema import jobs, schedule_files, schedule_runs, schedules

_SCHEDULES = select(*(schedules.c[field.name] for field in fields(Schedule))).order_by("name")
_RUNS_KEPT_S = 30 * 86400.0
_LATE_S = 60.0
_PASSED_OVER = "the other files were tried without it"  # This is the note of such a failed run.


class SlotTaken(Exception):
    """Another process fired the slot, or the schedule was changed meanwhile."""


class Schedules:
    def __init__(self, database: Database) -> None:
        self.database = database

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

    def pass_over_bad_files(self) -> None:
        """Make a schedule due at once if its latest run failed on one of several files."""
        others = schedule_runs.alias()
        latest = select(func.max(others.c.slot)).where(others.c.name == schedules.c.name)
        query = (
            select(schedule_runs.c.name, schedule_runs.c.slot, jobs.c.spec, jobs.c.error)
            .select_from(schedules)
            .join(schedule_runs, schedule_runs.c.name == schedules.c.name)
            .join(jobs, jobs.c.id == schedule_runs.c.job_id)
            .where(schedule_runs.c.slot == latest.scalar_subquery(), ~schedules.c.paused)
            .where(jobs.c.state == "failed", schedule_runs.c.note != _PASSED_OVER)
        )
        with self.database.read() as connection:
            failed = connection.execute(query).all()
        for run in failed:
            files = [file["name"] for file in run.spec["crawl"]]
            if len(files) > 1 and run.error.get("bad_input") and run.error.get("path") in files:
                mark = update(schedule_runs).filter_by(name=run.name, slot=run.slot)
                mark = mark.where(schedule_runs.c.note != _PASSED_OVER).values(note=_PASSED_OVER)
                with self.database.write() as connection:
                    if connection.execute(mark).rowcount:
                        now = update(schedules).filter_by(name=run.name).values(next_at=NOW)
                        connection.execute(now)

    def passed_over(self, name: str) -> set[str]:
        """The names of the files that have failed the runs just before this one."""
        runs = takewhile(lambda run: run.note == _PASSED_OVER, self._runs(name, None))
        return {run.error["path"] for run in runs if run.error}

    def runs(self, name: str, limit: int = 20) -> list[ScheduleRun]:
        """The latest slots, newest first, each with how its job ended."""
        return [ScheduleRun(row.slot, row.job_id, _outcome(row)) for row in self._runs(name, limit)]

    def _runs(self, name: str, limit: int | None) -> Sequence[Any]:
        query = (
            select(schedule_runs, jobs.c.state, jobs.c.result, jobs.c.error)
            .outerjoin(jobs, jobs.c.id == schedule_runs.c.job_id)
            .where(schedule_runs.c.name == name)
            .order_by(schedule_runs.c.slot.desc())
        )
        with self.database.read() as connection:
            return connection.execute(query.limit(limit)).all()

    def troubles(self) -> dict[str, str]:
        """Map each schedule that is not keeping its atlas up to date to the reason."""
        failed = {
            schedule.name: run.outcome
            for schedule in self.all()
            if not schedule.paused
            for age, run in enumerate(self.runs(schedule.name, 2))
            if run.outcome.startswith(FAILED) and (age == 0 or run.outcome.endswith(_PASSED_OVER))
        }
        return failed | {schedule.name: NOT_FIRED for schedule in self.due(_LATE_S)}

    def _select(self, query: Any) -> list[Schedule]:
        with self.database.read() as connection:
            return [Schedule(**row._asdict()) for row in connection.execute(query)]


def _outcome(run: Any) -> str:
    if run.error:
        place = ":".join(str(run.error[key]) for key in ("path", "line") if run.error.get(key))
        sequel = f"; {run.note}" if run.note == _PASSED_OVER else ""
        return FAILED + ": ".join(filter(None, (place, run.error["cause"]))) + sequel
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
