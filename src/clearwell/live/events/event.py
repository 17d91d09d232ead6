"""What happens to a running sensor, in the form in which it is stored until the next checkpoint."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from clearwell.live.readings import make_column
from clearwell.records import Column, Flag
from clearwell.sensor.data.arrays import latest_rows
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.data.history import Readings
from clearwell.sensor.task import Task
from clearwell.timeutils import NEVER

_EARLIEST, _LATEST = np.array(["0001-01-01", "9999-12-31"], "datetime64[us]").view(np.int64).tolist()

StoredTime = Annotated[int, Field(ge=_EARLIEST, le=_LATEST)]
StoredTimeOrNever = StoredTime | Annotated[int, Field(ge=NEVER, le=NEVER)]
Bounds = tuple[float | None, float | None]  # a limit and a floor


class _StoredEvent(BaseModel, extra="forbid"):
    readings: dict[str, tuple[list[StoredTime], list[float], list[Flag]]]
    closes: StoredTimeOrNever = NEVER
    withdraws: bool = False
    arrived: StoredTimeOrNever = NEVER
    bounds: Bounds | None = None
    revises: bool = False  # schema 1 had no revisions


@dataclass(frozen=True)
class Event:
    """Readings that arrived together, the end of the wait for the steps up to `closes`, or new bounds."""

    readings: Readings = field(default_factory=dict)
    closes: int = NEVER
    withdraws: bool = False  # the readings are all that is left of their steps
    arrived: int = NEVER  # on the plant's clock. Readings without this are taken as a file's are.
    bounds: Bounds | None = None
    revises: bool = True  # whether predictions that are already stored may change

    @property
    def only_adds(self) -> bool:
        """Whether it only brings fresh readings, so that it can be joined with others that do."""
        return self.arrived != NEVER and not self.withdraws

    @classmethod
    def join(cls, events: Sequence[Self]) -> Self:
        """One event with the readings of all. Of two values at one time, the later counts."""
        if len(events) == 1:
            return events[0]
        names = dict.fromkeys(name for event in events for name in event.readings)
        readings = {name: _join([e.readings[name] for e in events if name in e.readings]) for name in names}
        return cls(readings, arrived=events[-1].arrived)

    def to_json(self) -> str:
        readings = {
            n: [c.times.tolist(), c.values.tolist(), c.flags.tolist()] for n, c in self.readings.items()
        }
        return json.dumps(vars(self) | {"readings": readings}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, task: Task) -> Self:
        """Raises `ValueError` unless `text` is an event that a sensor of `task` can apply."""
        stored = _StoredEvent.model_validate_json(text)
        signals = {signal.name for signal in task.signals}
        if not signals.issuperset(stored.readings):
            raise ValueError("it names a column that the sensor does not have")
        readings = {}
        for name, cells in stored.readings.items():
            column = readings[name] = make_column(name, list(zip(*cells, strict=True)))
            if not len(column.times) or (np.diff(column.times) <= 0).any() or np.isinf(column.values).any():
                raise ValueError("its readings are missing, out of order or infinite")
        return cls(readings, stored.closes, stored.withdraws, stored.arrived, stored.bounds, stored.revises)


def _join(columns: list[Column]) -> Column:
    joined = columns[0].followed_by(*columns[1:])
    joined = joined.select(np.argsort(~are_blank(joined), kind="stable"))  # so that a blank overrides nothing
    return joined.select(latest_rows(joined.times))
