"""Setting the permit up: its limits, the published ones to start from, and what holds for them all."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.context import AppState, Engineer, Text, ThisApp, ThisForm
from clearwell.live.web.permit.limit_form import CHOICES, LABELS, NEW_LIMIT, fill_form, read_form
from clearwell.live.web.responses import download, redirect
from clearwell.messages import SHORT_MONTHS
from clearwell.permits import Limit, Permit, read_permit
from clearwell.permits.records import LimitColumns
from clearwell.permits.starting_points import STARTING_POINTS, StartingPoint, show_name
from clearwell.permits.wording import describe_limit

router = APIRouter(prefix="/permit", include_in_schema=False)

Version = Annotated[int, Form()]


@router.get("/permit.toml")
def download_limits(app: ThisApp) -> Response:
    return download(app.permit.store.latest().permit.to_toml().encode(), "permit.toml")


@router.get("/limits")
def limits_page(app: ThisApp) -> Response:
    version = app.permit.store.latest()
    rows = _describe_limits(version.permit.limits)
    return app.page("permit/limits.html", saved=version, rows=rows, choices=CHOICES, points=STARTING_POINTS)


@router.post("/settings")
def change_settings(
    app: ThisApp,
    person: Engineer,
    version: Version,
    week_starts: Text,
    non_detects: Text,
    name: Text = "",
    intermittent: Annotated[bool, Form()] = False,
) -> Response:
    changes = {
        "name": name.strip() or None,
        "week_starts": week_starts,
        "non_detects": non_detects,
        "intermittent": intermittent,
    }
    app.permit.change(_amend(app.permit.store.latest().permit, **changes), person.name, version)
    return redirect("/permit/limits")


@router.get("/limit")
def limit_form(app: ThisApp, _: Engineer, name: str = "") -> Response:
    """For the limit called `name`, or for a new one."""
    version = app.permit.store.latest()
    fields = fill_form(_find_limit(version.permit, name)) if name else NEW_LIMIT
    return _show_form(app, version.number, name, fields)


@router.post("/limit")
def save_limit(app: ThisApp, person: Engineer, form: ThisForm) -> Response:
    fields: dict[str, Any] = {key: text for key in LABELS if (text := str(form.get(key, "")).strip())}
    fields["months"] = form.getlist("months") or None
    replaces, version = str(form.get("replaces", "")), _read_version(form)
    permit = app.permit.store.latest().permit
    try:
        limit = read_form(fields)
        _check_columns(app, [limit])
        limits = [limit if other.name == replaces else other for other in permit.limits]
        permit = _amend(permit, limit=limits if replaces else [*limits, limit])
    except ClearwellError as error:
        return _show_form(app, version, replaces, fields, str(error))
    app.permit.change(permit, person.name, version)
    return redirect("/permit")


@router.post("/limit/remove")
def remove_limit(app: ThisApp, person: Engineer, version: Version, name: Text) -> Response:
    permit = app.permit.store.latest().permit
    removed = _find_limit(permit, name)
    kept = [limit for limit in permit.limits if limit is not removed]
    app.permit.change(_amend(permit, limit=kept), person.name, version)
    return redirect("/permit/limits")


@router.get("/start/{key}")
def starting_point_form(app: ThisApp, _: Engineer, key: str) -> Response:
    return _show_starting_point(app, _find_point(key), app.permit.store.latest().number, {})


@router.post("/start/{key}")
def add_starting_point(app: ThisApp, person: Engineer, key: str, form: ThisForm) -> Response:
    point, version, permit = _find_point(key), _read_version(form), app.permit.store.latest().permit
    columns = {name: str(form.get(name, "")).strip() for name in point.measurements}
    try:
        limits = point.adapt(columns)
        _check_columns(app, limits)
        permit = _amend(permit, limit=[*permit.limits, *limits])
    except ClearwellError as error:
        return _show_starting_point(app, point, version, columns, str(error))
    app.permit.change(permit, person.name, version)
    return redirect("/permit/limits")


def _check_columns(app: AppState, limits: list[Limit]) -> None:
    """Refuse a name that is no tag, and units that do not fit."""
    reader = app.permit.open_record()
    for limit in limits:
        LimitColumns.read(limit, reader.gather(limit))


def _read_version(form: ThisForm) -> int:
    """That of the permit which the form showed."""
    text = str(form.get("version", ""))
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _find_limit(permit: Permit, name: str) -> Limit:
    for limit in permit.limits:
        if limit.name == name:
            return limit
    raise NotFoundError(say('The permit has no limit "{name}".', name=name[:80]))


def _find_point(key: str) -> StartingPoint:
    if key not in STARTING_POINTS:
        raise NotFoundError(say("There is no such starting point."))
    return STARTING_POINTS[key]


def _amend(permit: Permit, **changes: object) -> Permit:
    return read_permit(permit.to_table() | changes)


def _describe_limits(limits: Iterable[Limit], name: Callable[[str], str] = str) -> list[tuple[str, str, str]]:
    """Each one's name as it is stored and as it is shown, and its terms. `name` gives a column's words."""
    return [
        (
            each.name,
            show_name(each.name),
            describe_limit(each, "%" if each.removal_from else each.unit or "", name),
        )
        for each in limits
    ]


def _show_form(
    app: AppState, version: int, replaces: str, fields: dict[str, Any], error: str = ""
) -> Response:
    values = {"number": version, "replaces": replaces, "fields": fields, "error": error}
    offers = {"columns": app.permit.open_record().names, "labels": LABELS, "choices": CHOICES}
    return app.page(
        "permit/limit.html",
        422 if error else 200,
        title=show_name(replaces),
        months=SHORT_MONTHS,
        **values,
        **offers,
    )


def _show_starting_point(
    app: AppState, point: StartingPoint, version: int, chosen: dict[str, str], error: str = ""
) -> Response:
    values = {"point": point, "number": version, "chosen": chosen, "error": error}
    offers = {"columns": app.permit.open_record().names, "rows": _describe_limits(point.limits, show_name)}
    return app.page("permit/start.html", 422 if error else 200, show_name=show_name, **values, **offers)
