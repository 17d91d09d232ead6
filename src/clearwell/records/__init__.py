"""Plant files to one checked table."""

from clearwell.records.account import Account, Omission
from clearwell.records.amendments import amend
from clearwell.records.calculation.calculate import calculate
from clearwell.records.calculation.timing import Pace
from clearwell.records.cells.date import read_unix_seconds
from clearwell.records.cells.number import is_analyser_state, parse_value
from clearwell.records.cells.quality_flag import (
    FLAG_CONVENTIONS,
    QualityFlag,
    QualityReader,
    read_quality_flag,
)
from clearwell.records.checks.base import Finding
from clearwell.records.checks.findings import findings
from clearwell.records.checks.leakage import find_leakage
from clearwell.records.checks.pegged import find_pegged
from clearwell.records.checks.sensor_faults import SCREEN_MEMORY, Fault, impossible, screen
from clearwell.records.column_names import find_name, match_name
from clearwell.records.context import MAX_COLUMNS, Context
from clearwell.records.conventions import (
    DateOrder,
    Exclusion,
    Exclusions,
    FileConventions,
    Formulas,
    Layout,
    Renaming,
    Renamings,
)
from clearwell.records.export import summarize, write_csv
from clearwell.records.formula import Formula
from clearwell.records.reader import local_zone, read
from clearwell.records.sources import Loaded, Source, load
from clearwell.records.table import Column, DetectionLimit, Flag, Reported, Table, resolve_non_detects
from clearwell.records.units import Conversion, convert_unit, find_conversion, find_load_factor, same_unit
from clearwell.timeutils import parse_time

__all__ = [
    "FLAG_CONVENTIONS",
    "MAX_COLUMNS",
    "SCREEN_MEMORY",
    "Account",
    "Column",
    "Context",
    "Conversion",
    "DateOrder",
    "DetectionLimit",
    "Exclusion",
    "Exclusions",
    "Fault",
    "FileConventions",
    "Finding",
    "Flag",
    "Formula",
    "Formulas",
    "Layout",
    "Loaded",
    "Omission",
    "Pace",
    "QualityFlag",
    "QualityReader",
    "Renaming",
    "Renamings",
    "Reported",
    "Source",
    "Table",
    "amend",
    "calculate",
    "convert_unit",
    "find_conversion",
    "find_leakage",
    "find_load_factor",
    "find_name",
    "find_pegged",
    "findings",
    "impossible",
    "is_analyser_state",
    "load",
    "local_zone",
    "match_name",
    "parse_time",
    "parse_value",
    "read",
    "read_quality_flag",
    "read_unix_seconds",
    "resolve_non_detects",
    "same_unit",
    "screen",
    "summarize",
    "write_csv",
]
