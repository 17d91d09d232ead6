"""The wizard's last step: the sensors side by side, and putting those that are good enough live."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from urllib.parse import quote

from fastapi.responses import Response
from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.merging import Sender
from clearwell.live.record.regroup import set_bounds
from clearwell.live.sensors.links import find_bounds, link_sensor, supply_bounds
from clearwell.live.sensors.service import check_name
from clearwell.live.web.building.comparison import SettingPair, compare_errors, compare_settings
from clearwell.live.web.building.draft import Draft
from clearwell.live.web.building.fitting import Candidate
from clearwell.live.web.building.steps import ThisDraft, go_to, make_router
from clearwell.live.web.contest import Contest
from clearwell.live.web.context import AppState, Engineer, ThisApp, ThisForm
from clearwell.live.web.responses import redirect, show_report
from clearwell.records import convert_unit
from clearwell.records.column_names import split_unit
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import Side

router = make_router()

_LONGEST_SUGGESTION = 60  # letters, which leaves a name room for a number


@dataclass(frozen=True)
class Succession:
    """A new sensor beside the one whose name it would take."""

    settings: list[SettingPair]
    contests: dict[int, Contest] = field(default_factory=dict)
    obstacle: str = ""


@router.get("/{id}/review")
def review_page(app: ThisApp, draft: ThisDraft) -> Response:
    candidates = draft.candidates
    if not all(each.is_finished for each in candidates):
        return app.page("building/progress.html", draft=draft)
    if not any(each.sensor for each in candidates):
        return go_to(draft, "choices")
    return _page(app, draft)


@router.get("/{id}/report")
def report(draft: ThisDraft, target: str = "") -> Response:
    for candidate, sensor in _list_built(draft):
        if target in ("", candidate.target):
            return show_report(sensor, sensor.task.target.label)
    return go_to(draft, "review")


@router.post("/{id}/live")
def put_live(app: ThisApp, draft: ThisDraft, person: Engineer, form: ThisForm) -> Response:
    """A name that is in use leads to the comparison first. Only that page sends it as `replaces`."""
    with draft.lock:
        if draft.id in app.drafts.installed or not _list_built(draft):
            return go_to(draft, "review")
        if set(form.getlist("reviewed")) - {each.id for each in draft.candidates}:
            return _page(app, draft, None, 409, say("It was built again in another window. Review it anew."))
        try:
            chosen = _read_chosen(draft, form)
            if any(
                _is_in_use(app, each.name) and each.name not in form.getlist("replaces") for each, _ in chosen
            ):
                return _page(app, draft, form)
            for candidate, sensor in chosen:
                app.service.check_successor(candidate.name, sensor, _list_tags(draft, candidate))
            _set_bounds(app, draft, [candidate for candidate, _ in chosen], person.name)
            for candidate, sensor in chosen:
                app.service.install(candidate.name, sensor, _list_tags(draft, candidate))
        except ClearwellError as error:
            return _page(app, draft, form, 422, str(error))
        page = f"/sensors/{quote(chosen[0][0].name)}" if len(chosen) == 1 else "/"
        app.drafts.installed[draft.id] = page
        app.drafts.discard(draft)
    return redirect(page)


def _list_built(draft: Draft) -> list[tuple[Candidate, Sensor]]:
    return [(each, each.sensor) for each in draft.candidates if each.sensor]


def _read_chosen(draft: Draft, form: FormData) -> list[tuple[Candidate, Sensor]]:
    """Those that are to go live, under the names that were typed. A lone sensor needs no tick."""
    built = _list_built(draft)
    if len(draft.candidates) == 1:
        built[0][0].name = check_name(str(form.get("name", "")))
        return built
    for candidate, _ in built:
        candidate.name = str(form.get(f"name {candidate.target}", candidate.name)).strip()
    chosen = [(each, sensor) for each, sensor in built if each.target in form.getlist("live")]
    if not chosen:
        raise ClearwellError(say("Tick the sensors that are to go live."))
    names = set()
    for candidate, _ in chosen:
        candidate.name = check_name(candidate.name)
        if candidate.name in names:
            raise ClearwellError(
                say('Two sensors are named "{name}". Give each a name of its own.', name=candidate.name)
            )
        names.add(candidate.name)
    return chosen


def _list_tags(draft: Draft, candidate: Candidate) -> Mapping[str, int]:
    """Those that it was built from. A model file finds its own."""
    return {name: link.id for name, link in draft.links.items()} if candidate.order else {}


def _set_bounds(app: AppState, draft: Draft, candidates: Sequence[Candidate], person: str) -> None:
    """A limit that was typed becomes the person's, on the target's tag."""
    with app.service.editing(Sender(person, by_hand=True)) as edit:
        for order in (each.order for each in candidates if each.order and each.order.new_bounds):
            link = draft.links[order.request.target]
            tag = edit.tags[link.id]
            bounds = {side: tag.bound(side) for side in Side}
            for side, value in order.new_bounds.items():
                bounds[side] = None if value is None else convert_unit(value, link.unit, tag.unit)
            set_bounds(edit, tag, bounds[Side.LIMIT], bounds[Side.FLOOR])


def _page(
    app: AppState, draft: Draft, form: FormData | None = None, status: int = 200, error: str = ""
) -> Response:
    built = _list_built(draft)
    _suggest_names(app, draft)
    successions = {
        each: _compare(app, draft, each, sensor) for each, sensor in built if _is_in_use(app, each.name)
    }
    good = [each.target for each, _ in built if each.verdict.tone == "good" and each not in successions]
    return app.page(
        "building/review.html" if len(draft.candidates) == 1 else "building/review_several.html",
        status,
        draft=draft,
        error=error,
        successions=successions,
        ticked=good if form is None else form.getlist("live"),
    )


def _compare(app: AppState, draft: Draft, candidate: Candidate, sensor: Sensor) -> Succession:
    queries, old = app.service.find_history(candidate.name)
    try:
        app.service.check_successor(candidate.name, sensor, _list_tags(draft, candidate))
    except ClearwellError as obstacle:
        return Succession(compare_settings(old, sensor), obstacle=str(obstacle))
    live = sensor if candidate.order else _with_live_bounds(app, candidate.name, sensor)
    return Succession(compare_settings(old, live), compare_errors(old, queries, sensor))


def _with_live_bounds(app: AppState, name: str, sensor: Sensor) -> Sensor:
    """A model file's limits yield to its tag's."""
    with app.record.trying(Sender(name)) as trial:
        link_sensor(trial, name, sensor, {})
        supply_bounds(trial, name, sensor)
        limit, floor = find_bounds(trial.tags.of_sensor(name)[sensor.task.target.name])
    return replace(sensor, engine=replace(sensor.engine, task=replace(sensor.task, limit=limit, floor=floor)))


def _is_in_use(app: AppState, name: str) -> bool:
    return name in app.service.runners or name in app.service.stopped()


def _suggest_names(app: AppState, draft: Draft) -> None:
    """Only a rebuilt sensor is offered a name that is in use."""
    old = draft.predecessor
    taken = {*app.service.runners, *app.service.stopped(), *(each.name for each in draft.candidates)}
    for candidate in (each for each in draft.candidates if not each.name):
        if old and (len(draft.candidates) == 1 or candidate.target == old.sensor.task.target.name):
            candidate.name = old.name
            continue
        label = re.sub(r"[^\w.]+", "-", split_unit(candidate.target)[0])
        first = label[:_LONGEST_SUGGESTION].strip("-.") or "sensor"
        names = chain([first], map(f"{first}-{{}}".format, count(2)))
        candidate.name = next(name for name in names if name not in taken)
        taken.add(candidate.name)
