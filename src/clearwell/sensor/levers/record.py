"""A lever, the target and the other inputs on even steps, up to the present."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.messages import list_names
from clearwell.records import Fault, find_name
from clearwell.sensor.data.history import Series
from clearwell.sensor.levers.regression import fill_forward
from clearwell.sensor.levers.roles import is_incoming, is_lever, is_resting
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, WEEK, format_duration

_MAX_STEPS = 20_000
_MAX_INPUTS = 6  # of each kind: those that go most closely with the target
_RESULTS_PER_INPUT = 40
_MAX_SLIPS = 4  # more lone readings far from the rest are pulses, given on purpose
_SATURDAY = 2  # counted from Thursday 1 January 1970


@dataclass(frozen=True)
class StepRecord:
    """Each array has a value for each of `times`."""

    target: Signal
    bounds: tuple[float, ...]  # its limit and floor
    step: int
    times: Ints
    results: Floats  # NaN where there is none
    independent: dict[str, Floats]  # the inputs that no lever can cause, with gaps filled
    probes: dict[str, Floats]  # those that one may

    @staticmethod
    def without_lever(engine: Engine) -> "StepRecord":
        """On the steps of the results, and without probes."""
        return _gather(Steps.of(engine, engine.task.target.spacing), engine, None)

    @property
    def steps_per_day(self) -> int:
        return max(DAY // self.step, 1)

    def spell_steps(self, count: int) -> str:
        return format_duration(count * self.step)

    @cached_property
    def calendar(self) -> Floats:
        """Columns for the rhythms of the week and the day, and a constant."""
        periods = [period for period in (WEEK, DAY, DAY // 2, DAY // 3) if period > 2 * self.step]
        angles = 2 * np.pi * (self.times[:, None] % periods) / periods
        weekend = (self.times // DAY - _SATURDAY) % 7 < 2
        return np.column_stack([np.sin(angles), np.cos(angles), weekend, np.ones(len(self.times))])


@dataclass(frozen=True)
class LeverRecord(StepRecord):
    lever: Signal
    readings: Floats  # of the lever; NaN where there is none

    @classmethod
    def of(cls, engine: Engine, name: str) -> Self:
        lever = _find_lever(engine, name)
        steps = Steps.of(engine, min(lever.spacing, engine.task.target.spacing))
        readings = steps.place_settings(engine.series(lever))
        if np.isnan(readings).all():
            raise ClearwellError(say('This sensor holds no usable reading of "{lever}".', lever=lever.name))
        return cls(**vars(_gather(steps, engine, lever)), lever=lever, readings=readings)

    def until(self, step: int) -> Self:
        """As it stood before that step."""
        arrays = {name: getattr(self, name)[:step] for name in ("times", "results", "readings")}
        independent, probes = (
            {n: x[:step] for n, x in kind.items()} for kind in (self.independent, self.probes)
        )
        return replace(self, independent=independent, probes=probes, **arrays)

    @cached_property
    def levels(self) -> Floats:
        """The lever at every step. It stays where it was last read."""
        return fill_forward(self.readings)

    @property
    def present(self) -> float:
        return float(self.levels[-1])

    @property
    def range(self) -> tuple[float, float]:
        return float(self.levels.min()), float(self.levels.max())

    @property
    def typical(self) -> float:
        """The lever's usual size."""
        return float(np.abs(self.levels).mean())


@dataclass(frozen=True)
class Steps:
    """Even steps up to the present."""

    times: Ints
    length: int
    slack: int  # grab samples are taken a little early or late

    @classmethod
    def of(cls, engine: Engine, spacing: int) -> Self:
        every, first = engine.task.grid.every, int(engine.history[0].bins.times[0])
        length = max(every, spacing)
        count = min((engine.last_issued - first) // length + 1, _MAX_STEPS)
        times = engine.last_issued - length * np.arange(count)[::-1]
        return cls(times, length, length // 2 if every == 1 else 0)

    def place(self, times: Ints, values: Floats) -> Floats:
        """The mean in each step; NaN where there is none."""
        count, places = len(self.times), -((self.times[0] + self.slack - times) // self.length)
        inside = (places >= 0) & (places < count)
        counts = np.bincount(places[inside], minlength=count)
        return np.bincount(places[inside], values[inside], count) / np.where(counts, counts, np.nan)

    def place_settings(self, series: Series) -> Floats:
        return _drop_slips(self.place(*_find_settings(series)))


def _gather(steps: Steps, engine: Engine, lever: Signal | None) -> StepRecord:
    # A move may well bring a surprising result, so that only the wildest are left out, and none is cut.
    task, (kept, _) = engine.task, engine.history[0].screened
    results = steps.place(kept, engine.history[0].usable_at(kept))
    independent: dict[str, Floats] = {}
    probes: dict[str, Floats] = {}  # one of unknown kind is a probe, which costs only precision
    for signal, series in zip(task.inputs, engine.history[1:], strict=True):
        name, is_outside = signal.name, signal.ahead or is_incoming(signal.name)
        if not (lever or is_outside or is_lever(name)) or _restates(task, signal, lever):
            continue
        values = fill_forward(
            steps.place_settings(series) if is_lever(name) else steps.place(*series.screened)
        )
        if is_outside or (is_lever(name) and is_resting(values)):
            independent[name] = values
        elif lever:
            probes[name] = values
    bounds = tuple(bound for bound in (task.limit, task.floor) if bound is not None)
    independent, probes = _keep_closest(independent, results), _keep_closest(probes, results)
    return StepRecord(task.target, bounds, steps.length, steps.times, results, independent, probes)


def _restates(task: Task, signal: Signal, lever: Signal | None) -> bool:
    """Whether `signal` is the lever, perhaps in other terms, or is calculated from it or from the target."""
    parts = {signal.name, *task.trace_parts(signal.name)}
    settings = [lever.name, *filter(is_lever, task.trace_parts(lever.name))] if lever else []
    return not parts.isdisjoint([task.target.name, *settings])


def _find_lever(engine: Engine, name: str) -> Signal:
    task = engine.task
    if not task.timed:
        raise ClearwellError(
            say(
                "This sensor was built from a table without times, which cannot show what followed a move. "
                "Fit it on dated records."
            )
        )
    names = [signal.name for signal in task.inputs]
    if found := find_name(name, names):
        return task.inputs[names.index(found)]
    raise ClearwellError(
        say(
            '"{name}" is not an input of this sensor, which has {inputs}. '
            "Fit it again with that column among {--inputs}. One that has never moved needs a trial first.",
            name=name[:80],
            inputs=list_names(names, most=20) or say("no inputs"),
        )
    )


def _find_settings(series: Series) -> tuple[Ints, Floats]:
    """A lever may rest for weeks or be turned off, so only what is impossible is left out."""
    bins = series.bins
    values = np.where(np.isnan(bins.usable) & (bins.faults != Fault.IMPOSSIBLE), bins.measured, bins.usable)
    return bins.times[~np.isnan(values)], values[~np.isnan(values)]


def _drop_slips(readings: Floats) -> Floats:
    """Without a few lone readings far from all others, which would pass for the largest moves."""
    values = readings[~np.isnan(readings)]
    if len(values) < 3:
        return readings
    held = np.median([values[:-2], values[1:-1], values[2:]], axis=0)
    far = (readings > held.max() + np.ptp(held)) | (readings < held.min() - np.ptp(held))
    far[np.flatnonzero(~np.isnan(readings))[-1]] = False  # the present setting has had no time to be held
    return np.where(far, np.nan, readings) if far.sum() <= _MAX_SLIPS else readings


def _keep_closest(inputs: dict[str, Floats], results: Floats) -> dict[str, Floats]:
    """Those that go most closely with the results, as far as so many results can bear. The closest first."""
    known = ~np.isnan(results)
    if not (inputs and known.any()):
        return {}
    names, table = list(inputs), np.array(list(inputs.values()))[:, known]
    varied = np.flatnonzero(np.ptp(table, axis=1) > 0)
    closeness = np.abs(table[varied] @ (results[known] - results[known].mean())) / table[varied].std(axis=1)
    most = min(max(int(known.sum()) // _RESULTS_PER_INPUT, 1), _MAX_INPUTS)
    return {names[i]: inputs[names[i]] for i in varied[np.argsort(-closeness, kind="stable")[:most]]}
