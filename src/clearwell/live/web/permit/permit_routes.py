"""The permit's page and API: how it stands, and the results that it is judged on."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response

from clearwell.language import say
from clearwell.live.permit.store import NO_LIMITS
from clearwell.live.record.messages import MAX_BODY
from clearwell.live.sensors.intake import Intake
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.context import AppState, Operator, ThisApp
from clearwell.live.web.permit import limit_routes, return_routes
from clearwell.live.web.responses import download
from clearwell.permits import Assessment
from clearwell.permits.page import CSV, PAGE, render_body, render_csv, render_page
from clearwell.permits.starting_points import show_name
from clearwell.records import Loaded

router = APIRouter(prefix="/permit", include_in_schema=False)
api = APIRouter(prefix="/api/permit")
ROUTERS = router, limit_routes.router, return_routes.router, api


async def _read_body(request: Request) -> bytes:
    return await request.body()


@router.get("")
def permit_page(app: ThisApp) -> Response:
    assessment = app.permit.assess()
    changed = app.permit.returns.find_recent_changes()
    body = render_body(assessment) if assessment else ""
    return app.page("permit/outlook.html", assessment=assessment, body=body, changed=changed)


@router.get(f"/{PAGE}")
def download_page(app: ThisApp) -> Response:
    return download(render_page(_assess(app)).encode(), PAGE)


@router.get(f"/{CSV}")
def download_csv(app: ThisApp) -> Response:
    return download(render_csv(_assess(app)), CSV, "text/csv")


@router.get("/results")
def results_page(app: ThisApp) -> Response:
    rows = [(app.record.tags[id], limits) for id, limits in app.permit.list_limits().items()]
    return app.page("permit/results.html", rows=rows, show_name=show_name, largest=MAX_BODY)


@api.get("")
def list_periods(app: ThisApp) -> dict[str, Any]:
    """`periods` as `clearwell permit --json` prints them, and `mistakes` for limits that cannot be judged."""
    assessment = _assess(app)
    return {"periods": assessment.to_records(), "mistakes": assessment.mistakes}


@api.post("/results")
def add_results(
    app: ThisApp, _: Operator, body: Annotated[bytes, Depends(_read_body)], day_first: bool | None = None
) -> dict[str, Any]:
    """Store the results in the body, which is a CSV file or a workbook."""
    count, decisions = Intake(app.service).upload([Loaded(say("The file"), body)], day_first=day_first)
    return {"stored": count, "decisions": decisions}


def _assess(app: AppState) -> Assessment:
    if not (assessment := app.permit.assess()):
        raise NotFoundError(NO_LIMITS)
    return assessment
