"""The record of the changes that were made by hand. One change may reach several sensors."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from clearwell.live.readings import Row, format_reading
from clearwell.live.storage.database import MEASURED, Database
from clearwell.live.storage.queries import NotFoundError
from clearwell.timeutils import FOREVER

LISTED_VALUES = 10  # of one change in one sensor


class ChangedValue(NamedTuple):
    signal: str
    time: int
    before: str | None  # as it would be typed; None where there was no reading
    after: str | None

    @classmethod
    def of(cls, signal: str, old: Row, new: Row) -> Self:
        return cls(signal, old[0], format_reading(*old[1:]) or None, format_reading(*new[1:]) or None)


class SensorChange(NamedTuple):
    """What a change did in one sensor."""

    sensor: str
    total: int  # of values
    values: list[ChangedValue]  # the earliest of them


class Change(NamedTuple):
    id: int
    by: str
    time: int
    undoes: int | None
    undone: bool
    parts: list[SensorChange]


@dataclass(frozen=True)
class ChangeLog:
    database: Database

    def list_newest(self, count: int, before: int = FOREVER) -> list[Change]:
        """Newest first. `before` is the number of a change."""
        query = """SELECT id, author, time, undoes, EXISTS (SELECT 1 FROM changes WHERE undoes = c.id)
                   FROM changes AS c WHERE id < ? ORDER BY id DESC LIMIT ?"""
        return [
            Change(id, by, time, undoes, bool(undone), self._list_parts(id))
            for id, by, time, undoes, undone in self.database.query(query, before, count)
        ]

    def find(self, id: int) -> Change:
        for change in self.list_newest(1, before=id + 1):
            if change.id == id:
                return change
        raise NotFoundError(f"There is no change number {id}.")

    def last_number(self) -> int:
        return int(self.database.query("SELECT coalesce(max(id), 0) FROM changes")[0][0])

    def list_withdrawn(self, signal: int, first: int) -> list[Row]:
        """A signal's readings from `first` on that were withdrawn. Undoing an entry withdraws nothing."""
        query = f"""SELECT v.time, old_value, old_flag FROM changed_readings AS v JOIN changes ON id = change
                    WHERE signal = ?1 AND v.time >= ?2 AND new_value ISNULL AND NOT new_flag AND undoes ISNULL
                    AND NOT EXISTS (SELECT 1 FROM readings WHERE signal = ?1 AND time = v.time AND {MEASURED})
                    ORDER BY v.time"""
        return self.database.query(query, signal, first)

    def _list_parts(self, change: int) -> list[SensorChange]:
        joined = "FROM changed_readings JOIN signals AS g ON g.id = signal"
        sensors = f"""SELECT sensor, s.name, count(*) {joined} JOIN sensors AS s ON s.id = sensor
                      WHERE change = ? GROUP BY s.name"""
        values = f"""SELECT name, time, old_value, old_flag, new_value, new_flag {joined}
                     WHERE change = ? AND sensor = ? ORDER BY time, g.id LIMIT {LISTED_VALUES}"""
        parts = []
        for id, sensor, total in self.database.query(sensors, change):
            listed = [
                ChangedValue.of(name, (time, old, old_flag), (time, new, new_flag))
                for name, time, old, old_flag, new, new_flag in self.database.query(values, change, id)
            ]
            parts.append(SensorChange(sensor, total, listed))
        return parts
