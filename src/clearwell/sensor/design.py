"""Rows to the numbers that a model sees, and its answer back to the target's unit."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.models.base import Scale
from clearwell.records.clock import DAY, WEEK
from clearwell.sensor.rows import Rows
from clearwell.sensor.task import Task

Columns = Literal["inputs", "bare", "compact", "rich", "window"]
Anchor = Literal["none", "mean", "best"]

_ROWS_FOR_CYCLES = 60  # with fewer, a model gets only the inputs and the level of recent results


@dataclass(frozen=True)
class Recipe:
    """How a member frames its problem.

    It predicts the change from an `anchor`: nothing, a moving mean, or whichever of the last result and the
    moving means fits best. A softness s > 0 takes log(value + s × mean) of a column that is never negative.
    """

    columns: Columns = "compact"
    anchor: Anchor = "best"
    target_softness: float = 0.0
    input_softness: float = 0.0
    tamed: bool = False  # whether spikes in the results and inputs are cut
    steps: int = 1  # of a window


@dataclass(frozen=True)
class Design:
    """A recipe with everything that it learns from training rows."""

    recipe: Recipe
    spacing: int  # of the results
    forecasts: bool
    shifts: Floats  # added before the logarithm, for the target and then each input; NaN for none
    centre: float
    anchor: int  # a column of the last result and the moving means, or -1
    typical: Floats  # (3, columns): the lowest allowed value, the one for a blank, and the highest
    x_scale: Scale
    y_scale: Scale

    @classmethod
    def learn(cls, recipe: Recipe, task: Task, known: Rows) -> Self:
        if not task.timed:
            recipe = replace(recipe, columns="inputs", anchor="none", tamed=False)
        elif len(known) < _ROWS_FOR_CYCLES and recipe.columns in ("compact", "rich"):
            recipe = replace(recipe, columns="bare")
        shifts = np.array(
            [_shift(known.target, recipe.target_softness)]
            + [_shift(values, recipe.input_softness) for values in known.inputs[:, :, 0].T]
        )
        y = _warp(known.target, shifts[0])
        same = Scale(np.zeros(()), np.ones(()))
        design = cls(
            recipe,
            task.target.spacing,
            task.forecasts,
            shifts,
            float(np.median(y)),
            -1,
            np.empty(0),
            same,
            same,
        )
        errors = np.abs(design._candidates(known) - y[:, None]).mean(axis=0)
        design = replace(design, anchor={"none": -1, "mean": 2, "best": int(errors.argmin())}[recipe.anchor])
        x = design._columns(known)
        x[:, np.isnan(x).all(axis=0)] = 0
        low, high = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
        margin = (high - low) * (0.1 if recipe.tamed else 1.0)
        design = replace(design, typical=np.stack([low - margin, np.nanmedian(x, axis=0), high + margin]))
        x = design.x(known)
        x_scale = Scale.standard(x).ignoring_constants(x)
        return replace(design, x_scale=x_scale, y_scale=Scale.standard(design.y(known)))

    def x(self, rows: Rows) -> Floats:
        low, blank, high = self.typical
        x = self._columns(rows)
        return self.x_scale.apply(np.where(np.isnan(x), blank, x).clip(low, high))

    def y(self, rows: Rows) -> Floats:
        return self.y_scale.apply(_warp(rows.target, self.shifts[0]) - self._anchors(rows))

    def restore(self, y: Floats, rows: Rows) -> Floats:
        warped, shift = self.y_scale.undo(y) + self._anchors(rows), self.shifts[0]
        return warped if np.isnan(shift) else np.exp(warped) - shift

    def _candidates(self, rows: Rows) -> Floats:
        values = _warp(np.column_stack([rows.results[:, 0], rows.levels]), self.shifts[0])
        return np.where(np.isnan(values), self.centre, values)

    def _anchors(self, rows: Rows) -> Floats:
        return self._candidates(rows)[:, self.anchor] if self.anchor >= 0 else np.zeros(len(rows))

    def _columns(self, rows: Rows) -> Floats:
        kind, steps = self.recipe.columns, self.recipe.steps
        inputs = self._warp_inputs(rows.inputs[:, :, : max(steps, 3)])
        if kind == "inputs":
            no_inputs = np.zeros((len(rows), 1))  # an estimator needs at least one column
            return inputs[:, :, :steps].reshape(len(rows), -1) if inputs.size else no_inputs
        if kind == "window":
            signals = np.concatenate([rows.results[:, None, :steps], inputs[:, :, :steps]], axis=1)
            return signals[:, :, ::-1].transpose(0, 2, 1).reshape(len(rows), -1)
        anchor = self._anchors(rows)[:, None]
        levels = self._candidates(rows) - anchor
        if kind == "bare":
            return np.hstack([inputs[:, :, 0], anchor, levels[:, [0, 2]]])
        results = _warp(rows.results, self.shifts[0]) - anchor
        rich = kind == "rich"
        parts = [inputs[:, :, 0], anchor, levels, results[:, 1 : 6 if rich and rows.daily.size else 3]]
        parts += self._cycles(rows, anchor) + self._input_changes(rows, inputs)
        parts.append(_clock(rows.times, self.spacing, harmonics=3 if rich else 2))
        if rich:
            unrest = np.abs(np.diff(results[:, :8], axis=1)).mean(axis=1)
            medians = [np.median(results[:, :count], axis=1) for count in (3, 7)]
            age = np.log1p(rows.result_age.clip(min=0) / self.spacing)
            parts.append(np.column_stack([*medians, np.sqrt(unrest), age]))
        return np.hstack(parts)

    def _cycles(self, rows: Rows, anchor: Floats) -> list[Floats]:
        """Where the target stood at this time on earlier days and weeks, and how it had got there."""
        daily, weekly = _warp(rows.daily, self.shifts[0]), _warp(rows.weekly, self.shifts[0])
        cycles = [cycle for cycle in (daily[:, :, :1], daily[:, :, :4], daily, weekly) if cycle.shape[2]]
        if not daily.shape[2]:
            return [cycle[:, :1].mean(axis=2) - anchor for cycle in cycles]
        means = [cycle.mean(axis=2) for cycle in [*cycles, weekly[:, :, :1]]]
        return [part for mean in means for part in (mean[:, :1] - anchor, mean[:, :1] - mean[:, 1:])]

    def _input_changes(self, rows: Rows, inputs: Floats) -> list[Floats]:
        """How the inputs have moved: of late in a forecast, and else since the newest result."""
        now, means = inputs[:, :, 0], self._warp_inputs(rows.input_means)
        if self.forecasts:
            changes = [now - inputs[:, :, 1], inputs[:, :, 1] - inputs[:, :, 2], now - means[:, :, 2]]
        else:
            then = self._warp_inputs(rows.inputs_then)
            changes = [now - then[:, :, 1], now - then[:, :, 0], means[:, :, 0] - then[:, :, 1]]
        return changes if self.recipe.columns == "rich" else changes[:1]

    def _warp_inputs(self, values: Floats) -> Floats:
        return _warp(values, self.shifts[1:, None])


def _shift(values: Floats, softness: float) -> float:
    present = values[~np.isnan(values)]
    positive = softness and len(present) and present.min() >= 0 and present.max() > 0
    return softness * float(present.mean()) if positive else np.nan


def _warp(values: Floats, shift: Floats) -> Floats:
    plain = np.isnan(shift)
    return values if plain.all() else np.where(plain, values, np.log(np.maximum(values, 0) + shift))


def _clock(times: Ints, spacing: int, harmonics: int) -> Floats:
    """The time of day and of the week. 1 January 1970 was a Thursday."""
    weekday = (times // DAY + 3) % 7
    angles = [2 * np.pi * (times % WEEK) / WEEK]
    days = [weekday >= 5]
    if spacing < DAY:
        angles += [2 * np.pi * k * (times % DAY) / DAY for k in range(1, harmonics + 1)]
    else:
        days += [weekday == 0, weekday == 4, weekday == 6]
    return np.column_stack([*days, *np.sin(angles), *np.cos(angles)]).round(12)
