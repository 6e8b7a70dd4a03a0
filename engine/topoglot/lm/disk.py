"""Room on the disk, and moving arrays to and from places in files without mapping them."""

import logging
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import TopoglotError
from topoglot.kernels.pages import HUGE_PAGE

log = logging.getLogger("topoglot")


def require_room(folder: Path, least_bytes: int, what: str, likely_bytes: int = 0) -> None:
    """Refuse what cannot fit, and warn of what probably will not."""
    free = shutil.disk_usage(folder).free
    if least_bytes > free:
        cause = f"{what} needs at least {_size(least_bytes)} of disk, but {_size(free)} is free"
        fix = "free some space, or move TOPOGLOT_HOME (from Python, TMPDIR) to a larger disk"
        raise TopoglotError(cause, fix, folder)
    if likely_bytes > free:
        sizes = _size(likely_bytes), _size(free)
        log.warning("%s: %s may need %s of disk, but %s is free.", folder, what, *sizes)


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def read_into(descriptor: int, offset: int, array: NDArray[Any]) -> None:
    rest = array.reshape(-1).view(np.uint8).data
    while rest:
        if not (count := os.preadv(descriptor, [rest], offset)):
            raise OSError("a working file was cut short")
        rest, offset = rest[count:], offset + count


def write_at(descriptor: int, offset: int, array: NDArray[Any]) -> None:
    rest = array.reshape(-1).view(np.uint8).data
    while rest:
        count = os.pwrite(descriptor, rest, offset)
        rest, offset = rest[count:], offset + count


class Appender:
    """Writes bytes onwards from `offset`, in whole aligned huge pages.

    The kernel can then cache and map the file in such pages, which spares queries most page faults
    and TLB misses.
    """

    def __init__(self, descriptor: int, offset: int) -> None:
        self.descriptor, self.offset = descriptor, offset
        self.page = np.empty(HUGE_PAGE, np.uint8)
        self.filled = 0

    def write(self, data: NDArray[np.uint8]) -> None:
        while len(data):
            room = HUGE_PAGE - self.offset % HUGE_PAGE - self.filled
            piece, data = data[:room], data[room:]
            self.page[self.filled : self.filled + len(piece)] = piece
            self.filled += len(piece)
            if len(piece) == room:
                self.flush()

    def flush(self) -> None:
        write_at(self.descriptor, self.offset, self.page[: self.filled])
        self.offset, self.filled = self.offset + self.filled, 0
