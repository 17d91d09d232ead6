"""The overview, and each sensor's trend and report."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from clearwell.live.doses.next_dose import find_next_dose
from clearwell.live.web.access.security import MAX_UPLOAD
from clearwell.live.web.context import ThisApp, ThisRunner
from clearwell.live.web.responses import show_report
from clearwell.live.web.series import MAX_CHART_ROWS
from clearwell.live.web.watch.card import Card, list_cards
from clearwell.live.web.watch.first_issued import undo_revisions
from clearwell.live.web.watch.trend import RecentError, draw_trend
from clearwell.live.web.watch.view import PERIODS, ThisView

router = APIRouter(include_in_schema=False)


@router.get("/")
def overview(app: ThisApp) -> Response:
    sources = sorted(app.sources(), key=lambda source: not source.fault)
    cards = list_cards(app, app.service.runners.values())
    return app.page("watch/overview.html", cards=cards, sources=sources, largest=MAX_UPLOAD)


@router.get("/sensors/{name}")
def trend_page(app: ThisApp, runner: ThisRunner, view: ThisView) -> Response:
    return app.page(
        "watch/trend.html",
        runner=runner,
        event=f"{runner.state.model} {runner.revision}",
        card=Card.of(app, runner),
        next_dose=find_next_dose(app.service, runner),
        view=view,
        periods=[name for name, length in PERIODS.items() if length > 2 * runner.step],
        recent=RecentError.of(runner, view),
        max_inputs=MAX_CHART_ROWS - 1,
    )


@router.get("/sensors/{name}/trend.json")
def trend(runner: ThisRunner, view: ThisView) -> Response:
    return JSONResponse(draw_trend(runner, view))


@router.get("/sensors/{name}/readings")
def readings_page(app: ThisApp, runner: ThisRunner) -> Response:
    rows = [(signal, tag, app.record.read_newest(tag)) for signal, (tag, _) in runner.links.items()]
    return app.page("watch/readings.html", runner=runner, rows=rows)


@router.get("/sensors/{name}/report")
def report_page(app: ThisApp, runner: ThisRunner) -> Response:
    return app.page("watch/report.html", runner=runner)


@router.get("/sensors/{name}/report.html")
def report(app: ThisApp, runner: ThisRunner) -> Response:
    sensor = undo_revisions(runner.sensor, runner.queries)
    return show_report(sensor, runner.name, app.alarms.budgets.find_policy(runner))
