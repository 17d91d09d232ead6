"""The papers' way to test a model: one fit to the inputs, and nothing learned after it."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.linear_model import LinearRegression

from clearwell.arrays import Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.learners.cautions import collecting_cautions
from clearwell.learners.scale import Scale
from clearwell.models import RecurrentNetwork
from clearwell.models.base import Regressor
from clearwell.models.foreign import ForeignRegressor
from clearwell.sensor.ensemble.registry import DEFAULT_WINDOW, ModelChoice
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.task import Signal
from clearwell.studies.entry import Entry
from clearwell.studies.protocols import LINE, Protocol, Replay, Run, find_known_results, predict_by_rules

_MIN_TRAINING_RESULTS = 8
_PROBED_ROWS = 200  # on which influence is measured


@dataclass(frozen=True)
class Split:
    """How a paper divides its rows. A longer table gives its latest; a shorter one is cut in proportion."""

    trained: int
    tested: int
    shuffled: bool = False

    def rows(self, count: int, seed: int) -> tuple[Ints, Ints]:
        used = np.arange(count)[-(self.trained + self.tested) :]
        if self.shuffled:
            used = np.random.default_rng(seed).permutation(used)
        tested = math.ceil(len(used) * self.tested / (self.trained + self.tested))
        return np.sort(used[:-tested]), np.sort(used[-tested:])


@dataclass(frozen=True)
class FitOnce(Protocol):
    """A model sees the inputs as they were known. A forecast also sees the target, and a window of each.

    Scales and fillings come from the training rows, and no tested result is dropped.
    """

    name: ClassVar[str] = "fitted once"

    training_times: Ints
    training_target: Floats

    @classmethod
    def beside(cls, replay: Replay) -> Self:
        """Tested on the rows of `replay`, and trained on the results known before them."""
        known = find_known_results(replay.view, replay.times)
        return cls(replay.view, replay.times, replay.measured, replay.rules, *known)

    def check(self, entry: Entry) -> None:
        super().check(entry)
        if entry.choose(seed=0).estimator == "auto":
            raise ClearwellError(
                say("it learns from each new result, so it cannot be fitted once. Leave it out.")
            )

    def run(self, entry: Entry, seed: int) -> Run:
        start, choice = time.perf_counter(), entry.choose(seed)
        estimator, count = _make_estimator(choice), len(self.training_times)
        windows = self._build_windows(estimator, choice.settings.get("window", DEFAULT_WINDOW))
        scale = Scale.standard(self.training_target)

        def shape(rows: Floats) -> Floats:
            return rows if isinstance(estimator, RecurrentNetwork) else rows.reshape(len(rows), -1)

        def predict(rows: Floats) -> Floats:
            return scale.undo(estimator.predict(shape(rows)))

        with one_blas_thread(), collecting_cautions() as cautions:
            target = scale.apply(self._choose_target(estimator))
            estimator.fit(shape(windows[: len(target)]), target)
            fitted, predicted = np.split(predict(windows), [count])
            seconds = time.perf_counter() - start
            probes = windows[count:][-_PROBED_ROWS:]
            moves = [predict(swapped) - predicted[-_PROBED_ROWS:] for swapped in self._swap_inputs(probes)]
        return Run(
            prediction=predicted,
            seconds=seconds,
            history=np.asarray(getattr(estimator, "history_", []), np.float64),
            found=dict(getattr(estimator, "best_params_", {})),
            influence=np.array([np.sqrt(np.mean(move**2)) for move in moves]),
            cautions=tuple(cautions),
            training=Scores.of(self.training_target, fitted),
        )

    def find_input_times(self, signal: Signal, times: Ints) -> Ints:
        """The latest sampling time of `signal` that a prediction for each of `times` reads."""
        return self.view.known_until(signal, times)

    def _choose_target(self, estimator: Regressor) -> Floats:
        """The results that `estimator` is given."""
        return self.training_target

    @property
    def _signals(self) -> list[Signal]:
        task = self.view.task
        return list(task.signals if task.forecasts or not task.inputs else task.inputs)

    def _build_windows(self, estimator: Regressor, window: int) -> Floats:
        """(rows, steps, signals), standardised, for the training rows and then the tested ones.

        A gap takes the latest value before it, unless the estimator fills gaps itself.
        """
        view, count = self.view, len(self.training_times)
        recurrent = isinstance(estimator, RecurrentNetwork)
        keeps_gaps = recurrent and estimator.clean
        steps = window if recurrent or view.task.forecasts else 1
        back = view.task.target.spacing * np.arange(steps)[::-1]
        times, columns = np.concatenate([self.training_times, self.times]), []
        for signal in self._signals:
            at = (self.find_input_times(signal, times)[:, None] - back).ravel()
            series = view.history[view.task.signals.index(signal)]
            columns.append(series.usable_at(at) if keeps_gaps else find_latest(view, signal, at))
        windows = np.column_stack(columns).reshape(len(times), steps, -1)
        if keeps_gaps:
            return windows
        present = (~np.isnan(windows[:count])).sum(axis=0)
        means = np.nansum(windows[:count], axis=0) / present.clip(min=1)
        windows = np.where(np.isnan(windows), means, windows)
        return Scale.standard(windows[:count, -1]).apply(windows)

    def _swap_inputs(self, windows: Floats) -> Iterator[Floats]:
        """For each input, a copy in which it takes the values of a random other row."""
        donors = np.random.default_rng(0).permutation(len(windows))
        for column in map(self._signals.index, self.view.task.inputs):
            swapped = windows.copy()
            swapped[:, :, column] = windows[donors, :, column]
            yield swapped


@dataclass(frozen=True)
class Printed(FitOnce):
    """A paper's own protocol, with what flatters it: an input is read however late it is known."""

    name: ClassVar[str] = "printed"

    @classmethod
    def of(cls, view: AsOfView, split: Split, seed: int) -> Self:
        bins = view.history[0].bins
        trained, tested = (bins[rows] for rows in split.rows(len(bins), seed))
        trained = trained[~np.isnan(trained.usable)]
        if len(trained) < _MIN_TRAINING_RESULTS:
            raise ClearwellError(
                say(
                    "The paper's split of the latest rows leaves {count} valid results to learn from. "
                    "Give a file that ends in valid results.",
                    count=len(trained),
                )
            )
        rules = predict_by_rules(view, tested.times, trained.usable)
        return cls(view, tested.times, tested.measured, rules, trained.times, trained.usable)

    def find_input_times(self, signal: Signal, times: Ints) -> Ints:
        view = self.view
        return times - (view.lag if signal == view.task.target else view.horizon)

    def _choose_target(self, estimator: Regressor) -> Floats:
        """A search that does not `refit` on its held-back rows is given the tested rows as those."""
        if getattr(estimator, "refit", True):
            return self.training_target
        estimator.set_params(held_back=len(self.times))
        return np.concatenate([self.training_target, self.measured])


def find_latest(view: AsOfView, signal: Signal, times: Ints) -> Floats:
    """The newest valid value at each of `times`. In a table without times, only the row's own will do."""
    series = view.history[view.task.signals.index(signal)]
    if not view.task.timed:
        return series.usable_at(times)
    stamps, values = series.valid
    return np.append(np.nan, values)[np.searchsorted(stamps, times, "right")]


def _make_estimator(choice: ModelChoice) -> Regressor:
    """The plain line is ordinary least squares, as in the papers."""
    plain_line = choice.estimator == LINE and not choice.settings
    return ForeignRegressor(LinearRegression()) if plain_line else choice.make_regressor()
