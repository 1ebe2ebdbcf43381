"""A real Chromium for tests of pages: `from browser import chromium, visit`."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

PHONE = {"width": 360, "height": 740}


@dataclass
class Visit:
    page: Page
    # Whatever the page tried to load besides itself. Nothing is let through.
    requests: list[str] = field(default_factory=list)
    # Script errors, and whatever the page's content security policy had to block.
    errors: list[str] = field(default_factory=list)

    @property
    def text(self):
        return self.page.inner_text("body")

    @property
    def scrolls_sideways(self):
        return self.page.evaluate("document.documentElement.scrollWidth > window.innerWidth")


# Not for the whole session: Playwright keeps an event loop running, which Dask would trip on.
@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, tmp_path):
    """`visit(path or html, **options)` opens a page. Options are those of `new_context`."""
    contexts = []

    def open_page(source, **options):
        if not isinstance(source, Path):
            html, source = source, tmp_path / f"visited-{len(contexts)}.html"
            source.write_text(html, encoding="utf-8", errors="replace")
        contexts.append(chromium.new_context(**options))
        seen = Visit(contexts[-1].new_page())
        address = source.resolve().as_uri()

        def gate(route):
            url = route.request.url
            if url != address:
                seen.requests.append(url)
            if url.startswith("file:") and route.request.is_navigation_request():
                route.continue_()
            else:
                route.abort()

        def record(message):
            if message.type == "error":
                seen.errors.append(message.text)

        contexts[-1].route("**/*", gate)
        seen.page.on("console", record)
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.goto(address)
        return seen

    yield open_page
    for context in contexts:
        context.close()
