"""A real Chromium for the tests of pages, at desktop and phone widths."""

import os
import re
import shutil
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.receiver import Receiver
from tests.support.sessions import sign_in, signed_in_http

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 390, "height": 844}, "color_scheme": "dark", "has_touch": True},
}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(request):
    """One a module: while Playwright is open, no other event loop can run in this thread.

    The headless shell is Chromium without its windows, which cost more than most tests do. A module that needs what
    only the whole browser has, such as notifications, sets WHOLE_BROWSER.
    """
    with sync_playwright() as playwright:
        names = ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
        if not hasattr(request.module, "WHOLE_BROWSER"):
            names.insert(0, "chromium-headless-shell")
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            report = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            report(
                "NO BROWSER, SO NO PAGE WAS TESTED. Install Chromium, or run `playwright install chromium`."
            )
        with playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]) as chromium:
            yield chromium


@pytest.fixture
def open_page(browser):
    """Opens a page with its own cookies. A script error or a security policy breach fails the test."""
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with ExitStack() as contexts:

        def open_page(screen="desktop", **options):
            page = contexts.enter_context(browser.new_context(**SCREENS[screen] | options)).new_page()
            page.on("pageerror", faults.append)
            page.on("console", note_breach)
            return page

        yield open_page
    assert not faults


@pytest.fixture(params=SCREENS)
def page(request, open_page):
    """Runs the test twice: on a light desktop and on a dark phone."""
    return open_page(request.param)


@pytest.fixture
def visit(page, server, live):
    """Opens an address as the owner of the workspace `live`, and returns the page."""
    sign_in(page, server, live.person)

    def visit(path):
        page.goto(server.url + path)
        return page

    return visit


@pytest.fixture
def desktop(open_page, server, live):
    """The owner's page at one width only, in a zone that is not the server's."""
    return sign_in(open_page(timezone_id="Asia/Tokyo"), server, live.person)


@pytest.fixture
def http(server, live):
    """The owner's browser, for tests that need no script."""
    with signed_in_http(server, live.person) as client:
        client.headers["Accept"] = "text/html"
        client.follow_redirects = True
        yield client


@pytest.fixture
def site():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def check_page():
    """The page must fit its screen, and axe find nothing serious. SCREENSHOTS=DIR keeps a picture."""
    shots = count(1)  # Several pages share a title.

    def check_page(page):
        width = page.viewport_size["width"]
        if folder := os.environ.get("SCREENSHOTS"):
            name = re.sub(r"\W+", "-", f"{page.title()[:40]} {next(shots)} {width}")
            page.screenshot(path=Path(folder, f"{name}.png"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        # Axe would otherwise fetch the style sheets in a way that the security policy forbids.
        results = Axe().run(page, options={"reporter": "no-passes", "preload": 0})
        serious = [
            found for found in results.response["violations"] if found["impact"] in ("serious", "critical")
        ]
        assert not serious, results.generate_report()

    return check_page
