"""The water's demand, forecast as any target is: the sensor's own view of its inputs, and one of its members.

The member is refitted as results come, so each error that it keeps is of a forecast made beforehand.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.learners.line import LineLearner
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.data.history import Series
from clearwell.sensor.ensemble.estimator import EstimatorMember
from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import summarize_past
from clearwell.sensor.online.engine import Engine

REMEMBERED = 2500  # results
_FIRST_SHARE = 1 / 3  # of the results: the first fit learns from these, and the rest are forecast
_GROWTH = 1.45  # of the results, from one refit to the next
_ERROR_MEMORIES = np.array([30.0, 1000.0])  # results: the size of errors lately, and as a rule
_MEMBER = EstimatorMember("demand", FeatureSpec("full"), LineLearner(), latest=REMEMBERED)
_TINY = 1e-100


@dataclass(frozen=True)
class DemandForecast:
    """For one lead, from each of the steps at which it was asked for."""

    view: AsOfView
    member: EstimatorMember  # as it was fitted last
    values: Floats
    sizes: Floats  # of the errors to expect
    known: Ints  # how many of `errors` were known
    errors: Floats  # each over the size that was expected of it

    @classmethod
    def make(
        cls, engine: Engine, record: LeverRecord, demand: Floats, asked: Ints, lead: int, age: int
    ) -> Self:
        """`asked` are steps of the record. At each, the newest result is `age` steps old."""
        view = _view_demand(engine, record, demand, lead, age)
        times = record.times[asked] + view.horizon
        known = view.known(times)
        # The very first results have none before them to be forecast from.
        start = max(int(known[0]) - REMEMBERED, view.count(view.result_times[0] + view.lag - 1))
        results = view.results(start, int(known[-1]))
        refits = _schedule_refits(int(known[0]) - start, len(results))
        members = [_MEMBER.refit(view.task, results[:count], tune=False) for count in refits]

        def predict(rows: LagFeatures) -> Floats:
            latest = np.searchsorted(refits, view.known(rows.times) - start, "right") - 1
            predictions = np.full(len(rows), np.nan)
            for place in np.unique(latest[latest >= 0]):
                predictions[latest == place] = _ask(members[place], rows[latest == place])
            return predictions

        errors = results.target - predict(results)
        scored, errors = results.times[~np.isnan(errors)], errors[~np.isnan(errors)]
        sizes = _track_sizes(errors, int(view.count_known(scored, times[:1])[0]))
        known = view.count_known(scored, times)
        errors = errors / sizes[view.count_known(scored, scored)]
        return cls(view, members[-1], predict(view.rows(times)), sizes[known], known, errors)

    def sample(self, place: int) -> Floats:
        """What the demand may be, from the step that was asked for in this `place`: one for each error."""
        known = self.known[place]
        return np.asarray(
            self.values[place] + self.sizes[place] * self.errors[max(known - REMEMBERED, 0) : known]
        )

    def trace_inputs(self, now: int, before: int) -> Floats:
        """What each input adds to the forecast from the time `now`, by having changed since `before`."""
        count = len(self.view.task.inputs)
        rows = self.view.rows(np.array([before, now]) + self.view.horizon)
        unchanged = np.eye(count + 1, count, dtype=bool)
        forecasts = _ask(self.member, rows[np.ones(count + 1, np.int64)].with_inputs_of(rows[:1], unchanged))
        return np.asarray(forecasts[-1] - forecasts[:-1])


def _view_demand(engine: Engine, record: LeverRecord, demand: Floats, lead: int, age: int) -> AsOfView:
    """The sensor's history, with the demand as its target.

    The dose stays an input, so that its part in any probe is allowed for, and so is any slow part of its
    effect that is left in the demand.
    """
    times, values = record.times[~np.isnan(demand)], demand[~np.isnan(demand)]
    none = np.zeros(len(times), np.uint8)
    bins = Bins.of_means(times, values, values, none, np.ones(len(times), np.int64), none.astype(bool))
    target = replace(record.target, delay=age * record.step)
    task = replace(engine.task, target=target, horizons=(lead * record.step,))
    return AsOfView((replace(Series.empty(target), bins=bins), *engine.history[1:]), task, lead * record.step)


def _schedule_refits(first_asked: int, count: int) -> Ints:
    """The numbers of results at which the member is fitted."""
    refits = [round(_FIRST_SHARE * first_asked)]
    while refits[-1] < count:
        refits.append(min(int(np.ceil(_GROWTH * refits[-1])), count))
    return np.array(refits)


def _ask(member: EstimatorMember, rows: LagFeatures) -> Floats:
    return member.predict_uncorrected(rows)


def _track_sizes(errors: Floats, first: int) -> Floats:
    """The size to expect after each number of errors: between their recent size and their usual one."""
    sizes = np.abs(errors)
    means = summarize_past(np.append(sizes[:first].mean(), sizes), _ERROR_MEMORIES)[:, 1:]
    return np.asarray(np.sqrt(means.prod(axis=1)) + _TINY)
