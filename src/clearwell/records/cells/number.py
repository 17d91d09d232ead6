"""One cell's text to a number: decimal marks, non-detects, over-range values and missing marks."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records.column_names import fold, is_unit
from clearwell.records.quantities import find_quantity
from clearwell.records.table import Flag
from clearwell.records.units import find_conversion

LARGEST = 1e100  # a number beyond it stands for infinity, and its square would be so

# A row of # is none of these: it hides a number that was too wide for its column.
_MISSING = re.compile(
    r"[-–—−_/\\?*.x×]*|##?|#n/?[av]|n\.?[/ ]?[ams]\.?|nat|[+-]?nan|null|none|<na>|\(null\)"
    r"|missing|no (?:(?:good )?data|sample|result|value|flow)"
    r"|not (?:measured|sampled|tested|analy[sz]ed|available)"
    r"|bad(?: \w+)?|error|pending|i/o timeout|comm fail|calc failed|scan off|shutdown|pt created|not connect"
    r"|intf shut|configure|k\.?a\.?|未检测?|未测|未监测|未取样|未采样|缺测|缺失|无|无数据|停产|停运|故障"
)
# What a calculation gives when it fails. The result that it stands for may have been anything.
FAILED = re.compile(r"#[\w/ ]+[!?]|err:\d+|[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_NOT_DETECTED = re.compile(
    r"n\.?d\.?|n\.n\.?|b[dqr]l|[ub]mr|not detected|non-?detect|未检出|低于检出限"
    r"|(?:below|under) ?(?:the )?(?:detection(?: limit)?|measuring range)"
    r"|<\s*(?:m?dl|lo[dqr]|l[dq]|m?rl|bg|nw?g|检出限)"
)
SWITCHES = dict.fromkeys(("true", "on", "running", "运行"), 1.0)
SWITCHES |= dict.fromkeys(("false", "off", "stopped", "停止"), 0.0)
# Too numerous to count means over 200 colonies on a filter, which holds at most 100 mL of the sample.
_IN_WORDS = {"nil": "0", "tntc": ">200"}
_CELL = re.compile(
    r"(?:e |e(?=\d*\.))?"  # USGS's mark of an estimate
    r"(?P<side>(?:nd ?)?[<≤]=?|[>≥]=?)?\s*(?P<sign>[-+−–]?)(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?)"
    r"(?P<power>e[-+]?\d{1,3})?\s*(?P<rest>.*)",
    re.ASCII,
)
# Letters after a number. U and J are American laboratories' undetected and estimated; N and T are HJ 212's.
_QUALIFIERS = {
    spelling: flag
    for letters, flag in (("lu", Flag.BELOW), ("jn", Flag.MEASURED))
    for letter in letters
    for spelling in (letter, f"({letter})")
} | {"(t)": Flag.ABOVE}
_QUALIFIERS |= dict.fromkeys(("*", "**", "!"), Flag.MEASURED)  # often the very results that break a limit
_HARMLESS_NOTE = re.compile(r"[(\[]?(?:confirmed|(?:re)?checked|verified|ok|已复核|已确认)[)\]]?$")
_SPELLINGS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,\d+)?"),
}


class CellValue(NamedTuple):
    """What a cell says. 1.234 and 1,234 each have two readings, one for each decimal mark."""

    with_point: float
    with_comma: float
    flag: Flag = Flag.MEASURED
    unit: str = ""
    decimal_mark: str = ""  # where the cell shows which it is

    @property
    def ambiguous(self) -> bool:
        """Whether the number depends on the decimal mark."""
        return abs(self.with_point - self.with_comma) > 0

    @property
    def blank(self) -> bool:
        return math.isnan(self.with_point) and self.flag == Flag.MEASURED

    def number(self, decimal: str) -> float:
        return self.with_comma if decimal == "," else self.with_point


NO_VALUE = CellValue(math.nan, math.nan)


@lru_cache(maxsize=16384)
def read_value(text: str) -> CellValue | None:
    """What `text` says, or None if it cannot be read."""
    if not text.isascii():  # folding would make 103 of 10³
        text = re.sub(r"(?<=\d)(?=[⁻⁰¹²³⁴-⁹])", "^", text)
    text = re.sub(r"(?<=\d) ?[×x*] ?10\^?(?=[-−]?\d)", "e", fold(text).removeprefix("'")).replace("e−", "e-")
    if text.startswith('="') and text.endswith('"'):  # how exports keep a spreadsheet from changing a cell
        text = text[2:-1]
    match = _CELL.fullmatch(text) if len(text) <= 64 else None
    if not match:
        if _NOT_DETECTED.fullmatch(text):
            return CellValue(math.nan, math.nan, Flag.NOT_DETECTED)
        if text in SWITCHES:
            return CellValue(SWITCHES[text], SWITCHES[text])
        if text in _IN_WORDS:
            return read_value(_IN_WORDS[text])
        return NO_VALUE if _MISSING.fullmatch(text) else None

    side, digits, unit = match["side"] or "", match["digits"], _HARMLESS_NOTE.sub("", match["rest"]).strip()
    flag = Flag.MEASURED
    if side:
        flag = Flag.ABOVE if side[0] in ">≥" else Flag.BELOW
    if unit in _QUALIFIERS:
        flag, unit = _QUALIFIERS[unit] or flag, ""
    elif re.fullmatch(r"\([fmsdcb]\)", unit):
        return NO_VALUE
    marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(digits)]
    if not marks or (unit and not is_unit(unit)):
        return None
    sign = 1 if match["sign"] in ("", "+") else -1
    scale = sign / 2 if flag == Flag.BELOW else sign
    numbers = [
        scale * float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (match["power"] or ""))
        for mark in marks
    ]
    if abs(numbers[0]) > LARGEST:
        return None
    return CellValue(numbers[0], numbers[-1], flag, unit, marks[0] if len(marks) == 1 else "")


def is_analyser_state(text: str, name: str, unit: str) -> bool:
    """Whether `text` is no value of the column: "OFF" says that an analyser was, not that it found none."""
    return fold(text) in SWITCHES and find_quantity(name, unit).analysed


def parse_value(text: str, decimal: str | None = None, unit: str = "") -> tuple[float, Flag]:
    """One typed value: "<0.05" gives (0.025, BELOW), "ND" (NaN, NOT_DETECTED), and a missing mark NaN.

    `decimal` settles 1.234 and 1,234. Without it, a point is the decimal mark, and 1,234 is an error.
    A value that is typed with a unit, as "0.308 g/L" is, is converted to `unit`.
    """
    value = read_value(text)
    if value is None:
        raise ClearwellError(
            say('"{text}" is not a value. Write a number such as 12.5, <0.05, >300 or ND.', text=text[:80])
        )
    if value.ambiguous and decimal is None and "," in fold(text):
        raise ClearwellError(
            say(
                '"{text}" could be {one} or {other}. Write it as one of these.',
                text=text,
                one=value.with_point,
                other=value.with_comma,
            )
        )
    conversion = find_conversion(value.unit, unit)
    if conversion is None:
        raise ClearwellError(
            say('"{text}" cannot be converted to {unit}. Write it in {unit}.', text=text, unit=unit)
        )
    return conversion.apply(value.number(decimal or ".")), value.flag
