"""Predictions as they were issued. Blend weights and distributions come from their errors."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from clearwell.arrays import Bools, Codes, Floats, Floats32, Ints
from clearwell.sensor.data.arrays import TimedArrays
from clearwell.sensor.distribution import SHARES, Distribution
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.status import StatusFlag

SAMPLES = 4  # in the pool
LOGGED_SHARES = np.searchsorted(SHARES, np.arange(5, 100, 10) / 100)  # each stands for a tenth

MEMORY = 1500  # results: the most that any stage of a prediction reads
_SPARE = 100  # more entries than that, since some of their results do not count


@dataclass(frozen=True)
class PredictionLog(TimedArrays):
    members: Floats  # (rows, members): what each said
    weights: Floats32
    input_states: Codes  # (rows, inputs)
    flags: Codes
    # The stages of a prediction. One that a model or a row does not have is NaN.
    from_inputs: Floats
    corrected: Floats  # `from_inputs`, with what its last known errors tell
    by_errors: Floats  # the members, weighted by their recent errors
    blended: Floats  # and by the last result's age and the time of day
    followed: Floats  # in an upset, where the last result leads
    unconfirmed: Floats  # where it would lead, if nothing has confirmed it
    prediction: Floats
    # Its distribution.
    usual_scale: Floats  # the typical error of a row that lacks nothing
    scale: Floats  # that of this row
    samples: Floats32  # each one's errors at `LOGGED_SHARES`, in that scale, end to end
    quantiles: Floats

    @classmethod
    def empty(cls, members: int, inputs: int) -> Self:
        arrays: dict[str, Any] = {field.name: np.empty(0) for field in fields(cls)}
        arrays |= {
            "times": np.empty(0, np.int64),
            "members": np.empty((0, members)),
            "weights": np.empty((0, members), np.float32),
            "input_states": np.empty((0, inputs), np.uint8),
            "flags": np.empty(0, np.uint8),
            "samples": np.empty((0, SAMPLES * len(LOGGED_SHARES)), np.float32),
            "quantiles": np.empty((0, len(SHARES))),
        }
        return cls(**arrays)

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.quantiles)

    def strip(self) -> Self:
        """Without the widest of its arrays, which no later prediction reads."""
        return replace(
            self, weights=self.weights[:, :0], samples=self.samples[:, :0], quantiles=self.quantiles[:, :0]
        )

    def distribution_at(self, times: Ints) -> Distribution:
        """Of the predictions for `times`; NaN where there is none."""
        return Distribution(self.lookup(times, self.quantiles, np.nan))

    def weights_at(self, time: int) -> Floats:
        """The members' weights in the prediction for `time`; equal ones if there is none."""
        weights = self.lookup(np.array([time]), self.weights, 0.0)[0].astype(np.float64)
        return weights if weights.any() else np.full(len(weights), 1 / len(weights))


@dataclass(frozen=True)
class Precedents:
    """Arrays over the logged entries that have a result, followed by the new rows."""

    past: PredictionLog
    times: Ints
    actual: Floats  # the result
    screened: Floats  # the result as members learn it
    informed: Bools  # some input was alive
    scored: Ints  # the entries whose errors count, in time order
    known: Ints  # for each new row, how many of those it may use

    @classmethod
    def gather(cls, view: AsOfView, log: PredictionLog, times: Ints, flags: Codes | None = None) -> Self:
        """Given their `flags`, new rows follow the log, and later ones learn from the earlier.

        Otherwise they are trials, at any sorted times, which learn from the log alone.
        """
        bins = view.history[0].bins
        logged = np.concatenate([log.times, times])
        rows = np.minimum(bins.times.searchsorted(logged), len(bins) - 1)
        has_result = (bins.times[rows] == logged) & ~np.isnan(bins.usable[rows])
        measured = np.flatnonzero(has_result[: len(log)])
        first, last = view.count_known(log.times[measured], times[[0, -1]])
        read = measured[max(first - MEMORY - _SPARE, 0) : last]
        past, entries = log.strip()[read], np.append(read, np.arange(len(log), len(logged)))
        all_times, rows, has_result = logged[entries], rows[entries], has_result[entries]
        actual, screened = (np.where(has_result, each[rows], np.nan) for each in (bins.usable, bins.screened))
        counts = np.zeros(len(times), bool) if flags is None else teaches(flags)
        scored = np.flatnonzero(~np.isnan(screened) & np.append(teaches(past.flags), counts))
        known = view.count_known(all_times[scored], times)
        informed = np.append(past.flags, counts if flags is None else flags) & StatusFlag.NO_INPUTS == 0
        return cls(past, all_times, actual, screened, informed, scored, known)

    @property
    def new(self) -> slice:
        return slice(len(self.past), None)

    def select(self, wanted: Bools) -> tuple[Ints, Ints]:
        """Those of the scored entries that are `wanted`, and how many of them each new row may use."""
        return self.scored[wanted], np.append(0, np.cumsum(wanted))[self.known]


def teaches(flags: Codes) -> Bools:
    return np.asarray(flags & StatusFlag.NO_NEW_DATA == 0)


def find_disputed(view: AsOfView, log: PredictionLog) -> Ints:
    """The times of the results that disagreed with the inputs. A status speaks of the last one known."""
    results, _ = view.history[0].valid
    known = view.count_known(results, log.times[log.flags & StatusFlag.DISAGREES > 0])
    return results[known[known > 0] - 1]
