"""What a person waits for: each command and each family of models, from the command line and from Python."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import clearwell
from benchmarks.harness import Result, best_time
from clearwell import simulate

SEED = 7  # nothing was tuned to this plant
INPUTS = "COD,SS,Ammonia,pH,Flow"
FAMILIES = ("linear", "ga-svr", "lxsawoa-mbp", "bagged-rbf", "wavelet", "qwmgu")


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:

        def command(line: str) -> None:
            words = [sys.executable, "-m", "clearwell", *line.split()]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)

        command("demo")
        yield Result("`--help`", best_time(partial(command, "--help"), 5))
        yield Result("`demo`, compiled", best_time(partial(command, "demo"), 2))
        for rows in (24, 1000, 10_000):
            sheet = simulate.laboratory(SEED, rows * 2).drop_nulls("BOD5 (mg/L)")[: rows + 7]
            yield from _sensor(Path(folder), command, sheet, f"{rows:,} results", rows, "BOD5", INPUTS, None)
        for rows in (8760, 87_600):
            log = simulate.outfall(SEED, rows + 7)
            yield from _sensor(Path(folder), command, log, f"{rows:,} hours", rows, "COD", None, "1h")
        simulate.waterworks(SEED).write_csv(Path(folder, "old.csv"))
        command("fit old.csv --target Dose")
        advise = partial(command, "advise sensor.cwm old.csv --want Residual=0.6")
        yield Result("`advise`, 365 days", best_time(advise, 2))
    for model in FAMILIES:
        for rows in (24, 365, 3650):
            sheet = simulate.laboratory(SEED, rows * 2).drop_nulls("BOD5 (mg/L)")[:rows]
            fit = partial(clearwell.fit, sheet, "BOD5", INPUTS, model=model)
            yield Result(f"Python `fit`, {model}, {rows:,} results", best_time(fit, 2 if rows == 24 else 1))


def _sensor(folder, command, frame, size, rows, target, inputs, horizon) -> Iterator[Result]:
    old, new = frame[:rows], frame[rows:]
    old.write_csv(folder / "old.csv")
    new.write_csv(folder / "new.csv")
    options = f"--inputs {inputs}" if inputs else f"--horizon {horizon}"
    fitting = best_time(partial(command, f"fit old.csv --target {target} {options}"), 1)
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("sensor.cwm", "sensor.html")]
    yield Result(f"`fit`, {size}", fitting, note="model {:.1f} MB, report {:.1f} MB".format(*sizes))
    for line in (
        "inspect old.csv",
        "predict sensor.cwm new.csv",
        "update sensor.cwm new.csv --out later.cwm",
    ):
        yield Result(f"`{line.split()[0]}`, {size}", best_time(partial(command, line), 2))
    sensor = clearwell.load(folder / "sensor.cwm")
    yield Result(f"Python `predict`, {size}", best_time(partial(sensor.predict, new), 3))
