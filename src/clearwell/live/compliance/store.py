"""The permit's versions, and the results that were uploaded for it."""

import json
from dataclasses import dataclass, replace
from typing import NamedTuple

from clearwell.errors import ClearwellError
from clearwell.live.readings import make_column
from clearwell.live.storage.database import Database
from clearwell.permits import Permit, read_permit
from clearwell.records import Column, Table, find_name
from clearwell.records.units import find_conversion
from clearwell.sensor.data.held import are_blank


class Version(NamedTuple):
    number: int
    saved: float
    person: str | None
    permit: Permit


class UploadedColumn(NamedTuple):
    name: str
    unit: str
    results: int
    first: int
    last: int


@dataclass(frozen=True)
class PermitStore:
    database: Database

    def latest(self) -> Version:
        """Version 0 has no limits."""
        rows = self.database.query("SELECT * FROM permits ORDER BY number DESC LIMIT 1")
        number, saved, person, content = rows[0] if rows else (0, 0.0, None, '{"limit": []}')
        return Version(number, saved, person, read_permit(json.loads(content)))

    def save(self, permit: Permit, now: float, person: str, replaces: int | None = None) -> None:
        """`replaces` is the version that `person` was looking at."""
        with self.database.writing() as db:
            (latest,) = db.execute("SELECT coalesce(max(number), 0) FROM permits").fetchone()
            if replaces not in (None, latest):
                raise ClearwellError(
                    "The permit was changed meanwhile. Open its page again, and repeat this."
                )
            db.execute("INSERT INTO permits VALUES (NULL, ?, ?, ?)", [now, person, _to_json(permit)])

    def save_from_file(self, permit: Permit, now: float) -> None:
        """An unchanged file changes nothing, so what was set on the page since then stays."""
        query = "SELECT content FROM permits WHERE person ISNULL ORDER BY number DESC LIMIT 1"
        with self.database.writing() as db:
            if db.execute(query).fetchone() != (_to_json(permit),):
                db.execute("INSERT INTO permits VALUES (NULL, ?, NULL, ?)", [now, _to_json(permit)])

    def add_results(self, table: Table) -> int:
        """A value replaces the stored one of its time, and a blank does not. Gives the number of values."""
        count = 0
        with self.database.writing() as db:
            known = {name: (id, unit) for id, name, unit in db.execute("SELECT * FROM permit_columns")}
            for column in table.columns:
                column = column.select(~are_blank(column))
                others = [name for name in known if name == column.name or name not in table.names]
                name = find_name(column.name, others, table.source)
                conversion = find_conversion(column.unit, known[name][1]) if name else None
                if name and conversion:
                    id, values = known[name][0], conversion.apply(column.values)
                    db.execute(
                        "UPDATE permit_columns SET unit = ? WHERE id = ? AND unit = ''", [column.unit, id]
                    )
                elif name == column.name:
                    raise ClearwellError(f'"{name}" is in {column.unit}, but was in {known[name][1]} before.')
                else:
                    query = "INSERT INTO permit_columns VALUES (NULL, ?, ?)"
                    id, values = db.execute(query, [column.name, column.unit]).lastrowid, column.values
                rows = zip(column.times.tolist(), values.tolist(), column.flags.tolist(), strict=True)
                db.executemany("REPLACE INTO permit_results VALUES (?, ?, ?, ?)", ((id, *r) for r in rows))
                count += len(values)
        return count

    def forget_results(self) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM permit_results")
            db.execute("DELETE FROM permit_columns")

    def list_columns(self) -> list[UploadedColumn]:
        query = """SELECT name, unit, count(*), min(time), max(time)
                   FROM permit_columns JOIN permit_results ON permit_column = id GROUP BY id ORDER BY id"""
        return [UploadedColumn(*row) for row in self.database.query(query)]

    def read_column(self, column: UploadedColumn, first: int) -> Column:
        query = """SELECT time, value, flag FROM permit_columns JOIN permit_results ON permit_column = id
                   WHERE name = ? AND time >= ? ORDER BY time"""
        rows = self.database.query(query, column.name, first)
        return replace(make_column(column.name, rows), unit=column.unit)


def _to_json(permit: Permit) -> str:
    return json.dumps(permit.to_table())
