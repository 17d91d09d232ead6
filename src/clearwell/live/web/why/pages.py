"""A sensor's tabs "Why", "What if" and "Dose". A question is a GET, since it changes nothing."""

from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Request
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.doses.next_dose import (
    ask_once,
    estimate_plan_savings,
    find_next_dose,
    list_candidates,
)
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.storage.dose_plans import DosePlanStore
from clearwell.live.web.context import AppState, Engineer, ThisApp, ThisForm, ThisRunner
from clearwell.live.web.forms import parse_number
from clearwell.live.web.responses import redirect_to_sensor
from clearwell.live.web.why.plan_form import read_plan_form
from clearwell.sensor import NoAnswerError
from clearwell.sensor.doses.effect_range import CHEMICALS
from clearwell.sensor.explain.explanation import CAUTION
from clearwell.sensor.levers.roles import is_lever
from clearwell.sensor.online.status import parse_status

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
    DosePlanStore(app.service.database).save(runner.queries.id, read_plan_form(app.service, runner, form))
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
