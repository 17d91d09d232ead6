"""The one engine behind the backtest, `predict`, `update` and `serve`. It runs on the data's times."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from threadpoolctl import ThreadpoolController

from clearwell import progress
from clearwell.arrays import Ints
from clearwell.records import Column
from clearwell.records.clock import DAY
from clearwell.sensor.columnar import Columnar
from clearwell.sensor.history import History, Series
from clearwell.sensor.task import Signal, Task
from clearwell.sensor.track import Track

NEVER = -(2**62)

Readings = Mapping[str, Column]  # by the name of the signal


@dataclass(frozen=True)
class Engine:
    """An immutable state. A step is a bin of the task's grid, named by its stamp."""

    task: Task
    history: History
    tracks: tuple[Track, ...] = ()
    clock: int = NEVER  # the last step issued

    @classmethod
    def empty(cls, task: Task) -> Self:
        return cls(task, tuple(Series.empty(signal) for signal in task.signals))

    def absorbed(self, readings: Readings) -> Self:
        """This engine with `readings` in its history. Nothing is issued yet."""
        history = tuple(
            series.absorb(self.placed(signal, readings[signal.name]), self.task)
            if signal.name in readings
            else series
            for signal, series in zip(self.task.signals, self.history, strict=True)
        )
        return replace(self, history=history)

    def waiting(self) -> Ints:
        """The steps that have readings and are not yet issued."""
        times = [series.bins.times for series in self.history]
        return np.unique(np.concatenate([t[np.searchsorted(t, self.clock, "right") :] for t in times]))

    def ready(self) -> int:
        """Steps up to this time need not wait: their inputs are complete, or a later one has begun."""
        pacers = self.pacers()
        latest = [int(series.tail.times[-1]) for _, series in pacers if len(series.tail.times)]
        begun = int(self.task.grid.stamps(np.array([max(latest, default=NEVER)]), dated=False)[0])
        fastest = min(signal.spacing for signal, _ in pacers)
        # A slower signal holds up only the step at which its next value is due.
        complete = min(self.covered(s, series.tail.times) + s.spacing - fastest for s, series in pacers)
        return max(begun - 1, complete - self.task.grid.lead)

    def issued(self, steps: Ints) -> Self:
        """This engine after predicting those of the sorted `steps` that are still to come."""
        steps = steps[steps > self.clock]
        if not len(steps):
            return self
        with one_blas_thread(), progress.stage("Predicting", len(steps) * len(self.tracks)) as advance:
            tracks = tuple(
                track.advanced(track.view(self.history, self.task), steps + track.horizon, advance)
                for track in self.tracks
            )
        return replace(self, tracks=tracks, clock=int(steps[-1]))

    def refit_due(self, steps: Ints) -> bool:
        """Whether issuing the sorted `steps` takes a refit, which can be slow."""
        views = ((track, track.view(self.history, self.task)) for track in self.tracks)
        return len(steps) > 0 and any(
            track.training.outdated(view)
            or view.known(steps + track.horizon)[-1] >= track.training.next_refit(view)
            for track, view in views
        )

    def trimmed(self) -> Self:
        """This engine without the past that no later prediction or refit can read."""
        views = [track.view(self.history, self.task) for track in self.tracks]
        oldest = min(track.oldest_needed(view) for track, view in zip(self.tracks, views, strict=True))
        longest = max(views, key=lambda view: view.lag)
        results = longest.result_times
        newest_then = int(results[max(longest.count(oldest - longest.lag) - 1, 0)])
        history = tuple(
            series.since(newest_then - longest.horizon - signal.delay, longest.reach(signal))
            for signal, series in zip(self.task.signals, self.history, strict=True)
        )
        tracks = tuple(track.trimmed(view) for track, view in zip(self.tracks, views, strict=True))
        return replace(self, history=history, tracks=tracks)

    def placed(self, signal: Signal, column: Column) -> Column:
        """`column` with each date moved to an instant in the bin that holds its day's value.

        On a grid of days that is just after the day's start. On any other it is the day's end.
        """
        times, grid = column.times, self.task.grid
        stored = self.history[self.task.signals.index(signal)].tail.times[-1:]
        # A fast signal that comes as dates holds daily summaries; a lone midnight reading may continue it.
        summaries = (
            grid.dated
            and column.dated
            and (len(times) > 1 or (stored % DAY == 1).any() or np.ptp(np.append(stored, times)) >= DAY - 1)
        )
        if not (self.task.timed and (signal.dated or summaries)):
            return column
        moved = replace(column, times=np.where(times % DAY, times, times + (1 if grid.dated else DAY)))
        return moved.select(Columnar.latest_rows(moved.times))

    def covered(self, signal: Signal, instants: Ints) -> int:
        """The instant up to which `instants` leave nothing to come. A day's only value covers the day."""
        if not len(instants):
            return NEVER
        grid, last = self.task.grid, int(instants[-1])
        days = grid.stamps(instants[-3:], dated=False)
        daily = grid.dated and (signal.dated or last % DAY == 1) and np.diff(days).all()
        return int(days[-1]) + DAY if daily else last

    def pacers(self) -> list[tuple[Signal, Series]]:
        """The signals whose arrival moves time on: not late results, nor daily values beside faster ones."""
        pairs = list(zip(self.task.signals, self.history, strict=True))
        prompt = [pair for pair in pairs if not pair[0].delay] or pairs
        return [pair for pair in prompt if not pair[0].dated] or prompt


def one_blas_thread() -> AbstractContextManager[object]:
    """Threads change the order of BLAS's sums, and with it the last digits of a sensor."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
