"""What the results of the next hold may be, at any dose."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from clearwell.arrays import Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say, say_count
from clearwell.messages import format_whole
from clearwell.sensor.doses.action import Action
from clearwell.sensor.doses.demand import REMEMBERED, DemandForecast
from clearwell.sensor.doses.goal import Goal
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.online.engine import Engine

MIN_RESULTS = 60

_MIN_HOLDS = 21  # a week of shifts: results that are close together err alike, and tell little of the spread
_LEADS = 3  # at most, that stand for a hold
_MIN_MISSES = 2  # past errors that should have fallen beyond the confidence, for it to be judged at all
_MAX_LAG = 0.1  # of the record: results from further back than this tell no less
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1


@dataclass(frozen=True)
class DoseOutlook:
    """Equally likely cases. Each is a past error of the demand's forecast, with one strength of the dose."""

    action: Action
    present: float
    demands: Floats
    effects: Floats
    carried: Floats  # the past doses' part in the scaled result, if the present one stays
    arrived: Floats  # the share of a move's effect that has come

    def expect(self, dose: float) -> Floats:
        """The result in each case."""
        move = self.effects * self.arrived * (dose - self.present)
        return self.action.unscale(self.demands + self.carried + move)

    def needs_more(self, goal: Goal) -> bool:
        """Whether the goal sets a least dose, and not a most."""
        return goal.side * self.action.effect >= 0

    def find_dose(self, goal: Goal) -> float:
        """The dose at which just enough of the cases reach the goal."""
        gaps = self.action.scale(np.array(goal.value)) - self.demands - self.carried
        share = goal.share if self.needs_more(goal) else 1 - goal.share
        return self.present + _find_quantile(gaps / (self.effects * self.arrived), share)

    def find_lasting_dose(self, goal: Goal) -> float:
        """The same, if it is also enough once it has acted in full.

        Else a slow tank would be run down in one hold, and need far more in the next.
        """
        carried = np.full(len(self.demands), self.action.effect * self.present)
        settled = replace(self, carried=carried, arrived=np.ones(len(carried)))
        doses = self.find_dose(goal), settled.find_dose(goal)
        return max(doses) if self.needs_more(goal) else min(doses)

    def find_chance(self, goal: Goal, dose: float) -> float:
        """That a result keeps the limit."""
        return float(np.mean(~goal.is_broken_by(self.expect(dose))))


@dataclass(frozen=True)
class Forecasts:
    """The demand at a few leads that are spread over a hold, which is counted from when a move is felt."""

    action: Action
    demand: Floats  # at each step of the record
    leads: Ints
    each: list[DemandForecast]
    is_blind: bool  # the newest result is older than any that the margin was learned for

    @classmethod
    def make(
        cls, engine: Engine, record: LeverRecord, action: Action, hold: int, asked: Ints, age: int
    ) -> Self:
        """From the steps `asked`, at which the newest result is `age` old. All three count steps."""
        learned = int(asked[0] + 1 - np.isnan(record.results).argmin())
        if learned < _MIN_HOLDS * hold:
            raise ClearwellError(
                say(
                    "No advice for a hold of {hold}: that takes {needed} of records to learn from, "
                    "and there are {length}.",
                    hold=record.spell_steps(hold),
                    needed=record.spell_steps(_MIN_HOLDS * hold),
                    length=record.spell_steps(learned),
                )
            )
        count, longest = min(hold, _LEADS), int(_MAX_LAG * learned)
        leads = action.timing.first_felt + (hold * (np.arange(count) + 0.5) / count).astype(np.int64)
        demand = action.find_demand(record.results, record.levels)
        each = [
            DemandForecast.make(engine, record, demand, asked, min(lead, longest), min(age, longest))
            for lead in leads.tolist()
        ]
        return cls(action, demand, leads, each, age > longest)

    def look_ahead(self, place: int, doses: Floats) -> DoseOutlook:
        """From the step that was asked for in this `place`, after these `doses`."""
        samples, action = [forecast.sample(place) for forecast in self.each], self.action
        demands, counts = np.concatenate(samples), [len(sample) for sample in samples]
        effects = self._effects[: len(demands)]
        carried = np.repeat(action.carry(doses, self.leads), counts)
        arrived = np.repeat(action.timing.arrived(self.leads), counts)
        return DoseOutlook(action, float(doses[-1]), demands, effects, carried, arrived)

    @cached_property
    def _effects(self) -> Floats:
        """Any number of the first of these are spread over the strengths that the dose may have."""
        shares = _GOLDEN * np.arange(1, _LEADS * REMEMBERED + 1) % 1
        return np.asarray(self.action.effect * np.exp(self.action.deviation * ndtri(shares)))

    def check_confidence(self, goal: Goal) -> None:
        count = min(int(forecast.known[0]) for forecast in self.each)
        if goal.confidence and count * (1 - goal.confidence) < _MIN_MISSES:
            raise ClearwellError(
                say(
                    "No advice at {confidence}: only {forecasts} forecasts can be checked against "
                    "later results. Ask for less confidence, or give longer records.",
                    confidence=goal.spell_confidence(),
                    forecasts=format_whole(count),
                )
            )


def check_enough(record: LeverRecord, needed: int = MIN_RESULTS) -> None:
    count = int(np.sum(~np.isnan(record.results)))
    if count < needed:
        raise ClearwellError(
            say_count(
                'No advice: {count} result of "{target}" can be set beside "{lever}", '
                "and {needed} are needed.",
                'No advice: {count} results of "{target}" can be set beside "{lever}", '
                "and {needed} are needed.",
                count,
                target=record.target.name,
                lever=record.lever.name,
                needed=needed,
            )
        )


def _find_quantile(values: Floats, share: float) -> float:
    """As `np.quantile`, in a third of its time. A replay asks for thousands."""
    place, part = divmod(share * (len(values) - 1), 1)
    upper = np.partition(values, int(place))[int(place) :]
    return float(upper[0] + part * (upper[1:].min() - upper[0]))
