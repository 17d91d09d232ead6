"""Experiments as parts of a report."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from clearwell.language import as_number, join_items, join_sentences, join_with, say, say_as, say_count
from clearwell.messages import (
    add_unit,
    format_fixed,
    format_number,
    format_percent,
    format_quantity,
    format_whole,
)
from clearwell.report.page import TextTable
from clearwell.sensor.evaluation.metrics import SIGNIFICANCE, is_near_zero
from clearwell.studies import plots
from clearwell.studies.figure import Figure
from clearwell.studies.results import Experiment, ModelResult
from clearwell.studies.study import Section
from clearwell.timeutils import format_time

Columns = Mapping[str, Callable[[ModelResult], str]]

TEST = say(
    "RMSE is the mean ± the standard deviation over seeds. A difference is followed by the p-value of "
    "Diebold and Mariano's paired test of that measure, which allows for errors that run in streaks and for "
    "the scatter between seeds. The p-values are not corrected for the number of models, so expect one in "
    "twenty to fall below 0.05 by chance."
)

_LATEST_PLOTTED = 120  # results
_MAX_LINES = 3
_MAX_DOTTED = 40  # models
_MAX_NAMED = 6  # models in a sentence
_LOG_AXIS_RATIO = 10  # of a curve's largest value to its least, above which the axis is logarithmic
_MIN_P_SHOWN = 0.001
_TWO_DECIMALS_ABOVE = 0.095  # a smaller p-value gets three, to show which side of `SIGNIFICANCE` it is on


def report_experiment(experiment: Experiment, text: str, *, ranked: bool = False) -> Section:
    """The full table of one experiment, with its plots."""
    columns: Columns = {
        "RMSE": format_rmse,
        "MAE": lambda s: format_number(s.scores.mae),
        "MRE": lambda s: format_percent(s.scores.mean_relative, 1),
        "MaxRE": lambda s: format_percent(s.scores.largest_relative, 1),
        "R²": lambda s: format_fixed(s.scores.r2, 3),
        say_as("run time", "Seconds"): lambda s: format_fixed(s.seconds, 3),
        **{
            say("Against {rival}", rival=rival.label): partial(format_difference, experiment, other=rival)
            for rival in (experiment.naive, experiment.line)
        },
    }
    results = list(experiment.results.values())
    if ranked:
        results = [*experiment.ranking, *(result for result in results if not result.runs)]
    finished = [result for result in results if result.runs]
    drawn = finished[:_MAX_LINES]
    figures = [
        _plot_errors(experiment, finished[:_MAX_DOTTED]),
        _plot_latest(experiment, drawn),
        _plot_parity(experiment, drawn),
    ]
    notes = [*describe_failures(experiment), *describe_cautions(experiment)]
    if is_near_zero(experiment.protocol.measured, experiment.ranking[0].scores.rmse):
        notes.append(say("Some results are nearer zero than the usual error, so MRE and MaxRE mean little."))
    text = join_sentences(text, describe_tested_rows(experiment))
    return Section(experiment.spec.name, text, tabulate(results, columns), figures, notes)


def tabulate(results: Sequence[ModelResult], columns: Columns) -> TextTable:
    rows = [[result.label, *(cell(result) for cell in columns.values())] for result in results]
    return TextTable([say("Model"), *columns], rows)


def plot_histories(results: Sequence[ModelResult], xlabel: str, ylabel: str, caption: str) -> list[Figure]:
    """The histories of those that have one."""
    drawn = {result.label: history for result in results if (history := result.history).any()}
    if not drawn:
        return []
    wide = any(history.max() > _LOG_AXIS_RATIO * history.min() for history in drawn.values())
    curves = {label: (np.arange(1.0, len(history) + 1), history) for label, history in drawn.items()}
    return [plots.plot_curves("convergence", caption, curves, xlabel, ylabel, log=wide)]


def format_rmse(result: ModelResult) -> str:
    if not result.runs:
        return say("failed")
    if len(result.runs) == 1:
        return format_number(result.scores.rmse)
    return join_with(" ± ", [format_number(result.scores.rmse), format_number(result.rmse_std, 2)])


def format_difference(
    experiment: Experiment, one: ModelResult, other: ModelResult, metric: str = "rmse"
) -> str:
    """How much larger one's `metric` is than the other's, with the paired test of that metric."""
    ours, theirs = (getattr(result.scores, metric) for result in (one, other))
    if one is other or not theirs or math.isnan(ours - theirs):
        return "–"
    change = f"{ours - theirs:+,.3f}" if metric == "r2" else f"{ours / theirs - 1:+,.1%}"
    return as_number(f"{change} ({_format_p_value(experiment.p_value(one, other, metric))})")


def describe_leader(experiment: Experiment) -> str:
    """Which model has the lowest error, and how that stands to the baselines."""
    best = experiment.ranking[0]
    figures = {
        "model": best.label,
        "rmse": format_quantity(best.scores.rmse, experiment.protocol.view.task.target.unit),
    }
    opening = say("{model} has the lowest RMSE, {rmse}.", **figures)
    if experiment.without_baselines and all(best is not result for result in experiment.without_baselines):
        opening = say("No model beats the baseline {model}, whose RMSE is {rmse}.", **figures)
    close = [result.label for result in experiment.ranking if experiment.p_value(result, best) > SIGNIFICANCE]
    if not close:
        return join_sentences(opening, say("Its lead over every other is more than chance would give."))
    named = join_items(close)
    if len(close) > _MAX_NAMED:
        shown = close[: _MAX_NAMED - 1]
        named = say("{models} and {count} more", models=join_items(shown), count=len(close) - len(shown))
    return join_sentences(opening, say("Its lead could be chance over: {models}.", models=named))


def describe_tested_rows(experiment: Experiment) -> str:
    task, times = experiment.protocol.view.task, experiment.protocol.times
    tested = {"count": format_whole(len(times)), "target": task.target.label}
    units = say("RMSE and MAE are in {unit}.", unit=task.target.unit) if task.target.unit else ""
    if not task.timed:
        return join_sentences(say("All are tested on the same {count} results of {target}.", **tested), units)
    tested |= {"first": format_time(times[0]), "last": format_time(times[-1])}
    rows = say("All are tested on the same {count} results of {target}, from {first} to {last}.", **tested)
    return join_sentences(rows, units)


def describe_failures(experiment: Experiment) -> list[str]:
    return [
        say(
            "{model} failed in {failed} of {runs} runs, which are left out: {reason}",
            model=result.label,
            failed=len(result.failures),
            runs=len(result.outcomes),
            reason=result.failures[0].reason,
        )
        for result in experiment.results.values()
        if result.failures
    ]


def describe_cautions(experiment: Experiment) -> list[str]:
    return [
        say_count(
            "{model}, in {some} of {count} run: {caution}",
            "{model}, in {some} of {count} runs: {caution}",
            len(result.runs),
            model=result.label,
            some=count,
            caution=caution,
        )
        for result in experiment.results.values()
        for caution, count in Counter(each for run in result.runs for each in run.cautions).items()
    ]


def _format_p_value(p: float) -> str:
    if p < _MIN_P_SHOWN:
        return f"p<{_MIN_P_SHOWN}"
    return f"p={p:.2f}" if p > _TWO_DECIMALS_ABOVE else f"p={p:.3f}"


def _name_with_unit(name: str, experiment: Experiment) -> str:
    return add_unit(name, experiment.protocol.view.task.target.unit)


def _plot_errors(experiment: Experiment, results: Sequence[ModelResult]) -> Figure:
    errors = {result.label: [scores.rmse for scores in result.run_scores] for result in results}
    return plots.plot_errors(say("Each run's error."), errors, _name_with_unit("RMSE", experiment))


def _plot_latest(experiment: Experiment, results: Sequence[ModelResult]) -> Figure:
    protocol, last = experiment.protocol, slice(-_LATEST_PLOTTED, None)
    times, task = protocol.times[last], protocol.view.task
    return plots.plot_series(
        say(
            "The last {count} tested results, with the first run of the table's first models.",
            count=len(times),
        ),
        times,
        protocol.measured[last],
        {result.label: result.runs[0].prediction[last] for result in results},
        _name_with_unit(task.target.label, experiment),
        timed=task.timed,
    )


def _plot_parity(experiment: Experiment, results: Sequence[ModelResult]) -> Figure:
    target = _name_with_unit(experiment.protocol.view.task.target.label, experiment)
    return plots.plot_parity(
        say("The same runs against the tested results. An exact prediction lies on the line."),
        {result.label: (result.measured, result.runs[0].prediction) for result in results},
        say("Measured {target}", target=target),
        say("Predicted {target}", target=target),
    )
