"""The form that sets up a sensor's dose for the next shift."""

from dataclasses import replace

from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.doses.next_dose import list_candidates, read_plan
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.storage.dose_plans import NO_EFFECT, DosePlan
from clearwell.live.web.forms import parse_number
from clearwell.records import Loaded, read
from clearwell.sensor.doses.amounts import Meter, check_price
from clearwell.sensor.doses.effect_range import read_effect, read_jar_test
from clearwell.timeutils import parse_time


def read_plan_form(service: Service, runner: SensorRunner, form: FormData) -> DosePlan:
    """Raises on any mistake. A jar test's table takes the place of the effect."""
    typed = {name: str(value).strip() for name, value in form.items()}
    since, jars = typed.get("since"), typed.get("jars")
    plan = DosePlan(
        lever=typed.get("lever", ""),
        effect="" if jars else typed.get("effect", ""),
        confidence=typed.get("confidence", DosePlan.confidence),
        hold=typed.get("hold", ""),
        strength=parse_number(typed.get("strength", ""), say("Strength")),
        price=parse_number(typed.get("price", ""), say("Price")),
        flow=typed.get("flow") or None,
        followed_since=parse_time(since, runner.sensor.conventions.timezone) if since else None,
    )
    if plan.strength is not None and plan.strength <= 0:
        raise ClearwellError(say("Strength: give the grams of chemical in one litre, such as 150."))
    question = read_plan(runner, plan)
    record = question.record
    check_price(record, Meter.of(question.engine, record, flow=plan.flow), plan.price)
    if jars:
        table = read(Loaded(say("The jar test"), jars.encode()), time="none")
        found = read_jar_test(table, record.lever, record.target, record.present)
        plan = replace(plan, effect=found.spell())
    others = {}
    for other in list_candidates(service, runner):
        if effect := typed.get(f"effect on {other.name}", "").lower():
            if effect != NO_EFFECT:
                read_effect(effect, record.lever, other.sensor.task.target)
            others[other.name] = effect
    units = record.lever.unit, record.target.unit
    return replace(plan, lever=record.lever.name, units=units, other_effects=others)
