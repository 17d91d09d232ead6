"""How good a sensor is, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from clearwell.messages import Joint, format_count, list_names, list_words
from clearwell.report.assessment import Assessment, assess_first_test, assess_since_fit
from clearwell.report.breaches import describe_alarms, describe_rows_beyond, find_missed_breaches
from clearwell.report.cautions import (
    find_decline,
    find_doubted_results,
    find_flattering_data,
    find_silence,
    find_weaknesses,
)
from clearwell.report.page import percent
from clearwell.report.wording import (
    describe_dates,
    describe_difference,
    describe_standing,
    format_amount,
    format_horizons,
    locate,
)
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import AlarmPolicy
from clearwell.sensor.evaluation.alarms import AlarmTradeOff, score_alarms
from clearwell.timeutils import format_duration

Tone = Literal["good", "mixed", "poor"]

# The results since the fit take over the verdict once they are this share of the first test's, within bounds.
_PRESENT_SHARE, _MIN_PRESENT, _MAX_PRESENT = 0.25, 20, 500


@dataclass(frozen=True)
class Verdict:
    """One for all horizons. It is of the time since the fit once that has enough results."""

    first_test: Sequence[Assessment]
    since_fit: Sequence[Assessment]  # may be empty
    alarms: Sequence[AlarmTradeOff] = ()  # for each bound, over both periods and all horizons
    cautions: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()  # periods that the user left out

    @classmethod
    def of(cls, sensor: Sensor, policy: AlarmPolicy | None = None) -> Self:
        """`policy` is the live service's, where it runs the sensor."""
        first_test, since_fit = assess_first_test(sensor), assess_since_fit(sensor)
        judged = since_fit if _is_enough(since_fit, first_test) else first_test
        alarms = score_alarms(sensor.engine, sensor.validations, policy)
        cautions = (
            *find_flattering_data(sensor),
            *find_silence(sensor),
            *find_doubted_results(sensor),
            *find_decline(first_test, since_fit),
            *find_weaknesses(judged),
            *find_missed_breaches(alarms),
        )
        return cls(first_test, since_fit, alarms, cautions, tuple(map(str, sensor.conventions.exclude)))

    @property
    def is_of_present(self) -> bool:
        return _is_enough(self.since_fit, self.first_test)

    @property
    def judged(self) -> Sequence[Assessment]:
        """The period that the verdict is of."""
        return self.since_fit if self.is_of_present else self.first_test

    @property
    def weakest(self) -> Assessment:
        """The horizon that beats the fewest baselines."""
        return min(self.judged, key=lambda each: each.baselines_beaten)

    @property
    def tone(self) -> Tone:
        """Good if it beats the naive baseline with nothing against it; poor if it has no edge on that."""
        naive = [each.naive_comparison for each in self.judged]
        if all(each.rmse >= each.other_rmse for each in naive):
            return "poor"
        outcomes = [comparison.outcome for each in self.judged for comparison in each.comparisons.values()]
        if self.cautions or "worse" in outcomes or any(each.outcome != "better" for each in naive):
            return "mixed"
        return "good"

    @property
    def headline(self) -> str:
        if self.is_of_present:
            opening = "Since the fit, "
        elif self.since_fit:
            opening = "By its first test, "
        else:
            opening = ""
        headline = f"{opening}{_describe_error(self.judged)} {_describe_standings(self.judged)}"
        ahead = list_names([signal.label for signal in self.judged[0].task.inputs if signal.ahead])
        if not ahead:
            return headline
        if self.is_of_present:
            return f"{headline} Wherever it was given {ahead} as observed, it had perfect foresight."
        return f"{headline} The test had perfect foresight of {ahead}, so expect larger errors in use."

    @property
    def sentences(self) -> tuple[str, ...]:
        """The evidence for the headline, and a line on the period that it is not of."""
        sentences = list(_describe_evidence(self.judged, in_use=self.is_of_present))
        sentences += map(describe_alarms, self.alarms)
        if self.first_test[0].outages:
            sentences.append(_describe_outages(self.first_test[0]))
        if self.is_of_present:
            sentences.append(f"In the first test it was typically off by {_list_errors(self.first_test)}.")
        elif self.since_fit:
            results = format_count(len(self.since_fit[0].rows), "result")
            sentences.append(
                f"Since the fit it has been typically off by {_list_errors(self.since_fit)}, "
                f"on {results}: too few for a new verdict."
            )
        if self.excluded:
            sentences.append(f"The scores say nothing of what was excluded: {list_names(self.excluded)}.")
        return tuple(sentences)


def _describe_evidence(period: Sequence[Assessment], *, in_use: bool) -> Iterator[str]:
    """With several horizons, a table gives each one's figures instead."""
    first, single = period[0], len(period) == 1
    if single:
        yield from (describe_difference(each, name) for name, each in first.comparisons.items())
    count, dates = len(first.rows), describe_dates(first)
    if in_use:
        yield f"This rests on {format_count(count, 'result')}{dates}, each predicted before it was known."
    else:
        yield f"It was tested on {count:,} later results{dates}, using only what was known at each time."
    if single:
        yield f"The 90% interval held {percent(first.coverage)} of them."
    if first.left_out:
        yield f"The scores leave out {format_count(first.left_out, 'result')} that the sensor calls faulty."
    if not first.task.timed:
        yield from describe_rows_beyond(first)


def _describe_outages(test: Assessment) -> str:
    days = list_words([str(outage.days) for outage in test.outages])
    errors = list_words([format_amount(outage.mae, test.task) for outage in test.outages])
    return (
        f"Tested without results for {days} {'day' if days == '1' else 'days'}, it was typically off by "
        f"{errors}{locate([test])}."
    )


def _is_enough(since_fit: Sequence[Assessment], first_test: Sequence[Assessment]) -> bool:
    needed = min(max(_PRESENT_SHARE * len(first_test[0].rows), _MIN_PRESENT), _MAX_PRESENT)
    return len(since_fit) == len(first_test) and all(len(each.rows) >= needed for each in since_fit)


def _describe_error(period: Sequence[Assessment]) -> str:
    return f"{period[0].task.target.label} is typically off by {_list_errors(period)}."


def _list_errors(period: Sequence[Assessment]) -> str:
    """The typical error, or those of the nearest and the furthest horizon."""
    task, ends = period[0].task, period if len(period) == 1 else (period[0], period[-1])
    if not task.forecasts:
        return format_amount(period[0].scores.mae, task)
    return list_words(
        [f"{format_amount(each.scores.mae, task)} at {format_duration(each.horizon)} ahead" for each in ends]
    )


def _describe_standings(period: Sequence[Assessment]) -> str:
    """What it beats, and then what it does not."""
    claims: dict[tuple[str, str], list[str]] = {}
    for baseline in period[0].baselines:
        for claim in _find_claims(period, baseline):
            claims.setdefault(claim, []).append(baseline)
    wins, losses = [], []
    for (verb, horizons), baselines in claims.items():
        if verb == "beats":
            wins.append(f"{verb} {list_words(baselines)}{horizons}")
        else:
            joint: Joint = "and" if verb == "is worse than" else "or"
            losses.append(f"{verb} {list_words(baselines, joint)}{horizons}")
    sides = [", and ".join(side) for side in (wins, losses) if side]
    return f"The sensor {', but '.join(sides)}."


def _find_claims(period: Sequence[Assessment], baseline: str) -> list[tuple[str, str]]:
    """How the sensor stands against one baseline: each verb, with the horizons that it holds for."""
    claims = []
    for outcome, suffix in (("better", " only"), ("worse", "")):
        if found := [each for each in period if each.comparisons[baseline].outcome == outcome]:
            everywhere = " at every horizon" if len(period) > 1 else ""
            horizons = everywhere if len(found) == len(period) else f" at {format_horizons(found)}{suffix}"
            claims.append((describe_standing(found[0].comparisons[baseline]), horizons))
    worst = max((each.comparisons[baseline] for each in period), key=lambda each: each.rmse - each.other_rmse)
    return claims or [(describe_standing(worst), "")]
