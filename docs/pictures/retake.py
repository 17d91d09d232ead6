"""Retake the manual's pictures from the simulated plant: python docs/pictures/retake.py

It needs Clearwell's `dev` extra, and Chromium on the path.
"""

import io
import shutil
import tempfile
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import clearwell
from clearwell import simulate
from clearwell.live import demo
from clearwell.live.config import Config
from clearwell.live.server import serving

BANNER = "A simulated plant. Nothing here was measured."
PERMIT = """
name = "Simulated plant, with invented limits"

[[limit]]
name = "Nitrogen, monthly mean"
column = "Effluent TN"
period = "month"
statistic = "mean"
at_most = 13
"""
WIDTH = 1160  # pixels


@contextmanager
def serve_plant(folder, sensor):
    """The live demo, held still. Gives its address and its time."""
    (folder / "permit.toml").write_text(PERMIT, encoding="utf-8")
    player = demo.DemoPlayer(sensor)
    demo.PACE = 3600  # seconds for each simulated hour
    config = Config.load(None, data=folder / "data", permit=folder / "permit.toml", port=0)
    with serving(config, clock=player.clock, banner=BANNER) as server, player.playing_into(server.service):
        for runner in server.service.runners.values():
            while not runner.wait_until_applied():
                time.sleep(1)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url, datetime.fromtimestamp(player.clock(), UTC)
        finally:
            server.should_exit = True
            thread.join()


def save(page, name, last):
    """The page from its top down to the element `last`."""
    page.wait_for_load_state("networkidle")
    page.evaluate("scrollTo(0, 0)")
    box = page.locator(last).first.bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 12}
    picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))).convert("RGB")
    picture = picture.quantize(kmeans=1, dither=Image.Dither.NONE)  # a palette keeps the file small
    picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


def show_building(page, sheet):
    page.goto("/new")
    page.locator("input[type=file]").set_input_files(sheet)
    page.get_by_role("link", name="Look at the data").click()
    page.get_by_role("link", name="Confirm the tags").click()
    page.get_by_role("button", name="Confirm, and store the files").click()
    page.get_by_label("Predict BOD5 (mg/L)").check()
    page.get_by_label("Upper limit: BOD5 (mg/L)").fill("300")
    save(page, "choices", "section.panel")


def show_report(page, sensor, folder):
    clearwell.write_report(sensor, folder / "simulated-bod5.html")
    page.goto((folder / "simulated-bod5.html").as_uri())
    save(page, "report", "figure")


def show_trend(page):
    page.goto("/sensors/simulated-outfall-cod?period=week")
    page.locator("#chart > svg").first.wait_for()
    save(page, "trend", "#chart + p")


def show_slip(page, now):
    page.goto("/enter?sensor=simulated-bod5")
    page.get_by_label("Day of sampling").fill(f"{now - timedelta(days=5):%Y-%m-%d}")
    page.get_by_label("BOD5 (mg/L)").fill("2910")
    page.get_by_role("button", name="Save", exact=True).click()
    save(page, "enter", "#review")


def show_tags(page):
    page.goto("/tags")
    save(page, "tags", "table.tags tr:nth-child(8)")


def show_permit(page):
    last_year = simulate.basin(days=730)[:365].select("Date", "Effluent TN (mg/L)")
    page.request.post("/api/permit/results", data=last_year.write_csv())
    page.goto("/permit")
    save(page, "permit", "#permit")


def show_surprise(page, now):
    reading = {"time": now.isoformat(), "values": {"COD": 58}}
    page.request.post("/api/sensors/simulated-outfall-cod/readings", data=[reading])
    page.goto("/")
    page.get_by_role("link", name="measured over its limit").first.wait_for()
    save(page, "overview", "#cards")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sheet = folder / "simulated-laboratory.csv"
        simulate.laboratory().write_csv(sheet)
        sensor = clearwell.fit(clearwell.read(sheet, timezone="UTC"), "BOD5", "COD,SS,Ammonia,pH")
        with serve_plant(folder, sensor) as (address, now), sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=address, viewport={"width": WIDTH, "height": 800})
            page.set_default_timeout(90_000)
            show_report(page, sensor, folder)
            show_trend(page)
            show_slip(page, now)
            show_tags(page)
            show_permit(page)
            show_surprise(page, now)
            show_building(page, sheet)  # last, since it adds to the plant's record


if __name__ == "__main__":
    main()
