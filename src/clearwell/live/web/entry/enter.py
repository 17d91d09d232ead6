"""The page on which values are entered. A typed value that raises no query is saved at once."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, UploadFile
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.messages import MAX_BODY
from clearwell.live.record.tags import Tag
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.storage.database import StorageError
from clearwell.live.web.context import OPERATORS_ONLY, AppState, Operator, Text, ThisApp, ThisForm
from clearwell.live.web.entry.changes import ChangeNumber
from clearwell.live.web.entry.entries import EnteredValues, find_conventions, read_sheets, read_typed
from clearwell.live.web.entry.plan import Plan, name_person
from clearwell.live.web.forms import DATE_ORDERS, load_uploads
from clearwell.live.web.responses import redirect, redirect_to_sensor
from clearwell.live.web.sheets.shelf import ShelvedFile
from clearwell.live.web.watch.card import list_cards
from clearwell.records import Loaded, Source, Table

router = APIRouter(prefix="/enter", include_in_schema=False, dependencies=OPERATORS_ONLY)

MAX_LISTED = 100  # queried values that are shown one by one
MAX_SHOWN_SHEETS = 5


@dataclass(frozen=True)
class _Page:
    app: AppState
    person: str
    intake: Intake
    typed: dict[str, str] = field(default_factory=dict)  # to show again
    sheets: dict[str, str] = field(default_factory=dict)  # the names of the dropped files, by their pages

    @property
    def runners(self) -> list[SensorRunner]:
        return [
            runner
            for name, runner in sorted(self.app.service.runners.items())
            if self.intake.sensor in ("", name)
        ]

    @property
    def tags(self) -> list[Tag]:
        """Those that take values, with the results that sensors predict last."""
        tags = self.app.record.tags
        own = [tag for tag in tags if not tag.formula and self.intake.sensor in ("", *tag.sensors)]
        return sorted(own, key=lambda tag: any(use.target for use in tag.uses if use.active))

    @property
    def waiting(self) -> list[SensorRunner]:
        """The daily sensors that have some of a day's inputs, and wait for the rest."""
        daily = [runner for runner in self.runners if runner.sensor.task.target.daily]
        return [runner for runner in daily if runner.state.begun > runner.sensor.engine.last_issued]

    def render(self, status: int = 200, **values: object) -> Response:
        defaults = {"error": "", "plan": None, "saved": None}
        return self.app.page("entry/enter.html", status, page=self, largest=MAX_BODY, **defaults | values)

    def plan(self, entry: EnteredValues) -> Plan:
        with self.app.record.trying(name_person(self.person)) as edit:
            return Plan(edit, entry, self.intake)

    def review(self, plan: Plan, table: Table | None = None, status: int = 200, error: str = "") -> Response:
        return self.render(
            status, error=error, plan=plan, packed=plan.entry.model_dump_json(), table=table, most=MAX_LISTED
        )

    def save(self, entry: EnteredValues, confirmed: set[str], seconds: set[str]) -> Response:
        """The values are checked afresh, since others may have been stored meanwhile."""
        with self.app.service.editing(name_person(self.person)) as edit:
            plan = Plan(edit, entry, self.intake)
            left = plan.save(confirmed, seconds)
        query = {"saved": len(plan.news) - left, "left": left, "change": edit.change or 0}
        return redirect("/enter", sensor=self.intake.sensor, **query)


def _open_page(app: ThisApp, person: Operator, sensor: str = "") -> _Page:
    return _Page(app, person.name, Intake(app.service, sensor and app.service.find_runner(sensor).name))


ThisPage = Annotated[_Page, Depends(_open_page)]


@router.get("")
def entry_page(page: ThisPage, saved: int | None = None, left: int = 0, change: ChangeNumber = 0) -> Response:
    made = page.app.record.changes.find(change) if change else None
    reached = [runner for runner in page.runners if made and made.tags & {*runner.state.links.values()}]
    return page.render(saved=saved, left=left, change=made, cards=list_cards(page.app, reached))


@router.post("")
def enter_typed(page: ThisPage, form: ThisForm) -> Response:
    """A tag's field is named for its number."""
    typed = page.typed
    typed.update({name: str(value) for name, value in form.items()})
    texts: dict[Tag | str, str] = {tag: typed.get(f"tag {tag.id}", "") for tag in page.tags}
    texts[typed.get("new_name", "")] = typed.get("new_value", "")
    try:
        entry = read_typed(typed.get("day", ""), typed.get("time", ""), texts, second="second" in typed)
        plan = page.plan(entry)
        return page.review(plan) if plan.queried else page.save(entry, set(), set())
    except ClearwellError as error:
        return page.render(422, error=str(error))


@router.post("/pasted")
def enter_pasted(page: ThisPage, form: ThisForm) -> Response:
    page.typed.update({name: str(form.get(name, "")) for name in ("pasted", "order")})
    return _review_sheets(page, [Loaded(say("What was pasted"), page.typed["pasted"].encode())])


@router.post("/files")
def enter_files(page: ThisPage, files: list[UploadFile], order: Text = "") -> Response:
    page.typed["order"] = order
    return _review_sheets(page, load_uploads(files))


@router.post("/save")
def save(page: ThisPage, form: ThisForm) -> Response:
    confirmed, seconds = (
        {key for keys in form.getlist(name) for key in str(keys).split()} for name in ("confirmed", "second")
    )
    entry = EnteredValues.unpack(str(form.get("entries", "")))
    try:
        return page.save(entry, confirmed, seconds)
    except StorageError as error:  # it can be saved again once there is room
        return page.review(page.plan(entry), status=507, error=str(error))


@router.post("/predict")
def predict_now(page: ThisPage, name: Text) -> Response:
    """For a day on which one of the inputs will not be measured."""
    runner = page.app.service.find_runner(name)
    runner.stop_waiting()
    runner.wait_until_applied()
    return redirect_to_sensor(runner)


def _review_sheets(page: _Page, files: list[Loaded]) -> Response:
    day_first, conventions = DATE_ORDERS.get(page.typed["order"]), partial(find_conventions, page.intake)
    for file in files[:MAX_SHOWN_SHEETS]:
        shelved = ShelvedFile(file.name, Source(file, day_first=day_first), conventions, "/enter")
        page.sheets[page.app.shelf.add(shelved)] = file.name
    try:
        entry, table = read_sheets(files, page.intake, day_first)
        return page.review(page.plan(entry), table)
    except ClearwellError as error:
        return page.render(422, error=str(error))
