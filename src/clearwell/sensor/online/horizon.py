"""The model for one horizon: it predicts in time order, and refits as results become known."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.progress import Advance
from clearwell.sensor.data.history import History
from clearwell.sensor.ensemble.base import Member, predict_members
from clearwell.sensor.ensemble.notebook import Notebook, Notes, Recent
from clearwell.sensor.ensemble.training import training_window
from clearwell.sensor.features.lags import MIN_LAGS, LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.combination import Combination, measure_freshness
from clearwell.sensor.online.issue import issue_entries
from clearwell.sensor.online.prediction_log import Precedents, PredictionLog
from clearwell.sensor.online.refit import FittedEnsemble, find_held
from clearwell.sensor.task import Task

# The recent results that members read move forward in strides of this many, counted from the last refit.
# So the data alone fixes what a prediction reads, however the rows are cut into batches.
_STRIDE = 64
_MAX_ROWS_AT_ONCE = 2048
_NEGLIGIBLE = 1e-4  # a weight
_LOGGED_RESULTS = 3000  # more than any stage of a prediction reads


def make_view(members: tuple[Member, ...], history: History, task: Task, horizon: int) -> AsOfView:
    return AsOfView(history, task, horizon, max(MIN_LAGS, *(member.spec.steps for member in members)))


@dataclass(frozen=True)
class HorizonModel:
    horizon: int
    ensemble: FittedEnsemble
    log: PredictionLog
    notes: Notes = field(default_factory=Notes, compare=False)

    @classmethod
    def start(cls, members: tuple[Member, ...], view: AsOfView, count: int) -> Self:
        """A model that has learned from the first `count` results, and has predicted nothing."""
        return cls.resume(members, view, count, PredictionLog.empty(len(members), len(view.task.inputs)))

    @classmethod
    def resume(cls, members: tuple[Member, ...], view: AsOfView, count: int, log: PredictionLog) -> Self:
        """A model that has searched and learned on the first `count` results, and goes on from `log`."""
        return cls(view.horizon, FittedEnsemble.learn(members, view, count, log), log)

    def view(self, history: History, task: Task) -> AsOfView:
        return self.align(make_view(self.ensemble.members, history, task, self.horizon))

    def align(self, view: AsOfView) -> AsOfView:
        """`view` with the inputs' dynamics that these members know."""
        return replace(view, dynamics=self.ensemble.tuning.dynamics)

    def refit(self, view: AsOfView, count: int) -> Self:
        """This model after learning from the first `count` results. It searches for settings when due."""
        ensemble = self.ensemble
        if ensemble.needs_tuning(view, count):
            ensemble = FittedEnsemble.learn(ensemble.members, view, count, self.log, ensemble.tuning.cutoff)
        else:
            ensemble = ensemble.relearn(view, count, self.log)
        return replace(self, ensemble=ensemble)

    def needs_refit(self, view: AsOfView, times: Ints) -> bool:
        return self.ensemble.is_outdated(view) or view.known(times)[-1] >= self.ensemble.next_refit(view)

    def predict_times(self, view: AsOfView, times: Ints, advance: Advance) -> Self:
        """This model after predicting `times`, which follow all that it has predicted."""
        return deque(self.replay(view, times, advance), maxlen=1)[0]

    def replay(self, view: AsOfView, times: Ints, advance: Advance) -> Iterator[Self]:
        """This model as it stands at first, and after each stretch of `times` that it predicts."""
        model, known, done = self, view.known(times), 0
        if self.ensemble.is_outdated(view):
            model = self.refit(view, view.count(self.ensemble.cutoff))
        yield model
        while done < len(times):
            due = model.ensemble.next_refit(view)
            if known[done] >= due:
                model = model.refit(view, due)
                continue
            end = min(int(np.searchsorted(known, due)), done + _MAX_ROWS_AT_ONCE)
            view = model.align(view)
            model = model._issue(view, view.rows(times[done:end]))
            advance(end - done)
            done = end
            yield model

    def estimate(self, view: AsOfView, rows: LagFeatures) -> Floats:
        """What it would predict for `rows`, whose times never fall, from the errors logged before each."""
        # Long without results, the members that read them have no weight, and need not be asked.
        stale = self.ensemble.stand_in and measure_freshness(view, self.ensemble, rows).max() < _NEGLIGIBLE
        asked = self.ensemble.reads_inputs_only | (not stale)
        members = self._ask_members(view, rows, Notebook(view, self.notes), asked)
        precedents = Precedents.gather(view, self.log, rows.times)
        return Combination.make(view, self.ensemble, rows, members, precedents).prediction

    def earliest_revisable_time(self, view: AsOfView) -> int:
        return max(self.ensemble.tuning.previous_cutoff + view.lag, int(self.log.times[0]) + 1)

    def rewind(self, view: AsOfView, time: int) -> Self:
        """This model as it was before it predicted `time`, or would have been with what is known now."""
        model = replace(self, log=self.log[: np.searchsorted(self.log.times, time)])
        tuning, known_until = (
            self.ensemble.tuning,
            int(view.known_until(view.task.target, np.array([time]))[0]),
        )
        if self.ensemble.cutoff < known_until:
            return model
        if known_until <= tuning.cutoff != tuning.previous_cutoff:
            model = self.resume(self.ensemble.members, view, view.count(tuning.previous_cutoff), model.log)
        return model.refit(view, model.ensemble.last_refit(view, view.count(known_until)))

    def trim(self, view: AsOfView) -> Self:
        """This model with the log of only its latest known results."""
        known = int(view.known(self.log.times[-1:])[0])
        oldest = view.result_times[max(known - _LOGGED_RESULTS - len(find_held(view, self.log, known)), 0)]
        return replace(self, log=self.log[np.searchsorted(self.log.times, oldest) :])

    def oldest_needed(self, view: AsOfView) -> int:
        """The time of the oldest result that a later refit can learn from."""
        count = view.count(self.ensemble.cutoff)
        reach = training_window(view.task) + len(find_held(view, self.log, count))
        return int(view.result_times[max(count - reach, 0)])

    def _issue(self, view: AsOfView, rows: LagFeatures) -> Self:
        notebook = Notebook(view, self.notes, issuing=True)
        members = self._ask_members(view, rows, notebook, np.ones(len(self.ensemble.members), bool))
        entries = issue_entries(view, self.ensemble, self.log, rows, members, notebook)
        return replace(self, log=PredictionLog.stack([self.log, entries]), notes=notebook.close())

    def _ask_members(self, view: AsOfView, rows: LagFeatures, notebook: Notebook, asked: Bools) -> Floats:
        """A column for each member; NaN where one has failed, or is not `asked`."""
        known, learned = view.known(rows.times), view.count(self.ensemble.cutoff)
        starts = learned + (known - learned) // _STRIDE * _STRIDE
        recent = Recent(notebook, *view.history[0].screened, starts, known)
        said = np.full((len(rows), len(asked)), np.nan)
        said[:, asked] = predict_members(tuple(compress(self.ensemble.members, asked)), rows, recent)
        if asked.all() and np.isnan(said[:, ~self.ensemble.reads_inputs_only]).all(axis=1).any():
            raise ClearwellError(say("The model gave no number. Try another {--model}."))
        return said
