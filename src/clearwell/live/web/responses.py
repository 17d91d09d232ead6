"""Answers other than a page from a template."""

from urllib.parse import quote, urlencode

from fastapi.responses import HTMLResponse, RedirectResponse, Response

from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.web.access.security import DOCUMENT_POLICY
from clearwell.report import sensor_report
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import AlarmPolicy


def redirect_to_sensor(runner: SensorRunner, rest: str = "", **query: object) -> RedirectResponse:
    return redirect(f"/sensors/{quote(runner.name)}{rest}", **query)


def redirect(path: str, **query: object) -> RedirectResponse:
    return RedirectResponse(f"{path}?{urlencode(query, doseq=True)}" if query else path, 303)


def show_report(sensor: Sensor, name: str, policy: AlarmPolicy | None = None) -> Response:
    """A whole page, with styles of its own."""
    return HTMLResponse(
        sensor_report(sensor, name, policy), headers={"content-security-policy": DOCUMENT_POLICY}
    )


def download(content: bytes, name: str, media_type: str = "application/octet-stream") -> Response:
    return Response(
        content, 200, {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}, media_type
    )
