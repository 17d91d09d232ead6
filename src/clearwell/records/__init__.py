"""Plant files to one checked table."""

from clearwell.records.checks import findings
from clearwell.records.clock import parse_time
from clearwell.records.detection import Detection, resolve_non_detects
from clearwell.records.faults import SCREEN_MEMORY, Fault, impossible, screen
from clearwell.records.finding import Finding
from clearwell.records.leaks import giveaways
from clearwell.records.names import find_name, match_name
from clearwell.records.output import write_csv
from clearwell.records.reading import read
from clearwell.records.table import Column, Flag, Habits, Table
from clearwell.records.values import parse_value

__all__ = [
    "SCREEN_MEMORY",
    "Column",
    "Detection",
    "Fault",
    "Finding",
    "Flag",
    "Habits",
    "Table",
    "find_name",
    "findings",
    "giveaways",
    "impossible",
    "match_name",
    "parse_time",
    "parse_value",
    "read",
    "resolve_non_detects",
    "screen",
    "write_csv",
]
