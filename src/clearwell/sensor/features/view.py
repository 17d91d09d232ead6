"""What was known when each prediction was due. This is the one place that applies delays and horizons."""

from dataclasses import dataclass, field, replace

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels import binning
from clearwell.sensor.data.history import History
from clearwell.sensor.features.dynamics import MAX_DEAD_TIME, MAX_SPAN, InputDynamics, find_dynamics
from clearwell.sensor.features.lags import INPUT_SPANS, LEVEL_SPANS, MIN_LAGS, NOW, InputLags, LagFeatures
from clearwell.sensor.features.lookup import look_up
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, WEEK

MIN_COVERAGE = 0.7  # of a step, for its readings to stand for all of it

_DAYS, _WEEKS = 14, 4  # earlier ones that a row reads
_FALLBACK_MEAN = 1  # of `INPUT_SPANS`: the one that stands in for an absent input
_LATEST = np.zeros(1, np.int64)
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
        size = len(times), len(self.task.inputs)
        lags = InputLags(
            times=times,
            values=np.empty((*size, self.lags)),
            means=np.empty((*size, len(INPUT_SPANS))),
            then=np.empty((*size, 2)),
            ends=np.empty((*size, 2)),
            spreads=np.empty((*size, 1)),
            responses=np.empty((*size, 3)),
            unscreened=np.empty((*size, 2)),
            ages=np.empty(size, np.int64),
            coverage=np.empty(size),
        )
        if not len(times):
            return lags
        shapes = np.empty((*size, binning.SHAPES))
        for i, series in enumerate(self.history[1:]):
            newest = self._fill_values(lags, i, gap)
            shapes[:, i], lags.coverage[:, i] = series.describe_steps(newest)
            self._fill_responses(lags, i, gap)
        self._replace_absent(lags, shapes)
        lags.ends[:] = lags.values[:, :, :1] + shapes[:, :, : binning.SPREAD]
        lags.spreads[:] = np.sqrt(shapes[:, :, binning.SPREAD :])
        return lags

    def _fill_values(self, lags: InputLags, i: int, gap: Ints) -> Ints:
        """Returns the time of each row's newest value."""
        signal, series = self.task.inputs[i], self.history[1 + i]
        due, spans = self.known_until(signal, lags.times), signal.spacing * INPUT_SPANS
        now = look_up(series.screened, due, signal.spacing * np.arange(self.lags), spans)
        then = look_up(series.screened, due - gap, _LATEST, spans[_FALLBACK_MEAN, None])
        lags.values[:, i], lags.means[:, i], lags.ages[:, i] = now
        lags.then[:, i, :1], lags.then[:, i, 1:] = then.past, then.means
        return due - now.ages

    def _fill_responses(self, lags: InputLags, i: int, gap: Ints) -> None:
        signal, series, dynamics = self.task.inputs[i], self.history[1 + i], self._dynamics_of(i)
        at = np.minimum(lags.times - dynamics.dead_time, self.known_until(signal, lags.times))
        moments = np.concatenate([at, at - gap, at - signal.spacing])
        span = np.array([dynamics.span(signal.spacing)])
        responses = look_up(series.screened, moments, spans=span).means.reshape(3, -1)
        unscreened = responses[:2]
        if series.plausible is not series.screened:
            unscreened = look_up(series.plausible, moments[: 2 * len(at)], spans=span).means.reshape(2, -1)
        lags.responses[:, i], lags.unscreened[:, i] = responses.T, unscreened.T

    def _replace_absent(self, lags: InputLags, shapes: Floats) -> None:
        """An overdue or partial value gives way to the moving mean or, without times, to a blank."""
        now, overdue = lags.now, self.task.count_overdue(lags.ages)
        if self.task.timed:
            trust = np.where(lags.coverage < MIN_COVERAGE, lags.coverage, 1) * 0.5 ** overdue.clip(min=0)
            fallback = lags.means[:, :, _FALLBACK_MEAN]
            np.copyto(now, fallback + trust * (now - fallback), where=trust < 1)
            shapes[trust < 1] = np.nan
        else:
            now[overdue != 0] = np.nan
        # An input that acts at once is its own response, so that is replaced too.
        prompt = np.array([self._dynamics_of(i).is_prompt for i in range(now.shape[1])], bool)
        replaced = prompt & (now != lags.responses[:, :, NOW])
        for responses in lags.responses, lags.unscreened:
            np.copyto(responses[:, :, NOW], now, where=replaced)

    def _dynamics_of(self, i: int) -> InputDynamics:
        return self.dynamics[i] if self.dynamics else _AT_ONCE

    def _cycle(self, times: Ints, gap: Ints, period: int, count: int) -> Floats:
        first_known = times + (self.known_until(self.task.target, times) - times) // period * period
        lags = period * np.arange(count)
        moments = np.column_stack([first_known, first_known - gap]).ravel()
        return look_up(self.history[0].screened, moments, lags).past.reshape(len(times), 2, count)
