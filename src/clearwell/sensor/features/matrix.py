"""Features to the scaled numbers that a model sees, and its answer back to the target's unit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.learners.scale import Scale
from clearwell.sensor.features.columns import CONSTANT, Feature, FeatureSpec, list_features
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.maker import FeatureMaker, Recipe
from clearwell.sensor.task import Task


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
        features, inputs = _list_all(maker), [signal.name for signal in task.inputs]
        x, anchors = maker.make(Recipe.of(features), known)
        kept = np.arange(len(x) - 1) if maker.spec.columns == "window" else _find_informative(x)
        x = x[kept].T
        filling = x.mean(axis=0)
        for column in np.flatnonzero(np.isnan(filling)):
            values, blank = x[:, column], np.isnan(x[:, column])
            filling[column] = values[blank] = 0 if blank.all() else np.median(values[~blank])
        low, high = x.min(axis=0), x.max(axis=0)
        scale = Scale(x.mean(axis=0), x.std(axis=0)).ignoring_constants(np.array([low, high]))
        if spec.unit_length:
            scale = replace(scale, factor=scale.factor * np.sqrt(len(kept)))
        transformer = cls(
            maker=maker,
            kept=kept,
            names=tuple(features[number].name(inputs) for number in kept),
            lowest=low - spec.margin * (high - low),
            highest=high + spec.margin * (high - low),
            filling=filling,
            x_scale=scale,
            y_scale=Scale.standard(maker.log_target(known.target) - anchors),
        )
        return transformer, np.ascontiguousarray(scale.apply(x))

    def unscaled(self, rows: LagFeatures) -> Floats:
        """The features that have `names`; NaN where one is not known."""
        return self.maker.make(self._recipe, rows)[0].T

    def apply(self, rows: LagFeatures) -> tuple[Floats, Floats]:
        """What a model sees of `rows`, and the anchors from which it predicts the change."""
        features, anchors = self.maker.make(self._recipe, rows)
        x = np.where(np.isnan(features.T), self.filling, features.T)
        x = np.minimum(np.maximum(x, self.lowest), self.highest)
        return np.ascontiguousarray(self.x_scale.apply(x)), anchors

    def y(self, rows: LagFeatures) -> Floats:
        return self.y_scale.apply(self.maker.change(rows))

    def scale_results(self, results: Floats, anchors: Floats) -> Floats:
        """The `y` of rows that have these `results` and `anchors`."""
        return self.y_scale.apply(self.maker.log_target(results) - anchors)

    def restore(self, y: Floats, anchors: Floats) -> Floats:
        return self.maker.unlog_target(self.y_scale.undo(y) + anchors)

    @cached_property
    def _recipe(self) -> Recipe:
        features = _list_all(self.maker)
        return Recipe.of([features[number] for number in self.kept])


def _list_all(maker: FeatureMaker) -> list[Feature]:
    return [*list_features(maker.spec, maker.setting), CONSTANT]


def _find_informative(features: Floats) -> Ints:
    varying = np.flatnonzero(np.fmax.reduce(features, axis=1) > np.fmin.reduce(features, axis=1))
    first_of_each = {features[number].tobytes(): number for number in varying[::-1]}
    return np.array(sorted(first_of_each.values()) or [len(features) - 1])
