"""Features to the scaled numbers that a model sees, and its answer back to the target's unit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels.binning import NEWEST
from clearwell.learners.scale import Scale
from clearwell.sensor.features.columns import Feature, Setting, make_features
from clearwell.sensor.features.dynamics import measure_explained
from clearwell.sensor.features.lags import NOW, InputLags, LagFeatures
from clearwell.sensor.features.spec import FeatureSpec
from clearwell.sensor.features.usual import UsualRange
from clearwell.sensor.task import Task

# An anchor is a column of the last result, the moving means and the newest reading.
_NO_ANCHOR, _MEAN_ANCHOR = -1, 2
_MAX_DETAILED = 16  # inputs: the features of more would cost much, and drown the few that tell
_VALUES_OF_INPUTS = ("values", "means", "then", "responses", "ends")


@dataclass(frozen=True)
class FeatureMaker:
    """Makes unscaled features, after any logarithms."""

    spec: FeatureSpec
    setting: Setting
    log_offsets: Floats  # for the target and then each input; NaN for no logarithm
    median: float  # of the target, which stands in before the first result
    reach: float  # how far a single reading may lie from its step's mean: the target's range
    anchor: int = _NO_ANCHOR

    @classmethod
    def learn(cls, spec: FeatureSpec, task: Task, known: LagFeatures) -> Self:
        if not task.timed:
            spec = replace(spec, columns="inputs", anchor="none")
        detailed = _choose_detailed(known, len(task.inputs) if spec.columns == "window" else _MAX_DETAILED)
        recent = tuple(task.forecasts and not task.inputs[i].ahead for i in detailed)
        setting = Setting(task.target.spacing, task.continuous, detailed, recent, len(known))
        input_offsets = [_log_offset(values, spec.input_log_offset) for values in known.inputs.now.T]
        offsets = np.array([_log_offset(known.target, spec.target_log_offset), *input_offsets])
        maker = cls(spec, setting, offsets, float(np.median(known.target)), float(np.ptp(known.target)))
        if spec.anchor != "best":
            return replace(maker, anchor=_MEAN_ANCHOR if spec.anchor == "mean" else _NO_ANCHOR)
        errors = np.abs(maker._levels(known) - maker.log_target(known.target)[:, None]).mean(axis=0)
        return replace(maker, anchor=int(errors.argmin()))

    def features(self, rows: LagFeatures) -> list[Feature]:
        now, inputs = self._log_inputs(rows.inputs)
        if self.spec.columns in ("inputs", "wide"):
            return make_features(
                replace(rows, inputs=inputs), now, np.zeros(len(rows)), self.spec, self.setting
            )
        levels = self._levels(rows)
        logged = replace(
            rows,
            results=self.log_target(rows.results),
            levels=levels[:, 1:-1],
            shape=self.log_target(self._readings(rows)),
            daily=self.log_target(rows.daily),
            weekly=self.log_target(rows.weekly),
            inputs=inputs,
        )
        anchors = np.zeros(len(rows)) if self.anchor == _NO_ANCHOR else levels[:, self.anchor]
        return make_features(logged, now, anchors, self.spec, self.setting)

    def anchors(self, rows: LagFeatures) -> Floats:
        return np.zeros(len(rows)) if self.anchor == _NO_ANCHOR else self._levels(rows)[:, self.anchor]

    def change(self, rows: LagFeatures) -> Floats:
        """The target, less its anchor."""
        return self.log_target(rows.target) - self.anchors(rows)

    def log_target(self, values: Floats) -> Floats:
        return _take_logs(values, self.log_offsets[0]) if self._is_logged[0] else values

    def unlog_target(self, values: Floats) -> Floats:
        return np.exp(values) - self.log_offsets[0] if self._is_logged[0] else values

    @cached_property
    def _is_logged(self) -> tuple[bool, bool]:
        """Whether the target is, and whether any input is."""
        logged: Bools = ~np.isnan(self.log_offsets)
        return bool(logged[0]), bool(logged[1:].any())

    def _readings(self, rows: LagFeatures) -> Floats:
        """The newest result's shape, as values of the target."""
        return rows.results[:, :1] + np.minimum(np.maximum(rows.shape, -self.reach), self.reach)

    def _log_inputs(self, inputs: InputLags) -> tuple[Floats, InputLags]:
        """The present value of all, and the detailed inputs."""
        detailed = inputs.select(self.setting.detailed)
        if not self._is_logged[1]:
            return inputs.now, detailed
        offsets = self.log_offsets[1:, None][list(self.setting.detailed)]
        logged: dict[str, Any] = {
            name: _take_some_logs(getattr(detailed, name), offsets) for name in _VALUES_OF_INPUTS
        }
        return _take_some_logs(inputs.now, self.log_offsets[1:]), replace(detailed, **logged)

    def _levels(self, rows: LagFeatures) -> Floats:
        values = np.concatenate(
            [rows.results[:, :1], rows.levels, self._readings(rows)[:, NEWEST, None]], axis=1
        )
        return self.log_target(np.where(np.isnan(values), self.median, values))


@dataclass(frozen=True)
class FeatureTransformer:
    """Picks, fills, limits and scales features, as it has learned to on training rows."""

    maker: FeatureMaker
    kept: Ints  # the columns that varied and were no copy of another
    names: tuple[str, ...]
    lowest: Floats
    highest: Floats
    filling: Floats  # for a blank
    x_scale: Scale
    y_scale: Scale

    @classmethod
    def learn(cls, spec: FeatureSpec, task: Task, known: LagFeatures) -> Self:
        return cls.learn_and_apply(spec, task, known)[0]

    @classmethod
    def learn_and_apply(cls, spec: FeatureSpec, task: Task, known: LagFeatures) -> tuple[Self, Floats]:
        """A transformer, and its `x` of the rows that it learned from."""
        maker = FeatureMaker.learn(spec, task, known)
        features, inputs = maker.features(known), [signal.name for signal in task.inputs]
        names = [name for feature in features for name in feature.names(inputs, maker.setting)]
        x = _join(features, len(known))
        kept = np.arange(len(x) - 1) if maker.spec.columns == "window" else _find_informative(x)
        x = x[kept].T
        filling = x.mean(axis=0)
        for column in np.flatnonzero(np.isnan(filling)):
            values, blank = x[:, column], np.isnan(x[:, column])
            filling[column] = values[blank] = 0 if blank.all() else np.median(values[~blank])
        low, high, scale = x.min(axis=0), x.max(axis=0), Scale.standard(x).ignoring_constants(x)
        if spec.unit_length:
            scale = replace(scale, factor=scale.factor * np.sqrt(len(kept)))
        transformer = cls(
            maker=maker,
            kept=kept,
            names=tuple([*names, "constant"][column] for column in kept),
            lowest=low - spec.margin * (high - low),
            highest=high + spec.margin * (high - low),
            filling=filling,
            x_scale=scale,
            y_scale=Scale.standard(maker.change(known)),
        )
        return transformer, np.ascontiguousarray(scale.apply(x))

    @property
    def is_anchored(self) -> bool:
        return self.maker.anchor != _NO_ANCHOR

    def unscaled(self, rows: LagFeatures) -> Floats:
        """The features that have `names`; NaN where one is not known."""
        return _join(self.maker.features(rows), len(rows)).take(self.kept, axis=0).T

    def x(self, rows: LagFeatures) -> Floats:
        x = self.unscaled(rows)
        x = np.minimum(np.maximum(np.where(np.isnan(x), self.filling, x), self.lowest), self.highest)
        return np.ascontiguousarray(self.x_scale.apply(x))

    def y(self, rows: LagFeatures) -> Floats:
        return self.y_scale.apply(self.maker.change(rows))

    def anchors(self, rows: LagFeatures) -> Floats:
        return self.maker.anchors(rows)

    def scale_results(self, results: Floats, anchors: Floats) -> Floats:
        """The `y` of rows that have these `results` and `anchors`."""
        return self.y_scale.apply(self.maker.log_target(results) - anchors)

    def restore(self, y: Floats, anchors: Floats) -> Floats:
        return self.maker.unlog_target(self.y_scale.undo(y) + anchors)


def _choose_detailed(known: LagFeatures, most: int) -> tuple[int, ...]:
    """Of many inputs, those whose response goes most with the target, in its level or in its changes."""
    responses, count = known.inputs.responses[:, :, NOW], known.inputs.ages.shape[1]
    if count <= most:
        return tuple(range(count))
    levels = np.nan_to_num(responses - UsualRange.of(responses).middle)
    by_level = measure_explained(levels - levels.mean(axis=0), known.target)
    by_change = measure_explained(np.diff(levels, axis=0), np.diff(known.target))
    return tuple(sorted(np.argsort(-(by_level + by_change), kind="stable")[:most].tolist()))


def _join(features: list[Feature], count: int) -> Floats:
    """A row for each feature. A constant comes last, since an estimator needs one even where none varies."""
    joined = [values[None] if values.ndim == 1 else values.T for _, values in features]
    return np.concatenate([*joined, np.zeros((1, count))], out=np.empty((sum(map(len, joined)) + 1, count)))


def _find_informative(features: Floats) -> Ints:
    varying = np.flatnonzero(np.fmax.reduce(features, axis=1) > np.fmin.reduce(features, axis=1))
    first_of_each = {features[number].tobytes(): number for number in varying[::-1]}
    return np.array(sorted(first_of_each.values()) or [len(features) - 1])


def _log_offset(values: Floats, share: float) -> float:
    if not share:
        return np.nan
    present = values[~np.isnan(values)]
    positive = len(present) and present.min() >= 0 and present.max() > 0
    return share * float(present.mean()) if positive else np.nan


def _take_logs(values: Floats, offsets: Floats) -> Floats:
    return np.log(np.maximum(values, 0) + offsets)


def _take_some_logs(values: Floats, offsets: Floats) -> Floats:
    """Where an offset is NaN, the values stay as they are."""
    return np.where(np.isnan(offsets), values, _take_logs(values, offsets))
