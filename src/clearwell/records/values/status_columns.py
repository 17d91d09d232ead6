"""Status columns: which they are, whose they are, and what they do to a number."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clearwell.arrays import Codes
from clearwell.language import say
from clearwell.records.cells.quality_flag import (
    DASHES,
    FLAG_CONVENTIONS,
    FlagConvention,
    QualityFlag,
    find_flag_convention,
    read_code,
    read_quality_flag,
    shows_opc,
)
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, factorize
from clearwell.records.column_names import fold, key, stem, words
from clearwell.records.keywords import OF_THE_RESULT, STATUS, VERDICT, name_matches
from clearwell.records.table import Flag
from clearwell.records.values.parse_column import Numbers

_CODE_SUFFIX = "_cd"  # USGS ends the name of every column of codes so
_SWITCHES = {"true", "false", "on", "off", "y", "n", "yes", "no"}
_SIGNS = {"<", ">"}
_MAX_MARKS = 100  # the commonest settle the convention
_MAX_CODES = 30  # a column with more different numbers measures something

# A laboratory writes "Fail" beside a true result that breaks its limit, and an instrument beside a false one.
_FAILS = {"fail", "failed"}
_PASS_OR_FAIL = FlagConvention(
    say("a verdict on the water"), {QualityFlag.GOOD: "pass passed", QualityFlag.UNKNOWN: " ".join(_FAILS)}
)
_OF_THE_READING = re.compile(r"\b(?:qc|qa|opc|data|valid\w*)\b")
_INSTRUMENT_WORDS = {"good", "bad", "normal", "fault", "error", "offline", "calibration", "maintenance"}


@dataclass(frozen=True, eq=False)
class StatusColumn(RawColumn):
    """A column that judges other numbers. Its convention is settled once, and holds for any of its rows."""

    convention: FlagConvention = FLAG_CONVENTIONS["words"]

    def read(self) -> tuple[Codes, list[str]]:
        """Each row's `QualityFlag`, and the marks whose meaning is not known."""
        distinct, places = factorize(self.cells)
        texts = [text.strip().removesuffix(".0") for text in distinct]
        found = [self.convention.read(text) for text in texts]
        unknown = [text for text, flag in zip(texts, found, strict=True) if flag is QualityFlag.UNKNOWN]
        return np.array(found, np.uint8)[places], unknown


def settle_statuses(raw: RawTable) -> RawTable:
    """The table with each of its status columns as a `StatusColumn`."""
    stems = {stem(column.name) for column in raw.columns}
    columns = list(raw.columns)
    for k, column in enumerate(columns):
        if _is_status(column, stems):
            convention = _find_convention(column)
            columns[k] = StatusColumn(
                column.name, column.cells, column.numbers, column.unit, column.named, convention
            )
    return replace(raw, columns=columns)


def _find_convention(column: RawColumn) -> FlagConvention:
    marks = _list_marks(column)
    convention = find_flag_convention(marks, column.name, usual=next(filter(None, marks), None))
    texts = set(map(fold, marks))
    of_the_reading = _OF_THE_READING.search(words(column.name)) or texts & _INSTRUMENT_WORDS
    return _PASS_OR_FAIL if texts & _FAILS and not of_the_reading else convention


def _list_marks(column: RawColumn) -> list[str]:
    """The different cells, the commonest first. Blank is ""."""
    counts = column.cells.rename("mark").value_counts().cast({"mark": pl.String})
    commonest = counts.sort("count", "mark", descending=True)["mark"].head(_MAX_MARKS)
    return commonest.fill_null("").str.strip_chars().to_list()


def _is_status(column: RawColumn, stems: set[str]) -> bool:
    if column.kind is CellType.NUMBER and not (
        column.name.endswith(_CODE_SUFFIX) or name_matches(column.name, STATUS)
    ):
        return False
    marks = {fold(cell) for cell in set(column.sample) if cell.strip(DASHES)}
    if column.name.endswith(_CODE_SUFFIX):
        return column.kind is not CellType.NUMBER or all(map(str.isalnum, marks))
    if not name_matches(column.name, STATUS):
        return _holds_only_marks(column, marks)
    if not marks:  # "Quality index" is a measurement that is still to come
        return bool(re.search(rf"(?:{STATUS.pattern})(?: \d+)?$", words(column.name)))
    if marks != {"n"} and all(read_code(mark.removesuffix(".0")) is not None for mark in marks - _SWITCHES):
        return _judges_by_codes(column, stems)
    if column.kind is CellType.NUMBER:
        return False
    return column.kind is CellType.TEXT or any(read_quality_flag(m) is not QualityFlag.UNKNOWN for m in marks)


def _holds_only_marks(column: RawColumn, marks: set[str]) -> bool:
    """Whether the cells show a status, under a name that does not."""
    if marks == {"="} or (marks & _SIGNS and all(len(mark) == 1 for mark in marks)):
        return True
    anonymous = not column.named or fold(column.name) == "q"
    if not (anonymous and marks & {"good", "n", "正常"}):
        return False
    return all(read_quality_flag(mark) is not QualityFlag.UNKNOWN for mark in marks)


def _judges_by_codes(column: RawColumn, stems: set[str]) -> bool:
    """A pump's status of 0 or 1, or on or off, is a measurement. A quality of 0 or 1 is not."""
    marks = _list_marks(column)
    subject = find_subject(column)
    if len(marks) > _MAX_CODES:
        return False
    if name_matches(column.name, VERDICT) and (not subject or subject in stems):
        return True
    return column.kind is CellType.TEXT or shows_opc(marks)


def find_subject(status: RawColumn) -> str:
    """The key of what a status is named for, as "COD flag" is for COD. A plain "Status" has none."""
    name = re.sub(r" \(\d+\)$|\.\d+$", "", status.name)
    if not (name_matches(name, STATUS) or name.endswith(_CODE_SUFFIX)):
        return ""
    rest = STATUS.sub("", words(name.removesuffix(_CODE_SUFFIX))).split()
    return "" if all(map(OF_THE_RESULT.fullmatch, rest)) else key(" ".join(rest))


def match_statuses(columns: Sequence[RawColumn]) -> dict[StatusColumn, list[RawColumn]]:
    """For each status, the columns that it judges: those it names, its neighbour, or its whole row."""
    statuses = [column for column in columns if isinstance(column, StatusColumn)]
    measured = [
        column
        for column in columns
        if not isinstance(column, StatusColumn) and column.kind in (CellType.NUMBER, CellType.BLANK)
    ]
    places = {column: k for k, column in enumerate(columns)}
    by_stem = {stem(column.name): column for column in measured}
    cuts = [bisect(measured, places[status], key=places.__getitem__) for status in statuses]
    result: dict[StatusColumn, list[RawColumn]] = {}
    for status, earlier, cut in zip(statuses, [0, *cuts], cuts, strict=False):
        is_named = name_matches(status.name, STATUS)
        at_an_end = len(statuses) == 1 and cut in (0, len(measured)) and is_named
        marks = set(status.sample)
        leads = cuts[0] == 0 or marks == {"<"} or (not is_named and bool(marks & _SIGNS))
        if (subject := find_subject(status)) in by_stem:
            result[status] = [by_stem[subject]]
        elif subject:
            result[status] = [c for c in measured[earlier:cut] if key(c.name).startswith(subject)]
        elif len(measured) == 1 or at_an_end:
            result[status] = measured
        elif leads and cut < len(measured):  # it stands before its number
            result[status] = measured[cut : cut + 1]
        else:
            result[status] = measured[max(earlier, cut - 1) : cut]
    return result


def apply_flags(numbers: Numbers, found: Codes) -> Numbers:
    """The numbers as their status has them."""
    if found.max(initial=0) <= QualityFlag.UNKNOWN:
        return numbers
    values, flags = numbers.values, numbers.flags
    plain = (flags == Flag.MEASURED) | (flags == Flag.UNREADABLE)
    bad, below = found == QualityFlag.BAD, (found == QualityFlag.BELOW) & plain
    flags[(found == QualityFlag.ABOVE) & plain & ~np.isnan(values)] = Flag.ABOVE
    flags[below] = np.where(values[below] > 0, Flag.BELOW, Flag.NOT_DETECTED)
    values[below] = np.where(values[below] > 0, values[below] / 2, np.nan)
    values[bad], flags[bad] = np.nan, Flag.MEASURED
    return numbers
