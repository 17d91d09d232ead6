"""What names and habits say of cause and effect. Values alone cannot tell a load from a probe."""

import re
from functools import lru_cache

import numpy as np

from clearwell.arrays import Floats
from clearwell.records.keywords import name_matches
from clearwell.records.quantities import find_quantity

_RESTING = 0.5  # a lever that is set by hand keeps its value at this share of readings, or more

_INCOMING = re.compile(
    r"\b(?:inf|influent|incoming|inlet|inflow|raw|zulauf|entrada|entrée|rain\w*|precip\w*)\b"
    r"|\bin(?: \d+)?$|^(?:(?:water|air) )?temp\w*$|^(?:flow(?: ?rate)?|q|load)$"
    r"|进水|原水|进口|水温|气温|雨|^流量$|^(?:处理)?水量$"
)
_AIR = r"\b(?:air(?! temp)|airflow|aeration|blowers?)\d*\b|曝气|风量|风机"
_OXYGEN = r"\b(?:do|dissolved oxygen)\d*\b|溶解氧"
_CARBON = r"\b(?:(?<!organic )carbon|methanol|ethanol|acetate|glycerol)\b|碳源|甲醇|乙酸钠"
_PRECIPITANT = r"\b(?:ferric|ferrous|fecl3|alum|pac|coagulant)\b|除磷剂|混凝剂"
_SETTING = (
    r"\b(?:dos[ei]\w*|dosage|set ?points?|sp|pump\w*|valve|polymer|lime|caustic|hypo\w*|naocl|paa|peracetic"
    r"|wasting|recycle|ras)\b|投加|加药|加氯|设定|回流"
)
_LEVER = re.compile("|".join([_AIR, _CARBON, _PRECIPITANT, _SETTING]))
# A lever's word in the name of something else, as in "PAA residual" or "RAS solids".
_MEASURED = re.compile(r"\b(?:residual|[tv]?ss|mlv?ss|solids|level)\b|余|污泥浓度|液位")
_SETPOINT = re.compile(r"\b(?:set ?points?|sp)\b|设定")
_CHLORINE = re.compile(r"\b(?:chlorine|chloramine|cl2|[ft]rc)\b|余氯|总氯|游离氯")
_RESIDUAL = re.compile(r"\bresidual\b")
_OTHER_RESIDUAL = re.compile(r"\b(?:paa|peracetic|ozone|o3|alum\w*|al|iron|fe|polymer)\b")
_AMMONIA = re.compile(r"\b(?:ammoni\w+|nh[34x]n?)\b|氨氮")
_NITRATE = re.compile(r"\b(?:nitrate|no[3x]n?)\b|硝")
_TOTAL_NITROGEN = re.compile(r"\b(?:tn|tin|total (?:inorganic )?n(?:itrogen)?)\b|总氮")
_PHOSPHORUS = re.compile(r"\b(?:\w*phosph\w+|tp|po4p?)\b|磷")

# More of the first does not raise the second.
_REMOVALS = (
    (re.compile(f"{_AIR}|{_OXYGEN}"), _AMMONIA),
    (re.compile(_CARBON), _NITRATE),
    (re.compile(_PRECIPITANT), _PHOSPHORUS),
)
_NOT_A_CONCENTRATION = re.compile(r"remov|efficiency|reduction|\brate\b|去除")


@lru_cache(maxsize=4096)
def is_incoming(name: str) -> bool:
    """Whether it comes from outside the plant, so that no lever can cause it."""
    return name_matches(name, _INCOMING) and not is_lever(name)


@lru_cache(maxsize=4096)
def is_lever(name: str) -> bool:
    """Whether it is something that operators set."""
    return name_matches(name, _LEVER) and (name_matches(name, _SETPOINT) or not name_matches(name, _MEASURED))


def is_settable(name: str, readings: Floats) -> bool:
    """Whether its name, or the way that it rests between moves, shows that someone sets it."""
    of_the_water = is_incoming(name) or find_quantity(name).analysed
    return is_lever(name) or (is_resting(readings) and not of_the_water)


def is_resting(readings: Floats) -> bool:
    """Whether it mostly stays as it was, as a setting does and a measurement does not."""
    changes = np.diff(readings[~np.isnan(readings)])
    return len(changes) > 0 and bool(np.mean(changes == 0) >= _RESTING)


def is_chlorine_residual(name: str) -> bool:
    """A residual that names no substance is taken to be of chlorine."""
    of_another = name_matches(name, _OTHER_RESIDUAL) or find_quantity(name).analysed
    return _is_concentration(name, _CHLORINE) or (_is_concentration(name, _RESIDUAL) and not of_another)


def is_phosphorus(name: str) -> bool:
    return _is_concentration(name, _PHOSPHORUS)


def is_nitrate(name: str) -> bool:
    """Or a total of nitrogen that holds it."""
    return _is_concentration(name, _NITRATE) or _is_concentration(name, _TOTAL_NITROGEN)


def is_known_to_remove(lever: str, target: str) -> bool:
    return any(
        name_matches(lever, cause) and _is_concentration(target, effect) for cause, effect in _REMOVALS
    )


def _is_concentration(name: str, substance: re.Pattern[str]) -> bool:
    return name_matches(name, substance) and not name_matches(name, _NOT_A_CONCENTRATION)
