"""A sensor's life: rebuilding it, going back to an earlier model, stopping, starting and deleting it."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.live.storage.restore import open_model
from clearwell.live.web.building.choices import Choices
from clearwell.live.web.building.draft import Predecessor
from clearwell.live.web.building.history import gather_history
from clearwell.live.web.building.steps import go_to
from clearwell.live.web.context import ENGINEERS_ONLY, Engineer, Text, ThisApp, ThisRunner
from clearwell.live.web.responses import redirect, redirect_to_sensor
from clearwell.records import FileConventions, Renaming, find_conversion
from clearwell.records.column_names import split_unit
from clearwell.sensor import Sensor
from clearwell.sensor.data.match_columns import find_signal

router = APIRouter(prefix="/sensors/{name}", include_in_schema=False, dependencies=ENGINEERS_ONLY)


@router.get("/manage")
def manage_page(app: ThisApp, runner: ThisRunner) -> Response:
    return app.page("building/manage.html", runner=runner, models=runner.queries.models())


@router.post("/rebuild")
def rebuild(app: ThisApp, runner: ThisRunner, person: Engineer) -> Response:
    runner.wait_until_applied()
    sensor = runner.sensor
    predecessor = Predecessor(sensor, gather_history(sensor, runner.queries))
    draft = app.drafts.start(person.name, sensor.conventions.timezone)
    draft.name, draft.predecessor, draft.choices = runner.name, predecessor, Choices.from_sensor(sensor)
    draft.amendments = FileConventions(exclude=sensor.conventions.exclude, same=sensor.conventions.same)
    return go_to(draft, "files")


@router.post("/restore")
def restore(app: ThisApp, runner: ThisRunner, number: Annotated[int, Form()]) -> Response:
    content = runner.queries.model_file(number)
    sensor, _ = open_model(lambda: Sensor.from_bytes(content, f'Model {number} of "{runner.name}"'))
    app.service.install(runner.name, sensor)
    return redirect_to_sensor(runner, "/manage")


@router.post("/same")
def rename_tag(app: ThisApp, runner: ThisRunner, old: Text, new: Text = "") -> Response:
    """The sensor goes on as it is, and knows the column by both names."""
    runner.wait_until_applied()
    sensor, new = runner.sensor, new.strip()
    signal = next((each for each in sensor.task.signals if each.name == old), None)
    if not (signal and new):
        raise ClearwellError("Choose one of the sensor's columns, and give its new name.")
    known = find_signal(new, sensor.task, sensor.conventions)
    if known not in (None, old):
        raise ClearwellError(f'"{new}" already names another of its columns, "{known}".')
    if not find_conversion(unit := split_unit(new)[1], signal.unit):
        raise ClearwellError(f'"{old}" is in {signal.unit}, and {unit} cannot be converted to that.')
    if not known:
        conventions = sensor.conventions.adding(same=Renaming(old, new))
        app.service.install(runner.name, replace(sensor, conventions=conventions))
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
        raise ClearwellError(f'To delete this sensor and all its history, type its name, "{name}".')
    app.service.delete(name)
    return redirect("/")
