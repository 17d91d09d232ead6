"""The simulated plant, played into the service faster than life."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clearwell import simulate
from clearwell.errors import ClearwellError
from clearwell.language import say, say_as, speaking, translate
from clearwell.live.doses.next_dose import find_next_dose
from clearwell.live.permit.store import PermitStore
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.service import Service
from clearwell.live.storage.dose_plans import DosePlan, DosePlanStore
from clearwell.permits import Permit, read_permit
from clearwell.permits.starting_points import STARTING_POINTS
from clearwell.sensor import Sensor, fit
from clearwell.simulate import ContactTank
from clearwell.timeutils import DAY, parse_time, zone

PACE = 0.5  # seconds for each simulated hour
BANNER = say("A simulated plant, playing two hours a second. Nothing here was measured, and nothing is kept.")

_YEAR = 365  # days: the sensors learn from one, and the next is played
_HEAD_START = 45  # days that are played at once, so that there is a trend to see
_OUTFALL_TRAINING = 40  # days
_TANK_TRAINING, _TANK_SHOWN = 90, 14  # days: its past, and the end of that which is played
_OWN_NITROGEN_LIMIT = 14  # mg/L, of a plant that has no permit
_WHOLE_PLANT = ""  # in place of a sensor's name

_PERMITS = {"zh": "china-1a"}  # by language: the starting point that its readers' plants are held to
_COLUMNS = {  # by the starting points' measurements
    "COD": say_as("outfall", "COD (mg/L)"),
    "BOD5": say_as("outfall", "BOD5 (mg/L)"),
    "SS": say_as("outfall", "SS (mg/L)"),
    "TN": say_as("basin", "Effluent TN (mg/L)"),
    "TP": say_as("outfall", "TP (mg/L)"),
    "NH3-N": say_as("outfall", "Ammonia (mg/L)"),
    "pH": say_as("outfall", "pH"),
    "Water temperature": say_as("basin", "Temperature (°C)"),
}

log = logging.getLogger(__name__)


class _Arrival(NamedTuple):
    time: datetime
    sensor: str
    reading: dict[str, Any]


def fit_laboratory(language: str = "en") -> Sensor:
    """The BOD5 sensor that `clearwell demo` builds from its files."""
    with speaking(language):
        sheet = simulate.laboratory(days=_YEAR)
        target, *inputs = map(translate, (simulate.TARGET, *simulate.INPUTS))
    return fit(sheet, target, inputs=inputs, delay=simulate.DELAY)


class DemoPlayer:
    """`laboratory` is the demo's BOD5 sensor, named in the `language`. Three more are built to run beside it.

    One forecasts the outfall's COD. Another gives a basin's nitrogen, and has levers to ask "what if" of.
    The third advises a contact tank's chlorine.
    """

    def __init__(self, laboratory: Sensor, language: str = "en") -> None:
        self._zone = zone(laboratory.conventions.timezone)
        self._sensors: dict[str, Sensor] = {}
        self._arrivals: list[_Arrival] = []
        with speaking(language):
            self._columns = {measurement: translate(name) for measurement, name in _COLUMNS.items()}
            self._permit = self._make_permit(_PERMITS[language]) if language in _PERMITS else None
            self._add_sheet(say("simulated-bod5"), laboratory, simulate.laboratory(days=2 * _YEAR))
            self._add_basin()
            self._add_outfall()
            self._arrivals.sort(key=lambda arrival: arrival.time)
            self._now = self._arrivals[0].time + timedelta(days=_HEAD_START)
            self._tank = _DosedTank(self._now)

    def clock(self) -> float:
        return self._now.replace(tzinfo=self._zone).timestamp()

    @contextmanager
    def playing_into(self, service: Service) -> Iterator[None]:
        for name, sensor in self._sensors.items():
            service.install(name, sensor)
        self._tank.install(service)
        self._send_due(service)
        if self._permit:
            PermitStore(service.database).save_from_file(self._permit, self.clock())
        over = threading.Event()

        def play() -> None:
            while self._arrivals and not over.wait(PACE):
                self._now += timedelta(hours=1)
                self._send_due(service)

        thread = threading.Thread(target=play, name="simulated plant", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _make_permit(self, starting_point: str) -> Permit:
        point = STARTING_POINTS[starting_point]
        name = translate(say("Simulated plant, under {source}", source=point.source))
        return read_permit({"name": name, "limit": point.adapt(self._columns)})

    def _find_limit(self, column: str) -> float | None:
        limits = self._permit.limits if self._permit else []
        return next((limit.at_most for limit in limits if limit.column == column), None)

    def _add_basin(self) -> None:
        ammonia = translate(say_as("basin", "Effluent ammonia (mg/L)"))
        basin, target = simulate.basin(days=2 * _YEAR).drop(ammonia), self._columns["TN"]
        limit = self._find_limit(target) or _OWN_NITROGEN_LIMIT
        sensor = fit(basin[:_YEAR], target, limit=limit, model="linear")
        self._add_sheet(say("simulated-basin-tn"), sensor, basin)

    def _add_outfall(self) -> None:
        name, target = translate(say("simulated-outfall-cod")), self._columns["COD"]
        outfall = simulate.outfall(hours=48 * _YEAR)
        known = outfall[24 * (_YEAR - _OUTFALL_TRAINING) : 24 * _YEAR]
        limit = self._find_limit(target) or round(float(known[target].quantile(0.9) or 0))
        self._sensors[name] = fit(known, target, horizon="1h", limit=limit)
        self._arrivals += [
            _Arrival(hour, name, _make_reading(hour, values))
            for hour, values in _list_rows(outfall[24 * _YEAR :])
        ]
        if self._permit:
            composites, delays = simulate.composites(days=2 * _YEAR), {self._columns["BOD5"]: 5 * DAY}
            self._arrivals += _list_daily_arrivals(composites[_YEAR:], _WHOLE_PLANT, delays)

    def _add_sheet(self, name: str, sensor: Sensor, sheet: pl.DataFrame) -> None:
        name, target = translate(name), sensor.task.target
        self._sensors[name] = sensor
        self._arrivals += _list_daily_arrivals(sheet[_YEAR:], name, {target.name: target.delay})

    def _send_due(self, service: Service) -> None:
        due = [arrival for arrival in self._arrivals if arrival.time <= self._now]
        del self._arrivals[: len(due)]
        for name in (*service.runners, _WHOLE_PLANT):
            try:
                if name == self._tank.name:
                    self._tank.send_due(service, self._now)
                elif readings := [arrival.reading for arrival in due if arrival.sensor == name]:
                    Intake(service, name).accept(readings)
            except ClearwellError as error:  # the visitor may have replaced the sensor
                log.warning("%s: %s", name, error)


class _DosedTank:
    """Operators have run it by their own rule. From `start` on, they follow the advice at each shift."""

    def __init__(self, start: datetime) -> None:
        self.name = translate(say("simulated-chlorine"))
        self._dose, self._residual = translate(ContactTank.DOSE), translate(ContactTank.RESIDUAL)
        self._tank, self._start = ContactTank(hours=48 * _YEAR), start
        self._times = self._tank.water.to_series()
        self._hour = int((self._times <= start).sum())  # the next to be played
        past = self._tank.run(self._hour)
        self._doses = np.pad(past[self._dose], (0, len(self._times) - self._hour), mode="edge")
        self._unsent = [_make_reading(*row) for row in _list_rows(past[-24 * _TANK_SHOWN :])]
        known = past[-24 * _TANK_TRAINING : -24 * _TANK_SHOWN]
        self._sensor = fit(known, self._residual, delay="1h", floor=ContactTank.FLOOR, model="linear")

    def install(self, service: Service) -> None:
        service.install(self.name, self._sensor)
        since = parse_time(self._start.isoformat(), self._sensor.conventions.timezone)
        plan = DosePlan(self._dose, "hypochlorite", strength=150, price=1.2, followed_since=since)
        DosePlanStore(service.database).save(service.find_runner(self.name).queries.id, plan)

    def send_due(self, service: Service, now: datetime) -> None:
        readings, self._unsent = self._unsent, []
        while self._hour < len(self._times) and self._times[self._hour] <= now:
            hour, runner = self._hour, service.find_runner(self.name)
            if hour % ContactTank.SHIFT == 0 and (found := find_next_dose(service, runner)) and found.advice:
                self._doses[hour:] = round(found.advice.dose, 2)
            ((when, water),) = _list_rows(self._tank.water[hour])
            dosing = {self._dose: self._doses[hour], self._residual: self._tank.measure(hour, self._doses)}
            readings.append(_make_reading(when, water | dosing))
            self._hour += 1
        Intake(service, self.name).accept(readings)


def _list_daily_arrivals(sheet: pl.DataFrame, sensor: str, delays: Mapping[str, int]) -> Iterator[_Arrival]:
    """The day's analyses come at noon, but for those that have a delay."""
    for day, values in _list_rows(sheet):
        noon = datetime.combine(day, time(12))
        for name, delay in delays.items():
            if (result := values.pop(name)) is not None:
                yield _Arrival(
                    noon + timedelta(microseconds=delay), sensor, _make_reading(day, {name: result})
                )
        yield _Arrival(noon, sensor, _make_reading(day, values))


def _list_rows(table: pl.DataFrame) -> Iterator[tuple[datetime, dict[str, Any]]]:
    """Each row's time, from the first column, and its values."""
    for row in table.iter_rows(named=True):
        yield row.pop(table.columns[0]), row


def _make_reading(when: datetime, values: Mapping[str, Any]) -> dict[str, Any]:
    return {"time": when.isoformat(), "values": values}
