"""Predictions as they were issued. Blend weights and intervals come from their errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Codes, Floats, Ints
from clearwell.kernels import blending, intervals
from clearwell.sensor.columnar import Columnar
from clearwell.sensor.rows import Rows, View
from clearwell.sensor.status import Doubt, InputState, input_states, result_doubts
from clearwell.sensor.training import Training

_HALF_LIFE, _UNTIMED_HALF_LIFE = 60, 250  # of a result in the blend weights
_DRIFT = 2.5  # recent errors this many times the usual ones mean drift


@dataclass(frozen=True)
class Ledger(Columnar):
    members: Floats  # (rows, members)
    weights: Floats
    prediction: Floats
    bounds: Floats  # columns as in `kernels.intervals`
    input_states: Codes  # (rows, inputs)
    doubts: Codes

    @classmethod
    def empty(cls, members: int, inputs: int) -> Self:
        each, codes = np.empty((0, members)), np.empty((0, inputs), np.uint8)
        return cls(
            np.empty(0, np.int64), each, each, np.empty(0), np.empty((0, 6)), codes, np.empty(0, np.uint8)
        )

    def issue(self, view: View, training: Training, rows: Rows, members: Floats) -> Self:
        """The next entries: the members' predictions for `rows`, blended, with intervals and doubts."""
        task, target = view.task, view.history[0]
        half_life = _HALF_LIFE if task.timed else _UNTIMED_HALF_LIFE
        past = self[_scored(target.usable_at(self.times), self.doubts)]
        memory = max(intervals.MEMORY, blending.HALF_LIVES * half_life)
        past = past[max(int(np.searchsorted(past.times, rows.times[0] - view.lag, "right")) - memory, 0) :]
        times = np.concatenate([past.times, rows.times])
        actual = target.usable_at(times)
        doubts = result_doubts(view, rows)
        scored = _scored(actual, np.append(past.doubts, doubts))
        known = np.searchsorted(times[scored], rows.times - view.lag, "right")
        new = slice(len(past), None)

        members, weights = members.clip(min=training.lowest), np.empty_like(members)
        blended = np.concatenate([past.prediction, np.empty(len(rows))])
        all_members = np.vstack([past.members, members])
        blending.blend(all_members, view.targets(times), scored, known, half_life, blended, weights)

        states = input_states(view, rows, training.ranges)
        disagreement = np.sum(weights * (members - blended[new, None]) ** 2, axis=1)
        extra = _extra_variance(view, training, rows, states, disagreement)
        bounds = np.vstack([past.bounds, np.empty((len(rows), 6))])
        limit, floor = (np.nan if value is None else float(value) for value in (task.limit, task.floor))
        intervals.calibrate(
            blended, actual, scored, known, extra, 0.8 * training.deviation, task.timed, limit, floor, bounds
        )
        bounds[new, intervals.LOWER] = bounds[new, intervals.LOWER].clip(min=training.lowest)

        drifting = task.timed & (bounds[new, intervals.SURGE] > _DRIFT)
        doubts |= (drifting * Doubt.DRIFTING).astype(np.uint8)
        return type(self)(rows.times, members, weights, blended[new], bounds[new], states, doubts)


def _scored(actual: Floats, doubts: Codes) -> Ints:
    """The entries whose errors count."""
    return np.flatnonzero(~np.isnan(actual) & (doubts & Doubt.BLIND == 0))


def _extra_variance(
    view: View, training: Training, rows: Rows, states: Codes, disagreement: Floats
) -> Floats:
    """A factor on the usual error variance, and an addition to it, for what this row lacks."""
    absent = states >= InputState.MISSING
    factor = 1 + absent.sum(axis=1) / max(absent.shape[1], 1)
    added = disagreement + absent @ training.influence**2 / 2
    if view.task.timed:  # without results, the error grows towards the target's own spread
        memory = 24 * max(view.lag, view.task.target.spacing)
        added -= training.deviation**2 * np.expm1(-rows.result_age.clip(min=0) / memory)
    return np.column_stack([factor, added])
