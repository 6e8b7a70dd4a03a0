"""What the browser tests share."""

import os
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

_DESKTOP, _PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 800}
_OFF_SCREEN = """() => [...document.querySelectorAll('.badge, button, .button, select, nav a')]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)
    .concat(document.documentElement.scrollWidth > innerWidth ? ['the page'] : [])"""


def log_in(page, server, path):
    page.goto(server.url + path)
    page.get_by_label("Token").fill(server.token)
    page.get_by_role("button", name="Log in").click()
    expect(page).to_have_url(server.url + path)


def assert_fits_a_phone(page, name):
    """No state or button lies off the screen. TOPOGLOT_SCREENSHOTS names a folder for pictures."""
    for size in (_PHONE, _DESKTOP):
        page.set_viewport_size(size)
        if folder := os.environ.get("TOPOGLOT_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{size['width']}.png", full_page=True)
        assert page.evaluate(_OFF_SCREEN) == []
