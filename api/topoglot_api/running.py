"""Running a command's job: in this process, on a server, or on workers if a broker is set."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from topoglot.errors import InputError
from topoglot.outputs import check_out, export
from topoglot.planning import Ref
from topoglot_api.invocation import Invocation
from topoglot_api.messages import JOB
from topoglot_api.progress import progress_bar
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import Job, Progress
from topoglot_tasks.failures import explain, outcome
from topoglot_tasks.registry import load
from topoglot_tasks.resolve import share
from topoglot_tasks.spec import Spec, inputs_of, map_inputs

if TYPE_CHECKING:
    from topoglot_tasks.coordinator import Coordinator
    from topoglot_worker.broker import Dispatcher

_POLL_S = 0.25
_PATIENCE_S = 60.0

T = TypeVar("T")

log = logging.getLogger("topoglot")


@dataclass
class Finished:
    """A job that has succeeded."""

    job: Job
    out: Path | None
    fetch: Callable[[], Path] = field(repr=False)
    server: str | None = None

    @property
    def result(self) -> dict[str, Any]:
        return self.job.result or {}

    @property
    def summary(self) -> dict[str, Any]:
        return self.result["summary"]

    @cached_property
    def path(self) -> Path:
        """The result on this machine: --out if that was given."""
        return self.out or self.fetch()

    @property
    def model(self) -> str:
        """The result as an argument for a further job. One that is on a server stays there."""
        return JOB + self.job.id if self.server else str(self.path)

    def report(self, filename: str) -> str:
        """Return the path of the result's report, or its address if it is only on the server."""
        if self.server and not self.out:
            return f"{self.server}/reports/{self.name or JOB + self.job.id}"
        return str(self.path / filename)

    @property
    def name(self) -> str | None:
        """The name under which the result was registered, with its version."""
        return self.job.name and f"{self.job.name}@{self.result['version']}"

    def describe(self) -> dict[str, Any]:
        out = self.out and str(self.out)
        return {**self.summary, "job": self.job.id, "out": out, "name": self.name}


def run_job(run: Invocation, spec: Spec, out: Path | None, name: str | None) -> Finished:
    _check_options(run, spec.produces, out)
    if run.client:
        spec = map_inputs(spec, run.locate_for_server)
        if out is not None:
            check_out(out, spec.produces, inputs_of(spec))
        with run.progress("upload"):
            job_id = run.client.submit(spec, name=name).id
        return _await_workers(run, job_id, out)
    spec = run.resolver.resolve(spec)
    if out is not None:
        check_out(out, spec.produces, inputs_of(spec))
    if run.backend.settings.broker_url:
        dispatcher = _dispatcher(run)
        shared = map_inputs(spec, lambda item, _: [share(run.backend, item)])
        return _await_workers(run, dispatcher.submit(shared, name), out)
    coordinator = _own_coordinator(run)
    job_id = coordinator.submit(spec, cores=run.threads, memory_bytes=run.memory_bytes, name=name)
    return _run_here(run, coordinator, job_id, out)


def retry_job(run: Invocation, job_id: str, out: Path | None) -> Finished:
    _check_options(run, _produces(run.jobs.get(job_id)), out)
    if run.client or run.backend.settings.broker_url:
        (run.client.jobs if run.client else _dispatcher(run)).retry(job_id)
        return _await_workers(run, job_id, out)
    coordinator = _own_coordinator(run)
    coordinator.restart(job_id, cores=run.threads, memory_bytes=run.memory_bytes)
    return _run_here(run, coordinator, job_id, out)


def follow_job(run: Invocation, job_id: str, out: Path | None) -> Finished:
    """Show the progress and the log of a job that runs elsewhere, then deliver its result."""
    job = run.jobs.get(job_id)
    if out is not None:
        check_out(out, _produces(job))
    seen = max((event.id for event in run.jobs.events(job_id)), default=0)
    started = time.monotonic()

    def wait(seconds: float) -> None:
        nonlocal seen
        for event in _patiently(partial(run.jobs.events, job_id, after=seen)):
            seen = event.id
            if event.task_id is not None:
                log.log(logging.getLevelName(event.level.upper()), "%s", event.message)
        time.sleep(min(seconds, 0.02 + (time.monotonic() - started) / 10))

    watch(job.kind, lambda: _patiently(lambda: run.jobs.progress(job_id)), wait)
    return _deliver(run, job_id, out)


def watch(label: str, poll: Callable[[], Progress], wait: Callable[[float], Any]) -> Progress:
    """Show a job's progress until it ends."""
    with progress_bar(label) as bar:
        while (progress := poll()).state == "running":
            detail = ", ".join(progress.running) or "waiting"
            bar.update(progress.fraction, detail, progress.remaining_s)
            wait(_POLL_S)
    return progress


def _patiently(ask: Callable[[], T]) -> T:
    """A job outlives a restart of its database, and so should the command that watches it."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            return ask()
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_POLL_S)


def _check_options(run: Invocation, kind: str, out: Path | None) -> None:
    if run.detach and not (run.client or run.backend.settings.broker_url):
        raise InputError("--detach needs workers", fix="give --server or set TOPOGLOT_BROKER_URL")
    if run.detach and out is not None:
        fix = "leave it out, and later run `topoglot jobs watch JOB --out PATH`"
        raise InputError("--out cannot be written after --detach", fix)
    if out is not None:
        check_out(out, kind)


def _produces(job: Job) -> str:
    return load(job.spec_type).produces


def _own_coordinator(run: Invocation) -> "Coordinator":
    from topoglot_tasks.coordinator import Coordinator

    coordinator = Coordinator(run.backend, owner=run.backend.store.workspace.id)
    coordinator.clear_abandoned()
    return coordinator


def _dispatcher(run: Invocation) -> "Dispatcher":
    from topoglot_tasks.coordinator import Coordinator
    from topoglot_worker.broker import Dispatcher, waiting_tasks

    dispatcher = Dispatcher(Coordinator(run.backend))
    run.resources.enter_context(dispatcher.app)
    waiting_tasks(dispatcher.app)
    if not dispatcher.workers():
        log.warning("No worker is running; the job will wait for `topoglot worker`.")
    return dispatcher


def _await_workers(run: Invocation, job_id: str, out: Path | None) -> Finished:
    if run.detach:
        run.show({"job": job_id}, job_id)
        raise typer.Exit
    try:
        return follow_job(run, job_id, out)
    except KeyboardInterrupt:
        _interrupt(run, job_id)
        raise


def _run_here(
    run: Invocation, coordinator: "Coordinator", job_id: str, out: Path | None
) -> Finished:
    from topoglot_worker.pool import Pool

    jobs = coordinator.jobs
    with Pool(coordinator, threads=run.threads, memory_bytes=run.memory_bytes) as pool:

        def wait(seconds: float) -> None:
            pool.changed.wait(seconds)
            pool.changed.clear()
            if pool.failure:
                raise pool.failure

        try:
            watch(jobs.get(job_id).kind, lambda: jobs.progress(job_id), wait)
        except KeyboardInterrupt:
            pool.attempts.close()
            _interrupt(run, job_id)
            raise
    done = _deliver(run, job_id, out)
    if not run.backend.settings.database_url:  # Only its operator trims a shared store.
        coordinator.catalog.collect(keep_bytes=max(run.backend.settings.cache_bytes, 1))
    return done


def _interrupt(run: Invocation, job_id: str) -> None:
    if run.client:
        run.client.jobs.cancel(job_id)
    else:
        run.backend.jobs.cancel(job_id, "interrupted")
    log.info("Interrupted. The same command resumes from the finished tasks.")


def _deliver(run: Invocation, job_id: str, out: Path | None) -> Finished:
    job = run.jobs.get(job_id)
    result = outcome(job)
    tasks = run.jobs.progress(job_id).tasks
    if reused := tasks.get("reused"):
        log.info("Reused %d of %d tasks from earlier runs.", reused, sum(tasks.values()))
    if run.client:
        done = Finished(job, out, lambda: run.fetch(JOB + job_id), run.client.connection.url)
    else:
        done = Finished(job, out, lambda: run.context.path(Ref(result["key"], result["member"])))
    if out is not None:
        try:
            if run.client:
                with run.progress("download"):
                    run.client.download(JOB + job_id, out)
            else:
                run.backend.store.verify_before_copying(result["key"])
                export(done.fetch(), out, result["kind"])
        except OSError as error:
            raise explain(error, out) from None
    if done.name:
        log.info("Registered as %s%s.", done.name, "" if result["promoted"] else ", not promoted")
    return done
