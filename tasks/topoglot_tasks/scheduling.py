"""Keeping a named atlas up to date with the crawls that arrive under a prefix."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from sqlalchemy import Connection

from topoglot.atlas import layout
from topoglot.atlas.sources import known_digests
from topoglot.errors import InputError
from topoglot.planning import File
from topoglot_storage.records import FAILED, Schedule
from topoglot_storage.schedules import Schedules, SlotTaken
from topoglot_tasks.backend import Backend
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.prefixes import checked_prefix, files_at, identity_of
from topoglot_tasks.resolve import Resolver, named_model, share
from topoglot_tasks.schedule_options import ScheduleOptions
from topoglot_tasks.spec import Spec
from topoglot_tasks.update.spec import UpdateSpec

log = logging.getLogger("topoglot.schedules")

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


class Submit(Protocol):
    def __call__(
        self, spec: Spec, *, name: str, also: Callable[[Connection, str], None]
    ) -> str: ...


def next_slot(cron: str, timezone: str, after: float) -> float:
    """The first time later than `after` that `cron` names."""
    try:
        zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise InputError(f"{timezone!r} is not a time zone", "name one as in Europe/Oslo") from None
    try:
        slots = CronSim(_SHORTHANDS.get(cron, cron), datetime.fromtimestamp(after, zone))
        return next(slot for slot in map(datetime.timestamp, slots) if slot > after)
    except (CronSimError, StopIteration, ValueError) as error:
        raise InputError(
            f"{cron!r} is not a usable cron expression: {str(error).lower() or 'it never fires'}",
            fix="give minute, hour, day, month and weekday, as in '30 2 * * 1'",
        ) from None


class Scheduler(Schedules):
    """Any number of processes may run one: a slot is used up in the transaction of its job."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.database)
        self.backend = backend

    def add(self, name: str, **options: Any) -> Schedule:
        """Add the schedule of the atlas `name`. `ScheduleOptions` declares the options."""
        given = ScheduleOptions.from_options(options)
        self.backend.names.check(name, "atlas")
        schedule = Schedule(
            name=name,
            crawl=[checked_prefix(prefix, self.backend.settings) for prefix in given.crawl],
            paused=False,
            next_at=next_slot(given.cron, given.timezone, self.database.now()),
            **given.model_dump(exclude={"crawl"}),
        )
        self.insert(schedule)
        return schedule

    def pause(self, name: str) -> Schedule:
        return self.change(self.get(name).name, paused=True)

    def resume(self, name: str) -> Schedule:
        """Go on from the next slot. Those missed while paused are not made up."""
        return self.change(name, paused=False, next_at=self._next(self.get(name)))

    def trigger(self, name: str) -> Schedule:
        """Make a slot of the present moment."""
        if self.get(name).paused:
            raise InputError(f"{name!r} is paused", fix=f"run `topoglot schedule resume {name}`")
        return self.change(name, next_at=self.database.now())

    def fire_due(self, submit: Submit) -> None:
        """Start a job for each schedule that is due. All the slots that it missed count as one."""
        self.pass_over_bad_files()
        for schedule in self.due():
            with suppress(SlotTaken):
                try:
                    self._fire(schedule, submit)
                except (InputError, OSError) as error:
                    self._skip(schedule, FAILED + str(error).partition("\nfix:")[0])

    def _fire(self, schedule: Schedule, submit: Submit) -> None:
        resolver = Resolver(self.backend)
        taken = self.taken(schedule.name)
        listed = {identity_of(file): file for p in schedule.crawl for file in files_at(p)}
        bad = self.passed_over(schedule.name)
        unseen = {i: file for i, file in listed.items() if i not in taken and file.name not in bad}
        spec = self._job_for(schedule, resolver.resolve(list(unseen.values()))) if unseen else None
        if spec is None:
            self._skip(schedule, "nothing new", list(unseen))
            return

        def use_slot(connection: Connection, job_id: str) -> None:
            note = f"{len(unseen)} new files"
            self.record(
                connection, schedule, next_at=next_at, note=note, job_id=job_id, files=unseen
            )

        next_at = self._next(schedule)
        job_id = submit(spec, name=schedule.name, also=use_slot)
        log.info("%s: started a job.", schedule.name, extra={"job": job_id})

    def _job_for(self, schedule: Schedule, files: list[File]) -> Spec | None:
        """The first run builds the atlas; later ones add to its current version."""
        current = self.backend.names.find(schedule.name)
        if current is not None:
            with self.backend.store.open(current.key, layout.SOURCES) as sources:
                known = known_digests(sources.parent)
            files = [file for file in files if file.digest not in known]
        if not files:
            return None
        if self.backend.settings.broker_url:
            files = [share(self.backend, file) for file in files]
        if current is None:
            return BuildSpec(crawl=files, ranks=1)
        base = named_model(self.backend, schedule.name, current)
        days = schedule.max_age_days
        return UpdateSpec(base=base, crawl=files, max_age_days=days, sift=True, ranks=1)

    def _skip(self, schedule: Schedule, note: str, files: list[str] | None = None) -> None:
        next_at = self._next(schedule)
        with self.backend.database.write() as connection:
            self.record(connection, schedule, next_at=next_at, note=note, files=files or ())
        log.info("%s: %s.", schedule.name, note)

    def _next(self, schedule: Schedule) -> float:
        return next_slot(schedule.cron, schedule.timezone, self.database.now())
