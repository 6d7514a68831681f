"""Programs from outside Python. A missing one skips the test, or fails it where CI is set."""

import os
import shutil
import urllib.error
import urllib.request

import pytest


def tool(*names):
    """The path of the first of these that is on PATH."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return path


def fetch(address, body=None, **headers):
    """The response, whatever its status, and never through a proxy."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        return direct.open(urllib.request.Request(address, body, headers), timeout=60)
    except urllib.error.HTTPError as error:
        return error


# Not for the whole run: while Playwright is open, `asyncio.run` fails in this thread.
@pytest.fixture(scope="module")
def browser():
    path = tool("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page that lists its `requested` addresses, and fails the test on any `problems`."""
    with browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        page = context.new_page()
        page.requested, page.problems = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        yield page
        assert page.problems == []
