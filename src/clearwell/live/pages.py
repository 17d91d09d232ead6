"""The overview, each sensor's page, and signing in."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from clearwell.errors import ClearwellError
from clearwell.live.guard import COOKIE
from clearwell.live.station import Station
from clearwell.live.summary import PERIODS, Latest, Period
from clearwell.live.web import Site, ThisSite, ThisStation, templates, to_page_of
from clearwell.report import sensor_report
from clearwell.sensor import Sensor

router = APIRouter(include_in_schema=False)

Text = Annotated[str, Form()]

_SIGNED_IN = 90 * 86_400  # seconds


@router.get("/")
def overview(site: ThisSite) -> Response:
    cards = [(station, Latest.of(station)) for _, station in sorted(site.service.stations.items())]
    return site.page("overview.html", cards=cards)


@router.get("/sensors/{name}")
def sensor_page(
    site: ThisSite,
    station: ThisStation,
    period: str | None = None,
    horizon: int | None = None,
    saved: bool = False,
) -> Response:
    return _sensor_page(site, station, Period.of(station, period, horizon), saved=saved)


@router.get("/sensors/{name}/trend.svg")
def trend(
    station: ThisStation, period: str | None = None, horizon: int | None = None, narrow: bool = False
) -> Response:
    shown, task = Period.of(station, period, horizon), station.sensor.task
    if shown.rows.is_empty():
        return Response(status_code=204)
    return Response(shown.chart((task.limit, task.floor), 4.2 if narrow else 9.6), media_type="image/svg+xml")


@router.get("/sensors/{name}/report")
def report(station: ThisStation) -> Response:
    return HTMLResponse(sensor_report(station.sensor, station.name))


@router.post("/sensors/{name}/result")
def enter_result(site: ThisSite, station: ThisStation, time: Text = "", value: Text = "") -> Response:
    try:
        station.accept({"time": time, "values": {station.sensor.task.target.name: value}})
    except ClearwellError as error:
        shown = Period.of(station, None, None)
        return _sensor_page(site, station, shown, 422, error=str(error), typed={"time": time, "value": value})
    station.settle()
    return to_page_of(station, "?saved=1#result")


@router.post("/sensors/{name}/restore")
def restore(site: ThisSite, station: ThisStation, number: Annotated[int, Form()]) -> Response:
    site.service.install(station.name, Sensor.from_bytes(station.archive.model_file(number), "That model"))
    return to_page_of(station)


@router.post("/sensors/{name}/retire")
def retire(site: ThisSite, station: ThisStation) -> Response:
    site.service.retire(station.name)
    return RedirectResponse("/", 303)


@router.get("/login")
def login_form(site: ThisSite) -> Response:
    return site.page("login.html", error="") if site.access.token else RedirectResponse("/", 303)


@router.post("/login")
def login(site: ThisSite, request: Request, token: Text = "") -> Response:
    if not site.access.is_token(token):
        return site.page("login.html", 401, error="That is not the token.")
    response, secure = RedirectResponse("/", 303), request.url.scheme == "https"
    response.set_cookie(
        COOKIE, site.access.cookie, _SIGNED_IN, secure=secure, httponly=True, samesite="strict"
    )
    return response


@router.get("/report.css")
def report_style() -> Response:
    return Response(templates().get_template("style.css").render(), media_type="text/css")


def _sensor_page(site: Site, station: Station, period: Period, status: int = 200, **form: object) -> Response:
    return site.page(
        "station.html",
        status,
        station=station,
        task=station.sensor.task,
        newest=Latest.of(station),
        period=period,
        periods=PERIODS,
        readings=station.archive.newest_readings(),
        results=station.archive.results(newest=5).reverse().rows(),
        models=station.archive.models(),
        **{"error": "", "saved": False, "typed": {}} | form,
    )
