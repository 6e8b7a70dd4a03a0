"""Moves jobs forward. It keeps no state of its own, so any process may run one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from topoglot.errors import InputError
from topoglot.planning import Result, Summary
from topoglot.planning.inputs import Model, encode
from topoglot_storage.artifacts import Manifest
from topoglot_storage.claims import Claims
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.folder import FolderStore
from topoglot_storage.jobs import end_job, extend_job, log, plan_afresh
from topoglot_storage.names import require_current
from topoglot_storage.records import CODE, PLAN, Claim, Job, NewTask
from topoglot_storage.workspace import remove
from topoglot_tasks.backend import Backend
from topoglot_tasks.code import code_digest, require_unchanged_code
from topoglot_tasks.failures import explain, is_disk_full, to_record
from topoglot_tasks.plan import Plan
from topoglot_tasks.registry import address_of, load
from topoglot_tasks.retrying import MayRead, with_current_inputs
from topoglot_tasks.spec import Spec, inputs_of

_MAX_REPLANS = 3
_HAND_BACK_S = 0.2
_REPLANNED = "Planned again, because no worker has the version of topoglot that planned it."
_HANDED_BACK = "Workers run different versions of topoglot; only one version works on this job."


def spec_of(job: Job) -> Spec:
    """The job's specification, which another version of topoglot may have stored."""
    try:
        return load(job.spec_type).model_validate(job.spec)
    except (ImportError, AttributeError, ValidationError) as error:
        raise InputError(
            f"job {job.id} was submitted by a version of topoglot whose options this one lacks",
            fix="give the command and the workers the same version, and submit the job again",
        ) from error


class Coordinator:
    """Submits jobs, carries out the steps of their plans, and records how tasks end.

    `owner` marks a command that runs its own jobs. Workers leave those alone, and a failure is
    reported at once, since the user can resume by repeating the command.
    """

    def __init__(self, backend: Backend, owner: str | None = None) -> None:
        self.backend = backend
        self.owner = owner
        self.code = code_digest()
        self.jobs = backend.jobs
        self.catalog = backend.catalog
        self.names = backend.names
        settings = backend.settings
        self.claims = Claims(
            backend.database,
            lease_s=settings.lease_s,
            max_failures=1 if owner else settings.max_attempts,
        )

    def submit(
        self,
        spec: Spec,
        *,
        cores: int,
        memory_bytes: int,
        name: str | None = None,
        idempotency_key: str | None = None,
        also: Callable[[Connection, str], None] | None = None,
    ) -> str:
        """Add a job whose inputs have been resolved, and return its id."""
        self.backend.keep_reserve()
        if name is not None:
            self.names.check(name, spec.produces)
            if spec.kind == "build":
                from topoglot_tasks.bars import require_no_bars

                require_no_bars(self.backend.store, self.names.find(name))
        job_id = self.jobs.create(
            kind=spec.kind,
            spec_type=address_of(type(spec)),
            spec=encode(spec),
            name=name,
            owner=self.owner,
            cores=cores,
            memory_bytes=memory_bytes,
            idempotency_key=idempotency_key,
            also=also,
        )
        self._hold_inputs(spec)
        return job_id

    def restart(
        self, job_id: str, may_read: MayRead | None = None, *, cores: int, memory_bytes: int
    ) -> None:
        """Take over a failed or cancelled job, with those inputs read again that may be."""
        job = self.jobs.get(job_id)
        spec = spec_of(job)
        if job.state in ("failed", "cancelled"):
            spec = with_current_inputs(self.backend, job, spec, may_read)
        self.jobs.restart(
            job_id, spec=encode(spec), owner=self.owner, cores=cores, memory_bytes=memory_bytes
        )
        self._hold_inputs(spec)

    def advance(self, claim: Claim) -> Summary | None:
        """Carry out a step of the plan: add the tasks now known, or finish the job."""
        job, backend = self.jobs.get(claim.job_id), self.backend
        spec = spec_of(job)
        known = self.jobs.summaries(job.id)
        plan = Plan(
            cores=job.cores,
            memory_bytes=job.memory_bytes,
            known=known,
            find=self._find,
            key_prefix=self.catalog.prefix,
            shares_disk=bool(backend.settings.broker_url)
            and isinstance(backend.store, FolderStore),
        )
        step = plan.replay(load(spec.planner), spec)
        require_unchanged_code()
        # The next step is listed first, so that it goes ahead of other tasks once it is ready.
        onward = [] if step.result else [NewTask(key=None, function=PLAN, needs=step.awaited)]
        new = [replace(t, arguments=t.arguments | {CODE: self.code}) for t in onward + step.tasks]

        def record(connection: Connection) -> None:
            extend_job(connection, job.id, new, step.unplanned_s)
            if step.result:
                self._finish(connection, job, spec, step.result)

        summary = {"added": len(step.tasks), "awaited": len(step.awaited)}
        return summary if self.claims.complete(claim, summary, record) else None

    def decline(self, claim: Claim) -> None:
        """Give up a task that other code planned.

        It is left to a worker with that code. If there is none, the job is planned again.
        """
        messages = [event.message for event in self.jobs.events(claim.job_id)]
        if any(worker.can_run(claim) for worker in Dispatch(self.backend.database).workers()):
            if _HANDED_BACK not in messages:
                self.jobs.log(claim.job_id, _HANDED_BACK, "warning", claim.id)
            self.claims.release(claim, _HAND_BACK_S)
        elif messages.count(_REPLANNED) < _MAX_REPLANS:

            def replan(connection: Connection) -> None:
                plan_afresh(connection, claim.job_id)
                log(connection, claim.job_id, _REPLANNED, "warning", claim.id)

            self.claims.complete(claim, {}, replan)
        else:
            cause = "the workers that this job needs run different versions of topoglot"
            fix = "give them all the same topoglot and libraries, then `topoglot jobs retry` it"
            self.fail(claim, InputError(cause, fix))

    def decline_ranks(self, claim: Claim) -> None:
        """Leave a task that needs more ranks than there are here to a larger worker, or fail it."""
        workers = [] if self.owner else Dispatch(self.backend.database).workers()
        if any(worker.can_run(claim) for worker in workers):
            self.claims.release(claim, _HAND_BACK_S)
            return
        granted = [worker.ranks or 0 for worker in workers if claim.queue in worker.queues]
        most = max([self.backend.settings.mpi_ranks or 0, *granted])
        cause = f"{claim.ranks} MPI ranks were asked for, but the largest allocation has {most}"
        self.fail(claim, InputError(cause, f"give --ranks {most}, or start a larger allocation"))

    def complete(self, claim: Claim, manifest: Manifest) -> bool:
        """Record a task's artifact; return False if the claim had lapsed."""
        key = claim.key or ""
        return self.claims.complete(
            claim,
            manifest.summary,
            lambda connection: self.catalog.record(connection, key, manifest),
        )

    def fail(self, claim: Claim, error: BaseException) -> None:
        if is_disk_full(error):
            self.backend.store.make_room()
        error = explain(error, self.backend.store.workspace.path.parents[1])
        self.claims.fail(claim, to_record(error), retry=not isinstance(error, InputError))

    def clear_abandoned(self) -> None:
        """Cancel the jobs, and delete the drafts, of killed processes on this machine."""
        if folders := self.backend.store.workspace.abandoned():
            self.jobs.abandon([folder.name for folder in folders])
        for folder in folders:
            remove(folder)

    def _hold_inputs(self, spec: Spec) -> None:
        """Mark stored inputs as used after the job has begun, which keeps them from `gc`."""
        self.catalog.find([ref.key for item in inputs_of(spec) if (ref := item.ref)])

    def _find(self, keys: Sequence[str]) -> dict[str, Summary]:
        return {key: manifest.summary for key, manifest in self.catalog.find(keys).items()}

    def _finish(self, connection: Connection, job: Job, spec: Spec, result: Result) -> None:
        found: dict[str, Any] = {
            "key": result.output.key,
            "member": result.output.member,
            "summary": encode(result.summary),
        }
        version, promoted = None, False
        if job.name:
            for source in inputs_of(spec):
                if isinstance(source, Model) and source.name == job.name and source.ref:
                    require_current(connection, job.name, source.ref.key, result.output.key)
            version, promoted = self.names.register(
                connection, job.name, spec.produces, job_id=job.id, **found
            )
        record = found | {"kind": spec.produces, "version": version, "promoted": promoted}
        end_job(connection, job.id, "done", "done", result=record)
