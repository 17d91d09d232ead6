"""Which features a member gets. Each is a named quantity of its row, or the difference of two."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, NamedTuple

import numpy as np

from clearwell.kernels.binning import LATE, NEWEST
from clearwell.sensor.features.lags import A_STEP_BEFORE, AT_LAST_RESULT, INPUT_SPANS, LEVEL_SPANS, NOW
from clearwell.timeutils import WEEK

# From few features to many. Those of `wide` read no result, and `window` is for recurrent networks.
FeatureSet = Literal["inputs", "bare", "compact", "rich", "full", "wide", "window"]
Anchor = Literal["none", "mean", "best"]

# With fewer results than these, a model gets fewer features.
FEW_RESULTS, MANY_RESULTS = 60, 400
_FEWEST_FOR_LAGS = 40

# What the blocks hold, in order.
MEAN_DAYS, MEAN_WEEKS = np.array([1, 4, 14]), np.array([1, 4])  # DAILY, WEEKLY: means, of two moments each
MARKED_DAYS = {"weekend": (5, 6), "Monday": (0,), "Friday": (4,), "Sunday": (6,)}  # DAYS
PERIODS = ("week", "day/1", "day/2", "day/3")  # WAVES: the sine of each, and then the cosines
MEDIANS = (3, 7)  # STEADINESS, before the volatility and the results missed


@dataclass(frozen=True)
class FeatureSpec:
    """A member predicts the change from an `anchor`.

    That is nothing, a moving mean, or whichever of the last result, the newest reading and the moving means
    fits best. A log offset s > 0 takes log(value + s × mean) of a column that is never negative.
    """

    columns: FeatureSet = "compact"
    anchor: Anchor = "best"
    target_log_offset: float = 0.0
    input_log_offset: float = 0.0
    margin: float = 1.0  # how far a feature may leave its training range, as a share of that range
    steps: int = 1  # of a window
    unit_length: bool = False  # whether a row's length, rather than each feature, is about 1


@dataclass(frozen=True)
class Setting:
    """What features depend on besides a row."""

    spacing: int  # of the results
    continuous: bool  # results come all day
    inputs: int
    detailed: tuple[int, ...]  # the inputs that get more features than their present value
    recent_changes: tuple[bool, ...]  # of each of those: it is forecast from, not known at the predicted time
    count: int  # of the results that are learned from


class Block(StrEnum):
    """Quantities that are worked out together."""

    ZERO = auto()
    ANCHOR = auto()
    RESULTS = auto()
    LEVELS = auto()
    READINGS = auto()  # of the newest result's step
    DAILY = auto()
    WEEKLY = auto()
    STEADINESS = auto()
    DAYS = auto()
    WAVES = auto()
    PRESENT = auto()  # the value of every input
    VALUES = auto()
    MEANS = auto()
    THEN = auto()
    ENDS = auto()
    SPREADS = auto()
    RESPONSES = auto()


# Those of the detailed inputs. Each is the field of `InputLags` that has its name.
OF_DETAILED = {Block.VALUES, Block.MEANS, Block.THEN, Block.ENDS, Block.SPREADS, Block.RESPONSES}


class Term(NamedTuple):
    block: Block
    place: int = 0


_ZERO, _ANCHOR, _NOW = Term(Block.ZERO), Term(Block.ANCHOR), Term(Block.VALUES)
_RESPONSE = Term(Block.RESPONSES, NOW)


class Feature(NamedTuple):
    label: str
    term: Term
    less: Term = _ZERO
    input: int | None = None  # that it is of

    def name(self, inputs: Sequence[str]) -> str:
        return self.label if self.input is None else f"{inputs[self.input]}: {self.label}"


# An estimator needs a column even where no feature varies.
CONSTANT = Feature("constant", _ZERO)


def list_features(spec: FeatureSpec, setting: Setting) -> list[Feature]:
    """Those of the target are less its anchor."""
    if spec.columns == "window":
        return _window(spec.steps, setting)
    present = [Feature("now", Term(Block.PRESENT, i), input=i) for i in range(setting.inputs)]
    present += _of_inputs(setting, "response", _RESPONSE)
    if spec.columns == "inputs":
        return [*present, *_input_lags(range(1, spec.steps), setting)]
    if spec.columns == "wide":
        return [*present, *_input_history(setting), *_rhythm(setting)]
    levels = _levels()
    if spec.columns == "bare" or setting.count < FEW_RESULTS:
        return [*present, Feature("anchor", _ANCHOR), levels[0], levels[2]]
    rich = spec.columns != "compact"
    lags = range(1, 6 if rich and setting.continuous else 3)
    return [
        *present,
        Feature("anchor", _ANCHOR),
        *levels,
        *(Feature(f"result {_lag_label(lag)}", Term(Block.RESULTS, lag), _ANCHOR) for lag in lags),
        Feature("newest reading", Term(Block.READINGS, NEWEST), _ANCHOR),
        Feature("end of the last step", Term(Block.READINGS, LATE), _ANCHOR),
        *_cycles(setting),
        *_input_changes(setting, rich=rich),
        *_calendar(harmonics=(3 if rich else 2) if setting.continuous else 0),
        *(_steadiness() if rich else []),
        *(_input_history(setting) if spec.columns == "full" else []),
    ]


def _of_inputs(
    setting: Setting, label: str, term: Term, less: Term = _ZERO, *, of_late: tuple[Term, Term] | None = None
) -> list[Feature]:
    """A feature of each detailed input. One that is forecast from has any terms `of_late` instead."""
    features = []
    for number, (i, recent) in enumerate(zip(setting.detailed, setting.recent_changes, strict=True)):
        first, second = (
            each if each is _ZERO else Term(each.block, each.place * len(setting.detailed) + number)
            for each in (of_late if of_late and recent else (term, less))
        )
        features.append(Feature(label, first, second, i))
    return features


def _lag_label(lag: int) -> str:
    return f"{lag} back" if lag else "now"


def _window(steps: int, setting: Setting) -> list[Feature]:
    """The result and the inputs at each step, oldest first."""
    features = []
    for lag in reversed(range(steps)):
        features.append(Feature(f"result {_lag_label(lag)}", Term(Block.RESULTS, lag)))
        features += _input_lags([lag], setting)
    return features


def _input_lags(lags: Iterable[int], setting: Setting) -> list[Feature]:
    return [each for lag in lags for each in _of_inputs(setting, _lag_label(lag), Term(Block.VALUES, lag))]


def _input_history(setting: Setting) -> list[Feature]:
    """The inputs' past at several time scales, in as much detail as the results can teach."""
    if setting.count < _FEWEST_FOR_LAGS:
        return []
    many = setting.count >= MANY_RESULTS
    features = _input_lags([1, 2, 3, 5, 7] if many else [1], setting)
    for k in (1, 2, 3) if many else (1,):
        features += _of_inputs(setting, f"mean of {INPUT_SPANS[k]} steps", Term(Block.MEANS, k))
    features += _of_inputs(setting, "end of its step", Term(Block.ENDS, LATE), _NOW)
    return features + (_of_inputs(setting, "spread in its step", Term(Block.SPREADS)) if many else [])


def _levels() -> list[Feature]:
    means = [
        Feature(f"mean of {span} results", Term(Block.LEVELS, 1 + k), _ANCHOR)
        for k, span in enumerate(LEVEL_SPANS)
    ]
    return [Feature("last result", Term(Block.RESULTS), _ANCHOR), *means]


def _cycles(setting: Setting) -> list[Feature]:
    """Where the target stood at this time on earlier days and weeks, and how it had got there."""
    if setting.spacing >= WEEK:
        return []
    if not setting.continuous:
        return [Feature("same time, 4 weeks", Term(Block.WEEKLY, 2), _ANCHOR)]
    cycles = {
        "1 day": (Block.DAILY, 0),
        "4 days": (Block.DAILY, 1),
        "14 days": (Block.DAILY, 2),
        "4 weeks": (Block.WEEKLY, 1),
        "1 week": (Block.WEEKLY, 0),
    }
    features = []
    for stretch, (block, k) in cycles.items():
        at_this_time, at_result_time = Term(block, 2 * k), Term(block, 2 * k + 1)
        features.append(Feature(f"same time, {stretch}", at_this_time, _ANCHOR))
        features.append(Feature(f"usual change, {stretch}", at_this_time, at_result_time))
    return features


def _input_changes(setting: Setting, *, rich: bool) -> list[Feature]:
    """How each input has moved: of late if it is forecast from, and else since the newest result."""
    previous, before = Term(Block.VALUES, 1), Term(Block.VALUES, 2)
    value_then, mean_then = Term(Block.THEN, 0), Term(Block.THEN, 1)
    quick_mean, slow_mean = Term(Block.MEANS, 0), Term(Block.MEANS, 2)
    changes = [
        *_of_inputs(setting, "change", _NOW, mean_then, of_late=(_NOW, previous)),
        *_of_inputs(
            setting, "response since the last result", _RESPONSE, Term(Block.RESPONSES, AT_LAST_RESULT)
        ),
    ]
    if not rich:
        return changes
    return [
        *changes,
        *_of_inputs(setting, "other change", _NOW, value_then, of_late=(previous, before)),
        *_of_inputs(setting, "slow change", quick_mean, mean_then, of_late=(_NOW, slow_mean)),
        *_of_inputs(setting, "last change of its response", _RESPONSE, Term(Block.RESPONSES, A_STEP_BEFORE)),
        *_of_inputs(setting, "newest reading", Term(Block.ENDS, NEWEST), _NOW),
    ]


def _rhythm(setting: Setting) -> list[Feature]:
    """The little of the calendar that a model of the inputs alone can trust."""
    if setting.count < FEW_RESULTS:
        return []
    return [Feature("weekend", Term(Block.DAYS)), *_waves((1, 2) if setting.continuous else ())]


def _calendar(harmonics: int) -> list[Feature]:
    """Without `harmonics` of the day, single days of the week are marked instead."""
    days = [Feature(name, Term(Block.DAYS, k)) for k, name in enumerate(MARKED_DAYS)]
    return [*(days[:1] if harmonics else days), *_waves(range(harmonics + 1))]


def _waves(periods: Sequence[int]) -> list[Feature]:
    return [
        Feature(f"{kind} of {PERIODS[k]}", Term(Block.WAVES, first + k))
        for kind, first in (("sine", 0), ("cosine", len(PERIODS)))
        for k in periods
    ]


def _steadiness() -> list[Feature]:
    labels = [*(f"median of {count} results" for count in MEDIANS), "volatility", "results missed"]
    return [Feature(label, Term(Block.STEADINESS, k)) for k, label in enumerate(labels)]
