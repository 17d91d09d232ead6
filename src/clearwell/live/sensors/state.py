"""What news from the record does to a sensor. It touches no disk, and is given the time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.surprises import UNCONFIRMED
from clearwell.live.sensors.following import News
from clearwell.sensor import Sensor
from clearwell.sensor.data.arrays import unite
from clearwell.sensor.data.history import Readings
from clearwell.sensor.evaluation.backtest import last_values
from clearwell.sensor.online.advance import advance, drop_date_outliers, withdraw_steps
from clearwell.sensor.online.batch import Batch, makes_steps
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import list_predictions
from clearwell.sensor.online.readiness import awaited_signals, driving_signals
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, FOREVER, NEVER, WEEK

_RECENT = WEEK  # a step this close to the present is believed, however long the gap before it


@dataclass(frozen=True)
class StepOutput:
    """What news leaves to be stored."""

    issued: list[Mapping[str, Any]]  # for each horizon, the columns of its new and revised predictions
    result_times: Ints
    results: Floats  # NaN where one is withdrawn
    dropped: Ints  # steps that were issued, and whose readings have all been withdrawn
    problem: str = ""  # why the issued rows hold no prediction


@dataclass(frozen=True)
class RunnerState:
    """A sensor that has followed the record up to the version `cursor`."""

    sensor: Sensor
    model: int  # its number among the sensor's models
    links: Mapping[str, int]  # the tag that each signal has been reading
    cursor: int = 0
    open: tuple[int, ...] = ()  # steps that were sent, if only as blanks, and are not yet issued
    begun: int = NEVER  # the latest step for which a signal that moves time on was sent
    reached: Mapping[str, int] = field(default_factory=dict)  # the latest for which each signal was

    @classmethod
    def begin(cls, sensor: Sensor, model: int, links: Mapping[str, int], now: int) -> Self:
        """A model that is put live. The steps of its file that still await their results are open."""
        if sensor.provenance.last > now + DAY:  # the clock may be what is wrong. The service reports it.
            return cls(sensor, model, links)
        engine = _forget_after(sensor.engine, now + DAY)
        sensor = replace(sensor, engine=engine, reported=min(sensor.reported, now))
        results = engine.history[0].bins.times
        settled = int(results[results <= engine.last_issued].max(initial=sensor.provenance.last))
        steps = replace(engine, last_issued=settled).waiting_steps()
        steps = drop_date_outliers(np.append(settled, steps[steps <= sensor.reported]), sensor.task)[1:]
        if not len(steps):
            return cls(sensor, model, links)
        last = int(steps[-1])
        task = sensor.task
        reached = {
            name: last for each in awaited_signals(task) for name in (each.name, *task.trace_parts(each.name))
        }
        return cls(sensor, model, links, 0, tuple(steps.tolist()), last, reached)

    @cached_property
    def surprising_steps(self) -> Ints:
        """Those whose result nothing has confirmed. They are kept, so that no page wakes a resting sensor."""
        bins = self.sensor.engine.history[0].bins
        return bins.times[bins.surprises >= UNCONFIRMED]

    def apply(
        self,
        news: News,
        task: Task,
        now: int,
        closes: int = NEVER,
        on_refit: Callable[[], object] | None = None,
    ) -> tuple[Self, StepOutput]:
        """`task` is the sensor's, with what people have set since. Steps up to `closes` wait no longer.

        `on_refit` is called first if a refit falls due.
        """
        sensor = self.sensor
        is_waiting = self.open or closes > sensor.engine.last_issued
        if task == sensor.task and not (news.readings or news.emptied or is_waiting):
            return self, StepOutput([], np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))
        before, withdrawn = replace(sensor.engine, task=task), news.emptied
        sent = _find_steps(before, news.readings)
        still_open = set(self.open) - _unite(withdrawn)
        observed = {s: steps for s, steps in sent.items() if not s.ahead and makes_steps(s, task)}
        steps = _sort(still_open | _unite(observed))
        reached = {n: step for n, step in self.reached.items() if all(n != s.name for s in withdrawn)}
        reached |= {s.name: max(int(each[-1]), reached.get(s.name, NEVER)) for s, each in sent.items()}
        for signal in task.signals:  # a calculated one has come as far as all its parts
            if parts := [reached.get(part, NEVER) for part in task.trace_parts(signal.name)]:
                reached[signal.name] = min(parts)
        begun = max([self.begun, *(reached.get(name, NEVER) for name in _name_drivers(task))])
        batch = Batch(
            news.readings,
            steps,
            closes=closes,
            reached=reached,
            believed=_find_believed(steps, begun, now),
            withdrawn=withdrawn,
            reissues=FOREVER if task == sensor.task else before.last_issued,
        )
        result = advance(before, batch, on_refit=on_refit)
        engine = result.engine

        shown = _sort({*result.issued.tolist(), *(step for step in still_open if step <= engine.last_issued)})
        shown = shown[shown > (before.last_issued if result.problem else sensor.provenance.last)]
        issued = _list_issued(engine, shown, sensor.provenance.last) if len(shown) else []
        state = replace(
            self,
            sensor=replace(sensor, engine=engine.trim(), reported=max(sensor.reported, engine.last_issued)),
            open=tuple(steps[steps > engine.last_issued].tolist()),
            begun=begun,
            reached=reached,
        )
        results = _find_changed_results(before, engine, withdrawn.get(task.target, steps[:0]))
        return state, StepOutput(issued, *results, result.dropped, result.problem)


def _name_drivers(task: Task) -> list[str]:
    """Of the readings whose arrival moves time on."""
    return [
        name for signal in driving_signals(task) for name in task.trace_parts(signal.name) or [signal.name]
    ]


def _find_changed_results(before: Engine, after: Engine, withdrawn: Ints) -> tuple[Ints, Floats]:
    """The steps whose result differs, and what it now is."""
    old, new = before.history[0], after.history[0]
    if new is old:
        return withdrawn[:0], np.empty(0)
    was, now = old.bins, new.bins
    both = slice(min(len(was), len(now)))
    same = (was.times[both] == now.times[both]) & (was.measured[both] == now.measured[both])
    rest = slice(int(np.append(same, False).argmin()), None)
    changed = now.times[rest][old.measured_at(now.times[rest]) != now.measured[rest]]
    gone = was.times[rest][np.isnan(new.measured_at(was.times[rest]))]
    times = unite(changed, gone, withdrawn)
    return times, new.measured_at(times)


def _find_steps(engine: Engine, readings: Readings) -> dict[Signal, Ints]:
    grid = engine.task.grid
    instants = engine.align_times(readings)
    return {signal: unite(grid.stamps(times)) for signal, times in instants.items() if len(times)}


def _unite(steps: Mapping[Signal, Ints]) -> set[int]:
    return {step for each in steps.values() for step in each.tolist()}


def _sort(steps: set[int]) -> Ints:
    return np.array(sorted(steps), np.int64)


def _find_believed(steps: Ints, begun: int, now: int) -> int:
    """The latest step whose date is beyond doubt: the clock bears it out, or a later step follows it."""
    if begun >= now - _RECENT:
        return begun
    return int(steps[steps < begun].max(initial=NEVER))


def _forget_after(engine: Engine, time: int) -> Engine:
    """Nothing can have been measured after `time`, so a row that says so has a mistyped date."""
    steps = {
        signal: series.bins.times[series.bins.times > time]
        for signal, series in zip(engine.task.signals, engine.history, strict=True)
        if not signal.ahead
    }
    engine = withdraw_steps(engine, steps)
    return engine.rewind(time + 1) if engine.earliest_revisable_step() <= time else engine


def _list_issued(engine: Engine, steps: Ints, trained_until: int) -> list[Mapping[str, Any]]:
    task, first = engine.task, engine.horizon_models[0]
    shared = {
        "step": steps,
        "last_value": last_values(first.view(engine.history, task), steps + first.horizon),
        "limit": [task.limit] * len(steps),
        "floor": [task.floor] * len(steps),
    }
    return [
        list_predictions(engine, model, steps, trained_until)
        | shared
        | {"horizon": [model.horizon] * len(steps)}
        for model in engine.horizon_models
    ]
