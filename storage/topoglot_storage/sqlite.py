"""Opening the SQLite job database in the way that its folder allows."""

import fcntl
import sqlite3
from pathlib import Path
from urllib.parse import quote

from topoglot.errors import InputError
from topoglot_storage.filesystems import file_system_of, is_read_only
from topoglot_storage.workspace import locked


def connect(path: Path) -> sqlite3.Connection:
    """A connection that begins no transaction by itself, and only reads in a read-only folder."""
    path = path.absolute()
    if is_read_only(path.parent):
        # Reading a database in WAL mode makes files beside it, unless it is declared unchanging.
        in_use = path.with_name(f"{path.name}-wal").exists()
        return _open(path, "mode=ro" if in_use else "mode=ro&immutable=1")
    system = file_system_of(path.parent)
    if system.is_shared and not system.locks_across_machines:
        raise InputError(
            f"this {system.kind} file system is mounted without locks between machines, "
            "so two of them could corrupt the job database",
            fix="set TOPOGLOT_HOME to a folder on a local disk, or set TOPOGLOT_DATABASE_URL",
            path=path.parent,
        )
    connection = _open(path, "mode=rwc")
    # WAL mode needs memory that all its users share, which users on several machines cannot have.
    journal = "DELETE" if system.is_shared else "WAL"
    with locked(path.parent, fcntl.LOCK_EX):  # Changing the mode ignores the busy timeout.
        for pragma in (f"journal_mode={journal}", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
    return connection


def _open(path: Path, query: str) -> sqlite3.Connection:
    address = f"file:{quote(bytes(path))}?{query}"
    return sqlite3.connect(
        address, timeout=60, isolation_level=None, check_same_thread=False, uri=True
    )
