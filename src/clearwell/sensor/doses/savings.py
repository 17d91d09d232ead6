"""What following the advice would have used and breached, by replaying the records.

The demand does not depend on the dose, so the results under other doses follow from it and the effect. Each
replayed dose is chosen from what was known by then.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import join_sentences, say, say_count
from clearwell.messages import (
    format_number,
    format_percent,
    format_quantity,
    format_whole,
)
from clearwell.records import Table
from clearwell.sensor.doses.action import Action
from clearwell.sensor.doses.amounts import Meter, check_price
from clearwell.sensor.doses.choice import BEYOND_RECORD, Reach, choose_dose
from clearwell.sensor.doses.grounds import Grounds, find_grounds
from clearwell.sensor.doses.outlook import MIN_RESULTS, Forecasts, check_enough
from clearwell.sensor.doses.question import Question
from clearwell.sensor.doses.view import choose_hold, mark_kept
from clearwell.sensor.doses.wording import describe_effect
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.online.status import STALE
from clearwell.timeutils import format_time

CAUTION = say(
    "This is an estimate, and not a measurement: it takes the effect to hold at doses that were not tried, "
    "and every piece of advice to be followed."
)

_LEARNING_SHARE = 1 / 3  # of the results, which come before the replay
_MIN_LEARNED = MIN_RESULTS + 15  # enough errors for 95%, after the first fit and the delays
_MIN_REPLAYED = 30
_DAYS_A_YEAR = 365
_FAR_MORE = 1.5  # times the breaches that the confidence allows; they come in clusters


@dataclass(frozen=True)
class Estimate:
    """At the middle of the effect's range, and the least and the most over that range."""

    middle: float
    lower: float
    upper: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.middle, self.lower, self.upper))

    def times(self, factor: float) -> "Estimate":
        return _span([each * factor for each in self])

    def describe(self, unit: str = "") -> str:
        return say("{low} to {high}", low=format_number(self.lower), high=format_quantity(self.upper, unit))


@dataclass(frozen=True)
class Savings:
    lever: str
    start: str
    end: str
    results: int
    operators_dose: float  # the mean, weighted by any flow
    advised_dose: Estimate
    share: Estimate  # of the operators' chemical that is saved; negative where the advice uses more
    unit: str  # of the amounts, which are None where units or a flow are lacking
    operators_amount: float | None
    amount: Estimate | None  # saved
    money: Estimate | None  # saved
    operators_breaches: int
    advised_breaches: Estimate
    summary: str = ""
    notes: tuple[str, ...] = ()
    caution: str = CAUTION


def estimate_savings(
    question: Question, table: Table | None = None, flow: str | None = None, price: float | None = None
) -> Savings:
    """`flow` is an input or a column of `table`. `price` is for one kg, or one L or m3 of a flow."""
    record = question.record
    if question.goals[0].confidence is None:
        raise ClearwellError(say("Savings are counted against a limit, so write >= or <= in {--want}."))
    meter = Meter.of(question.engine, record, table, flow)
    check_price(record, meter, price)
    check_enough(record, _MIN_LEARNED + _MIN_REPLAYED)
    start = _choose_start(record)
    with one_blas_thread():
        grounds = find_grounds(record, question.effect)
        hold, effect = choose_hold(record, grounds, question.hold), grounds.effect
        action = Action.learn(record.until(start), question.effect or effect)
        actions = [replace(action, effect=each) for each in (effect.middle, effect.low, effect.high)]
        replays = [replay(question, each, hold, start, beyond=grounds.stated) for each in actions]
    later = slice(start, None)
    used, weight = meter.add_up(record.levels, later), float(meter.weights[later].sum())
    if not used > 0:
        raise ClearwellError(
            say(
                "No {lever} was dosed after {time}.",
                lever=record.lever.label,
                time=format_time(record.times[start]),
            )
        )
    advised = [meter.add_up(doses, later) for doses, _ in replays]
    share = _span([1 - each / used for each in advised])
    savings = Savings(
        lever=record.lever.name,
        start=format_time(record.times[start]),
        end=format_time(record.times[-1]),
        results=int(np.sum(~np.isnan(record.results[later]))),
        operators_dose=used / weight,
        advised_dose=_span(advised).times(1 / weight),
        share=share,
        unit=meter.unit,
        operators_amount=used if meter.unit else None,
        amount=share.times(used) if meter.unit else None,
        money=None if price is None else share.times(used * price),
        operators_breaches=int(question.mark_breaches(record.results[later]).sum()),
        advised_breaches=_span([int(question.mark_breaches(results[later]).sum()) for _, results in replays]),
    )
    notes = tuple(_write_notes(savings, question, grounds, hold, start, meter))
    return replace(savings, summary=_summarize(savings, record.lever.label), notes=notes)


def replay(
    question: Question, action: Action, hold: int, start: int, *, beyond: bool = True
) -> tuple[Floats, Floats]:
    """The doses and results at each step, if the advice is followed from the step `start` on."""
    record, goals = question.record, question.goals
    asked = np.arange(start - 1, len(record.times) - 1, hold)
    age = max(math.ceil(record.target.delay / record.step) - 1, 0)  # as a hold begins
    forecasts = Forecasts.make(question.engine, record, action, hold, asked, age)
    for goal in goals:
        forecasts.check_confidence(goal)
    doses, results = record.levels.copy(), record.results.copy()
    recent = STALE * max(record.target.spacing // record.step, 1)
    for place, step in enumerate(asked.tolist()):
        outlook = forecasts.look_ahead(place, doses[: step + 1])
        known = results[: step + 1 - age]
        kept = np.pad(mark_kept(known, goals[0], action), (0, age))
        reach = Reach.of(doses[: step + 1], kept, record.step, BEYOND_RECORD if beyond else 0)
        if np.isnan(known[-recent:]).all():
            reach = reach.holding()
        needs = [outlook.find_lasting_dose(goal) for goal in goals if outlook.needs_more(goal)]
        caps = [outlook.find_lasting_dose(goal) for goal in goals if not outlook.needs_more(goal)]
        coming = slice(step + 1, step + 1 + hold)
        doses[coming] = choose_dose(needs, caps, reach).dose
        demand = forecasts.demand[coming]
        results[coming] = action.unscale(demand + action.carry(doses[: step + 2], np.arange(len(demand))))
    return doses, results


def _choose_start(record: LeverRecord) -> int:
    steps = np.flatnonzero(~np.isnan(record.results))
    return int(steps[max(int(_LEARNING_SHARE * len(steps)), _MIN_LEARNED)])


def _span(values: list[float]) -> Estimate:
    return Estimate(values[0], min(values), max(values))


def _join_ends(lower: str, upper: str) -> str:
    return lower if lower == upper else say("{low} to {high}", low=lower, high=upper)


def _summarize(savings: Savings, lever: str) -> str:
    share, breaches = savings.share, savings.advised_breaches
    lower, upper = format_percent(abs(share.lower)), format_percent(abs(share.upper))
    replayed = {"start": savings.start, "end": savings.end, "lever": lever}
    if share.lower >= 0:
        used = say(
            "By this estimate, following the advice from {start} to {end} would have used {share} less "
            "{lever}.",
            share=_join_ends(lower, upper),
            **replayed,
        )
    elif share.upper <= 0:
        used = say(
            "By this estimate, following the advice from {start} to {end} would have used {share} more "
            "{lever}.",
            share=_join_ends(upper, lower),
            **replayed,
        )
    else:
        used = say(
            "By this estimate, following the advice from {start} to {end} would have used from {less} less "
            "to {more} more {lever}.",
            less=upper,
            more=lower,
            **replayed,
        )
    breached = say(
        "Of {results} results, {advised} would have broken the limit, where {real} did.",
        results=format_whole(savings.results),
        advised=_join_ends(format_whole(int(breaches.lower)), format_whole(int(breaches.upper))),
        real=format_whole(savings.operators_breaches),
    )
    return join_sentences(used, breached)


def _write_notes(
    savings: Savings, question: Question, grounds: Grounds, hold: int, start: int, meter: Meter
) -> Iterator[str]:
    record, bins = question.record, question.engine.history[0].bins
    distrusted = bins.measured[(bins.times >= record.times[start]) & np.isnan(bins.screened)]
    if hidden := int(question.mark_breaches(distrusted).sum()):
        yield say_count(
            "One further result broke the limit, but looks like a fault, and is in neither count.",
            "A further {count} results broke the limit, but look like faults, and are in neither count.",
            hidden,
        )
    if not meter.recorded[start:].all():
        yield say("Gaps in the record of the dose are left out of the amounts.")
    if savings.advised_breaches.middle > savings.operators_breaches and savings.share.middle > 0:
        yield say("Part of that saving is paid for in breaches. For fewer, ask for more confidence.")
    if savings.advised_breaches.lower > _FAR_MORE * (1 - question.confidence) * savings.results:
        yield say(
            "Here the advice fell short of its {confidence} confidence: {share} of the results "
            "broke the limit.",
            confidence=question.goals[0].spell_confidence(),
            share=format_percent(savings.advised_breaches.middle / savings.results),
        )
    if savings.amount:
        yield _describe_year(savings, _DAYS_A_YEAR / meter.count_days(slice(start, None), record.step))
    method = say(
        "The records before {start} were for learning. From then on the dose was set every {hold}, "
        "from what was known at the time.",
        start=savings.start,
        hold=record.spell_steps(hold),
    )
    yield join_sentences(method, meter.flow and say('Doses are weighted by "{flow}".', flow=meter.flow))
    yield describe_effect(record, grounds)


def _describe_year(savings: Savings, per_year: float) -> str:
    assert savings.amount
    uses_more = savings.amount.upper < 0
    factor = -per_year if uses_more else per_year
    amount = savings.amount.times(factor).describe(savings.unit)
    used = say("At that rate, a year would take {amount} more.", amount=amount)
    saved = say("At that rate, a year would save {amount}.", amount=amount)
    worth = savings.money and say("That is worth {money}.", money=savings.money.times(factor).describe())
    return join_sentences(used if uses_more else saved, worth or "")
