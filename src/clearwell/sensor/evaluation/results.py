"""How a sensor did on later rows, and how it would have done after days with no results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.sensor.features.dynamics import InputDynamics
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.timeutils import DAY, format_duration

OUTAGE_DAYS = (1, 3, 7)

_MAX_TESTED = 400  # results


@dataclass(frozen=True)
class OutageScore:
    days: int  # without results, beyond their usual delay
    count: int
    rmse: float
    mae: float


def score_outages(
    model: HorizonModel, refits: Sequence[FittedEnsemble], view: AsOfView, times: Ints, measured: Floats
) -> tuple[OutageScore, ...]:
    """Predict the results at `times` again, from members and errors that know nothing of their last days.

    `refits` are the model's members at some times in the test, oldest first. They are fewer than its real
    refits, which errs on the safe side.
    """
    tested = np.unique(np.linspace(0, len(times) - 1, _MAX_TESTED).astype(int))
    times, measured = times[tested], measured[tested]
    scores = []
    for days in OUTAGE_DAYS if view.task.timed else ():
        blind = replace(view, outage=days * DAY)
        usable = blind.count_known(np.array([each.cutoff for each in refits]), times) - 1
        predicted = np.full(len(times), np.nan)
        for number in np.unique(usable[usable >= 0]):
            then = replace(model, ensemble=refits[number])
            seen = then.align(blind)
            predicted[usable == number] = then.estimate(seen, seen.rows(times[usable == number]))
        if (usable >= 0).any():
            errors = Scores.of(measured[usable >= 0], predicted[usable >= 0])
            scores.append(OutageScore(days, int(np.sum(usable >= 0)), errors.rmse, errors.mae))
    return tuple(scores)


@dataclass(frozen=True)
class Validation:
    """For one horizon."""

    horizon: int
    scored: BacktestRows
    linear: Floats  # a straight line's predictions, with the same history and refits
    members: tuple[str, ...]
    influence: Floats  # of each input
    search: Floats  # the best fitness after each iteration, or the training loss; may be empty
    settings: dict[str, object]  # those that the search found
    left_out: int = 0  # results in the tested period that were dead, frozen, impossible or pegged
    outages: tuple[OutageScore, ...] = ()
    dynamics: tuple[InputDynamics, ...] = ()  # of each input

    def __repr__(self) -> str:
        ahead = f", {format_duration(self.horizon)} ahead" if self.horizon else ""
        return (
            f"<Validation on {len(self.scored):,} results{ahead}: RMSE {self.scores.rmse:.4g}, against "
            f"{self.last_value_scores.rmse:.4g} for the last value and {self.linear_scores.rmse:.4g} for a "
            f"straight line; the intervals held {self.coverage:.0%}>"
        )

    @property
    def scores(self) -> Scores:
        return Scores.of(self.scored.measured, self.scored.prediction)

    @property
    def last_value_scores(self) -> Scores:
        return Scores.of(self.scored.measured, self.scored.last_value)

    @property
    def linear_scores(self) -> Scores:
        return Scores.of(self.scored.measured, self.linear)

    @property
    def coverage(self) -> float:
        return self.scored.coverage
