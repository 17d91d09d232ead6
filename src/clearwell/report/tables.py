"""A sensor's errors as a table."""

from collections.abc import Sequence

from clearwell.messages import add_unit, format_fixed
from clearwell.report.assessment import Assessment
from clearwell.report.page import TextTable, number, percent
from clearwell.report.wording import format_change
from clearwell.sensor.evaluation.metrics import Comparison, Scores
from clearwell.timeutils import format_duration


def tabulate_errors(period: Sequence[Assessment]) -> TextTable:
    """A row for the sensor and each baseline or, with several horizons, a row for each of those."""
    return _tabulate_baselines(period[0]) if len(period) == 1 else _tabulate_horizons(period)


def _tabulate_baselines(assessment: Assessment) -> TextTable:
    task, relative = assessment.task, not assessment.near_zero

    def format_row(name: str, scores: Scores) -> list[str]:
        row = [name.capitalize(), number(scores.mae), number(scores.rmse), format_fixed(scores.r2, 3)]
        if relative:
            row += [percent(scores.mean_relative, 1), percent(scores.largest_relative, 1)]
        return row

    header = ["", add_unit("Typical error", task.target.unit), add_unit("RMSE", task.target.unit), "R²"]
    rows = [format_row("this sensor", assessment.scores)]
    rows += [format_row(name, assessment.score(theirs)) for name, theirs in assessment.baselines.items()]
    if not relative:
        note = "Some results are too near zero for a relative error to mean anything."
        return TextTable(header, rows, note=note)
    note = "Relative errors leave out measured zeros." if (assessment.rows.measured == 0).any() else ""
    return TextTable([*header, "Mean relative error", "Largest relative error"], rows, note=note)


def _tabulate_horizons(period: Sequence[Assessment]) -> TextTable:
    task = period[0].task
    against = [f"Against {name}" for name in period[0].baselines]
    header = [
        "Ahead",
        add_unit("Typical error", task.target.unit),
        "RMSE",
        *against,
        "R²",
        "Within the 90% interval",
    ]
    rows = [
        [
            format_duration(each.horizon),
            number(each.scores.mae),
            number(each.scores.rmse),
            *map(_format_comparison, each.comparisons.values()),
            format_fixed(each.scores.r2, 3),
            percent(each.coverage),
        ]
        for each in period
    ]
    unclear = any(other.outcome == "unclear" for each in period for other in each.comparisons.values())
    return TextTable(header, rows, note="* The difference in RMSE could be chance." if unclear else "")


def _format_comparison(comparison: Comparison) -> str:
    if comparison.rmse == comparison.other_rmse:
        return "the same"
    side = "lower" if comparison.rmse < comparison.other_rmse else "higher"
    change = f"{format_change(comparison)} {side}" if comparison.other_rmse else side
    return f"{change}*" if comparison.outcome == "unclear" else change
