"""Artifacts in S3, for workers that share no disk.

Each attempt uploads under `data/KEY/ATTEMPT/` and then tries to create `manifests/KEY.json`. Only
one can succeed, and readers go by the manifest alone, so a partial upload is never seen.
"""

import base64
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topoglot.folders import files_under, is_companion
from topoglot_storage.artifacts import Loan, Manifest, Store, missing
from topoglot_storage.bucket import Bucket
from topoglot_storage.cache import FileCache
from topoglot_storage.errors import Unavailable
from topoglot_storage.workspace import Workspace

_INLINE_BYTES = 32 << 10  # Small files travel inside the manifest, up to this much in all.
_BORROWED_BYTES = 1 << 20  # A smaller file is not worth keeping its whole artifact for.
_TRANSFERS = 4


class BucketStore(Store):
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self.bucket = Bucket(url)
        self.cache = FileCache(cache, cache_bytes)
        self.workspace = Workspace(cache / "work")
        # This maps each open file's inode to its object, so that a link is not uploaded again.
        self._origins: dict[int, tuple[str, int]] = {}

    def __str__(self) -> str:
        return self.bucket.url

    def manifest(self, key: str) -> Manifest | None:
        data = self.bucket.read(_manifest_path(key))
        return None if data is None else Manifest.decode(data)

    def publish(
        self,
        key: str,
        draft: Path,
        summary: dict[str, Any],
        provenance: dict[str, Any],
        loans: Mapping[str, Loan] = {},
    ) -> Manifest:
        found = files_under(draft)
        files = {name: stat.st_size for name, stat in found.items()}
        inline, borrowed, room = {}, {}, _INLINE_BYTES
        for name in sorted(files, key=files.__getitem__):
            source, time_ns = self._origins.get(found[name].st_ino, ("", -1))
            if (room := room - files[name]) >= 0:
                inline[name] = base64.b64encode((draft / name).read_bytes()).decode()
            elif time_ns == found[name].st_mtime_ns and files[name] >= _BORROWED_BYTES:
                borrowed[name] = source.removeprefix("data/")
        for name, loan in loans.items():
            borrowed[name], files[name] = loan
        details = {"attempt": secrets.token_hex(8), "inline": inline}
        manifest = Manifest(dict(sorted(files.items())), summary, provenance, details, borrowed)
        objects = {n: path for n, path in objects_of(key, manifest).items() if n not in borrowed}
        _transfer_all(lambda name: self.bucket.upload(objects[name], draft / name), objects)
        while not self.bucket.create(_manifest_path(key), manifest.encode()):
            winner = self.manifest(key)
            if winner and winner.details == details:  # A retry repeated our own request.
                break
            if winner and all(self.bucket.head(f"data/{p}") for p in winner.borrowed.values()):
                self.bucket.delete(list(objects.values()))
                return winner
            # The winner died before it was recorded, and `gc` has deleted files that it borrowed.
            self.bucket.delete([_manifest_path(key)] * bool(winner))
        for name, path in objects.items():
            self.cache.add(path, draft / name)
        return manifest

    @contextmanager
    def open(self, key: str, member: str = "") -> Iterator[Path]:
        manifest = self.manifest(key)
        names = [
            name
            for name in (manifest.files if manifest else ())
            if not member or f"{name}/".startswith(f"{member}/") or is_companion(name, member)
        ]
        if manifest is None or (member and not names):
            raise missing(key, member)
        objects = objects_of(key, manifest)
        inodes: list[int] = []

        def fetch(name: str) -> None:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if name not in objects:
                path.write_bytes(base64.b64decode(manifest.details["inline"][name]))
                return
            source = objects[name]
            self.cache.fetch(
                source, path, manifest.files[name], lambda path: self.bucket.download(source, path)
            )
            found = path.stat()
            if found.st_size != manifest.files[name]:
                raise Unavailable(f"{self}/{source} does not have the size in its manifest")
            inodes.append(found.st_ino)
            self._origins[found.st_ino] = source, found.st_mtime_ns

        with self.workspace.folder() as folder:
            try:
                _transfer_all(fetch, names)
                yield folder / member
            finally:
                for inode in inodes:
                    self._origins.pop(inode, None)

    def lend(self, key: str, member: str) -> Loan | None:
        manifest = self.manifest(key)
        if manifest is None or manifest.files.get(member, 0) < _BORROWED_BYTES:
            return None
        return Loan(objects_of(key, manifest)[member].removeprefix("data/"), manifest.files[member])

    def delete(self, key: str) -> None:
        self.bucket.delete([_manifest_path(key)])
        self.bucket.delete([item["path"] for item in self.bucket.list(f"data/{key}")])

    def listing(self) -> dict[str, float]:
        times: dict[str, float] = {}
        for item in (*self.bucket.list("manifests"), *self.bucket.list("data")):
            key = item["path"].split("/")[1].removesuffix(".json")
            times[key] = max(times.get(key, 0.0), item["last_modified"].timestamp())
        return times

    def make_room(self) -> None:
        self.cache.trim(0)


def _manifest_path(key: str) -> str:
    return f"manifests/{key}.json"


def objects_of(key: str, manifest: Manifest) -> dict[str, str]:
    """Map files that are not inline to their objects, numbered since S3 might alter a name."""
    prefix = f"data/{key}/{manifest.details['attempt']}"
    names = enumerate(manifest.files)
    own = {name: f"{prefix}/{i}" for i, name in names if name not in manifest.details["inline"]}
    return own | {name: f"data/{place}" for name, place in manifest.borrowed.items()}


def _transfer_all(transfer: Callable[[str], None], names: Iterable[str]) -> None:
    names = list(names)
    if len(names) < 2:
        list(map(transfer, names))
        return
    with ThreadPoolExecutor(_TRANSFERS) as threads:
        list(threads.map(transfer, names))
