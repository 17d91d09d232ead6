"""How the prediction moves as each input goes from low to high, while the others are usual."""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.sensor.explain.usual import (
    average_inputs,
    mean_of_known,
    read_rows,
    recall_results,
    summarize_inputs,
)
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.online.engine import Engine

_POINTS = 7
_FLAT = 0.02  # of the results' standard deviation
_TURN = 0.25  # of an input's span: a smaller way back is no change of direction


@dataclass(frozen=True)
class InputShape:
    name: str
    values: Floats  # rising, in the input's unit
    changes: Floats  # the prediction at each, less its mean over them
    is_flat: bool

    @property
    def span(self) -> float:
        return float(np.ptp(self.changes))

    @property
    def direction(self) -> str:
        """What the prediction does as the input rises, in words."""
        ends, turn = self.changes[[0, -1]], _TURN * self.span
        if self.is_flat:
            return say("stays flat")
        if self.changes.max() - ends.max() > turn:
            return say("rises, then falls")
        if ends.min() - self.changes.min() > turn:
            return say("falls, then rises")
        return say("rises") if ends[1] > ends[0] else say("falls")


def trace_shapes(engine: Engine, horizon: int) -> list[InputShape]:
    """For each input that varies, strongest first, by the model as it stands at its newest prediction."""
    model, view = engine.views()[engine.task.horizons.index(horizon)]
    count, time = len(engine.task.inputs), int(model.log.times[-1])
    if not count:
        return []
    row, sample = read_rows(view, time)
    groups = _group_by_value(sample)
    usual = row.with_inputs_of(average_inputs(sample), np.ones((1, count), bool))

    def estimate(trials: Ints) -> Floats:
        inputs, points = np.divmod(trials, len(groups))
        chosen = inputs[:, None] == np.arange(count)
        return model.estimate(view, usual[np.zeros_like(trials)].with_inputs_of(groups[points], chosen))

    with one_blas_thread():
        parts = [estimate(trials) for trials in usual.split_trials(count * len(groups))]
    predictions = np.concatenate(parts).reshape(count, len(groups))
    flat, shapes = _FLAT * recall_results(view, time)[1].std(), []
    for i, signal in enumerate(engine.task.inputs):
        values = groups.inputs.now[:, i]
        shown = _choose_points(values, sample.inputs.now[:, i])
        if shown.sum() > 1:
            changes = predictions[i, shown] - predictions[i, shown].mean()
            shapes.append(InputShape(signal.name, values[shown], changes, bool(np.ptp(changes) <= flat)))
    return sorted(shapes, key=lambda shape: -shape.span)


def _group_by_value(rows: LagFeatures) -> LagFeatures:
    """Rows in which each input has its mean over the lowest part of its values, over the next, and so on."""
    order, count = np.argsort(rows.inputs.now, axis=0), min(_POINTS, len(rows))

    def summarize(values: Floats) -> Floats:
        ordered = values[order, np.arange(order.shape[1])]
        return np.stack([mean_of_known(part) for part in np.array_split(ordered, count)])

    return summarize_inputs(rows, count, summarize)


def _choose_points(means: Floats, readings: Floats) -> Bools:
    """Each distinct mean once. An input with few settings, such as on and off, has nothing between them."""
    chosen: Bools = ~np.isnan(means) & ~np.isclose(means, np.append(np.nan, means[:-1]), atol=0)
    settings = np.unique(readings)
    if len(settings) < _POINTS:
        on_a_setting: Bools = chosen & np.isclose(means[:, None], settings).any(axis=1)
        return on_a_setting if on_a_setting.sum() > 1 else chosen
    return chosen
