"""Getting a job's inputs to the server, and results back."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from topoglot import runtime
from topoglot.errors import InputError, TopoglotError
from topoglot.neural.folder import PREFIX
from topoglot.planning import File, Input, Model
from topoglot.text.files import expand
from topoglot_api.client.connection import TRANSFER_ATTEMPTS, Connection, segment
from topoglot_api.client.remote import RemoteNames, unless_missing
from topoglot_api.messages import UPLOAD, Listing, Upload, is_on_server, is_plain_path, upload_id
from topoglot_storage.cache import FileCache
from topoglot_storage.errors import Damaged
from topoglot_storage.lookup import REFERENCE
from topoglot_tasks.fingerprints import fingerprint, members_of, require_unchanged
from topoglot_tasks.resolve import is_path, local_file, only_one
from topoglot_tasks.spec import inputs_of, map_inputs

T = TypeVar("T")

_ASK_FIRST_BYTES = 1 << 18  # Sending a smaller file is as quick as asking for it.
_TRANSFERS = 4


def send_inputs(connection: Connection, spec: T) -> T:
    """Return `spec` with its local inputs uploaded. All are found before any is sent."""
    spec = map_inputs(spec, partial(_locate, RemoteNames(connection)))
    local = [item for item in dict.fromkeys(inputs_of(spec)) if item.location]
    sent = dict(zip(local, upload(connection, local), strict=True))
    return map_inputs(
        spec, lambda item, _: [type(item)(name=item.name, location=sent.get(item, ""))]
    )


def _locate(names: RemoteNames, source: Input, in_a_list: bool) -> list[Input]:
    """Return the inputs that a name means. Only those on this machine get a location."""
    name = source.name
    if is_on_server(name):
        return [type(source)(name=name)]
    if source.location:
        return [source]
    if isinstance(source, File):
        return list(only_one(source, [local_file(path) for path in expand([name])], in_a_list))
    local = stored_as(names, name) is None
    return [Model(name=name, location=str(Path(name).absolute())) if local else source]


def stored_as(names: RemoteNames, model: str) -> str | None:
    """Return the server's reference for a model, or None if it is a path on this machine."""
    if is_on_server(model) or model.startswith(PREFIX):  # The server says how to register those.
        return model
    version = names.find(model) if REFERENCE.fullmatch(model) else None
    return None if is_path(model, version) else str(version)


def upload(connection: Connection, sources: list[Input]) -> list[str]:
    """Send local files and models, except what the server has already; return their references."""
    members = {source: members_of(Path(source.location), source) for source in sources}
    paths = list(dict.fromkeys(path for found in members.values() for path in found))
    sent: dict[Path, str] = {}
    threads = ThreadPoolExecutor(_TRANSFERS)
    try:
        for path, done in zip(paths, threads.map(partial(_send, connection), paths), strict=True):
            sent[path] = done.reference
            runtime.checkpoint(len(sent) / len(paths))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)

    def reference(source: Input) -> str:
        path = Path(source.location)
        if isinstance(source, File):
            return sent[path]
        folder, entry = (path, "") if path.is_dir() else (path.parent, path.name)
        files = {member.relative_to(folder).as_posix(): sent[member] for member in members[source]}
        body = {"files": files, "entry": entry}
        return connection.call(Upload, "POST", "/uploads/models", body).reference

    return [reference(source) for source in sources]


def _send(connection: Connection, path: Path) -> Upload:
    try:
        file = fingerprint(File(name=str(path)), path)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}", path=path) from error
    id_ = upload_id(file.digest, path.name)
    try:
        if file.size >= _ASK_FIRST_BYTES:
            address = f"/uploads/{id_}"
            if known := unless_missing(lambda: connection.get(Upload, address, size=file.size)):
                return known
        for _ in range(TRANSFER_ATTEMPTS):
            done = connection.upload(path, file.size, id_)
            require_unchanged(file)
            if done.reference == UPLOAD + id_:  # The server derives it from the bytes that arrived.
                return done
    except InputError as error:
        error.path = error.path and str(path)
        raise
    raise Damaged("it arrives changed at the server", "check the network and any proxy", path)


def list_files(connection: Connection, reference: str) -> Listing:
    listing = connection.get(Listing, f"/files/{segment(reference)}")
    if not all(map(is_plain_path, [*listing.files, listing.entry or "entry"])):
        raise TopoglotError(f"the server lists a file outside the folder of {reference}")
    return listing


def fetch(
    connection: Connection, listing: Listing, folder: Path, cache: FileCache | None = None
) -> Path:
    """Download into `folder`, and return the path of the model or result in it."""
    total, done = sum(listing.files.values()), 0

    def fetch_file(name: str) -> int:
        target, size, checksum = folder / name, listing.files[name], listing.checksums.get(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        address = f"/files/{segment(listing.reference)}/{'/'.join(map(segment, name.split('/')))}"
        download = partial(connection.download, address, size=size, checksum=checksum)
        if cache is None:
            download(target)
        else:  # By its checksum, a file that two versions share is downloaded once.
            entry = checksum or f"{listing.key}/{listing.entry}/{name}"
            cache.fetch(entry, target, size, download, checksum)
        return size

    for name in listing.files:
        done += fetch_file(name)
        runtime.checkpoint(done / max(total, 1))
    return folder / listing.entry
