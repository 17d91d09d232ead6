"""What the mark beside a number says of it, in a file or in a live message.

Words such as "Good" mean the same everywhere. A letter or a code belongs to its convention: 0 is good in
OPC UA and bad in OPC DA, and D is a fault in HJ 212 but a diluted sample in an American laboratory.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.messages import list_names
from clearwell.records.column_names import fold, words


class QualityFlag(IntEnum):
    GOOD = 0
    UNKNOWN = 1
    BAD = 2
    ABOVE = 3
    BELOW = 4


_GOOD, _UNKNOWN, _BAD, _ABOVE, _BELOW = QualityFlag

_WORDS = {
    _GOOD: r"|=|good.*|ok|normal|valid|accepted|approved|final|validated|historical|preliminary|provisional"
    r"|unchecked|estimated|excellent|fair|gut|正常|有效|超标",
    _BAD: r"(?:bad|uncertain|fault|fail|maint|calib|error|suspect).*|questionable|invalid|err|cal|offline"
    r"|missing|stale|rejected|not reported|i/o timeout|comm\w* fail\w*|schlecht|störung"
    r"|.*(?:故障|异常|维护|校准|停运|无效).*",
    _ABOVE: r">=?|over ?range|(?:present )?above .*limit|超量程|超测量?上限",
    _BELOW: r"<=?|nd|not detected.*|non-?detect|(?:present )?below .*limit|未检出",
}
_CODE = re.compile(r"-?\d{1,11}|0x[0-9a-f]{1,8}")
_GROUPED_CODE = re.compile(r"-?[1-9]\d{0,2}(?:[,.' ]\d{3}){2,3}")
_ROUNDED_CODE = re.compile(r"-?\d[.,]\d+e\+?0?9")
_LABELLED_CODE = re.compile(r"(-?\d{1,11}) ?[(:-]? ?([^\W\d][^()]*)\)?")  # as in "120 (Suspect)"
_SEVERITY = 1 << 30  # OPC UA and Ignition set one of a code's top two bits unless it is good
_OPC_DA_GOOD = range(192, 220)
_OPC_DA_BITS = 0xFFFF  # a historian adds its own above these
_YES, _NO = "y yes true t 1 ja 是", "n no false f 0 nein 否"
_MAX_REMEMBERED_MARKS = 200
_MAX_MARK_LENGTH = 80
DASHES = "-–—/"  # stand for no mark


@dataclass(frozen=True)
class FlagConvention:
    """One system's letters and codes. `marks` gives the spellings of each meaning, a space apart."""

    title: str
    marks: Mapping[QualityFlag, str] = field(default_factory=dict)
    is_good_code: Callable[[int], bool] | None = None

    def read(self, mark: object) -> QualityFlag:
        """What a mark means. Of several, as in "P:Ice" or "J,U", the gravest counts."""
        text = _normalize(mark)
        if labelled := _LABELLED_CODE.fullmatch(text):
            text = labelled[2] if _read_word(labelled[2]) is not _UNKNOWN else text
        if (flag := self._read_one(text)) is not _UNKNOWN:
            return flag
        flags = [self._read_one(part) for part in re.split(r"[ ,;:]+", text)]
        if _UNKNOWN in flags and len(text.split()) > 1:  # a sentence, such as "not bad"
            return _UNKNOWN
        return _BAD if _BAD in flags else max(flags)

    def _read_one(self, text: str) -> QualityFlag:
        if self.is_good_code and (code := read_code(text)) is not None:
            return _GOOD if self.is_good_code(code) else _BAD
        own = (flag for flag, spellings in self.marks.items() if text in spellings.split())
        return next(own, _read_word(text))


def _is_good_in_opc_da(code: int) -> bool:
    return _is_good_in_opc_ua(code) and code & _OPC_DA_BITS in _OPC_DA_GOOD


def _is_good_in_opc_ua(code: int) -> bool:
    return 0 <= code < _SEVERITY


def _has_severity(code: int) -> bool:
    """Whether a code is of the size of OPC UA's bad ones, with a sign or without."""
    return abs(code) >= _SEVERITY // 2


FLAG_CONVENTIONS = {
    "words": FlagConvention(say("plain words")),
    "opc-ua": FlagConvention(say("OPC UA's codes"), is_good_code=_is_good_in_opc_ua),
    "opc-da": FlagConvention(say("the codes of OPC DA and Ignition"), is_good_code=_is_good_in_opc_da),
    "true-is-good": FlagConvention(say("yes for good"), {_GOOD: _YES, _BAD: _NO}),
    "true-is-bad": FlagConvention(say("yes for bad"), {_GOOD: _NO, _BAD: _YES}),
    "hj212": FlagConvention(say("HJ 212's letters"), {_GOOD: "n", _BAD: "f m s d c b", _ABOVE: "t"}),
    "laboratory": FlagConvention(
        say("laboratory qualifiers"), {_GOOD: "a b c d e h j j+ j- n p s", _BAD: "r", _BELOW: "u uj k t"}
    ),
    # Here R is a revised value, and "nd" is two letters: below the reporting level, and diluted.
    "usgs": FlagConvention(
        say("USGS's codes"),
        {_GOOD: "a b c d e n nd p r s", _BAD: "ice eqp mnt dis ssn bkw rat fld dry ***", _BELOW: "u t"},
    ),
    # WISKI's states as it is delivered. Each agency may add codes of its own.
    "wiski": FlagConvention(
        say("WISKI's states"),
        {_GOOD: "g ged e eed u ued 0 40 80 200", _BAD: "s sed m 120 160 255 -1"},
    ),
}

_WISKI_NAME = re.compile(r"state of value|value state|status des werte?s")
_WISKI_GOOD_CODES = {40, 200}
_OPC_UA_NAME = re.compile(r"status ?code|\bua\b")
_LABORATORY_NAME = re.compile(r"qualifier|\bqual\b|remark")
_USGS_NAME = re.compile(r" (?:cd|tx)$")
_CHINESE = re.compile(r"[一-鿿]")
_GOOD_NAME = re.compile(r"\bvalid|\bgood\b|有效")
_BAD_NAME = re.compile(r"invalid|questionable|suspect|\bbad\b")


def find_flag_convention(marks: Collection[object], name: str = "", usual: object = None) -> FlagConvention:
    """The convention that a column's marks and its name show.

    `usual` is its commonest mark. Where 0 and 1, or yes and no, could each be the good one, that one is.
    """
    return FLAG_CONVENTIONS[_name_convention([str(mark) for mark in marks], words(name), usual)]


def _name_convention(marks: list[str], name: str, usual: object) -> str:
    texts = {_normalize(mark) for mark in marks}
    symbols = {text for text in texts if _read_word(text) is _UNKNOWN}
    codes = [code for text in symbols if (code := read_code(text)) is not None]
    if _WISKI_NAME.search(name):
        return "wiski"
    if _USGS_NAME.search(name):
        return "usgs"
    if _WISKI_GOOD_CODES.intersection(codes) and not shows_opc(marks):
        return "wiski"
    if any(map(_is_good_in_opc_da, codes)):
        return "opc-da"
    if codes and (_OPC_UA_NAME.search(name) or any(map(_has_severity, codes))):
        return "opc-ua"
    if (
        symbols
        and symbols <= {*_YES.split(), *_NO.split()}
        and (polarity := _find_polarity(symbols, name, usual))
    ):
        return polarity
    if codes or not symbols:
        return "words"
    # A monitor under HJ 212 marks every reading, in capitals. A laboratory marks only the exceptions.
    marks_all = "n" in texts or "" not in texts
    capitals = all(mark.isupper() for mark in marks if _normalize(mark) in symbols)
    own_letters = symbols & set(" ".join(FLAG_CONVENTIONS["hj212"].marks.values()).split())
    if _CHINESE.search(name) or (
        own_letters and marks_all and capitals and not _LABORATORY_NAME.search(name)
    ):
        return "hj212"
    return "laboratory"


def _find_polarity(symbols: set[str], name: str, usual: object) -> str | None:
    """Which of yes and no is good. None where the marks may be something else, as N and T are in HJ 212."""
    if _BAD_NAME.search(name):
        return "true-is-bad"
    if _GOOD_NAME.search(name):
        return "true-is-good"
    if symbols <= {"n", "t", "f"} and symbols != {"t", "f"}:
        return None
    if symbols <= {"0", "1"} or "flag" in name.split():
        if usual is None or len(symbols) < 2:
            return None
        return "true-is-good" if _normalize(usual) in _YES.split() else "true-is-bad"
    return "true-is-good"


class QualityReader:
    """Reads the marks of one live feed, which come one at a time.

    `name` is that of the field. Unless `convention` names one, it is settled as a file's column is, by the
    marks so far. A mark that they leave open, as a first 0 under "quality" is, gives UNKNOWN.
    """

    def __init__(self, name: str = "", convention: str | None = None) -> None:
        if convention is not None and convention not in FLAG_CONVENTIONS:
            raise ClearwellError(
                say(
                    '"{name}" is no quality convention. Use {choices}.',
                    name=convention,
                    choices=list_names([*FLAG_CONVENTIONS], "or"),
                )
            )
        self._name = name
        self._is_given = convention is not None
        self._seen: set[str] = set()
        self.convention = FLAG_CONVENTIONS[convention or "words"]

    def read(self, mark: object) -> QualityFlag:
        text = str(mark)[:_MAX_MARK_LENGTH]
        if not self._is_given and text not in self._seen and len(self._seen) < _MAX_REMEMBERED_MARKS:
            self._seen.add(text)
            self.convention = find_flag_convention(self._seen, self._name)
        return self.convention.read(text)


def read_quality_flag(mark: object) -> QualityFlag:
    """What one mark means with nothing else to go by, such as "Good", "T" or 192."""
    return find_flag_convention([mark]).read(mark)


def shows_opc(marks: Collection[str]) -> bool:
    """Whether some of the marks are codes that no plain state, such as a pump's, would have."""
    codes = [code for mark in marks if (code := read_code(_normalize(mark))) is not None]
    return _OPC_DA_GOOD.start in codes or any(map(_has_severity, codes))


def _read_word(text: str) -> QualityFlag:
    return next((flag for flag, pattern in _WORDS.items() if re.fullmatch(pattern, text)), _UNKNOWN)


def read_code(text: str) -> int | None:
    """A mark as a whole number, also as a spreadsheet shows a long one: 2,150,694,912 or 2.15e+09."""
    if _ROUNDED_CODE.fullmatch(text):
        return int(float(text.replace(",", ".")))
    if _GROUPED_CODE.fullmatch(text):
        return int(re.sub(r"[^-\d]", "", text))
    return int(text, 16 if "x" in text else 10) if _CODE.fullmatch(text) else None


def _normalize(mark: object) -> str:
    text = fold(str(mark)[:_MAX_MARK_LENGTH]).removesuffix(".0")
    return text if text.strip(DASHES) else ""
