"""A paper's experiment as data, and what runs it under both protocols."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats
from clearwell.jobs import Workers
from clearwell.language import join_clauses, join_sentences, say, say_as
from clearwell.messages import format_fixed, format_number
from clearwell.report.page import TextTable
from clearwell.sensor.evaluation.metrics import SIGNIFICANCE, Scores
from clearwell.sensor.request import Request
from clearwell.studies import sections
from clearwell.studies.comparing import describe_backtest
from clearwell.studies.entry import Entry
from clearwell.studies.fit_once import Printed, Split
from clearwell.studies.protocols import Protocol, Replay
from clearwell.studies.results import (
    Experiment,
    ExperimentSpec,
    ModelResult,
    mean_scores,
    run_experiments,
)
from clearwell.studies.study import Section

_METRICS = {"rmse": "RMSE", "mean_relative": "MRE", "r2": "R²"}


@dataclass(frozen=True)
class Contender:
    """A row of a paper's table. `settings` hold under both protocols, and `printed` under the paper's."""

    name: str
    model: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    printed: Mapping[str, Any] = field(default_factory=dict)
    figures: str = "–"  # as the paper prints them

    @property
    def as_sound(self) -> Entry:
        return Entry(self.model, self.settings, self.name)

    @property
    def as_printed(self) -> Entry:
        return self.as_sound.with_settings(**self.printed)


@dataclass(frozen=True)
class Claim:
    """The paper finds that `model` is better than `rival` in `metric`, by the amount `printed`."""

    model: str
    rival: str
    printed: str
    metric: str = "rmse"


class ClaimOutcome(Enum):
    """Which way a claim went."""

    CONFIRMED = auto()
    LEANS_FOR = auto()
    LEANS_AGAINST = auto()
    CONTRADICTED = auto()
    UNTESTED = auto()


@dataclass(frozen=True)
class Paper:
    title: str
    citation: str
    plant: Callable[[], pl.DataFrame]  # simulated, for when the user gives no file
    request: Request  # the paper's task on that plant
    runs: int
    split: Split
    protocol: str  # the printed one, in words
    figures: str  # what the models' `figures` are
    models: Sequence[Contender]
    claims: Sequence[Claim]
    # The paper's further sections, given the printed experiment and the sound one.
    extra_sections: Callable[["PaperRunner", Experiment, Experiment], Iterable[Section]]
    rules: Callable[[Protocol], dict[str, Floats]] = lambda protocol: {}  # more baselines


@dataclass
class PaperRunner:
    """Runs one paper's experiments, and keeps them all for the CSV files."""

    workers: Workers
    printed: Printed
    sound: Replay
    runs: int
    seed: int
    experiments: list[Experiment] = field(default_factory=list)

    def specify(
        self, name: str, entries: Sequence[Entry], protocol: Protocol | None = None
    ) -> ExperimentSpec:
        """By default under the printed protocol."""
        return ExperimentSpec(name, protocol or self.printed, entries, self.runs, self.seed)

    def run(self, *specs: ExperimentSpec) -> list[Experiment]:
        experiments = run_experiments(self.workers, *specs)
        self.experiments += experiments
        return experiments


def report_both_protocols(paper: Paper, printed: Experiment, sound: Experiment) -> list[Section]:
    line = say("The line is ordinary least squares, fitted once.")
    defaults = say("The estimators have Clearwell's defaults, and searches are scored on held-back rows.")
    return [
        _report_claims(paper, printed, sound),
        _report_side_by_side(paper, printed, sound),
        sections.report_experiment(printed, join_sentences(paper.protocol, line)),
        sections.report_experiment(
            sound, join_sentences(describe_backtest(sound.protocol.view.task), defaults)
        ),
    ]


def summarize_claims(paper: Paper, experiment: Experiment) -> str:
    counts = Counter(judge_claim(claim, experiment) for claim in paper.claims)
    clauses = [
        say("{count} went clearly its way", count=counts[ClaimOutcome.CONFIRMED]),
        say("{count} went its way but within chance", count=counts[ClaimOutcome.LEANS_FOR]),
        say("{count} went the other way but within chance", count=counts[ClaimOutcome.LEANS_AGAINST]),
        say("{count} went clearly the other way", count=counts[ClaimOutcome.CONTRADICTED]),
        say("{count} went untested, as a model failed", count=counts[ClaimOutcome.UNTESTED]),
    ]
    is_printed = isinstance(experiment.protocol, Printed)
    return say(
        "Of the paper's {count} main comparisons, under {protocol}: {outcomes}.",
        count=counts.total(),
        protocol=say("the printed protocol") if is_printed else say("the sound protocol"),
        outcomes=join_clauses(
            clause for clause, kind in zip(clauses, ClaimOutcome, strict=True) if counts[kind]
        ),
    )


def judge_claim(claim: Claim, experiment: Experiment) -> ClaimOutcome:
    one, other = experiment.results[claim.model], experiment.results[claim.rival]
    if not (one.runs and other.runs):
        return ClaimOutcome.UNTESTED
    better = one.measure_losses(claim.metric).mean() < other.measure_losses(claim.metric).mean()
    if experiment.p_value(one, other, claim.metric) <= SIGNIFICANCE:
        return ClaimOutcome.CONFIRMED if better else ClaimOutcome.CONTRADICTED
    return ClaimOutcome.LEANS_FOR if better else ClaimOutcome.LEANS_AGAINST


def _report_claims(paper: Paper, printed: Experiment, sound: Experiment) -> Section:
    rows = [
        [
            say("{model} against {rival}", model=claim.model, rival=claim.rival),
            _METRICS[claim.metric],
            claim.printed,
        ]
        + [
            sections.format_difference(c, c.results[claim.model], c.results[claim.rival], claim.metric)
            for c in (printed, sound)
        ]
        for claim in paper.claims
    ]
    text = say(
        "The first model beside the second. It is the better where its error is below zero, or its R² above."
    )
    header = [
        say("Comparison"),
        say("Measure"),
        say("In the paper"),
        say("Printed protocol"),
        say("Sound protocol"),
    ]
    return Section(
        say("The paper's comparisons"), join_sentences(text, sections.TEST), TextTable(header, rows, 2)
    )


def _report_side_by_side(paper: Paper, printed: Experiment, sound: Experiment) -> Section:
    figures = {model.name: model.figures for model in paper.models}
    columns: dict[str, Callable[[ModelResult], str]] = {}
    if paper.figures:
        columns[say("In the paper: {figures}", figures=paper.figures)] = lambda s: figures.get(s.label, "–")
    columns[say("Printed protocol")] = sections.format_rmse
    columns[say("Sound protocol")] = lambda s: sections.format_rmse(sound.results[s.label])
    text: str = say("RMSE under each protocol. They test different rows, so compare down a column.")
    shared = np.isin(sound.protocol.times, printed.protocol.times)
    if shared.sum() == len(printed.protocol.times):
        columns[say("Sound, on the printed protocol's rows")] = lambda s: _format_rmse_on(
            sound.results[s.label], shared
        )
        text = join_sentences(text, say("The last column can be read against the printed protocol's."))
    return Section(
        say("Both protocols, side by side"), text, sections.tabulate([*printed.results.values()], columns)
    )


def _format_rmse_on(result: ModelResult, rows: Bools) -> str:
    each = [Scores.of(result.measured[rows], run.prediction[rows]) for run in result.runs]
    return format_number(mean_scores(each).rmse)


def score_training(result: ModelResult) -> Scores:
    """The mean over the runs, on the rows that they learned from."""
    return mean_scores([run.training for run in result.runs if run.training])


def report_sweeps(
    experiments: Sequence[Experiment], title: str, text: str, extra: sections.Columns
) -> Section:
    """Sweeps, each an experiment of its own, as one table."""
    columns = {
        "RMSE": sections.format_rmse,
        say_as("run time", "Seconds"): lambda s: format_fixed(s.seconds, 3),
        **extra,
    }
    results = [result for experiment in experiments for result in experiment.without_baselines]
    baselines = [experiments[0].line, experiments[0].naive]
    notes = [note for experiment in experiments for note in sections.describe_failures(experiment)]
    return Section(title, text, sections.tabulate(results + baselines, columns), (), notes)


def median(values: Iterable[float]) -> float:
    listed = list(values)
    return float(np.median(listed)) if listed else math.nan
