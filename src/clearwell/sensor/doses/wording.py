"""A decision on a dose, in sentences."""

from collections.abc import Iterator

import numpy as np

from clearwell.language import join_sentences, join_with, say, say_as
from clearwell.messages import (
    format_number,
    format_percent,
    format_quantity,
    format_whole,
    list_names,
    list_words,
)
from clearwell.sensor.doses.choice import Restraint
from clearwell.sensor.doses.decision import Decision, Requirement
from clearwell.sensor.doses.goal import USUAL_CONFIDENCE
from clearwell.sensor.doses.grounds import Grounds
from clearwell.sensor.doses.view import DoseView
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.what_if import describe_grounds
from clearwell.sensor.task import Signal

_NO_MOVE = 0.005  # of the dose
_MAIN_PART = 0.5  # of a move, or of the change in demand
_UNANSWERED_HOLDS, _UNANSWERED_RESULTS = 2, 3


def summarize(decision: Decision) -> str:
    record, choice, binding = decision.own.record, decision.choice, decision.binding
    setting = say(
        "{lever} at {dose}, held for {hold},",
        lever=record.lever.label,
        dose=format_quantity(choice.dose, record.lever.unit),
        hold=record.spell_steps(decision.own.hold),
    )
    if decision.unmet:
        outcome = _describe_failure(setting, binding, choice.dose)
    else:
        outcome = _describe_success(setting, binding, just=choice.bound is Restraint.GOAL)
    sentences = [outcome, _compare_with_present(record, choice.dose)]
    sentences += _describe_further_failures(decision, of_permit=True)
    if unweighed := list(decision.unweighed):
        sentences.append(say("What it does to {targets} is not known.", targets=list_words(unweighed)))
    return join_sentences(*sentences)


def describe_outlook(target: Signal, low: float, middle: float, high: float) -> str:
    return say(
        "{target} is then expected at {value} (90% range {low} to {high}).",
        target=target.label,
        value=format_quantity(middle, target.unit),
        low=format_number(low),
        high=format_number(high),
    )


def describe_shortfall(decision: Decision) -> str:
    asked, reach = decision.requirements[0], decision.reach
    record, dose = asked.view.record, reach.highest if asked.is_least else reach.lowest
    values = {"lever": record.lever.name, "dose": dose, **_name_goal(asked)}
    if asked.goal.confidence is None:
        refusal = say(
            'No advice: no "{lever}" up to {dose}, the most on record, brings {target} to {aim} '
            "half the time.",
            **values,
        )
    elif asked.is_least:
        refusal = say(
            'No advice: no "{lever}" up to {dose}, the most on record, keeps {goal} '
            "with {confidence} confidence.",
            **values,
        )
    else:
        refusal = say(
            'No advice: no "{lever}" down to {dose}, the least on record, keeps {goal} '
            "with {confidence} confidence.",
            **values,
        )
    expected = format_quantity(float(np.median(asked.view.outlook.expect(dose))), record.target.unit)
    return join_sentences(refusal, say("That would give an expected {value}.", value=expected))


def explain_move(decision: Decision) -> str:
    """Why the dose is to move: for the water that is coming, or else for where the results stand."""
    view, reach = decision.binding.view, decision.reach
    record, move = view.record, decision.choice.dose - reach.start
    if reach.start != decision.own.record.present:
        return say(
            "{lever} has stopped. The advice starts from its last dose before that.", lever=record.lever.label
        )
    if abs(move) <= _NO_MOVE * abs(reach.start):
        return say("The dose stays where it is.")
    for_water, leading = _trace_demand(view)
    if decision.binding.is_least and for_water / move > _MAIN_PART:
        more = say("The water is expected to need more than it has lately.")
        less = say("The water is expected to need less than it has lately.")
        sign = leading and say("That goes by the change in {input}.", input=leading)
        return join_sentences(more if move > 0 else less, sign)
    recent = record.results[~np.isnan(record.results)][-view.results_per_hold :].mean()
    lately = {"target": record.target.label, "value": format_quantity(recent, record.target.unit)}
    if decision.binding.goal.confidence is None:
        return say("{target} has lately been at {value}, which is off the value aimed at.", **lately)
    if (move > 0) == decision.binding.is_least:
        return say(
            "{target} has lately been at {value}, which leaves too little margin for how much it varies.",
            **lately,
        )
    return say("{target} has lately been at {value}, which is more margin than it needs.", **lately)


def write_notes(decision: Decision) -> Iterator[str]:
    own, dose = decision.own, decision.choice.dose
    yield from _describe_further_failures(decision, of_permit=False)
    for requirement in decision.unmet:
        yield from _warn_of_fault(requirement)
    yield from _describe_bound(decision)
    yield from _describe_others(decision)
    for goal in own.set_aside:
        if (chance := own.outlook.find_chance(goal, dose)) < USUAL_CONFIDENCE:
            yield say(
                "The chance that it keeps the sensor's own limit, {goal}, is only {chance}%.",
                goal=goal.describe(own.record.target),
                chance=int(100 * chance),
            )
    if own.goals[0].confidence is None:
        yield say("About half the results would fall on each side of that. For a limit, write >= or <=.")
    yield describe_effect(own.record, own.grounds)


def describe_effect(record: LeverRecord, grounds: Grounds) -> str:
    if not grounds.stated:
        return describe_grounds(record, grounds.moves)
    stated = say(
        "This rests on the stated effect: one {unit} more of {lever} changes {target} by {effect}.",
        unit=record.lever.unit or say_as("of a dose", "unit"),
        lever=record.lever.label,
        target=record.target.label,
        effect=join_with(" ", (grounds.effect.describe(), record.target.unit)),
    )
    narrowed = say("That range was narrowed by {moves} planned moves.", moves=format_whole(grounds.moves))
    return join_sentences(stated, narrowed if grounds.moves else "", grounds.effect.source)


def _name_goal(requirement: Requirement) -> dict[str, str]:
    """The parameters of the sentences on a limit, and of those on a value to aim at."""
    goal, target = requirement.goal, requirement.view.record.target
    if goal.confidence is not None:
        return {"goal": requirement.describe(), "confidence": goal.spell_confidence()}
    value = format_quantity(goal.value, target.unit)
    more, less = say("{value} or more", value=value), say("{value} or less", value=value)
    return {"target": target.label, "aim": more if requirement.view.grounds.effect.sign > 0 else less}


def _describe_success(setting: str, requirement: Requirement, *, just: bool) -> str:
    """`just` says that the goal is what sets the dose."""
    values = {"setting": setting, **_name_goal(requirement)}
    if requirement.goal.confidence is None and just:
        return say("{setting} is the least that brings {target} to {aim} half the time.", **values)
    if requirement.goal.confidence is None:
        return say("{setting} brings {target} to {aim} half the time.", **values)
    if not just:
        return say("{setting} keeps {goal} with {confidence} confidence.", **values)
    if requirement.is_least:
        return say("{setting} is the least that keeps {goal} with {confidence} confidence.", **values)
    return say("{setting} is the most that keeps {goal} with {confidence} confidence.", **values)


def _describe_failure(setting: str, requirement: Requirement, dose: float) -> str:
    goal, view = requirement.goal, requirement.view
    values = {"setting": setting, "goal": requirement.describe()}
    if goal.confidence is None:
        return say("{setting} is not enough for {goal}.", **values)
    if view.forecasts.is_blind:
        return say("{setting} cannot be trusted to keep {goal}, after so long without a result.", **values)
    if view.is_threatened(goal):
        return say("{setting} cannot be trusted to keep {goal}.", **values)
    return say(
        "{setting} cannot be trusted to keep {goal}: the chance is {chance}%, and not {confidence}.",
        chance=min(int(100 * view.outlook.find_chance(goal, dose)), int(100 * goal.confidence) - 1),
        confidence=goal.spell_confidence(),
        **values,
    )


def _describe_further_failures(decision: Decision, *, of_permit: bool) -> Iterator[str]:
    for requirement in decision.unmet:
        if requirement is not decision.binding and bool(requirement.goal.permit) == of_permit:
            yield _describe_failure(say("That dose"), requirement, decision.choice.dose)


def _compare_with_present(record: LeverRecord, dose: float) -> str:
    saving, present = record.present - dose, format_number(record.present)
    if not saving:
        return say("That is the present dose.")
    change = format_quantity(abs(saving), record.lever.unit)
    if record.present > 0:
        change = say("{amount} ({share})", amount=change, share=format_percent(abs(saving) / record.present))
    if saving > 0:
        return say("That is {change} less than the present {present}.", change=change, present=present)
    return say("That is {change} more than the present {present}.", change=change, present=present)


def _describe_bound(decision: Decision) -> Iterator[str]:
    choice, lever = decision.choice, decision.own.record.lever
    needs = [each for each in decision.requirements if each.is_least]
    caps = [each for each in decision.requirements if not each.is_least]
    if choice.bound is Restraint.CONFLICT:
        need, cap = max(needs, key=lambda each: each.lasting), min(caps, key=lambda each: each.lasting)
        yield say(
            "No dose does both: {need} needs at least {least}, and {cap} allows at most {most}.",
            need=need.describe(),
            least=format_number(need.lasting),
            cap=cap.describe(),
            most=format_number(cap.lasting),
        )
    elif choice.bound is Restraint.STEP:
        yield say(
            "That is as far as {lever} has ever been moved at once. Ask again after the hold.",
            lever=lever.label,
        )
    elif choice.bound is Restraint.RECORD and choice.wanted > choice.dose:
        yield say(
            "It would take about {dose}, which is too far beyond the doses on record to advise.",
            dose=format_quantity(choice.wanted, lever.unit),
        )
    elif choice.bound is Restraint.RECORD:
        yield say("That is as low as the doses on record allow. Less may do, but they cannot show it.")
    elif choice.bound is Restraint.DOUBT and not decision.unweighed:
        yield say("No lower dose is advised while a prediction is in doubt.")
    if not needs:
        yield say(
            "More {lever} takes {target} towards that limit, so it sets a most and no least. "
            "Check whatever else {lever} is there for, before you lower it.",
            lever=lever.label,
            target=decision.binding.view.record.target.label,
        )


def _describe_others(decision: Decision) -> Iterator[str]:
    for target, reason in decision.unweighed.items():
        held = say("The limit of {target} could not be weighed, so no lower dose is advised.", target=target)
        yield join_sentences(held, reason)
    for view in dict.fromkeys(each.view for each in decision.requirements if each.view is not decision.own):
        weighed = say("The limit of {target} was weighed too.", target=view.record.target.label)
        doubt = "" if view.status.is_ok else say("Its status is: {status}.", status=view.status.describe())
        yield join_sentences(weighed, doubt)
    if names := list(dict.fromkeys(each.goal.permit for each in decision.requirements if each.goal.permit)):
        yield say("Of the permit, it weighs {limits}.", limits=list_names(names))


def _warn_of_fault(requirement: Requirement) -> Iterator[str]:
    view, record = requirement.view, requirement.view.record
    if view.is_threatened(requirement.goal):
        yield say(
            "The newest result, {value}, breaks the limit. It may be a slip or a fault of the "
            "analyser, but assume that it is true: take a sample, and check the pump.",
            value=view.suspect,
        )
    count = max(_UNANSWERED_HOLDS * view.results_per_hold, _UNANSWERED_RESULTS)
    steps = np.flatnonzero(~np.isnan(record.results))[-count:]
    if requirement.goal.is_broken_by(record.results[steps]).all():
        unanswered = say(
            "The last {results} results all broke the limit. If {target} does not answer the "
            "dose, check the pump, the chemical and the analyser.",
            results=count,
            target=record.target.label,
        )
        breakpoint_warning = say("With ammonia in the water, more chlorine can lower the residual.")
        yield join_sentences(unanswered, breakpoint_warning if view.is_chlorine else "")


def _trace_demand(view: DoseView) -> tuple[float, str]:
    """The dose that the coming change in demand takes, and the input that mostly foretells it, if any."""
    record, forecasts = view.record, view.forecasts
    lately = forecasts.demand[~np.isnan(forecasts.demand)][-view.results_per_hold :].mean()
    change = float(np.mean([each.values[0] for each in forecasts.each]) - lately)
    middle, now = forecasts.each[len(forecasts.each) // 2], int(record.times[-1])
    parts = np.sign(change) * middle.trace_inputs(now, now - view.hold * record.step)
    shares = {
        s.label: part for s, part in zip(middle.view.task.inputs, parts, strict=True) if s != record.lever
    }
    leading = max(shares, key=shares.__getitem__, default="")
    foretells = shares.get(leading, 0) > _MAIN_PART * abs(change)
    return -change / forecasts.action.effect, leading if foretells else ""
