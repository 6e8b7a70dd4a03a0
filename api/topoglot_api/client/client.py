"""`Client`: jobs, models and translation on a running service."""

import secrets
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, overload
from urllib.parse import quote

from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.outputs import check_out, export
from topoglot.planning.inputs import File, Model, encode
from topoglot_api.client import transfer
from topoglot_api.client.connection import Connection, segment
from topoglot_api.client.remote import RemoteJobs, RemoteNames, RemoteSchedules
from topoglot_api.messages import JOB, JobStatus, Routing, Score, ServiceStatus, Translation
from topoglot_storage.records import Freed, Progress, Version
from topoglot_tasks import registry
from topoglot_tasks.failures import outcome
from topoglot_tasks.settings import variable
from topoglot_tasks.spec import Spec

Files = str | Path | Sequence[str | Path]

DEFAULT_URL = "http://127.0.0.1:8000"
_REQUEST_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Result:
    """What a job made. It can stand wherever a model's name can."""

    reference: str  # It is `name@version`, or `job:ID` if the result was given no name.
    job_id: str
    summary: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return self.reference


@dataclass(frozen=True)
class SubmittedJob:
    id: str
    _jobs: RemoteJobs = field(repr=False)

    def progress(self) -> Progress:
        return self._jobs.progress(self.id)

    def cancel(self) -> bool:
        return self._jobs.cancel(self.id)

    def retry(self) -> Self:
        self._jobs.retry(self.id)
        return self

    def wait(self, timeout_s: float | None = None) -> Result:
        """Return the result, or raise the job's error. After a `TimeoutError` the job goes on."""
        started = time.monotonic()
        while self.progress().state == "running":
            waited_s = time.monotonic() - started
            if timeout_s is not None and waited_s >= timeout_s:
                raise TimeoutError(f"job {self.id} is still running")
            time.sleep(min(0.02 + waited_s / 20, 1.0))
        job = self._jobs.get(self.id)
        result = outcome(job)
        reference = f"{job.name}@{result['version']}" if job.name else f"{JOB}{job.id}"
        return Result(reference, job.id, result["summary"])


class Client:
    """A connection to a topoglot server, which threads may share. Failures raise `TopoglotError`.

    `url` defaults to TOPOGLOT_SERVER, and `token` to TOPOGLOT_TOKEN or, for a server on this
    machine, the one that it made. A server that goes away is waited for, for `patience_s`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience_s: float = 60.0
    ) -> None:
        self.connection = Connection(url or variable("SERVER", DEFAULT_URL), token, patience_s)
        self.jobs = RemoteJobs(self.connection)
        self.models = RemoteNames(self.connection)
        self.schedules = RemoteSchedules(self.connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def status(self, *, verify: bool = False) -> ServiceStatus:
        """Return the server's limits and checks. `verify` has it read every registered model."""
        return self.connection.get(ServiceStatus, "/status", verify=verify)

    def gc(self, *, older_than_s: float = 0.0, dry_run: bool = False) -> Freed:
        query = {"older_than_s": older_than_s, "dry_run": dry_run}
        return self.connection.call(Freed, "POST", "/gc", query=query)

    def build(self, crawl: Files, **options: Any) -> SubmittedJob:
        """Make an atlas. The options are those of `submit`."""
        return self.submit("build", crawl=_listed(crawl), **options)

    def train(self, src: Files = (), tgt: Files = (), **options: Any) -> SubmittedJob:
        """Make a system. The options are those of `submit`."""
        return self.submit("train", src=_listed(src), tgt=_listed(tgt), **options)

    def tune(
        self, system: str | Path | Result, src: Files, tgt: Files, **options: Any
    ) -> SubmittedJob:
        """Tune a system. The options are those of `submit`."""
        return self.submit("tune", system=system, src=_listed(src), tgt=_listed(tgt), **options)

    def submit(
        self,
        job: str | Spec,
        /,
        *,
        name: str | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> SubmittedJob:
        """Start a job, given as a specification or as its kind and fields. Local inputs are sent.

        The fields are the command's options, such as `order=4`, or whole sections, such as
        `lm={"order": 4}`. `name` registers the result. The same request with the same key gives
        the same job.
        """
        if isinstance(job, str):
            if job not in (kinds := registry.JOBS):
                raise InputError(f"there is no job {job!r}", f"use one of {', '.join(kinds)}")
            spec = registry.load(kinds[job]).from_options({k: _named(v) for k, v in fields.items()})
        else:
            spec = job
        status = self.connection.call(
            JobStatus,
            "POST",
            f"/jobs/{segment(spec.kind)}",
            encode(transfer.send_inputs(self.connection, spec)),
            query={"name": name},
            headers={"Idempotency-Key": segment(idempotency_key or secrets.token_hex(16))},
        )
        return self.job(status.id)

    def job(self, job_id: str) -> SubmittedJob:
        return SubmittedJob(job_id, self.jobs)

    def upload(self, path: str | Path, *, model: bool = False) -> str:
        """Send a file, or a model with all its files; return the reference that names it there."""
        kind = Model if model or Path(path).is_dir() else File
        source = kind(name=str(path), location=str(Path(path).absolute()))
        return transfer.upload(self.connection, [source])[0]

    def register(self, name: str, model: str | Path | Result) -> Version:
        """Make a model, which is sent if it is local, the current version of `name`."""
        body = {"model": encode(transfer.send_inputs(self.connection, Model(name=str(model))))}
        return self.connection.call(Version, "PUT", f"/models/{segment(name)}", body)

    def download(self, model: str | Result, out: str | Path) -> Path:
        """Write a model or a job's result to `out`, whole or not at all, as `--out` does."""
        listing, out = transfer.list_files(self.connection, str(model)), Path(out)
        check_out(out, listing.kind)
        near = next(path for path in (out, *out.absolute().parents) if path.is_dir())
        is_device = out.exists() and not (out.is_file() or out.is_dir())
        with tempfile.TemporaryDirectory(
            prefix=".topoglot-partial-", dir=None if is_device else near
        ) as folder:
            fetched = transfer.fetch(self.connection, listing, Path(folder))
            export(fetched, out, listing.kind, move=True)
        return out

    @overload
    def translate(self, text: str, system: str | Result, **options: Any) -> str: ...
    @overload
    def translate(self, text: Iterable[str], system: str | Result, **options: Any) -> list[str]: ...
    def translate(self, text: Any, system: str | Result, **options: Any) -> str | list[str]:
        """Translate one document, given as lines or as a string, one line for each of its lines.

        The options are those of `translate_documents`.
        """
        if isinstance(text, str):
            return self.translate_documents([text], system, **options).documents[0].text
        lines = [line.replace("\n", " ") for line in text]
        return self.translate("\n".join(lines), system, **options).split("\n") if lines else []

    def translate_documents(
        self,
        texts: Iterable[str],
        system: str | Result,
        atlas: str | Result | None = None,
        **options: Any,
    ) -> Translation:
        """Return translations with their domains. The options are those of `translate`."""
        body = {"texts": _listed(texts), "system": str(system), "atlas": _named(atlas)}
        body |= {name: _named(value) for name, value in options.items()}
        return self.connection.call(Translation, "POST", "/translate", body)

    def add_to_memory(
        self, name: str, pairs: Mapping[str, str], languages: tuple[str, str]
    ) -> None:
        """Store translations, which a request with `memory=name` uses from then on.

        Args:
            name: The memory, which is made if it does not exist.
            pairs: Each source with its translation, which replaces any earlier one.
            languages: The source and the target language.
        """
        rows = [{"source": source, "target": target} for source, target in pairs.items()]
        body = {"src_lang": languages[0], "tgt_lang": languages[1], "pairs": rows}
        self.connection.call(list[Any], "POST", f"/memories/{quote(name, safe='')}", body)

    def route(self, texts: Iterable[str], atlas: str | Result) -> Routing:
        """Return the domains that fit each document, all from the same version of the atlas."""
        reference, documents = str(atlas), []
        # Each text counts as 200 characters more, so that no request holds too many texts.
        parts = batched(_listed(texts), lambda text: len(text) + 200, _REQUEST_CHARACTERS)
        for part in [*parts] or [[]]:
            answer = self.connection.call(
                Routing, "POST", "/route", {"texts": part, "atlas": reference}
            )
            reference = answer.atlas
            documents += answer.documents
        return Routing(atlas=reference, documents=documents)

    def score(
        self, lines: Iterable[str], model: str | Result, *, pretokenized: bool = False
    ) -> Score:
        """Score the lines with a language model, or with the total model of an atlas."""
        body = {"lines": _listed(lines), "model": str(model), "pretokenized": pretokenized}
        return self.connection.call(Score, "POST", "/score", body)


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Path) else list(items)


def _named(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_named(item) for item in value]
    return str(value) if isinstance(value, Result) else value
