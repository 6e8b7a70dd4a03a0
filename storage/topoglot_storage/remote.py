"""Artifacts in S3, for workers that share no disk.

Each attempt uploads under `data/KEY/ATTEMPT/` and then tries to create `manifests/KEY.json`. Only
one can succeed, and readers go by the manifest alone, so a partial upload is never seen. An object
that is found to be damaged gets an empty twin under `damaged/`. Every artifact that holds it then
counts as missing, so that jobs make it again.
"""

import base64
import os
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from topoglot.errors import TopoglotError
from topoglot.folders import files_under, is_companion
from topoglot_storage.artifacts import Loan, Manifest, Store, damaged, missing
from topoglot_storage.bucket import Bucket
from topoglot_storage.cache import FileCache
from topoglot_storage.checksums import checksum_of, new_checksum
from topoglot_storage.errors import Damaged, NotFound
from topoglot_storage.workspace import Workspace

_INLINE_BYTES = 32 << 10  # Small files travel inside the manifest, up to this much in all.
_TRANSFERS = 4
_DOWNLOADS = 3  # An object counts as damaged once it has arrived wrong so many times.
_REMEMBER_S = 5.0  # A task that opens many members of an artifact reads its manifest once.


class BucketStore(Store):
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self.bucket = Bucket(url)
        super().__init__(Workspace(cache / "work"))
        place = self.workspace.new_path() if self.workspace.is_temporary else cache
        self.cache = FileCache(place, cache_bytes)
        self._remembered = lru_cache(maxsize=256)(lambda key, _: self._read_manifest(key))
        self._damaged = lru_cache(maxsize=1)(lambda _: self._list_damaged())

    def __str__(self) -> str:
        return self.bucket.url

    def manifest(self, key: str) -> Manifest | None:
        with suppress(NotFound, Damaged):
            manifest = self._read_manifest(key)
            bad = self._damaged(_period())
            if not bad or bad.isdisjoint(objects_of(key, manifest).values()):
                return manifest
        return None

    def publish(
        self,
        key: str,
        draft: Path,
        summary: dict[str, Any],
        provenance: dict[str, Any],
        loans: Mapping[str, Loan] = {},
    ) -> Manifest:
        manifest = self._describe(draft, loans)._replace(summary=summary, provenance=provenance)
        objects = {n: p for n, p in objects_of(key, manifest).items() if n not in manifest.borrowed}
        _transfer_all(lambda name: self.bucket.upload(objects[name], draft / name), objects)
        while not self.bucket.create(_manifest_path(key), manifest.encode()):
            winner = self.manifest(key)
            if winner and winner.details == manifest.details:  # A retry repeated our own request.
                break
            if winner and all(self.bucket.head(f"data/{p}") for p in winner.borrowed.values()):
                self.bucket.delete(list(objects.values()))
                return winner
            # The winner is damaged, or it died unrecorded and `gc` deleted files that it borrowed.
            self.withdraw(key)
        for name, path in objects.items():
            self.cache.add(manifest.checksums.get(name, path), draft / name)
        return manifest

    def _describe(self, draft: Path, loans: Mapping[str, Loan]) -> Manifest:
        """Decide which files are borrowed, which go into the manifest and which are uploaded."""
        found = files_under(draft)
        loans = {name: loan for name, loan in self._linked(found).items() if loan} | dict(loans)
        sizes = {name: stat.st_size for name, stat in found.items() if name not in loans}
        checksums = {name: checksum_of(draft / name) for name in sizes}
        inline, room = {}, _INLINE_BYTES
        for name in sorted(sizes, key=sizes.__getitem__):
            if (room := room - sizes[name]) >= 0:
                inline[name] = base64.b64encode((draft / name).read_bytes()).decode()
        sizes |= {name: loan.size_bytes for name, loan in loans.items()}
        checksums |= {name: loan.checksum for name, loan in loans.items() if loan.checksum}
        details = {"attempt": secrets.token_hex(8), "inline": inline}
        borrowed = {name: loan.place for name, loan in loans.items()}
        return Manifest(dict(sorted(sizes.items())), {}, {}, details, borrowed, checksums)

    @contextmanager
    def open(self, key: str, member: str = "") -> Iterator[Path]:
        manifest = self._recent_manifest(key)
        names = manifest.under(member)
        if member and not names:
            raise missing(key, member)
        names += [name for name in manifest.files if member and is_companion(name, member)]
        objects = objects_of(key, manifest)

        def download(name: str, path: Path) -> None:
            self._read_object(key, manifest, name, objects[name], path)

        def fetch(name: str) -> None:
            checksum, size = manifest.checksums.get(name), manifest.files[name]
            entry = checksum or objects[name]
            self.cache.fetch(entry, folder / name, size, partial(download, name), checksum)

        with self.workspace.folder() as folder:
            for name in names:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if name not in objects:
                    (folder / name).write_bytes(base64.b64decode(manifest.details["inline"][name]))
            stored = [name for name in names if name in objects]
            _transfer_all(fetch, stored)
            with self._tracking(key, {name: (folder / name).stat() for name in stored}):
                yield folder / member

    def verify(self, key: str, sound: set[Any] | None = None) -> Manifest:
        sound = set() if sound is None else sound
        manifest = self._read_manifest(key)
        objects = {n: path for n, path in objects_of(key, manifest).items() if path not in sound}
        _transfer_all(lambda name: self._read_object(key, manifest, name, objects[name]), objects)
        sound.update(objects.values())
        if restored := self._list_damaged() & set(objects.values()):
            self.bucket.delete([_twin_of(path) for path in restored])
            self._damaged.cache_clear()
        return manifest

    def _read_object(
        self, key: str, manifest: Manifest, name: str, source: str, target: Path | None = None
    ) -> None:
        """Verify one stored file, and write it to `target` if that is given."""
        expected = manifest.checksums.get(name)
        try:
            for _ in range(_DOWNLOADS):
                size, checksum = self._stream(source, target)
                if size == manifest.files[name] and expected in (None, checksum):
                    return
        except NotFound:
            self._remembered.cache_clear()
            self._mark_damaged(source)
            raise missing(key, name) from None
        self._mark_damaged(source)
        raise damaged(key, name)

    def _stream(self, source: str, target: Path | None) -> tuple[int, str]:
        checksum, size = new_checksum(), 0
        with (target or Path(os.devnull)).open("wb") as file:

            def consume(block: bytes) -> None:
                nonlocal size
                checksum.update(block)
                size += file.write(block)

            self.bucket.stream(source, consume)
        return size, checksum.hexdigest()

    def _mark_damaged(self, source: str) -> None:
        with suppress(TopoglotError):  # The credentials may be for reading only.
            self.bucket.write(_twin_of(source), b"")
        self._damaged.cache_clear()

    def _list_damaged(self) -> set[str]:
        return {f"data/{item.key.partition('/')[2]}" for item in self.bucket.list("damaged")}

    def lend(self, key: str, member: str) -> dict[str, Loan | None]:
        if not (names := self._recent_manifest(key).under(member)) and member:
            raise missing(key, member)
        loans = self._loans_of(key)
        return {name: loans.get(name) for name in names}

    def _loans_of(self, key: str) -> dict[str, Loan]:
        manifest = self._recent_manifest(key)
        return {
            name: Loan(
                path.removeprefix("data/"), manifest.files[name], manifest.checksums.get(name)
            )
            for name, path in objects_of(key, manifest).items()
        }

    def withdraw(self, key: str) -> None:
        self.bucket.delete([_manifest_path(key)])
        self._remembered.cache_clear()

    def delete(self, key: str, keep: Collection[str] = ()) -> None:
        self.withdraw(key)
        paths = [item.key for item in self.bucket.list(f"data/{key}")]
        paths += [path for path in self._damaged(_period()) if path.startswith(f"data/{key}/")]
        gone = {path for path in paths if path.removeprefix("data/") not in keep}
        self.bucket.delete([*gone, *map(_twin_of, gone & self._damaged(_period()))])

    def listing(self) -> dict[str, float]:
        times: dict[str, float] = {}
        for item in (*self.bucket.list("manifests"), *self.bucket.list("data")):
            key = item.key.split("/")[1].removesuffix(".json")
            times[key] = max(times.get(key, 0.0), item.written_at)
        return times

    def make_room(self, older_than_s: float = 0.0) -> None:
        self.cache.trim(self.cache.limit_bytes if older_than_s else 0, time.time() - older_than_s)

    def _read_manifest(self, key: str) -> Manifest:
        for _ in range(_DOWNLOADS):
            if (data := self.bucket.read(_manifest_path(key))) is None:
                raise missing(key)
            with suppress(Damaged):
                return Manifest.decode(data, key)
        raise damaged(key, "the manifest")

    def _recent_manifest(self, key: str) -> Manifest:
        return self._remembered(key, _period())


def _period() -> float:
    return time.monotonic() // _REMEMBER_S


def _twin_of(path: str) -> str:
    return f"damaged/{path.removeprefix('data/')}"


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
