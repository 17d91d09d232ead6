"""`clearwell fleet`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import explain_compiling, show, show_json, show_table, stopping_cleanly, tell
from clearwell.cli.options import Folder, Json, Scheduler

if TYPE_CHECKING:
    from clearwell.fleet import Built

_STANDING = {"good": "beats both", "mixed": "beats one", "poor": "beats neither", "failed": "failed"}


@stopping_cleanly()
def fleet(
    plan: Annotated[Path, typer.Argument(metavar="FLEET.TOML", help="A [[sensor]] table for each sensor.")],
    *,
    scheduler: Scheduler = None,
    out: Folder = Path("clearwell-fleet"),
    as_json: Json = False,
) -> None:
    """Fit many sensors, skipping those that have not changed. Exits with 1 if any failed."""
    from clearwell.fleet import read_plan, run
    from clearwell.fleet.shelf import Shelf

    orders, index = read_plan(plan), Shelf(out).index
    explain_compiling()
    built, unchanged = run(orders, out, scheduler)
    failed = sum(each.grade == "failed" for each in built)
    if as_json:
        sensors = [{**asdict(each), "unchanged": each.name in unchanged} for each in built]
        show_json({"index": str(index), "sensors": sensors})
    else:
        header = "Sensor", "Target", "Baselines", "RMSE", "Last value", "Line", "Data faults"
        show_table(header, map(_row, built), 3)
        fitted = len(built) - len(unchanged) - failed
        show("", f"{fitted:,} fitted, {len(unchanged):,} unchanged, {failed:,} failed.", f"Index: {index}")
    if failed:
        tell(*(f"{each.name} failed: {each.message}" for each in built if each.grade == "failed"))
        raise typer.Exit(1)


def _row(built: "Built") -> list[str]:
    from clearwell.report.page import number

    errors = map(number, (built.rmse, built.last_value_rmse, built.linear_rmse))
    faults = "–" if built.grade == "failed" else str(built.fault_count)
    return [built.name, built.target, _STANDING[built.grade], *errors, faults]
