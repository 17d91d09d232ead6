"""What each stored signal is, so that its readings can be used when its model is damaged or replaced."""

import json
import sqlite3
from typing import NamedTuple

from clearwell.errors import ClearwellError
from clearwell.live.readings import same_signal
from clearwell.live.storage.database import Database
from clearwell.records import FileConventions, same_unit
from clearwell.records.column_names import split_unit
from clearwell.sensor import Sensor


class ListedSignal(NamedTuple):
    id: int
    sensor_id: int
    sensor: str
    name: str
    unit: str
    daily: bool
    is_target: bool
    aliases: list[str]


def list_signals(database: Database) -> list[ListedSignal]:
    """Those of every sensor, whether it is running, stopped or damaged."""
    query = """SELECT g.id, s.id, s.name, g.name, unit, daily, is_target, coalesce(aliases, '[]')
               FROM signals AS g JOIN sensors AS s ON s.id = sensor ORDER BY g.id"""
    signals = []
    for id, owner, sensor, name, unit, daily, is_target, aliases in database.query(query):
        unit = split_unit(name)[1] if unit is None else unit
        signals.append(
            ListedSignal(id, owner, sensor, name, unit, bool(daily), bool(is_target), json.loads(aliases))
        )
    return signals


def check_signals(database: Database, name: str, sensor: Sensor) -> None:
    """Refuse a model that would take the readings stored under `name` for something else."""
    target, conventions = sensor.task.target, sensor.conventions
    for stored in (each for each in list_signals(database) if each.sensor == name):
        if stored.is_target and not same_signal(stored.name, target.name, conventions):
            raise ClearwellError(
                f'"{name}" has a history of "{stored.name}", and the new model predicts "{target.name}". '
                "Give the new sensor another name."
            )
        for signal in sensor.task.signals:
            if same_signal(stored.name, signal.name, conventions) and not same_unit(stored.unit, signal.unit):
                raise ClearwellError(
                    f'"{name}" has stored "{stored.name}" in {stored.unit}, and the new model takes it in '
                    f"{signal.unit}. Build it from files in the stored unit, or give it another name."
                )


def name_signals(db: sqlite3.Connection, owner: int, sensor: Sensor) -> None:
    """A signal that a new model renames or spells differently keeps its readings."""
    conventions = sensor.conventions
    ids = dict(db.execute("SELECT name, id FROM signals WHERE sensor = ?", [owner]))
    names = [signal.name for signal in sensor.task.signals]
    spare = [name for name in ids if name not in names]
    new = [name for name in names if name not in ids]
    for name in new:
        old = [other for other in spare if same_signal(other, name, conventions)]
        if len(old) == 1 and sum(same_signal(old[0], other, conventions) for other in new) == 1:
            db.execute("UPDATE signals SET name = ? WHERE id = ?", [name, ids[old[0]]])
        else:
            db.execute("INSERT INTO signals (sensor, name) VALUES (?, ?)", [owner, name])
    describe_signals(db, owner, sensor)


def describe_signals(db: sqlite3.Connection, owner: int, sensor: Sensor) -> None:
    query = """UPDATE signals
               SET unit = coalesce(nullif(?, ''), unit, ''), daily = ?, is_target = ?, aliases = ?
               WHERE sensor = ? AND name = ?"""
    for signal in sensor.task.signals:
        aliases = json.dumps(_list_aliases(signal.name, sensor.conventions))
        is_target = signal == sensor.task.target
        db.execute(query, [signal.unit, signal.daily, is_target, aliases, owner, signal.name])


def _list_aliases(name: str, conventions: FileConventions) -> list[str]:
    names = dict.fromkeys(each for renaming in conventions.same for each in (renaming.old, renaming.new))
    return [other for other in names if same_signal(other, name, conventions)]
