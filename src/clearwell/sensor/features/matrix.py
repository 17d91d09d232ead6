"""Features to the scaled numbers that a model sees, and its answer back to the target's unit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.binning import LATE, NEWEST, SPREAD
from clearwell.learners.scale import Scale
from clearwell.sensor.features.columns import Feature, Setting, make_features
from clearwell.sensor.features.dynamics import measure_explained
from clearwell.sensor.features.lags import NOW, InputLags, LagFeatures
from clearwell.sensor.features.spec import FeatureSpec
from clearwell.sensor.features.usual import UsualRange
from clearwell.sensor.task import Task

_NO_ANCHOR, _MEAN_ANCHOR = (
    -1,
    2,
)  # otherwise a column of the last result, the moving means and the newest reading
_MAX_DETAILED = 16  # inputs: the features of more would cost much, and drown the few that tell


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
        errors = np.abs(maker._levels(known) - _take_logs(known.target, offsets[0])[:, None]).mean(axis=0)
        anchors = {"none": _NO_ANCHOR, "mean": _MEAN_ANCHOR, "best": int(errors.argmin())}
        return replace(maker, anchor=anchors[spec.anchor])

    def features(self, rows: LagFeatures) -> list[Feature]:
        now, inputs = _take_logs(rows.inputs.now, self.log_offsets[1:]), self._log_inputs(rows.inputs)
        if self.spec.columns in ("inputs", "wide"):
            return make_features(
                replace(rows, inputs=inputs), now, np.zeros(len(rows)), self.spec, self.setting
            )
        offset, levels = self.log_offsets[0], self._levels(rows)
        logged = replace(
            rows,
            results=_take_logs(rows.results, offset),
            levels=levels[:, 1:-1],
            shape=_take_logs(self._readings(rows), offset),
            daily=_take_logs(rows.daily, offset),
            weekly=_take_logs(rows.weekly, offset),
            inputs=inputs,
        )
        anchors = np.zeros(len(rows)) if self.anchor == _NO_ANCHOR else levels[:, self.anchor]
        return make_features(logged, now, anchors, self.spec, self.setting)

    def change(self, rows: LagFeatures) -> Floats:
        """The target, less its anchor."""
        return _take_logs(rows.target, self.log_offsets[0]) - self._anchors(rows)

    def restore(self, change: Floats, rows: LagFeatures) -> Floats:
        level, offset = change + self._anchors(rows), self.log_offsets[0]
        return level if np.isnan(offset) else np.exp(level) - offset

    def _readings(self, rows: LagFeatures) -> Floats:
        """The newest result's shape, as values of the target."""
        return np.asarray(rows.results[:, :1] + rows.shape.clip(-self.reach, self.reach))

    def _log_inputs(self, inputs: InputLags) -> InputLags:
        """The detailed inputs. Their shapes become values of the input, like all the rest."""
        inputs = inputs.select(self.setting.detailed)
        offsets, shapes = self.log_offsets[1:, None][list(self.setting.detailed)], inputs.shapes.copy()
        for column in (NEWEST, LATE):
            shapes[:, :, column] = _take_logs(inputs.now + shapes[:, :, column], offsets[:, 0])
        shapes[:, :, SPREAD] = np.sqrt(shapes[:, :, SPREAD])
        return replace(
            inputs,
            values=_take_logs(inputs.values, offsets),
            means=_take_logs(inputs.means, offsets),
            then=_take_logs(inputs.then, offsets),
            responses=_take_logs(inputs.responses, offsets),
            shapes=shapes,
        )

    def _levels(self, rows: LagFeatures) -> Floats:
        values = np.column_stack([rows.results[:, 0], rows.levels, self._readings(rows)[:, NEWEST]])
        return _take_logs(np.where(np.isnan(values), self.median, values), self.log_offsets[0])

    def _anchors(self, rows: LagFeatures) -> Floats:
        return np.zeros(len(rows)) if self.anchor == _NO_ANCHOR else self._levels(rows)[:, self.anchor]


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
        kept = np.arange(x.shape[1] - 1) if maker.spec.columns == "window" else _find_informative(x)
        x = x[:, kept]
        blank = np.isnan(x)
        x[:, blank.all(axis=0)] = 0
        filling = np.nanmean(x, axis=0)
        filling[blank.any(axis=0)] = np.nanmedian(x[:, blank.any(axis=0)], axis=0)
        x = np.where(blank, filling, x)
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
        return _join(self.maker.features(rows), len(rows)).take(self.kept, axis=1)

    def x(self, rows: LagFeatures) -> Floats:
        x = self.unscaled(rows)
        return self.x_scale.apply(np.where(np.isnan(x), self.filling, x).clip(self.lowest, self.highest))

    def y(self, rows: LagFeatures) -> Floats:
        return self.y_scale.apply(self.maker.change(rows))

    def restore(self, y: Floats, rows: LagFeatures) -> Floats:
        return self.maker.restore(self.y_scale.undo(y), rows)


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
    """A constant comes last, since an estimator needs a column even where no feature varies."""
    blocks = [each.values if each.values.ndim == 2 else each.values[:, None] for each in features]
    return np.concatenate([*blocks, np.zeros((count, 1))], axis=1)


def _find_informative(x: Floats) -> Ints:
    varying = np.flatnonzero(np.fmax.reduce(x) > np.fmin.reduce(x))
    first_of_each = {x[:, column].tobytes(): column for column in varying[::-1]}
    return np.array(sorted(first_of_each.values()) or [x.shape[1] - 1])


def _log_offset(values: Floats, share: float) -> float:
    present = values[~np.isnan(values)]
    positive = len(present) and present.min() >= 0 and present.max() > 0
    return share * float(present.mean()) if share and positive else np.nan


def _take_logs(values: Floats, offset: Floats) -> Floats:
    plain = np.isnan(offset)
    if plain.all():
        return values
    logs = np.log(np.maximum(values, 0) + offset)
    return np.where(plain, values, logs) if plain.any() else np.asarray(logs)
