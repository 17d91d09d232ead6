"""`clearwell permit` and its Python call, on simulated results of three sizes. It has no peer."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import clearwell
from benchmarks.harness import Result, best_time
from clearwell import simulate
from clearwell.permits import Permit, check_permit, read_permit
from clearwell.permits.page import write_permit_report

SEED = 41  # that no test or default was chosen on
SIZES = "24 rows", "usual", "ten times"

_EXAMPLE = Path(__file__).parents[1] / "examples" / "permit.toml"
_PENDING = 30  # rows after a sensor's training


def run() -> Iterator[Result]:
    """Days have the example's limits, one of each form. Hours have six limits on an analyser.

    The records end in the middle of a month, so that periods are open and must be projected.
    """
    check_permit(_EXAMPLE, simulate.laboratory(SEED + 1, days=40))  # loads the libraries
    daily, hourly = {}, {}
    for size, days, hours in zip(SIZES, (24, 1110, 10_972), (24, 9100, 88_100), strict=True):
        sheet = simulate.laboratory(SEED, days=days)
        daily[size] = dict(time_permit(read_permit(_EXAMPLE), sheet, "Effluent TN"))
        hourly[size] = dict(time_permit(_make_hourly_permit(), simulate.outfall(SEED, hours=hours)))
    yield from time_twenty_limits()
    yield from report_sizes(daily, "three years of days")
    yield from report_sizes(hourly, "a year of hours")


def time_twenty_limits() -> Iterator[Result]:
    """On ten years, which are read already."""
    for name, permit, rows in (
        ("days", read_permit(_EXAMPLE), simulate.laboratory(SEED, days=3665)),
        ("hours", _make_hourly_permit(), simulate.outfall(SEED, hours=88_100)),
    ):
        limits = [limit | {"name": str(k)} for k, limit in zip(range(20), cycle(permit.to_table()["limit"]))]
        work = partial(check_permit, {"limit": limits}, clearwell.read(rows))
        yield Result(f"`check_permit`, 20 limits on ten years of {name}", best_time(work, repeats=1))


def time_permit(permit: Permit, rows: pl.DataFrame, target: str = "") -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as name:
        limits, results = Path(name, "permit.toml"), Path(name, "results.csv")
        limits.write_text(permit.to_toml(), "utf-8")
        rows.write_csv(results)

        def time_command(*options: str) -> float:
            command = [sys.executable, "-m", "clearwell", "permit", limits.name, results.name, *options]
            return best_time(partial(subprocess.run, command, cwd=name, check=True, capture_output=True), 2)

        # Only once, since a second call would reuse what the first has learned.
        yield "`check_permit`", best_time(partial(check_permit, limits, results), repeats=1)
        yield (
            "`write_permit_report`",
            best_time(partial(write_permit_report, check_permit(limits, results), name)),
        )
        yield "`permit --json`", time_command("--json")
        yield "`permit --out`", time_command("--out", "report")
        yield "`permit --month`", time_command("--month", f"{rows[-1, 0]:%Y-%m}", "--out", "return")
        if target and len(rows) > 2 * _PENDING:
            clearwell.fit(rows[-1095:-_PENDING], target, model="linear").save(Path(name, "s.cwm"))
            yield "`permit --sensors`, with a linear one", time_command("--sensors", "s.cwm")


def report_sizes(seconds: dict[str, dict[str, float]], usual: str) -> Iterator[Result]:
    """`seconds` is by size and then by work. The usual size gives the figure, and the others its note."""
    for work, taken in seconds["usual"].items():
        others = [size for size in SIZES if size != "usual" and work in seconds[size]]
        note = "; ".join(f"{size}: {seconds[size][work]:.3g} s" for size in others)
        yield Result(f"{work}, {usual}", taken, note=note)


def _make_hourly_permit() -> Permit:
    forms = [
        {"period": "sample"},
        {"period": "4h", "statistic": "mean"},
        {"period": "day", "statistic": "flow-weighted-mean", "flow": "Flow"},
        {"period": "30d", "statistic": "mean"},
        {"period": "month", "statistic": "max", "may_fail": "5%"},
        {"period": "year", "statistic": "95%"},
    ]
    limits = [form | {"name": form["period"], "column": "COD", "at_most": 30} for form in forms]
    return read_permit({"limit": limits})
