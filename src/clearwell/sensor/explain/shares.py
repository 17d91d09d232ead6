"""Shapley's (1953) shares of a prediction, from sampled orders. They ask a model only for predictions."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.timeutils import HOUR, WEEK

_ROW_BUDGET, _MAX_ORDER_PAIRS = 400, 8
_CALENDAR_STRIDE = 3 * HOUR  # at least, between the times that stand for a whole week


@dataclass(frozen=True)
class Shares:
    inputs: Floats
    calendar: float  # what this time adds to the whole week's mean, with usual inputs

    @classmethod
    def of(cls, model: HorizonModel, view: AsOfView, row: LagFeatures, usual: LagFeatures) -> Self:
        """The inputs go from `usual` to their values in `row` one by one, and each gets what it adds."""
        count = len(view.task.inputs)
        turns = _draw_turns(count)
        still_usual = (turns[:, None, :] >= np.arange(count + 1)[:, None]).reshape(
            len(turns) * (count + 1), count
        )
        shifts = _sample_week(view)
        chosen = np.vstack([np.ones((len(shifts), count), bool), still_usual])
        rows = row[np.zeros(len(chosen), np.int64)].with_inputs_of(usual, chosen)
        rows = replace(rows, calendar=rows.calendar - np.pad(shifts, (0, len(still_usual))))
        week, walks = np.split(model.estimate(view, rows), [len(shifts)])
        gains = np.diff(walks.reshape(len(turns), count + 1), axis=1)
        inputs = np.take_along_axis(gains, turns, axis=1).mean(axis=0)
        return cls(inputs, float(week[0] - week.mean()))


def _draw_turns(count: int) -> Ints:
    """Each input's turn in each order. An order and its reverse share out any pair's joint part evenly."""
    pairs = min(max(_ROW_BUDGET // (2 * count + 2), 1), _MAX_ORDER_PAIRS)
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    return np.vstack([turns, count - 1 - turns])


def _sample_week(view: AsOfView) -> Ints:
    """Lengths of time from zero, spread over a week as results are."""
    stride = max(view.task.target.spacing, _CALENDAR_STRIDE)
    return stride * np.arange(math.ceil(WEEK / stride) if view.task.timed else 1)
