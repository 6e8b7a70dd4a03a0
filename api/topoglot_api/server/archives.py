"""Sending a stored folder as one ZIP file, without making a copy of it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from topoglot.planning import Ref
from topoglot_storage.artifacts import Store

_BLOCK_BYTES = 1 << 20


class _Pending(io.RawIOBase):
    """Collects what is written. It cannot seek, so ZipFile puts each size after its data."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, block: Any) -> int:
        self._blocks.append(bytes(block))
        return len(block)

    def take(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def zipped(store: Store, folder: Ref, names: Iterable[str], top: str) -> Iterator[bytes]:
    """Yield a ZIP file that has the named files of `folder`, uncompressed, in the folder `top`."""
    pending = _Pending()
    with zipfile.ZipFile(pending, "w") as archive:
        for name in names:
            with store.open(folder.key, (folder / name).member) as path, path.open("rb") as file:
                entry = zipfile.ZipInfo.from_file(path, f"{top}/{name}", strict_timestamps=False)
                entry.external_attr = 0o100644 << 16  # Stored files are read-only; copies are not.
                with archive.open(entry, "w") as member:
                    while block := file.read(_BLOCK_BYTES):
                        member.write(block)
                        yield pending.take()
    yield pending.take()
