"""Job databases of earlier releases."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import text

import topoglot_storage
from topoglot_storage import schema
from topoglot_storage.database import Database
from topoglot_storage.jobs import Jobs
from topoglot_storage.sessions import Sessions


def test_the_first_schema_is_upgraded_with_its_jobs(database, database_url):
    with database.write() as connection:
        schema.metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        config = Config(attributes={"connection": connection})
        folder = Path(topoglot_storage.__file__).with_name("migrations")
        config.set_main_option("script_location", str(folder))
        command.upgrade(config, "0001")
        connection.execute(
            text(
                "INSERT INTO jobs (id, kind, spec_type, spec, state, cores, memory_bytes, "
                "unplanned_s, created_at, started_at) "
                "VALUES ('old', 'build', '', '{}', 'failed', 1, 1, 0, 0, 0)"
            )
        )
    upgraded = Database(database_url)
    try:
        assert Jobs(upgraded).get("old").state == "failed"
        Sessions(upgraded).begin("digest", 60)
        assert Sessions(upgraded).is_live("digest")
    finally:
        upgraded.close()
