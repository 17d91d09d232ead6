"""Any models on the user's rows, tested as `fit` tests a sensor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from clearwell import jobs
from clearwell.language import join_sentences, say
from clearwell.messages import locate
from clearwell.records import Table, findings, read
from clearwell.report.cautions import FEW_SCORED
from clearwell.report.page import TextTable
from clearwell.sensor.data.pandas_frames import convert_like
from clearwell.sensor.evaluation.backtest import Backtest
from clearwell.sensor.request import Request
from clearwell.sensor.task import Task
from clearwell.studies import dataframes, sections
from clearwell.studies.entry import Models, list_entries
from clearwell.studies.fit_once import FitOnce
from clearwell.studies.folds import cut_folds, find_first_tested, pool_folds
from clearwell.studies.protocols import Replay
from clearwell.studies.results import Experiment, ExperimentSpec, run_experiments
from clearwell.studies.study import Section, Study
from clearwell.timeutils import format_duration, format_time

_SOUND = say(
    "The past is replayed as it happened: each model sees the inputs and the results known at the time, and "
    "is refitted as results arrive. So is the straight line, linear."
)
_UNTIMED = say("The table has no times, so each model learns from the rows above the one that it predicts.")
_ONCE = say(
    "As in the papers, each model is fitted once to the inputs, and learns nothing from the tested results. "
    "The straight line, linear, is ordinary least squares."
)


def compare(
    data: Any,
    models: Models,
    *,
    runs: int = 5,
    seed: int = 0,
    split: object = None,
    folds: int = 1,
    fit_once: bool = False,
    scheduler: str | None = None,
    **task: Any,
) -> Study:
    """Test `models` on the same later results, beside the baselines.

    Args:
        data, task: As for `clearwell.fit`: `target`, `inputs`, `delay` and so on.
        models: A list of names such as "svr:C=2", scikit-learn regressors or `Entry`s; or a dict that gives
            each a name of your own. One text may hold several, as --models does.
        runs, seed: How many seeds to run, and the first. Each fills every `random_state` that is None.
        split: The date or time at which testing starts. By default, the last 30% of the results are tested.
        folds: Cut the tested results into this many stretches. Each is tested by a model that is tuned and
            fitted afresh, on all that was known before it.
        fit_once: Test as the papers do: one fit to the inputs alone, with no refits and no recent results.
        scheduler: The address of a Dask scheduler to run on.
    """
    entries, table = list_entries(models), read(data)
    backtest = Backtest.prepare(table, Request(**task))
    defined = backtest.engine.task
    first = find_first_tested(backtest, split, table.conventions.timezone)
    specs = []
    for horizon in defined.horizons:
        for number, part in enumerate(cut_folds(backtest, horizon, first, folds), 1):
            replay = Replay.of(part, horizon)
            name = _name_experiment(say("Fold {number}", number=number), horizon)
            specs.append(
                ExperimentSpec(name, FitOnce.beside(replay) if fit_once else replay, entries, runs, seed)
            )
    with jobs.connect(scheduler) as workers:
        every_fold = run_experiments(workers, *specs)

    text = join_sentences(_ONCE if fit_once else describe_backtest(defined), sections.TEST)
    experiments, leaders, parts = [], [], []
    for horizon in defined.horizons:
        its_folds = [fold for fold in every_fold if fold.protocol.view.horizon == horizon]
        pooled = pool_folds(_name_experiment(say("Errors on later results"), horizon), its_folds)
        experiments.append(pooled)
        ahead = say("{horizon} ahead", horizon=format_duration(horizon)) if horizon else ""
        leaders.append(locate(ahead, sections.describe_leader(pooled)))
        parts.append(sections.report_experiment(pooled, text, ranked=True))
        if folds > 1:
            parts.append(_report_folds(pooled, its_folds))
    return Study(
        say("Models of {target}", target=defined.target.label),
        say("Compared on {source}, as a {task}.", source=table.source, task=defined.describe()),
        leaders + list_cautions(experiments[0]),
        parts,
        dataframes.build_tables(experiments, every_fold if folds > 1 else ()),
        list_assumptions(table, backtest),
        _list_failed(experiments),
        make_converter(data, table),
    )


def make_converter(data: Any, table: Table) -> Callable[[pl.DataFrame], Any]:
    return partial(convert_like, data, timezone=table.conventions.timezone)


def describe_backtest(task: Task) -> str:
    return _SOUND if task.timed else _UNTIMED


def list_assumptions(table: Table, backtest: Backtest) -> list[str]:
    found = findings(table, backtest.engine.task.target.name)
    checks = [say("Check: {finding}", finding=finding.message) for finding in found]
    return [*table.decisions, *backtest.assumptions, *checks]


def list_cautions(experiment: Experiment) -> list[str]:
    spec, count = experiment.spec, len(experiment.protocol.times)
    notes: list[str] = []
    if count < FEW_SCORED:
        notes.append(say("A test on only {count} results proves little.", count=count))
    if spec.runs == 1 and any(entry.seeded for entry in spec.entries):
        notes.append(say("With one run, a seed's luck cannot be told from a real difference."))
    return notes


def _list_failed(experiments: Sequence[Experiment]) -> list[str]:
    """Why, for each model that finished no run."""
    return [
        locate(result.label, result.failures[0].reason)
        for experiment in experiments
        for result in experiment.results.values()
        if not result.runs
    ]


def _report_folds(pooled: Experiment, folds: Sequence[Experiment]) -> Section:
    timed, starts = pooled.protocol.view.task.timed, [int(fold.protocol.times[0]) for fold in folds]
    header = [
        say("From {time}", time=format_time(start)) if timed else say("From row {row}", row=start + 1)
        for start in starts
    ]
    rows = [
        [result.label, *(sections.format_rmse(fold.results[result.label]) for fold in folds)]
        for result in pooled.ranking
    ]
    text = say(
        "RMSE in each stretch. A model is tuned and fitted afresh for each, on all that was known before it."
    )
    title = _name_experiment(say("Fold by fold"), pooled.protocol.view.horizon)
    return Section(title, text, TextTable([say("Model"), *header], rows))


def _name_experiment(name: str, horizon: int) -> str:
    return say("{name}, {horizon} ahead", name=name, horizon=format_duration(horizon)) if horizon else name
