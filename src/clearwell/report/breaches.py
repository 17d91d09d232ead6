"""What a sensor's alarms would have been worth, beside an alarm on the last known value."""

from collections.abc import Iterator, Sequence

import numpy as np

from clearwell.messages import format_count
from clearwell.report.assessment import Assessment
from clearwell.report.page import TextTable, hours, number, percent
from clearwell.report.wording import locate
from clearwell.sensor.alarm_rule import AlarmRule, Side
from clearwell.sensor.evaluation.alarms import AlarmScores, AlarmTradeOff

_MIN_FORESEEN = 0.5  # of the breaches


def describe_breaches(assessment: Assessment) -> Iterator[str]:
    """A sentence for each bound."""
    if not assessment.task.timed:
        yield from _describe_rows_beyond(assessment)
    for alarms in assessment.alarms:
        ours, theirs, where = alarms.default, alarms.last_value, locate([assessment])
        false_alarms, their_false_alarms = (
            format_count(each.false_alarms, "false alarm") for each in (ours, theirs)
        )
        if not ours.breaches:
            yield (
                f"No breach of {name_bound(alarms)} began, so whether it foresees one is untested. "
                f"It gave {false_alarms}{where}."
            )
            continue
        warning = f", typically {hours(ours.warning_hours)} before the result" if ours.foreseen else ""
        yield (
            f"Of {_count_breaches(ours)} of {name_bound(alarms)}, "
            f"it foresaw {ours.foreseen:,}{where}{warning}, with {false_alarms}. "
            f"The last known value foresaw {theirs.foreseen:,}, with {their_false_alarms}."
        )


def find_missed_breaches(period: Sequence[Assessment]) -> Iterator[str]:
    """A caution for each bound of which most breaches came with no warning."""
    for by_horizon in zip(*(each.alarms for each in period), strict=True):
        missing = [
            assessment
            for assessment, alarms in zip(period, by_horizon, strict=True)
            if alarms.default.foreseen < _MIN_FORESEEN * alarms.default.breaches
        ]
        if missing:
            yield (
                f"Do not rely on it to warn of a breach of {name_bound(by_horizon[0])}: "
                f"it foresaw fewer than half{locate(missing)}."
            )


def tabulate_alarms(alarms: AlarmTradeOff) -> TextTable:
    """What a lower or higher threshold would have gained and cost."""
    header = ["Alarm at a chance of", "Breaches foreseen", "Warning", "False alarms a month", "Time in alarm"]
    named = {
        f"{percent(chance)} (default)" if chance == AlarmRule().chance else percent(chance): scores
        for chance, scores in alarms.by_chance.items()
    }
    rows = [
        [
            name,
            f"{scores.foreseen:,} of {scores.breaches:,}",
            hours(scores.warning_hours) if scores.foreseen else "–",
            number(scores.false_alarms_a_month, 2),
            percent(scores.share_standing),
        ]
        for name, scores in (named | {"The last known value": alarms.last_value}).items()
    ]
    return TextTable(header, rows)


def name_bound(alarms: AlarmTradeOff) -> str:
    return f"the {alarms.side} of {alarms.bound:,.12g}"


def _count_breaches(scores: AlarmScores) -> str:
    return "1 breach" if scores.breaches == 1 else f"{scores.breaches:,} breaches"


def _describe_rows_beyond(assessment: Assessment) -> Iterator[str]:
    """Without times a breach has no start, so each row counts."""
    rows, threshold = assessment.rows, AlarmRule().chance
    for side, chances in ((Side.LIMIT, rows.chance_over), (Side.FLOOR, rows.chance_under)):
        if (bound := side.bound(assessment.task)) is not None:
            broken, alarmed = side.breaks(bound, rows.measured, rows.above), chances >= threshold
            yield (
                f"Of {format_count(int(broken.sum()), 'result')} {side.beyond} the {side} of {bound:,.12g}, "
                f"it gave {np.sum(broken & alarmed):,} a chance of {percent(threshold)} or more, "
                f"with {format_count(int(np.sum(alarmed & ~broken)), 'false alarm')}."
            )
