"""Each page and route of the live service, over loopback, on simulated plants of three sizes. It has no peer.

The sensors are linear, so that decades can be played into them. `why` times the default model.
"""

import html
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import polars as pl
from playwright.sync_api import Page, sync_playwright

import clearwell
from benchmarks.harness import Result, best_time
from benchmarks.permit import SEED, SIZES, report_sizes
from clearwell import simulate
from clearwell.live.config import Config
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.server import serving

TRAINED = 500  # rows
_BATCH = 10_000  # rows that are sent together
_MORE_THAN_A_WEEK = 500  # dots

_PAGES = {
    "Overview": "/",
    "Trend": "/sensors/s",
    "Trend's chart": "/sensors/s/trend.json",
    "Trend of all rows": "/sensors/s?since=2025-01-01",
    "Trend's chart of all rows": "/sensors/s/trend.json?since=2025-01-01",
    "Why": "/sensors/s/why",
    "Readings": "/sensors/s/readings",
    "Report": "/sensors/s/report.html",
    "Limits": "/sensors/s/limits",
    "Manage": "/sensors/s/manage",
    "Permit": "/permit",
    "Permit's CSV": "/permit/permit.csv",
    "Permit's form": "/permit/limit",
    "Alarms": "/alarms",
    "Daily summary": "/alarms/summary",
    "Receivers": "/alarms/receivers",
    "Tags": "/tags",
    "A tag": "/tags/1",
    "A tag's year": "/tags/1/trend.json?period=year",
    "Changes": "/changes",
    "Sources": "/sources",
    "Return": "/permit/return",
    "Enter": "/enter",
    "API: tags": "/api/tags",
    "API: the plant's readings.csv": "/api/readings.csv",
    "API: sensors": "/api/sensors",
    "API: newest prediction": "/api/sensors/s/predictions?last=1",
    "API: all predictions": "/api/sensors/s/predictions",
    "API: predictions.csv": "/api/sensors/s/predictions.csv",
    "API: readings.csv": "/api/sensors/s/readings.csv",
    "API: model": "/api/sensors/s/model",
    "API: explanation": "/api/sensors/s/explanation",
    "API: permit": "/api/permit",
    "API: alarms' history": "/api/alarms/history",
    "API: backup": "/api/backup",
    "Health": "/health",
    "Metrics": "/metrics",
}
_LEVER_PAGES = {
    "What if": "/sensors/s/what-if?lever=Carbon&change=%2B10%25&hold=3d",
    "Dose": "/sensors/s/advice?dose=Carbon&want=13&confidence=90%25",
    "Savings": "/sensors/s/savings",
    "API: what-if": "/api/sensors/s/what-if?lever=Carbon&by=10%25&hold=3d",
    "API: advice": "/api/sensors/s/advice?dose=Carbon&want=13&confidence=0.9",
}
_DAILY_PAGES = {name: _PAGES[name] for name in ("Trend's chart of all rows", "Why", "Report", "Permit")}

Times = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Plant:
    """A sensor, called "s", whose service has been sent `rows`."""

    client: httpx.Client
    runner: SensorRunner
    rows: pl.DataFrame

    def ask(self, method: str, path: str, **content: Any) -> httpx.Response:
        response = self.client.request(method, path, follow_redirects=True, **content)
        if response.is_error:
            raise RuntimeError(f"{path}: {response.text}")
        return response

    def time_pages(self, pages: dict[str, str]) -> Times:
        for name, path in pages.items():
            yield name, best_time(partial(self.ask, "GET", path), repeats=2)

    def time_post(self, path: str, **content: Any) -> tuple[httpx.Response, float]:
        """With the page that it leads to."""
        start = time.perf_counter()
        return self.ask("POST", path, **content), time.perf_counter() - start


def run() -> Iterator[Result]:
    hourly, daily = {}, {}
    for size, count in zip(SIZES, (24, 8760, 87_600), strict=True):
        rows = simulate.outfall(SEED, hours=TRAINED + count)
        with running(rows, "COD", horizon="1h", limit=30) as plant:
            hourly[size] = dict(plant.time_pages(_PAGES)) | dict(time_building(plant))
            hourly[size] |= dict(time_chinese(plant))
            if size == "usual":
                yield from time_browser(str(plant.client.base_url))
            hourly[size] |= dict(time_entering(plant))
    yield from report_sizes(hourly, "a year of hours")
    for size, count in zip(SIZES, (24, 1095, 10_950), strict=True):
        rows = simulate.basin(SEED, days=TRAINED + count).drop("Effluent ammonia (mg/L)")
        with running(rows, "Effluent TN", limit=14) as plant:
            plant.ask("POST", "/sensors/s/advice", data={"lever": "Carbon", "effect": "-0.08..-0.03"})
            daily[size] = dict(plant.time_pages(_DAILY_PAGES | _LEVER_PAGES)) | dict(time_entering(plant))
    yield from report_sizes(daily, "three years of days")


@contextmanager
def running(rows: pl.DataFrame, target: str, **task: Any) -> Iterator[Plant]:
    """With four limits on the target, and the clock at the last row."""
    sensor = clearwell.fit(clearwell.read(rows[:TRAINED], timezone="UTC"), target, model="linear", **task)
    stamp, last = rows.columns[0], rows[-1, 0]
    now = (datetime.fromisoformat(last.isoformat()) + timedelta(minutes=1)).replace(tzinfo=UTC).timestamp()
    with (
        TemporaryDirectory() as data,
        serving(Config.load(None, data=Path(data), port=0), clock=lambda: now) as server,
        httpx.Client(base_url=server.url, timeout=100, trust_env=False) as client,
    ):
        runner = server.service.install("s", sensor)
        for batch in rows[TRAINED:].iter_slices(_BATCH):
            Intake(server.service, runner.name).accept(
                [{"time": row.pop(stamp).isoformat(), "values": row} for row in batch.to_dicts()]
            )
        while not runner.wait_until_applied():
            time.sleep(0.1)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            plant = Plant(client, runner, rows[TRAINED:])
            forms = (("month", "mean"), ("day", "max"), ("30d", "mean"), ("year", "95%"))
            for version, (period, statistic) in enumerate(forms):
                limit = {"name": period, "column": target, "period": period, "statistic": statistic}
                client.post("/permit/limit", data=limit | {"at_most": task["limit"], "version": version})
            plant.ask("GET", "/permit")
            yield plant
        finally:
            server.should_exit = True
            thread.join()


def time_chinese(plant: Plant) -> Times:
    for name in "Overview", "Report", "Permit":
        ask = partial(plant.ask, "GET", _PAGES[name], headers={"accept-language": "zh"})
        yield f"{name}, in Chinese", best_time(ask, repeats=2)


def time_building(plant: Plant) -> Times:
    """The wizard, but for the fit itself."""
    page, seconds = plant.time_post("/new", files={"files": ("rows.csv", plant.rows.write_csv())})
    yield "New sensor: adding a file", seconds
    draft = page.url.path.removesuffix("/files")
    yield "New sensor: checking the data", best_time(partial(plant.ask, "GET", f"{draft}/data"), repeats=1)
    steps = {
        "New sensor: its chart": f"{draft}/data.json?column=COD",
        "New sensor: its tags": f"{draft}/tags",
    }
    yield from plant.time_pages(steps)
    rebuilt = plant.ask("POST", "/sensors/s/rebuild").url.path.removesuffix("/files")
    gather = partial(plant.ask, "GET", f"{rebuilt}/choices")
    yield "Rebuild: gathering the readings", best_time(gather, repeats=1)
    page, _ = plant.time_post("/new", files={"files": ("s.cwm", plant.runner.sensor.to_bytes())})
    live = page.url.path.removesuffix("/review") + "/live"
    yield "New sensor: review beside the present one", plant.time_post(live, data={"name": "s"})[1]


def time_entering(plant: Plant) -> Times:
    """A typed result and its undoing, and a sheet of all rows, of which the last is corrected."""
    target, last = plant.runner.sensor.task.target, plant.rows[-1, 0]
    typed = {"day": f"{last:%Y-%m-%d}", "time": "" if target.daily else f"{last:%H:%M}"}
    typed[f"tag {plant.runner.target.tag.id}"] = plant.rows[target.name].median()
    review, seconds = plant.time_post("/enter", data=typed)
    yield "Enter: querying a typed result", seconds
    form = {name: _read_field(review, name) for name in ("entries", "confirmed")}
    saved, seconds = plant.time_post("/enter/save", data=form)
    yield "Enter: saving it, with its prediction", seconds
    yield "Permit, after a new result", best_time(partial(plant.ask, "GET", "/permit"), repeats=1)
    yield "Undo", plant.time_post("/changes/undo", data={"change": _read_field(saved, "change")})[1]
    sheet = plant.rows.select(plant.rows.columns[0], target.name).write_csv()
    yield (
        "Enter: looking over all results",
        plant.time_post("/enter/files", files={"files": ("s.csv", sheet)})[1],
    )
    yield "Making the return", plant.time_post("/permit/return", data={"month": f"{last:%Y-%m}"})[1]
    formula = f'Mean = mean([{target.name}], "7d")'
    yield "Adding a calculated tag", plant.time_post("/tags/calculated", data={"formula": formula})[1]
    yield "Permit: uploading all results", plant.time_post("/api/permit/results", content=sheet)[1]


def time_browser(url: str) -> Iterator[Result]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        open_year: Callable[[], None] = partial(_open, page, f"{url}/sensors/s?period=year")
        note = "in Chromium, with three inputs beneath"
        yield Result("Opening a year, on a browser's first visit", best_time(open_year, repeats=1), note=note)
        yield Result("Opening a year, on a later visit", best_time(open_year), note=note)
        _open(page, f"{url}/sensors/s?period=week")
        yield Result("Going from a week to a year", best_time(partial(_choose_year, page), 1), note=note)


def _read_field(page: httpx.Response, name: str) -> str:
    found = re.search(f'name="{name}" value="(.*?)"', page.text)
    return html.unescape(found[1]) if found else ""


def _open(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_function("() => document.querySelector('#chart .dots')")


def _choose_year(page: Page) -> None:
    dots = "document.querySelector('#chart .measured .dots').getAttribute('d')"
    page.get_by_role("link", name="Year").dispatch_event("click")
    page.wait_for_function(f"() => {dots}.split('M').length > {_MORE_THAN_A_WEEK}")
