"""Many processes on two connections to PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import ProgrammingError

from tests.storage.test_database import JOB
from topoglot_storage.database import Database
from topoglot_storage.errors import Unavailable
from topoglot_storage.jobs import Jobs
from topoglot_storage.relay import Relay

_OURS = "FROM pg_stat_activity WHERE datname = current_database()"


@pytest.fixture
def connect(postgres):
    """Opens the database as one more process of a worker would."""
    url = postgres.new_database()
    with closing(Database(url)) as direct, closing(Relay(direct.engine)) as relay:
        yield lambda: Database(url, relay.address)


def test_many_clients_share_two_connections(connect):
    def work(number):
        database = connect()
        job_id = Jobs(database).create(**JOB | {"spec": {"ü": [number, None, 0.5]}})
        assert Jobs(database).get(job_id).spec == {"ü": [number, None, 0.5]}
        with database.read() as connection:
            return connection.scalar(text(f"SELECT count(*) {_OURS}"))

    with ThreadPoolExecutor(20) as threads:
        assert max(threads.map(work, range(40))) <= 2
    assert len(Jobs(connect()).recent(100)) == 40


@pytest.mark.parametrize("ending", ["error", "death"])
def test_an_unfinished_transaction_is_undone_and_holds_nobody_up(connect, ending):
    first, second = connect(), connect()
    Jobs(second).create(**JOB)
    expected = ProgrammingError if ending == "error" else Unavailable
    with pytest.raises(expected), first.write() as connection:
        connection.execute(text("DELETE FROM jobs"))
        assert len(Jobs(second).recent()) == 1
        if ending == "death":
            connection.connection.driver_connection.close()
        connection.execute(text("SELECT nothing"))
    Jobs(second).create(**JOB)
    assert len(Jobs(first).recent()) == 2


def test_a_lost_connection_is_reported_and_replaced(connect):
    database = connect()
    with pytest.raises(Unavailable), database.read() as connection:
        connection.execute(text(f"SELECT pg_terminate_backend(pid) {_OURS}"))
    assert Jobs(database).recent() == []
