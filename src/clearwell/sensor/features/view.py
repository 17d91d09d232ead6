"""What was known when each prediction was due. This is the one place that applies delays and horizons."""

from dataclasses import dataclass, field, replace

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels import binning
from clearwell.sensor.data.history import History
from clearwell.sensor.features.columns import MEAN_DAYS, MEAN_WEEKS
from clearwell.sensor.features.dynamics import (
    MAX_DEAD_TIME,
    MAX_SPAN,
    SPAN_PER_MIXING,
    InputDynamics,
    find_dynamics,
)
from clearwell.sensor.features.lags import (
    INPUT_SPANS,
    LEVEL_SPANS,
    MIN_LAGS,
    NOW,
    InputLags,
    LagFeatures,
    look_up,
    look_up_each,
)
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, WEEK

MIN_COVERAGE = 0.7  # of a step, for its readings to stand for all of it

_DAYS, _WEEKS = int(MEAN_DAYS[-1]), int(MEAN_WEEKS[-1])  # earlier ones that a row reads
_FALLBACK_MEAN = 1  # of `INPUT_SPANS`: the one that stands in for an absent input
_AT_ONCE = InputDynamics()


@dataclass(frozen=True)
class AsOfView:
    """A history, seen from one horizon."""

    history: History
    task: Task
    horizon: int
    lags: int = MIN_LAGS
    dynamics: tuple[InputDynamics, ...] = ()  # of each input, if they are known
    outage: int = 0  # results are withheld this much longer, to test doing without them
    # By their cutoff. Views of one history may share these, since they are slow to find.
    found_dynamics: dict[int, tuple[InputDynamics, ...]] = field(default_factory=dict, compare=False)

    @property
    def outlook(self) -> tuple[object, ...]:
        """All that rows depend on, besides the history."""
        return self.task.signals, self.task.grid, self.horizon, self.lags, self.dynamics, self.outage

    @property
    def lag(self) -> int:
        return self.task.lag(self.horizon)

    @property
    def result_times(self) -> Ints:
        return self.history[0].screened[0]

    def known_until(self, signal: Signal, times: Ints) -> Ints:
        """The latest sampling time of `signal` that a prediction for each of `times` may read."""
        return times - self.measure_wait(signal)

    def measure_wait(self, signal: Signal) -> int:
        """How much older than the predicted time the newest usable value of `signal` is."""
        if signal.ahead:
            return 0
        return signal.delay + self.horizon + (self.outage if signal is self.task.target else 0)

    def learn_dynamics(self, cutoff: int) -> "AsOfView":
        """This view with the inputs' dynamics, as the results up to the time `cutoff` show them."""
        if cutoff not in self.found_dynamics:
            self.found_dynamics[cutoff] = find_dynamics(self.history, self.task, cutoff)
        return replace(self, dynamics=self.found_dynamics[cutoff])

    def count_known(self, sampled: Ints, times: Ints) -> Ints:
        """How many of the results `sampled` at these times a prediction for each of `times` may use."""
        return sampled.searchsorted(self.known_until(self.task.target, times), "right")

    def count(self, time: int) -> int:
        """The number of usable results sampled up to `time`."""
        return int(self.result_times.searchsorted(time, "right"))

    def known(self, times: Ints) -> Ints:
        """The number of usable results that a prediction for each of `times` may use."""
        return self.count_known(self.result_times, times)

    def results(self, start: int, end: int) -> LagFeatures:
        """The rows of the usable results from number `start` up to `end`, with their targets."""
        (times, results), wanted = self.history[0].screened, slice(max(start, 0), end)
        return replace(self.rows(times[wanted]), target=results[wanted])

    def rows(self, times: Ints) -> LagFeatures:
        series, spacing = self.history[0], self.task.target.spacing
        due = self.known_until(self.task.target, times)
        results, levels, age = look_up(
            series.screened, due, spacing * np.arange(self.lags), spacing * LEVEL_SPANS
        )
        shape, _ = series.describe_steps(due - age)
        age = np.where(age < 0, age, age + self.outage)
        gap = self.lag + age.clip(min=0)
        return LagFeatures(
            times=times,
            calendar=times,
            target=np.full(len(times), np.nan),
            results=results,
            levels=levels,
            shape=shape.astype(np.float64),
            daily=self._cycle(times, gap, DAY, _DAYS if self.task.continuous else 0),
            weekly=self._cycle(times, gap, WEEK, _WEEKS if self.task.timed and spacing < WEEK else 0),
            result_age=age,
            inputs=self._inputs(times, gap),
        )

    def reach(self, signal: Signal, oldest: int) -> tuple[int, int]:
        """The oldest time at which rows from `oldest` on look `signal` up, and the span read before that."""
        newest_then = self.result_times[np.maximum(self.known(np.array([oldest])) - 1, 0)]
        spacing = max(signal.spacing, self.task.target.spacing)
        fixed = (_WEEKS + 1) * WEEK + MAX_DEAD_TIME if self.task.timed else 0
        return int(self.known_until(signal, newest_then)[0]), MAX_SPAN * spacing + self.lag + fixed

    def _inputs(self, times: Ints, gap: Ints) -> InputLags:
        signals, histories = self.task.inputs, self.history[1:]
        spacings = np.array([signal.spacing for signal in signals], np.int64)[:, None]
        due = times - np.array([self.measure_wait(signal) for signal in signals], np.int64)[:, None]
        screened, spans = [series.screened for series in histories], spacings * INPUT_SPANS
        now = look_up_each(screened, due, spacings * np.arange(self.lags), spans)
        then = look_up_each(screened, due - gap, np.zeros_like(spacings), spans[:, [_FALLBACK_MEAN]])
        shapes, coverage = np.zeros((*now.ages.shape, binning.SHAPES)), np.ones(now.ages.shape)
        for i, series in enumerate(histories):
            if not series.bins.are_plain:
                shapes[:, i], coverage[:, i] = series.describe_steps(due[i] - now.ages[:, i])
        responses, unscreened = self._respond(times, gap, due, spacings)
        lags = InputLags(
            times=times,
            values=now.past,
            means=now.means,
            then=np.concatenate([then.past, then.means], axis=2),
            ends=shapes[:, :, : binning.SPREAD],
            spreads=np.sqrt(shapes[:, :, binning.SPREAD :]),
            responses=responses,
            unscreened=unscreened,
            ages=now.ages,
            coverage=coverage,
        )
        self._replace_absent(lags)
        return replace(lags, ends=lags.values[:, :, :1] + lags.ends)

    def _respond(self, times: Ints, gap: Ints, due: Ints, spacings: Ints) -> tuple[Floats, Floats]:
        """The responses, and the first two of them again with no surprise cut."""
        dynamics = self.dynamics or (_AT_ONCE,) * len(due)
        dead_times = np.array([each.dead_time for each in dynamics], np.int64)[:, None]
        spans = spacings + SPAN_PER_MIXING * np.array([each.mixing for each in dynamics], np.int64)[:, None]
        at = np.minimum(times - dead_times, due)
        moments = np.concatenate([at, at - gap, at - spacings], axis=1)
        found = look_up_each([series.screened for series in self.history[1:]], moments, spans[:, :0], spans)
        responses = found.means.reshape(3, len(times), len(due)).transpose(1, 2, 0).copy()
        unscreened = responses[:, :, :2].copy()
        for i, series in enumerate(self.history[1:]):
            if series.plausible is not series.screened:
                uncut = look_up(series.plausible, moments[i, : 2 * len(times)], spans=spans[i])
                unscreened[:, i] = uncut.means.reshape(2, -1).T
        return responses, unscreened

    def _replace_absent(self, lags: InputLags) -> None:
        """An overdue or partial value gives way to the moving mean or, without times, to a blank."""
        now, overdue = lags.now, self.task.count_overdue(lags.ages)
        if self.task.timed:
            trust = np.where(lags.coverage < MIN_COVERAGE, lags.coverage, 1) * 0.5 ** overdue.clip(min=0)
            fallback = lags.means[:, :, _FALLBACK_MEAN]
            np.copyto(now, fallback + trust * (now - fallback), where=trust < 1)
            lags.ends[trust < 1] = lags.spreads[trust < 1] = np.nan
        else:
            now[overdue != 0] = np.nan
        # An input that acts at once is its own response, so that is replaced too.
        prompt = np.array([each.is_prompt for each in self.dynamics] or True)
        replaced = prompt & (now != lags.responses[:, :, NOW])
        for responses in lags.responses, lags.unscreened:
            np.copyto(responses[:, :, NOW], now, where=replaced)

    def _cycle(self, times: Ints, gap: Ints, period: int, count: int) -> Floats:
        first_known = times + (self.known_until(self.task.target, times) - times) // period * period
        lags = period * np.arange(count)
        moments = np.column_stack([first_known, first_known - gap]).ravel()
        return look_up(self.history[0].screened, moments, lags).past.reshape(len(times), 2, count)
