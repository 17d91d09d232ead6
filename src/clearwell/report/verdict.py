"""How good a sensor is, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from clearwell.language import join_sentences, say, say_as, say_count
from clearwell.messages import format_percent, list_names, list_words
from clearwell.report.breaches import describe_alarms, describe_rows_beyond, find_missed_breaches
from clearwell.report.cautions import (
    find_decline,
    find_doubted_results,
    find_flattering_data,
    find_silence,
    find_weaknesses,
)
from clearwell.report.scorecard import Scorecard, assess_first_test, assess_since_fit
from clearwell.report.wording import (
    THE_SENSOR,
    describe_difference,
    describe_results,
    describe_standing,
    format_amount,
    format_horizons,
    name_horizons,
)
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import AlarmPolicy
from clearwell.sensor.evaluation.alarms import AlarmTradeOff, score_alarms
from clearwell.sensor.evaluation.metrics import Comparison
from clearwell.timeutils import format_duration

Tone = Literal["good", "mixed", "poor"]

# The results since the fit take over the verdict once they are this share of the first test's, within bounds.
_PRESENT_SHARE, _MIN_PRESENT, _MAX_PRESENT = 0.25, 20, 500


@dataclass(frozen=True)
class SensorVerdict:
    """One for all horizons. It is of the time since the fit once that has enough results."""

    first_test: Sequence[Scorecard]
    since_fit: Sequence[Scorecard]  # may be empty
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
    def judged(self) -> Sequence[Scorecard]:
        """The period that the verdict is of."""
        return self.since_fit if self.is_of_present else self.first_test

    @property
    def weakest(self) -> Scorecard:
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
        return join_sentences(
            self._describe_error(), *_describe_standings(self.judged), self._admit_foresight()
        )

    @property
    def sentences(self) -> tuple[str, ...]:
        """The evidence for the headline, and a line on the period that it is not of."""
        sentences = list(_describe_evidence(self.judged, in_use=self.is_of_present))
        sentences += map(describe_alarms, self.alarms)
        if self.first_test[0].outages:
            sentences.append(_describe_outages(self.first_test[0]))
        if self.is_of_present:
            sentences.append(
                say(
                    "In the first test it was typically off by {errors}.",
                    errors=_list_errors(self.first_test),
                )
            )
        elif self.since_fit:
            sentences.append(
                say_count(
                    "Since the fit it has been typically off by {errors}, on {count} result: "
                    "too few for a new verdict.",
                    "Since the fit it has been typically off by {errors}, on {count} results: "
                    "too few for a new verdict.",
                    len(self.since_fit[0].rows),
                    errors=_list_errors(self.since_fit),
                )
            )
        if self.excluded:
            sentences.append(
                say(
                    "The scores say nothing of what was excluded: {periods}.",
                    periods=list_names(self.excluded),
                )
            )
        return tuple(sentences)

    def _describe_error(self) -> str:
        figures = {"target": self.judged[0].task.target.label, "errors": _list_errors(self.judged)}
        if self.is_of_present:
            return say("Since the fit, {target} is typically off by {errors}.", **figures)
        if self.since_fit:
            return say("By its first test, {target} is typically off by {errors}.", **figures)
        return say("{target} is typically off by {errors}.", **figures)

    def _admit_foresight(self) -> str:
        ahead = list_names([signal.label for signal in self.judged[0].task.inputs if signal.ahead])
        if not ahead:
            return ""
        if self.is_of_present:
            return say("Wherever it was given {inputs} as observed, it had perfect foresight.", inputs=ahead)
        return say(
            "The test had perfect foresight of {inputs}, so expect larger errors in use.", inputs=ahead
        )


def _describe_evidence(period: Sequence[Scorecard], *, in_use: bool) -> Iterator[str]:
    """With several horizons, a table gives each one's figures instead."""
    first, single = period[0], len(period) == 1
    if single:
        yield from (describe_difference(each, name) for name, each in first.comparisons.items())
    results = describe_results(first)
    if in_use:
        yield say("This rests on {results}, each predicted before it was known.", results=results)
    else:
        yield say(
            "It was tested on the last {results}, using only what was known at each time.", results=results
        )
    if single:
        yield say("The 90% interval held {share} of them.", share=format_percent(first.coverage))
    if first.left_out:
        yield say_count(
            "The scores leave out {count} result that the sensor calls faulty.",
            "The scores leave out {count} results that the sensor calls faulty.",
            first.left_out,
        )
    if not first.task.timed:
        yield from describe_rows_beyond(first)


def _describe_outages(test: Scorecard) -> str:
    sentence = say_count(
        "Tested without results for {days} day, it was typically off by {errors}.",
        "Tested without results for {days} days, it was typically off by {errors}.",
        test.outages[-1].days,
        days=list_words([str(outage.days) for outage in test.outages]),
        errors=list_words([format_amount(outage.mae, test.task) for outage in test.outages]),
    )
    return name_horizons([test], sentence)


def _is_enough(since_fit: Sequence[Scorecard], first_test: Sequence[Scorecard]) -> bool:
    needed = min(max(_PRESENT_SHARE * len(first_test[0].rows), _MIN_PRESENT), _MAX_PRESENT)
    return len(since_fit) == len(first_test) and all(len(each.rows) >= needed for each in since_fit)


def _list_errors(period: Sequence[Scorecard]) -> str:
    """The typical error, or those of the nearest and the furthest horizon."""
    task, ends = period[0].task, period if len(period) == 1 else (period[0], period[-1])
    if not task.forecasts:
        return format_amount(period[0].scores.mae, task)
    errors = {format_duration(each.horizon): format_amount(each.scores.mae, task) for each in ends}
    return list_words([say("{error} at {horizon} ahead", error=e, horizon=h) for h, e in errors.items()])


def _describe_standings(period: Sequence[Scorecard]) -> Iterator[str]:
    """What it beats, and then what it does not. Baselines of which the same is true share a sentence."""
    claims: dict[tuple[object, ...], tuple[Comparison, list[Scorecard], list[str]]] = {}
    for baseline in period[0].baselines:
        for comparison, horizons in _find_claims(period, baseline):
            key = comparison.outcome, comparison.rmse < comparison.other_rmse, format_horizons(horizons)
            claims.setdefault(key, (comparison, horizons, []))[2].append(baseline)
    sensor = THE_SENSOR
    for comparison, horizons, baselines in sorted(claims.values(), key=lambda claim: claim[0].outcome):
        names = {"sensor": sensor, "others": list_words(baselines), "horizons": format_horizons(horizons)}
        if len(period) == 1 or comparison.outcome == "unclear":
            yield describe_standing(comparison, sensor, baselines)
        elif comparison.outcome == "worse":
            yield say("{sensor} is worse than {others} at {horizons}.", **names)
        elif len(horizons) < len(period):
            yield say("{sensor} beats {others} at {horizons} only.", **names)
        else:
            yield say("{sensor} beats {others} at every horizon.", **names)
        sensor = say_as("the sensor", "It")


def _find_claims(period: Sequence[Scorecard], baseline: str) -> list[tuple[Comparison, list[Scorecard]]]:
    """How the sensor stands against one baseline: each clear outcome, with the horizons that it holds for."""
    claims = []
    for outcome in "better", "worse":
        if found := [each for each in period if each.comparisons[baseline].outcome == outcome]:
            claims.append((found[0].comparisons[baseline], found))
    worst = max((each.comparisons[baseline] for each in period), key=lambda each: each.rmse - each.other_rmse)
    return claims or [(worst, [])]
