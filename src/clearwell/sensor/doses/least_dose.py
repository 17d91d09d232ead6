"""The least dose that keeps the limits of every sensor that it affects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.sensor.doses import wording
from clearwell.sensor.doses.choice import Restraint
from clearwell.sensor.doses.decision import Decision
from clearwell.sensor.doses.question import Other, Question
from clearwell.sensor.dosing import Advice
from clearwell.sensor.levers.trial import NORMAL_REACH, NoAnswerError

CAUTION = say("This is advice to a person. Move in small steps, and check each against the measured result.")

_RANGE = (0.05, 0.5, 0.95)


@dataclass(frozen=True, kw_only=True)
class DoseAdvice(Advice):
    """`lower` and `upper` bound the dose for the uncertainty of its effect alone."""

    lever: str
    present: float
    saving: float  # the present dose less the advised one
    expected: float  # the target at the advised dose, and its 90% range
    expected_lower: float
    expected_upper: float
    confidence: float | None
    keeps: bool  # whether this dose keeps every limit so surely, or reaches the value that is aimed at
    bound: Restraint
    binding: str  # the target whose limit sets the dose
    outlook: str  # the expected result, in a sentence
    why: str  # it has moved
    effect: tuple[float, float]
    hold: str
    moves: int  # of the past, that the effect rests on


def find_least_dose(asked: Question, others: Sequence[Other] = (), stopped: Sequence[str] = ()) -> DoseAdvice:
    """`stopped` names sensors that the lever affects, and that cannot be asked."""
    with one_blas_thread():
        decision = Decision.make(asked, others, stopped)
        why = wording.explain_move(decision)
    own, choice, reach = decision.own, decision.choice, decision.reach
    record, goal, effect = own.record, own.goals[0], own.grounds.effect
    beyond = not reach.lowest <= choice.wanted <= reach.highest
    if beyond and not own.grounds.stated and decision.requirements[0] in decision.unmet:
        raise NoAnswerError(wording.describe_shortfall(decision))  # a measured effect holds only on record
    lowest = 0 if np.nanmin(record.results) >= 0 else -np.inf
    low, middle, high = np.quantile(own.outlook.expect(choice.dose), _RANGE).clip(min=lowest).tolist()
    strengths = np.exp(NORMAL_REACH * decision.binding.view.grounds.action.deviation * np.array([-1, 1]))
    ends = (reach.start + (choice.dose - reach.start) * strengths).clip(reach.lowest, reach.highest)
    return DoseAdvice(
        column=record.target.name,
        wanted=goal.value,
        dose=choice.dose,
        lower=float(ends.min()),
        upper=float(ends.max()),
        status=str(own.status),
        summary=wording.summarize(decision),
        notes=tuple(dict.fromkeys(wording.write_notes(decision))),
        caution=CAUTION,
        lever=record.lever.name,
        present=record.present,
        saving=record.present - choice.dose,
        expected=middle,
        expected_lower=low,
        expected_upper=high,
        confidence=goal.confidence,
        keeps=not (decision.unmet or decision.unweighed),
        bound=choice.bound,
        binding=decision.binding.view.record.target.name,
        outlook=wording.describe_outlook(record.target, low, middle, high),
        why=why,
        effect=(effect.low, effect.high),
        hold=record.spell_steps(own.hold),
        moves=own.grounds.moves,
    )
