"""Looking a name up in SQLite without SQLAlchemy, whose import outlasts a short command."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import orjson

from topoglot_storage.records import Version
from topoglot_storage.sqlite import connect

REFERENCE = re.compile(r"(\w[\w.-]{0,63})(?:@([0-9]{1,9}))?")

_QUERY = """
    SELECT versions.*, kind, version = current AS current FROM versions JOIN names USING (name)
    WHERE name = ? AND version = coalesce(?, current)
"""


def find_in_file(path: Path, reference: str) -> Version | None:
    """What `Names.find` gives for the database at `path`. May raise `sqlite3.Error`."""
    if not (match := REFERENCE.fullmatch(reference)) or not path.exists():
        return None
    with closing(connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        row = connection.execute(_QUERY, (match[1], match[2] and int(match[2]))).fetchone()
    if row is None:
        return None
    decoded = {"summary": orjson.loads(row["summary"]), "current": bool(row["current"])}
    return Version(**dict(row) | decoded)
