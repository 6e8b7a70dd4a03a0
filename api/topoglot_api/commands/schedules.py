"""`topoglot schedule ...`"""

import logging
import time
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from topoglot.errors import TopoglotError
from topoglot_api.command import Run, command
from topoglot_api.tables import table
from topoglot_storage.records import FAILED, NOT_FIRED, Schedule, ScheduleRun
from topoglot_tasks.schedule_options import ScheduleOptions

if TYPE_CHECKING:
    from topoglot_api.client.remote import RemoteSchedules
    from topoglot_tasks.scheduling import Scheduler

Name = Annotated[str, typer.Argument(metavar="NAME", help="The atlas that is kept up to date.")]

_FIRED_WITHIN_S = 5.0  # Beat looks every second, and a server every two.

log = logging.getLogger("topoglot")


@command(ScheduleOptions, compute=False, server=True)
def add(run: Run, name: Name, **options: Any) -> None:
    """Add what is new under PREFIX to the atlas NAME, each time that EXPR comes round.

    `topoglot beat` fires schedules, and so does `topoglot serve` when it has no broker.
    """
    _show(run, _scheduler(run).add(name, **dict(ScheduleOptions.from_options(options))))


@command(compute=False, server=True)
def list_schedules(run: Run) -> None:
    """List the schedules, each with its next slot and what came of its last."""
    scheduler = _scheduler(run)
    found = [(schedule, scheduler.runs(schedule.name, 1)) for schedule in scheduler.all()]
    rows = [
        (s.name, s.cron, " ".join(s.crawl), _next(run, s), runs[0].outcome if runs else "")
        for s, runs in found
    ]
    run.show(
        {"schedules": [asdict(s) | {"last": runs[0] if runs else None} for s, runs in found]},
        table(("NAME", "CRON", "CRAWL", "NEXT", "LAST"), rows)
        if rows
        else "There are no schedules.",
    )


@command(compute=False, server=True)
def show(run: Run, name: Name) -> None:
    """Show what came of a schedule's latest slots."""
    scheduler = _scheduler(run)
    schedule, runs = scheduler.get(name), scheduler.runs(name, 20)
    rows = [(_local(schedule, each.slot), each.job_id, each.outcome) for each in runs]
    text = f"{table(('SLOT', 'JOB', 'OUTCOME'), rows)}\n\nNext run: {_next(run, schedule)}."
    run.show(asdict(schedule) | {"runs": runs}, text)


@command(compute=False, server=True)
def pause(run: Run, name: Name) -> None:
    """Stop a schedule from firing. A job that it has started goes on."""
    _show(run, _scheduler(run).pause(name))


@command(compute=False, server=True)
def resume(run: Run, name: Name) -> None:
    """Let a paused schedule fire again, from its next slot."""
    _show(run, _scheduler(run).resume(name))


@command(compute=False, server=True)
def trigger(
    run: Run,
    name: Name,
    wait: Annotated[bool, typer.Option("--wait", help="Follow the slot to its end.")] = False,
) -> None:
    """Make a schedule due now, and say what its slot starts."""
    scheduler = _scheduler(run)
    schedule = scheduler.trigger(name)

    def fired() -> ScheduleRun | None:
        return next((r for r in scheduler.runs(name, 1) if r.slot >= schedule.next_at), None)

    deadline = time.monotonic() + _FIRED_WITHIN_S
    while not fired() and time.monotonic() < deadline:
        time.sleep(0.1)
    if wait and not fired():
        log.info("%s is waiting: %s.", name, _next(run, schedule))
        while not fired():
            time.sleep(1)
    if wait and (slot := fired()) and slot.job_id:
        from topoglot_api.running import follow_job

        follow_job(run, slot.job_id, None)
    if not (slot := fired()):
        return _show(run, schedule)
    if slot.outcome.startswith(FAILED):
        raise TopoglotError(f"{name} {slot.outcome}")
    job = f" (job {slot.job_id})" if slot.job_id else ""
    run.show(asdict(schedule) | {"run": slot}, f"{name}: {slot.outcome}{job}.")


@command(compute=False, server=True)
def remove(run: Run, name: Name) -> None:
    """Delete a schedule. The atlas and its versions stay."""
    _scheduler(run).remove(name)
    run.show({"removed": name}, f"Removed the schedule of {name}.")


def _scheduler(run: Run) -> "Scheduler | RemoteSchedules":
    if run.client:
        return run.client.schedules
    from topoglot_tasks.scheduling import Scheduler

    return Scheduler(run.backend)


def _show(run: Run, schedule: Schedule) -> None:
    run.show(asdict(schedule), f"Next run of {schedule.name}: {_next(run, schedule)}.")


def _next(run: Run, schedule: Schedule) -> str:
    if schedule.paused:
        return "paused"
    if time.time() < schedule.next_at + _FIRED_WITHIN_S:
        return _local(schedule, schedule.next_at)
    waited_for = [job.id for job in run.jobs.recent(1000, "running") if job.name == schedule.name]
    return f"after job {waited_for[0]}" if waited_for else NOT_FIRED


def _local(schedule: Schedule, unix_s: float) -> str:
    zone = UTC if schedule.timezone == "UTC" else ZoneInfo(schedule.timezone)
    return datetime.fromtimestamp(unix_s, zone).strftime("%Y-%m-%d %H:%M:%S %Z")
