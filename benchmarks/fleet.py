"""Simulated sensors on two cores, beside one core; and the client's memory as the fleet grows."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result
from clearwell import simulate

SENSORS, FEW = 16, 4  # so that the whole run takes under two minutes
TASKS = {
    "bod5": 'target = "BOD5"\ninputs = "COD,SS,Ammonia,pH"',
    "tp": 'target = "Effluent TP"\ninputs = "COD,TN,Ammonia,TP,Flow"',
}

# The command itself, which then tells its own peak memory: that of its workers is not counted.
_CLIENT = """
import atexit, re, sys
from clearwell.cli import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for plant in range(SENSORS // len(TASKS)):
            simulate.laboratory(seed=plant).write_csv(folder / f"plant-{plant}.csv")
        _fleet(folder, 2, cores=1, out="compiling")
        _, small, _ = _fleet(folder, FEW, cores=2, out="few")
        two, large, errors = _fleet(folder, SENSORS, cores=2, out="two")
        again, _, _ = _fleet(folder, SENSORS, cores=2, out="two")
        one, _, same = _fleet(folder, SENSORS, cores=1, out="one")
        stored = sum(path.stat().st_size for path in (folder / "one").rglob("*")) / SENSORS / 1e6
    agreement = "the same errors" if errors == same else "THE ERRORS DIFFER"
    yield Result(
        f"Fleet of {SENSORS} sensors, two cores", two, "one core", one, note=f"whole command; {agreement}"
    )
    yield Result(
        "One sensor, one core", one / SENSORS, note=f"365 daily rows, model auto; {stored:.2f} MB written"
    )
    yield Result("The same fleet again, unchanged", again)
    yield Result(f"Client's peak memory, {SENSORS} sensors", large, f"{FEW} sensors", small, unit="MB")


def _fleet(folder: Path, sensors: int, *, cores: int, out: str) -> tuple[float, float, list[float]]:
    """The command's seconds, its client's peak megabytes, and each sensor's RMSE. It needs Linux."""
    plan = folder / "fleet.toml"
    plan.write_text(
        "\n".join(
            f'[[sensor]]\nname = "{plant}-{name}"\nfiles = "plant-{plant}.csv"\n{task}'
            for plant in range(sensors // len(TASKS))
            for name, task in TASKS.items()
        )
    )
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _CLIENT, "fleet", plan, "--out", folder / out, "--json"],
        capture_output=True,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    seconds = time.perf_counter() - start
    return (
        seconds,
        int(done.stderr.split()[-1]) / 1000,
        [s["rmse"] for s in json.loads(done.stdout)["sensors"]],
    )
