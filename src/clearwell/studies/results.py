"""Several models under one protocol, over repeated seeds, beside the baselines."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property, partial

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.jobs import Failure, Workers
from clearwell.language import say
from clearwell.messages import format_whole, locate
from clearwell.sensor.evaluation.metrics import Scores, overlap, paired_p_value
from clearwell.studies.entry import Entry
from clearwell.studies.protocols import LAST_VALUE, LINE, MEAN, Protocol, Run

MAX_RUNS = 1000
MAX_SEED = 2**32 - MAX_RUNS - 1  # so that the last run's seed still has 32 bits

_COLUMNS = "time", "row", "experiment", "measured"  # that stand beside the models' in their predictions


@dataclass(frozen=True)
class ExperimentSpec:
    """What to run. Seeds count up from `seed`; a model that draws no random numbers runs once."""

    name: str
    protocol: Protocol
    entries: Sequence[Entry]
    runs: int
    seed: int

    @cached_property
    def entries_to_run(self) -> list[Entry]:
        """Each entry once, and the straight line."""
        labelled = {entry.label: entry for entry in (*self.entries, Entry(LINE))}
        return [entry for entry in labelled.values() if entry.spelling != LAST_VALUE]

    def check(self) -> None:
        check_runs(self.runs, self.seed)
        spellings = {LINE: LINE, **dict.fromkeys(self.protocol.rules, LAST_VALUE)}
        for entry in self.entries:
            if entry.label in _COLUMNS:
                raise ClearwellError(
                    say('"{name}" is a column of the results. Name the model otherwise.', name=entry.label)
                )
            if spellings.setdefault(entry.label, entry.spelling) != entry.spelling:
                raise ClearwellError(
                    say('Two models are named "{name}". Give each a name of its own.', name=entry.label)
                )
        for entry in self.entries_to_run:
            try:
                self.protocol.check(entry)
            except ClearwellError as error:
                reason = str(error).removeprefix("--set: ").replace("--set", "them")
                raise ClearwellError(locate(f'--models "{entry.spelling}"', reason)) from error

    def trials(self) -> list[tuple[Entry, int]]:
        """An entry and a seed for each run."""
        seeds = range(self.seed, self.seed + self.runs)
        return [
            (entry, seed) for entry in self.entries_to_run for seed in (seeds if entry.seeded else seeds[:1])
        ]


@dataclass(frozen=True)
class ModelResult:
    """How one model did. Its figures are over the runs that finished."""

    label: str
    measured: Floats
    outcomes: dict[int, Run | Failure]  # by seed

    @cached_property
    def runs(self) -> list[Run]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Run)]

    @property
    def failures(self) -> list[Failure]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Failure)]

    @cached_property
    def run_scores(self) -> list[Scores]:
        return [Scores.of(self.measured, run.prediction) for run in self.runs]

    @property
    def scores(self) -> Scores:
        return mean_scores(self.run_scores)

    @property
    def rmse_std(self) -> float:
        """The standard deviation of the RMSE between runs."""
        return float(np.std([s.rmse for s in self.run_scores], ddof=1)) if len(self.runs) > 1 else math.nan

    @property
    def seconds(self) -> float:
        """The median, which one run's wait for compiled code does not move."""
        return float(np.median([run.seconds for run in self.runs])) if self.runs else math.nan

    def measure_losses(self, metric: str) -> Floats:
        """For each run, the loss on each row whose mean decides the `metric`, a field of `Scores`."""
        errors = np.array([run.prediction for run in self.runs]) - self.measured
        if metric == "mean_relative":
            defined = self.measured != 0
            return np.asarray(np.abs(errors[:, defined] / self.measured[defined]))
        return np.asarray({"rmse": np.square, "r2": np.square, "mae": np.abs}[metric](errors))

    @property
    def history(self) -> Floats:
        """The median over the runs, in which one that stopped early keeps its last value."""
        histories = [run.history for run in self.runs if len(run.history)]
        if not histories:
            return np.empty(0)
        steps = np.arange(max(map(len, histories)))
        return np.asarray(np.median([history.take(steps, mode="clip") for history in histories], axis=0))


@dataclass(frozen=True)
class Experiment:
    spec: ExperimentSpec
    results: dict[str, ModelResult]  # by label: the entries in their order, then the baselines

    @property
    def protocol(self) -> Protocol:
        return self.spec.protocol

    @property
    def naive(self) -> ModelResult:
        return self.results[LAST_VALUE if self.protocol.view.task.timed else MEAN]

    @property
    def line(self) -> ModelResult:
        return self.results[LINE]

    @property
    def without_baselines(self) -> list[ModelResult]:
        return [s for label, s in self.results.items() if label not in (LINE, *self.protocol.rules)]

    @property
    def ranking(self) -> list[ModelResult]:
        """Those that finished a run, from the lowest mean RMSE."""
        return sorted((s for s in self.results.values() if s.runs), key=lambda s: s.scores.rmse)

    def p_value(self, one: ModelResult, other: ModelResult, metric: str = "rmse") -> float:
        """Of the test that the two are equal in `metric`, over rows and over seeds."""
        if one is other or not (one.runs and other.runs):
            return math.nan
        ours, theirs = one.measure_losses(metric), other.measure_losses(metric)
        if not ours.size:
            return math.nan
        repeats = [ours.mean(axis=1), theirs.mean(axis=1)]
        if one.outcomes.keys() == other.outcomes.keys() and not (one.failures or other.failures):
            repeats = [repeats[0] - repeats[1]]  # a shared seed may have given both the same luck
        span = overlap(self.protocol.times, self.protocol.view.lag)
        # The runs' losses are averaged. Averaging their predictions would test an ensemble.
        return paired_p_value(ours.mean(axis=0), theirs.mean(axis=0), span, repeats)


def run_experiments(workers: Workers, *specs: ExperimentSpec) -> list[Experiment]:
    """Run every trial of the `specs` as a job of its own."""
    for spec in specs:
        spec.check()
    trials = [(number, *trial) for number, spec in enumerate(specs) for trial in spec.trials()]
    jobs = [partial(specs[number].protocol.run, entry, seed) for number, entry, seed in trials]
    finished = dict(workers.run(jobs.__getitem__, len(jobs), specs[0].name))
    outcomes: list[dict[str, dict[int, Run | Failure]]] = [{} for _ in specs]
    for job, (number, entry, seed) in enumerate(trials):
        outcomes[number].setdefault(entry.label, {})[seed] = finished[job]
    return [_add_baselines(*pair) for pair in zip(specs, outcomes, strict=True)]


def check_runs(runs: int, seed: int) -> None:
    if not 1 <= runs <= MAX_RUNS:
        raise ClearwellError(
            say("--runs must be from 1 to {most}, not {runs}.", most=format_whole(MAX_RUNS), runs=runs)
        )
    if not 0 <= seed <= MAX_SEED:
        raise ClearwellError(say("--seed must be from 0 to {most}, not {seed}.", most=MAX_SEED, seed=seed))


def mean_scores(each: Sequence[Scores]) -> Scores:
    if not each:
        return Scores(*[math.nan] * len(fields(Scores)))
    return Scores(*np.mean([astuple(scores) for scores in each], axis=0).tolist())


def _add_baselines(spec: ExperimentSpec, outcomes: dict[str, dict[int, Run | Failure]]) -> Experiment:
    protocol = spec.protocol
    outcomes |= {label: {spec.seed: Run(values, math.nan)} for label, values in protocol.rules.items()}
    results = {label: ModelResult(label, protocol.measured, by_seed) for label, by_seed in outcomes.items()}
    return Experiment(spec, results)
