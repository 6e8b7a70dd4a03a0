"""Running one task's function and publishing what it made."""

from contextlib import ExitStack

from topoglot import __version__, runtime
from topoglot.errors import TopoglotError
from topoglot.planning import Task
from topoglot.planning.inputs import encode
from topoglot_storage.artifacts import Manifest
from topoglot_storage.records import CODE, Claim
from topoglot_tasks.backend import Backend
from topoglot_tasks.code import code_digest, require_unchanged_code
from topoglot_tasks.context import TaskContext
from topoglot_tasks.registry import load


def execute(backend: Backend, claim: Claim, comm: object = None) -> Manifest | None:
    """Run the task in this process. Among MPI ranks, rank 0 publishes and the others give None."""
    if claim.code != code_digest():  # A worker checks before this, but its ranks may be elsewhere.
        raise TopoglotError(
            "an MPI rank runs another version of topoglot than its worker",
            fix="give every node the same topoglot and libraries, and restart the worker",
        )
    arguments = {name: value for name, value in claim.arguments.items() if name != CODE}
    with ExitStack() as resources:
        ctx = TaskContext(backend, resources, comm)
        try:
            require_unchanged_code()
            task = load(claim.function)
            if not isinstance(task, Task) or claim.key is None:
                raise TypeError(f"{claim.function} is not a task")
            summary = task(ctx, **task.decode(arguments))
        except TopoglotError as error:
            ctx.as_user_sees(error)
            raise
        finally:  # If the code changed under the task, that also explains any error it raised.
            require_unchanged_code()
        ctx.detach_from_inputs()
        runtime.checkpoint()
        if ctx.comm is not None:
            ctx.comm.Barrier()
            if ctx.comm.rank:
                return None
        provenance = {
            "task": task.address,
            "code": claim.code,
            "arguments": arguments,
            "topoglot": __version__,
        }
        return backend.store.publish(
            claim.key, ctx.out, encode(summary or {}), provenance, ctx.add_included()
        )
