"""Running one task's function and publishing what it made."""

from contextlib import ExitStack

from topoglot import __version__, runtime
from topoglot.errors import TopoglotError
from topoglot_storage.artifacts import Manifest
from topoglot_storage.records import Claim
from topoglot_tasks.backend import Backend
from topoglot_tasks.code import code_digest
from topoglot_tasks.context import TaskContext
from topoglot_tasks.inputs import encode
from topoglot_tasks.registry import load
from topoglot_tasks.task import Task


def execute(backend: Backend, claim: Claim, comm: object = None) -> Manifest | None:
    """Run the task in this process. Among MPI ranks, rank 0 publishes and the others give None."""
    task = load(claim.function)
    if not isinstance(task, Task) or claim.key is None:
        raise TypeError(f"{claim.function} is not a task")
    with ExitStack() as resources:
        ctx = TaskContext(backend, resources, comm)
        try:
            summary = task(ctx, **task.decode(claim.arguments))
        except TopoglotError as error:
            ctx.as_user_sees(error)
            raise
        ctx.check_unchanged()
        runtime.checkpoint()
        if ctx.comm is not None:
            ctx.comm.Barrier()
            if ctx.comm.rank:
                return None
        provenance = {
            "task": task.address,
            "version": code_digest(),
            "arguments": claim.arguments,
            "topoglot": __version__,
        }
        return backend.store.publish(
            claim.key, ctx.out, encode(summary or {}), provenance, ctx.add_included()
        )
