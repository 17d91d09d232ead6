"""Experiments as tables of numbers, for CSV and for scripts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.jobs import Failure
from clearwell.sensor.ensemble.spelling import spell_value
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.studies.protocols import Protocol, Run
from clearwell.studies.results import Experiment, ModelResult, mean_scores

_RUN_COLUMNS = {"experiment": pl.String, "protocol": pl.String, "model": pl.String, "seed": pl.Int64}


def build_tables(main: Sequence[Experiment], others: Sequence[Experiment] = ()) -> dict[str, pl.DataFrame]:
    """The `others`, such as sweeps and single folds, are left out of the tables that grow with the rows."""
    every = [*main, *others]
    return {
        "summary": _build_summary(every),
        "runs": _build_runs(every),
        "predictions": _build_predictions(main),
        "intervals": _build_intervals(main),
        "influences": _build_influences(every),
        "settings": _build_settings(every),
        "convergence": _build_convergence(main),
    }


def label_rows(times: Ints, *, timed: bool) -> dict[str, pl.Series]:
    """The column that says which row of the data each is."""
    return {"time": pl.Series(times).cast(pl.Datetime("us"))} if timed else {"row": pl.Series(times + 1)}


def _build_summary(experiments: Iterable[Experiment]) -> pl.DataFrame:
    return _to_frame(
        {
            **_identify(experiment, result),
            "runs": len(result.runs),
            "failed": len(result.failures),
            "tested": len(result.measured),
            **asdict(result.scores),
            "rmse_sd": result.rmse_std,
            "seconds": result.seconds,
            "p_last_value": experiment.p_value(result, experiment.naive),
            "p_linear": experiment.p_value(result, experiment.line),
            "p_best": experiment.p_value(result, experiment.ranking[0]),
        }
        for experiment in experiments
        for result in experiment.results.values()
    )


def _build_runs(experiments: Iterable[Experiment]) -> pl.DataFrame:
    return _to_frame(
        {**_identify(experiment, result), "seed": seed, **_score_run(result, run)}
        for experiment in experiments
        for result in experiment.results.values()
        for seed, run in result.outcomes.items()
    )


def _build_predictions(experiments: Sequence[Experiment]) -> pl.DataFrame:
    """A row for each tested result, with a column for the first finished run of each model."""
    parts = []
    for experiment in experiments:
        protocol = experiment.protocol
        columns = {
            **label_rows(protocol.times, timed=protocol.view.task.timed),
            "experiment": experiment.spec.name,
            "measured": protocol.measured,
            **{label: s.runs[0].prediction for label, s in experiment.results.items() if s.runs},
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts, how="diagonal")


def _build_intervals(experiments: Sequence[Experiment]) -> pl.DataFrame:
    parts = []
    for protocol, names, run in _list_runs(experiments):
        lower, upper = np.full((2, len(protocol.times)), np.nan) if run.interval is None else run.interval
        values = {"measured": protocol.measured, "prediction": run.prediction, "lower": lower, "upper": upper}
        rows = label_rows(protocol.times, timed=protocol.view.task.timed)
        parts.append(pl.DataFrame({**rows, **names, **values}, nan_to_null=True))
    return pl.concat(parts, how="vertical_relaxed")


def _build_influences(experiments: Sequence[Experiment]) -> pl.DataFrame:
    rows = [
        {**names, "input": signal.name, "influence": float(influence)}
        for protocol, names, run in _list_runs(experiments)
        for signal, influence in zip(protocol.view.task.inputs, run.influence, strict=False)
    ]
    return pl.DataFrame(rows, {**_RUN_COLUMNS, "input": pl.String, "influence": pl.Float64})


def _build_settings(experiments: Sequence[Experiment]) -> pl.DataFrame:
    """A value is text, as --set takes it."""
    rows = [
        {**names, "setting": key, "value": spell_value(np.asarray(value).tolist())}
        for _, names, run in _list_runs(experiments)
        for key, value in run.found.items()
    ]
    return pl.DataFrame(rows, {**_RUN_COLUMNS, "setting": pl.String, "value": pl.String})


def _build_convergence(experiments: Sequence[Experiment]) -> pl.DataFrame:
    schema = {**_RUN_COLUMNS, "step": pl.Int64, "loss": pl.Float64}
    parts = [
        pl.DataFrame({**names, "step": np.arange(len(run.history)) + 1, "loss": run.history}, schema)
        for _, names, run in _list_runs(experiments)
        if len(run.history)
    ]
    return pl.concat([pl.DataFrame(schema=schema), *parts])


def _list_runs(experiments: Sequence[Experiment]) -> Iterator[tuple[Protocol, dict[str, Any], Run]]:
    """Each finished run, with the values of `_RUN_COLUMNS`."""
    for experiment in experiments:
        for label, result in experiment.results.items():
            for seed, run in result.outcomes.items():
                if isinstance(run, Run):
                    names = experiment.spec.name, experiment.protocol.name, label, seed
                    yield experiment.protocol, dict(zip(_RUN_COLUMNS, names, strict=True)), run


def _score_run(result: ModelResult, run: Run | Failure) -> dict[str, Any]:
    if isinstance(run, Failure):
        return {**asdict(mean_scores([])), "seconds": None, "failure": run.reason, "cautions": None}
    scores, cautions = Scores.of(result.measured, run.prediction), " ".join(run.cautions) or None
    return {**asdict(scores), "seconds": run.seconds, "failure": None, "cautions": cautions}


def _identify(experiment: Experiment, result: ModelResult) -> dict[str, Any]:
    spellings = {entry.label: entry.spelling for entry in experiment.spec.entries_to_run}
    return {
        "experiment": experiment.spec.name,
        "protocol": experiment.protocol.name,
        "model": result.label,
        "settings": spellings.get(result.label),
    }


def _to_frame(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None).fill_nan(None)
