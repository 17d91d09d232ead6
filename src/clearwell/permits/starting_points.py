"""Published limits to start a permit from. A plant's own permit may be stricter, or count otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.messages import add_unit
from clearwell.permits.permit import EU, Limit, read_permit
from clearwell.records.column_names import split_unit

_TEMPERATURE = say("Water temperature")
_COLD = 12  # °C, and under
_SHOWN: dict[str, str] = {_TEMPERATURE: _TEMPERATURE}  # the names that are given here, for any reader


def show_name(name: str) -> str:
    """A published limit's name is stored in English whoever adds it, and shown in the reader's language."""
    return _SHOWN.get(name, name)


@dataclass(frozen=True)
class StartingPoint:
    """Its limits name measurements, for which a plant chooses its own columns."""

    title: str
    source: str
    caution: str
    limits: tuple[Limit, ...]

    @property
    def measurements(self) -> list[str]:
        return list(dict.fromkeys(name for limit in self.limits for name in limit.columns))

    def adapt(self, columns: Mapping[str, str]) -> list[Limit]:
        """The limits of the measurements for which the plant has `columns`."""
        if not (limits := [limit for limit in self.limits if columns.get(limit.column)]):
            raise ClearwellError(say("Choose a tag for at least one of the effluent's measurements."))
        return [
            _rename(limit, columns) for limit in limits if columns.get(limit.removal_from or limit.column)
        ]


def _rename(limit: Limit, columns: Mapping[str, str]) -> Limit:
    changes = {"column": columns[limit.column], "removal_from": columns.get(limit.removal_from or "")}
    if condition := limit.condition:
        if not columns.get(condition.column):
            raise ClearwellError(
                say(
                    'The limits on {column} need a tag for "{condition}" too.',
                    column=limit.column,
                    condition=show_name(condition.column),
                )
            )
        celsius = add_unit(split_unit(columns[condition.column])[0], "°C")
        changes["when"] = f"{celsius} {condition.comparison} {condition.value:g}"
    return read_permit({"limit": limit.model_dump(exclude_defaults=True) | changes}).limits[0]


def _name(text: str) -> str:
    return _SHOWN.setdefault(text, text)


def _limit(column: str, name: str, period: str, at_most: float, **others: object) -> Limit:
    settings = {"statistic": None if period == "sample" else "mean", "unit": "mg/L"} | others
    given = {"name": _name(name), "column": column, "period": period, "at_most": at_most}
    return Limit.model_validate(given | settings)


_PH = Limit(name="pH", column="pH", period="sample", at_least=6, at_most=9)


def _list_secondary(column: str) -> tuple[Limit, ...]:
    removal = _name(say("{column}, removal", column=column))
    influent = _name(say("Influent {column}", column=column))
    return (
        _limit(column, say("{column}, 30-day mean", column=column), "30d", 30),
        _limit(column, say("{column}, 7-day mean", column=column), "7d", 45),
        Limit(
            name=removal, column=column, period="30d", statistic="mean", removal_from=influent, at_least=85
        ),
    )


def _list_european(column: str, at_most: float, deviation: float) -> tuple[Limit, ...]:
    """Annex I, D.4: so many samples may fail as Table 3 says, but none by more than `deviation`."""
    of_a_year = say("{column}, samples of a year", column=column)
    return (
        _limit(column, of_a_year, "year", at_most, statistic="max", may_fail=EU),
        _limit(column, say("{column}, any sample", column=column), "sample", at_most * (1 + deviation)),
    )


def _make_chinese(grade: str, means: dict[str, float], warm: float, cold: float) -> StartingPoint:
    def limit_daily_mean(column: str, at_most: float, **others: object) -> Limit:
        return _limit(column, say("{column}, daily mean", column=column), "day", at_most, **others)

    return StartingPoint(
        say("China, class {grade}", grade=grade),
        say("GB 18918-2002, Table 1, class {grade}", grade=grade),
        say(
            "The amendment of 2025 adds limits on single samples from 1 March 2026. "
            "They are lacking here, so add them yourself. "
            "The limit on phosphorus is that for plants built from 2006 on."
        ),
        (
            *(limit_daily_mean(column, at_most) for column, at_most in means.items()),
            limit_daily_mean("NH3-N", warm, when=f"{_TEMPERATURE} > {_COLD}"),
            _limit(
                "NH3-N",
                say("NH3-N, daily mean in cold water"),
                "day",
                cold,
                when=f"{_TEMPERATURE} <= {_COLD}",
            ),
            _PH,
        ),
    )


STARTING_POINTS = {
    "us-secondary": StartingPoint(
        say("United States, secondary treatment"),
        "40 CFR 133.102",
        say(
            "Most permits apply these means to calendar months and weeks. If yours does, change the periods."
        ),
        (*_list_secondary("BOD5"), *_list_secondary("SS"), _PH),
    ),
    "eu-urban": StartingPoint(
        say("European Union, urban waste water"),
        say("91/271/EEC, Annex I"),
        say(
            "These are limits on 24-hour samples. A permit may allow a percentage of reduction instead, "
            "and adds nitrogen and phosphorus in sensitive areas."
        ),
        (*_list_european("BOD5", 25, 1), *_list_european("COD", 125, 1), *_list_european("SS", 35, 1.5)),
    ),
    "china-1a": _make_chinese(
        say_as("GB 18918", "1A"), {"COD": 50, "BOD5": 10, "SS": 10, "TN": 15, "TP": 0.5}, 5, 8
    ),
    "china-1b": _make_chinese(
        say_as("GB 18918", "1B"), {"COD": 60, "BOD5": 20, "SS": 20, "TN": 20, "TP": 1}, 8, 15
    ),
}
