"""What a column's name says of how its readings can behave."""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from clearwell.records.column_names import fold, split_unit, words


class Zero(Enum):
    """When a reading of exactly zero is true."""

    NEVER = auto()  # no water is without it
    GRADUALLY = auto()  # a concentration or a temperature can fall to it, but not at once from a steady level
    SOMETIMES = auto()  # only the column's own past can tell
    IN_FAILURE = auto()  # at any time: it is what a tripped pump or blower looks like
    OFTEN = auto()  # it is switched, set or calculated: zeros and long rests are ordinary


@dataclass(frozen=True)
class Quantity:
    zero: Zero = Zero.SOMETIMES
    lowest: float = -math.inf
    highest: float = math.inf
    analysed: bool = False  # a property of the water, which never rests for long


_DRIFT = -0.1  # an analyser at zero reads a little to either side of it

CALCULATED = re.compile(
    r"\b(?:remov\w*|efficiency|reduction|rd|ratio|load\w*|fracht|norm|normali[sz]ed|scaled|standardi[sz]ed|std|z"
    r"|zscore|log|log10|ln|delta|diff\w*|change|error|dev\w*|offset|net|sum|sin|cos)\b|去除|效率|负荷|比|差|归一|标准化"
)
_SET = re.compile(
    r"\b(?:dos[ei]\w*|dosage|set ?points?|sp|set|target|limit|pump\w*|blower\w*|fan|mixer|motor|valve|gate"
    r"|speed|freq\w*|hz|rpm|power|kwh?|energy|current|run\w*|state|status|mode|alarm|count\w*|total[iz]\w*r"
    r"|hours|feed|air(?! temp)|aeration|coagulant|polymer|pac|pam|alum|ferric|lime|methanol|acetate|hypo\w*"
    r"|carbon source|chemical(?! oxygen)|bypass|overflow|storm|was|ras|wasting|return|recycle|centrate"
    r"|backwash|snow\w*|rain\w*|precip\w*|sun\w*|solar|wind|visibility|uv|coli\w*|bact\w*)\d*\b"
    r"|投加|加药|药|剂|设定|限值|泵|风机|阀|频率|转速|电耗|电量|电流|功率|开度|运行|雨|降水|曝气|风量|碳源|回流|排泥|泥量|累计|菌"
)
_FLOW = Quantity(Zero.IN_FAILURE, lowest=-1)
_FLOW_UNIT = re.compile(r"(?:m3|l|gal|吨|t) ?/ ?(?:[dhs]|min|day)|mgd|gpm")

# The first that matches decides.
_QUANTITIES = (
    (CALCULATED, Quantity(Zero.OFTEN)),
    (_SET, Quantity(Zero.OFTEN)),
    (re.compile(r"\b(?:\w*flow\w*|q|zufluss|durchfluss|caudal|d[ée]bit)\b|流量|水量"), _FLOW),
    (re.compile(r"\btemp\w*|温"), Quantity(Zero.GRADUALLY, -100, analysed=True)),
    (re.compile(r"\b(?:orp|redox)\d*\b|氧化还原"), Quantity(lowest=-2000, highest=2000, analysed=True)),
    (re.compile(r"\b(?:no2n?|nitrite)\b|亚硝"), Quantity(lowest=_DRIFT, analysed=True)),
    (re.compile(r"\bph\d*\b"), Quantity(Zero.NEVER, 0, 14, analysed=True)),
    (
        re.compile(
            r"\b(?:[st]?cod(?:cr|mn|tot|sol)?|csb|dqo|dco|mlv?ss|cond|conductivity|ec|tds)\d*\b"
            r"|\bchemical oxygen|(?<!生)化学需氧量|电导|污泥浓度"
        ),
        Quantity(Zero.NEVER, _DRIFT, analysed=True),
    ),
    (
        re.compile(
            r"\b(?:c?bod|bsb|dbo|[tv]?ss|tn|tkn|tp|toc|nh[34]n?|no[3x]n?|po4p?|ammoni\w+|nitr[aio]\w+|phosph\w+"
            r"|turb\w*|solids|alkalinity|oxygen demand)\d*\b|需氧量|悬浮物|氮|磷|浊度|碱度"
        ),
        Quantity(Zero.GRADUALLY, _DRIFT, analysed=True),
    ),
    (
        re.compile(r"\b(?:do|oxygen|o2|chlor|chlorine|chloramine|cl2|clo2|ozone)\d*\b|溶解氧|余氯|二氧化氯"),
        Quantity(Zero.IN_FAILURE, lowest=_DRIFT, analysed=True),
    ),
    (
        re.compile(  # other names of oxygen and of a disinfectant
            r"\b(?:residual|[ft]rc|fac|cl2res|cloro|chlore|paa|peracetic|o3"
            r"|d o|sauerstoff\w*|ox[iíy]g[eè]n[eo])\b|总氯|游离氯|臭氧"
        ),
        Quantity(Zero.IN_FAILURE, lowest=_DRIFT),
    ),
    (re.compile(r"\bhumidity\b|湿度"), Quantity(lowest=0, highest=105)),
)


def is_flow(name: str, unit: str = "") -> bool:
    return find_quantity(name, unit) is _FLOW


@lru_cache(maxsize=4096)
def find_quantity(name: str, unit: str = "") -> Quantity:
    """The behaviour to expect of a column. Of one that it does not know, it expects nothing."""
    unit = fold(unit or split_unit(name)[1])
    known = next((found for pattern, found in _QUANTITIES if pattern.search(words(name))), None)
    if known and known.analysed and (unit == "%" or unit.startswith(("kg/d", "kg/h", "lb", "t/"))):
        return Quantity(Zero.OFTEN)  # a removal rate or a load, under the substance's name
    if known and known.analysed and unit == "mv":
        return Quantity(analysed=True)  # the probe's own signal
    if known:
        return known
    if re.match(r"[mμu]g.*(?:/|per).?l", unit):
        return Quantity(lowest=_DRIFT)
    return _FLOW if _FLOW_UNIT.fullmatch(unit) else Quantity()
