"""The server's jobs, names and schedules, with the methods of their local counterparts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from topoglot_api.client.connection import Connection, segment
from topoglot_api.messages import JobStatus
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.records import Event, Progress, Schedule, ScheduleRun, TaskRecord, Version

Row = TypeVar("Row", Event, TaskRecord)

_PAGE = 5000


@dataclass(frozen=True)
class RemoteJobs:
    _connection: Connection

    def get(self, job_id: str) -> JobStatus:
        return self._connection.get(JobStatus, f"/jobs/{segment(job_id)}")

    def recent(self, limit: int = 20, state: str | None = None) -> list[JobStatus]:
        return self._connection.get(list[JobStatus], "/jobs", limit=limit, state=state)

    def progress(self, job_id: str) -> Progress:
        return self._connection.get(Progress, f"/jobs/{segment(job_id)}/progress")

    def tasks(self, job_id: str) -> list[TaskRecord]:
        return self._all(list[TaskRecord], f"/jobs/{segment(job_id)}/tasks", 0)

    def events(self, job_id: str, after: int = 0) -> list[Event]:
        """Return the events of the job's log whose ids are higher than `after`."""
        return self._all(list[Event], f"/jobs/{segment(job_id)}/log", after)

    def cancel(self, job_id: str) -> bool:
        """Stop a job; return whether it was running."""
        try:
            self._act(job_id, "cancel")
        except Conflict:
            return False
        return True

    def retry(self, job_id: str) -> None:
        """Run a failed or cancelled job again, from its finished tasks."""
        self._act(job_id, "retry")

    def _act(self, job_id: str, verb: str) -> None:
        path = f"/jobs/{segment(job_id)}/{verb}"
        self._connection.call(JobStatus, "POST", path, repeatable=False)

    def _all(self, kind: type[list[Row]], path: str, after: int) -> list[Row]:
        rows: list[Row] = []
        while True:
            page = self._connection.get(kind, path, after=after, limit=_PAGE)
            rows += page
            if len(page) < _PAGE:
                return rows
            after = page[-1].id


@dataclass(frozen=True)
class RemoteNames:
    _connection: Connection

    def get(self, reference: str) -> Version:
        """Return the version that `name` or `name@version` points at."""
        return self._connection.get(Version, f"/models/{segment(reference)}")

    def find(self, reference: str) -> Version | None:
        return unless_missing(lambda: self.get(reference))

    def versions(self, name: str | None = None) -> list[Version]:
        return self._connection.get(list[Version], "/models", name=name)

    def promote(self, reference: str) -> Version:
        return self._connection.call(Version, "POST", f"/models/{segment(reference)}/promote")

    def rollback(self, name: str) -> Version:
        path = f"/models/{segment(name)}/rollback"
        return self._connection.call(Version, "POST", path, repeatable=False)

    def remove(self, reference: str) -> list[Version]:
        path = f"/models/{segment(reference)}"
        return self._connection.call(list[Version], "DELETE", path, repeatable=False)


@dataclass(frozen=True)
class RemoteSchedules:
    _connection: Connection

    def add(self, name: str, *, cron: str, crawl: list[str], **options: Any) -> Schedule:
        """`crawl` lists `s3://` prefixes, or `file://` folders under the server's roots."""
        body = {"name": name, "cron": cron, "crawl": crawl, **options}
        return self._connection.call(Schedule, "POST", "/schedules", body, repeatable=False)

    def all(self) -> list[Schedule]:
        return self._connection.get(list[Schedule], "/schedules")

    def get(self, name: str) -> Schedule:
        return self._act("GET", name)

    def runs(self, name: str, limit: int = 20) -> list[ScheduleRun]:
        path = f"/schedules/{segment(name)}/runs"
        return self._connection.get(list[ScheduleRun], path, limit=limit)

    def pause(self, name: str) -> Schedule:
        return self._act("POST", name, "/pause")

    def resume(self, name: str) -> Schedule:
        return self._act("POST", name, "/resume")

    def trigger(self, name: str) -> Schedule:
        return self._act("POST", name, "/trigger")

    def remove(self, name: str) -> Schedule:
        return self._act("DELETE", name)

    def _act(self, method: str, name: str, verb: str = "") -> Schedule:
        path = f"/schedules/{segment(name)}{verb}"
        return self._connection.call(Schedule, method, path, repeatable=method != "DELETE")


def unless_missing(look_up: Callable[[], Any]) -> Any:
    try:
        return look_up()
    except NotFound:
        return None
