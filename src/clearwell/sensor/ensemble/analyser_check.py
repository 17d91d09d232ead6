"""The target's results, checked against the inputs' own estimate of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.residuals import roll_medians, roll_spreads
from clearwell.sensor.features.usual import UsualRange
from clearwell.timeutils import HOUR, NEVER, WEEK

# A window holds the results of half a day, or the last five. Over several, the estimate's own errors cancel.
_STRETCH, _MIN_WINDOW, _MAX_WINDOW, _LONG_WINDOWS = 12 * HOUR, 5, 49, 4
_REFERENCE, _MIN_REFERENCE = 12 * WEEK, 240  # what is usual is learned from so long, or so many results
_MIN_WINDOWS = 6
_TOLERANCE, _SELDOM = 3.0, 0.9  # times this quantile of the disagreements: 5 standard deviations
_FIRST_TOLERANCE = 12.0  # times the median disagreement, to set the plainly wrong stretches aside
# A disagreement lasts until it is down to this share of the tolerance, but only so long without passing it.
_RELEASE, _MAX_HELD_WINDOWS = 0.4, 14
_OFFSET = 0.25  # of the mean result: errors near zero count as if it were this much
_LEAST_FACTOR = 1.3  # a smaller one is often the slow drift of a healthy plant
_PLAIN = 1.5  # tolerances
_FAULT_CHANCES = (0.1, 0.5)  # that the analyser is wrong, from a narrow disagreement to a plain one
_TINY = 1e-12
_FLAT_WINDOW = 24  # results
_FLAT, _MOVING = 0.05, 0.25  # of the results' usual spread over that


@dataclass(frozen=True)
class Gauge:
    """The median error of the last `span` results.

    On a square-root scale it shows a fault that adds to them, and on a logarithmic one a fault that scales.
    """

    span: int
    logarithmic: bool
    offset: float
    tolerance: float = np.inf

    def compare(self, results: Floats, estimates: Floats) -> Floats:
        sizes = np.abs([results, estimates]) / self.offset
        scaled = np.sign([results, estimates]) * (
            np.log1p(sizes) if self.logarithmic else np.sqrt(1 + sizes) - 1
        )
        return np.asarray(scaled[0] - scaled[1])

    def calibrate(self, errors: Floats, window: int) -> Self:
        """A disagreement that is going on cannot have spoiled the first half of the `errors`."""
        least = max(_MIN_WINDOWS * window, 3 * self.span)
        parts = (errors, errors[: max(len(errors) // 2, least)]) if len(errors) >= least else ()
        return replace(self, tolerance=min((self._find_tolerance(e, window) for e in parts), default=np.inf))

    def judge(self, errors: Floats, window: int) -> Floats:
        """The disagreement in tolerances, wherever one stands; else 0."""
        distance, rows = np.abs(_roll(roll_medians, errors, self.span)), np.arange(len(errors))
        if not (distance > self.tolerance).any():
            return np.zeros(len(errors))
        last_far = np.maximum.accumulate(np.where(distance > self.tolerance, rows, -1))
        last_near = np.maximum.accumulate(np.where(distance > _RELEASE * self.tolerance, -1, rows))
        stands = (last_far > last_near) & (rows - last_far < _MAX_HELD_WINDOWS * window)
        return np.where(stands, distance / max(self.tolerance, _TINY), 0)

    def _find_tolerance(self, errors: Floats, window: int) -> float:
        disagreements = np.abs(_roll(roll_medians, errors, self.span))[self.span - 1 :]
        usual = disagreements[disagreements <= _FIRST_TOLERANCE * np.median(disagreements)]
        # Errors that cancel within every span must not make the check touchy.
        by_chance = np.median(np.abs(errors)) * np.sqrt(window / self.span)
        # Few windows have shown little of what is usual.
        caution = 1 + _MIN_WINDOWS * window / len(errors)
        least = np.log(_LEAST_FACTOR) if self.logarithmic else 0
        return float(max(_TOLERANCE * max(np.quantile(usual, _SELDOM), by_chance) * caution, least))


@dataclass(frozen=True)
class AnalyserCheck:
    """With its defaults, it finds no fault."""

    since: int = NEVER  # it has learned only from the results after this time
    window: int = _MIN_WINDOW
    gauges: tuple[Gauge, ...] = ()
    usual_spread: float = 0.0  # of the results, over `_FLAT_WINDOW`
    usual: UsualRange | None = None

    @classmethod
    def learn(cls, times: Ints, results: Floats, estimates: Floats, spacing: int, since: int) -> Self:
        window = int(np.clip(_STRETCH // spacing, _MIN_WINDOW, _MAX_WINDOW))
        if len(times) < _MIN_WINDOWS * window:
            return cls(since)
        count = max(len(times) - int(np.searchsorted(times, times[-1] - _REFERENCE)), _MIN_REFERENCE)
        usual, results, estimates = UsualRange.of_calm_days(results), results[-count:], estimates[-count:]
        offset = _OFFSET * float(np.abs(results).clip(max=np.abs(usual.middle) + usual.width).mean() or 1)
        blank = Gauge(window, False, offset), Gauge(_LONG_WINDOWS * window, True, offset)
        gauges = tuple(gauge.calibrate(gauge.compare(results, estimates), window) for gauge in blank)
        spreads = _roll(roll_spreads, results, _FLAT_WINDOW)[_FLAT_WINDOW - 1 :]
        return cls(since, window, gauges, float(np.median(spreads)), usual)

    def judge(self, results: Floats, estimates: Floats, *, hindsight: bool = False) -> Floats:
        """How plainly the results up to each disagree, in tolerances; 0 where they do not.

        They do if they have lain far from the estimates, or all but still as those moved.
        With `hindsight`, the results that led up to a verdict share it. Exactly equal results are left to the
        check for a stuck signal, which knows that a dose may rest.
        """
        if not (self.usual and len(results)):
            return np.zeros(len(results))
        # In an upset that both show, the estimate is only rough.
        shared = self.usual.measure_upset(results) * self.usual.measure_upset(estimates) > 0
        spread = _roll(roll_spreads, results, _FLAT_WINDOW)
        still = (spread > 0) & (spread < _FLAT * self.usual_spread)
        if still.any():
            still &= _roll(roll_spreads, estimates, _FLAT_WINDOW) > _MOVING * self.usual_spread
        verdicts = [(_PLAIN * still, _FLAT_WINDOW)]
        for gauge in self.gauges:
            errors = np.where(shared, 0, gauge.compare(results, estimates))
            verdicts.append((gauge.judge(errors, self.window), gauge.span))
        marks = [
            np.convolve(each, np.ones(span))[span - 1 :] if hindsight else each for each, span in verdicts
        ]
        return np.asarray(np.max(marks, axis=0))

    def weigh_fault(self, verdicts: Floats, lasted: Ints, results: Floats) -> Floats:
        """The chance that the analyser is wrong, where `verdicts` have `lasted` for so many results.

        A narrow verdict is more often the estimate's fault. And `results` that are plainly in an upset are at
        first more likely to be true. But upsets pass, and faults last.
        """
        young = 1 - (lasted / (_MAX_HELD_WINDOWS * self.window)).clip(max=1)
        plainness = np.interp(verdicts, (1, _PLAIN), (0, 1)) * (1 - young * self.measure_upset(results))
        return np.where(verdicts > 0, np.interp(plainness, (0, 1), _FAULT_CHANCES), 0)

    def measure_upset(self, results: Floats) -> Floats:
        """From 0 to 1, how plainly `results` are unlike those that it has learned from. NaN is not."""
        return np.abs(self.usual.measure_upset(results)) if self.usual else np.zeros(len(results))


def _roll(summary: Callable[[Floats, int, Floats], None], values: Floats, window: int) -> Floats:
    out = np.empty(len(values))
    summary(values, window, out)
    return out
