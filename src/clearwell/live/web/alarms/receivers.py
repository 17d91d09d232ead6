"""Who is told: adding, changing, testing and removing receivers."""

from fastapi import APIRouter
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.receivers.directory import Channel, Setup
from clearwell.live.config.alarms import Routing
from clearwell.live.web.alarms.receiver_form import GROUPS, ReceiverForm
from clearwell.live.web.context import AppState, Engineer, Operator, Text, ThisApp, ThisForm
from clearwell.live.web.responses import redirect

router = APIRouter(prefix="/alarms", include_in_schema=False)

_LIST = "/alarms/receivers"
_USUAL_ROUTING = Routing(summary_hour=7)


@router.get("/receivers")
def receivers_page(app: ThisApp) -> Response:
    ids = {setup.name: id for id, setup in app.alarms.directory.setups.items()}
    return app.page("alarms/receivers.html", ids=ids, channels=Channel, groups=GROUPS)


@router.get("/receivers/new/{channel}")
def new_receiver_page(app: ThisApp, _: Engineer, channel: Channel) -> Response:
    return _show_form(app, Setup("", channel, _USUAL_ROUTING))


@router.post("/receivers/new/{channel}")
def add_receiver(app: ThisApp, person: Engineer, channel: Channel, form: ThisForm) -> Response:
    directory = app.alarms.directory
    id = directory.save(*ReceiverForm(form, directory).read(channel))
    return send_test(app, person, directory.find_setup(id).name)


@router.get("/receivers/{id}")
def receiver_page(app: ThisApp, _: Engineer, id: int) -> Response:
    return _show_form(app, app.alarms.directory.find_setup(id), id)


@router.post("/receivers/{id}")
def change_receiver(app: ThisApp, person: Engineer, id: int, form: ThisForm) -> Response:
    directory = app.alarms.directory
    old = directory.find_setup(id)
    directory.save(*ReceiverForm(form, directory, old).read(old.channel), id)
    return send_test(app, person, old.name) if form.get("test") else redirect(_LIST)


@router.post("/receivers/{id}/remove")
def remove_receiver(app: ThisApp, _: Engineer, id: int) -> Response:
    app.alarms.directory.remove(id)
    return redirect(_LIST)


@router.post("/test")
def send_test(app: ThisApp, person: Operator, name: Text = "") -> Response:
    """To one receiver, or else to all."""
    if not (receivers := [each for each in app.alarms.directory if name in ("", each.name)]):
        raise ClearwellError(say("There is no such receiver. Add one under Alarms, on the Receivers tab."))
    app.alarms.store.send_test(person.name, receivers)
    return redirect(_LIST)


def _show_form(app: AppState, setup: Setup, id: int | None = None) -> Response:
    others = [each.name for each in app.alarms.directory if each.is_for_people and each.name != setup.name]
    return app.page("alarms/receiver.html", setup=setup, id=id, others=others, groups=GROUPS)
