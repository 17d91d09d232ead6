"""`clearwell fleet`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import explain_compiling, show, show_json, show_table, stopping_cleanly, tell
from clearwell.cli.options import Folder, Json, LanguageOption, Scheduler

if TYPE_CHECKING:
    from clearwell.fleet import SensorSummary

_BASELINES_BEATEN = {"good": "beats both", "mixed": "beats one", "poor": "beats neither", "failed": "failed"}


@stopping_cleanly()
def fleet(
    config: Annotated[Path, typer.Argument(metavar="FLEET.TOML", help="A [[sensor]] table for each sensor.")],
    *,
    scheduler: Scheduler = None,
    out: Folder = Path("clearwell-fleet"),
    language: LanguageOption = "en",
    as_json: Json = False,
) -> None:
    """Fit many sensors, skipping those that have not changed. Exits with 1 if any failed."""
    from clearwell.fleet import read_config, run_fleet
    from clearwell.fleet.output import OutputFolder

    specs, index = read_config(config), OutputFolder(out).index
    explain_compiling()
    summaries, unchanged = run_fleet(specs, out, scheduler, language=language)
    failed = sum(each.grade == "failed" for each in summaries)
    if as_json:
        sensors = [{**asdict(each), "unchanged": each.name in unchanged} for each in summaries]
        show_json({"index": str(index), "sensors": sensors})
    else:
        header = "Sensor", "Target", "Baselines", "RMSE", "Last value", "Line", "Cautions", "Data faults"
        show_table(header, map(_format_row, summaries), 3)
        fitted = len(summaries) - len(unchanged) - failed
        show("", f"{fitted:,} fitted, {len(unchanged):,} unchanged, {failed:,} failed.", f"Index: {index}")
    if failed:
        tell(*(f"{each.name} failed: {each.message}" for each in summaries if each.grade == "failed"))
        raise typer.Exit(1)


def _format_row(summary: "SensorSummary") -> list[str]:
    from clearwell.messages import format_number

    errors = map(format_number, (summary.rmse, summary.last_value_rmse, summary.linear_rmse))
    counts = [
        "–" if summary.grade == "failed" else str(n) for n in (len(summary.cautions), summary.fault_count)
    ]
    return [summary.name, summary.target, _BASELINES_BEATEN[summary.grade], *errors, *counts]
