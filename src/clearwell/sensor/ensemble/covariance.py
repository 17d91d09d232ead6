"""The covariance of a plant's results, and the search for its parameters.

It is a sum of: a constant; fast, slow and smooth drift; daily and weekly patterns that change slowly; a
linear and a radial term on the columns, with a relevance for each; and noise. Times count spacings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack

from clearwell.arrays import Floats, Ints
from clearwell.kernels.covariance import add_by_lag, add_radial, sum_by_lag

# Where each group starts in the parameters: a variance, then its time scale, then a pattern's sharpness.
_NOISE, _FAST, _SLOW, _SMOOTH, _DAILY, _WEEKLY, _RADIAL, _COLUMNS = 0, 1, 3, 5, 7, 10, 13, 14

SEARCHED_ROWS, _BLOCK = 800, 200  # the likelihood is that of the latest rows, in independent blocks
_LONGEST_LAG = 4096  # results further apart count as this far apart, and unrelated in time
_LOG_BOUNDS = (-8, 5)  # around each prior
_SEARCH = {"maxiter": 25, "ftol": 1e-4}
_JITTER = 1e-5


@dataclass(frozen=True)
class Covariance:
    logs: Floats  # the logarithms of the parameters
    day: float  # in spacings; 0 where there is no time

    @classmethod
    def learn(cls, times: Ints, x: Floats, y: Floats, day: float, relevance_spread: float) -> Self:
        """The most probable parameters, under log-normal priors."""
        from scipy.optimize import minimize  # slow to load, and a prediction seldom needs it

        centre, spread = _state_priors(x.shape[1], day, relevance_spread)
        blocks = [slice(max(end - _BLOCK, 0), end) for end in range(len(y), 0, -_BLOCK)][
            : SEARCHED_ROWS // _BLOCK
        ]

        def cost(logs: Floats) -> tuple[float, Floats]:
            value, slope = float(np.sum(((logs - centre) / spread) ** 2)) / 2, (logs - centre) / spread**2
            for block in blocks:
                part, part_slope = cls(logs, day).cost(times[block], x[block], y[block])
                value, slope = value + part, slope + part_slope
            return value, slope

        bounds = np.column_stack([centre + _LOG_BOUNDS[0], centre + _LOG_BOUNDS[1]])
        found = minimize(cost, centre, jac=True, method="L-BFGS-B", bounds=bounds, options=_SEARCH)
        return cls(found.x, day)

    @property
    def noise(self) -> float:
        """The variance that a result shares with no other."""
        return float(np.exp(self.logs[_NOISE]) + _JITTER)

    def between(self, times: Ints, x: Floats, other_times: Ints, other_x: Floats) -> Floats:
        """Without the noise."""
        return self._add_up(times, x, other_times, other_x, self._by_lag)[0]

    def factor(self, matrix: Floats) -> Floats:
        """The lower Cholesky factor of `matrix`, which it overwrites, with the noise added."""
        matrix.flat[:: len(matrix) + 1] += self.noise
        return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))

    def cost(self, times: Ints, x: Floats, y: Floats) -> tuple[float, Floats]:
        """The negative log marginal likelihood, less its constant, and its gradient."""
        (linear, relevance), lags = self._weights, np.arange(min(int(np.ptp(times)), _LONGEST_LAG) + 1.0)
        terms = list(self._in_time(lags))
        matrix, radial = self._add_up(times, x, times, x, _add_terms(terms))
        factor = self.factor(matrix)
        whitener = lapack.dtrtri(factor, lower=True)[0]
        slope = whitener.T @ whitener  # the inverse at first; then twice the cost's slope in each covariance
        solved = slope @ y
        slope -= np.outer(solved, solved)

        gradient = np.zeros(len(self.logs))
        by_lag = np.zeros(len(lags))
        sum_by_lag(times, slope, by_lag)
        for start, term in terms:
            gradient[start : start + len(term)] = np.array(term) @ by_lag
        radial *= slope
        gradient[_NOISE], gradient[_RADIAL] = np.exp(self.logs[_NOISE]) * slope.trace(), radial.sum()
        in_linear = linear * ((slope @ x) * x).sum(axis=0)
        in_relevance = relevance * (((radial @ x) * x).sum(axis=0) - radial.sum(axis=1) @ (x * x))
        gradient[_COLUMNS:] = np.concatenate([in_linear, in_relevance])
        return float(y @ solved / 2 + np.log(factor.diagonal()).sum()), gradient / 2

    @cached_property
    def _weights(self) -> Floats:
        """Of each column: in the linear term, and in the radial one."""
        return np.exp(self.logs[_COLUMNS:]).reshape(2, -1)

    @cached_property
    def _by_lag(self) -> Floats:
        return _add_terms(list(self._in_time(np.arange(_LONGEST_LAG + 1.0))))

    def _add_up(
        self, times: Ints, x: Floats, other_times: Ints, other_x: Floats, by_lag: Floats
    ) -> tuple[Floats, Floats]:
        """The covariances, and their radial part."""
        linear, relevance = self._weights
        matrix, radial = (x * linear) @ other_x.T, (x * relevance) @ other_x.T
        own = self.logs[_RADIAL] - (x * x) @ relevance / 2
        add_radial(radial, own, (other_x * other_x) @ relevance / -2, matrix)
        add_by_lag(times, other_times, by_lag, matrix)
        return matrix, radial

    def _in_time(self, lags: Floats) -> Iterator[tuple[int, list[Floats]]]:
        """Each term at `lags`, followed by its slopes in the logarithms of its other parameters."""
        if not self.day:
            return
        values = np.exp(self.logs)
        near = (1 - lags / _LONGEST_LAG) ** 2  # itself a covariance, so the cut-off keeps the sum one
        for start in (_FAST, _SLOW):
            distance = lags / values[start + 1]
            term = near * values[start] * np.exp(-distance)
            yield start, [term, term * distance]
        if self.day > 1:
            distance = lags / values[_SMOOTH + 1]
            decay = near * values[_SMOOTH] * np.exp(-distance)
            yield _SMOOTH, [decay * (1 + distance), decay * distance**2]
        for start, period in ((_DAILY, self.day), (_WEEKLY, 7 * self.day)):
            if period >= 2:
                distance, phase = (
                    lags / values[start + 1],
                    values[start + 2] * np.sin(np.pi * lags / period) ** 2,
                )
                term = near * values[start] * np.exp(-distance - phase)
                yield start, [term, term * distance, -term * phase]


def _add_terms(terms: list[tuple[int, list[Floats]]]) -> Floats:
    """The constant, and the terms in time."""
    return sum((term[0] for _, term in terms), np.ones(1))


def _state_priors(columns: int, day: float, relevance_spread: float) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each parameter's logarithm. Variances are of the scaled target."""
    period = max(day, 1)
    # Where a group starts: (likeliest value, spread of its logarithm) for each of its parameters.
    groups: dict[int, list[tuple[float, float]]] = {
        _NOISE: [(0.2, 2.5)],
        _FAST: [(0.1, 2), (3, 1)],
        _SLOW: [(0.2, 2), (60, 1)],
        _SMOOTH: [(0.1, 2), (3, 1)],
        _DAILY: [(0.1, 2), (10 * period, 1), (2, 1)],
        _WEEKLY: [(0.03, 2), (100 * period, 1), (20 if day > 1 else 3, 1)],
        _RADIAL: [(0.1, 1.5)],
    }
    linear = [(0.1 / columns, relevance_spread)] * columns
    radial = [(0.3 / columns, relevance_spread)] * columns
    likeliest, spreads = np.array(
        [*(prior for start in sorted(groups) for prior in groups[start]), *linear, *radial]
    ).T
    return np.log(likeliest), spreads
