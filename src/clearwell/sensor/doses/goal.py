"""What a dose is to achieve. The side of a limit is the user's or the sensor's, and never the lever's."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.errors import ClearwellError
from clearwell.language import as_number, join_with, say, say_as
from clearwell.records import find_name
from clearwell.sensor.task import Signal, Task

USUAL_CONFIDENCE = 0.95

_WISH = re.compile(r"(?:(?P<column>.*?)\s*(?P<relation>[<>]=?|=))?\s*(?P<number>[^<>=]*)", re.DOTALL)


class GoalSide(IntEnum):
    """Where results are to lie. As a number, it is the direction away from the limit."""

    UNDER = -1
    AROUND = 0
    OVER = 1


@dataclass(frozen=True)
class Goal:
    value: float
    side: GoalSide
    confidence: float | None  # the share of results that are to keep a limit; None for a value to aim at
    permit: str = ""  # the name of the permit's limit that it stands for, if any

    @property
    def share(self) -> float:
        """Of the results, that are to reach it."""
        return self.confidence or 0.5

    def is_broken_by(self, results: Floats) -> Bools:
        return np.asarray(self.side * (results - self.value) < 0)

    def describe(self, target: Signal) -> str:
        """As in "Residual over 0.4 mg/L"."""
        if self.permit:
            bound = replace(self, permit="").describe(target)
            return say('{goal} (the permit\'s "{name}")', goal=bound, name=self.permit)
        value = join_with(" ", (as_number(f"{self.value:g}"), target.unit))
        if self.side is GoalSide.UNDER:
            return say_as("goal", "{target} under {value}", target=target.label, value=value)
        if self.side is GoalSide.OVER:
            return say_as("goal", "{target} over {value}", target=target.label, value=value)
        return say_as("goal", "{target} at {value}", target=target.label, value=value)

    def spell_confidence(self) -> str:
        return as_number(f"{100 * self.share:g}%")


def read_goals(task: Task, wanted: float | str | None, confidence: float | str | None) -> list[Goal]:
    """What was asked for comes first. The sensor's own limit or floor holds on the side left open."""
    share = USUAL_CONFIDENCE if confidence is None else read_confidence(confidence)
    own = list_own_goals(task, share)
    if wanted is None:
        if not own:
            raise ClearwellError(
                say(
                    'This sensor has no limit, so say what is wanted, as in "{target}<=X" or "{target}>=X".',
                    target=task.target.label,
                )
            )
        return own
    side, value = _read_wish(task, str(wanted))
    if side is GoalSide.AROUND and confidence is None:
        return [Goal(value, side, None)]
    if side is GoalSide.AROUND:
        if not own:
            raise ClearwellError(
                say(
                    "Is {value} an upper limit or a lower one? "
                    'Say which, as in "{target}<={value}" or "{target}>={value}".',
                    value=f"{value:g}",
                    target=task.target.label,
                )
            )
        side = min(own, key=lambda goal: abs(goal.value - value)).side
    return [Goal(value, side, share), *(goal for goal in own if goal.side is not side)]


def list_own_goals(task: Task, confidence: float = USUAL_CONFIDENCE) -> list[Goal]:
    bounds = {GoalSide.OVER: task.floor, GoalSide.UNDER: task.limit}
    return [Goal(value, side, confidence) for side, value in bounds.items() if value is not None]


def read_confidence(given: float | str) -> float:
    """0.95 from 0.95, 95 or "95%"."""
    text = str(given).strip()
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        share = number / 100 if number > 1 or text.endswith("%") else number
        if 0.5 <= share < 1:
            return share
    raise ClearwellError(
        say('"{given}" is not a confidence from 50% to under 100%. Write one such as 95%.', given=text[:40])
    )


def _read_wish(task: Task, text: str) -> tuple[GoalSide, float]:
    """From "Residual>=0.4", "<=13" or "11"."""
    plain = unicodedata.normalize("NFKC", text).replace("≥", ">=").replace("≤", "<=").replace("−", "-")
    wish, value = _WISH.fullmatch(plain.strip()), math.nan
    if wish:
        with suppress(ValueError):
            value = float(wish["number"])
    if not (wish and math.isfinite(value)):
        raise ClearwellError(
            say(
                '"{given}": the wanted value must be a number, as in "{target}<=0.5" or "{target}>=0.5".',
                given=text[:80],
                target=task.target.label,
            )
        )
    column, target = wish["column"], task.target.name
    if column and find_name(column, [signal.name for signal in task.signals]) != target:
        raise ClearwellError(
            say(
                'With {--dose}, {--want} names the sensor\'s target, "{target}", and not "{column}".',
                target=target,
                column=column[:80],
            )
        )
    return {"<": GoalSide.UNDER, ">": GoalSide.OVER}.get((wish["relation"] or "=")[0], GoalSide.AROUND), value
