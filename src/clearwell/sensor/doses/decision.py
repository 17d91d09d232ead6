"""A chosen dose, with all that went into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.sensor.doses.choice import BEYOND_RECORD, Choice, Reach, choose_dose
from clearwell.sensor.doses.goal import Goal
from clearwell.sensor.doses.grounds import NoEffectError
from clearwell.sensor.doses.question import Other, Question
from clearwell.sensor.doses.view import DoseView
from clearwell.sensor.levers.trial import NoAnswerError


@dataclass(frozen=True, eq=False)
class Requirement:
    """The least dose that one goal needs, or the most that it allows."""

    view: DoseView
    goal: Goal
    dose: float
    lasting: float  # the same, but enough once it has acted in full

    @classmethod
    def of(cls, view: DoseView, goal: Goal) -> Self:
        return cls(view, goal, view.outlook.find_dose(goal), view.outlook.find_lasting_dose(goal))

    @property
    def is_least(self) -> bool:
        return self.view.outlook.needs_more(self.goal)

    def describe(self) -> str:
        return self.goal.describe(self.view.record.target)

    def is_met_by(self, dose: float) -> bool:
        enough = dose >= self.dose if self.is_least else dose <= self.dose
        return enough and not (self.view.is_threatened(self.goal) or self.view.forecasts.is_blind)


@dataclass(frozen=True)
class Decision:
    requirements: list[Requirement]  # what was asked for comes first
    reach: Reach
    choice: Choice
    unweighed: dict[str, str]  # targets that the lever may affect, and why that could not be judged

    @classmethod
    def make(cls, asked: Question, others: Sequence[Other], stopped: Sequence[str]) -> Self:
        own = DoseView.of(asked)
        views = [own]
        unweighed: dict[str, str] = dict.fromkeys(stopped, say("That sensor is not running."))
        for other in others:
            task = other.engine.task
            if task.limit is None and task.floor is None:
                continue
            try:
                views.append(DoseView.of(asked.put_to(other), own.hold * own.record.step))
            except NoEffectError:
                continue
            except ClearwellError as error:
                reason = error.reason if isinstance(error, NoAnswerError) else str(error)
                unweighed[task.target.label] = reason
        beyond = BEYOND_RECORD if own.grounds.stated else 0
        reach = Reach.of(own.record.levels, own.kept, own.record.step, beyond)
        if unweighed or not all(view.status.is_ok for view in views):
            reach = reach.holding()
        requirements = [Requirement.of(view, goal) for view in views for goal in view.goals]
        needs = [each.lasting for each in requirements if each.is_least]
        caps = [each.lasting for each in requirements if not each.is_least]
        return cls(requirements, reach, choose_dose(needs, caps, reach), unweighed)

    @property
    def own(self) -> DoseView:
        return self.requirements[0].view

    @cached_property
    def unmet(self) -> list[Requirement]:
        return [each for each in self.requirements if not each.is_met_by(self.choice.dose)]

    @cached_property
    def binding(self) -> Requirement:
        """The one that sets the dose, or that it falls short of."""
        return min(self.unmet or self.requirements, key=lambda each: abs(each.lasting - self.choice.wanted))
