"""Another system's database: opened so that nothing can be changed, and read in batches with a time-out."""

import math
import re
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from sqlalchemy import (
    URL,
    Connection,
    DateTime,
    NullPool,
    TextClause,
    bindparam,
    create_engine,
    event,
    make_url,
    text,
)
from sqlalchemy.connectors.pyodbc import PyODBCConnector
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config import Sql
from clearwell.live.sources.base import explain_no_connection
from clearwell.live.storage.secrets import hide_secrets
from clearwell.records.column_names import distinct
from clearwell.timeutils import SECOND, format_duration

BATCH_CELLS = 200_000

_LOGIN_TIMEOUT = 10  # seconds
_LARGEST_ROUNDED = 1e5  # a larger number may be a count that 32 bits happen to hold
_LONGEST_REASON = 400  # letters
_SYSTEMS = {"sqlserver": "mssql"}  # where SQLAlchemy's name differs
_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql", "mssql": "pyodbc"}
_KEEPALIVE = {"keepalives_idle": 30, "keepalives_interval": 10}  # seconds, to notice a loss of power

_RESTRICTIONS = {
    "postgresql": ("SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = '{seconds}s'"),
    "mariadb": ("SET SESSION max_statement_time = {seconds}", "START TRANSACTION READ ONLY"),
    "mysql": ("SET SESSION max_execution_time = {seconds}000", "START TRANSACTION READ ONLY"),
}

_Result = TypeVar("_Result")


class OdbcDialect(PyODBCConnector, DefaultDialect):
    """For any ODBC data source, such as a historian's. A query that is sent as written needs no more."""

    name = "odbc"
    supports_statement_cache = True


registry.register("odbc", __name__, OdbcDialect.__name__)


class OtherDatabase:
    """`report_stall` is told at once when a step outlasts the time-out, since a driver may never return."""

    def __init__(self, settings: Sql, report_stall: Callable[[str], None]) -> None:
        self._settings, self._timeout = settings, math.ceil(settings.timeout / SECOND)
        self._report_stall = report_stall
        self._url = _make_url(settings)
        self._interrupt: Callable[[], None] | None = None  # the connection that is open
        database = Path(self._url.database or "").name
        self.place = "/".join(filter(None, [self._url.host, database])) or self._url.get_backend_name()

    def fetch(self, since: datetime) -> Generator[pl.DataFrame]:
        """The query's rows, in a connection of their own. Raises `ConnectionError` if they cannot be had."""
        batches = self._fetch_batches(_bind(self._settings.query, since))
        try:
            while (batch := self._watch(partial(next, batches, None))) is not None:
                yield batch
        finally:
            self._watch(batches.close)

    def _fetch_batches(self, query: TextClause) -> Generator[pl.DataFrame]:
        """The transaction is always rolled back."""
        with self._connect() as connection:
            cursors = []
            event.listen(connection, "before_cursor_execute", lambda _, cursor, *__: cursors.append(cursor))
            self._interrupt = partial(_interrupt, connection, cursors)
            self._restrict(connection)
            result = connection.execution_options(stream_results=True).execute(query)
            names = distinct([name or "column" for name in result.keys()])  # noqa: SIM118
            while rows := result.fetchmany(max(BATCH_CELLS // len(names), 1)):
                yield pl.DataFrame(list(map(_make_series, names, zip(*rows, strict=True))))

    def _watch(self, step: Callable[[], _Result]) -> _Result:
        timer, deadline = threading.Timer(self._timeout, self._give_up), time.monotonic() + self._timeout
        timer.daemon = True
        timer.start()
        try:
            return step()
        except SQLAlchemyError as error:
            failure = say("The query failed: {reason}.", reason=self._explain(error))
            raise ConnectionError(failure if time.monotonic() < deadline else self._explain_stall()) from None
        finally:
            timer.cancel()

    def _give_up(self) -> None:
        self._report_stall(self._explain_stall())
        if self._interrupt:
            with suppress(Exception):  # it has just ended by itself, which each driver says in its own way
                self._interrupt()

    def _explain_stall(self) -> str:
        return say(
            "The query gave nothing for {length}. "
            "Check the server, have the time column indexed, or allow a longer timeout.",
            length=format_duration(self._settings.timeout),
        )

    def _connect(self) -> Connection:
        try:
            return create_engine(self._url, poolclass=NullPool, **self._choose_options()).connect()
        except ImportError as error:
            raise ConnectionError(say("Its driver is not installed ({reason}).", reason=error)) from None
        except (SQLAlchemyError, TypeError, ValueError) as error:  # the last two, for an unknown option
            raise ConnectionError(explain_no_connection(self._explain(error))) from None

    def _choose_options(self) -> dict[str, Any]:
        url = self._url
        options: dict[str, Any] = {}
        match url.get_driver_name():
            case "pysqlite":
                address = f"{Path(url.database or '').resolve().as_uri()}?mode=ro"
                return {"creator": lambda: sqlite3.connect(address, self._timeout, uri=True)}
            case "psycopg" | "psycopg2":
                options = {"connect_timeout": _LOGIN_TIMEOUT, **_KEEPALIVE}
            case "pymysql":
                options = {"connect_timeout": _LOGIN_TIMEOUT, "read_timeout": self._timeout + 1}
            case "pyodbc":
                options = {"timeout": _LOGIN_TIMEOUT, "readonly": True, "autocommit": False}
        return {"connect_args": options}

    def _restrict(self, connection: Connection) -> None:
        """Have the database itself refuse a change, and give up a slow query."""
        for statement in _RESTRICTIONS.get(_name_system(connection), ()):
            connection.exec_driver_sql(statement.format(seconds=self._timeout))

    def _explain(self, error: Exception) -> str:
        """The driver's own words, without any password."""
        reason = str(error.orig if isinstance(error, DBAPIError) else error.args[0])
        reason = reason.partition("\nLINE ")[0]  # PostgreSQL goes on to quote the cursor that wraps the query
        within = re.findall(r"(?i)pwd=\{?([^;}]+)", str(self._url.query.get("odbc_connect", "")))
        secrets = [self._url.password or "", str(self._url.query.get("password", "")), *within]
        return " ".join(hide_secrets(reason, secrets).split())[:_LONGEST_REASON].rstrip(".")


def _bind(query: str, since: datetime) -> TextClause:
    """`:since` is its one parameter. Any other colon is the query's own, as in `:since::date`."""
    parts = [part.replace(":", r"\:") for part in re.split(r"(?<![:\w]):since\b", query)]
    clause = text(":since ".join(parts))
    return clause.bindparams(bindparam("since", since, DateTime())) if len(parts) > 1 else clause


def _name_system(connection: Connection) -> str:
    if getattr(connection.dialect, "is_mariadb", False):
        return "mariadb"
    if connection.dialect.name != OdbcDialect.name:
        return connection.dialect.name
    native: Any = connection.connection.driver_connection
    odbc = connection.dialect.loaded_dbapi
    is_mariadb = "mariadb" in native.getinfo(odbc.SQL_DBMS_VER).lower()  # MySQL's driver calls it MySQL
    return "mariadb" if is_mariadb else str(native.getinfo(odbc.SQL_DBMS_NAME)).lower()


def _interrupt(connection: Connection, cursors: list[Any]) -> None:
    """From another thread. MySQL's driver has a time-out of its own."""
    native: Any = connection.connection.driver_connection
    match connection.dialect.driver:
        case "pyodbc":
            cursors[-1].cancel()
        case "pysqlite":
            native.interrupt()
        case "psycopg" | "psycopg2":  # a frozen server would not answer a request to cancel either
            with socket.socket(fileno=socket.dup(native.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)


def _make_url(settings: Sql) -> URL:
    url = _parse_url(whole) if (whole := settings.url()) else _join_url(settings)
    url = url.set(username=settings.username, password=settings.password())
    if driver := _DRIVERS.get(url.drivername):
        url = url.set(drivername=f"{url.drivername}+{driver}")
    return url


def _parse_url(whole: str) -> URL:
    """No message repeats any of it."""
    try:
        url = make_url(whole.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
        raise ClearwellError(
            say(
                "The variable that url_env names must hold an address such as "
                "postgresql://user:password@host/database. In a password, write @ as %40 and / as %2F."
            )
        )
    return url


def _join_url(settings: Sql) -> URL:
    system, query = settings.system or "", {}
    if system == "odbc":
        return URL.create(system, host=settings.database)
    if system == "sqlite":
        return URL.create(system, database=settings.database)
    if system == "sqlserver":
        query = {"driver": _find_sql_server_driver()}
        query |= {"TrustServerCertificate": "yes"} if settings.trust_certificate else {}
    return URL.create(
        _SYSTEMS.get(system, system),
        host=settings.host,
        port=settings.port,
        database=settings.database,
        query=query,
    )


def _find_sql_server_driver() -> str:
    """Microsoft's newest on this computer, or else the old one that comes with Windows."""
    try:
        installed: list[str] = OdbcDialect.import_dbapi().drivers()
    except ImportError as error:
        raise ClearwellError(
            say("ODBC is not installed on this computer ({reason}).", reason=error)
        ) from None
    ours = [name for name in installed if re.fullmatch(r"(ODBC Driver \d+ for )?SQL Server", name)]
    if not ours:
        raise ClearwellError(say("Install Microsoft's ODBC Driver 18 for SQL Server on this computer."))
    return max(ours, key=lambda name: (name != "SQL Server", name))


def _make_series(name: str, cells: Sequence[Any]) -> pl.Series:
    """Numbers, dates and times keep their type. Anything else is text, as in a file."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, bool} and kinds:
        return pl.Series(name, cells, pl.Int64, strict=False)
    if kinds <= {float, int, Decimal}:
        numbers = [cell if cell is None else float(cell) for cell in cells] if Decimal in kinds else cells
        return _round_singles(pl.Series(name, numbers, pl.Float64, strict=False))
    if kinds == {datetime}:
        if next(filter(None, cells)).tzinfo:
            cells = [cell and cell.astimezone(UTC) for cell in cells]
        return pl.Series(name, cells)
    texts = cells if kinds == {str} else [cell if cell is None else str(cell) for cell in cells]
    return pl.Series(name, texts, pl.String)


def _round_singles(numbers: pl.Series) -> pl.Series:
    """A 32-bit 0.1 comes as 0.10000000149, which would breach a limit of 0.1."""
    singles = numbers.cast(pl.Float32)
    are_singles = (singles.cast(pl.Float64) == numbers) & (numbers.abs() < _LARGEST_ROUNDED)
    return singles.cast(pl.String).cast(pl.Float64).zip_with(are_singles.fill_null(False), numbers)
