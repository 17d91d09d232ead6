"""The plant's tags, and the one place that decides which of them a name means."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple, NoReturn

from pydantic import TypeAdapter

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.live.storage.database import NotFoundError
from clearwell.messages import list_names
from clearwell.records import Conversion, Formula, find_conversion, match_name
from clearwell.records.column_names import key, split_unit, stem
from clearwell.sensor.alarm_rule import Side

MAX_TAGS = 5_000
MAX_NAME_LENGTH = 300


class Kind(StrEnum):
    PROBE = "probe"
    LABORATORY = "laboratory"
    COMPOSITE = "composite"
    LEVER = "lever"
    CALCULATED = "calculated"

    @property
    def label(self) -> str:
        return _KINDS[self]


_KINDS = {
    Kind.PROBE: say_as("kind of tag", "Probe"),
    Kind.LABORATORY: say_as("kind of tag", "Laboratory"),
    Kind.COMPOSITE: say_as("kind of tag", "Composite"),
    Kind.LEVER: say_as("kind of tag", "Lever"),
    Kind.CALCULATED: say_as("kind of tag", "Calculated"),
}


@dataclass(frozen=True)
class OtherName:
    """With a `file`, it is a name that columns of several files share, and holds for files called so."""

    name: str
    unit: str = ""
    file: str = ""


@dataclass(frozen=True)
class Use:
    """A sensor's signal that reads a tag."""

    sensor: str
    signal: str
    unit: str = ""
    target: bool = False
    ahead: bool = False
    active: bool = True  # else only an earlier model of the sensor had it


@dataclass(frozen=True)
class Bound:
    """A limit or floor, in the tag's unit, from the model of `sensor` or else from a person."""

    side: Side
    value: float | None  # None for one that a person took away
    sensor: str = ""


@dataclass(frozen=True)
class Tag:
    """The database stores these fields under these names."""

    id: int
    name: str
    unit: str
    timezone: str
    origin: str  # the sensor or source that brought it, which tells it from tags of the same name
    kind: Kind = Kind.PROBE
    daily: bool = False  # a value stands for a day, so midnight is a date
    result_time: int = 0  # from sampling until its result is known
    confirmed: bool = False  # a person has given its kind and result time
    other_names: tuple[OtherName, ...] = ()
    uses: tuple[Use, ...] = ()
    bounds: tuple[Bound, ...] = ()
    formula: str = ""
    parts: tuple[int, ...] = ()  # the tags that its formula names, in their order there
    adopted: tuple[int, ...] = ()  # the senders that came to it with a tag that was joined to it

    @property
    def label(self) -> str:
        """The name without its unit, for a sentence."""
        return split_unit(self.name)[0]

    @property
    def names(self) -> list[str]:
        """All that mean it in any file or message."""
        return [self.name, *(other.name for other in self.other_names if not other.file)]

    @property
    def sampled(self) -> bool:
        """Whether its readings are single samples rather than a running signal."""
        return self.daily or self.kind in (Kind.LABORATORY, Kind.COMPOSITE)

    @property
    def takes_plans(self) -> bool:
        return any(use.ahead for use in self.uses if use.active)

    @property
    def sensors(self) -> list[str]:
        return sorted({use.sensor for use in self.uses if use.active})

    @cached_property
    def calculation(self) -> Formula | None:
        return Formula.parse(self.formula) if self.formula else None

    def bound(self, side: Side) -> float | None:
        """A person's or, if nobody has set one, the strictest that a model has brought."""
        bounds = [bound for bound in self.bounds if bound.side is side]
        if by_hand := [bound for bound in bounds if not bound.sensor]:
            return by_hand[0].value
        return _find_strictest(side, bounds)

    def with_bound(self, bound: Bound) -> tuple[Bound, ...]:
        """Its bounds, with this one in place of the same giver's."""
        others = [each for each in self.bounds if (each.side, each.sensor) != (bound.side, bound.sensor)]
        return (*others, bound)

    def with_stricter_bound(self, bound: Bound) -> tuple[Bound, ...]:
        """As `with_bound`, but the giver's present one stays if it is stricter."""
        own = [each for each in self.bounds if (each.side, each.sensor) == (bound.side, bound.sensor)]
        return self.with_bound(replace(bound, value=_find_strictest(bound.side, [*own, bound])))

    def to_json(self) -> str:
        return _TAG.dump_json(self).decode()


_TAG = TypeAdapter(Tag)
read_tag = _TAG.validate_json


class Match(NamedTuple):
    """A tag, and the unit of the values that come under one of its names."""

    tag: Tag
    unit: str

    @property
    def conversion(self) -> Conversion:
        """To the tag's own unit."""
        return find_conversion(self.unit, self.tag.unit) or Conversion()


_Spellings = dict[tuple[str, str], list[tuple[str, Match]]]  # by sensor, or "" for the plant, and by stem


class Clues(NamedTuple):
    """What is known of some values besides their name. It chooses among tags of one name."""

    unit: str = ""
    dated: bool | None = None
    file: str = ""
    origin: str = ""
    sampled: bool | None = None
    is_fed: Callable[[Tag], bool] = lambda _: False  # by their source


class AmbiguousNameError(ClearwellError):
    """A name fits several tags."""


@dataclass(frozen=True)
class Tags:
    """All of them, at one moment."""

    by_id: dict[int, Tag] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Tag]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def __getitem__(self, id: int) -> Tag:
        if id not in self.by_id:
            raise NotFoundError(say("There is no such tag. It may have been joined to another, or deleted."))
        return self.by_id[id]

    def with_tag(self, tag: Tag) -> "Tags":
        """In place of any of its number. A file may bring thousands of new ones, so they extend the index."""
        tags = Tags(self.by_id | {tag.id: tag})
        if tag.id not in self.by_id:
            vars(tags)["_spellings"] = _add_spellings(self._spellings.copy(), [tag])
        return tags

    def of_sensor(self, sensor: str) -> dict[str, Match]:
        """By the names of its signals."""
        return self._by_sensor.get(sensor, {})

    def list_links(self, sensor: str) -> dict[str, int]:
        """The number of each signal's tag."""
        return {signal: match.tag.id for signal, match in self.of_sensor(sensor).items()}

    def title(self, tag: Tag) -> str:
        """A name that means this tag alone."""
        return (
            tag.name
            if len(self._list_candidates(tag.name, "", tag.unit)) < 2
            else f"{tag.origin}: {tag.name}"
        )

    def find(self, name: str, sensor: str = "", clues: Clues | None = None) -> Match | None:
        """The tag that `name` means, in the whole plant or among a sensor's. Case and spacing don't count."""
        clues = clues or Clues()
        unit = split_unit(name)[1] or clues.unit
        of_file = self.list_from_file(name, clues.file, unit)
        found = (
            [match for match in of_file if not sensor or sensor in match.tag.sensors]
            or self._list_candidates(name, sensor, unit)
            or ([] if of_file else self._find_shared_name(name, sensor, unit, clues))
        )
        # The laboratory's COD has dates, and the analyser's has times.
        found = [match for match in found if match.tag.daily == clues.dated] or found
        found = [match for match in found if match.tag.origin == clues.origin] or found
        if len(found) > 1:
            found = [match for match in found if clues.is_fed(match.tag)] or found
        if len(found) > 1:
            choices = list_names([self.title(match.tag) for match in found], "or")
            raise AmbiguousNameError(
                say('"{name}" names measurements that differ. Write {choices}.', name=name, choices=choices)
            )
        return found[0] if found else None

    def require(self, name: str, sensor: str = "", clues: Clues | None = None) -> Match:
        return self.find(name, sensor, clues) or self.refuse_name(name, sensor)

    def refuse_name(self, name: str, sensor: str = "") -> NoReturn:
        """Say why no tag fits `name`."""
        for match in self.list_namesakes(name, sensor):
            facts = {"name": name, "unit": split_unit(name)[1], "other": match.unit}
            if sensor:
                raise ClearwellError(
                    say('"{name}" is in {unit}, but the sensor learned it in {other}.', **facts)
                )
            raise ClearwellError(say('"{name}" is in {unit}, but the plant has it in {other}.', **facts))
        if not (names := list(self.of_sensor(sensor)) if sensor else [self.title(tag) for tag in self]):
            raise ClearwellError(say('"{name}" is not a tag: the plant has no readings yet.', name=name[:80]))
        owner = say("This sensor") if sensor else say("The plant")
        match_name(name, names, owner)  # raises, with a suggestion
        raise ClearwellError(say('"{name}" is in a unit that cannot be converted.', name=name[:80]))

    def list_namesakes(self, name: str, sensor: str = "") -> list[Match]:
        """The tags that have this name, whatever their units."""
        return [match for _, match in self._spellings.get((sensor, stem(name)), ())]

    def list_from_file(self, name: str, file: str, unit: str = "") -> list[Match]:
        """The "pH" of a laboratory's next file is its "lab pH", and that of the next export is "scada pH"."""
        sharing = self._list_sharing(name, unit) if file else []
        ranked = [(_measure_likeness(other.file, file), match) for other, match in sharing]
        best = max((likeness for likeness, _ in ranked), default=0)
        return list({match.tag.id: match for likeness, match in ranked if likeness == best > 0}.values())

    def _list_candidates(self, name: str, sensor: str, unit: str) -> list[Match]:
        spellings = self._spellings.get((sensor, stem(name)), ())
        fitting = [(spelled, match) for spelled, match in spellings if find_conversion(unit, match.unit)]
        # A sensor's own names are distinct. In the plant, "BOD" is no closer to "BOD" than to "BOD (mg/L)".
        if sensor or split_unit(name)[1]:
            fitting = [each for each in fitting if key(each[0]) == key(name)] or fitting
        if sensor:
            fitting = [each for each in fitting if each[0] == name] or fitting
        by_tag = {match.tag.id: Match(match.tag, unit or match.unit) for _, match in reversed(fitting)}
        return list(reversed(by_tag.values()))

    def _find_shared_name(self, name: str, sensor: str, unit: str, clues: Clues) -> list[Match]:
        """Without a file's name, only their pace tells the laboratory's "pH" from the control system's."""
        sharing = list({match.tag.id: match for _, match in self._list_sharing(name, unit)}.values())
        if len(sharing) < 2:
            return []
        found = [match for match in sharing if match.tag.sampled == (clues.dated or clues.sampled)] or sharing
        return [match for match in found if not sensor or sensor in match.tag.sensors]

    def _list_sharing(self, name: str, unit: str) -> list[tuple[OtherName, Match]]:
        return [
            (other, Match(tag, unit or other.unit))
            for tag in self
            for other in tag.other_names
            if other.file and stem(other.name) == stem(name) and find_conversion(unit, tag.unit)
        ]

    @cached_property
    def _by_sensor(self) -> dict[str, dict[str, Match]]:
        found: dict[str, dict[str, Match]] = defaultdict(dict)
        for tag in self:
            for use in (use for use in tag.uses if use.active):
                found[use.sensor][use.signal] = Match(tag, use.unit or tag.unit)
        return dict(found)

    @cached_property
    def _spellings(self) -> _Spellings:
        return _add_spellings({}, self)


def _add_spellings(index: _Spellings, tags: Iterable[Tag]) -> _Spellings:
    """Lists that `index` already has are replaced, not changed."""
    for tag in tags:
        names = [("", f"{tag.origin}: {tag.name}", tag.unit)]
        for use in tag.uses:
            names += [(use.sensor, use.signal, use.unit)] * use.active
            names.append(("", f"{use.sensor}: {use.signal}", use.unit))
        for other in (OtherName(tag.name), *(other for other in tag.other_names if not other.file)):
            names += [(sensor, other.name, other.unit) for sensor in ("", *tag.sensors)]
        for sensor, name, unit in names:
            place = sensor, stem(name)
            index[place] = [*index.get(place, ()), (name, Match(tag, unit or tag.unit))]
    return index


def check_tag_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise ClearwellError(
            say(
                '"{name}" cannot name a tag. Give from 1 to {length} letters, on one line.',
                name=name[:80],
                length=MAX_NAME_LENGTH,
            )
        )
    return name


def _find_strictest(side: Side, bounds: list[Bound]) -> float | None:
    values = [bound.value for bound in bounds if bound.value is not None]
    return (min if side is Side.LIMIT else max)(values, default=None)


def _measure_likeness(label: str, file: str) -> int:
    """The words and numbers that they share, or 0 if `file` lacks a word. A number may be only a date."""
    ours, theirs = (
        set(re.findall(r"[^\W\d_]+|\d+", text.casefold())) for text in (label, PurePath(file).stem)
    )
    words = {each for each in ours if not each.isdecimal()}
    return len(ours & theirs) if words and words <= theirs else 0
