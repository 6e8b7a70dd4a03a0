"""What kind of file system a folder is on, which decides how far its locks can be trusted."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MOUNTS = Path("/proc/self/mounts")
_SHARED = re.compile(
    r"nfs4?|cifs|smb3|lustre|gpfs|beegfs|ceph|afs|panfs|wekafs|gfs2|ocfs2"
    r"|fuse\.(glusterfs|sshfs|ceph-fuse|juicefs)"
)
# With these mount options, a POSIX lock on a file holds on one machine only.
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=posix", "localflock", "noflock", "nobrl"}


class FileSystem(NamedTuple):
    kind: str  # It is empty where the platform does not tell.
    options: frozenset[str] = frozenset()

    @property
    def is_shared(self) -> bool:
        """Whether other machines may have it mounted too."""
        return bool(_SHARED.fullmatch(self.kind))

    @property
    def locks_across_machines(self) -> bool:
        return not self.options & _LOCAL_LOCKS


def file_system_of(folder: Path) -> FileSystem:
    real, found, depth = Path(os.path.realpath(folder)), FileSystem(""), 0
    with suppress(OSError):
        for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines():
            _, place, kind, options, *_ = line.split(" ")
            mount = Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place))
            if len(mount.parts) >= depth and real.is_relative_to(mount):
                found, depth = FileSystem(kind, frozenset(options.split(","))), len(mount.parts)
    return found


def is_read_only(path: Path) -> bool:
    """Whether nothing can be written at `path`, which need not exist yet."""
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
    return not os.access(nearest, os.W_OK)
