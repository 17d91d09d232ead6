"""Where testing starts, and rolling-origin folds: consecutive stretches, each tested after all before it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.jobs import Failure
from clearwell.language import say
from clearwell.messages import format_whole, locate
from clearwell.sensor.evaluation.backtest import SCORED_SHARE, Backtest
from clearwell.studies.protocols import Run
from clearwell.studies.results import Experiment, ModelResult
from clearwell.timeutils import format_time, parse_time

MAX_FOLDS = 50

_MIN_BEFORE, _MIN_IN_FOLD = 12, 4  # results


def find_first_tested(backtest: Backtest, split: object, timezone: str) -> int:
    """The number of usable results before the time `split`, or by default before the last 30%."""
    times = backtest.engine.history[0].valid[0]
    if split is None:
        return int(len(times) * (1 - SCORED_SHARE))
    if not backtest.engine.task.timed:
        raise ClearwellError(say("--split is a date, and this table has no times. Leave it out."))
    try:
        first = int(np.searchsorted(times, parse_time(str(split), timezone)))
    except ClearwellError as error:
        raise ClearwellError(locate("--split", str(error))) from error
    if not _MIN_BEFORE <= first <= len(times) - _MIN_IN_FOLD:
        raise ClearwellError(
            say(
                "--split {split} leaves {learned} results to learn from and {tested} to test. "
                "Give a date from {first} to {last}.",
                split=split,
                learned=format_whole(first),
                tested=format_whole(len(times) - first),
                first=format_time(times[_MIN_BEFORE]),
                last=format_time(times[-_MIN_IN_FOLD]),
            )
        )
    return first


def cut_folds(backtest: Backtest, horizon: int, first: int, folds: int) -> list[Backtest]:
    """A backtest for each of `folds` equal shares of the results from number `first` on."""
    times, steps = backtest.engine.history[0].valid[0], backtest.steps
    most = min((len(times) - first) // _MIN_IN_FOLD, MAX_FOLDS)
    if not (isinstance(folds, int | np.integer) and 1 <= folds <= most):
        raise ClearwellError(
            say(
                "--folds must be from 1 to {most} for these tested results, not {folds}.",
                most=most,
                folds=folds,
            )
        )
    parts = []
    for start, end in pairwise(np.linspace(first, len(times), folds + 1).round().astype(int)):
        share = 1 - (start + 0.5) / len(times)  # midway between two results, so that rounding cannot move it
        kept = steps if end == len(times) else steps[steps + horizon < times[end]]
        parts.append(replace(backtest, steps=kept, scored_share=share))
    return parts


def pool_folds(name: str, folds: Sequence[Experiment]) -> Experiment:
    """The folds' tested rows, end to end. Each run's search and influences are those of its last fold."""
    protocols = [fold.protocol for fold in folds]
    protocol = replace(
        protocols[-1],
        times=np.concatenate([each.times for each in protocols]),
        measured=np.concatenate([each.measured for each in protocols]),
        rules={rule: np.concatenate([each.rules[rule] for each in protocols]) for rule in protocols[0].rules},
    )
    results = {}
    for label, result in folds[0].results.items():
        outcomes = {
            seed: _join_runs([fold.results[label].outcomes[seed] for fold in folds])
            for seed in result.outcomes
        }
        results[label] = ModelResult(label, protocol.measured, outcomes)
    return Experiment(replace(folds[0].spec, name=name, protocol=protocol), results)


def _join_runs(outcomes: Sequence[Run | Failure]) -> Run | Failure:
    """A seed that failed in any fold has failed."""
    runs = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            return outcome
        runs.append(outcome)
    intervals = [run.interval for run in runs if run.interval is not None]
    return replace(
        runs[-1],
        prediction=np.concatenate([run.prediction for run in runs]),
        seconds=sum(run.seconds for run in runs),
        interval=np.hstack(intervals) if intervals else None,
        cautions=tuple(dict.fromkeys(caution for run in runs for caution in run.cautions)),
    )
