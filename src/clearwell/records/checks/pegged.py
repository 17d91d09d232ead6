"""An analyser that sits at the top of its range. Its readings say only that the truth is at least so high."""

from collections.abc import Iterator

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import as_number, say
from clearwell.messages import describe_period, format_whole
from clearwell.records.checks.base import Finding, find_periods
from clearwell.records.quantities import Zero, find_quantity
from clearwell.records.table import Column
from clearwell.timegrid import find_runs
from clearwell.timeutils import HOUR

_MIN_STRETCH, _MIN_READINGS = 12 * HOUR, 8
_JITTER = 0.02  # of the way from the usual reading to the highest
_PILE = 5  # times as many readings at the top as just below it. A smooth peak has under three.


def find_pegged(name: str, unit: str, times: Ints, values: Floats) -> Bools:
    """The readings in long runs at the highest value. A dose or a pump may rest at its most."""
    pegged = np.zeros(len(values), bool)
    if not len(values) or find_quantity(name, unit).zero is Zero.OFTEN:
        return pegged
    highest = values.max()
    band = _JITTER * (highest - np.quantile(values, 0.25))
    at_top = values >= highest - band
    just_below = ~at_top & (values >= highest - 2 * band)
    is_coarse = len(np.unique(values[~at_top])) < _MIN_READINGS
    if is_coarse or at_top.sum() < _PILE * just_below.sum():
        return pegged
    for start, stop in find_runs(at_top).tolist():
        pegged[start:stop] = stop - start >= _MIN_READINGS and times[stop - 1] - times[start] >= _MIN_STRETCH
    return pegged


def check_ceiling(column: Column) -> Iterator[Finding]:
    """`column` has times, and no blanks."""
    pegged = find_pegged(column.name, column.unit, column.times, column.values)
    if pegged.any():
        times, ceiling = column.times[pegged], np.median(column.values[pegged])
        message = say(
            '"{column}" sits at its ceiling of {value} for {count} readings {period}. The true values may be '
            "higher, so a sensor is not scored on these. Check the analyser's range.",
            column=column.name,
            value=as_number(f"{ceiling:.4g}"),
            count=format_whole(len(times)),
            period=describe_period(times[0], times[-1]),
        )
        yield Finding("pegged", (column.name,), message, find_periods(column.times, pegged))
