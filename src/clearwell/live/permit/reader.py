"""A limit's columns from the plant's record, with what a running sensor says of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clearwell.language import say
from clearwell.live.permit.store import PermitStore
from clearwell.live.record.strays import read_strays
from clearwell.live.record.tags import Tag, Tags
from clearwell.live.record.times import CLOCK_SKEW
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.permits import Limit, Permit
from clearwell.permits.periods import is_rolling, list_periods
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.records import LimitRecords
from clearwell.permits.sensors import Doubts
from clearwell.records import Column, FileConventions, Formula, Table, calculate, find_name, same_unit
from clearwell.records.column_names import split_unit, stem
from clearwell.timeutils import DAY, parse_duration

SOURCE = say("the plant's record")

_YEAR = 365 * DAY
_ESTIMATED = 90 * DAY  # how far back a sensor's estimates are fetched


class RecordReader:
    """The record up to `now`, from the start of the year before that of `about`. Each tag is read once."""

    def __init__(self, service: Service, permit: Permit, now: int, about: int | None = None) -> None:
        self._service, self._record, self._now = service, service.record, now
        self._formulas = {formula.name: formula for formula in map(Formula.parse, permit.calc)}
        about = now if about is None else about
        rolling = (parse_duration(each.period, "period") for each in permit.limits if is_rolling(each.period))
        last_year = int(list_periods("year", "monday", about - _YEAR, about).starts[0])
        self._since = last_year - max(rolling, default=0)
        self._columns: dict[int | str, Column] = {}  # by a tag's number, or a formula's name
        self._opinions: dict[str, tuple[Estimates, Doubts]] = {}  # by sensor

    @property
    def names(self) -> list[str]:
        """Those that a limit may use."""
        tags = self._record.tags
        return sorted({*map(tags.title, tags), *self._formulas})

    def gather(self, limit: Limit) -> LimitRecords:
        columns = {name: self.read(name) for name in limit.columns}
        table = Table(
            tuple(dict.fromkeys(columns.values())),
            source=SOURCE,
            conventions=FileConventions(timezone=self._record.timezone),
        )
        records = LimitRecords(table, meanings=columns)
        for runner in self._service.runners.values():
            if self._columns.get(runner.target.tag.id) is columns[limit.column]:
                estimates, doubts = self._consult(runner)
                return replace(records, estimates=estimates, doubts=doubts)
        return records

    def read(self, name: str) -> Column:
        """A column that the permit calculates, or else a tag."""
        return self._find(name, list(self._formulas))

    def _find(self, name: str, formulas: list[str]) -> Column:
        """A formula may use those before it."""
        if not (found := find_name(name, formulas, say("the permit"))):
            tag, unit = PermitStore(self._service.database).find_tag(name, self._record.tags)
            # A bare number could be meant in the unit of this name, or in that of the tag.
            units = [unit, *(other.unit for other in tag.other_names if stem(other.name) == stem(name))]
            is_unclear = not (all(same_unit(each, tag.unit) for each in units) or split_unit(name)[1])
            return replace(self._read_tag(tag), rescaled=True) if is_unclear else self._read_tag(tag)
        if found not in self._columns:
            formula, earlier = self._formulas[found], formulas[: formulas.index(found)]
            self._columns[found] = calculate(
                formula, {each: self._find(each, earlier) for each in formula.parts}
            )
        return self._columns[found]

    def _read_tag(self, tag: Tag) -> Column:
        if tag.id not in self._columns:
            self._columns[tag.id] = (
                self._calculate(tag.calculation, tag) if tag.calculation else self._load(tag)
            )
        return self._columns[tag.id]

    def _load(self, tag: Tag) -> Column:
        column = self._record.read_column(tag, self._since, self._now + CLOCK_SKEW)
        return replace(column, strays=read_strays(self._record.database, tag, column.period))

    def _calculate(self, formula: Formula, tag: Tag) -> Column:
        tags = self._record.tags
        parts = {name: self._read_tag(tags[id]) for name, id in zip(formula.parts, tag.parts, strict=True)}
        return replace(calculate(formula, parts), name=tags.title(tag), unit=tag.unit)

    def _consult(self, runner: SensorRunner) -> tuple[Estimates, Doubts]:
        if (name := runner.name) not in self._opinions:
            predictions = runner.queries.issued_since(self._now - _ESTIMATED, Estimates.COLUMNS)
            self._opinions[name] = Estimates.of(runner.sensor, predictions), Doubts.of(runner.sensor.engine)
        return self._opinions[name]


def list_read_tags(tags: Tags, permit: Permit, names: Iterable[str]) -> list[Tag]:
    """Those that a limit may mean by these names, also through the permit's own formulas."""
    stems = {stem(name): name for name in names}
    for formula in map(Formula.parse, reversed(permit.calc)):  # each may use those before it
        if stems.pop(stem(formula.name), None):
            stems |= {stem(part): part for part in formula.parts}
    return [match.tag for name in stems.values() for match in tags.list_namesakes(name)]


def trace_parts(tags: Tags, tag: Tag) -> Iterator[int]:
    """The measured tags that it is made of, which for most is itself."""
    if not tag.parts:
        yield tag.id
    for part in tag.parts:
        yield from trace_parts(tags, tags[part])
