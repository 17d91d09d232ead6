"""The values of a member's features, in the plant's units or their logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels.binning import NEWEST
from clearwell.sensor.features.columns import (
    MARKED_DAYS,
    MEAN_DAYS,
    MEAN_WEEKS,
    MEDIANS,
    OF_DETAILED,
    PERIODS,
    Block,
    Feature,
    FeatureSpec,
    Setting,
)
from clearwell.sensor.features.dynamics import measure_explained
from clearwell.sensor.features.lags import MIN_LAGS, NOW, LagFeatures
from clearwell.sensor.features.usual import UsualRange
from clearwell.sensor.task import Task
from clearwell.timeutils import DAY, WEEK

# An anchor is a column of the last result, the moving means and the newest reading.
_NO_ANCHOR, _MEAN_ANCHOR = -1, 2
_MAX_DETAILED = 16  # inputs: the features of more would cost much, and drown the few that tell
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
_MARKS = np.array([[day in days for days in MARKED_DAYS.values()] for day in range(7)], float)


@dataclass(frozen=True)
class Recipe:
    """Some features, as places among the quantities of their blocks, laid end to end."""

    counts: dict[Block, int]  # how many of each one's quantities are laid out
    terms: Ints
    less: Ints

    @classmethod
    def of(cls, features: Sequence[Feature]) -> Self:
        terms, less = [each.term for each in features], [each.less for each in features]
        counts: dict[Block, int] = {}
        for block, place in (*terms, *less):
            counts[block] = max(counts.get(block, 0), place + 1)
        starts = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
        return cls(
            counts, *(np.array([starts[block] + place for block, place in each]) for each in (terms, less))
        )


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
        setting = Setting(
            task.target.spacing, task.continuous, len(task.inputs), detailed, recent, len(known)
        )
        input_offsets = [_log_offset(values, spec.input_log_offset) for values in known.inputs.now.T]
        offsets = np.array([_log_offset(known.target, spec.target_log_offset), *input_offsets])
        maker = cls(spec, setting, offsets, float(np.median(known.target)), float(np.ptp(known.target)))
        if spec.anchor != "best":
            return replace(maker, anchor=_MEAN_ANCHOR if spec.anchor == "mean" else _NO_ANCHOR)
        errors = np.abs(maker._levels(known) - maker.log_target(known.target)[:, None]).mean(axis=0)
        return replace(maker, anchor=int(errors.argmin()))

    @property
    def is_anchored(self) -> bool:
        return self.anchor != _NO_ANCHOR

    def make(self, recipe: Recipe, rows: LagFeatures) -> tuple[Floats, Floats]:
        """The features (features, rows), which are NaN where they are not known; and the anchors."""
        levels = self._levels(rows) if self.is_anchored or Block.LEVELS in recipe.counts else rows.levels
        anchors = levels[:, self.anchor] if self.is_anchored else np.zeros(len(rows))
        quantities, end = np.empty((sum(recipe.counts.values()), len(rows))), 0
        for block, count in recipe.counts.items():
            measured = self._measure(block, rows, levels, anchors).T
            quantities[end : (end := end + count)] = measured.reshape(-1, len(anchors))[:count]
        features = quantities.take(recipe.terms, axis=0)
        features -= quantities.take(recipe.less, axis=0)
        return features, anchors

    def anchors(self, rows: LagFeatures) -> Floats:
        return self._levels(rows)[:, self.anchor] if self.is_anchored else np.zeros(len(rows))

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

    def _levels(self, rows: LagFeatures) -> Floats:
        values = np.concatenate(
            [rows.results[:, :1], rows.levels, self._readings(rows)[:, NEWEST, None]], axis=1
        )
        return self.log_target(np.where(np.isnan(values), self.median, values))

    def _measure(self, block: Block, rows: LagFeatures, levels: Floats, anchors: Floats) -> Floats:
        """The quantities of `block`, with the rows on the first axis."""
        if block in OF_DETAILED:
            return self._of_detailed(getattr(rows.inputs, block), logs=block is not Block.SPREADS)
        match block:
            case Block.ZERO:
                return np.zeros(len(anchors))
            case Block.ANCHOR:
                return anchors
            case Block.LEVELS:
                return levels
            case Block.PRESENT:
                now = rows.inputs.now
                return _take_some_logs(now, self.log_offsets[1:]) if self._is_logged[1] else now
            case Block.RESULTS:
                return self.log_target(rows.results)
            case Block.READINGS:
                return self.log_target(self._readings(rows))
            case Block.DAILY:
                return _average(self.log_target(rows.daily), MEAN_DAYS)
            case Block.WEEKLY:
                return _average(self.log_target(rows.weekly), MEAN_WEEKS)
            case Block.STEADINESS:
                results = self.log_target(rows.results[:, :MIN_LAGS]) - anchors[:, None]
                return _measure_steadiness(results, rows.result_age / self.setting.spacing)
        days, waves = _make_calendar(rows.calendar.tobytes())
        return days if block is Block.DAYS else waves

    def _of_detailed(self, values: Floats, *, logs: bool) -> Floats:
        detailed = self.setting.detailed
        if len(detailed) < self.setting.inputs:
            values = values.take(detailed, axis=1)
        if logs and self._is_logged[1]:
            return _take_some_logs(values, self.log_offsets[1:, None].take(detailed, axis=0))
        return values


def _average(cycles: Floats, counts: Ints) -> Floats:
    """Along the last axis, the mean of the first so many."""
    return np.asarray(cycles.cumsum(axis=2).take(counts - 1, axis=2) / counts)


def _measure_steadiness(results: Floats, missed: Floats) -> Floats:
    medians = [np.sort(results[:, :count], axis=1)[:, count // 2] for count in MEDIANS]
    volatility = np.abs(results[:, 1:] - results[:, :-1]).sum(axis=1) / (MIN_LAGS - 1)
    return np.array([*medians, np.sqrt(volatility), np.log1p(np.maximum(missed, 0))]).T


@lru_cache(maxsize=3)  # members ask for the same in turn
def _make_calendar(packed_times: bytes) -> tuple[Floats, Floats]:
    """Rounding makes a wave that is constant at these times exactly so."""
    times = np.frombuffer(packed_times, np.int64)
    phases = np.vstack([times % WEEK / WEEK, np.arange(1, len(PERIODS))[:, None] * (times % DAY) / DAY])
    waves = np.concatenate([np.sin(2 * np.pi * phases), np.cos(2 * np.pi * phases)]).round(12)
    return _MARKS[(times // DAY + _EPOCH_WEEKDAY) % 7], waves.T


def _choose_detailed(known: LagFeatures, most: int) -> tuple[int, ...]:
    """Of many inputs, those whose response goes most with the target, in its level or in its changes."""
    responses, count = known.inputs.responses[:, :, NOW], known.inputs.ages.shape[1]
    if count <= most:
        return tuple(range(count))
    levels = np.nan_to_num(responses - UsualRange.of(responses).middle)
    by_level = measure_explained(levels - levels.mean(axis=0), known.target)
    by_change = measure_explained(np.diff(levels, axis=0), np.diff(known.target))
    return tuple(sorted(np.argsort(-(by_level + by_change), kind="stable")[:most].tolist()))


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
