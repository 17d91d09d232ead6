"""What the inputs announce when they go far, by a straight line through ordinary days and past upsets.

Members see surprises only cut short, and hold an input at the edge of the range that they know. The line
does neither. It has a slope only for each input whose effect the records have shown clearly.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.learners.scale import Scale
from clearwell.sensor.data.arrays import zero_blanks
from clearwell.sensor.features.lags import NOW, LagFeatures
from clearwell.sensor.features.usual import UsualRange
from clearwell.sensor.features.view import AsOfView

MARGIN = 0.1  # of an input's range: so far out, members still follow it themselves

_RIDGE = 1.0  # in rows
_CLEAR_T = 4.0  # a slope that is this many standard errors from zero counts half
_MAX_PERSISTENCE = 0.98


@dataclass(frozen=True)
class Extrapolation:
    """Each array has an entry for each input."""

    lowest: Floats
    highest: Floats
    means: Floats
    slopes: Floats
    level: float  # of the target, where the inputs are at their means

    @classmethod
    def learn(cls, known: LagFeatures, ordinary: LagFeatures, view: AsOfView) -> Self:
        """`ordinary` is the part of `known` that members learn from."""
        responses = ordinary.inputs.responses[:, :, NOW]
        low, high = np.fmin.reduce(responses), np.fmax.reduce(responses)
        margin = MARGIN * (high - low)
        x, y = _gather_true_rows(known, view)
        present = ~np.isnan(x)
        means = np.where(present, x, 0).sum(axis=0) / present.sum(axis=0).clip(min=1)
        slopes = _find_clear_slopes(np.where(present, x, means), y)
        return cls(low - margin, high + margin, means, slopes, float(y.mean()))

    def predict(self, responses: Floats) -> Floats:
        """The line's value for each row of `responses` (rows, inputs)."""
        return np.asarray(self.level + zero_blanks(responses - self.means) @ self.slopes)

    def predict_beyond(self, responses: Floats) -> Floats:
        """The part of that value which comes from beyond the range that members know."""
        return self.predict(responses) - self.predict(responses.clip(self.lowest, self.highest))


def _gather_true_rows(known: LagFeatures, view: AsOfView) -> tuple[Floats, Floats]:
    """Responses and results with nothing cut. A surprise counts only where the other side was unusual too."""
    stamps, values = view.history[0].plausible
    cut = (stamps >= known.times[0]) & (stamps <= known.times[-1])
    cut &= view.history[0].bins.lookup(stamps, view.history[0].bins.screened, np.nan) != values
    whole = known[~np.isin(known.times, stamps[cut])]
    x = np.vstack([whole.inputs.unscreened[:, :, NOW], view.rows(stamps[cut]).inputs.unscreened[:, :, NOW]])
    y = np.append(whole.target, values[cut])
    screened = whole.inputs.responses[:, :, NOW]
    unusual_result = UsualRange.of(whole.target).is_far(y)
    unusual_input = np.asarray(UsualRange.of(screened).is_far(x).any(axis=1))
    input_was_cut = (np.abs(x[: len(whole)] - screened) > 0).any(axis=1)
    true = np.append(~input_was_cut | unusual_result[: len(whole)], unusual_input[len(whole) :])
    return x[true], y[true]


def _find_clear_slopes(responses: Floats, target: Floats) -> Floats:
    scale = Scale.standard(responses).ignoring_constants(responses)
    x, y = scale.apply(responses), target - target.mean()
    freedom = len(y) - x.shape[1] - 1
    if freedom < x.shape[1]:
        return np.zeros(x.shape[1])
    inverse = np.linalg.inv(x.T @ x + _RIDGE * np.eye(x.shape[1]))
    slopes = inverse @ (x.T @ y)
    errors = y - x @ slopes
    # Errors that persist from row to row tell less than their number suggests.
    persistence = np.clip(errors[1:] @ errors[:-1] / (errors @ errors or 1.0), 0, _MAX_PERSISTENCE)
    variances = inverse.diagonal() * (errors @ errors) / freedom * (1 + persistence) / (1 - persistence)
    clarity = slopes**4 / np.maximum(slopes**4 + (_CLEAR_T**2 * variances) ** 2, np.finfo(float).tiny)
    return np.asarray(clarity * slopes / scale.factor)
