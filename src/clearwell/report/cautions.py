"""Reasons not to rely on a sensor, whatever it beats."""

from collections.abc import Iterator, Sequence

from clearwell.language import say, say_count
from clearwell.messages import format_percent, list_names
from clearwell.report.scorecard import Scorecard, naive_name
from clearwell.report.wording import describe_results, format_amount, name_horizons
from clearwell.sensor import Sensor
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import WEEK, format_time

FEW_SCORED = 30

_MIN_R2 = 0.05
_MIN_COVERAGE = 0.8  # of 30 results, a true 90% interval holds fewer once in forty tests
_MAX_BIAS = 0.75  # of the typical error; at 1, all errors have the same sign
_GROWTH = 1.5  # of the typical error, over a whole period
_LATE_GROWTH = 2.0  # over its last few results, which scatter more
_MIN_LATE_RESULTS = 3  # one or two large errors are to be expected
_OVERDUE_SPACINGS = 5


def find_weaknesses(scorecards: Sequence[Scorecard]) -> Iterator[str]:
    """Of one period, at all its horizons."""
    count = min(len(each.rows) for each in scorecards)
    if count < FEW_SCORED:
        yield say_count(
            "Only {count} result could be tested, and so few prove little.",
            "Only {count} results could be tested, and so few prove little.",
            count,
        )
    if flat := [each for each in scorecards if not each.scores.r2 > _MIN_R2]:
        yield name_horizons(
            flat, say("It follows hardly any of the variation: a well-chosen constant would do as well.")
        )
    if count < FEW_SCORED:  # too few to judge the rest
        return
    if narrow := [each for each in scorecards if each.coverage < _MIN_COVERAGE]:
        least = format_percent(min(each.coverage for each in narrow))
        yield name_horizons(
            narrow, say("Its 90% interval is too narrow: it held only {share} of the results.", share=least)
        )
    if biased := [each for each in scorecards if abs(each.bias) > _MAX_BIAS * each.scores.mae]:
        yield _describe_bias(max(biased, key=lambda each: abs(each.bias)))


def find_decline(first_test: Sequence[Scorecard], since_fit: Sequence[Scorecard]) -> Iterator[str]:
    """Whether errors have grown: lately, or else over the whole time since the fit."""
    tested = {each.horizon: each.scores.mae for each in first_test}
    latest = [each.latest() for each in since_fit]
    for periods, growth, fewest in (
        (latest, _LATE_GROWTH, _MIN_LATE_RESULTS),
        (since_fit, _GROWTH, FEW_SCORED),
    ):
        for each in periods:
            if len(each.rows) >= fewest and each.scores.mae > growth * tested[each.horizon]:
                yield _describe_growth(each, tested[each.horizon])
                return
    for each in latest:
        if len(each.rows) >= _MIN_LATE_RESULTS and each.naive_comparison.outcome == "worse":
            results, naive = describe_results(each), naive_name(each.task)
            yield name_horizons(
                [each],
                say("On the latest {results} it was worse than {baseline}.", results=results, baseline=naive),
            )
            return


def find_silence(sensor: Sensor) -> Iterator[str]:
    """Whether the sensor has gone on predicting long after its last result."""
    task, newest = sensor.task, sensor.engine.last_issued
    last_result = int(sensor.engine.history[0].valid[0][-1])
    patience = task.target.delay + max(_OVERDUE_SPACINGS * task.target.spacing, WEEK)
    if task.timed and newest - last_result > patience:
        yield say(
            "It has had no usable result since {first}, so nothing has checked its predictions from then "
            "to {last}.",
            first=format_time(last_result),
            last=format_time(newest),
        )


def find_doubted_results(sensor: Sensor) -> Iterator[str]:
    """Whether the newest results, which the scores take as true, are at odds with the inputs."""
    if sensor.engine.is_disputed():
        yield say(
            "As of {time} the results disagree with the inputs: "
            "the analyser or the process has changed. Check the analyser.",
            time=format_time(sensor.engine.last_issued),
        )


def find_flattering_data(sensor: Sensor) -> Iterator[str]:
    """Whether the data checks found that the results can be had from an input, or were never measured."""
    task, findings = sensor.task, sensor.provenance.findings
    giveaways = {finding.columns[0] for finding in findings if finding.kind == "giveaway"}
    if early := [each.name for each in task.inputs if each.name in giveaways and _comes_early(each, task)]:
        yield say(
            "{target} can be worked out from {inputs}. If that is known only once the "
            "result is, these errors are far too small: leave it out of {--inputs}.",
            target=task.target.label,
            inputs=list_names(early),
        )
    used = {signal.name for signal in task.signals}
    calculated = [finding.columns for finding in findings if finding.kind == "calculated"]
    if any(task.target.name in columns and used.issuperset(columns) for columns in calculated):
        yield say(
            "Many of its results seem to be calculated, not measured, so its real errors may be larger."
        )


def _comes_early(signal: Signal, task: Task) -> bool:
    """Whether a prediction reads a value of `signal` whose own result is not known yet."""
    return not task.timed or signal.ahead or signal.delay < task.lag(0)


def _describe_bias(period: Scorecard) -> str:
    size = format_amount(abs(period.bias), period.task)
    if period.bias > 0:
        return name_horizons([period], say("It reads too high, by {size} on average.", size=size))
    return name_horizons([period], say("It reads too low, by {size} on average.", size=size))


def _describe_growth(period: Scorecard, tested: float) -> str:
    sentence = say(
        "Its errors have grown. On the latest {results} it was typically off by {now}, "
        "against {then} in the first test.",
        results=describe_results(period),
        now=format_amount(period.scores.mae, period.task),
        then=format_amount(tested, period.task),
    )
    return name_horizons([period], sentence)
