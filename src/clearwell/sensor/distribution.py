"""What a result may turn out to be. The interval, and the chance at any limit, are read from this."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from clearwell.arrays import Bools, Floats, Ints

# The shares at which quantiles are kept. Model files and databases store the quantiles in this order.
SHARES = np.array([1, 5, 10, 25, *range(50, 951, 50), 975, 990, 995, 999]) / 1000
COVERAGE = 0.9  # of the interval
QUANTILES = "quantiles"  # the name of the column that holds a distribution in a frame

_LOG_ODDS = np.log(SHARES / (1 - SHARES))
_LOWER, _UPPER = np.searchsorted(SHARES, [0.05, 0.95])
_SUREST = 1e-12  # the least share that has finite odds


@dataclass(frozen=True)
class Distribution:
    """One distribution for each of several predictions. A row of NaN has none, and gives NaN.

    Between its quantiles, and beyond the outermost, the log odds of lying below a value are a straight line.
    """

    quantiles: Floats  # (predictions, SHARES), never falling along a row

    @classmethod
    def of(cls, predictions: pl.DataFrame) -> Self:
        """From rows of predictions. Of one that has no `QUANTILES`, the interval is all that is known."""
        columns = (predictions[name].cast(pl.Float64).to_numpy() for name in ("prediction", "lower", "upper"))
        quantiles = cls.from_interval(*columns).quantiles
        if QUANTILES in predictions:
            kept = predictions[QUANTILES]
            quantiles[kept.is_not_null().to_numpy()] = kept.drop_nulls().to_numpy().reshape(-1, len(SHARES))
        return cls(quantiles)

    @classmethod
    def from_interval(cls, prediction: Floats, lower: Floats, upper: Floats) -> Self:
        """For a prediction of which only this is on record: a logistic distribution on each side of it."""
        middle = prediction.clip(lower, upper)[:, None]
        reach = np.where(_LOG_ODDS < 0, middle - lower[:, None], upper[:, None] - middle)
        return cls(_keep_interval(middle + reach * _LOG_ODDS / _LOG_ODDS[_UPPER], lower, upper))

    def __repr__(self) -> str:
        return f"<Distribution of each of {len(self):,} predictions>"

    def __len__(self) -> int:
        return len(self.quantiles)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(self.quantiles[rows])

    @property
    def lower(self) -> Floats:
        return self.quantiles[:, _LOWER]

    @property
    def upper(self) -> Floats:
        return self.quantiles[:, _UPPER]

    def quantile(self, share: ArrayLike) -> Floats:
        """The value that the result stays under with the chance `share`.

        That is one number, or an array whose last axis runs over the predictions.
        """
        shares = np.clip(share, _SUREST, 1 - _SUREST)
        odds = np.log(shares / (1 - shares))
        left = (np.searchsorted(_LOG_ODDS, odds) - 1).clip(0, len(SHARES) - 2)
        low, high = self._ends(left)
        return np.asarray(low + (high - low) * (odds - _LOG_ODDS[left]) / np.diff(_LOG_ODDS)[left])

    def chance_over(self, limit: ArrayLike) -> Floats:
        """`limit` is one number, or an array whose last axis runs over the predictions."""
        limits = np.asarray(limit, np.float64)
        return _to_chance(-self._find_log_odds(limits, self.quantiles <= limits[..., None]))

    def chance_under(self, floor: ArrayLike) -> Floats:
        """As `chance_over`. A result that equals the bound is neither over nor under it."""
        floors = np.asarray(floor, np.float64)
        return _to_chance(self._find_log_odds(floors, self.quantiles < floors[..., None]))

    def holding(self, values: Floats) -> Self:
        """These distributions, with each interval stretched to hold one of `values`."""
        quantiles = self.quantiles.copy()
        quantiles[:, : _LOWER + 1] = np.minimum(quantiles[:, : _LOWER + 1], values[:, None])
        quantiles[:, _UPPER:] = np.maximum(quantiles[:, _UPPER:], values[:, None])
        return type(self)(quantiles)

    def passing_through(self, value: float, shares: Floats) -> Self:
        """These distributions, bent to have `shares` below `value`, as far as their intervals allow."""
        quantiles = self.quantiles.copy()
        for row in np.flatnonzero((shares > SHARES[0]) & (shares < SHARES[-1])):
            own, right = quantiles[row], int(np.searchsorted(SHARES, shares[row]))
            ways = _LOG_ODDS - np.log(shares[row] / (1 - shares[row]))
            end = _UPPER if shares[row] > 0.5 else _LOWER
            slope = (own[end] - value) / ways[end] if ways[end] else 0
            line = value + max(slope, 0) * ways  # through `value` and the interval's nearer end
            own[:right] = np.minimum(own[:right], line[right - 1])
            own[right:] = np.maximum(own[right:], line[right])
            own[right - 1 : right + 1] = line[right - 1 : right + 1]
        return type(self)(_keep_interval(quantiles, self.lower, self.upper))

    def to_series(self) -> pl.Series:
        return pl.Series(QUANTILES, self.quantiles, pl.Array(pl.Float64, len(SHARES)))

    def _ends(self, left: Ints) -> tuple[Floats, Floats]:
        rows = np.arange(len(self))
        return self.quantiles[rows, left], self.quantiles[rows, left + 1]

    def _find_log_odds(self, values: Floats, passed: Bools) -> Floats:
        """Of lying below `values`, which have `passed` these quantiles."""
        count = passed.sum(axis=-1)
        left = (count - 1).clip(0, len(SHARES) - 2)
        low, high = self._ends(left)
        # Where the outermost quantiles are equal, as they are at zero, nothing lies beyond them.
        way = np.where(count > 0, np.inf, -np.inf) + (values - low)
        np.divide(values - low, high - low, out=way, where=high > low)
        return np.asarray(_LOG_ODDS[left] + way * np.diff(_LOG_ODDS)[left])


def _keep_interval(quantiles: Floats, lower: Floats, upper: Floats) -> Floats:
    """`quantiles`, cut to have exactly these intervals."""
    places = np.arange(len(SHARES))
    least = np.select([places >= _UPPER, places >= _LOWER], [upper[:, None], lower[:, None]], -np.inf)
    most = np.select([places <= _LOWER, places <= _UPPER], [lower[:, None], upper[:, None]], np.inf)
    return quantiles.clip(least, most)


def _to_chance(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
