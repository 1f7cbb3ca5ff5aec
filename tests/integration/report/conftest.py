"""A fleet file to draw, and headless Chromium to look at the page."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.modules import Site

# The browser looks up no name, so it can reach nothing but the file.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def describe(tmp_path):
    def written(fleet):
        path = tmp_path / "fleet.json"
        path.write_text(json.dumps(fleet))
        return Site({"provider": "file", "fleet_file": str(path)})

    return written


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need Chromium on the PATH: run `make browser`"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def draw(browser, dest):
    """Writes a site's report and opens it. The page must load nothing else, and raise no dialog or error."""
    events = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:

        def opened(site, **options):
            site.call("site_report", dest=str(dest), **options)
            page = context.new_page()
            page.on("request", lambda request: request.url == dest.as_uri() or events.append(request.url))
            page.on("console", lambda message: events.append(message.text))
            page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
            page.goto(dest.as_uri())
            return page

        yield opened
    assert events == []
