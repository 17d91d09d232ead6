"""What the wizard's steps share. Each step has its own address, so that Back and Reload work."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Concatenate, ParamSpec, cast
from zoneinfo import available_timezones

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.live.web.access.security import MAX_UPLOAD
from clearwell.live.web.building.draft import Draft
from clearwell.live.web.context import ENGINEERS_ONLY, AppState, ThisApp
from clearwell.live.web.responses import redirect

P = ParamSpec("P")
Page = Callable[Concatenate[AppState, Draft, P], Response]


async def _find_draft(id: str, app: ThisApp) -> Draft:
    if page := app.drafts.installed.get(id):  # after a second click, or Back
        raise HTTPException(303, headers={"location": page})
    return app.drafts.find(id)


ThisDraft = Annotated[Draft, Depends(_find_draft)]


def make_router() -> APIRouter:
    return APIRouter(prefix="/new", include_in_schema=False, dependencies=ENGINEERS_ONLY)


def go_to(draft: Draft, step: str) -> Response:
    return redirect(f"/new/{draft.id}/{step}")


def render_files(app: AppState, draft: Draft, status: int = 200, error: str = "") -> Response:
    return app.page(
        "building/files.html", status, draft=draft, error=error, largest=MAX_UPLOAD, zones=_list_zones()
    )


def needing_data(page: Page[P]) -> Page[P]:
    """Where the draft's data cannot be read, the first step takes the page's place and says why."""

    @wraps(page)
    def render(app: AppState, draft: Draft, *args: P.args, **kwargs: P.kwargs) -> Response:
        try:
            return page(app, draft, *args, **kwargs)
        except ClearwellError as unreadable:
            return render_files(app, draft, 422, str(unreadable))

    return cast("Page[P]", render)


@cache
def _list_zones() -> list[str]:
    return sorted(available_timezones())
