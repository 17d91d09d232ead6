"""The default model's waits and memory, beside those of an earlier release, on simulated plants.

    git worktree add ../earlier COMMIT
    python -m benchmarks.release ../earlier

The two take turns, each in a new process, and the better of a side's turns counts. The earlier release needs
its own packages installed too. Only Linux reports the memory.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

import clearwell
from benchmarks import memory, sensor, why
from benchmarks.harness import Result, best_time
from benchmarks.live import TIMED, Served, bodies, by_the_minute, long_ago, served
from clearwell import simulate

_TURNS = 2
_VISITS = 3
_HERE = Path(__file__).parents[1]


def measure_waits(folder: Path) -> Iterator[Result]:
    yield from sensor.run()
    hours = long_ago(simulate.outfall(sensor.SEED, sensor.HOURS + 6 * TIMED))
    clearwell.fit(hours[: sensor.HOURS], "COD", horizon="1h", limit=35).save(folder / "s.cwm")
    with served(folder / "hourly", folder / "s.cwm") as (service, _):
        steps = [service.post("s", body) for body in bodies(hours.slice(sensor.HOURS, TIMED))]
        yield Result("One step over HTTP, median", 1000 * float(np.median(steps)), unit="ms")
        service.post("s", bodies(hours[sensor.HOURS + TIMED :], 5 * TIMED)[0])
        yield Result("A browser's first visit to a trend", min(visit(service) for _ in range(_VISITS)))
    yield from why.run()


def visit(service: Served) -> float:
    """The seconds until a new browser has drawn the chart."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{service.connection.port}/health")

        def open_trend() -> None:
            page.goto(f"http://127.0.0.1:{service.connection.port}/sensors/s?period=year")
            page.wait_for_function("() => document.querySelector('#chart .dots, #chart .point')")

        return best_time(open_trend, repeats=1)


def measure_memory(folder: Path) -> Iterator[Result]:
    minutes, later = by_the_minute(long_ago(simulate.outfall(hours=memory.FULL))), 60 * memory.STEPS
    fitted = clearwell.fit(minutes[:-later], "COD", horizon="1h", every="1h", limit=35)
    yield memory.serve_many(folder / "many", fitted, bodies(minutes[-later:], 60), "on one-minute readings")


def take_turn(checkout: Path, measure: str) -> list[Result]:
    command = [sys.executable, "-m", "benchmarks.release", "--measure", measure]
    paths = {"PYTHONPATH": str(checkout.resolve() / "src")}
    return [Result(**each) for each in json.loads(subprocess.check_output(command, env=os.environ | paths))]


def compare(earlier: Path) -> None:
    print("| Work | Now | Earlier | Ratio | Notes |\n|---|---|---|---|---|")
    for measure, turns in ("waits", _TURNS), ("memory", 1):
        found = defaultdict(partial(defaultdict, list))
        for checkout in [_HERE, earlier] * turns:
            for result in take_turn(checkout, measure):
                found[result.work][checkout].append(result)
        for work, sides in found.items():
            now, then = (min(results, key=lambda result: result.ours) for results in sides.values())
            figures = [f"{each.ours:.4g} {each.unit}" for each in (now, then)]
            cells = work, *figures, f"{now.ours / then.ours:.2f}", f"{now.note} / {then.note}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        with TemporaryDirectory() as name:
            results = {"waits": measure_waits, "memory": measure_memory}[sys.argv[2]](Path(name))
            print(json.dumps([vars(result) for result in results]))
    else:
        compare(Path(sys.argv[1]))
