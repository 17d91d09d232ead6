"""The HTTP API."""

import io
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from clearwell.live.record.messages import parse_json
from clearwell.live.record.rows import spell_value
from clearwell.live.record.tables import tabulate
from clearwell.live.record.tags import Match, Tag
from clearwell.live.record.times import parse_range
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.links import with_other_names
from clearwell.live.sensors.queries import as_predictions
from clearwell.live.sensors.resting import wake
from clearwell.live.storage import database
from clearwell.live.web.context import AppState, ThisApp, ThisRunner
from clearwell.live.web.responses import download
from clearwell.permits import Limit
from clearwell.records import Flag, write_csv
from clearwell.records.column_names import split_unit
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.online.output import as_records
from clearwell.sensor.request import split_list
from clearwell.timeutils import SECOND, format_duration


class Reading(BaseModel):
    time: str = Field(description="ISO 8601. Without an offset, the plant's local time.")
    values: dict[str, float | str | None] = Field(examples=[{"COD": 412, "TP": "<0.05"}])


class Prediction(BaseModel, extra="allow"):
    """A row of predictions.csv, with whichever of its further columns apply."""

    time: str = Field(description="The time that is predicted, on the plant's clock.")
    prediction: float | None
    lower: float | None = Field(description="The 90% interval's lower end.")
    upper: float | None
    status: str = Field(description='"ok", or why to doubt the prediction.')
    measured: float | None


class Acknowledgement(BaseModel):
    stored: int = Field(
        description="The values that were new or corrected. All that was sent is on the disk."
    )
    ignored: list[str] = Field(description="The columns that a sensor does not use, or that are calculated.")
    waiting: bool = Field(description="Whether a slow refit or a fault still holds up the predictions.")


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, and what to do.")


router = APIRouter(prefix="/api", responses={"4XX": {"model": Refusal}, 507: {"model": Refusal}})

_READINGS = {"application/json": {"schema": {"type": "array", "items": Reading.model_json_schema()}}}

_TAKES_READINGS: dict[str, Any] = {
    "responses": {200: {"model": Acknowledgement}},
    "openapi_extra": {"requestBody": {"required": True, "content": _READINGS}},
}

Names = Annotated[list[str] | None, Query(description="Their names, with commas between. Default: all.")]
Sampled = Annotated[str, Query(description="Its time of sampling or, for a daily result, its date.")]
Since = Annotated[str | None, Query(description="Only those for this time or later.")]
Until = Annotated[str | None, Query(description="Only those for this time or earlier. A date counts whole.")]
Revision = Annotated[Literal["newest", "first"], Query(description="The newest, or what was first issued.")]
Last = Annotated[int | None, Query(ge=1, le=10**9, description="Only this many, the newest.")]


@router.post("/readings", **_TAKES_READINGS)
async def post_plant_readings(app: ThisApp, request: Request) -> Response:
    """Store readings of any tags, all or none. A new name makes a tag, and an ambiguous one is refused."""
    return await _accept(Intake(app.service), request)


@router.get("/readings.csv", response_class=Response)
def export_plant_readings(
    app: ThisApp, tags: Names = None, since: Since = None, until: Until = None
) -> Response:
    """The plant's readings, as a file that `clearwell fit` reads. Each sample has its row."""
    known = app.record.tags
    names = split_list(tags or (), known.list_namesakes)
    chosen = [known.require(name).tag for name in names] or list(known)
    columns = [(_head_column(known.title(tag), tag.unit), Match(tag, tag.unit)) for tag in chosen]
    return _csv(
        tabulate(app.record, columns, *parse_range(since, until, app.record.timezone)), "readings.csv"
    )


@router.get("/tags")
def list_tags(app: ThisApp) -> list[dict[str, Any]]:
    """Each tag, with its last value and what uses it."""
    limits = app.permit.list_limits()
    return [_describe_tag(app, tag, limits.get(tag.id, [])) for tag in app.record.tags]


@router.get("/sensors")
def sensors(app: ThisApp) -> list[dict[str, Any]]:
    """Each running sensor, as `/api/sensors/{name}` describes it."""
    return [sensor(runner) for _, runner in sorted(app.service.runners.items())]


@router.get("/sensors/{name}")
def sensor(runner: ThisRunner) -> dict[str, Any]:
    """What a sensor predicts, the columns that it takes, and its newest predictions."""
    task = runner.sensor.task
    newest = runner.queries.issued_since(runner.queries.last_step())
    return {
        "name": runner.name,
        "kind": task.describe(),
        "target": task.target.name,
        "inputs": [signal.name for signal in task.inputs],
        "tags": {signal: runner.record.tags.title(tag) for signal, (tag, _) in runner.links.items()},
        "limit": task.limit,
        "floor": task.floor,
        "timezone": runner.sensor.conventions.timezone,
        "grace": format_duration(runner.grace),
        "refitting": runner.refitting,
        "refits": runner.refits,
        "waiting": runner.backlog > 0,
        "problem": runner.problem or None,
        "silent": runner.silent(),
        "newest": as_records(as_predictions(newest, runner.sensor)),
    }


@router.post("/sensors/{name}/readings", **_TAKES_READINGS)
async def post_readings(app: ThisApp, runner: ThisRunner, request: Request) -> Response:
    """Store readings under this sensor's names, all or none, and issue the predictions that they complete.

    A laboratory result is a reading of the target, stamped with its sampling time.
    """
    return await _accept(Intake(app.service, runner.name), request)


@router.delete("/sensors/{name}/results")
def withdraw_result(app: ThisApp, runner: ThisRunner, request: Request, time: Sampled) -> dict[str, int]:
    """Withdraw a result that was given under the wrong time. The change is kept, and can be undone."""
    count = Intake(app.service, runner.name).withdraw_result(time, _name_person(request))
    app.service.wait_until_applied()
    return {"withdrawn": count}


@router.get("/sensors/{name}/predictions", responses={200: {"model": list[Prediction]}})
def get_predictions(
    app: ThisApp,
    name: str,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    revision: Revision = "newest",
) -> Response:
    """The rows of predictions.csv, oldest first."""
    return JSONResponse(as_records(_predictions(app, name, (since, until), last, revision)))


@router.get("/sensors/{name}/predictions.csv", response_class=Response)
def export_predictions(
    app: ThisApp, name: str, since: Since = None, until: Until = None, revision: Revision = "newest"
) -> Response:
    return _csv(_predictions(app, name, (since, until), None, revision), f"{name}-predictions.csv")


@router.get("/sensors/{name}/readings.csv", response_class=Response)
def export_readings(app: ThisApp, name: str, since: Since = None, until: Until = None) -> Response:
    """The stored readings, as a file that `clearwell fit` reads."""
    if not (links := app.record.tags.of_sensor(name)):
        app.service.find_runner(name)  # raises, and names those that there are
    columns = sorted(
        links.items(), key=lambda link: not any(u.target for u in link[1].tag.uses if u.sensor == name)
    )
    span = parse_range(since, until, Intake(app.service, name).timezone)
    return _csv(
        tabulate(app.record, [each for each in columns if not each[1].tag.formula], *span),
        f"{name}-readings.csv",
    )


@router.get("/sensors/{name}/model", response_class=Response)
def export_model(app: ThisApp, name: str, number: int | None = None) -> Response:
    """The model file with all that it has learned or, given its number, a model as it was put live."""
    queries, model = app.service.find_history(name)
    model = with_other_names(wake(model), app.record.tags.of_sensor(name))
    return download(model.to_bytes() if number is None else queries.model_file(number), f"{name}.cwm")


@router.get("/sources")
def sources(app: ThisApp) -> list[dict[str, Any]]:
    """Each topic, node and set of files, with the seconds since its last good value, and any fault."""
    return [
        asdict(source) | {"age": source.age and source.age / SECOND, "fault": source.fault or None}
        for source in app.sources()
    ]


@router.get("/backup", response_class=Response)
def backup(app: ThisApp) -> Response:
    """A copy of the whole database, taken while the service runs."""
    folder = tempfile.TemporaryDirectory(dir=app.drafts.folder)
    copy = Path(folder.name) / database.FILE
    app.service.database.copy_to(copy)
    return FileResponse(copy, filename=database.FILE, background=BackgroundTask(folder.cleanup))


async def _accept(intake: Intake, request: Request) -> Response:
    body = await request.body()

    def accept() -> Response:
        receipt = intake.accept(parse_json(body), _name_person(request))
        followers = intake.service.runners.get(intake.sensor, intake.service)
        answer = {
            "stored": receipt.stored,
            "ignored": receipt.ignored,
            "waiting": not followers.wait_until_applied(),
        }
        return Response(json.dumps(answer), media_type="application/json")  # escapes any name that was sent

    return await run_in_threadpool(accept)


def _describe_tag(app: AppState, tag: Tag, limits: list[Limit]) -> dict[str, Any]:
    newest, last = app.record.read_newest(tag), None
    if len(newest.times):
        time, number, flag = (
            np.datetime64(int(newest.times[0]), "us"),
            float(newest.numbers[0]),
            newest.flags[0],
        )
        value = number if flag == Flag.MEASURED else spell_value(number, flag)
        last = {
            "time": str(time.astype("datetime64[D]" if newest.dated[0] else "datetime64[s]")),
            "value": value,
        }
    return {
        "name": app.record.tags.title(tag),
        "unit": tag.unit,
        "kind": tag.kind,
        "result_time": format_duration(tag.result_time),
        "other_names": [other.name for other in tag.other_names],
        "formula": tag.formula or None,
        "limit": tag.bound(Side.LIMIT),
        "floor": tag.bound(Side.FLOOR),
        "last": last,
        "sensors": tag.sensors,
        "permit_limits": [limit.name for limit in limits],
        "formulas": [app.record.tags.title(other) for other in app.record.tags if tag.id in other.parts],
    }


def _name_person(request: Request) -> str | None:
    """Who is signed in. A program that brings the token has no name."""
    return getattr(request.state, "who", None)


def _predictions(
    app: AppState, name: str, period: tuple[str | None, str | None], last: int | None, revision: str
) -> pl.DataFrame:
    queries, model = app.service.find_history(name)
    first, end = parse_range(*period, model.conventions.timezone)
    if runner := app.service.runners.get(name):
        runner.wait_until_applied()
    return as_predictions(queries.predictions_between(first, end, last, as_issued=revision == "first"), model)


def _head_column(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit and not split_unit(name)[1] else name


def _csv(frame: pl.DataFrame, name: str) -> Response:
    write_csv(frame, stream := io.BytesIO())
    return download(stream.getvalue(), name, "text/csv")
