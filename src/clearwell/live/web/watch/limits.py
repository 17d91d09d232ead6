"""A sensor's Limits tab: its limits, when it warns of them, and a person's word on its analyser."""

from fastapi import APIRouter
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config.alarms import MAX_CHANCE, MIN_CHANCE
from clearwell.live.record.merging import Sender
from clearwell.live.record.regroup import set_bounds
from clearwell.live.web.context import Engineer, Operator, Text, ThisApp, ThisRunner
from clearwell.live.web.forms import parse_number
from clearwell.live.web.responses import redirect_to_sensor
from clearwell.live.web.watch.first_issued import undo_revisions
from clearwell.messages import format_percent
from clearwell.records import convert_unit
from clearwell.report.breaches import describe_alarms
from clearwell.sensor.evaluation.alarms import score_alarms
from clearwell.sensor.request import check_false_alarms

router = APIRouter(include_in_schema=False)

_BUDGET = say("False alarms a month")


@router.get("/sensors/{name}/limits")
def limits_page(app: ThisApp, runner: ThisRunner) -> Response:
    policy, sensor = app.alarms.budgets.find_policy(runner), undo_revisions(runner.sensor, runner.queries)
    return app.page(
        "watch/limits.html",
        runner=runner,
        policy=policy,
        own_chance=app.alarms.store.read_chances().get(runner.name),
        worth=[describe_alarms(each) for each in score_alarms(sensor.engine, sensor.validations, policy)],
        disagrees=sensor.engine.is_disputed(),
    )


@router.post("/sensors/{name}/limits")
def set_limits(
    app: ThisApp,
    runner: ThisRunner,
    person: Engineer,
    limit: Text = "",
    floor: Text = "",
    false_alarms: Text = "",
    chance: Text = "",
) -> Response:
    highest, lowest = parse_number(limit, say("Upper limit")), parse_number(floor, say("Lower limit"))
    budget = parse_number(false_alarms, _BUDGET)
    if budget is not None:
        check_false_alarms(budget, _BUDGET)
    percent = parse_number(chance.replace("%", ""), say("Alarm at a chance of"))
    if percent is not None and not MIN_CHANCE <= percent / 100 <= MAX_CHANCE:
        least, most = format_percent(MIN_CHANCE), format_percent(MAX_CHANCE)
        raise ClearwellError(say("The chance must be from {least} to {most}.", least=least, most=most))
    tag, unit = runner.target
    bounds = (None if bound is None else convert_unit(bound, unit, tag.unit) for bound in (highest, lowest))
    with app.service.editing(Sender(person.name, by_hand=True)) as edit:
        set_bounds(edit, edit.tags[tag.id], *bounds)
    app.alarms.store.set_chance(runner.queries.id, None if percent is None else percent / 100)
    if budget is not None and budget != app.alarms.budgets.find_policy(runner).false_alarms:
        app.alarms.budgets.set_budget(runner, budget)
    runner.wait_until_applied()
    return redirect_to_sensor(runner, "/limits")


@router.post("/sensors/{name}/analyser-mended")
def report_mended(runner: ThisRunner, person: Operator) -> Response:
    runner.settle_disagreement(person.name, changed=False)
    return redirect_to_sensor(runner, "/limits")


@router.post("/sensors/{name}/process-changed")
def report_changed(runner: ThisRunner, person: Engineer) -> Response:
    runner.settle_disagreement(person.name, changed=True)
    return redirect_to_sensor(runner, "/limits")
