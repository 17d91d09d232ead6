"""`permit.toml`: a plant's limits."""

import json
import math
import operator
import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, AllowInfNan, BeforeValidator, Field, StringConstraints, model_validator

from clearwell.arrays import Bools, Floats
from clearwell.language import join_items, join_sentences, on_page, say, say_as
from clearwell.messages import list_names, suggest
from clearwell.permits.periods import SAMPLE, Weekday, check_period, has_whole_days
from clearwell.permits.ranges import ROUNDING, Bounds, Range
from clearwell.records import FileConventions
from clearwell.records.column_names import fold
from clearwell.settings import OneOrMore, Settings, check_settings, read_settings

MAX_LIMITS = 500

MEAN, GEOMETRIC, WEIGHTED, MAX, MIN, TOTAL = STATISTICS = (
    "mean",
    "geometric-mean",
    "flow-weighted-mean",
    "max",
    "min",
    "total",
)
EU = "eu"
USUAL_COMPLETENESS = 0.75

# 91/271/EEC, Annex I, Table 3: from so many samples in a year on, 1, 2, ... 25 of them may fail to conform.
_EU_SAMPLES = [4, 8, 17, 29, 41, 54, 68, 82, 96, 111, 126, 141, 156, 172, 188, 204, 220, 236, 252, 269, 285]
_EU_SAMPLES += [301, 318, 335, 351]

_COMPARISONS = {"<=": operator.le, "≤": operator.le, ">=": operator.ge, "≥": operator.ge}
_COMPARISONS |= {"<": operator.lt, ">": operator.gt, "==": operator.eq, "=": operator.eq}
_CONDITION = re.compile(rf"([^<>=≤≥!]+)({'|'.join(_COMPARISONS)})\s*(-?\d+(?:\.\d+)?)")


class LimitCondition(NamedTuple):
    column: str
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CONDITION.fullmatch(text)):
            raise ValueError(
                say('write a column, one of < <= = >= >, and a number, as in "Temperature <= 12".')
            )
        return cls(match[1].strip(), match[2], float(match[3]))

    def holds(self, values: Floats) -> Bools:
        held: Bools = _COMPARISONS[self.comparison](values, self.value)
        return held

    def may_hold(self, values: Range) -> Bools:
        """Anywhere in the range."""
        inside = (values.low < self.value) & (self.value < values.high)
        return self.holds(values.low) | self.holds(values.high) | inside

    def must_hold(self, values: Range) -> Bools:
        return self.holds(values.low) & self.holds(values.high)


def _read_share(text: str) -> float | None:
    """0.95 for "95%"; None for anything but a percentage between 0 and 100."""
    match = re.fullmatch(r"(\d{1,2}(?:\.\d+)?) ?%", text)
    return float(match[1]) / 100 if match and float(match[1]) else None


def _check_statistic(text: str) -> str:
    name = re.sub(r"[ _]", "-", text.lower())
    if name in STATISTICS:
        return name
    if _read_share(text):
        return text
    raise ValueError(
        join_sentences(
            say('it must be {names}, or a percentile such as "95%".', names=join_items(STATISTICS)),
            suggest(name, STATISTICS),
        )
    )


def _check_allowance(allowed: object) -> int | str:
    text = str(allowed).strip()
    if text.isdecimal():
        return int(text)
    if _read_share(text) or text.lower() == EU:
        return text.lower()
    raise ValueError(say('it must be a number of results, a share of them such as "5%", or "eu".'))


def _check_completeness(needed: object) -> int | str:
    text = str(needed).strip()
    if text.isdecimal():
        return int(text)
    if match := re.fullmatch(r"(100|\d{1,2}(?:\.\d+)?) ?%", text):
        return f"{match[1]}%"
    raise ValueError(say('it must be a number of results, or a share of the usual number such as "75%".'))


def _check_condition(text: str) -> str:
    LimitCondition.parse(text)
    return text


def _check_formulas(formulas: list[str]) -> list[str]:
    FileConventions().adding(calc=formulas)
    return formulas


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Number = Annotated[float, AllowInfNan(False)]
Months = Annotated[OneOrMore[Annotated[int, Field(ge=1, le=12)]], Field(min_length=1)]
NonDetects = Literal["half", "zero", "limit"]


LABELS = {  # of a limit's settings, in the page's form
    "name": say("Name"),
    "column": say_as("limit", "Measurement"),
    "period": say_as("limit", "Period"),
    "statistic": say_as("limit", "Statistic"),
    "at_most": say_as("limit", "At most"),
    "at_least": say_as("limit", "At least"),
    "unit": say("Unit"),
    "flow": say("Flow"),
    "removal_from": say("Removal from"),
    "months": say("Only in some months"),
    "when": say("Only when"),
    "may_fail": say("Results that may fail"),
    "complete": say("Results needed"),
    "decimals": say("Round to decimals"),
    "zero_as": say("A zero counts as"),
    "non_detects": say("A non-detect counts as"),
}
_KEYS = {key: on_page(say("“{field}”", field=label), elsewhere=key) for key, label in LABELS.items()}


class Limit(Settings):
    """One `[[limit]]`. Without `at_most` and `at_least`, its figure is only reported."""

    name: Words
    column: Words
    period: Annotated[Words, AfterValidator(check_period)]
    statistic: Annotated[Words, AfterValidator(_check_statistic)] | None = None
    at_most: Number | None = None
    at_least: Number | None = None
    flow: Words | None = None
    unit: Words | None = None
    removal_from: Words | None = None
    months: Months | None = None
    when: Annotated[Words, AfterValidator(_check_condition)] | None = None
    may_fail: Annotated[int | str, BeforeValidator(_check_allowance)] = 0
    non_detects: NonDetects | None = None  # by default, the permit's
    zero_as: Annotated[Number, Field(gt=0)] | None = None  # in a geometric mean
    complete: Annotated[int | str, BeforeValidator(_check_completeness)] | None = None
    decimals: Annotated[int, Field(ge=0, le=9)] | None = None

    @property
    def bounds(self) -> Bounds:
        floor = -math.inf if self.at_least is None else self.at_least
        return Bounds(floor, math.inf if self.at_most is None else self.at_most, self.decimals)

    @property
    def is_reported_only(self) -> bool:
        return self.at_most is None and self.at_least is None

    @property
    def needed_share(self) -> float:
        """Of a period's usual results. Where `complete` is a count, that decides instead."""
        return float(self.complete[:-1]) / 100 if isinstance(self.complete, str) else USUAL_COMPLETENESS

    @property
    def needed_count(self) -> int | None:
        """Of results. A permit that states one asks for no particular day's."""
        return self.complete if isinstance(self.complete, int) else None

    @property
    def percentile(self) -> float | None:
        return _read_share(self.statistic or "")

    @property
    def condition(self) -> LimitCondition | None:
        return LimitCondition.parse(self.when) if self.when else None

    @property
    def columns(self) -> list[str]:
        names = [self.column, self.flow, self.removal_from, self.condition.column if self.condition else None]
        return [name for name in names if name]

    @property
    def is_load(self) -> bool:
        """Whether each day's figure is a mass."""
        return bool(self.flow) and self.statistic != WEIGHTED

    @property
    def extreme(self) -> str | None:
        """MAX or MIN, where a period's figure is one of its single results."""
        if self.statistic in (MAX, MIN):
            return self.statistic
        if self.period == SAMPLE or (self.removal_from and self.may_fail):
            return MIN if self.at_most is None and self.at_least is not None else MAX
        return None

    @property
    def sees_samples(self) -> bool:
        """Whether the statistic is taken over samples. Otherwise it is over the days that they make."""
        return bool(self.extreme) and not self.is_load

    @property
    def binds_each_result(self) -> bool:
        """Whether any one result beyond a bound is a failure, which no later result can make good."""
        if self.period == SAMPLE:
            return not self.is_reported_only
        return {MAX: self.at_most, MIN: self.at_least}.get(self.extreme or "") is not None

    @property
    def is_broken_for_good(self) -> bool:
        """Whether a period that is beyond the limit so far must end so."""
        return self.binds_each_result and isinstance(self.may_fail, int)

    def allowed_failures(self, results: Floats) -> Floats:
        """In periods that have so many results."""
        if isinstance(self.may_fail, int):
            return np.full(len(results), float(self.may_fail))
        if self.may_fail == EU:
            return np.searchsorted(_EU_SAMPLES, results, "right").astype(float)
        return results * (_read_share(self.may_fail) or 0.0) * (1 + ROUNDING)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if mismatch := self._find_mismatch():
            raise ValueError(mismatch)
        return self

    def _find_mismatch(self) -> str | None:
        if self.bounds.floor > self.bounds.ceiling:
            return say("{at_least} is above {at_most}.", **_KEYS)
        if not (self.statistic or self.extreme):
            return say('Give a {statistic}, such as "mean" or "max".', **_KEYS)
        if self.statistic == WEIGHTED and not self.flow:
            return say("A flow-weighted mean needs {flow}.", **_KEYS)
        if self.statistic == TOTAL and not self.unit:
            return say('A total needs a {unit} of mass, such as "t" or "kg".', **_KEYS)
        if self.statistic == TOTAL and (self.when or not has_whole_days(self.period)):
            return say("A total goes with whole days, and without {when}.", **_KEYS)
        if self.is_load and not (self.unit or self.removal_from):
            return say('{flow} needs {unit} for a load, such as "kg/d", unless it weights a mean.', **_KEYS)
        if self.removal_from and (self.unit or self.statistic not in (MEAN, MIN, None)):
            return say("{removal_from} goes with a mean or a minimum, and no {unit}.", **_KEYS)
        if self.removal_from and self.flow and self.extreme:
            return say(
                "{removal_from} takes {flow} only for a mean, since one sample's flow cancels out.", **_KEYS
            )
        if self.may_fail and (self.period == SAMPLE or not self.binds_each_result):
            return say("{may_fail} goes with a maximum and {at_most}, or a minimum and {at_least}.", **_KEYS)
        if self.zero_as and self.statistic != GEOMETRIC:
            return say("{zero_as} goes with a geometric mean.", **_KEYS)
        return None


class Permit(Settings):
    name: Words | None = None
    week_starts: Annotated[Weekday, BeforeValidator(lambda day: str(day).lower())] = "monday"
    non_detects: NonDetects = "half"
    intermittent: bool = False  # the discharge stops at times, so a flow of zero is no failed meter
    calc: Annotated[OneOrMore[str], AfterValidator(_check_formulas)] = Field(default=[])
    limits: Annotated[OneOrMore[Limit], Field(alias="limit", max_length=MAX_LIMITS)]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        counts = Counter(fold(limit.name) for limit in self.limits)
        if twice := sorted({limit.name for limit in self.limits if counts[fold(limit.name)] > 1}):
            raise ValueError(
                say("more than one limit is named {names}. Give each its own name.", names=list_names(twice))
            )
        return self

    def __repr__(self) -> str:
        return f"<Permit with the limits {list_names([limit.name for limit in self.limits])}: see to_toml()>"

    def to_table(self) -> dict[str, Any]:
        """What `read_permit` takes, without the settings that are at their defaults."""
        return self.model_dump(by_alias=True, exclude_defaults=True)

    def to_toml(self) -> str:
        table = self.to_table()
        limits = [f"[[limit]]\n{_write_keys(limit)}" for limit in table.pop("limit")]
        return "\n".join([_write_keys(table), *limits]).lstrip()


PermitSource = Permit | Mapping[str, Any] | str | os.PathLike[str]


def read_permit(source: PermitSource) -> Permit:
    """From a `permit.toml`, or from a dictionary with the same keys."""
    if isinstance(source, Permit):
        return source
    if isinstance(source, Mapping):
        return check_settings(Permit, source, say("The permit"))
    return read_settings(Permit, Path(source))


def _write_keys(table: Mapping[str, object]) -> str:
    """TOML spells text, numbers and lists as JSON does."""
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
