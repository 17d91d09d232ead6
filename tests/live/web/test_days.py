"""Each person's day in a browser, from an empty service to a restart. The plant is simulated."""

import io
import re
from itertools import pairwise

import polars as pl
import pytest
from playwright.sync_api import expect

from clearwell import simulate
from tests.live import rig
from tests.live.rig import BOD, COD, later, readings, running, sensor
from tests.live.web.browser import (
    DESKTOP,
    PHONE,
    drag_across,
    drop,
    fits_the_screen,
    launch,
    press,
    sign_in,
    type_fields,
    visiting,
)
from tests.live.web.pages import PASSWORD, TOKEN, add_person, put_live

CHINESE = {"Date": "日期", COD: "进水COD(mg/L)", "SS (mg/L)": "进水悬浮物(mg/L)", BOD: "五日生化需氧量(mg/L)"}


@pytest.fixture(scope="module")
def browser():
    with launch() as browser:
        yield browser


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("CLEARWELL_TOKEN", TOKEN)


def as_program(client):
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    return client


def staff(client, name, role, **sensors):
    """What the engineer has done beforehand, on the page."""
    add_person(as_program(client), "Eve", "engineer")
    add_person(client, name, role)
    for sensor_name, model in sensors.items():
        put_live(client, sensor_name, model)


def test_an_engineers_day(browser, tmp_path):
    sheet = simulate.laboratory(days=170).select(*CHINESE).rename(CHINESE)
    sheet[:120].write_excel(book := io.BytesIO(), worksheet="化验数据")
    name, clock = "五日生化需氧量", rig.Clock("2025-06-20T15:00")

    with running(tmp_path, clock=clock) as client, visiting(browser, as_program(client), DESKTOP) as page:
        page.goto("/people")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.get_by_label("Name").focus()
        type_fields(page, "Eve", PASSWORD, PASSWORD)
        expect(page.get_by_text("The account of Eve is saved")).to_be_visible()

        press(page, "link", "New sensor")
        drop(page, "化验日报.xlsx", book.getvalue())
        expect(page.get_by_text("From 1 Jan 2025 to 30 Apr 2025")).to_be_visible()
        press(page, "link", "Look at the data")
        drag_across(page, 0.3, 0.35)
        expect(page.get_by_label("First day")).to_have_value(re.compile("2025-02-0"))
        press(page, "button", "Leave out")
        expect(page.get_by_text(re.compile(r"Every column, \d Feb 2025 to"))).to_be_visible()
        press(page, "link", "Confirm the tags")
        page.get_by_label(f"A result takes: {CHINESE[BOD]}").fill("soon")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text('"soon" is not a duration')
        page.get_by_label(f"A result takes: {CHINESE[BOD]}").fill("5天")
        page.keyboard.press("Enter")
        page.get_by_label(f"Predict {CHINESE[BOD]}").check()
        page.get_by_label(f"Upper limit: {CHINESE[BOD]}").fill("300")
        page.get_by_text("More choices").click()
        page.get_by_label("Method").select_option(label="Straight line")
        page.get_by_role("button", name="Build and test").dblclick()
        expect(page.frame_locator("#report").locator(".verdict")).to_contain_text("is typically off by")
        page.go_back()
        expect(page.get_by_label(f"Predict {CHINESE[BOD]}")).to_be_checked()
        page.go_forward()
        page.get_by_role("button", name="Put it live").dblclick()
        expect(page.get_by_text("No prediction yet")).to_be_visible()

        client.send_to(name, readings(sheet[120:].rename({"日期": "time"})))
        issued = client.predictions(name)
        press(page, "link", "Manage")
        press(page, "button", "Rebuild")
        press(page, "link", "Choices")
        expect(page.get_by_label(f"Upper limit: {CHINESE[BOD]}")).to_have_value("300")
        page.get_by_label("Method").select_option(label="Last known value")
        press(page, "button", "Build and test")
        expect(page.get_by_text(re.compile("The new sensor .* the present one"))).to_be_visible()
        expect(page.locator("tr.mixed")).to_have_text(re.compile(r"Method.*Straight line\s*Last known", re.S))
        press(page, "button", f"Replace {name}")
        page.wait_for_url("**/sensors/*")
        press(page, "link", "Manage")
        expect(page.get_by_role("row").filter(has_text="In use")).to_contain_text("Last known value")
        press(page, "button", "Use again")
        expect(page.get_by_role("row").filter(has_text="In use")).to_contain_text("Straight line")
        press(page, "button", "Stop sensor")
        expect(page.get_by_text("Stopped")).to_be_visible()

    with running(tmp_path, clock=clock) as client, visiting(browser, as_program(client), PHONE) as page:
        page.goto("/")
        sign_in(page, "Eve")
        with page.expect_download() as download:
            page.get_by_role("link", name="predictions").click()
        assert len(pl.read_csv(download.value.path())) == len(issued) == 50
        press(page, "button", "Start again")
        expect(page.get_by_text("Chance of being over the limit of 300")).to_be_visible()
        assert [row["prediction"] for row in client.predictions(name)] == [r["prediction"] for r in issued]


def test_a_laboratory_technicians_day(browser, tmp_path):
    clock = rig.Clock("2025-06-02T15:00")

    def type_day(day, values):
        page.get_by_label("Day of sampling").fill(day)
        for column, text in values.items():
            page.get_by_label(column).fill(text)
        page.keyboard.press("Enter")

    def stored(name):
        table = pl.read_csv(client.get(f"/api/sensors/{name}/readings.csv").content)
        return table.select("time", COD, BOD).rows()

    with running(tmp_path, clock=clock) as client, visiting(browser, client, PHONE) as page:
        staff(client, "Lin", "operator", inlet=sensor("bod"), spare=sensor("bod", "last-value"))
        page.goto("/enter")
        sign_in(page, "Lin")
        page.get_by_label("Rows, with").fill("Date\tCOD\tSS\tBOD5\n2025-05-31\t410\t200\t215\n")
        press(page, "button", "Look them over")
        press(page, "checkbox", f"{BOD} on 31 May 2025", "Space")  # it has come sooner than five days
        assert fits_the_screen(page)
        press(page, "button", "Save these")
        expect(page.get_by_role("status")).to_have_text("Saved 3 values.")
        drop(page, "june.csv", b"Date,COD (g/L),SS\n2025-05-31,0.41,200\n2025-06-01,0.42,190\n")
        expect(page.get_by_text("Stored already: 2 values")).to_be_visible()
        press(page, "button", "Save these")
        expect(page.get_by_role("status")).to_have_text("Saved 2 values.")
        type_day("2025-06-02", {COD: "0.408 g/L", "SS (mg/L)": "205"})
        expect(page.locator("article.card").first).to_contain_text("for 2025-06-02")
        assert fits_the_screen(page)

        type_day("2025-05-31", {BOD: "180"})  # the wrong date
        expect(page.get_by_text("It replaces 215 mg/L")).to_be_visible()
        press(page, "checkbox", BOD, "Space")
        press(page, "button", "Save these")
        expect(page.get_by_role("status")).to_have_text("Saved 1 value.")
        assert stored("spare")[0] == ("2025-05-31", 410, 180)
        press(page, "button", "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    with running(tmp_path, clock=clock) as client, visiting(browser, as_program(client), PHONE) as page:
        page.goto("/changes")
        sign_in(page, "Lin")
        expect(page.locator(".change").first).to_contain_text("Lin 2025-06-02 15:00")
        press(page, "button", "Undo")
        expect(page.get_by_text("The change is undone")).to_be_visible()
        assert fits_the_screen(page)
        wanted = [("2025-05-31", 410, 215), ("2025-06-01", 420, None), ("2025-06-02", 408, None)]
        assert stored("inlet") == stored("spare") == wanted


def test_an_operators_day(browser, tmp_path):
    rows, clock = later("cod", 120), rig.Clock("2025-01-12T07:10")
    with running(tmp_path, clock=clock) as client, visiting(browser, client, DESKTOP) as page:
        staff(client, "Olu", "operator", inlet=sensor("bod"), outfall=sensor("cod"))
        client.send_to("outfall", readings(rows))
        page.goto("/")
        sign_in(page, "Olu")
        client.send_to("outfall", {"time": "2025-01-12T07:00", "values": {COD: 41, "Flow (m3/h)": 900}})
        expect(page.locator("article h2")).to_have_text(["outfall", "inlet"])
        expect(page.locator("article.poor")).to_contain_text("The last result is over the limit of 30")
        expect(page.locator("#alarms")).to_contain_text("outfall: measured over its limit")
        press(page, "button", "Acknowledge")
        expect(page.get_by_text("Acknowledged", exact=True)).to_be_visible()

        press(page, "link", "outfall")
        expect(page.locator("#chart .name")).to_have_text([COD, "Flow (m3/h)"])
        page.get_by_label("From").fill("2025-01-08")
        page.get_by_label("To", exact=True).fill("2025-01-09")
        page.keyboard.press("Enter")
        expect(page.get_by_text("From 48 results")).to_be_visible()
        expect(page.locator("#chart .time").first).to_contain_text("8 Jan")
        drag_across(page, 0.495, 0.77)
        expect(page.locator("#export")).to_contain_text(re.compile("2025-01-08 23:.. to 2025-01-09 12:.."))
        expect(page.locator("#chart .measured .dots")).to_have_attribute("d", re.compile("^(M[^M]+){13}$"))
        page.locator("#chart > svg > g > svg").first.hover(force=True)
        morning = rows.filter(pl.col("time").dt.to_string("%F %R") == "2025-01-09 06:00")
        expect(page.locator("#chart .readout")).to_contain_text("9 Jan 2025 06:00")
        expect(page.locator("#chart .readout")).to_contain_text(f"Measured: {morning[COD].item():.4g}")
        with page.expect_download() as download:
            press(page, "link", "Readings (CSV)")
        assert len(pl.read_csv(download.value.path())) == 13
        press(page, "link", "Zoom out")
        expect(page.locator("#export")).to_contain_text(re.compile("From 2025-01-08 1[67]:"))
        expect(page.get_by_role("link", name="Zoom out")).to_be_focused()
        view, cookies = page.url.removeprefix(str(client.base_url)), page.context.cookies()

    with running(tmp_path, clock=clock) as client, visiting(browser, client, PHONE) as page:
        page.context.add_cookies(cookies)
        page.goto("/alarms")
        expect(page.get_by_role("listitem").filter(has_text="Olu")).to_have_count(1)
        page.goto(view)
        expect(page.locator("#export")).to_contain_text(re.compile("From 2025-01-08 1[67]:"))
        page.locator("#chart .time").first.wait_for()
        labels = [label.bounding_box() for label in page.locator("#chart .time").all()]
        assert len(labels) > 1
        assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(labels))
        assert fits_the_screen(page)
        page.context.set_offline(True)
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.get_by_text("Clearwell does not answer")).to_be_visible()
