"""What a test of one model gives, and the sound way to make one: replaying the past as it happened."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.language import say
from clearwell.learners.cautions import collecting_cautions
from clearwell.sensor.ensemble.base import SearchSummary
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.evaluation.backtest import Backtest, last_values
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.sensor.features.view import AsOfView
from clearwell.studies.entry import Entry

LAST_VALUE, MEAN, LINE = "last-value", say("training mean"), "linear"


def _nothing() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class Run:
    """One model's test, with one seed."""

    prediction: Floats
    seconds: float
    interval: Floats | None = None  # (2, rows): the lower and upper ends of the 90% interval
    history: Floats = field(default_factory=_nothing)  # of its search, or of its training loss
    found: dict[str, Any] = field(default_factory=dict)  # the settings that its search found
    influence: Floats = field(default_factory=_nothing)  # of each input
    cautions: tuple[str, ...] = ()  # that its estimator gave
    training: Scores | None = None  # on the rows that it learned from, where those are fixed


@dataclass(frozen=True)
class Protocol(ABC):
    """The results that every model is tested on, and how a model comes to predict them."""

    name: ClassVar[str]

    view: AsOfView
    times: Ints
    measured: Floats
    rules: dict[str, Floats]  # predictions that need no model

    def check(self, entry: Entry) -> None:
        """Refuse an entry that could not run with any seed."""
        entry.choose(seed=0).make_members(self.view.task)

    @abstractmethod
    def run(self, entry: Entry, seed: int) -> Run: ...


@dataclass(frozen=True)
class Replay(Protocol):
    """The sound protocol, that of `fit`: a model sees what was known, and is refitted as results come."""

    name: ClassVar[str] = "sound"

    backtest: Backtest

    @classmethod
    def of(cls, backtest: Backtest, horizon: int) -> Self:
        task = backtest.engine.task
        _, scored = backtest.run(ModelChoice(LAST_VALUE).make_members(task), horizon)
        view = AsOfView(backtest.engine.history, task, horizon)
        rules = predict_by_rules(view, scored.times, find_known_results(view, scored.times)[1])
        return cls(view, scored.times, scored.measured, rules, backtest)

    def run(self, entry: Entry, seed: int) -> Run:
        start = time.perf_counter()
        members = entry.choose(seed).make_members(self.view.task)
        with collecting_cautions() as cautions:
            model, scored = self.backtest.run(members, self.view.horizon)
        search = model.ensemble.members[0].summarize_search() if len(members) == 1 else SearchSummary()
        return Run(
            prediction=scored.prediction,
            seconds=time.perf_counter() - start,
            interval=np.stack([scored.distribution.lower, scored.distribution.upper]),
            history=search.progress,
            found=search.found,
            influence=model.ensemble.influence,
            cautions=tuple(cautions),
        )


def find_known_results(view: AsOfView, tested: Ints) -> tuple[Ints, Floats]:
    """The times and values of the usable results that were known before the first of the `tested` times."""
    count, (times, values) = view.known(tested[:1])[0], view.history[0].valid
    return times[:count], values[:count]


def predict_by_rules(view: AsOfView, times: Ints, learned: Floats) -> dict[str, Floats]:
    mean = np.full(len(times), learned.mean())
    if not view.task.timed:
        return {MEAN: mean}
    last = last_values(view, times)
    return {LAST_VALUE: np.where(np.isnan(last), mean, last), MEAN: mean}
