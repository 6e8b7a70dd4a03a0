"""The sessions of browsers that have logged in. All servers on one database share them."""

from sqlalchemy import delete, insert, select

from topoglot_storage.database import NOW, Database
from topoglot_storage.schema import sessions


class Sessions:
    """A session is known by a digest of its cookie, so reading the database opens none."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def begin(self, digest: str, duration_s: float) -> None:
        """Add a session, and forget those that have expired."""
        with self.database.write() as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < NOW))
            connection.execute(insert(sessions).values(digest=digest, expires_at=NOW + duration_s))

    def is_live(self, digest: str) -> bool:
        query = select(sessions).where(sessions.c.digest == digest, sessions.c.expires_at > NOW)
        with self.database.read() as connection:
            return connection.execute(query).first() is not None

    def end(self, digest: str) -> None:
        with self.database.statement() as connection:
            connection.execute(delete(sessions).filter_by(digest=digest))
