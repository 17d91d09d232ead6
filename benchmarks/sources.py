"""A watched file, a query and a meter, each at three sizes, on simulated readings. It has no peer.

The meter is that of the tests, which needs gcc and libmodbus.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import Result, best_time
from benchmarks.permit import SEED, SIZES, report_sizes
from clearwell import simulate
from clearwell.live.config import Files, Modbus, Sql
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.live.sources.files import FilesConnector
from clearwell.live.sources.modbus import ModbusConnector
from clearwell.live.sources.sql import SqlConnector
from tests.live.rig import free_port
from tests.live.sources.servers import meter

Times = Iterator[tuple[str, float]]


def run() -> Iterator[Result]:
    tables, registers = {}, {}
    for size, hours, count in zip(SIZES, (24, 8760, 87_000), (2, 24, 240), strict=True):
        rows = end_today(simulate.outfall(SEED, hours=hours + 1).fill_null(strategy="forward"))
        tables[size] = take_times(time_file, rows) | take_times(time_query, rows)
        registers[size] = take_times(time_meter, count)
    yield from report_sizes(tables, "a year of hours")
    yield from report_sizes(registers, "24 registers (against 2 and 240)")


def end_today(rows: pl.DataFrame) -> pl.DataFrame:
    midnight = datetime.combine(datetime.now(UTC).date(), datetime.min.time())
    return rows.with_columns(pl.first() + (midnight - rows[-1, 0]))


def take_times(timer, size) -> dict[str, float]:
    with (
        TemporaryDirectory() as name,
        Service(Path(name, "data"), SharedSettings(time.time, timezone="UTC")) as service,
    ):
        return dict(timer(Path(name), service, size))


def time_look(connector) -> float:
    seconds = best_time(connector.look, repeats=1)
    if connector.problems():
        raise RuntimeError(connector.problems())
    return seconds


def time_file(folder: Path, service: Service, rows: pl.DataFrame) -> Times:
    path = folder / "export.csv"
    connector = FilesConnector(Files(path=path), service)
    for work, frame in ("A watched file, first read", rows[:-1]), ("The same with one more row", rows):
        frame.write_csv(path)
        os.utime(path, (time.time() - 600 + len(frame) % 2,) * 2)  # so that it has settled
        yield work, time_look(connector) + time_look(connector)
    if len(service.record.read_rows(next(iter(service.record.tags)))) != len(rows):
        raise RuntimeError("the file was not stored whole")


def time_query(folder: Path, service: Service, rows: pl.DataFrame) -> Times:
    with closing(sqlite3.connect(folder / "history.db")) as database, database:
        database.execute("CREATE TABLE history (time, tag, value)")
        long = rows.with_columns(pl.first().dt.to_string("%F %T")).unpivot(index="Time")
        database.executemany("INSERT INTO history VALUES (?, ?, ?)", long.iter_rows())
    os.environ["HISTORY_URL"] = f"sqlite:///{folder / 'history.db'}"
    query = "SELECT * FROM history WHERE time >= :since"
    connector = SqlConnector(Sql(url_env="HISTORY_URL", query=query, history="3660d"), service)
    yield "A query's history", time_look(connector)
    yield "Its next look", time_look(connector)


def time_meter(folder: Path, service: Service, count: int) -> Times:
    registers = [{"tag": f"AI{number}", "address": 0, "type": "float32"} for number in range(count)]
    settings = Modbus(host="127.0.0.1", port=free_port(), registers=registers)
    with meter(folder, settings.port):
        connector = ModbusConnector(settings, service)
        yield "A Modbus poll", min(time_look(connector) for _ in range(3))
