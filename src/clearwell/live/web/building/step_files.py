"""The wizard's first step: adding files, and saying how each is to be read."""

from dataclasses import replace
from functools import partial
from typing import BinaryIO

from fastapi import UploadFile
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.live.record.times import have_same_clocks
from clearwell.live.sensors.intake import Intake
from clearwell.live.web.access.security import MAX_UPLOAD
from clearwell.live.web.building.draft import Draft
from clearwell.live.web.building.files import FileOptions
from clearwell.live.web.building.steps import ThisDraft, go_to, make_router, render_files
from clearwell.live.web.context import AppState, Engineer, Text, ThisApp
from clearwell.live.web.responses import redirect
from clearwell.live.web.sheets.shelf import ShelvedFile
from clearwell.records import FileConventions

router = make_router()


@router.get("")
def start_page(app: ThisApp) -> Response:
    return app.page("building/start.html", largest=MAX_UPLOAD, drafts=app.drafts.all())


@router.post("")
def start(app: ThisApp, person: Engineer, files: list[UploadFile]) -> Response:
    draft = app.drafts.start(person.name, app.record, FileConventions(app.record.timezone))
    try:
        _take_layouts(app, draft)
        draft.add_files(_list_uploads(files))
    except ClearwellError:
        app.drafts.discard(draft)
        raise
    return go_to(draft, "review" if draft.candidates else "files")


@router.post("/tags")
def start_from_tags(app: ThisApp, person: Engineer) -> Response:
    draft = app.drafts.start(person.name, app.record, Intake(app.service).conventions)
    draft.use_tags(tag.id for tag in app.record.tags if have_same_clocks(tag.timezone, draft.timezone))
    return go_to(draft, "tags")


@router.get("/{id}/files")
def files_page(app: ThisApp, draft: ThisDraft) -> Response:
    return render_files(app, draft)


@router.post("/{id}/files")
def add_files(app: ThisApp, draft: ThisDraft, files: list[UploadFile]) -> Response:
    with draft.lock:
        _take_layouts(app, draft)
        draft.add_files(_list_uploads(files))
    return go_to(draft, "review" if draft.candidates else "files")


@router.post("/{id}/files/{file_id}")
def set_options(
    draft: ThisDraft,
    file_id: str,
    order: Text = "",
    time: Text = "",
    sheet: Text = "",
    encoding: Text = "",
    year: Text = "",
    others_too: Text = "",
) -> Response:
    options = FileOptions(order, time.strip(), sheet.strip(), encoding.strip(), year.strip())
    with draft.lock:
        draft.set_options(draft.find_file(file_id), options)
        for other in draft.files.values():
            if others_too and other.asks_order:
                draft.set_options(other, replace(other.options, order=order))
    return go_to(draft, "files")


@router.get("/{id}/files/{file_id}/sheet")
def open_sheet(app: ThisApp, draft: ThisDraft, file_id: str) -> Response:
    file, read_again = draft.find_file(file_id), partial(_take_layouts, app, draft)
    shelved = ShelvedFile(
        file.path.name, file.source, lambda: draft.conventions, f"/new/{draft.id}/files", read_again
    )
    return redirect(app.shelf.add(shelved))


@router.post("/{id}/files/{file_id}/remove")
def remove_file(draft: ThisDraft, file_id: str) -> Response:
    with draft.lock:
        draft.remove_file(file_id)
    return go_to(draft, "files")


@router.post("/{id}/timezone")
def set_timezone(draft: ThisDraft, timezone: Text = "") -> Response:
    with draft.lock:
        draft.set_timezone(timezone.strip())
    return go_to(draft, "files")


@router.post("/{id}/discard")
def discard(app: ThisApp, id: str) -> Response:
    for draft in app.drafts.all():
        if draft.id == id:
            app.drafts.discard(draft)
    return redirect("/new")


@router.post("/{id}/finish")
def finish_without_sensor(app: ThisApp, id: str) -> Response:
    discard(app, id)
    return redirect("/tags")


def _take_layouts(app: AppState, draft: Draft) -> None:
    draft.set_layouts(Intake(app.service).conventions.layouts)


def _list_uploads(files: list[UploadFile]) -> list[tuple[str, BinaryIO]]:
    return [(file.filename, file.file) for file in files if file.filename]
