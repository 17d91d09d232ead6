"""How long each input takes to reach the target, and how long the tanks spread it out.

Each input is tried at many dead times and mixing times. The pair that explains most of the results wins,
beside the other inputs and the time of day, and after the results' own persistence is taken out.
"""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.data.history import History
from clearwell.sensor.features.lags import look_up
from clearwell.sensor.task import Task
from clearwell.timeutils import DAY

MAX_DEAD_TIME = 5 * DAY
SPAN_PER_MIXING = 3  # a mean with linearly falling weights has a mean age of a third of its span
MAX_SPAN = 288  # spacings

_SPANS = np.array([1, 2, 3, 5, 8, 12, 18, 27, 42, 66, 108, 180, MAX_SPAN])
_EVERY_STEP_UP_TO, _COARSE_DEAD_TIMES, _FINE_DEAD_TIMES = 16, 24, 9
_MAX_SHARE_OF_RECORD = 0.1  # for a dead time, and for a mixing time
_MIN_RESULTS, _MAX_RESULTS = 30, 2500
_MAX_OTHERS, _RESULTS_PER_OTHER = 10, 6
_MAX_SEARCHED = 16  # inputs, the most telling first
_MAX_PERSISTENCE = 0.9
_PASSES = 2
_ROUNDING = 1e-12  # a share of a sum of squares
_STRETCHES, _STEADY_T = 12, 4.5
# In twice the log-likelihood: what an effect must gain to count, and what a slower one must gain over none.
_SIGNIFICANT, _SLOWER = 12.0, 4.0
_LONG_DELAY = 2.5  # what each e-fold of a dead time costs: among so many long ones, some fit by chance


@dataclass(frozen=True)
class InputDynamics:
    dead_time: int = 0
    mixing: int = 0  # the mean time for which a change lingers after that
    found: bool = False  # whether the records show this input's effect clearly

    @property
    def is_prompt(self) -> bool:
        return self.dead_time == self.mixing == 0


def find_dynamics(history: History, task: Task, cutoff: int) -> tuple[InputDynamics, ...]:
    """From the results up to the time `cutoff`, and the inputs that were known when the last of them was."""
    dynamics = [InputDynamics()] * len(task.inputs)
    times, results = _cut(history[0].screened, cutoff)
    times, results = times[-_MAX_RESULTS:], results[-_MAX_RESULTS:]
    if not (task.timed and task.inputs and len(times) >= _MIN_RESULTS):
        return tuple(dynamics)
    now = task.target.first_known(times[-1:])
    pairs = zip(task.inputs, history[1:], strict=True)
    inputs = [_cut(series.screened, int(signal.known_until(now)[0])) for signal, series in pairs]
    responses = np.hstack([_Responses.of(each, times, np.array([0]), np.array([1])).at(0) for each in inputs])
    for _ in range(_PASSES):
        ranked = np.argsort(-measure_explained(responses, results), kind="stable")
        for i in ranked[:_MAX_SEARCHED]:
            others = ranked[ranked != i][: min(_MAX_OTHERS, len(times) // _RESULTS_PER_OTHER)]
            test = _Test.of(
                results, np.hstack([_calendar(times, task), responses[:, others]]), responses[:, i]
            )
            dynamics[i], responses[:, i] = _search(inputs[i], task.inputs[i].spacing, times, test)
    return tuple(dynamics)


@dataclass(frozen=True)
class _Test:
    """How much a candidate adds to the controls, after Cochrane and Orcutt's (1949) transformation."""

    persistence: float
    basis: Floats  # orthonormal, of the transformed controls
    unexplained: Floats

    @classmethod
    def of(cls, results: Floats, controls: Floats, present: Floats) -> "_Test":
        errors = _remove(_span_of(np.column_stack([controls, present])), results)
        persistence = np.clip(errors[1:] @ errors[:-1] / (errors @ errors or 1.0), 0, _MAX_PERSISTENCE)
        basis = _span_of(controls[1:] - persistence * controls[:-1])
        return cls(float(persistence), basis, _remove(basis, results[1:] - persistence * results[:-1]))

    def gains(self, candidates: Floats) -> Floats:
        """Twice the gain in log-likelihood from each column."""
        x = candidates[1:] - self.persistence * candidates[:-1]
        whole = np.einsum("ij,ij->j", x, x)
        own = whole - np.square(self.basis.T @ x).sum(axis=0)  # the part that the controls leave
        variances = np.where(own > _ROUNDING * whole, own, np.inf) * (
            self.unexplained @ self.unexplained or 1.0
        )
        explained = np.minimum((self.unexplained @ x) ** 2 / variances, 1 - _ROUNDING)
        return np.asarray((self.basis.shape[1] - len(x)) * np.log1p(-explained))

    def is_steady(self, response: Floats) -> bool:
        """Whether an effect shows all through the record, and is not the work of a few wild rows.

        The mean of its support in each of several stretches must stand clear of their scatter.
        """
        support = _remove(self.basis, response[1:] - self.persistence * response[:-1]) * self.unexplained
        stretches = np.array([part.mean() for part in np.array_split(support, _STRETCHES)])
        return bool(abs(stretches.mean()) > _STEADY_T * stretches.std(ddof=1) / np.sqrt(_STRETCHES))


@dataclass(frozen=True)
class _Responses:
    """An input's moving means, less their own mean. Before its first value it is at that mean."""

    means: Floats  # (values known, spans)
    known: Ints  # (delays, times)

    @classmethod
    def of(cls, series: tuple[Ints, Floats], times: Ints, delays: Ints, spans: Ints) -> "_Responses":
        stamps, values = series
        known = stamps.searchsorted(times - delays[:, None], "right")
        needed = np.flatnonzero(np.bincount(known.ravel(), minlength=1)[1:])
        means = np.zeros((len(stamps) + 1, len(spans)))
        if len(needed):
            means[needed + 1] = look_up(series, stamps[needed], spans=spans).means - values[needed].mean()
        return cls(means, known)

    def at(self, number: int) -> Floats:
        """A column for each span, at the delay with this number."""
        return np.asarray(self.means.take(self.known[number], axis=0))


def _search(
    series: tuple[Ints, Floats], spacing: int, times: Ints, test: _Test
) -> tuple[InputDynamics, Floats]:
    """One input's dynamics, and its response at `times`."""
    longest = int(_MAX_SHARE_OF_RECORD * (times[-1] - times[0]))
    spans = _SPANS[(_SPANS - 1) * spacing <= SPAN_PER_MIXING * longest]
    most = max(min(MAX_DEAD_TIME, longest) // spacing, 1)
    coarse = np.geomspace(min(_EVERY_STEP_UP_TO, most), most, _COARSE_DEAD_TIMES).round().astype(np.int64)
    delays = np.union1d(np.arange(min(_EVERY_STEP_UP_TO, most)), coarse)
    gains = _try_all(test, _Responses.of(series, times, delays * spacing, spans * spacing), delays)
    at_once, best = gains[0, 0], int(gains.max(axis=1).argmax())

    around = delays[max(best - 1, 0)], delays[min(best + 1, len(delays) - 1)]
    fine = np.linspace(*around, _FINE_DEAD_TIMES).round().astype(np.int64)
    delays = np.union1d(fine, [0, delays[best]])
    responses = _Responses.of(series, times, delays * spacing, spans * spacing)
    gains = _try_all(test, responses, delays)
    if gains.max() < max(at_once + _SLOWER, _SIGNIFICANT):
        response = responses.at(0)[:, 0]
        return InputDynamics(found=bool(at_once > _SIGNIFICANT) and test.is_steady(response)), response
    delay, span = divmod(int(gains.argmax()), len(spans))
    mixing = int(spans[span] - 1) * spacing // SPAN_PER_MIXING
    response = responses.at(delay)[:, span]
    return InputDynamics(int(delays[delay]) * spacing, mixing, test.is_steady(response)), response


def _try_all(test: _Test, responses: _Responses, delays: Ints) -> Floats:
    """The gain at each delay (in spacings) and span."""
    gains = np.array([test.gains(responses.at(number)) for number in range(len(delays))])
    return np.asarray(gains - _LONG_DELAY * np.log1p(delays)[:, None])


def _cut(series: tuple[Ints, Floats], last: int) -> tuple[Ints, Floats]:
    count = np.searchsorted(series[0], last, "right")
    return series[0][:count], series[1][:count]


def _calendar(times: Ints, task: Task) -> Floats:
    """A constant and, where results come all day, the daily rhythm, which any input would seem to follow."""
    angles = 2 * np.pi * np.outer(times % DAY / DAY, np.arange(1, 4 if task.continuous else 1))
    return np.column_stack([np.ones(len(times)), np.sin(angles), np.cos(angles)])


def _span_of(columns: Floats) -> Floats:
    """An orthonormal basis, whatever the columns' units, and though some repeat."""
    lengths = np.linalg.norm(columns, axis=0)
    basis, sizes, _ = np.linalg.svd(columns / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return np.asarray(basis[:, sizes > 1e-8])


def _remove(basis: Floats, values: Floats) -> Floats:
    return values - basis @ (basis.T @ values)


def measure_explained(columns: Floats, values: Floats) -> Floats:
    """The share of the variance of `values` that each of the centred `columns` explains."""
    centred = values - values.mean()
    variances = np.einsum("ij,ij->j", columns, columns) * (centred @ centred)
    return np.asarray((centred @ columns) ** 2 / np.where(variances > 0, variances, np.inf))
