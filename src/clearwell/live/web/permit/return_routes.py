"""The month's return: a look at any month, and those that were made to be signed."""

from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import HTMLResponse, Response
from markupsafe import Markup

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.web.access.security import DOCUMENT_POLICY
from clearwell.live.web.context import Engineer, Text, ThisApp
from clearwell.live.web.responses import download, redirect
from clearwell.permits.periods import list_periods
from clearwell.permits.returns.documents import RETURN_PAGE, RETURN_WORKBOOK, render_return_body
from clearwell.permits.returns.month import read_month, write_month

router = APIRouter(prefix="/permit/return", include_in_schema=False)

Number = Annotated[int, Path(ge=1, lt=2**63)]

_DRAFT = say("A draft, from the record as it is now.")


@router.get("")
def return_page(app: ThisApp, month: str = "") -> Response:
    """By default, for the month that ended last."""
    now, returns = app.record.now(), app.permit.returns
    month = month or write_month(int(list_periods("month", "monday", now, now + 1).starts[0]) - 1)
    try:
        periods = read_month(month)
        month = write_month(int(periods.starts[0]))
        body, obstacle = render_return_body(returns.draft(periods), _DRAFT), ""
    except ClearwellError as error:
        body, obstacle = Markup(), str(error)
    made = returns.list_made()
    values = {"month": month, "body": body, "obstacle": obstacle, "made": made}
    return app.page("permit/return.html", 200, **values, changed=returns.find_changes(made))


@router.post("")
def make_return(app: ThisApp, person: Engineer, month: Text) -> Response:
    app.permit.returns.make(read_month(month), person.name)
    return redirect("/permit/return", month=month)


@router.get(f"/{{number}}/{RETURN_PAGE}")
def show_page(app: ThisApp, number: Number) -> Response:
    """A whole page, with styles of its own."""
    _, page, _ = app.permit.returns.read_documents(number)
    return HTMLResponse(page, headers={"content-security-policy": DOCUMENT_POLICY})


@router.get(f"/{{number}}/{RETURN_WORKBOOK}")
def download_workbook(app: ThisApp, number: Number) -> Response:
    month, _, workbook = app.permit.returns.read_documents(number)
    return download(workbook, f"return-{month}.xlsx")
