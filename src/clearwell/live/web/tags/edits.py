"""What people change on a tag's page. Joining, splitting and deleting are shown first."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say, say_count
from clearwell.live.record import regroup
from clearwell.live.record.changes import describe_steps
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender, find_open
from clearwell.live.record.rows import Rows, keep_standing
from clearwell.live.record.tags import Kind, Tag
from clearwell.live.web.context import AppState, Engineer, Operator, Text, ThisApp, ThisForm
from clearwell.live.web.forms import parse_number
from clearwell.live.web.responses import redirect
from clearwell.live.web.roles import Person
from clearwell.live.web.tags.pages import ThisTag, name_rows
from clearwell.permits.starting_points import show_name
from clearwell.records.calculation.templates import TEMPLATES
from clearwell.timeutils import FOREVER, parse_duration

router = APIRouter(prefix="/tags", include_in_schema=False)


@router.post("/calculated")
def add_calculated(app: ThisApp, person: Engineer, form: ThisForm) -> Response:
    """From a formula as it was typed, or from the blanks of a usual one."""
    text = str(form.get("formula", ""))
    if template := TEMPLATES.get(str(form.get("template", ""))):
        answers = {blank.key: list(map(str, form.getlist(blank.key))) for blank in template.blanks}
        text = template.fill(answers, str(form.get("name", ""))).text
    with app.service.editing(_sign(person)) as edit:
        tag = regroup.add_formula(edit, text, app.record.timezone)
    return _go_to(tag)


@router.post("/{id}/settings")
def change_settings(
    app: ThisApp,
    person: Engineer,
    tag: ThisTag,
    name: Text = "",
    kind: Annotated[Kind | None, Form()] = None,
    result_time: Text = "",
    limit: Text = "",
    floor: Text = "",
) -> Response:
    wait = parse_duration(result_time, say("A result takes")) if result_time.strip() else 0
    bounds = parse_number(limit, say("Upper limit")), parse_number(floor, say("Lower limit"))
    with app.service.editing(_sign(person)) as edit:
        tag = regroup.rename(edit, edit.tags[tag.id], name)
        if not tag.formula and kind not in (None, Kind.CALCULATED):
            tag = replace(tag, kind=kind or tag.kind, result_time=wait, confirmed=True)
        regroup.set_bounds(edit, tag, *bounds)
    return _go_to(tag, saved=1)


@router.post("/{id}/names")
def change_names(
    app: ThisApp, person: Engineer, tag: ThisTag, other: Text = "", remove: Text = ""
) -> Response:
    with app.service.editing(_sign(person)) as edit:
        if remove:
            regroup.remove_name(edit, edit.tags[tag.id], remove)
        else:
            regroup.add_name(edit, edit.tags[tag.id], other)
    return _go_to(tag, saved=1)


@router.post("/{id}/withdraw")
def withdraw(app: ThisApp, person: Operator, tag: ThisTag, reading: Text, until: Text = "") -> Response:
    with app.service.editing(_sign(person)) as edit:
        edit.withdraw(tag, _find_reading(edit, tag, reading))
    return _go_to(tag, until=until, saved=1)


@router.post("/{id}/keep")
def keep_both(app: ThisApp, person: Operator, tag: ThisTag, reading: Text) -> Response:
    """The values that were in question beside this one are all samples."""
    with app.service.editing(_sign(person)) as edit:
        regroup.settle_as_samples(edit, tag, _find_reading(edit, tag, reading))
    return _go_to(tag, saved=1)


@router.post("/{id}/join")
def join(
    app: ThisApp, person: Engineer, tag: ThisTag, form: ThisForm, other: Annotated[int, Form()]
) -> Response:
    def make(edit: Edit) -> Tag:
        regroup.join(edit, edit.tags[tag.id], edit.tags[other])
        return tag

    return _preview_or_make(app, person, tag, form, "join", make)


@router.get("/{id}/split")
def split_form(app: ThisApp, _: Engineer, tag: ThisTag) -> Response:
    ids, counts = np.unique(keep_standing(app.record.read_rows(tag))["sender"], return_counts=True)
    names = app.record.name_senders(places=True)
    return app.page(
        "tags/split.html",
        tag=tag,
        sensors=[(name, name) for name in tag.sensors],
        names=[(other.name, other.name) for other in tag.other_names],
        senders=[
            (
                id,
                say_count(
                    "{count} value from {sender}",
                    "{count} values from {sender}",
                    count,
                    sender=names.get(id, ""),
                ),
            )
            for id, count in zip(ids.tolist(), counts.tolist(), strict=True)
        ],
    )


@router.post("/{id}/split")
def split(
    app: ThisApp,
    person: Engineer,
    tag: ThisTag,
    form: ThisForm,
    sensors: Annotated[list[str], Form(default_factory=list)],
    names: Annotated[list[str], Form(default_factory=list)],
    senders: Annotated[list[int], Form(default_factory=list)],
    name: Text = "",
) -> Response:
    def make(edit: Edit) -> Tag:
        return regroup.split(edit, edit.tags[tag.id], name, sensors, names, senders)

    return _preview_or_make(app, person, tag, form, "split", make)


@router.post("/{id}/delete")
def delete(app: ThisApp, person: Engineer, tag: ThisTag, form: ThisForm) -> Response:
    if limits := app.permit.list_limits().get(tag.id):
        raise ClearwellError(
            say(
                'The permit\'s limit "{limit}" reads this tag, so it cannot be deleted.',
                limit=show_name(limits[0].name),
            )
        )
    return _preview_or_make(
        app, person, tag, form, "delete", lambda edit: regroup.delete(edit, edit.tags[tag.id])
    )


def _preview_or_make(
    app: AppState, person: Person, tag: Tag, form: ThisForm, verb: str, make: Callable[[Edit], Tag | None]
) -> Response:
    """The preview sends the same form again, with `sure`."""
    if "sure" in form:
        with app.service.editing(_sign(person)) as edit:
            result = make(edit)
        return _go_to(result, saved=1) if result else redirect("/tags")
    before = app.record.tags
    with app.record.trying(_sign(person)) as edit:
        make(edit)
        after = edit.tags.by_id.get(tag.id)
        differing = len(find_open(edit.read(after), after)) if after else 0
    sensors = sorted({name for each in before for name in each.sensors})
    return app.page(
        "tags/preview.html",
        tag=tag,
        verb=verb,
        fields=form.multi_items(),
        parts=describe_steps(edit.steps, edit.tags),
        differing=differing,
        relearning=[name for name in sensors if edit.tags.list_links(name) != before.list_links(name)],
    )


def _find_reading(edit: Edit, tag: Tag, key: str) -> Rows:
    slot = key.partition(" ")[0]
    is_slot = slot.removeprefix("-").isdecimal() and abs(int(slot[:30])) < FOREVER
    rows = keep_standing(edit.read_slots(tag, np.array([int(slot)] if is_slot else [], np.int64)))
    if key not in (keys := name_rows(rows)):
        raise ClearwellError(say("That value has been changed or withdrawn meanwhile."))
    return rows[[keys.index(key)]]


def _sign(person: Person) -> Sender:
    return Sender(person.name, by_hand=True)


def _go_to(tag: Tag, **query: object) -> Response:
    return redirect(f"/tags/{tag.id}", **{name: value for name, value in query.items() if value})
