"""From the inputs that a request names to ones that tasks can read.

Of an input, only its name and its reference are believed; all else is found out here.
"""

from pathlib import Path
from typing import NamedTuple, TypeVar

from topoglot.errors import InputError
from topoglot.folders import is_companion
from topoglot.neural.folder import PREFIX, is_neural, lists_neural
from topoglot.planning.inputs import File, Input, Model, Ref, encode
from topoglot_api.messages import BUCKET, JOB, SERVER_PATH, UPLOAD, Listing
from topoglot_api.server.limits import Forbidden
from topoglot_api.server.roots import Roots
from topoglot_api.server.uploads import Uploads
from topoglot_storage.artifacts import Manifest
from topoglot_storage.errors import Conflict, NotFound
from topoglot_tasks import buckets
from topoglot_tasks.backend import Backend
from topoglot_tasks.resolve import Resolver, local_file, only_one
from topoglot_tasks.spec import map_inputs

T = TypeVar("T")


class Stored(NamedTuple):
    """A registered model, a job's result or an upload."""

    reference: str  # It includes the version, so it never comes to mean other files.
    ref: Ref
    kind: str
    digest: str


def unregistered(name: str) -> Forbidden:
    """The refusal of a neural model that a client brings, since only the operator may add one."""
    fix = "on the server's machine, run `topoglot models add NAME hf:MODEL`; then give NAME"
    return Forbidden("a server loads only the neural models that are registered with it", fix, name)


class Admission:
    def __init__(self, backend: Backend, uploads: Uploads, roots: Roots) -> None:
        self._backend, self._uploads, self._roots = backend, uploads, roots

    def admit(self, spec: T) -> T:
        """Check a specification or an input, and return it with its inputs resolved."""
        refs: list[Ref] = []
        encode(spec, refs)
        if refs:
            raise InputError("a request cannot name an artifact by its key", "use job:ID or a name")
        return Resolver(self._backend).resolve(map_inputs(spec, self._locate))

    def prefix(self, url: str) -> str:
        """Check that a schedule may list a folder or bucket prefix, and return its location."""
        if url.startswith(BUCKET):
            self._roots.check_bucket(url)
            return url
        return str(self._roots.path(url))

    def may_read(self, location: str) -> bool:
        """Whether the file, folder or object at an absolute path or an address is under a root."""
        try:
            if location.startswith(BUCKET):
                self._roots.check_bucket(location)
            else:
                self._roots.model(SERVER_PATH + location)
        except InputError as error:
            return not isinstance(error, Forbidden) and not Path(location).exists()
        return True

    def stored(self, reference: str) -> Stored:
        """Return what a reference means at this moment."""
        if reference.startswith(PREFIX):
            raise unregistered(reference)
        if reference.startswith(UPLOAD):
            ref, manifest = self._uploads.find(reference)
            return Stored(reference, ref, "upload", manifest.summary["digest"])
        if reference.startswith(JOB):
            job = self._backend.jobs.get(reference.removeprefix(JOB))
            if job.result is None:
                raise Conflict(f"job {job.id} has no result: it is {job.state}")
            ref, kind = Ref(job.result["key"], job.result["member"]), job.result["kind"]
        else:
            version = self._backend.names.get(reference)
            reference, ref, kind = str(version), Ref(version.key, version.member), version.kind
        return Stored(reference, ref, kind, ref.location)

    def listing(self, reference: str) -> tuple[Listing, Ref]:
        """Return a reference's files, and the folder that their paths start from."""
        stored = self.stored(reference)
        ref, files = stored.ref, self._manifest(stored).files
        folder, entry = ref.member, ""
        if ref.member in files:
            folder, _, entry = ref.member.rpartition("/")
            files = {
                n: s for n, s in files.items() if n == ref.member or is_companion(n, ref.member)
            }
        start = f"{folder}/" if folder else ""
        files = {name[len(start) :]: size for name, size in files.items() if name.startswith(start)}
        listing = Listing(
            reference=stored.reference, key=ref.key, kind=stored.kind, entry=entry, files=files
        )
        return listing, Ref(ref.key, folder)

    def _locate(self, source: Input, in_a_list: bool) -> list[Input]:
        reference = source.location or source.name
        is_model = isinstance(source, Model)
        if reference.startswith(SERVER_PATH) and is_model:
            if is_neural(path := self._roots.model(reference)):
                raise unregistered(reference)
            return [Model(name=reference, location=str(path))]
        if reference.startswith(SERVER_PATH):
            found = [local_file(path) for path in self._roots.files(reference)]
            return list(only_one(source, found, in_a_list))
        if reference.startswith(BUCKET) and not is_model:
            self._roots.check_bucket(reference)
            found = buckets.list_files(reference)
            for file in found:
                self._roots.check_bucket(file.location)
            return list(only_one(source, found, in_a_list))
        if not (is_model or reference.startswith((UPLOAD, JOB))):
            fix = f"upload it and give its reference, or give a {SERVER_PATH} or {BUCKET} address"
            raise InputError("the server has no file by this name", fix, reference)
        return [self._from_store(source, self.stored(reference))]

    def _from_store(self, source: Input, stored: Stored) -> Input:
        manifest, member, name = self._manifest(stored), stored.ref.member, source.name
        if isinstance(source, File):
            if member not in manifest.files:
                raise InputError("this is a folder, but a file is needed", path=name)
            # The file keeps its own name, from which its language and format are inferred.
            name = name if source.location else Path(member).name
        size = manifest.files.get(member, manifest.size_bytes)
        location, digest = stored.ref.location, stored.digest
        if isinstance(source, File):
            return File(name=name, location=location, digest=digest, size=size)
        if (neural := lists_neural(manifest.files, member)) and stored.kind == "upload":
            raise unregistered(name)
        return Model(name=name, location=location, digest=digest, size=size, neural=neural)

    def _manifest(self, stored: Stored) -> Manifest:
        key = stored.ref.key
        if manifest := self._backend.catalog.find([key]).get(key):
            return manifest
        raise NotFound(f"the files of {stored.reference} are gone", fix="run its job again")
