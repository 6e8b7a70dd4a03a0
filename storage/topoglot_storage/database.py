"""Connections to SQLite or PostgreSQL, and the little SQL that differs between them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import orjson
from sqlalchemy import (
    Connection,
    Double,
    Table,
    create_engine,
    event,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from topoglot.errors import InputError
from topoglot_storage import schema, sqlite
from topoglot_storage.errors import Unavailable

T = TypeVar("T")

_SCHEMA_LOCK = 0x746F706F  # PostgreSQL names advisory locks by integers; any will do.


class _Now(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


NOW = _Now()  # Leases use the database's clock, so the clocks of workers need not agree.


def batches(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Split `items` into slices that fit within both databases' limits on parameters."""
    return (items[start : start + size] for start in range(0, len(items), size))


class Database:
    """An open job database with an up-to-date schema.

    With `relay`, the address of a `topoglot_storage.relay.Relay`, it uses that relay's connections.
    """

    def __init__(self, url: str, relay: str = "") -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            self.url = make_url("invalid://")
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        options: dict[str, Any] = {"creator": lambda: sqlite.connect(Path(self.url.database or ""))}
        if self.url.get_backend_name() in ("postgres", "postgresql"):
            self.url = self.url.set(drivername="postgresql+psycopg")
            options = {"connect_args": {"connect_timeout": 5, "tcp_user_timeout": 20_000}}
        elif not self.is_sqlite or not self.url.database:
            raise InputError(
                "TOPOGLOT_DATABASE_URL is not a PostgreSQL or SQLite address",
                fix="use postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE",
            )
        if relay:
            from topoglot_storage.relay import RelayedConnection

            options = {"creator": lambda: RelayedConnection(relay), "use_native_hstore": False}
        self.engine = create_engine(
            self.url,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
            max_overflow=20,
            **options,
        )
        # SQLite polls for a busy lock with growing sleeps; threads queue here instead.
        self._writer: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._writer = threading.RLock()
        if not relay:  # A relay's connections have been through this already.
            if not self.is_sqlite:
                event.listen(self.engine, "connect", _configure_postgresql)
            self._prepare()

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement is its own transaction."""
        with self._explained(), self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def statement(self) -> Iterator[Connection]:
        """A connection for a change of one statement, without the round trips of a transaction."""
        with self._writer, self.read() as connection:
            yield connection

    @contextmanager
    def write(self, *, slow: bool = False) -> Iterator[Connection]:
        """One transaction, committed on a clean exit. Only a `slow` one may pause for long."""
        with self._explained(), self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif slow:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
            yield connection

    def now(self) -> float:
        """Return the time by the database's clock, which all machines share."""
        with self.read() as connection:
            return connection.execute(select(NOW)).scalar_one()

    def upsert(self, table: Table) -> Any:
        """An INSERT that has the `on_conflict_*` methods."""
        return import_module(f"sqlalchemy.dialects.{self.engine.dialect.name}").insert(table)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            lost = isinstance(error, OperationalError | InterfaceError)
            if not (lost or error.connection_invalidated):
                raise
            reason = str(error.orig).strip().partition("\n")[0]
            raise Unavailable(
                f"the job database at {self} cannot be used: {reason}",
                fix="check that its folder is writable and has space; `topoglot gc` frees some"
                if self.is_sqlite
                else "check TOPOGLOT_DATABASE_URL and that PostgreSQL is running",
            ) from error

    def _prepare(self) -> None:
        with self.read() as connection:
            if _revision(connection) == schema.REVISION:
                return
        with self.write(slow=True) as connection:
            if not self.is_sqlite:
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})"))
            if _revision(connection) is not None:
                migrate(connection)
                return
            # This makes the same tables as `migrate`, but saves importing Alembic.
            schema.metadata.create_all(connection, checkfirst=False)
            connection.execute(
                text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
            )
            connection.execute(text(f"INSERT INTO alembic_version VALUES ('{schema.REVISION}')"))


def migrate(connection: Connection) -> None:
    """Bring the schema to the newest revision with Alembic."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise InputError(
            f"the job database has schema {_revision(connection)}, unknown to this version",
            fix="upgrade topoglot, or choose another TOPOGLOT_HOME or TOPOGLOT_DATABASE_URL",
        ) from error


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def _configure_postgresql(connection: Any, _: Any) -> None:
    # A worker that freezes in a transaction must not keep its job's row locked.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    # A plan adds thousands of rows at once. Until the statistics catch up, PostgreSQL would read
    # the whole table for every task that finishes, where each query has an index that fits.
    for setting in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"):
        connection.execute(f"SET {setting} = off")
    connection.commit()
