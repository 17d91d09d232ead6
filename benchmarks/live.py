"""The live service in a process of its own, over HTTP on loopback, with the default model. It has no peer."""

import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import clearwell
from benchmarks.harness import Result
from clearwell import simulate

YEAR = 8760  # hours
TIMED = 300  # steps, for each latency
BY_THE_HOUR = 3000  # of the year; the rest comes by the minute
SIGNALS = 6


class Served:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        self.connection.request("POST" if body else "GET", path, body)
        response = self.connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(content)
        return content

    def post(self, name: str, body: bytes) -> float:
        """The seconds until the readings were stored and their predictions issued."""
        start = time.perf_counter()
        if json.loads(self.ask(f"/api/sensors/{name}/readings", body))["waiting"]:
            while self.about(name)["waiting"]:
                time.sleep(0.05)
        return time.perf_counter() - start

    def about(self, name: str) -> Any:
        return json.loads(self.ask(f"/api/sensors/{name}"))


@contextmanager
def served(folder: Path, *models: Path) -> Iterator[tuple[Served, int]]:
    """A client, and the id of the process, which is killed at the end as by a power cut."""
    command = [sys.executable, "-m", "clearwell", "serve", *models, "--data", folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(
                found[1] for line in process.stderr or () if (found := re.match(r"Open .*:(\d+)", line))
            )
            yield Served(int(port)), process.pid
        finally:
            process.kill()


def bodies(frame: pl.DataFrame, rows: int = 1) -> list[bytes]:
    stamp, *names = frame.columns
    readings = [
        {"time": row[stamp].isoformat(), "values": {n: row[n] for n in names}} for row in frame.to_dicts()
    ]
    return [json.dumps(readings[start : start + rows]).encode() for start in range(0, len(readings), rows)]


def latency(service: Served, name: str, frame: pl.DataFrame, when: str) -> Iterator[Result]:
    """Each request completes one step. The first, which loads compiled code, is not counted."""
    first, *rest = bodies(frame)
    service.post(name, first)
    plain: list[float] = []
    refits: list[float] = []
    count = service.about(name)["refits"]
    for body in rest:
        seconds, before, count = service.post(name, body), count, service.about(name)["refits"]
        (refits if count > before else plain).append(1000 * seconds)
    note = f"median {np.median(plain):.1f} ms, of {len(plain)} steps"
    yield Result(
        f"Reading to prediction, 99th percentile, {when}",
        float(np.quantile(plain, 0.99)),
        unit="ms",
        note=note,
    )
    if refits:
        yield Result(
            f"With a refit, median, {when}", float(np.median(refits)), unit="ms", note=f"{len(refits)} refits"
        )


def restart(folder: Path, name: str, row: pl.DataFrame, when: str) -> Result:
    start = time.perf_counter()
    with served(folder) as (service, _):
        service.post(name, bodies(row)[0])
        size = sum(file.stat().st_size for file in folder.glob("*.db*"))
        note = f"imports included; {size / 1e6:.0f} MB stored"
        return Result(
            f"Restart after a kill, to the next prediction, {when}", time.perf_counter() - start, note=note
        )


def rate(service: Served, name: str, frame: pl.DataFrame, rows: int, what: str) -> Result:
    before, count = service.about(name)["refits"], SIGNALS * len(frame)
    seconds = sum(service.post(name, body) for body in bodies(frame, rows))
    refits = service.about(name)["refits"] - before
    note = f"{count:,} readings, {SIGNALS * rows:,} a batch; predictions and {refits} refits included"
    return Result(f"Batches, {what}", count / seconds / 1000, unit="thousand readings/s", note=note)


def by_the_minute(hours: pl.DataFrame) -> pl.DataFrame:
    minutes = hours.upsample("Time", every="1m").interpolate()
    noise = np.random.default_rng(0).normal(1, 0.01, len(minutes))
    return minutes.with_columns((pl.exclude("Time") * pl.Series(noise)).round(3))[1:]


def long_ago(frame: pl.DataFrame) -> pl.DataFrame:
    """Without blanks, so that each row completes a step, and moved back, since the future is refused."""
    return frame.fill_null(strategy="forward").with_columns(pl.first().dt.offset_by("-208w"))


def outfall() -> tuple[clearwell.Sensor, pl.DataFrame]:
    """A forecast that has learned from a year of hours, and the hours after it."""
    hours = long_ago(simulate.outfall(hours=2 * YEAR + 3 * TIMED))
    return clearwell.fit(hours[:YEAR], "COD", horizon="1h", limit=35), hours[YEAR:]


def a_year_of_service(folder: Path, sensor: clearwell.Sensor, hours: pl.DataFrame) -> Iterator[Result]:
    data, year = folder / "data", TIMED + 1 + YEAR
    sensor.save(model := folder / "cod.cwm")
    with served(data, model) as (service, _):
        yield from latency(service, "cod", hours[:TIMED], "hourly forecast, new")
    yield restart(data, "cod", hours[TIMED], "hourly forecast, new")
    with served(data) as (service, _):
        yield rate(
            service, "cod", hours[TIMED + 1 : BY_THE_HOUR], 240, "hourly readings: a prediction for each row"
        )
        minutes = by_the_minute(hours[BY_THE_HOUR - 1 : year])
        yield rate(service, "cod", minutes, 10_080, "minute readings into hourly steps")
        yield from latency(service, "cod", hours[year : year + TIMED], "hourly forecast, a year stored")
    yield restart(data, "cod", hours[year + TIMED], "hourly forecast, a year stored")


def daily_sensors(folder: Path) -> Iterator[Result]:
    days = long_ago(simulate.laboratory(days=365 + TIMED))
    sensor = clearwell.fit(days[:365], "BOD5", "COD,SS,Ammonia,pH")
    sensor.save(model := folder / "bod.cwm")
    with served(folder / "bod", model) as (service, _):
        yield from latency(service, "bod", days[365:], "daily BOD5")


def run() -> Iterator[Result]:
    sensor, hours = outfall()
    with TemporaryDirectory() as name:
        yield from daily_sensors(folder := Path(name))
        yield from a_year_of_service(folder, sensor, hours)
