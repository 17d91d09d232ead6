"""Readings as they are sent, checked and made into columns."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.live.readings.names import match_signals
from clearwell.live.readings.rows import Row, list_rows, make_column
from clearwell.live.readings.times import describe_future, find_folds, latest_time, place_time
from clearwell.records import Column, Flag, convert_unit, is_analyser_state, parse_time, parse_value
from clearwell.records.column_names import split_unit
from clearwell.sensor import Sensor
from clearwell.sensor.data.arrays import latest_rows
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.online.readiness import awaited_signals
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY

MAX_BODY = 8_000_000  # bytes

_SHAPE = '{"time": "2025-03-04T08:30", "values": {"COD": 412}}'
_MAX_VALUE = 1e30
_MAX_REASONS = 10
_BLANK = math.nan, Flag.MEASURED


class RepeatedHourReading(NamedTuple):
    """A reading in the hour that comes twice when the clocks go back."""

    time: int
    fold: int | None  # 0 in the first pass and 1 in the second; None if that is not known
    value: float
    flag: Flag


@dataclass(frozen=True)
class CheckedReadings:
    """By the name of the signal."""

    columns: dict[str, Column]
    repeated_hour: dict[str, list[RepeatedHourReading]] = field(default_factory=dict)  # blank in `columns`
    ignored: list[str] = field(default_factory=list)  # names that the sensor does not use
    faults: list[str] = field(default_factory=list)  # why values were left out

    @classmethod
    def of_rows(cls, rows: dict[str, list[Row]], sensor: Sensor) -> Self:
        """Rows that are already in their stored form, for those of the signals that `sensor` has."""
        names = [signal.name for signal in sensor.task.signals]
        return cls({name: make_column(name, rows[name]) for name in names if rows.get(name)})

    def find_newest(self) -> dict[str, tuple[Row | None, int]]:
        """Each signal's newest reading that is not blank, and the time of its newest of all."""
        found = {}
        for name, column in self.columns.items():
            good = list_rows(column.select(np.flatnonzero(~are_blank(column))[-1:]))
            good += [(each.time, each.value, each.flag) for each in self.repeated_hour.get(name, ())]
            found[name] = max(reversed(good), key=lambda row: row[0], default=None), int(column.times[-1])
        return found

    def require_no_faults(self) -> None:
        if not self.faults:
            return
        shown = self.faults[:_MAX_REASONS]
        if len(self.faults) > _MAX_REASONS:
            shown.append(f"{len(self.faults) - _MAX_REASONS:,} more are at fault.")
        raise ClearwellError(" ".join([*shown, "Nothing was stored."]))


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ClearwellError(f"This is not JSON ({error}). A reading looks like {_SHAPE}.") from None


def check_readings(rows: object, sensor: Sensor, now: float, *, by_hand: bool = False) -> CheckedReadings:
    """One reading, or a list. Of two values at one time the last counts, unless that time comes twice.

    A value that is entered `by_hand` always replaces the one before it.
    """
    rows = [rows] if isinstance(rows, dict) else rows
    if not isinstance(rows, list):
        raise ClearwellError(f"Send a list of readings, each like {_SHAPE}.")
    faults = [
        f"Reading {n} must look like {_SHAPE}." for n, row in enumerate(rows, 1) if not _is_reading(row)
    ]
    CheckedReadings({}, faults=faults).require_no_faults()
    names = tuple(dict.fromkeys(name for row in rows for name in row["values"]))
    cells = _Cells(sensor, match_signals(names, sensor), now, by_hand=by_hand)
    for number, row in enumerate(rows, 1):
        for reason in dict.fromkeys(cells.add_row(row["time"], row["values"])):
            faults.append(f"Reading {number}: {reason}" if len(rows) > 1 else reason)
    columns = {
        name: make_column(name, [(time, *cell[time]) for time in sorted(cell)])
        for name, cell in cells.by_signal.items()
    }
    return CheckedReadings(columns, cells.repeated_hour, [n for n in names if n not in cells.signals], faults)


def check_column(column: Column, signal: Signal, sensor: Sensor, now: float) -> Column:
    """Values of `signal` that are entered by hand, as they are stored. Of two at one time the last counts."""
    timezone = sensor.conventions.timezone
    if not (np.abs(column.values) <= _MAX_VALUE).all():
        raise ClearwellError(f'"{signal.name}" is not a finite number of a sensible size.')
    future = column.times[column.times > latest_time(now, timezone)]
    if len(future) and not signal.ahead:
        raise ClearwellError(f"{describe_future(int(future[0]), now, timezone)} Nothing was stored.")
    times = column.times
    if sensor.task.composite and signal == sensor.task.target:
        times = times - times % DAY
    values = np.where(column.flags == Flag.NOT_DETECTED, np.nan, column.values)
    return replace(column, times=times, values=values).select(latest_rows(times))


class _Cells:
    """The values of one batch, gathered row by row."""

    def __init__(self, sensor: Sensor, signals: dict[str, Signal], now: float, *, by_hand: bool) -> None:
        self.signals = signals
        self.by_signal: defaultdict[str, dict[int, tuple[float, Flag]]] = defaultdict(dict)
        self.repeated_hour: dict[str, list[RepeatedHourReading]] = {}
        self._task, self._conventions = sensor.task, sensor.conventions
        self._now, self._by_hand = now, by_hand
        self._latest = latest_time(now, sensor.conventions.timezone)

    def add_row(self, text: str, values: dict[str, object]) -> list[str]:
        """Gives the reason for each value that is left out. A row without values is blank for all inputs."""
        timezone = self._conventions.timezone
        try:
            time = parse_time(text, timezone)
        except ClearwellError as error:
            return [str(error)]
        sent = [(self.signals[name], name, value) for name, value in values.items() if name in self.signals]
        if not values:
            sent = [(signal, signal.name, None) for signal in awaited_signals(self._task)]
        folds = None if self._by_hand else find_folds(time, text, timezone, self._now)
        planned = any(signal.ahead for signal, _, _ in sent)
        reasons = []
        for signal, name, value in sent:
            try:
                cell = _parse_cell(name, value, signal, self._conventions.decimal)
            except ClearwellError as error:
                reasons.append(str(error))
                continue
            if time <= self._latest or signal.ahead:
                self._add_cell(signal, place_time(time, text, signal, self._task), cell, folds)
            elif cell or not planned:
                reasons.append(describe_future(time, self._now, timezone))
        return reasons

    def _add_cell(
        self, signal: Signal, time: int, cell: tuple[float, Flag] | None, folds: tuple[int, ...] | None
    ) -> None:
        cells = self.by_signal[signal.name]
        cells.setdefault(time, _BLANK)
        if cell and folds and not signal.sampled:
            fold = folds[0] if len(folds) == 1 else None
            self.repeated_hour.setdefault(signal.name, []).append(RepeatedHourReading(time, fold, *cell))
        elif cell:
            cells[time] = cell


def _is_blank(text: str) -> bool:
    """Whether `text` says "not measured", as "" and "Bad" do. A program's NaN is more likely a fault."""
    number, flag = parse_value(text, ".")
    return math.isnan(number) and flag == Flag.MEASURED and not re.search("(?i)nan|inf", text)


def _is_reading(row: object) -> bool:
    return isinstance(row, dict) and isinstance(row.get("time"), str) and isinstance(row.get("values"), dict)


def _parse_cell(name: str, value: object, signal: Signal, decimal: str | None) -> tuple[float, Flag] | None:
    if value is None or (isinstance(value, str) and _is_blank(value)):
        return None
    unit = signal.unit if name == signal.name else split_unit(name)[1] or signal.unit
    number, flag = value, Flag.MEASURED
    if isinstance(value, str):
        if is_analyser_state(value, signal.name, signal.unit):
            return None
        # Whatever the plant's files do, a program's text writes a decimal point.
        number, flag = parse_value(value, decimal if "," in value and decimal == "," else None, unit)
    if not isinstance(number, int | float) or isinstance(number, bool):
        raise ClearwellError(f'"{name}" must be a number, null, or text such as "<0.05".')
    if not (abs(number) <= _MAX_VALUE or flag == Flag.NOT_DETECTED):
        raise ClearwellError(
            f'"{name}" is not a finite number of a sensible size. If it was not measured, leave it out.'
        )
    return convert_unit(float(number), unit, signal.unit), flag
