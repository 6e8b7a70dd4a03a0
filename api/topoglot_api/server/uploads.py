"""Files that clients send, kept as artifacts under ids that follow from their content."""

import re
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from topoglot.errors import InputError
from topoglot.folders import link
from topoglot.planning.inputs import File, Ref, digest_of
from topoglot_api.messages import UPLOAD, Received, Upload, is_plain_path, upload_id
from topoglot_storage.artifacts import Manifest
from topoglot_storage.errors import NotFound
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import fingerprint

ID_PATTERN = "^[0-9a-f]{32}$"

_UNFINISHED_S = 24 * 3600  # A file that has had no piece for so long is given up.


class Uploads:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def find(self, reference: str) -> tuple[Ref, Manifest]:
        """Return an upload and its manifest. This counts as a use, which keeps it from `gc`."""
        catalog, id_ = self._backend.catalog, reference.removeprefix(UPLOAD)
        key = catalog.prefix + id_
        manifest = catalog.find([key]).get(key) if re.fullmatch(ID_PATTERN, id_) else None
        if manifest is None or "upload" not in manifest.provenance:
            raise NotFound(f"there is no upload {id_[:64]!r}", fix="send the file again")
        return Ref(key, manifest.summary["entry"]), manifest

    def keep(self, path: Path) -> Upload:
        """Move a file, which must be alone in a folder of the workspace, into the store."""
        digest = fingerprint(File(name=path.name), path).digest
        return self._publish(upload_id(digest, path.name), path.parent, path.name, digest)

    def add_piece(self, id_: str, filename: str, size: int, offset: int, piece: bytes) -> Received:
        """Append a piece to a file of `size` bytes if the file has got just as far as `offset`.

        A piece that is sent twice therefore does no harm. Calls for one id must take turns.
        """
        with suppress(NotFound):
            known = Upload(reference=UPLOAD + id_, size=self.find(id_)[1].size_bytes)
            return Received(size=known.size, upload=known)
        if offset + len(piece) > size:
            raise InputError("the piece ends after the end of its file", "check offset and size")
        workspace = self._backend.store.workspace
        unfinished = workspace.path / "unfinished" / id_
        unfinished.parent.mkdir(exist_ok=True)
        for other in unfinished.parent.iterdir():
            with suppress(FileNotFoundError):  # Another request has just finished it.
                if time.time() - other.stat().st_mtime > _UNFINISHED_S:
                    other.unlink()
        with unfinished.open("ab") as file:
            if file.tell() == offset:
                file.write(piece)
            if file.tell() < size:
                return Received(size=file.tell())
        with workspace.folder() as draft:
            return Received(size=size, upload=self.keep(unfinished.rename(draft / filename)))

    def assemble(self, files: Mapping[str, str], entry: str) -> Upload:
        """Make one model of uploaded files, given by their paths in it."""
        folders = {parent.as_posix() for name in files for parent in Path(name).parents}
        for name in files:
            if not is_plain_path(name) or name in folders:
                raise InputError(f"{name!r} cannot be the path of a model's file")
        if entry and entry not in files:
            raise InputError(f"the entry {entry!r} is not among the files")
        store = self._backend.store
        with store.workspace.folder() as draft, ExitStack() as opened:
            for name, reference in files.items():
                ref, manifest = self.find(reference)
                if len(manifest.files) != 1 or not ref.member:
                    raise InputError(f"the upload for {name!r} is not one file")
                link(opened.enter_context(store.open(ref.key, ref.member)), draft / name)
            digest = digest_of(sorted(files.items()), entry)
            return self._publish(digest, draft, entry, digest)

    def _publish(self, id_: str, draft: Path, entry: str, digest: str) -> Upload:
        backend = self._backend
        key = backend.catalog.prefix + id_
        if (manifest := backend.catalog.find([key]).get(key)) is None:
            summary = {"entry": entry, "digest": digest}
            manifest = backend.store.publish(key, draft, summary, {"upload": entry})
            with backend.database.write() as connection:
                backend.catalog.record(connection, key, manifest)
        return Upload(reference=UPLOAD + id_, size=manifest.size_bytes)
