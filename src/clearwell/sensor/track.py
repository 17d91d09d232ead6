"""The replay for one horizon: predict in time order, and refit as results become known."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.kernels.threads import spread
from clearwell.progress import Advance
from clearwell.sensor.history import History
from clearwell.sensor.ledger import Ledger
from clearwell.sensor.members import Member
from clearwell.sensor.rows import LAGS, Rows, View
from clearwell.sensor.task import Task
from clearwell.sensor.training import Training, member_predictions, window

# The recent results that members read move forward in strides of this many, counted from the last refit.
# So the data alone fixes what a prediction reads, however the rows are cut into blocks.
_STRIDE = 64
_BATCH = 2048  # the most rows predicted at once
_KEPT = 3000  # results in the ledger: more than blend weights and intervals read


def view_for(members: tuple[Member, ...], history: History, task: Task, horizon: int) -> View:
    recipes = [member.recipe for member in members]
    return View(history, task, horizon, max(LAGS, *(r.steps for r in recipes)), any(r.tamed for r in recipes))


@dataclass(frozen=True)
class Track:
    horizon: int
    training: Training
    ledger: Ledger

    @classmethod
    def start(cls, members: tuple[Member, ...], view: View, count: int) -> Self:
        """A track that has learned from the first `count` results, and has predicted nothing."""
        training = Training.learn(members, view, count, np.full(len(members), 1 / len(members)))
        return cls(view.horizon, training, Ledger.empty(len(members), len(view.task.inputs)))

    def view(self, history: History, task: Task) -> View:
        return view_for(self.training.members, history, task, self.horizon)

    def refitted(self, view: View, count: int, *, tune: bool) -> Self:
        members, cutoff = self.training.members, view.result_times[count - 1 : count]
        weights = self.ledger.lookup(cutoff, self.ledger.weights, 1 / len(members))[0]
        return replace(
            self, training=Training.learn(members, view, count, weights, None if tune else self.training)
        )

    def advanced(self, view: View, times: Ints, advance: Advance) -> Self:
        """This track after predicting `times`, which follow all that it has predicted."""
        track, known, done = self, view.known(times), 0
        if self.training.outdated(view):
            track = self.refitted(view, view.count(self.training.cutoff), tune=False)
        while done < len(times):
            due = track.training.next_refit(view)
            if known[done] >= due:
                track = track.refitted(view, due, tune=track.training.needs_tuning(view, due))
                continue
            end = min(int(np.searchsorted(known, due)), done + _BATCH)
            rows = view.rows(times[done:end])
            entries = track.ledger.issue(
                view, track.training, rows, track._members(view, rows, known[done:end])
            )
            track = replace(track, ledger=Ledger.stack([track.ledger, entries]))
            advance(end - done)
            done = end
        return track

    def rewound(self, view: View, time: int) -> Self:
        """This track before it predicted `time`, knowing no result that was still unknown then."""
        track = replace(self, ledger=self.ledger[: np.searchsorted(self.ledger.times, time)])
        count = view.count(time - view.lag)
        return track.refitted(view, count, tune=False) if count < view.count(self.training.cutoff) else track

    def trimmed(self, view: View) -> Self:
        """This track with the ledger of only its latest known results."""
        oldest = view.result_times[max(int(view.known(self.ledger.times[-1:])[0]) - _KEPT, 0)]
        return replace(self, ledger=self.ledger[np.searchsorted(self.ledger.times, oldest) :])

    def oldest_needed(self, view: View) -> int:
        """The time of the oldest result that a later refit can learn from."""
        return int(view.result_times[max(view.count(self.training.cutoff) - window(view.task), 0)])

    def _members(self, view: View, rows: Rows, known: Ints) -> Floats:
        members, base = self.training.members, view.count(self.training.cutoff)
        starts = base + (known - base) // _STRIDE * _STRIDE
        memory = max(member.memory for member in members)
        first = max(int(starts[0]) - memory, 0)
        recent = view.results(first, int(known[-1]) if memory else first)

        def predict(start: int) -> Floats:
            part = starts == start
            seen = known[part] - first
            return member_predictions(members, rows[part], recent[: seen[-1]], start - first, seen)

        predictions = np.vstack(spread(predict, np.unique(starts)))
        for member, column in zip(members, predictions.T, strict=True):
            if not np.isfinite(column).all():
                raise ClearwellError(f'The model "{member.name}" gave no number. Try another --model.')
        return predictions
