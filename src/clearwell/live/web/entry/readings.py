"""A sensor's stored readings as a table, from which a wrong one can be withdrawn."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.live.events import StoredTime
from clearwell.live.readings import list_rows, parse_range
from clearwell.live.runtime.runner import SensorRunner
from clearwell.live.web.context import Operator, Text, ThisApp, ThisRunner
from clearwell.live.web.responses import redirect_to_sensor
from clearwell.records import match_name
from clearwell.sensor.task import Signal

router = APIRouter(prefix="/sensors/{name}", include_in_schema=False)

_PAGE = 40  # readings


@router.get("/readings")
def readings_page(
    app: ThisApp, runner: ThisRunner, column: str = "", until: str = "", withdrawn: bool = False
) -> Response:
    signal = _find_signal(runner, column)
    _, last = parse_range("", until, runner.sensor.conventions.timezone)
    rows = list_rows(runner.queries.signal_readings(signal.name, last=last, newest=_PAGE + 1))[::-1]
    return app.page(
        "entry/readings.html",
        runner=runner,
        signal=signal,
        until=until,
        rows=rows[:_PAGE],
        older=rows[_PAGE][0] if len(rows) > _PAGE else None,
        newest=runner.queries.newest_readings(),
        withdrawn=withdrawn,
    )


@router.post("/withdraw")
def withdraw(
    runner: ThisRunner, person: Operator, column: Text, time: Annotated[StoredTime, Form()], until: Text = ""
) -> Response:
    signal = _find_signal(runner, column)
    runner.withdraw(time, time, by=person.name, signal=signal.name)
    runner.wait_until_applied()
    return redirect_to_sensor(runner, "/readings", column=signal.name, until=until, withdrawn=1)


def _find_signal(runner: SensorRunner, name: str) -> Signal:
    """By default, the target."""
    signals = {signal.name: signal for signal in runner.sensor.task.signals}
    return signals[match_name(name, list(signals), "This sensor")] if name else runner.sensor.task.target
