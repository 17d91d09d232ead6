"""An irregular series as it stood at given times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.lookback import look_back

NONE = np.empty(0, np.int64)


class Lookup(NamedTuple):
    past: Floats  # (times, lags)
    means: Floats  # (times, spans)
    ages: Ints  # of the latest value; -1 where there is none


def look_up(series: tuple[Ints, Floats], at: Ints, lags: Ints = NONE, spans: Ints = NONE) -> Lookup:
    """The values `lags` before each of `at`, and the moving means over `spans`, as in `look_back`."""
    found = Lookup(
        np.empty((len(at), len(lags))), np.empty((len(at), len(spans))), np.empty(len(at), np.int64)
    )
    look_back(*series, at, lags, spans, found.past, found.means, found.ages)
    return found


def look_up_each(series: Sequence[tuple[Ints, Floats]], at: Ints, lags: Ints, spans: Ints) -> Lookup:
    """Each of `series` has a row of its own in the other three. What is found has an axis for them second."""
    past, means = np.empty((*at.shape, lags.shape[1])), np.empty((*at.shape, spans.shape[1]))
    ages, lags, spans = np.empty(at.shape, np.int64), np.ascontiguousarray(lags), np.ascontiguousarray(spans)
    for each, *rest in zip(series, at, lags, spans, past, means, ages, strict=True):
        look_back(*each, *rest)
    return Lookup(past.swapaxes(0, 1).copy(), means.swapaxes(0, 1).copy(), ages.T.copy())
