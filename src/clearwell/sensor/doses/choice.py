"""One dose from several limits, within the steps that advice may take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.timeutils import HOUR

BEYOND_RECORD = 0.1  # of the highest dose on record, and of the lowest

_SELDOM_OFF = 0.1  # of the steps: a dose that is zero less often than this has stopped, and was not set so
_AT_ONCE = HOUR  # a pump that is logged every minute may ramp to a new setting
_FIRST_STEP = 0.1  # of a dose that has never moved


class Restraint(StrEnum):
    """What keeps the advice from going further."""

    GOAL = "goal"
    NONE = "none"  # no limit calls for a move
    CONFLICT = "conflict"  # one limit needs more than another allows
    STEP = "step"
    RECORD = "record"
    DOUBT = "doubt"


@dataclass(frozen=True)
class Reach:
    """Where the next dose may lie."""

    start: float  # the present dose or, if dosing has stopped, the last one before that
    step: float  # the largest move on record
    lowest: float
    highest: float
    may_lower: bool = True

    @classmethod
    def of(cls, doses: Floats, kept: Bools, spacing: int, beyond: float = BEYOND_RECORD) -> Self:
        """`doses` are `spacing` apart, and `kept` marks those with a result that reached the goal.

        Doses since the last of those do not widen the range, or a failed pump would raise it without end.
        """
        running = (doses != 0) | (np.mean(doses == 0) > _SELDOM_OFF)
        proved = max(len(doses) - int(kept[::-1].argmax()) if kept.any() else 0, len(doses) // 2)
        used, recorded = doses[running], doses[:proved][running[:proved]]
        start, low, high = float(used[-1]), float(recorded.min()), float(recorded.max())
        lag = max(_AT_ONCE // spacing, 1)
        step = float(np.abs(used[lag:] - used[:-lag]).max(initial=0)) or _FIRST_STEP * abs(start)
        return cls(start, step, min(low - beyond * abs(low), start), max(high + beyond * abs(high), start))

    def holding(self) -> Self:
        return replace(self, may_lower=False)


@dataclass(frozen=True)
class Choice:
    dose: float
    wanted: float  # if it could go anywhere at once
    bound: Restraint


def choose_dose(needs: Sequence[float], caps: Sequence[float], reach: Reach) -> Choice:
    """The least dose that is at least all `needs` and at most all `caps`.

    Where nothing needs a dose, there is no telling how little would do, so it goes no lower than it must.
    """
    need, cap = max(needs, default=-np.inf), min(caps, default=np.inf)
    if need > cap:  # a move beyond either would only trade one breach for the other
        wanted, bound = min(max(reach.start, cap), need), Restraint.CONFLICT
    elif needs:
        wanted, bound = need, Restraint.GOAL
    else:
        wanted, bound = min(reach.start, cap), Restraint.GOAL if cap < reach.start else Restraint.NONE
    ranges = {
        Restraint.RECORD: (reach.lowest, reach.highest),
        Restraint.STEP: (reach.start - reach.step, reach.start + reach.step),
        Restraint.DOUBT: (-np.inf if reach.may_lower else reach.start, np.inf),
    }
    dose = wanted
    for kind, (low, high) in ranges.items():
        if not low <= dose <= high:
            dose, bound = min(max(dose, low), high), bound if bound is Restraint.CONFLICT else kind
    return Choice(float(dose), float(wanted), bound)
