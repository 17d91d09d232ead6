"""How often the check on the analyser flags sound results, and results that have been spoiled on purpose."""

import argparse
from pathlib import Path

import pandas as pd

import clearwell
from benchmarks.accuracy import read_rows
from benchmarks.tasks import DAY, Task, load_tasks
from clearwell.sensor.online.status import StatusFlag, parse_status

# What each fault makes of the results, given their standard deviation.
FAULTS = {
    "a third": lambda results, _: results / 3,
    "40% low": lambda results, _: 0.6 * results,
    "2 deviations high": lambda results, deviation: results + 2 * deviation,
}

_HOURLY, _DAILY = (3 * DAY, 12 * DAY), (20 * DAY, 45 * DAY)  # the stretch of a fault that is scored


def find_flagged(sensor: clearwell.Sensor, frame: pd.DataFrame) -> pd.Series:
    rows = sensor.predict(clearwell.read(frame, timezone="UTC"))
    disagrees = [StatusFlag.DISAGREES in parse_status(status).flags for status in rows["status"]]
    return pd.Series(disagrees, rows["time"].to_numpy())


def measure_shares(task: Task, model: str) -> dict[str, float]:
    """Of all the later rows as they are, and of a stretch of each fault that starts with them."""
    sensor = clearwell.fit(read_rows(task, training=True), **task.options, model=model)
    later = task.frame[~task.is_training(task.frame.index)]
    shares = {"sound": find_flagged(sensor, later).mean()}
    first, last = (task.split + each for each in (_DAILY if task.step == DAY else _HOURLY))
    deviation = task.results[: task.split].std()
    for name, spoil in FAULTS.items():
        spoiled = later[:last].assign(**{task.target: spoil(later[task.target], deviation)})
        shares[name] = find_flagged(sensor, spoiled)[first:].mean()
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.analysers", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help="parts of task names (default: all)")
    parser.add_argument("--model", default="auto")
    args = parser.parse_args()
    shares = {task.name: measure_shares(task, args.model) for task in load_tasks(args.folder, args.tasks)}
    table = pd.DataFrame.from_dict(shares, orient="index")
    table.loc["Mean"] = table.mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
