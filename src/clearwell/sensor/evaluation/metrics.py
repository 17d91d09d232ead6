"""Errors, and whether one model's are really smaller than another's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from clearwell.arrays import Floats, Ints

SIGNIFICANCE = 0.05  # a difference with a greater p-value could be chance
_FAR_APART = 2  # times, of two RMSEs
_TINY = 1e-300


@dataclass(frozen=True)
class Scores:
    """In the target's unit. Relative errors are shares, over the measured values that are not zero."""

    rmse: float
    mae: float
    mean_relative: float
    largest_relative: float
    r2: float

    @classmethod
    def of(cls, measured: Floats, predicted: Floats) -> Self:
        errors = predicted - measured
        relative = np.abs(errors[measured != 0] / measured[measured != 0])
        mse = float(np.mean(errors**2))
        return cls(
            math.sqrt(mse),
            float(np.abs(errors).mean()),
            float(relative.mean()) if len(relative) else math.nan,
            float(relative.max()) if len(relative) else math.nan,
            1 - mse / float(measured.var()) if np.ptp(measured) else math.nan,
        )


@dataclass(frozen=True)
class Comparison:
    """One set of predictions against another, on the same results."""

    rmse: float
    other_rmse: float
    outcome: Literal["better", "unclear", "worse"]  # "unclear" if the difference could be chance

    @classmethod
    def of(cls, measured: Floats, predicted: Floats, other: Floats, overlap: int = 1) -> Self:
        """The rows are in time order, and `overlap` of them span one delay or horizon."""
        losses, other_losses = (predicted - measured) ** 2, (other - measured) ** 2
        rmse, other_rmse = math.sqrt(losses.mean()), math.sqrt(other_losses.mean())
        p_value = paired_p_value(losses, other_losses, overlap)
        if p_value > SIGNIFICANCE and max(rmse, other_rmse) > _FAR_APART * min(rmse, other_rmse):
            # A few huge errors of the worse one swamp the test of squares, but not that of logarithms.
            logs, other_logs = (
                np.log(each + min(rmse, other_rmse) ** 2 + _TINY) for each in (losses, other_losses)
            )
            if (logs.mean() < other_logs.mean()) == (rmse < other_rmse):
                p_value = paired_p_value(logs, other_logs, overlap)
        if math.isclose(rmse, other_rmse) or p_value > SIGNIFICANCE:
            return cls(rmse, other_rmse, "unclear")
        return cls(rmse, other_rmse, "better" if rmse < other_rmse else "worse")


def is_near_zero(measured: Floats, rmse: float) -> bool:
    """Whether some results are smaller than the usual error, so that a relative error means nothing."""
    return bool(np.any((measured != 0) & (np.abs(measured) < rmse)))


def overlap(times: Ints, lag: int) -> int:
    """The usual number of rows within one `lag`: their predictions were made with no result in between."""
    return max(int(np.median(np.arange(1, len(times) + 1) - np.searchsorted(times, times - lag, "right"))), 1)


def long_run_variance(values: Floats, overlap: int = 1) -> float:
    """Newey and West's (1987) variance of a series whose neighbours, `overlap` or more, are related."""
    count, centred = len(values), values - values.mean()
    lags = min(max(overlap, round(count ** (1 / 3))), count - 1)
    covariances = [centred[k:] @ centred[: count - k] / count for k in range(lags + 1)]
    return float(covariances[0] + 2 * sum((1 - k / (lags + 1)) * covariances[k] for k in range(1, lags + 1)))


def paired_p_value(
    losses: Floats, other_losses: Floats, overlap: int = 1, repeats: Sequence[Floats] = ()
) -> float:
    """Diebold and Mariano's (1995) two-sided test of equal mean loss, on rows in time order.

    `overlap` is the number of rows that one delay or horizon spans. Where the losses are means over seeds,
    each of `repeats` holds one mean loss for each seed. Their scatter counts too, as in Welch's test.
    """
    from scipy.special import stdtr  # slow to load, and a prediction does not need it

    differences = losses - other_losses
    # Each source of scatter: its share of the mean difference's variance, and its degrees of freedom.
    over_rows = max(long_run_variance(differences, overlap), 0) / len(differences)
    sources = [(over_rows, max(len(differences) / overlap - 1, 1))]
    sources += [(float(each.var(ddof=1)) / len(each), len(each) - 1) for each in repeats if len(each) > 1]
    variance = sum(part for part, _ in sources)
    if variance <= 0:
        return 1.0 if len(differences) < 2 or not differences.any() else 0.0
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in sources)
    return float(2 * stdtr(freedom, -abs(differences.mean()) / math.sqrt(variance)))
