"""The named features that are made from the lags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.binning import LATE, NEWEST
from clearwell.sensor.features.lags import (
    A_STEP_BEFORE,
    AT_LAST_RESULT,
    INPUT_SPANS,
    LEVEL_SPANS,
    NOW,
    InputLags,
    LagFeatures,
)
from clearwell.sensor.features.spec import FeatureSpec
from clearwell.timeutils import DAY, WEEK

# With fewer results than these, a model gets fewer features.
FEW_RESULTS, MANY_RESULTS = 60, 400
_FEWEST_FOR_LAGS = 40

_MONDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 4, 5, 6
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday


class Feature(NamedTuple):
    """One column, or one for each input, or for each detailed input."""

    label: str
    values: Floats  # (rows,) or (rows, inputs)

    def names(self, inputs: Sequence[str], setting: "Setting") -> list[str]:
        if self.values.ndim == 1:
            return [self.label]
        if self.values.shape[1] < len(inputs):
            inputs = [inputs[i] for i in setting.detailed]
        return [f"{name}: {self.label}" for name in inputs]


@dataclass(frozen=True)
class Setting:
    """What features depend on besides a row."""

    spacing: int  # of the results
    continuous: bool  # results come all day
    detailed: tuple[int, ...]  # the inputs that get more features than their present value
    recent_changes: tuple[bool, ...]  # of each of those: it is forecast from, not known at the predicted time
    count: int  # of the results that are learned from


def make_features(
    rows: LagFeatures, now: Floats, anchor: Floats, spec: FeatureSpec, setting: Setting
) -> list[Feature]:
    """The features of `rows`, which hold only the detailed inputs. `now` has the present value of all.

    Those of the target are less `anchor`.
    """
    inputs = rows.inputs
    present = [Feature("now", now), Feature("response", inputs.responses[:, :, NOW])]
    if spec.columns == "window":
        return _window(rows, spec.steps)
    if spec.columns == "inputs":
        return [*present, *_input_lags(inputs, range(1, spec.steps))]
    if spec.columns == "wide":
        return [*present, *_input_history(inputs, setting), *_rhythm(rows.calendar, setting)]
    levels = _levels(rows, anchor)
    if spec.columns == "bare" or setting.count < FEW_RESULTS:
        return [*present, Feature("anchor", anchor), levels[0], levels[2]]
    rich = spec.columns != "compact"
    results = rows.results - anchor[:, None]
    lags = range(1, 6 if rich and setting.continuous else 3)
    return [
        *present,
        Feature("anchor", anchor),
        *levels,
        *(Feature(f"result {_lag_label(lag)}", results[:, lag]) for lag in lags),
        Feature("newest reading", rows.shape[:, NEWEST] - anchor),
        Feature("end of the last step", rows.shape[:, LATE] - anchor),
        *_cycles(rows, anchor),
        *_input_changes(inputs, setting, rich=rich),
        *_calendar(rows.calendar, harmonics=(3 if rich else 2) if setting.continuous else 0),
        *(_steadiness(results, rows.result_age / setting.spacing) if rich else []),
        *(_input_history(inputs, setting) if spec.columns == "full" else []),
    ]


def _lag_label(lag: int) -> str:
    return f"{lag} back" if lag else "now"


def _window(rows: LagFeatures, steps: int) -> list[Feature]:
    """The result and the inputs at each step, oldest first."""
    features = []
    for lag in reversed(range(steps)):
        features += [
            Feature(f"result {_lag_label(lag)}", rows.results[:, lag]),
            *_input_lags(rows.inputs, [lag]),
        ]
    return features


def _input_lags(inputs: InputLags, lags: Sequence[int]) -> list[Feature]:
    return [Feature(_lag_label(lag), inputs.values[:, :, lag]) for lag in lags]


def _input_history(inputs: InputLags, setting: Setting) -> list[Feature]:
    """The inputs' past at several time scales, in as much detail as the results can teach."""
    means = [Feature(f"mean of {span} steps", inputs.means[:, :, k]) for k, span in enumerate(INPUT_SPANS)]
    if setting.count < _FEWEST_FOR_LAGS:
        return []
    late = Feature("end of its step", inputs.ends[:, :, LATE] - inputs.now)
    if setting.count < MANY_RESULTS:
        return [*_input_lags(inputs, [1]), means[1], late]
    spread = Feature("spread in its step", inputs.spreads[:, :, 0])
    return [*_input_lags(inputs, [1, 2, 3, 5, 7]), *means[1:], late, spread]


def _levels(rows: LagFeatures, anchor: Floats) -> list[Feature]:
    spans = zip(LEVEL_SPANS, rows.levels.T, strict=True)
    means = [Feature(f"mean of {span} results", mean - anchor) for span, mean in spans]
    return [Feature("last result", rows.results[:, 0] - anchor), *means]


def _cycles(rows: LagFeatures, anchor: Floats) -> list[Feature]:
    """Where the target stood at this time on earlier days and weeks, and how it had got there."""
    if not rows.weekly.shape[2]:
        return []
    if not rows.daily.shape[2]:
        return [Feature("same time, 4 weeks", rows.weekly[:, 0].mean(axis=1) - anchor)]
    cycles = {
        "1 day": rows.daily[:, :, :1],
        "4 days": rows.daily[:, :, :4],
        "14 days": rows.daily,
        "4 weeks": rows.weekly,
        "1 week": rows.weekly[:, :, :1],
    }
    features = []
    for stretch, cycle in cycles.items():
        at_this_time, at_result_time = cycle.sum(axis=2).T / cycle.shape[2]
        features.append(Feature(f"same time, {stretch}", at_this_time - anchor))
        features.append(Feature(f"usual change, {stretch}", at_this_time - at_result_time))
    return features


def _input_changes(inputs: InputLags, setting: Setting, *, rich: bool) -> list[Feature]:
    """How each input has moved: of late if it is forecast from, and else since the newest result."""
    now, previous, before = inputs.values[:, :, :3].transpose(2, 0, 1)
    value_then, mean_then = inputs.then.transpose(2, 0, 1)
    response, recent = inputs.responses[:, :, NOW], np.array(setting.recent_changes, bool)
    changes = [
        Feature("change", now - np.where(recent, previous, mean_then)),
        Feature("response since the last result", response - inputs.responses[:, :, AT_LAST_RESULT]),
    ]
    if not rich:
        return changes
    slow = np.where(recent, now - inputs.means[:, :, 2], inputs.means[:, :, 0] - mean_then)
    return [
        *changes,
        Feature("other change", np.where(recent, previous - before, now - value_then)),
        Feature("slow change", slow),
        Feature("last change of its response", response - inputs.responses[:, :, A_STEP_BEFORE]),
        Feature("newest reading", inputs.ends[:, :, NEWEST] - now),
    ]


def _rhythm(times: Ints, setting: Setting) -> list[Feature]:
    """The little of the calendar that a model of the inputs alone can trust."""
    if setting.count < FEW_RESULTS:
        return []
    return _make_calendar(times.tobytes(), 2 * setting.continuous, whole=False)


def _calendar(times: Ints, harmonics: int) -> list[Feature]:
    return _make_calendar(times.tobytes(), harmonics, whole=True)


@lru_cache(maxsize=4)  # members ask for the same in turn
def _make_calendar(packed_times: bytes, harmonics: int, *, whole: bool) -> list[Feature]:
    """The `whole` has the week's wave too and, without `harmonics` of the day, marks single days."""
    times = np.frombuffer(packed_times, np.int64)
    weekday, of_day = (times // DAY + _EPOCH_WEEKDAY) % 7, times % DAY
    days = {"weekend": weekday >= _SATURDAY}
    if whole and not harmonics:
        days |= {"Monday": weekday == _MONDAY, "Friday": weekday == _FRIDAY, "Sunday": weekday == _SUNDAY}
    phases = {"week": times % WEEK / WEEK} if whole else {}
    phases |= {f"day/{k}": k * of_day / DAY for k in range(1, harmonics + 1)}
    return [*(Feature(name, marks.astype(float)) for name, marks in days.items()), *_waves(phases)]


def _waves(phases: dict[str, Floats]) -> list[Feature]:
    """Rounding makes a wave that is constant at these times exactly so."""
    angles = 2 * np.pi * np.array(list(phases.values()))
    return [
        Feature(f"{kind} of {name}", values)
        for kind, wave in (("sine", np.sin), ("cosine", np.cos))
        for name, values in zip(phases, wave(angles).round(12), strict=True)
    ]


def _steadiness(results: Floats, missed: Floats) -> list[Feature]:
    volatility = np.abs(results[:, 1:8] - results[:, :7]).sum(axis=1) / 7
    medians = {count: np.sort(results[:, :count], axis=1)[:, count // 2] for count in (3, 7)}
    return [
        *(Feature(f"median of {count} results", median) for count, median in medians.items()),
        Feature("volatility", np.sqrt(volatility)),
        Feature("results missed", np.log1p(np.maximum(missed, 0))),
    ]
