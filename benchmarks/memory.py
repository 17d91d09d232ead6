"""The peak memory of a wide `fit`, and of a hundred live sensors. Only Linux reports it so."""

import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import clearwell
from benchmarks.harness import Result
from benchmarks.live import Served, bodies, by_the_minute, long_ago, served
from clearwell import simulate

SENSORS, STEPS = 100, 3
FULL = 12_000  # hours: more than a sensor remembers
FIT = """
import atexit, pathlib
from clearwell.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def run() -> Iterator[Result]:
    with TemporaryDirectory() as name:
        yield fit_wide(folder := Path(name))
        days = long_ago(simulate.laboratory(days=365 + STEPS))
        sensor = clearwell.fit(days[:365], "BOD5", "COD,SS,Ammonia,pH")
        yield serve_many(folder / "daily", sensor, bodies(days[365:]), "each on a year of days")
        hours = long_ago(simulate.outfall(hours=FULL + STEPS))
        sensor = clearwell.fit(hours[:FULL], "COD", horizon="1h", limit=35)
        yield serve_many(folder / "hourly", sensor, bodies(hours[FULL:]), "hourly, with full histories")
        minutes = by_the_minute(hours)
        sensor = clearwell.fit(minutes[: -60 * STEPS], "COD", horizon="1h", every="1h", limit=35)
        later = bodies(minutes[-60 * STEPS :], 60)
        yield serve_many(folder / "minutes", sensor, later, "the same from one-minute readings")


def read_peak(status: str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def fit_wide(folder: Path) -> Result:
    """The whole command, with its report. Five drifting causes drive the inputs and the target."""
    random = np.random.default_rng(7)
    causes = 0.2 * random.normal(size=(365, 5)).cumsum(axis=0) + random.normal(size=(365, 5))
    inputs = 50 + causes @ random.normal(size=(5, 200)) + random.normal(size=(365, 200))
    columns = {"Date": np.datetime64("2024-01-01") + np.arange(365)}
    columns["y"] = 20 + 2 * causes[:, 0] + random.normal(size=365)
    pl.DataFrame(columns | {f"x{i}": x for i, x in enumerate(inputs.T)}).write_csv(folder / "wide.csv")
    command = [sys.executable, "-c", FIT, "fit", "wide.csv", "--target", "y"]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8")
    return Result("`fit`, 365 rows × 200 inputs", read_peak(done.stdout), unit="MB")


def serve_many(folder: Path, sensor: clearwell.Sensor, steps: list[bytes], what: str) -> Result:
    """Every sensor has a copy of the model of its own, and all get each of `steps` at the same moment."""
    folder.mkdir()
    files, model = [folder / f"s{number}.cwm" for number in range(SENSORS)], sensor.to_bytes()
    for file in files:
        file.write_bytes(model)
    with served(folder, *files) as (service, process):
        port = service.connection.port
        with ThreadPoolExecutor(SENSORS) as senders:
            for body in steps:
                list(senders.map(lambda file, body=body: Served(port).post(file.stem, body), files))
        peak = read_peak(Path(f"/proc/{process}/status").read_text())
    return Result(f"{SENSORS} sensors, {what}", peak, unit="MB")
