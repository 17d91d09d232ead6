"""The one engine behind the backtest, `predict`, `update` and `serve`. It runs on the data's times."""

from dataclasses import dataclass, field, replace
from typing import Self

from clearwell import progress
from clearwell.arrays import Ints
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.records import Column
from clearwell.sensor.data.arrays import unite
from clearwell.sensor.data.calculated import Parts, add_parts
from clearwell.sensor.data.dates import align_dates
from clearwell.sensor.data.history import History, Readings, Series
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.online.status import StatusFlag
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import NEVER

_PREDICTING = say("Predicting")


@dataclass(frozen=True)
class Engine:
    """An immutable state. A step is a bin of the task's grid, named by its stamp."""

    task: Task
    history: History
    horizon_models: tuple[HorizonModel, ...] = ()
    last_issued: int = NEVER
    parts: Parts = field(default_factory=Parts)

    def __repr__(self) -> str:
        return f"<Engine for {self.task!r}>"

    @classmethod
    def empty(cls, task: Task) -> Self:
        return cls(task, tuple(Series.empty(signal) for signal in task.signals), parts=Parts.empty(task))

    def series(self, signal: Signal) -> Series:
        """Of a signal or, more slowly, of a part that is no signal."""
        if (place := self.task.places.get(signal)) is not None:
            return self.history[place]
        readings = self._align({signal.name: self.parts.by_name()[signal.name].read_from(NEVER)})
        return Series.empty(signal).with_readings(readings[signal], signal, self.task)

    def with_readings(self, readings: Readings) -> Self:
        """This engine with `readings` of its `sources` in its history. Nothing is issued yet."""
        history = list(self.history)
        for signal, column in self._align(readings).items():
            if (place := self.task.places.get(signal)) is not None:
                history[place] = history[place].with_readings(column, signal, self.task)
        parts, whole = add_parts(self.task, self.parts, tuple(history), readings)
        return replace(self, history=whole, parts=parts)

    def align_times(self, readings: Readings) -> dict[Signal, Ints]:
        """The instants under which `readings` are stored."""
        return {signal: column.times for signal, column in self._align(readings).items()}

    def find_uncorrectable(self, readings: Readings) -> dict[Signal, Ints]:
        """The old steps of which `readings` give only a part, when the other parts are no longer kept."""
        found = {
            signal: self.series(signal).find_uncorrectable(column, signal, self.task)
            for signal, column in self._align(readings).items()
            if signal in self.task.places
        }
        return {signal: steps for signal, steps in found.items() if len(steps)}

    def waiting_steps(self) -> Ints:
        """The steps that have readings and are not yet issued. What is known ahead makes no step."""
        times = [self.series(signal).bins.times for signal in self.task.signals if not signal.ahead]
        later = [each[each.searchsorted(self.last_issued, "right") :] for each in times]
        return unite(*later)

    def predict_steps(self, steps: Ints) -> Self:
        """This engine after predicting those of the sorted `steps` that are still to come."""
        steps = steps[steps > self.last_issued]
        if not len(steps):
            return self
        total = len(steps) * len(self.horizon_models)
        with one_blas_thread(), progress.stage(_PREDICTING, total) as advance:
            models = tuple(
                model.predict_times(view, steps + model.horizon, advance) for model, view in self.views()
            )
        return replace(self, horizon_models=models, last_issued=int(steps[-1]))

    def is_disputed(self) -> bool:
        """Whether the newest prediction says that the results disagree with the inputs."""
        return bool(self.horizon_models[0].log.flags[-1] & StatusFlag.DISAGREES)

    def settle_disagreement(self, *, changed: bool) -> Self:
        """This engine after a person's word that the process has `changed`, or that the analyser is mended.

        Either way the check starts afresh. After a change, the disputed results are learned from.
        """
        changed_at = self.last_issued if changed else self.task.changed_at
        return replace(self, task=replace(self.task, mended_at=self.last_issued, changed_at=changed_at))

    def needs_refit(self, steps: Ints) -> bool:
        """Whether issuing the sorted `steps` takes a refit, which can be slow."""
        return len(steps) > 0 and any(
            model.needs_refit(view, steps[-1:] + model.horizon) for model, view in self.views()
        )

    def earliest_revisable_step(self) -> int:
        """Earlier steps came before the last tuning, or have left the log."""
        return max(model.earliest_revisable_time(view) - model.horizon for model, view in self.views())

    def rewind(self, step: int) -> Self:
        """This engine as it was before it issued `step`."""
        if step > self.last_issued:
            return self
        with one_blas_thread():
            models = tuple(model.rewind(view, step + model.horizon) for model, view in self.views())
        last_issued = int(models[0].log.times[-1]) - models[0].horizon
        return replace(self, horizon_models=models, last_issued=last_issued)

    def trim(self) -> Self:
        """This engine without the past that no later prediction or refit can read."""
        views = self.views()
        oldest = min(model.oldest_needed(view) for model, view in views)
        furthest = max((view for _, view in views), key=lambda view: view.lag)
        history = tuple(
            series.since(*furthest.reach(signal, oldest))
            for signal, series in zip(self.task.signals, self.history, strict=True)
        )
        return replace(self, history=history, horizon_models=tuple(model.trim(view) for model, view in views))

    def views(self) -> list[tuple[HorizonModel, AsOfView]]:
        """Each horizon's model, with the history as that model sees it."""
        return [(model, model.view(self.history, self.task)) for model in self.horizon_models]

    def _align(self, readings: Readings) -> dict[Signal, Column]:
        stored = {part: kept.readings for part, kept in zip(self.task.parts, self.parts.kept, strict=True)}
        stored |= {signal: series.raw for signal, series in zip(self.task.signals, self.history, strict=True)}
        return {
            signal: align_dates(readings[signal.name], signal, self.task, stored[signal].times)
            for signal in stored
            if signal.name in readings
        }
