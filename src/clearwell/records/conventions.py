"""What a sensor remembers of a plant's files: how they are written, and what the engineer said of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records.column_names import find_name, key
from clearwell.records.formula import Formula
from clearwell.timeutils import DAY, format_time, parse_time

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = rf"{_DATE}(?:[T ]\d\d:\d\d(?::\d\d)?)?"
_EXCLUSION = re.compile(
    rf"(?:(?P<column>.*?\S)\s*[=:]\s*)?(?P<first>{_TIME})\s*\.\.\s*(?P<last>{_TIME})"
    r"(?:\s*[,:;]?\s*(?P<reason>(?<=\s)(?!\d\d?:)\S.*|[^\W\d_T].*))?",
    re.DOTALL,
)
_MAX_TEXT_LENGTH = 1000
MAX_FORMULAS = 200
NO_COLUMN = "none"  # given for a column, it says that the table has no such one


@dataclass(frozen=True)
class Exclusion:
    """Readings from `first` to `last`, both included, that are not to be used. No `column` means all."""

    first: int
    last: int
    column: str = ""
    reason: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "2024-03-01..2024-03-10" or "COD=2024-03-01..2024-03-10: probe fouled"."""
        match = _EXCLUSION.fullmatch(text.strip()) if len(text) <= _MAX_TEXT_LENGTH else None
        if not match:
            raise ClearwellError(
                say(
                    '{--exclude} "{text}": write FROM..TO, as in 2024-03-01..2024-03-10, or with a column '
                    'and a reason, as in "COD=2024-03-01..2024-03-10: probe fouled".',
                    text=text[:80],
                )
            )
        first, last = (parse_time(match[end], "UTC") for end in ("first", "last"))
        if re.fullmatch(_DATE, match["last"]):
            last += DAY - 1
        if last < first:
            raise ClearwellError(
                say(
                    '{--exclude} "{text}": it ends before it starts. Put the earlier date first.',
                    text=text[:80],
                )
            )
        return cls(first, last, match["column"] or "", " ".join((match["reason"] or "").split()))

    @property
    def period(self) -> str:
        """A date alone stands for its whole day, so an end at midnight is spelled out."""
        if (self.last + 1) % DAY == 0:
            last = format_time(self.last + 1 - DAY)
        else:
            last = format_time(self.last) + ("" if self.last % DAY else " 00:00")
        return f"{format_time(self.first)}..{last}"

    def __str__(self) -> str:
        """As it would be typed."""
        column = f"{self.column}=" if self.column else ""
        reason = f": {self.reason}" if self.reason else ""
        return column + self.period + reason


@dataclass(frozen=True)
class Renaming:
    """Two names for one measurement."""

    old: str
    new: str

    @classmethod
    def parse(cls, text: str) -> Self:
        names = [name.strip() for name in text.split("=")]
        if len(names) != 2 or not all(names) or len(text) > _MAX_TEXT_LENGTH:
            raise ClearwellError(
                say('{--same} "{text}": write OLD=NEW, as in "FIT101=Influent flow".', text=text[:80])
            )
        return cls(*names)

    def __str__(self) -> str:
        return f"{self.old}={self.new}"


@dataclass(frozen=True)
class DateOrder:
    """The order of day and month in the files that have one header."""

    names: tuple[str, ...]
    day_first: bool


Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Layout:
    """What a person pointed out in a table: its header, and the columns that say what a row measured."""

    header: str | None = None  # its row's number, or the text of one of its cells
    time: str | None = None
    place: tuple[str, ...] = ()  # "none" says that rows of one time and test are samples of one thing
    test: tuple[str, ...] = ()
    result: str | None = None
    unit: str | None = None
    names: tuple[str, ...] = ()  # of the header, by which a later file is known to be of the same kind

    @classmethod
    def of_options(
        cls, header: int | str | None, place: Names, test: Names, result: str | None, unit: str | None
    ) -> Self:
        row = None if header is None else str(header)
        return cls(row, None, tuple(_as_list(place)), tuple(_as_list(test)), result, unit)

    @property
    def columns(self) -> list[str]:
        named = (self.time, *self.place, *self.test, self.result, self.unit)
        return [name for name in named if name and key(name) != NO_COLUMN]

    def updated(self, other: "Layout") -> Self:
        return replace(self, **{field: said for field, said in vars(other).items() if said})

    def restricted_to(self, names: Sequence[str]) -> Self:
        """With only the columns that are among `names`, and spelled as there."""

        def find(*wanted: str | None) -> tuple[str, ...]:
            found = (find_name(name, [*names, NO_COLUMN]) for name in wanted if name)
            return tuple(filter(None, found))

        time, result, unit = ("".join(find(name)) or None for name in (self.time, self.result, self.unit))
        return replace(
            self, time=time, place=find(*self.place), test=find(*self.test), result=result, unit=unit
        )


Exclusions = str | Exclusion | Iterable[str | Exclusion] | None
Formulas = str | Formula | Iterable[str | Formula] | None
Renamings = str | Renaming | Iterable[str | Renaming] | None


@dataclass(frozen=True)
class FileConventions:
    """How a plant writes its files. A sensor remembers them, to settle what a later file leaves open."""

    timezone: str = "UTC"
    offsets: bool = False  # whether times came with offsets, and were converted to that zone
    day_first: bool | None = None
    year_first: bool | None = None  # in dates such as 24/03/12
    time: str | None = None  # the time column
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    year: int | None = None  # of the latest date read, for dates that give none
    month: int | None = None  # of the same date, so that January can follow December
    is_today: bool = False  # whether that date is today's, so that no other can be later
    split_by: str | None = None  # the columns that say what a row measured, one name a line
    mean_period: int | None = None  # of means that are stamped at their period's start
    date_orders: tuple[DateOrder, ...] = ()  # kept where files differ in it, and `day_first` is then None
    layouts: tuple[Layout, ...] = ()  # of two for one header, the later holds
    exclude: tuple[Exclusion, ...] = ()
    same: tuple[Renaming, ...] = ()  # in the order in which they apply
    calc: tuple[Formula, ...] = ()  # each may use those before it

    def adding(self, *, exclude: Exclusions = None, same: Renamings = None, calc: Formulas = None) -> Self:
        """With more exclusions, renamings and formulas. One that they already hold adds nothing."""
        exclusions = [e if isinstance(e, Exclusion) else Exclusion.parse(str(e)) for e in _as_list(exclude)]
        renamings = [r if isinstance(r, Renaming) else Renaming.parse(str(r)) for r in _as_list(same)]
        formulas = _add_formulas(self.calc, _as_list(calc))
        result = replace(self, exclude=tuple(dict.fromkeys([*self.exclude, *exclusions])), calc=formulas)
        for renaming in renamings:
            old, new = result.current_name(renaming.old), result.current_name(renaming.new)
            if key(old) != key(new):
                result = replace(result, same=(*result.same, Renaming(old, new)))
        return result

    def remembering(self, layouts: Iterable[Layout]) -> Self:
        """With those of `layouts` that point at anything."""
        new = dict.fromkeys(layout for layout in layouts if layout != Layout(names=layout.names))
        return replace(self, layouts=(*(layout for layout in self.layouts if layout not in new), *new))

    def current_name(self, name: str) -> str:
        """What a measurement is called after every renaming."""
        for renaming in self.same:
            if find_name(name, [renaming.old]):
                name = renaming.new
        return name


def _add_formulas(held: tuple[Formula, ...], given: list[Any]) -> tuple[Formula, ...]:
    formulas = {key(formula.name): formula for formula in held}
    for each in given:
        formula = each if isinstance(each, Formula) else Formula.parse(str(each))
        first = formulas.setdefault(key(formula.name), formula)
        if first.arithmetic.replace(" ", "") != formula.arithmetic.replace(" ", ""):
            raise formula.error(
                0, say("That name already stands for {formula}. Choose another.", formula=first.arithmetic)
            )
        if len(formulas) > MAX_FORMULAS:
            raise ClearwellError(say("There are more formulas than the limit of {most}.", most=MAX_FORMULAS))
    return tuple(formulas.values())


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Exclusion | Renaming | Formula) else list(given or ())
