"""A limit's records, from the sensors' readings and the uploaded results."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.live.compliance.origins import Origin, merge_origins
from clearwell.live.compliance.store import PermitStore
from clearwell.live.readings import make_column
from clearwell.live.storage.catalogue import ListedSignal, list_signals
from clearwell.live.storage.change_log import ChangeLog
from clearwell.live.storage.database import Database
from clearwell.live.storage.queries import SensorQueries
from clearwell.permits import Limit
from clearwell.permits.doubts import Doubts
from clearwell.permits.periods import is_rolling, list_periods
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.records import Gap, LimitRecords, cut_table
from clearwell.records import Column, Table, find_name, match_name
from clearwell.sensor import Sensor
from clearwell.timeutils import DAY, FOREVER, parse_duration

SOURCE = "the service's records"

History = tuple[SensorQueries, Sensor]

_UPLOADED = "uploaded"
_YEAR = 365 * DAY
_ESTIMATED = 90 * DAY  # how far back a sensor's estimates are fetched


@dataclass(frozen=True)
class Sensors:
    """Their readings count whatever their state. A model that opens adds its estimates and doubts."""

    opened: Mapping[str, History]
    running: Collection[str]
    damaged: Collection[str]  # they should be running


class LiveRecords:
    """As of `now`. Each column is read once."""

    def __init__(self, sensors: Sensors, store: PermitStore, now: int) -> None:
        self._sensors, self._now = sensors, now
        self._columns: dict[tuple[str, int], tuple[Column, Ints]] = {}
        self._opinions: dict[str, tuple[Estimates, Doubts]] = {}  # by sensor
        self._origins = [
            Origin(_UPLOADED, column.name, partial(store.read_column, column))
            for column in store.list_columns()
        ]
        self._origins += [_make_origin(store.database, signal) for signal in list_signals(store.database)]
        self._by_owner: dict[str, list[Origin]] = {}
        for origin in self._origins:
            self._by_owner.setdefault(origin.owner, []).append(origin)

    @property
    def names(self) -> list[str]:
        return sorted({origin.name for origin in self._origins})

    def gather(self, limit: Limit) -> LimitRecords:
        """This year's and last year's records. The table's columns have the names that `limit` uses."""
        first = int(list_periods("year", "monday", self._now - _YEAR, self._now).starts[0])
        if is_rolling(limit.period):
            first -= parse_duration(limit.period, "period")
        columns, remarks, gaps = [], {}, dict[str, Gap]()
        for name in dict.fromkeys(limit.columns):
            origins = self._find(name)
            if (name, first) not in self._columns:
                self._columns[name, first] = merge_origins(origins, name, first)
            column, remarks[f"of {name} left out as withdrawn"] = self._columns[name, first]
            columns.append(column)
            gaps |= {o.owner: _find_gap(o, first) for o in origins if o.owner in self._sensors.damaged}
        table = cut_table(Table(tuple(columns), source=SOURCE), self._now)
        records = LimitRecords(table, remarks=remarks, gaps=tuple(gaps.values()))
        for origin in reversed(self._find(limit.column)):
            if origin.is_target and origin.owner in self._sensors.opened:
                estimates, doubts = self._consult(origin.owner)
                return replace(records, estimates=estimates, doubts=doubts)
        return records

    def _find(self, name: str) -> list[Origin]:
        """The one whose values count comes last: a correction is made on a running sensor's page."""
        if not self._origins:
            raise ClearwellError("there are no results yet. Upload the laboratory's file.")
        if meant := find_name(name, [origin.full_name for origin in self._origins], SOURCE):
            return [origin for origin in self._origins if origin.full_name == meant]
        found = []
        for owner, origins in self._by_owner.items():
            own = {origin.name: origin for origin in origins}
            if meant := find_name(name, list(own), owner):
                found.append(own[meant])
            else:
                found += [each for each in origins if any(find_name(name, [alias]) for alias in each.aliases)]
        if not found:
            match_name(name, self.names, SOURCE)  # raises, with a suggestion
        running = self._sensors.running
        return sorted(
            found, key=lambda each: (each.owner != _UPLOADED, each.owner in running, each.is_target)
        )

    def _consult(self, name: str) -> tuple[Estimates, Doubts]:
        if name not in self._opinions:
            queries, sensor = self._sensors.opened[name]
            predictions = queries.issued_since(self._now - _ESTIMATED, Estimates.COLUMNS)
            self._opinions[name] = Estimates.of(sensor, predictions), Doubts.of(sensor.engine)
        return self._opinions[name]


def _make_origin(database: Database, signal: ListedSignal) -> Origin:
    def read(first: int) -> Column:
        readings = SensorQueries(database, signal.sensor_id).signal_readings(signal.name, first)
        return replace(readings, unit=signal.unit)

    def read_withdrawn(first: int) -> Column:
        rows = ChangeLog(database).list_withdrawn(signal.id, first)
        return replace(make_column(signal.name, rows), unit=signal.unit)

    return Origin(
        signal.sensor,
        signal.name,
        read,
        read_withdrawn,
        tuple(signal.aliases),
        signal.daily,
        signal.is_target,
    )


def _find_gap(damaged: Origin, first: int) -> Gap:
    """What is sent to a damaged sensor waits for its next model."""
    last = int(damaged.read(first).times.max(initial=first))
    return Gap(last, FOREVER, f'The sensor "{damaged.owner}" is damaged, so later results may be missing.')
