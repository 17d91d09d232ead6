"""Units as plants spell them, and conversion between them. pint is loaded only when two really differ."""

import itertools
import math
import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records.column_names import fold, key

Amount = TypeVar("Amount", float, Floats)

# pint's name for each spelling. Plants write MG/L for mg/L, so the spellings are in lower case.
_SPELLINGS = {
    "nanogram": "ng nanogram",
    "microgram": "ug μg mcg microgram 微克",
    "milligram": "mg milligram 毫克",
    "gram": "g gram 克",
    "kilogram": "kg 千克 公斤",
    "tonne": "t tonne tonnes 吨",
    "10000 * tonne": "万t 万吨",
    "pound": "lb lbs",
    "milliliter": "ml 毫升",
    "liter": "l litre liter 升",
    "kiloliter": "kl",
    "megaliter": "megalitre megaliter",
    "meter ** 3": "m3 立方米",
    "10000 * meter ** 3": "万m3 万立方米",
    "foot ** 3": "ft3 cf",
    "gallon": "gal gallon gallons",
    "kilogallon": "kgal",
    "megagallon": "mgal",
    "megagallon / day": "mgd",
    "megaliter / day": "mld",
    "gallon / day": "gpd",
    "gallon / hour": "gph",
    "gallon / minute": "gpm",
    "foot ** 3 / second": "cfs",
    "foot ** 3 / minute": "cfm",
    "centimeter ** 2": "cm2",
    "meter ** 2": "m2",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m 米",
    "inch": "in",
    "foot": "ft",
    "second": "s sec 秒",
    "minute": "min 分钟",
    "hour": "h hr hrs hour 小时",
    "day": "d day days 天 日",
    "micromole": "umol μmol",
    "millimole": "mmol",
    "mole": "mol",
    "microsiemens": "us μs umho μmho umhos μmhos",
    "millisiemens": "ms",
    "millivolt": "mv",
    "volt": "v",
    "milliwatt": "milliwatt",
    "watt": "w",
    "kilowatt": "kw",
    "megawatt": "mw",
    "milliwatt_hour": "milliwatth",
    "watt_hour": "wh",
    "kilowatt_hour": "kwh",
    "megawatt_hour": "mwh",
    "millipascal": "millipascal",
    "pascal": "pa",
    "kilopascal": "kpa",
    "megapascal": "mpa",
    "millibar": "mbar hpa",
    "bar": "bar",
    "psi": "psi",
    "percent": "%",
    "milligram / liter": "ppm",
    "microgram / liter": "ppb",
    "organism": "cfu mpn 个 #",
}
_PINT_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_TEMPERATURE = re.compile(r"(?:[°º]|deg\.?|degrees?)? ?([cf])|cel")
# Where only the case tells milli from mega. Capitals alone do not: MG/L and CFU/100 ML are in milli.
_PER = r" ?(?:/|[ _](?i:per)[ _]) ?"
_ALONE_OR_A_RATE = rf"(?=$|{_PER}(?i:d|days?|h|hrs?|hour)$)"
_BY_CASE = {
    re.compile(
        rf"^M[Ll]{_ALONE_OR_A_RATE}|^ml(?={_PER}(?i:d|day)$)|(?:(?<=kg/)|(?<=Wh/))M[Ll]$"
    ): "megalitre",
    re.compile(rf"^MG{_ALONE_OR_A_RATE}|(?:(?<=lb/)|(?<=lbs/)|(?<=Wh/))MG$"): "mgal",
    re.compile(rf"^mW|^(?i:mw(?={_PER}c?m\^?2$))"): "milliwatt",
    re.compile(r"^mPa"): "millipascal",
}
_TONNES = re.compile(r"吨|(?<![a-z])(?:t|tonnes?)(?![a-z])")  # of water, plants count as cubic metres
_SPECIES = re.compile(
    r"(?:(?<=[gl])|(?<=m3))[ _-]?(?:as )?(n|p|no3|no2|nh3|nh4|po4|o2|cl2|caco3|tss|vss|mlss)(?= ?/|$)"
)
_TERM = re.compile(r"(?P<count>100)? ?(?P<spelling>.+?)(?P<inverse>\^?[-−]1)?")
_MAX_TERMS = 4  # as in kg/(m2·m·d)
_DIGITS = 12  # of a factor: g/m3 is then exactly mg/L


class Conversion(NamedTuple):
    """Multiply by `factor`, then add `offset`."""

    factor: float = 1.0
    offset: float = 0.0

    def apply(self, amount: Amount) -> Amount:
        return amount if self == Conversion() else amount * self.factor + self.offset


def same_unit(a: str, b: str) -> bool:
    """Whether these spell one unit, as "mg/L" and "mg_per_l" do. No unit agrees with any."""
    return not (a and b) or key(_normalize(a, water=True)) == key(_normalize(b, water=True))


@lru_cache(maxsize=1024)
def find_conversion(source: str, target: str) -> Conversion | None:
    """How values in `source` become values in `target`, or None if they cannot."""
    if same_unit(source, target):
        return Conversion()
    units = [_normalize(source), _normalize(target)]
    species = {match[1] for unit in units if (match := _SPECIES.search(unit))}
    # Parts per million are mg/L in water, but not in a gas, which is measured by the cubic metre.
    may_be_gas = "mg/m3" in units and any(unit.startswith("pp") for unit in units)
    if len(species) > 1 or may_be_gas:
        return None
    meanings = itertools.product(_list_meanings(source), _list_meanings(target))
    return next(filter(None, itertools.starmap(_convert_quantity, meanings)), None)


def convert_unit(amount: Amount, source: str, target: str) -> Amount:
    """A number or array in the unit `target`. Where either unit is "", it stays as it is."""
    conversion = find_conversion(source, target)
    if conversion is None:
        raise ClearwellError(say("{old} cannot be converted to {new}.", old=source, new=target))
    return conversion.apply(amount)


def find_load_factor(concentration: str, flow: str, load: str) -> float:
    """What turns a concentration times a flow into a load: 8.345 for mg/L, MGD and lb/d."""
    if re.match(r"ml\b", _normalize(flow)):
        raise ClearwellError(
            say(
                'A flow in "{unit}" is in millilitres, which is too little for a plant. '
                'For megalitres write ML, as in "Flow (ML/d)".',
                unit=flow,
            )
        )
    first, second = _parse(concentration), _parse(flow, water=True)
    multipliable = all(each is not None and not each.check("[temperature]") for each in (first, second))
    conversion = _convert_quantity(first * second, _parse(load)) if multipliable else None
    if conversion is None:
        raise ClearwellError(
            say(
                'A concentration in "{concentration}" and a flow in "{flow}" do not give a load in "{load}". '
                'Give each column its unit, as in "TN (mg/L)" and "Flow (m3/d)".',
                concentration=concentration,
                flow=flow,
                load=load,
            )
        )
    return conversion.factor


def find_pure_factor(powers: Mapping[str, float]) -> float | None:
    """The number that these units, each to its power, multiply to. None if a dimension is left over."""
    if not powers:
        return 1.0
    one = _load_registry().Quantity(1)
    for quantities in itertools.product(*map(_list_meanings, powers)):
        if any(quantity is None or quantity.check("[temperature]") for quantity in quantities):
            return None
        product = math.prod(map(pow, quantities, powers.values()), start=one)
        if conversion := _convert_quantity(product, one):
            return conversion.factor
    return None


def _list_meanings(unit: str) -> list[Any]:
    """A tonne is a mass if that fits, and otherwise a cubic metre of water."""
    return [_parse(unit), _parse(unit, water=True)] if _TONNES.search(fold(unit)) else [_parse(unit)]


def _normalize(unit: str, *, water: bool = False) -> str:
    text = unicodedata.normalize("NFKC", unit).strip()
    for pattern, spelling in _BY_CASE.items():
        text = pattern.sub(spelling, text)
    text = re.sub(r"[ _]per[ _]", "/", fold(text))
    return _TONNES.sub("m3", text) if water else text


def _parse(unit: str, *, water: bool = False) -> Any:
    """One of `unit` as pint's quantity, or None if it is not known. pint itself sees only our own names."""
    text = _SPECIES.sub("", _normalize(unit, water=water))
    if match := _TEMPERATURE.fullmatch(text):
        return _load_registry().Quantity(1, "degF" if match[1] == "f" else "degC")
    powers = []
    for position, group in enumerate(text.split("/")):
        for term in re.split(r"[·*]|(?<!100) ", group.strip(" ()")):
            match = _TERM.fullmatch(term.replace("^3", "3").replace("^2", "2"))
            if not match or match["spelling"] not in _PINT_NAMES:
                return None
            power = -1 if position or match["inverse"] else 1
            powers.append(f"({match['count'] or 1} * {_PINT_NAMES[match['spelling']]}) ** {power}")
    return _load_registry().parse_expression(" * ".join(powers)) if len(powers) <= _MAX_TERMS else None


def _convert_quantity(source: Any, target: Any) -> Conversion | None:
    if source is None or target is None or not source.is_compatible_with(target):
        return None
    quantity = _load_registry().Quantity
    zero, one = (
        quantity(amount, source.units).m_as(target.units) / target.magnitude
        for amount in (0, source.magnitude)
    )
    return Conversion(*(float(f"{number:.{_DIGITS}g}") for number in (one - zero, zero)))


@cache
def _load_registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("organism = [organisms]")
    return registry
