"""The plant's record: 100 simulated tags at one minute for a year, beside SQLite's bare `executemany`."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl

import clearwell
from benchmarks.harness import Result, best_time
from clearwell.live.config import Config
from clearwell.live.record.merging import Sender
from clearwell.live.record.messages import Scope
from clearwell.live.record.record import Record
from clearwell.live.record.tables import store_table
from clearwell.live.sensors.service import Service
from clearwell.live.server import serving
from clearwell.records import Column, Table
from clearwell.timeutils import DAY, HOUR, MINUTE, format_time, parse_time

TAGS, DAYS = 100, 365
ZONE = "Europe/Madrid"
START = parse_time("2024-01-01", ZONE)
NAMES = [f"Probe {number} (mg/L)" for number in range(TAGS)]
STEPS = 200  # that are timed


def simulate(first: int, count: int, every: int = MINUTE) -> Table:
    times = first + every * np.arange(1, count + 1)
    values = np.random.default_rng(first).normal(50, 5, (TAGS, count)).round(3)
    flags = np.zeros(count, np.uint8)
    return Table(tuple(Column(n, times, each, flags, "mg/L") for n, each in zip(NAMES, values, strict=True)))


def store_year(record: Record, peer: Path) -> Iterator[Result]:
    """A day's table at a time, each on the disk before the next. The peer only inserts them."""
    ours = theirs = 0.0
    with closing(sqlite3.connect(peer)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        db.execute("CREATE TABLE readings (tag, time, value, PRIMARY KEY (tag, time)) WITHOUT ROWID")
        for day in range(DAYS):
            table, start = simulate(START + day * DAY, 1440), time.perf_counter()
            with record.editing(Sender("export.csv")) as edit:
                store_table(edit, table, Scope(timezone=ZONE), origin="export")
            ours += time.perf_counter() - start
            lists = [(column.times.tolist(), column.values.tolist()) for column in table.columns]
            start = time.perf_counter()
            with db:
                for tag, (times, values) in enumerate(lists):
                    db.executemany("INSERT INTO readings VALUES (?, ?, ?)", zip(repeat(tag), times, values))
            theirs += time.perf_counter() - start
    count = TAGS * DAYS * 1440
    yield Result(f"Store {count / 1e6:.1f} million readings", ours, "executemany", theirs)
    size = sum(file.stat().st_size for file in record.database.path.parent.glob("clearwell.db*"))
    yield Result("Size of a reading", size / count, "executemany", peer.stat().st_size / count, "bytes")


def time_steps(clients: list[httpx.Client], first: int) -> list[float]:
    """Each one's median, in ms, of a request that completes an hour of three tags and issues a prediction.

    They take turns, so that whatever else the machine does slows all alike.
    """
    table, seconds = simulate(first, STEPS, HOUR), np.empty((STEPS, len(clients)))
    for row, moment in enumerate(table.columns[0].times.tolist()):
        values = {column.name: column.values[row] for column in table.columns[:3]}
        reading = {"time": f"{np.datetime64(moment, 'us')}", "values": values}
        for place in np.roll(range(len(clients)), row):
            start = time.perf_counter()
            clients[place].post("/api/sensors/s/readings", json=reading).raise_for_status()
            seconds[row, place] = time.perf_counter() - start
    return (1000 * np.median(seconds, axis=0)).tolist()


@contextmanager
def open_plant(folder: Path) -> Iterator[tuple[Service, httpx.Client]]:
    with (
        serving(Config.load(None, data=folder, port=0, timezone=ZONE)) as server,
        httpx.Client(base_url=server.url, timeout=100, trust_env=False) as client,
    ):
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.service, client
        finally:
            server.should_exit = True
            thread.join()


def measure(folder: Path) -> Iterator[Result]:
    end = START + DAYS * DAY
    with open_plant(folder / "full") as (full, client), open_plant(folder / "empty") as (empty, other):
        yield from store_year(full.record, folder / "peer.db")
        stored = pl.read_csv(client.get(f"/api/readings.csv?tags={','.join(NAMES[:3])}").content)
        sensor = clearwell.fit(
            clearwell.read(stored[-14 * 1440 :], timezone=ZONE), NAMES[0], horizon="1h", every="1h"
        )
        for service in (empty, full):
            service.install("s", clearwell.Sensor.from_bytes(sensor.to_bytes())).wait_until_applied()
        without, with_year = time_steps([other, client], end)
        yield Result("A live step, with an empty record", without, unit="ms")
        yield Result("The same sensor's, with the year stored", with_year, unit="ms")
        pages = {
            "A year's trend of one tag": f"/tags/{TAGS // 2}/trend.json?period=year",
            "The list of tags": "/tags",
        }
        for work, page in pages.items():
            yield Result(work, best_time(lambda page=page: client.get(page).raise_for_status()))
        yield time_minute(client, end + 30 * DAY)


def time_minute(client: httpx.Client, first: int) -> Result:
    moments = iter(range(first + MINUTE, first + DAY, MINUTE))

    def post() -> None:
        reading = {"time": format_time(next(moments)), "values": dict.fromkeys(NAMES[3:], 50.5)}
        client.post("/api/readings", json=reading).raise_for_status()

    return Result(f"One minute's request, of {TAGS - 3} tags", 1000 * best_time(post, 20), unit="ms")


def run() -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield from measure(Path(folder))
