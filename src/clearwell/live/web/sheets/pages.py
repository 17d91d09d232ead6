"""The page that shows a file's sheet beside the cells that were left out, and takes an engineer's choices."""

import io
import re
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.sources.files import FilesConnector
from clearwell.live.storage.database import NotFoundError
from clearwell.live.storage.sources import LayoutStore
from clearwell.live.web.context import ENGINEERS_ONLY, OPERATORS_ONLY, AppState, ThisApp, ThisForm
from clearwell.live.web.responses import download, redirect
from clearwell.live.web.sheets.shelf import ShelvedFile
from clearwell.live.web.sheets.view import ROLES, Pointed, SheetView
from clearwell.records import Account, read, write_csv
from clearwell.report.omissions import list_cells, summarize_cells

router = APIRouter(prefix="/sheets", include_in_schema=False, dependencies=OPERATORS_ONLY)

MAX_LISTED = 200  # cells
_MAX_ALIKE = 5  # cells of one column that are listed for one harmless reason


async def _find_file(id: str, app: ThisApp) -> ShelvedFile:
    return app.shelf.find(id)


ThisFile = Annotated[ShelvedFile, Depends(_find_file)]


@router.get("", dependencies=ENGINEERS_ONLY)
def open_watched_file(app: ThisApp, connection: str) -> Response:
    watchers = (each for each in app.connectors if isinstance(each, FilesConnector))
    if not (watcher := next((each for each in watchers if each.name == connection), None)):
        raise NotFoundError(say("No files of that name are watched."))
    source, intake = watcher.choose_example()
    return redirect(
        app.shelf.add(ShelvedFile(source.data.name, source, lambda: intake.conventions, "/#sources"))
    )


@router.get("/{id}")
def sheet_page(
    app: ThisApp, file: ThisFile, id: str, sheet: int | None = None, saved: bool = False
) -> Response:
    return _render(app, file, id, sheet, saved=saved)


@router.post("/{id}", dependencies=ENGINEERS_ONLY)
def point_out(app: ThisApp, file: ThisFile, id: str, form: ThisForm, sheet: int = 0) -> Response:
    """A column's field is named for its number."""
    fields = (re.fullmatch(r"column ([0-9]{1,9})", name) for name, role in form.items() if role in ROLES)
    roles = {int(field[1]): str(form[field[0]]) for field in fields if field}
    header = int(row) if re.fullmatch(r"[0-9]{1,9}", row := str(form.get("header", ""))) else 0
    pointed = Pointed(header, roles, "samples" in form)
    try:
        view = SheetView.open(file.name, file.source, file.find_conventions(), sheet)
        LayoutStore(app.service.database).save(view.make_layout(pointed))
    except ClearwellError as error:
        return _render(app, file, id, sheet, mistake=str(error), pointed=pointed)
    file.read_again()
    return redirect(f"/sheets/{id}", sheet=sheet, saved=1)


@router.get("/{id}/left-out.csv")
def download_list(file: ThisFile) -> Response:
    stream = io.BytesIO()
    write_csv(list_cells(read(file.source, conventions=file.find_conventions()).account), stream)
    return download(stream.getvalue(), "left-out.csv", "text/csv")


def _render(
    app: AppState,
    file: ShelvedFile,
    id: str,
    number: int | None,
    *,
    saved: bool = False,
    mistake: str = "",
    pointed: Pointed | None = None,
) -> Response:
    conventions = file.find_conventions()
    view = SheetView.open(file.name, file.source, conventions, number)
    try:
        table, refusal = read(file.source, conventions=conventions), ""
    except ClearwellError as error:
        table, refusal = None, str(error)
    account = table.account if table else Account()
    return app.page(
        "sheets/sheet.html",
        422 if mistake else 200,
        file=file,
        here=f"/sheets/{id}",
        view=view,
        rows=view.list_rows(account),
        chosen=pointed or view.find_pointed(),
        roles=ROLES,
        table=table,
        summary=summarize_cells(account),
        losses=account.describe_losses(),
        cells=list_cells(account, most=_MAX_ALIKE).head(MAX_LISTED).rows(named=True),
        refusal=refusal,
        mistake=mistake,
        saved=saved,
    )
