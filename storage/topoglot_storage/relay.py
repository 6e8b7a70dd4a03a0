"""Lets all the processes of a worker share two connections to PostgreSQL.

The worker's main process runs a `Relay` on a private Unix socket. In each process, SQLAlchemy talks
to a `RelayedConnection` as if it were psycopg's. Requests and answers are JSON.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, Self

import orjson
import psycopg
from psycopg.types.json import Json
from sqlalchemy import Engine

_SILENCE_S = 300.0  # PostgreSQL has ended even a slow transaction by then.


class Relay:
    """Runs one transaction at a time, and beside it one statement that needs no transaction.

    Heartbeats are such statements, so a long transaction never holds them up.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._turns = {True: threading.Lock(), False: threading.Lock()}
        self._listener = Listener(family="AF_UNIX", backlog=128)  # Only this user can reach it.
        self.address = str(self._listener.address)
        threading.Thread(target=self._accept, name="relay", daemon=True).start()

    def close(self) -> None:
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: Connection) -> None:
        with client, suppress(EOFError, OSError):
            while True:
                request = orjson.loads(client.recv_bytes())
                try:
                    with self._borrowed(request["autocommit"]) as connection:
                        answer = _converse(client, connection, request)
                except psycopg.Error as error:
                    answer = {"error": str(error), "sqlstate": error.sqlstate}
                client.send_bytes(orjson.dumps(answer, default=_plain))

    @contextmanager
    def _borrowed(self, autocommit: bool) -> Iterator[Any]:
        """A connection for one client. What that client leaves uncommitted is rolled back."""
        with self._turns[autocommit], ExitStack() as stack:
            pooled = self._engine.pool.connect()
            stack.callback(pooled.close)
            connection: Any = pooled.driver_connection
            try:
                connection.autocommit = autocommit
                yield connection
            finally:
                if connection.closed:
                    pooled.invalidate()


def _converse(client: Connection, connection: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Answer requests until the transaction ends, and return the last answer."""
    while (sql := request["sql"]) not in ("COMMIT", "ROLLBACK"):
        with connection.cursor() as cursor:
            run = cursor.executemany if request["many"] else cursor.execute
            run(sql, request["parameters"])
            columns = [(column.name, column.type_code) for column in cursor.description or ()]
            rows = cursor.fetchall() if columns else []
            answer = {"columns": columns, "rows": rows, "count": cursor.rowcount}
        if connection.autocommit:
            return answer
        client.send_bytes(orjson.dumps(answer, default=_plain))
        if not client.poll(_SILENCE_S):
            raise EOFError
        request = orjson.loads(client.recv_bytes())
    if sql == "COMMIT":
        connection.commit()
    return {}


def _plain(value: Any) -> Any:
    if isinstance(value, Json):
        return orjson.dumps(value.obj).decode()
    if isinstance(value, Decimal):  # PostgreSQL sums integers to this type.
        return int(value) if value == int(value) else float(value)
    raise TypeError(f"{type(value).__name__} cannot be relayed")


class RelayedConnection:
    """The part of `psycopg.Connection` that SQLAlchemy uses."""

    broken = False
    isolation_level = None

    def __init__(self, address: str) -> None:
        try:
            self._socket = Client(address, "AF_UNIX")
        except OSError as error:
            raise psycopg.OperationalError("the worker's main process has ended") from error
        self.autocommit = False
        self._in_transaction = False

    @property
    def closed(self) -> bool:
        return self._socket.closed

    @property
    def info(self) -> Self:
        return self

    @property
    def transaction_status(self) -> psycopg.pq.TransactionStatus:
        status = psycopg.pq.TransactionStatus
        return status.INTRANS if self._in_transaction else status.IDLE

    def add_notice_handler(self, handler: object) -> None:
        """Notices stay with the relay."""

    def cursor(self) -> "_Cursor":
        return _Cursor(self)

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def close(self) -> None:
        self._socket.close()

    def request(self, sql: str, parameters: Any = None, *, many: bool = False) -> dict[str, Any]:
        fields = {"sql": sql, "parameters": parameters, "many": many, "autocommit": self.autocommit}
        data = orjson.dumps(fields, _plain, orjson.OPT_NON_STR_KEYS)  # Keys may subclass `str`.
        try:
            self._socket.send_bytes(data)
            answer = orjson.loads(self._socket.recv_bytes())
        except BaseException as error:
            self.close()  # An answer that arrived later would be taken for the next one.
            if isinstance(error, OSError | EOFError):
                raise psycopg.OperationalError("the worker's main process has ended") from error
            raise
        self._in_transaction = not self.autocommit and "error" not in answer
        if "error" in answer:
            raise _error_type(answer["sqlstate"])(answer["error"])
        return answer

    def _end(self, sql: str) -> None:
        if self._in_transaction:
            self.request(sql)
            self._in_transaction = False


def _error_type(sqlstate: str | None) -> type[psycopg.Error]:
    # Class 25 includes a transaction that the server ended because it was idle for too long.
    if sqlstate and not sqlstate.startswith("25"):
        with suppress(KeyError):
            return psycopg.errors.lookup(sqlstate)
    return psycopg.OperationalError


class _Cursor:
    def __init__(self, connection: RelayedConnection) -> None:
        self.connection = connection
        self.description: list[tuple[Any, ...]] | None = None
        self.rowcount = -1
        self._rows: Iterator[tuple[Any, ...]] = iter(())

    def execute(self, sql: str, parameters: Any = None) -> None:
        self._keep(self.connection.request(sql, parameters))

    def executemany(self, sql: str, parameters: Any) -> None:
        self._keep(self.connection.request(sql, parameters, many=True))

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self._rows, None)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())

    def _keep(self, answer: dict[str, Any]) -> None:
        self.description = [(*column, *[None] * 5) for column in answer["columns"]] or None
        self.rowcount = answer["count"]
        self._rows = map(tuple, answer["rows"])
