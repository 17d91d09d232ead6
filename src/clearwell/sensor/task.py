"""What a sensor predicts, from what, and when each value becomes known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import join_items, say
from clearwell.messages import list_names
from clearwell.records import Formula, Pace
from clearwell.records.column_names import shorten_name
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import DAY, FOREVER, NEVER, format_duration

DEFAULT_FALSE_ALARMS = 2.0

_WANDER = 8  # a sample may be taken early or late by one such part of its spacing


@dataclass(frozen=True)
class Signal:
    """One column as a sensor uses it."""

    name: str
    unit: str
    delay: int  # a value sampled at t is known from t + delay
    spacing: int  # the usual time between its values, after binning
    daily: bool  # each value stood for a calendar day in training
    ahead: bool = False  # it is known up to the predicted time, as a plan or a weather forecast is

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def label(self) -> str:
        """The name without its unit, for a sentence."""
        return shorten_name(self.name)

    @property
    def sampled(self) -> bool:
        """Whether its readings are single samples, as a laboratory's are, rather than a running signal."""
        return self.daily or self.spacing > DAY

    def known_until(self, steps: Ints) -> Ints:
        """The latest sampling time whose value is known at each of `steps`."""
        return steps - self.delay

    def first_known(self, times: Ints) -> Ints:
        """When the value sampled at each of `times` becomes known."""
        return times + self.delay


@dataclass(frozen=True)
class Calculation:
    """A formula that names its parts exactly as their signals are named."""

    formula: Formula
    paces: tuple[Pace, ...]  # of its parts in training, which a few new rows could not show


@dataclass(frozen=True)
class Task:
    """In a table without times the row number plays the time, and a result is known from the next row."""

    target: Signal
    inputs: tuple[Signal, ...]
    horizons: tuple[int, ...]  # (0,) for a soft sensor
    grid: TimeGrid
    timed: bool
    limit: float | None = None
    floor: float | None = None
    calculations: tuple[Calculation, ...] = ()  # each after those of its parts
    parts: tuple[Signal, ...] = ()  # the measured columns that they read, of which some may be signals too
    false_alarms: float = DEFAULT_FALSE_ALARMS  # a month, that are borne for each of those two
    # Results that disagree with the inputs after this time are not taken as usual, however long they do so.
    watched_from: int = FOREVER
    mended_at: int = NEVER  # when a person last said that the analyser is mended, or the process changed
    changed_at: int = NEVER  # when they last said the second

    def __repr__(self) -> str:
        inputs = list_names([signal.name for signal in self.inputs]) or "no inputs"
        return f'<Task of "{self.target.name}" from {inputs}: {self.describe()}>'

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        return (self.target, *self.inputs)

    @cached_property
    def places(self) -> dict[Signal, int]:
        """Of each of `signals` among them."""
        return {signal: place for place, signal in enumerate(self.signals)}

    @cached_property
    def sources(self) -> tuple[Signal, ...]:
        """What the sensor is given: its measured signals, and the parts of its calculated ones."""
        measured = [signal for signal in self.signals if not self.find_calculation(signal.name)]
        return (*measured, *(part for part in self.parts if part not in measured))

    def find_calculation(self, name: str) -> Calculation | None:
        return next((each for each in self.calculations if each.formula.name == name), None)

    def trace_parts(self, name: str) -> dict[str, int]:
        """The measured parts of a calculated signal, each with how far back it is read. Another has none."""
        reaches = {name: 0} if self.find_calculation(name) else {}
        for formula in (each.formula for each in reversed(self.calculations)):
            if formula.name in reaches:
                own = reaches.pop(formula.name)
                reaches |= {p: max(reaches.get(p, 0), own + formula.reach(p)) for p in formula.parts}
        return reaches

    @property
    def forecasts(self) -> bool:
        return self.horizons != (0,)

    @property
    def continuous(self) -> bool:
        """Whether results come all day, as an analyser's do."""
        return self.timed and self.target.spacing <= DAY // 4

    @property
    def composite(self) -> bool:
        """Whether a result is the mean of 24 hours that are not a calendar day."""
        return self.grid.daily and self.grid.lead != DAY

    def lag(self, horizon: int) -> int:
        """How much older than the predicted time the newest usable result is."""
        return horizon + self.target.delay

    def count_overdue(self, ages: Ints) -> Ints:
        """The values that each input has missed at `ages` (rows, inputs); -1 before its first."""
        spacings = np.array([signal.spacing for signal in self.inputs], np.int64)
        slack = spacings // _WANDER if self.grid.every == 1 else 0
        return np.where(ages < 0, -1, (ages + slack) // spacings)

    def describe(self) -> str:
        """The kind of sensor, in a few words."""
        horizons, delay = join_items(map(format_duration, self.horizons)), format_duration(self.target.delay)
        if self.forecasts and self.target.delay:
            return say(
                "forecast, {horizons} ahead, results known after {delay}", horizons=horizons, delay=delay
            )
        if self.forecasts:
            return say("forecast, {horizons} ahead", horizons=horizons)
        if self.timed:
            return say("soft sensor, results known after {delay}", delay=delay)
        return say("model of a table without times")
