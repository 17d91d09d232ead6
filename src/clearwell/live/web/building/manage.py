"""A sensor's life: rebuilding it, going back to an earlier model, stopping, starting and deleting it."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.merging import Sender
from clearwell.live.record.regroup import add_name
from clearwell.live.web.building.choices import Choices
from clearwell.live.web.building.comparison import describe_models
from clearwell.live.web.building.draft import Predecessor
from clearwell.live.web.building.from_record import Link
from clearwell.live.web.building.steps import go_to
from clearwell.live.web.context import ENGINEERS_ONLY, Engineer, Text, ThisApp, ThisRunner
from clearwell.live.web.responses import redirect, redirect_to_sensor
from clearwell.records import FileConventions

router = APIRouter(prefix="/sensors/{name}", include_in_schema=False, dependencies=ENGINEERS_ONLY)


@router.get("/manage")
def manage_page(app: ThisApp, runner: ThisRunner) -> Response:
    return app.page("building/manage.html", runner=runner, models=describe_models(runner.queries.models()))


@router.post("/rebuild")
def rebuild(app: ThisApp, runner: ThisRunner, person: Engineer) -> Response:
    runner.wait_until_applied()
    sensor, task, conventions = runner.sensor, runner.sensor.task, runner.sensor.conventions
    draft = app.drafts.start(person.name, app.record, replace(conventions, exclude=(), same=(), calc=()))
    draft.predecessor = Predecessor(runner.name, sensor)
    for signal in (*task.signals, *task.sources):
        tag, unit = runner.links[signal.name]
        draft.links[signal.name] = Link(tag.id, unit, signal.daily)
    draft.choices = Choices.from_sensor(sensor, draft.tags)
    excluded = (replace(each, column=conventions.current_name(each.column)) for each in conventions.exclude)
    draft.amendments = FileConventions(exclude=tuple(excluded))
    return go_to(draft, "files")


@router.post("/restore")
def restore(app: ThisApp, runner: ThisRunner, number: Annotated[int, Form()]) -> Response:
    app.service.restore(runner.name, number)
    return redirect_to_sensor(runner, "/manage")


@router.post("/same")
def add_other_name(app: ThisApp, runner: ThisRunner, person: Engineer, old: Text, new: Text = "") -> Response:
    """The sensor goes on as it is, and its tag is known by both names."""
    if old not in runner.links or not new.strip():
        raise ClearwellError(say("Choose one of the sensor's columns, and give its new name."))
    with app.service.editing(Sender(person.name, by_hand=True)) as edit:
        add_name(edit, edit.tags[runner.links[old].tag.id], new)
    return redirect_to_sensor(runner, "/manage")


@router.post("/stop")
def stop(app: ThisApp, name: str) -> Response:
    if name not in app.service.stopped():
        app.service.retire(name)
    return redirect("/")


@router.post("/start")
def start(app: ThisApp, name: str) -> Response:
    return redirect_to_sensor(app.service.start(name))


@router.post("/delete")
def delete(app: ThisApp, name: str, confirmation: Text = "") -> Response:
    if confirmation.strip() != name:
        raise ClearwellError(
            say('To delete this sensor with its models and predictions, type its name, "{name}".', name=name)
        )
    app.service.delete(name)
    return redirect("/")
