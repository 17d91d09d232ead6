"""A real browser, which fails its test on any script error, refused content or request to another site."""

import base64
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.live import rig
from tests.live.web.pages import PASSWORD

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

_DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
# How often Tab must be pressed, at the least, to reach an element or the end of the page.
_TABS_NEEDED = """(target) => {
    if (target === document.activeElement) return 0;
    const stops = [...document.querySelectorAll("a[href], button, select, summary, input:not([type=radio])")]
        .filter((element) => element.checkVisibility() && !element.disabled);
    const [start, end] = [document.activeElement, target].map((element) => stops.indexOf(element));
    return start < 0 || end < 0 ? 1 : (end > start ? end : stops.length) - start;
}"""


@contextmanager
def launch():
    chromium = rig.program("chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=1000 * rig.WAIT)
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def visiting(browser, client, device):
    """A page of its own browser profile, in a time zone other than the plant's."""
    address, faults = str(client.base_url), []
    with browser.new_context(base_url=address, timezone_id="America/Denver", **device) as context:
        page = context.new_page()
        page.set_default_timeout(1000 * rig.WAIT)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or faults.append(sent.url))
        yield page
    assert not faults, faults


def type_fields(page, *texts):
    """From the field that has the focus on, and then Enter."""
    for number, text in enumerate(texts, 1):
        page.keyboard.insert_text(text)
        page.keyboard.press("Enter" if number == len(texts) else "Tab")


def sign_in(page, name):
    """By keyboard alone."""
    expect(page.get_by_label("Name")).to_be_focused()
    type_fields(page, name, PASSWORD)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()  # a download that began sooner would end the loading for good


def tab_to(page, target, most=20):
    target.wait_for()
    for _ in range(most):
        if not (needed := target.evaluate(_TABS_NEEDED)):
            return
        for _ in range(needed):
            page.keyboard.press("Tab")
    raise AssertionError("the Tab key does not reach it")


def press(page, role, name, key="Enter"):
    """Work a link, button or box by keyboard."""
    page.wait_for_load_state()
    tab_to(page, page.get_by_role(role, name=name, exact=role != "checkbox").first)
    page.keyboard.press(key)


def drop(page, name, content):
    page.locator(".drop").wait_for()
    page.wait_for_load_state()
    page.evaluate(_DROP, [name, base64.b64encode(content).decode()])


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def drag_across(page, start, end):
    """Between two shares of the chart's width, in its top row."""
    area = page.locator("#chart > svg > g > svg").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    height = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start * box["width"], height)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], height, steps=3)
    page.mouse.up()
