"""Starting and stopping the simulated plant."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import reader, say
from clearwell.live.config import is_loopback
from clearwell.live.web.context import ENGINEERS_ONLY, ThisApp
from clearwell.live.web.responses import redirect

router = APIRouter(prefix="/demo", include_in_schema=False, dependencies=ENGINEERS_ONLY)


@router.get("")
def demo_page(app: ThisApp) -> Response:
    return app.page("welcome/demo.html")


@router.post("")
def start_demo(app: ThisApp, request: Request) -> Response:
    if not is_loopback(request.url.hostname or ""):
        raise ClearwellError(
            say(
                "The simulated plant opens only on the computer that runs Clearwell. Open this page there, "
                "at the address 127.0.0.1."
            )
        )
    app.demo.start(reader().code)
    return redirect("/demo")


@router.post("/stop")
def stop_demo(app: ThisApp) -> Response:
    app.demo.stop()
    return redirect("/")
