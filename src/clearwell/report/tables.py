"""A sensor's errors as a table."""

from collections.abc import Sequence

from clearwell.language import join_with, say
from clearwell.messages import add_unit, format_fixed, format_number, format_percent
from clearwell.report.page import TextTable
from clearwell.report.scorecard import LAST_VALUE, LINE, MEAN, Scorecard
from clearwell.report.wording import format_change
from clearwell.sensor.evaluation.metrics import Comparison, Scores
from clearwell.timeutils import format_duration

_TITLES: dict[str, str] = {
    LAST_VALUE: say("The last known value"),
    MEAN: say("The mean"),
    LINE: say("A straight line"),
}


def tabulate_errors(period: Sequence[Scorecard]) -> TextTable:
    """A row for the sensor and each baseline or, with several horizons, a row for each of those."""
    return _tabulate_baselines(period[0]) if len(period) == 1 else _tabulate_horizons(period)


def _tabulate_baselines(scorecard: Scorecard) -> TextTable:
    task, relative = scorecard.task, not scorecard.near_zero

    def format_row(name: str, scores: Scores) -> list[str]:
        row = [name, format_number(scores.mae), format_number(scores.rmse), format_fixed(scores.r2, 3)]
        if relative:
            row += [format_percent(scores.mean_relative, 1), format_percent(scores.largest_relative, 1)]
        return row

    header = [
        "",
        add_unit(say("Typical error"), task.target.unit),
        add_unit(say("RMSE"), task.target.unit),
        "R²",
    ]
    rows = [format_row(say("This sensor"), scorecard.scores)]
    rows += [
        format_row(_TITLES[name], scorecard.score(theirs)) for name, theirs in scorecard.baselines.items()
    ]
    if not relative:
        note: str = say("Some results are too near zero for a relative error to mean anything.")
        return TextTable(header, rows, note=note)
    note = say("Relative errors leave out measured zeros.") if (scorecard.rows.measured == 0).any() else ""
    return TextTable([*header, say("Mean relative error"), say("Largest relative error")], rows, note=note)


def _tabulate_horizons(period: Sequence[Scorecard]) -> TextTable:
    task = period[0].task
    against = [say("Against {baseline}", baseline=name) for name in period[0].baselines]
    header = [
        say("Ahead"),
        add_unit(say("Typical error"), task.target.unit),
        say("RMSE"),
        *against,
        "R²",
        say("Within the 90% interval"),
    ]
    rows = [
        [
            format_duration(each.horizon),
            format_number(each.scores.mae),
            format_number(each.scores.rmse),
            *map(_format_comparison, each.comparisons.values()),
            format_fixed(each.scores.r2, 3),
            format_percent(each.coverage),
        ]
        for each in period
    ]
    unclear = any(other.outcome == "unclear" for each in period for other in each.comparisons.values())
    return TextTable(header, rows, note=say("* The difference in RMSE could be chance.") if unclear else "")


def _format_comparison(comparison: Comparison) -> str:
    if comparison.rmse == comparison.other_rmse:
        return say("the same")
    if not comparison.other_rmse:
        change = say("higher")
    elif comparison.rmse < comparison.other_rmse:
        change = say("{share} lower", share=format_change(comparison))
    else:
        change = say("{share} higher", share=format_change(comparison))
    return join_with("", (change, "*")) if comparison.outcome == "unclear" else change
