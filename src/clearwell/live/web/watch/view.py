"""The stretch of time, the horizon and the inputs that a sensor's page shows. The address holds them all."""

from dataclasses import dataclass, replace
from typing import Annotated, Self
from urllib.parse import urlencode

import numpy as np
from fastapi import Depends, Query

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.times import EARLIEST, LATEST, parse_range
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.web.context import ThisRunner
from clearwell.live.web.series import MAX_CHART_ROWS
from clearwell.live.web.watch.latest import LatestResult
from clearwell.timeutils import DAY, HOUR, MINUTE, NEVER

PERIODS = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY, "quarter": 91 * DAY, "year": 365 * DAY}

_MIN_RESULTS_SHOWN = 60  # that the default period has room for
_DEFAULT_INPUTS = 3  # those with the most influence
_SHORTEST = HOUR


@dataclass(frozen=True)
class View:
    first: int
    last: int
    period: str  # its name, while the view follows the newest prediction; else empty
    horizon: int
    inputs: tuple[str, ...]

    @property
    def since(self) -> str:
        return str(np.datetime64(self.first, "us").astype("datetime64[s]"))

    @property
    def until(self) -> str:
        return str(np.datetime64(self.last, "us").astype("datetime64[s]"))

    @property
    def span(self) -> str:
        """The query of an export."""
        return urlencode({"since": self.since, "until": self.until})

    @property
    def query(self) -> str:
        rest = urlencode({"horizon": self.horizon, "input": self.inputs or ""}, doseq=True)
        return f"period={self.period}&{rest}" if self.period else f"{self.span}&{rest}"

    def with_period(self, name: str) -> Self:
        return replace(self, period=name)

    def with_horizon(self, horizon: int) -> Self:
        return replace(self, horizon=horizon)

    def move(self, share: float) -> Self:
        """Later by this share of its length."""
        shift = int(share * (self.last - self.first))
        return self._between(self.first + shift, self.last + shift)

    def zoom(self, factor: float) -> Self:
        """About its middle, to this many times its length."""
        middle, half = (
            (self.first + self.last) // 2,
            int(max(factor * (self.last - self.first), _SHORTEST) / 2),
        )
        return self._between(middle - half, middle + half)

    def _between(self, first: int, last: int) -> Self:
        first, last = (min(max(time - time % MINUTE, EARLIEST), LATEST) for time in (first, last))
        return replace(self, first=first, last=last, period="")


def _read_view(
    runner: ThisRunner,
    period: str = "",
    since: str = "",
    until: str = "",
    horizon: int = 0,
    inputs: Annotated[list[str] | None, Query(alias="input")] = None,
) -> View:
    task = runner.sensor.task
    horizon = horizon if horizon in task.horizons else task.horizons[0]
    period = period if period in PERIODS else _choose_period(runner)
    first, last = parse_range(since, until, runner.sensor.conventions.timezone)
    if not until:
        last = max(_find_newest_time(runner, horizon), first)
    if not since:
        start = last + 1 - PERIODS[period]
        first = max(start - start % MINUTE, EARLIEST)
    if last < first:
        raise ClearwellError(say("The period ends before it begins."))
    wanted = _choose_inputs(runner) if inputs is None else inputs
    shown = [signal.name for signal in task.inputs if signal.name in wanted]
    return View(first, last, "" if since or until else period, horizon, tuple(shown[: MAX_CHART_ROWS - 1]))


ThisView = Annotated[View, Depends(_read_view)]


def _choose_period(runner: SensorRunner) -> str:
    wanted = _MIN_RESULTS_SHOWN * runner.sensor.task.target.spacing
    return next((name for name, length in PERIODS.items() if length >= wanted), "year")


def _choose_inputs(runner: SensorRunner) -> list[str]:
    signals, influence = runner.sensor.task.inputs, runner.sensor.validations[0].influence
    return [signals[place].name for place in np.argsort(-influence, kind="stable")[:_DEFAULT_INPUTS]]


def _find_newest_time(runner: SensorRunner, horizon: int) -> int:
    """Where a period ends. A daily sensor's last day is whole."""
    result = LatestResult.of(runner)
    times = [
        runner.queries.last_step() + horizon,
        runner.last_good() or NEVER,
        result.time if result else NEVER,
    ]
    newest = max(*times, runner.sensor.provenance.last)
    return newest - newest % DAY + DAY - 1 if runner.sensor.task.grid.daily else newest
