"""The inputs of a job that is run again, which the user may have corrected in the meantime."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from topoglot import runtime
from topoglot.planning.inputs import Input, Model
from topoglot_storage.errors import Conflict
from topoglot_storage.records import Job
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import fingerprint
from topoglot_tasks.resolve import share
from topoglot_tasks.spec import inputs_of, map_inputs

T = TypeVar("T")

MayRead = Callable[[str], bool]  # It is given an absolute path or an s3:// address.

_SUBMIT_ANEW = "submit the job anew; the tasks whose inputs are the same will be reused"


def with_current_inputs(backend: Backend, job: Job, spec: T, may_read: MayRead | None = None) -> T:
    """Return a stopped job's specification with each input as it is now.

    An input that is still at its path or address is read again, if `may_read` allows it. Of any
    other, such as an upload, the job has only the copy that it was submitted with.

    Raises:
        Conflict: An input is gone, or the job failed on a copy and so would fail again.
    """
    inputs = list(dict.fromkeys(inputs_of(spec)))

    def look(source: Input) -> Input | None:
        origin = _origin(backend, source)
        if origin is None or (may_read and not may_read(origin)):
            return None
        return _read_again(backend, source, origin)

    current = dict(zip(inputs, runtime.parallel_map(look, inputs), strict=True))
    _refuse_same_failure(job, current)
    return map_inputs(spec, lambda source, _: [current[source] or source])


def _origin(backend: Backend, source: Input) -> str | None:
    """Return the path or address that an input came from, if it is known."""
    if source.ref is None:
        return source.location
    manifest = backend.catalog.find([source.ref.key]).get(source.ref.key)
    path = Path(source.name.removeprefix("file://"))
    # A relative path may have meant another folder, and an upload's path is on another machine.
    was_shared = source.digest != source.location and manifest and "input" in manifest.provenance
    if was_shared and path.is_absolute() and path.exists():
        return str(path)
    if manifest is None:
        raise Conflict("the job's copy of this input was freed", _SUBMIT_ANEW, source.name)
    return None


def _read_again(backend: Backend, source: Input, origin: str) -> Input:
    if origin.startswith("s3://"):
        from topoglot_tasks.buckets import objects_at

        if found := [file for file in objects_at(origin) if file.location == origin]:
            return source.model_copy(update={"digest": found[0].digest, "size": found[0].size})
        raise Conflict("this input is no longer there", _SUBMIT_ANEW, source.name)
    try:
        fresh = fingerprint(source, Path(origin))
    except OSError as error:
        cause = f"this input can no longer be read: {error.strerror}"
        raise Conflict(cause, _SUBMIT_ANEW, source.name) from error
    return share(backend, fresh) if source.ref or backend.settings.broker_url else fresh


def _refuse_same_failure(job: Job, current: dict[Input, Input | None]) -> None:
    """Raise if the job failed on bad input that is a copy, which no correction can have reached."""
    error = job.error or {}
    # Some faults are mended elsewhere, as by starting a larger worker, and their fix says so.
    if not error.get("bad_input") or "jobs retry" in (error.get("fix") or ""):
        return
    blamed = [source for source in current if source.name == error.get("path")] or list(current)
    if any((fresh := current[source]) and fresh.digest != source.digest for source in blamed):
        return
    if copies := [source for source in blamed if current[source] is None]:
        what = "version" if isinstance(copies[0], Model) else "copy"
        cause = (
            f"the job has the {what} of {copies[0].name} that it was submitted with, "
            "so a retry would fail in the same way"
        )
        raise Conflict(cause, _SUBMIT_ANEW)
