"""The phrases that a verdict is made of."""

from collections.abc import Sequence

from clearwell.language import join_sentences, say, say_count
from clearwell.messages import describe_period, format_number, format_percent, format_quantity, list_words
from clearwell.report.scorecard import Scorecard
from clearwell.sensor.evaluation.metrics import Comparison
from clearwell.sensor.task import Task
from clearwell.timeutils import format_duration

THE_SENSOR = say("The sensor")


def format_amount(value: float, task: Task) -> str:
    return format_quantity(value, task.target.unit)


def format_horizons(scorecards: Sequence[Scorecard]) -> str:
    return list_words([format_duration(each.horizon) for each in scorecards])


def name_horizons(scorecards: Sequence[Scorecard], sentence: str) -> str:
    """The sentence with the horizons that it is about, if the sensor has several."""
    if len(scorecards[0].task.horizons) == 1:
        return sentence
    return say("At {horizons} ahead: {sentence}", horizons=format_horizons(scorecards), sentence=sentence)


def describe_results(scorecard: Scorecard) -> str:
    """How many, and from when to when."""
    times = scorecard.rows.times
    if not scorecard.task.timed:
        return say_count("{count} result", "{count} results", len(times))
    period = describe_period(times[0], times[-1])
    return say_count("{count} result {period}", "{count} results {period}", len(times), period=period)


def describe_standing(comparison: Comparison, sensor: str, others: Sequence[str]) -> str:
    """How `sensor` stands against `others`, of each of which `comparison` is true."""
    if comparison.outcome == "better":
        return say("{sensor} beats {others}.", sensor=sensor, others=list_words(others))
    if comparison.outcome == "worse":
        return say("{sensor} is worse than {others}.", sensor=sensor, others=list_words(others))
    either = list_words(others, "or")
    if comparison.rmse < comparison.other_rmse:
        return say("{sensor} is not clearly better than {others}.", sensor=sensor, others=either)
    return say("{sensor} does not beat {others}.", sensor=sensor, others=either)


def describe_difference(comparison: Comparison, baseline: str) -> str:
    ours, theirs = format_number(comparison.rmse), format_number(comparison.other_rmse)
    if ours == theirs:
        return say("Its RMSE of {ours} is that of {baseline}.", ours=ours, baseline=baseline)
    if not comparison.other_rmse:
        return say("Its RMSE is {ours}, where {baseline} has no error.", ours=ours, baseline=baseline)
    figures = {"ours": ours, "theirs": theirs, "baseline": baseline, "share": format_change(comparison)}
    if comparison.rmse < comparison.other_rmse:
        sentence = say("Its RMSE of {ours} is {share} below that of {baseline} ({theirs}).", **figures)
    else:
        sentence = say("Its RMSE of {ours} is {share} above that of {baseline} ({theirs}).", **figures)
    if comparison.outcome == "unclear":
        return join_sentences(sentence, say("That difference could be chance."))
    return sentence


def format_change(comparison: Comparison) -> str:
    change = abs(comparison.rmse / comparison.other_rmse - 1)
    return format_percent(change, decimals=1 if change < 0.01 else 0)
