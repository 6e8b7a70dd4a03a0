"""Artifacts in a folder of this machine."""

import errno
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from topoglot.folders import files_under, with_companions
from topoglot_storage.artifacts import Loan, Manifest, Store, damaged, missing
from topoglot_storage.checksums import checksum_of
from topoglot_storage.errors import Damaged
from topoglot_storage.workspace import Workspace, remove

# This empty file has the time at which an artifact's files were last known to be sound. A file is
# read again only if its inode has changed since, which no program can prevent by setting times.
_VERIFIED = "verified"


class FolderStore(Store):
    """Publishing renames a folder, and artifacts share files through hard links."""

    def __init__(self, root: Path) -> None:
        super().__init__(Workspace(root / "work"))
        self.root = root / "artifacts"
        self.root.mkdir(parents=True, exist_ok=True)

    def __str__(self) -> str:
        return str(self.root.parent)

    def manifest(self, key: str) -> Manifest | None:
        path = self.root / key / "manifest.json"
        try:
            manifest_ns = path.stat().st_mtime_ns
            manifest = self._read_manifest(key)
            found = {name: (path.parent / "files" / name).stat() for name in manifest.files}
            if any(found[name].st_size != size for name, size in manifest.files.items()):
                return None
            self._verify_changed(key, found)
        except (FileNotFoundError, Damaged):
            return None
        times = {name: stat.st_mtime_ns for name, stat in found.items()}
        if manifest.checksums or times == manifest.details:
            return manifest
        # Version 1 has no checksums, so the times of its files must tell whether they are sound.
        if manifest_ns == max(manifest.details.values()):
            return None  # A file was edited in place, perhaps through a link that 0.2.0 exported.
        # The manifest's time changed too: the store was copied or restored from a backup.
        manifest = manifest._replace(details=times)
        with suppress(OSError):
            self._restamp(manifest, path)
        return manifest

    def _read_manifest(self, key: str) -> Manifest:
        return Manifest.decode((self.root / key / "manifest.json").read_bytes(), key)

    def _restamp(self, manifest: Manifest, path: Path) -> None:
        """Write a manifest of version 1 with the modification time of the artifact's newest file.

        An edit changes one file's time, whereas copying the store changes the manifest's too.
        """
        draft, newest_ns = self.workspace.new_path(), max(manifest.details.values(), default=0)
        draft.write_bytes(manifest.encode())
        os.utime(draft, ns=(newest_ns, newest_ns))
        draft.replace(path)

    def _verify_changed(self, key: str, found: Mapping[str, os.stat_result]) -> None:
        """Verify the artifact's changed files, if any of the files `found` is one."""
        folder, verified_ns = self.root / key, 0
        with suppress(FileNotFoundError):
            verified_ns = (folder / _VERIFIED).stat().st_mtime_ns
        if all(stat.st_ctime_ns < verified_ns for stat in found.values()):
            return
        checksums = self._read_manifest(key).checksums
        for name, stat in files_under(folder / "files").items():
            if stat.st_ctime_ns >= verified_ns and name in checksums:
                self._verify_file(key, name, checksums[name])
        if checksums:
            with suppress(OSError):  # The store may be read-only.
                (folder / _VERIFIED).touch()

    def _verify_file(self, key: str, name: str, checksum: str) -> None:
        path = self.root / key / "files" / name
        if checksum_of(path) != checksum:
            with suppress(OSError):  # This changes the inode, which warns all that share it.
                path.chmod(path.stat().st_mode)
            raise damaged(key, name)

    def verify(self, key: str, sound: set[Any] | None = None) -> Manifest:
        sound = set() if sound is None else sound
        try:
            manifest = self._read_manifest(key)
        except FileNotFoundError:
            raise missing(key) from None
        for name, size in manifest.files.items():
            try:
                found = (self.root / key / "files" / name).stat()
            except FileNotFoundError:
                raise missing(key, name) from None
            if found.st_size != size:
                raise damaged(key, name)
            if (checksum := manifest.checksums.get(name)) and (found.st_ino, checksum) not in sound:
                self._verify_file(key, name, checksum)
                sound.add((found.st_ino, checksum))
        if self.manifest(key) is None:
            raise damaged(key, "a file")
        return manifest

    def verify_before_copying(self, key: str) -> None:
        self.verify(key)

    def publish(
        self,
        key: str,
        draft: Path,
        summary: dict[str, Any],
        provenance: dict[str, Any],
        loans: Mapping[str, Loan] = {},
    ) -> Manifest:
        found = files_under(draft)
        checksums = {
            name: loan.checksum if loan and loan.checksum else checksum_of(draft / name)
            for name, loan in self._linked(found).items()
        }
        sizes = {name: stat.st_size for name, stat in found.items()}
        manifest = Manifest(sizes, summary, provenance, {}, checksums=checksums)
        with self.workspace.folder() as whole:
            draft.rename(whole / "files")
            (whole / "manifest.json").write_bytes(manifest.encode())
            (whole / _VERIFIED).touch()
            while True:
                try:
                    whole.rename(self.root / key)
                    return manifest
                except OSError as error:
                    if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                        raise
                if earlier := self.manifest(key):
                    return earlier
                self.delete(key)

    @contextmanager
    def open(self, key: str, member: str = "") -> Iterator[Path]:
        path = self.root / key / "files" / member
        if not path.exists():
            raise missing(key, member)
        if path.is_dir():
            found = {f"{member}/{n}".lstrip("/"): stat for n, stat in files_under(path).items()}
        else:
            paths = with_companions(path)
            found = {member + p.name.removeprefix(path.name): p.stat() for p in paths}
        self._verify_changed(key, found)
        with self._tracking(key, found):
            yield path

    def lend(self, key: str, member: str) -> dict[str, Loan | None]:
        path = self.root / key / "files" / member
        if not path.exists():
            raise missing(key, member)
        if not path.is_dir():
            return {member: None}
        return {f"{member}/{name}".lstrip("/"): None for name in files_under(path)}

    def _loans_of(self, key: str) -> dict[str, Loan]:
        manifest = self._read_manifest(key)
        checksums = manifest.checksums.items()
        return {name: Loan("", manifest.files[name], checksum) for name, checksum in checksums}

    def delete(self, key: str, keep: Collection[str] = ()) -> None:
        trash = self.workspace.new_path()
        try:
            (self.root / key).rename(trash)
        except FileNotFoundError:
            return
        remove(trash)

    def listing(self) -> dict[str, float]:
        return {entry.name: entry.stat().st_mtime for entry in os.scandir(self.root)}
