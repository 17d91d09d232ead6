"""What a sensor's alarms would have been worth, beside a pre-alarm on the last known result."""

from collections.abc import Iterator, Sequence

import numpy as np

from clearwell.language import as_number, join_sentences, say, say_as, say_count
from clearwell.messages import format_number, format_percent, format_whole
from clearwell.report.page import TextTable, format_hours
from clearwell.report.scorecard import Scorecard
from clearwell.sensor.alarm_rule import AlarmRule, Side
from clearwell.sensor.evaluation.alarms import AlarmScores, AlarmTradeOff

_MIN_FORESEEN = 0.5  # of the breaches
_TABULATED = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)  # chances, beside the one in use


def describe_alarms(alarms: AlarmTradeOff) -> str:
    ours, theirs = alarms.scores, alarms.pre_alarm
    chance, bound = format_percent(alarms.chance), name_bound(alarms.side, alarms.bound)
    if not ours.breaches:
        return say(
            "No breach of {bound} began, so whether it warns of one is untested. "
            "With its alarm at a chance of {chance}, it would have given {false_alarms}.",
            bound=bound,
            chance=chance,
            false_alarms=_count_false_alarms(ours),
        )
    return join_sentences(
        say_count(
            "With its alarm at a chance of {chance}, it would have warned of {foreseen} of {count} breach "
            "of {bound}, for {false_alarms}.",
            "With its alarm at a chance of {chance}, it would have warned of {foreseen} of {count} breaches "
            "of {bound}, for {false_alarms}.",
            ours.breaches,
            chance=chance,
            foreseen=format_whole(ours.foreseen),
            bound=bound,
            false_alarms=_count_false_alarms(ours),
        ),
        _describe_warning_time(ours),
        say(
            "A pre-alarm on the last result, at {level}, would have warned of {foreseen}, "
            "for {false_alarms}.",
            level=format_number(alarms.pre_alarm_level),
            foreseen=format_whole(theirs.foreseen),
            false_alarms=_count_false_alarms(theirs),
        ),
        _describe_warning_time(theirs),
        _concede(ours, theirs),
    )


def find_missed_breaches(trade_offs: Sequence[AlarmTradeOff]) -> Iterator[str]:
    """A caution for each bound of which most breaches came with no warning, or whose budget is not kept."""
    for alarms in trade_offs:
        bound, budget = name_bound(alarms.side, alarms.bound), alarms.policy.false_alarms
        if alarms.scores.foreseen < _MIN_FORESEEN * alarms.scores.breaches:
            yield say(
                "Do not rely on it to warn of a breach of {bound}: it missed more than half.", bound=bound
            )
        if all(each.false_alarms_a_month > budget for each in alarms.by_chance.values()):
            yield say(
                "At no chance does it keep to {budget} false alarms a month for {bound}.",
                budget=budget,
                bound=bound,
            )


def tabulate_alarms(alarms: AlarmTradeOff) -> TextTable:
    """What a lower or higher chance would have gained and cost."""
    header = [
        say("Alarm at a chance of"),
        say("Breaches warned of"),
        say_as("time before a result", "Warning"),
        say("False alarms a month"),
        say("Time in alarm"),
    ]

    def name_chance(chance: float) -> str:
        percent = format_percent(chance)
        return say("{chance} (in use)", chance=percent) if chance == alarms.chance else percent

    named = {name_chance(each): alarms.by_chance[each] for each in sorted({*_TABULATED, alarms.chance})}
    named[say("A pre-alarm at {level}", level=format_number(alarms.pre_alarm_level))] = alarms.pre_alarm
    rows = [
        [
            name,
            say("{some} of {all}", some=format_whole(scores.foreseen), all=format_whole(scores.breaches)),
            format_hours(scores.warning_hours) if scores.foreseen else "–",
            format_number(scores.false_alarms_a_month, 2),
            format_percent(scores.share_standing),
        ]
        for name, scores in named.items()
    ]
    return TextTable(header, rows)


def name_bound(side: Side, bound: float) -> str:
    value = as_number(f"{bound:,.12g}")
    return (
        say("the limit of {bound}", bound=value)
        if side is Side.LIMIT
        else say("the floor of {bound}", bound=value)
    )


def describe_rows_beyond(scorecard: Scorecard) -> Iterator[str]:
    """Without times a breach has no start, so each row counts."""
    rows, threshold = scorecard.rows, AlarmRule().chance
    for side in Side:
        if (bound := side.bound(scorecard.task)) is not None:
            broken = side.breaks(bound, rows.measured, rows.above)
            alarmed = side.read_chances(bound, rows.distribution) >= threshold
            yield say_count(
                "Of {count} result beyond {bound}, it gave {foreseen} a chance of {chance} or more, "
                "with {false_alarms}.",
                "Of {count} results beyond {bound}, it gave {foreseen} a chance of {chance} or more, "
                "with {false_alarms}.",
                int(broken.sum()),
                bound=name_bound(side, bound),
                foreseen=format_whole(int(np.sum(broken & alarmed))),
                chance=format_percent(threshold),
                false_alarms=say_count(
                    "{count} false alarm", "{count} false alarms", int(np.sum(alarmed & ~broken))
                ),
            )


def _describe_warning_time(scores: AlarmScores) -> str:
    if not scores.foreseen:
        return ""
    return say("It typically warned {hours} before the result.", hours=format_hours(scores.warning_hours))


def _count_false_alarms(scores: AlarmScores) -> str:
    if not scores.false_alarms:
        return say("no false alarm")
    return say("{number} false alarms a month", number=format_number(scores.false_alarms_a_month, 2))


def _concede(ours: AlarmScores, theirs: AlarmScores) -> str:
    """Empty if the sensor's alarm beats the pre-alarm."""
    if ours.foreseen > theirs.foreseen or ours.false_alarms < theirs.false_alarms:
        return ""
    if ours.foreseen == theirs.foreseen and ours.warning_hours > theirs.warning_hours:
        return say("So here Clearwell catches no more than that pre-alarm, and is only earlier.")
    return say("So here Clearwell is no better than that pre-alarm.")
