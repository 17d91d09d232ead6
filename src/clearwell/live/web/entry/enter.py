"""The page on which values are entered. A typed value that raises no query is saved at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, UploadFile
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.live.readings import MAX_BODY
from clearwell.live.runtime.runner import SensorRunner
from clearwell.live.web.context import OPERATORS_ONLY, AppState, Operator, Text, ThisApp, ThisForm
from clearwell.live.web.entry.changes import ChangeNumber
from clearwell.live.web.entry.entries import Entry, list_fields, pack, read_sheets, read_typed, unpack
from clearwell.live.web.entry.plan import Plan
from clearwell.live.web.forms import DATE_ORDERS, load_uploads
from clearwell.live.web.responses import redirect, redirect_to_sensor
from clearwell.live.web.watch.card import list_cards
from clearwell.records import Loaded

router = APIRouter(prefix="/enter", include_in_schema=False, dependencies=OPERATORS_ONLY)

MAX_LISTED = 100  # queried values that are shown one by one


@dataclass(frozen=True)
class _Page:
    app: AppState
    sensor: str  # the only one to enter values for; empty for all
    runners: list[SensorRunner]
    typed: dict[str, str] = field(default_factory=dict)  # to show again

    @property
    def waiting(self) -> list[SensorRunner]:
        """The daily sensors that have some of a day's inputs, and wait for the rest."""
        daily = [runner for runner in self.runners if runner.sensor.task.target.daily]
        return [runner for runner in daily if runner.state.begun > runner.sensor.engine.last_issued]

    def render(self, status: int = 200, **values: object) -> Response:
        defaults = {"error": "", "plan": None, "saved": None}
        return self.app.page(
            "entry/enter.html",
            status,
            page=self,
            daily=list_fields(self.runners, dated=True),
            timed=list_fields(self.runners, dated=False),
            largest=MAX_BODY,
            **defaults | values,
        )

    def plan(self, entries: list[Entry]) -> Plan:
        return Plan(entries, self.runners, self.app.service.shared.clock())

    def review(self, plan: Plan, decisions: Sequence[str] = ()) -> Response:
        return self.render(plan=plan, packed=pack(plan.entries), decisions=decisions, most=MAX_LISTED)

    def save(self, plan: Plan, confirmed: set[str], by: str) -> Response:
        left = sum(item.key not in confirmed for item in plan.queried)
        saved = len(plan.news) - left
        change = plan.save(confirmed, by) or 0
        return redirect("/enter", sensor=self.sensor, saved=saved, left=left, change=change)


def _open_page(app: ThisApp, sensor: str = "") -> _Page:
    runners = app.service.runners
    chosen = [app.service.find_runner(sensor)] if sensor else [runners[name] for name in sorted(runners)]
    if not chosen:
        raise ClearwellError("No sensor is running, so there is nothing to enter values for.")
    return _Page(app, sensor, chosen)


ThisPage = Annotated[_Page, Depends(_open_page)]


@router.get("")
def entry_page(page: ThisPage, saved: int | None = None, left: int = 0, change: ChangeNumber = 0) -> Response:
    made = page.app.changes.find(change) if change else None
    reached = {part.sensor for part in made.parts} if made else set()
    cards = list_cards(page.app, [runner for runner in page.runners if runner.name in reached])
    return page.render(saved=saved, left=left, change=made, cards=cards)


@router.post("")
def enter_typed(page: ThisPage, person: Operator, form: ThisForm) -> Response:
    """A field is named for its kind, "day" or "time", and its column."""
    page.typed.update({name: str(value) for name, value in form.items()})
    kind = "day" if "day" in form else "time"
    signals = [each.signal for each in list_fields(page.runners, dated=kind == "day")]
    texts = {signal: page.typed.get(f"{kind} {signal.name}", "") for signal in signals}
    try:
        entries = read_typed(page.typed.get(kind, ""), texts, dated=kind == "day")
        plan = page.plan(entries)
        return page.review(plan) if plan.queried else page.save(plan, set(), person.name)
    except ClearwellError as error:
        return page.render(422, error=str(error))


@router.post("/pasted")
def enter_pasted(page: ThisPage, form: ThisForm) -> Response:
    page.typed.update({name: str(form.get(name, "")) for name in ("pasted", "order")})
    return _review_sheets(page, [Loaded("What was pasted", page.typed["pasted"].encode())])


@router.post("/files")
def enter_files(page: ThisPage, files: list[UploadFile], order: Text = "") -> Response:
    page.typed["order"] = order
    return _review_sheets(page, load_uploads(files))


@router.post("/save")
def save(page: ThisPage, person: Operator, form: ThisForm) -> Response:
    """The values are checked afresh, since others may have been stored meanwhile."""
    plan = page.plan(unpack(str(form.get("entries", ""))))
    confirmed = {key for keys in form.getlist("confirmed") for key in str(keys).split()}
    return page.save(plan, confirmed, person.name)


@router.post("/predict")
def predict_now(page: ThisPage, name: Text) -> Response:
    """For a day on which one of the inputs will not be measured."""
    runner = page.app.service.find_runner(name)
    runner.stop_waiting()
    runner.wait_until_applied()
    return redirect_to_sensor(runner)


def _review_sheets(page: _Page, files: list[Loaded]) -> Response:
    try:
        entries, decisions = read_sheets(files, page.runners, DATE_ORDERS.get(page.typed["order"]))
        return page.review(page.plan(entries), decisions)
    except ClearwellError as error:
        return page.render(422, error=str(error))
