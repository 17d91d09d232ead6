"""The phrases that a verdict is made of."""

from collections.abc import Sequence

from clearwell.messages import describe_period, format_quantity, list_words
from clearwell.report.assessment import Assessment
from clearwell.report.page import number, percent
from clearwell.sensor.evaluation.metrics import Comparison
from clearwell.sensor.task import Task
from clearwell.timeutils import format_duration


def format_amount(value: float, task: Task) -> str:
    return format_quantity(value, task.target.unit)


def format_horizons(assessments: Sequence[Assessment]) -> str:
    return list_words([format_duration(each.horizon) for each in assessments])


def locate(assessments: Sequence[Assessment]) -> str:
    """The horizons meant, with a space before them; empty if the sensor has only one."""
    return f" at {format_horizons(assessments)} ahead" if len(assessments[0].task.horizons) > 1 else ""


def describe_dates(assessment: Assessment) -> str:
    """With a space before it; empty in a table without times."""
    times = assessment.rows.times
    return f" {describe_period(times[0], times[-1])}" if assessment.task.timed else ""


def describe_standing(comparison: Comparison) -> str:
    """What stands between "The sensor" and a baseline's name."""
    if comparison.outcome == "better":
        return "beats"
    if comparison.outcome == "worse":
        return "is worse than"
    return "is not clearly better than" if comparison.rmse < comparison.other_rmse else "does not beat"


def describe_difference(comparison: Comparison, baseline: str) -> str:
    ours, theirs = comparison.rmse, comparison.other_rmse
    if number(ours) == number(theirs):
        return f"Its RMSE of {number(ours)} is that of {baseline}."
    size = f"{format_change(comparison)} " if theirs else ""
    side = "below" if ours < theirs else "above"
    doubt = ", a difference that could be chance" if comparison.outcome == "unclear" else ""
    return f"Its RMSE of {number(ours)} is {size}{side} that of {baseline} ({number(theirs)}){doubt}."


def format_change(comparison: Comparison) -> str:
    change = abs(comparison.rmse / comparison.other_rmse - 1)
    return percent(change, decimals=1 if change < 0.01 else 0)
