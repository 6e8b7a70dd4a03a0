"""Submitting, following and stopping jobs."""

import logging
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query

from topoglot_api.messages import JobStatus
from topoglot_api.server.service import Service, api_router, built
from topoglot_storage.errors import Conflict
from topoglot_storage.jobs import Jobs
from topoglot_storage.records import Event, Job, Progress, TaskRecord
from topoglot_tasks.registry import spec_types
from topoglot_tasks.spec import Spec
from topoglot_worker.logs import redact

State = Literal["running", "done", "failed", "cancelled"]
Limit = Annotated[int, Query(ge=1, le=10_000)]
After = Annotated[int, Query(ge=0, le=2**53, description="Only those with a higher id.")]
Name = Annotated[str | None, Query(description="Register the result under this name.")]
Key = Annotated[
    str | None,
    Header(
        pattern="^[ -~]{1,200}$", description="The same request with the same key is the same job."
    ),
]

log = logging.getLogger("topoglot.server")


def status_of(jobs: Jobs, job: Job) -> JobStatus:
    error = job.error and {k: redact(v) if isinstance(v, str) else v for k, v in job.error.items()}
    return JobStatus(**vars(replace(job, error=error)), progress=jobs.progress(job.id))


def log_of(jobs: Jobs, job_id: str, limit: int | None = None, after: int = 0) -> list[Event]:
    return [replace(e, message=redact(e.message)) for e in jobs.events(job_id, limit, after)]


def router(service: Service) -> APIRouter:
    api, jobs = api_router("jobs"), service.backend.jobs

    def add_kind(kind: str, spec_type: type[Spec]) -> None:
        def submit(spec: Any, name: Name = None, idempotency_key: Key = None) -> JobStatus:
            if name is not None:
                service.backend.names.check(name, spec_type.produces)
            job_id = service.runner.submit(service.admission.admit(spec), name, idempotency_key)
            log.info("A job was submitted.", extra={"job": job_id, "kind": kind})
            return get_job(job_id)

        submit.__annotations__["spec"] = built(spec_type)
        api.post(f"/jobs/{kind}", name=f"submit_{kind}", status_code=202)(submit)

    for kind, spec_type in spec_types().items():
        add_kind(kind, spec_type)

    @api.get("/jobs")
    def list_jobs(limit: Limit = 20, state: State | None = None) -> list[JobStatus]:
        """List the latest jobs, newest first."""
        return [status_of(jobs, job) for job in jobs.recent(limit, state)]

    @api.get("/jobs/{job_id}")
    def get_job(job_id: str) -> JobStatus:
        """Give a job's specification and progress, and its result or error once it has one."""
        return status_of(jobs, jobs.get(job_id))

    @api.get("/jobs/{job_id}/progress")
    def get_progress(job_id: str) -> Progress:
        """Give only a job's progress, for polling."""
        return jobs.progress(job_id if job_id.isalnum() else jobs.get(job_id).id)

    @api.get("/jobs/{job_id}/tasks")
    def list_tasks(job_id: str, limit: Limit = 1000, after: After = 0) -> list[TaskRecord]:
        """List the tasks planned so far, in order. `needs` holds the ids of other tasks."""
        return jobs.tasks(jobs.get(job_id).id, limit, after)

    @api.get("/jobs/{job_id}/log")
    def get_log(job_id: str, limit: Limit = 1000, after: After = 0) -> list[Event]:
        return log_of(jobs, jobs.get(job_id).id, limit, after)

    @api.post("/jobs/{job_id}/cancel")
    def cancel_job(job_id: str) -> JobStatus:
        """Stop a running job. What its finished tasks made is kept for a retry."""
        if not jobs.cancel(jobs.get(job_id).id):
            raise Conflict(f"job {job_id} is not running: it is {jobs.get(job_id).state}")
        log.info("A job was cancelled.", extra={"job": job_id})
        return get_job(job_id)

    @api.post("/jobs/{job_id}/retry")
    def retry_job(job_id: str) -> JobStatus:
        """Run a failed or cancelled job again, from its finished tasks.

        Inputs under the server's roots are read again. A job that failed on an upload is refused.
        """
        if jobs.get(job_id).owner is not None:  # Its inputs were never checked against the roots.
            fix = f"run `topoglot jobs retry {job_id}` on the server's machine, without --server"
            raise Conflict(f"job {job_id} was run by a command, not by the service", fix)
        service.runner.retry(job_id, service.admission.may_read)
        log.info("A job was retried.", extra={"job": job_id})
        return get_job(job_id)

    return api
