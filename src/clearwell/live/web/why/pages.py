"""A sensor's tabs "Why", "What if" and "Dose". A question is a GET, since it changes nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request
from fastapi.responses import Response
from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.doses.next_dose import (
    ask_once,
    estimate_plan_savings,
    find_next_dose,
    list_candidates,
    read_plan,
)
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.storage.dose_plans import NO_EFFECT, DosePlan, DosePlanStore
from clearwell.live.web.context import AppState, Engineer, ThisApp, ThisForm, ThisRunner
from clearwell.live.web.forms import parse_number
from clearwell.live.web.responses import redirect_to_sensor
from clearwell.records import Loaded, read
from clearwell.sensor import NoAnswerError
from clearwell.sensor.doses.amounts import Meter, check_price
from clearwell.sensor.doses.effect_range import CHEMICALS, read_effect, read_jar_test
from clearwell.sensor.explain.explanation import CAUTION
from clearwell.sensor.levers.roles import is_lever
from clearwell.sensor.online.status import parse_status
from clearwell.timeutils import parse_time

router = APIRouter(prefix="/sensors/{name}", include_in_schema=False)


@router.get("/why")
def why(app: ThisApp, runner: ThisRunner, request: Request, at: str = "", horizon: str = "") -> Response:
    def ask() -> object:
        return runner.sensor.explain(None, at or None, horizon or None)

    return _answer(app, runner, request, "why/explanation.html", ask, caution=CAUTION)


@router.get("/what-if")
def what_if(
    app: ThisApp, runner: ThisRunner, request: Request, lever: str = "", change: str = "", hold: str = ""
) -> Response:
    def ask() -> object:
        return runner.sensor.what_if(None, lever, change, hold) if lever else None

    return _answer(app, runner, request, "why/what_if.html", ask)


@router.get("/advice")
def advice(
    app: ThisApp,
    runner: ThisRunner,
    request: Request,
    want: str = "",
    dose: str = "",
    effect: str = "",
    confidence: str = "",
    residual: str = "",
) -> Response:
    def ask() -> object:
        if residual and (wanted := parse_number(want, say("Wanted value"))) is not None:
            return runner.sensor.advise(None, residual, wanted)
        if dose:
            return ask_once(app.service, runner, dose, want or None, confidence or None, None, effect or None)
        return None

    return _answer(
        app,
        runner,
        request,
        "why/advice.html",
        ask,
        imitates=is_lever(runner.sensor.task.target.name),
        next_dose=find_next_dose(app.service, runner),
        candidates=list_candidates(app.service, runner),
        chemicals=CHEMICALS,
    )


@router.post("/advice")
def save_plan(app: ThisApp, runner: ThisRunner, _: Engineer, form: ThisForm) -> Response:
    DosePlanStore(app.service.database).save(runner.queries.id, _read_plan_form(app.service, runner, form))
    return redirect_to_sensor(runner, "/advice")


@router.post("/advice/stop")
def remove_plan(app: ThisApp, runner: ThisRunner, _: Engineer) -> Response:
    DosePlanStore(app.service.database).remove(runner.queries.id)
    return redirect_to_sensor(runner, "/advice")


@router.get("/savings")
def savings(app: ThisApp, runner: ThisRunner, request: Request) -> Response:
    ask = partial(estimate_plan_savings, app.service, runner)
    return _answer(app, runner, request, "why/savings.html", ask)


def _answer(
    app: AppState,
    runner: SensorRunner,
    request: Request,
    template: str,
    ask: Callable[[], object],
    **values: object,
) -> Response:
    """The page with the answer, or with the reason for none, under the form as it was filled in."""
    answer, problem, trial = None, "", ""
    try:
        answer = ask()
    except NoAnswerError as error:
        problem, trial = error.reason, error.proposal
    except ClearwellError as error:
        problem = str(error)
    task = runner.sensor.task
    return app.page(
        template,
        422 if problem else 200,
        runner=runner,
        task=task,
        levers=sorted((signal.name for signal in task.inputs), key=lambda name: not is_lever(name)),
        typed=request.query_params,
        answer=answer,
        problem=problem,
        trial=trial,
        parse_status=parse_status,
        **values,
    )


def _read_plan_form(service: Service, runner: SensorRunner, form: FormData) -> DosePlan:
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
