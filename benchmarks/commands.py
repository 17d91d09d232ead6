"""What a person waits for: each command with the default model, from the command line and from Python."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import clearwell
from benchmarks import lever_plants as plants
from benchmarks.harness import Result, best_time, run_command

SEED = 7  # nothing was tuned to this plant
NEW_ROWS = 7
SIZES = {"24 days": (24, 1), "1,000 days": (1000, 1), "a year of hours": (365, 24), "ten years": (3650, 24)}
COMMANDS = (
    "inspect old.csv",
    "predict sensor.cwm new.csv",
    "update sensor.cwm new.csv --out later.cwm",
    "explain sensor.cwm new.csv",
    "what-if sensor.cwm new.csv --change Dose=3 --for 3d",
    "advise sensor.cwm new.csv --dose Dose --want Result<=15 --effect -2..-0.5",
    "savings sensor.cwm old.csv --dose Dose --want Result<=15 --effect -2..-0.5",
    "report sensor.cwm",
    "report sensor.cwm --language zh",
)


def run() -> Iterator[Result]:
    with TemporaryDirectory() as name:
        run_command("demo", folder := Path(name))
        for line in "--help", "demo":
            yield Result(f"`{line}`", best_time(partial(run_command, line, folder), 2))
        for size, (days, per_day) in SIZES.items():
            plant = plants.simulate(
                plants.planned, SEED, hourly=per_day > 1, days=days + NEW_ROWS, probe=True
            )
            old, new = plant.frame[: days * per_day], plant.frame.slice(days * per_day, NEW_ROWS)
            old.write_csv(folder / "old.csv")
            new.write_csv(folder / "new.csv")
            yield from time_commands(folder, size)
            yield from time_calls(folder, size, new)


def time_commands(folder, size) -> Iterator[Result]:
    fitting = best_time(partial(run_command, "fit old.csv --target Result", folder), 1)
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("sensor.cwm", "sensor.html")]
    yield Result(f"`fit`, {size}", fitting, note="model {:.1f} MB, report {:.1f} MB".format(*sizes))
    for line in COMMANDS:
        refusals = []
        seconds = best_time(lambda line=line, said=refusals: said.append(run_command(line, folder)), 2)
        yield Result(f"`{line}`, {size}", seconds, note=refusals[0][:60])


def time_calls(folder, size, new) -> Iterator[Result]:
    sensor = clearwell.load(folder / "sensor.cwm")
    calls = {
        "load": partial(clearwell.load, folder / "sensor.cwm"),
        "predict": partial(sensor.predict, new),
        "explain": partial(sensor.explain, new),
        "what_if": partial(sensor.what_if, new, "Dose", 3.0, "3d"),
        "least_dose": partial(sensor.least_dose, new, "Dose", "<=15", effect=(-2, -0.5)),
        "write_report": partial(clearwell.write_report, sensor, folder / "sensor.html"),
    }
    for name, call in calls.items():
        yield Result(f"Python `{name}`, {size}", best_time(partial(answer_or_refuse, call), 2))


def answer_or_refuse(call):
    with contextlib.suppress(clearwell.ClearwellError):
        call()
