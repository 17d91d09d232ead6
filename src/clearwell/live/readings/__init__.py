"""Readings as they are sent, checked and matched to a sensor's signals."""

from clearwell.live.readings.check import (
    MAX_BODY,
    CheckedReadings,
    RepeatedHourReading,
    check_column,
    check_readings,
    parse_json,
)
from clearwell.live.readings.names import find_signals, match_signals, same_signal
from clearwell.live.readings.rows import Row, format_reading, list_rows, make_column
from clearwell.live.readings.times import (
    CLOCK_SKEW,
    describe_future,
    latest_time,
    parse_range,
    sampling_times,
)

__all__ = [
    "CLOCK_SKEW",
    "MAX_BODY",
    "CheckedReadings",
    "RepeatedHourReading",
    "Row",
    "check_column",
    "check_readings",
    "describe_future",
    "find_signals",
    "format_reading",
    "latest_time",
    "list_rows",
    "make_column",
    "match_signals",
    "parse_json",
    "parse_range",
    "same_signal",
    "sampling_times",
]
