"""Following a result that has left the usual range, and allowing for one that nothing has confirmed.

Members learn from ordinary days, and see a surprise only cut short. So where results have plainly moved,
or the inputs say that they will, the prediction follows those instead: in full, unless that has misled at
this plant before.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels import surprises
from clearwell.records import Fault
from clearwell.sensor.features.lags import NOW, LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.prediction_log import MEMORY, Precedents
from clearwell.sensor.online.refit import FittedEnsemble

_EXPLAINED = 0.5  # of a result's way from the usual: if the inputs' line went so far, it is confirmed
_PRIOR_LEAPS = 2.0  # rows, that stand in until the plant has had its own
_UNCONFIRMED_PRIOR = 0.5


@dataclass(frozen=True)
class UpsetSigns:
    """Where the newest results and the inputs point, for each new row."""

    strength: Floats  # from 0 on an ordinary day to 1 in an upset
    followed: Floats  # the prediction if they are followed; NaN with no strength
    unconfirmed: Floats  # the prediction if the newest, unconfirmed result is true; NaN with none
    unexplained: Floats  # the newest result, if it is plainly in an upset for which the inputs show no cause

    @classmethod
    def find(
        cls, view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures, estimate: Floats, warning: Floats
    ) -> Self:
        """The `estimate` is from the inputs alone, and the `warning` how plainly they announce an upset."""
        if not view.task.timed:
            nothing = np.full(len(rows), np.nan)
            return cls(np.zeros(len(rows)), nothing, nothing, nothing)
        known = view.count_known(view.history[0].valid[0], rows.times)
        newest, previous = (_Result.judge(view, ensemble, rows, known - back) for back in (1, 2))
        # While the newest result is unconfirmed, the one before it is followed.
        strength = np.where(newest.unconfirmed, previous.strength, newest.strength)
        carried = np.where(newest.unconfirmed, previous.carried, newest.carried)
        warning = warning * ensemble.is_blend  # a lone model extrapolates in its own way
        announced = np.where(warning > 0, estimate, np.nan)
        return cls(
            strength=np.where(strength > 0, strength, warning),
            followed=np.where(strength > 0, carried, announced),
            unconfirmed=np.where(newest.unconfirmed, newest.carried, np.nan),
            unexplained=np.where((newest.strength == 1) & ~newest.explained, newest.value, np.nan),
        )

    def credit_followed(self, blended: Floats, precedents: Precedents) -> Floats:
        """The chance that each new row's upset goes on. At first that is certain, if it is plainly one."""
        aims = np.append(precedents.past.followed, self.followed)
        return self.strength * _credit_leaps(aims, blended, precedents, prior=1.0)

    def credit_unconfirmed(self, blended: Floats, precedents: Precedents) -> Floats:
        """The chance that each new row's unconfirmed result is true, and goes on."""
        aims = np.append(precedents.past.unconfirmed, self.unconfirmed)
        return _credit_leaps(aims, blended, precedents, _UNCONFIRMED_PRIOR)


def _credit_leaps(aims: Floats, blended: Floats, precedents: Precedents, prior: float) -> Floats:
    """For each new row, the share of the way from the blend to their `aims` that earlier results went."""
    if np.isnan(aims[precedents.new]).all():
        return np.zeros(len(blended))
    all_blended = np.append(precedents.past.blended, blended)
    leaps = aims - all_blended
    upsets, known = precedents.select(np.abs(leaps[precedents.scored]) > 0)
    right = ((precedents.actual - all_blended)[upsets] / leaps[upsets]).clip(0, 1)
    forgotten = np.searchsorted(np.searchsorted(precedents.scored, upsets), precedents.known - MEMORY)
    shares, new_leaps = np.zeros(len(blended)), leaps[precedents.new]
    for row in np.flatnonzero(np.abs(new_leaps) > 0):
        read = slice(forgotten[row], known[row])
        # Only leaps of a like size tell how this one will go.
        ratios = np.abs(leaps[upsets[read]] / new_leaps[row])
        likeness = np.minimum(ratios, 1 / ratios) ** 2
        shares[row] = (likeness @ right[read] + _PRIOR_LEAPS * prior) / (likeness.sum() + _PRIOR_LEAPS)
    return shares


@dataclass(frozen=True)
class _Result:
    """One known result for each new row."""

    value: Floats
    unconfirmed: Bools  # it is a surprise that nothing has confirmed
    explained: Bools  # the inputs went that way too
    strength: Floats  # how plainly it is an upset, if it is confirmed
    carried: Floats  # what it means for the row's own time

    @classmethod
    def judge(cls, view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures, numbers: Ints) -> Self:
        """`numbers` are places among the valid results."""
        series, usual, line = view.history[0], ensemble.training.calm, ensemble.extrapolation
        stamps, values = series.valid
        times, result = stamps[numbers.clip(min=0)], values[numbers.clip(min=0)]
        upset = usual.measure_upset(result)
        surprising = series.bins.lookup(times, series.bins.surprises, 0) >= surprises.UNCONFIRMED
        surprising |= np.isnan(series.bins.lookup(times, series.bins.screened, np.nan))
        if not (upset.any() or surprising.any()):
            return cls(result, surprising, surprising, upset, result)

        shift = result - usual.middle
        distinct, places = np.unique(times, return_inverse=True)
        expected_then = line.predict(view.rows(distinct).inputs.unscreened[:, :, NOW])[places] - usual.middle
        expected_now = line.predict(rows.inputs.unscreened[:, :, NOW]) - usual.middle
        explained = expected_then * shift > _EXPLAINED * shift**2
        repeated = upset * usual.measure_upset(values[(numbers - 1).clip(min=0)]) > 0
        # Earlier upsets may have made a value no surprise. Alone, it is still not confirmed.
        lone = (np.abs(ensemble.training.usual.measure_upset(result)) == 1) & ~repeated
        unconfirmed = (surprising | lone) & ~explained
        # What the inputs explained goes as they go. Anything else stays, but for their own effect.
        in_proportion = usual.middle + shift * expected_now / np.where(explained, expected_then, 1)
        carried = np.where(explained, in_proportion, result + expected_now - expected_then)
        strength = np.where((explained | repeated) & ~unconfirmed, np.abs(upset), 0)
        return cls(result, unconfirmed, explained, strength, carried)


def find_stuck_results(view: AsOfView, times: Ints) -> Floats:
    """The newest result of each row, if it is taken for dead or frozen although it is possible; else NaN."""
    bins, target = view.history[0].bins, view.task.target
    faults = view.history[0].fault_at(view.known_until(target, times), target.spacing)
    newest = bins.measured[view.count_known(bins.times, times) - 1]
    return np.where((faults == Fault.DEAD) | (faults == Fault.FROZEN), newest, np.nan)
