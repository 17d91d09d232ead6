"""A refit: what is learned at it, and when the next one is due."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.sensor.data.arrays import are_among
from clearwell.sensor.ensemble.analyser_check import AnalyserCheck
from clearwell.sensor.ensemble.base import Member, is_blend, measure_influence, refit_members
from clearwell.sensor.ensemble.extrapolation import Extrapolation
from clearwell.sensor.ensemble.stand_in import StandIn
from clearwell.sensor.ensemble.training import (
    TrainingSet,
    keep_ordinary,
    leave_out,
    training_rows,
    training_window,
)
from clearwell.sensor.features.dynamics import InputDynamics
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.pool import Pool
from clearwell.sensor.online.prediction_log import PredictionLog, find_disputed, teaches
from clearwell.sensor.task import Task

JUDGED_RESULTS = 2500  # the latest, whose errors teach the stand-in, the check on the analyser and the pool

# A refit is due when the results have grown by a share, which is small while refits are cheap.
_MIN_GROWTH, _MAX_GROWTH, _GROWTH_PER_ROW = 0.05, 0.15, 1 / 40_000
_UNTIMED_GROWTH = 0.2


@dataclass(frozen=True)
class Tuning:
    """The last search for settings."""

    cutoff: int
    count: int
    previous_cutoff: int  # of the search before it, as far as a prediction can be revised
    dynamics: tuple[InputDynamics, ...]
    influence: Floats  # how far a prediction moves, in RMS, when an input takes another day's value


@dataclass(frozen=True)
class FittedEnsemble:
    members: tuple[Member, ...]
    training: TrainingSet
    tuning: Tuning
    check: AnalyserCheck
    stand_in: StandIn | None  # if some members read only the inputs
    extrapolation: Extrapolation
    pool: Pool

    @classmethod
    def learn(
        cls,
        members: tuple[Member, ...],
        view: AsOfView,
        count: int,
        log: PredictionLog,
        previous_cutoff: int | None = None,
    ) -> Self:
        """Search for settings, and train, on the first `count` results."""
        cutoff = int(view.result_times[count - 1])
        view = view.learn_dynamics(cutoff)
        known = training_rows(view, count)
        tuning = Tuning(cutoff, len(known), previous_cutoff or cutoff, view.dynamics, np.empty(0))
        ensemble = cls._train(members, view, known, log, tuning, tune=True)
        influence = measure_influence(ensemble.members, log.weights_at(cutoff), known, view)
        return replace(ensemble, tuning=replace(tuning, influence=influence))

    def relearn(self, view: AsOfView, count: int, log: PredictionLog) -> Self:
        """Train on the first `count` results, with the settings that were found before."""
        view = replace(view, dynamics=self.tuning.dynamics)
        return self._train(self.members, view, training_rows(view, count), log, self.tuning, tune=False)

    @classmethod
    def _train(
        cls,
        members: tuple[Member, ...],
        view: AsOfView,
        known: LagFeatures,
        log: PredictionLog,
        tuning: Tuning,
        *,
        tune: bool,
    ) -> Self:
        ordinary, count = keep_ordinary(known, view), view.count(int(known.times[-1]))
        training, held = TrainingSet.of(known, ordinary, view), find_held(view, log, count)
        # The inputs' side reaches back over the results that are held, to as many others as ever.
        undisputed = view.results(count - len(known) - len(held), count) if len(held) else known
        check, agreed, disputed = _check_analyser(
            view, log, undisputed.times[-JUDGED_RESULTS - len(held) :], held
        )
        undisputed = undisputed[~np.isin(undisputed.times, held)] if len(held) else undisputed
        undisputed = leave_out(undisputed, np.isin(undisputed.times, disputed))
        trusted = ordinary if undisputed is known else keep_ordinary(undisputed, view)
        stand_in = None
        if (alone := np.array([member.reads_inputs_only for member in members])).any():
            agreed = agreed[np.isin(agreed.times, trusted.times)]
            results = trusted.lookup(agreed.times, trusted.target, np.nan)
            spacing = view.task.target.spacing
            stand_in = StandIn.learn(agreed.times, results, agreed.members[:, alone], spacing, training.std)
        scored = np.isin(log.times, known.times[-JUDGED_RESULTS:]) & teaches(log.flags) & is_blend(members)
        members = refit_members(members, view.task, ordinary, trusted, tune=tune)
        line = Extrapolation.learn(undisputed, trusted, view)
        pool = Pool.learn(view.task, known, log[scored])
        return cls(members, training, tuning, check, stand_in, line, pool)

    @cached_property
    def is_blend(self) -> bool:
        return is_blend(self.members)

    @property
    def cutoff(self) -> int:
        return self.training.cutoff

    @property
    def influence(self) -> Floats:
        return self.tuning.influence

    @cached_property
    def reads_inputs_only(self) -> Bools:
        """A mark for each member."""
        return np.array([member.reads_inputs_only for member in self.members])

    def next_refit(self, view: AsOfView) -> int:
        """The number of known results at which the next refit is due."""
        return view.count(self.cutoff) + _results_between_refits(self.training.count, view.task)

    def last_refit(self, view: AsOfView, count: int) -> int:
        """The number of results at the last refit that was due before there were more than `count`."""
        due, learned = view.count(self.tuning.cutoff), self.tuning.count
        while due + (more := _results_between_refits(learned, view.task)) <= count:
            due, learned = due + more, min(learned + more, training_window(view.task))
        return due

    def is_outdated(self, view: AsOfView) -> bool:
        """Whether a result that it learned has changed since, or a person has said that the process has."""
        return self.training.is_outdated(view) or self.check.since != view.task.changed_at

    def needs_tuning(self, view: AsOfView, count: int) -> bool:
        """Settings are searched again once as many results are new as the last search had."""
        return count - view.count(self.tuning.cutoff) >= self.tuning.count


def _results_between_refits(learned: int, task: Task) -> int:
    growth = min(max(_MIN_GROWTH, learned * _GROWTH_PER_ROW), _MAX_GROWTH) if task.timed else _UNTIMED_GROWTH
    return max(round(growth * learned), 1)


def find_held(view: AsOfView, log: PredictionLog, count: int) -> Ints:
    """The times of those of the first `count` results that were disputed, and that nobody has accepted.

    They teach the inputs' side nothing, so no disagreement becomes usual by lasting.
    """
    if not len(disputed := find_disputed(view, log)):
        return disputed
    times, task = view.result_times[:count][-JUDGED_RESULTS - len(disputed) :], view.task
    held = are_among(times, disputed) & (times > max(task.watched_from, task.changed_at))
    first = np.flatnonzero(~held)[-JUDGED_RESULTS:].min(initial=len(times))
    return times[first:][held[first:]]


def _check_analyser(
    view: AsOfView, log: PredictionLog, times: Ints, held: Ints
) -> tuple[AnalyserCheck, PredictionLog, Ints]:
    """The check that the results at `times` teach, the entries that it agrees with, and the others' times."""
    task = view.task
    compared = log[np.isin(log.times, times[times > task.changed_at]) & ~np.isnan(log.from_inputs)]
    if not task.inputs:
        return AnalyserCheck(task.changed_at), compared, times[:0]
    results, estimates = view.history[0].usable_at(compared.times), compared.from_inputs
    free = ~np.isin(compared.times, held)
    check = AnalyserCheck.learn(
        compared.times[free], results[free], estimates[free], task.target.spacing, task.changed_at
    )
    disputed = check.judge(results, estimates, hindsight=True) > 0
    return check, compared[~disputed], compared.times[disputed]
