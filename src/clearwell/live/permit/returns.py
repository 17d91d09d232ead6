"""The returns that were made, and what has changed in their results since."""

import json
import zlib
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.language.stored import pack_text, unpack_text
from clearwell.live.permit.present import Present
from clearwell.live.permit.reader import SOURCE, RecordReader
from clearwell.live.permit.store import NO_LIMITS, PermitStore, Version
from clearwell.live.sensors.service import Service
from clearwell.live.storage.database import NotFoundError
from clearwell.permits.periods import Periods
from clearwell.permits.returns.documents import render_return, write_workbook
from clearwell.permits.returns.month import MonthlyReturn, Origin, make_return, read_month, write_month
from clearwell.records import Column
from clearwell.timeutils import DAY

Checksums = dict[int, int]  # by the start of a day

_WATCHED = 12  # the latest returns, of which people are told if one is out of date


class MadeReturn(NamedTuple):
    number: int
    month: str
    made: int
    person: str
    permit: int  # its version
    results: str  # as the table has them


class Changes(NamedTuple):
    """Since a return was made."""

    days: dict[str, list[int]]  # by column, those on which a result was added, corrected or withdrawn
    limits: bool

    def __bool__(self) -> bool:
        return bool(self.days) or self.limits


@dataclass(frozen=True)
class Returns:
    service: Service
    store: PermitStore
    present: Present

    def draft(self, month: Periods) -> MonthlyReturn:
        """As it would be made now."""
        return self._draft(self.store.latest(), month, "")[0]

    def make(self, month: Periods, person: str) -> None:
        """In the language that `person` reads, in which it then stays."""
        version = self.store.latest()
        monthly, reader = self._draft(version, month, person)
        results = {
            name: [first, _select(_sum_days(reader.read(name)), first, month)]
            for name, first in monthly.first_times.items()
        }
        values = (
            write_month(int(month.starts[0])),
            monthly.origin.made,
            pack_text(person),
            version.number,
            json.dumps(results),
        )
        documents = render_return(monthly).encode(), write_workbook(monthly)
        with self.service.database.writing() as db:
            db.execute("INSERT INTO returns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", [*values, *documents])

    def list_made(self) -> list[MadeReturn]:
        """The latest month first, and of one month the latest return."""
        query = f"SELECT {', '.join(MadeReturn._fields)} FROM returns ORDER BY month DESC, number DESC"
        return [
            MadeReturn(number, month, made, unpack_text(person), permit, results)
            for number, month, made, person, permit, results in self.service.database.query(query)
        ]

    def read_documents(self, number: int) -> tuple[str, bytes, bytes]:
        """Its month, its page and its workbook."""
        query = "SELECT month, page, workbook FROM returns WHERE number = ?"
        for month, page, workbook in self.service.database.query(query, number):
            return month, page, workbook
        raise NotFoundError(say("There is no such return."))

    def find_recent_changes(self) -> dict[MadeReturn, Changes]:
        return self.find_changes(self.list_made()[:_WATCHED])

    def find_changes(self, made: list[MadeReturn]) -> dict[MadeReturn, Changes]:
        """For those that are the latest of their months, and are out of date."""
        latest = {each.month: each for each in reversed(made)}
        if not latest:
            return {}
        permit, earliest = self.store.latest().permit, int(read_month(min(latest)).starts[0])
        reader = RecordReader(self.service, permit, self.present.now(), earliest)

        @cache
        def sum_days(name: str) -> Checksums:
            try:
                return _sum_days(reader.read(name))
            except ClearwellError:  # its tag is gone, and with it every result
                return {}

        found = {}
        for each in reversed(latest.values()):
            days = {}
            for name, (first, sums) in json.loads(each.results).items():
                then = {int(day): checksum for day, checksum in sums.items()}
                differing = then.items() ^ _select(sum_days(name), first, read_month(each.month)).items()
                days[name] = sorted({day for day, _ in differing})
            limits = self.store.read_version(each.permit) != permit
            found[each] = Changes({name: changed for name, changed in days.items() if changed}, limits)
        return {each: changes for each, changes in found.items() if changes}

    def _draft(self, version: Version, month: Periods, person: str) -> tuple[MonthlyReturn, RecordReader]:
        if not version.permit.limits:
            raise NotFoundError(NO_LIMITS)
        now = self.present.now()
        reader = RecordReader(self.service, version.permit, now, int(month.starts[0]))
        return make_return(version.permit, reader.gather, now + 1, month, Origin(SOURCE, now, person)), reader


def _sum_days(column: Column) -> Checksums:
    results = column.reported().joined_with(*filter(None, [column.strays]))
    times = results.times - results.period
    cells = np.column_stack([times, np.nan_to_num(results.numbers), results.flags]).astype("<f8")
    days = Periods.around(times, DAY).starts
    pieces = np.split(cells, np.searchsorted(times, days))[1:]
    return {day: zlib.crc32(piece.tobytes()) for day, piece in zip(days.tolist(), pieces, strict=True)}


def _select(checksums: Checksums, first: int, month: Periods) -> Checksums:
    return {day: checksum for day, checksum in checksums.items() if first - DAY < day < month.ends[0]}
