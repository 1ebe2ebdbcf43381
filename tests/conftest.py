import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.browser import Visit
from tests.tables import open_judge, write_course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return write_course(
        tmp_path_factory.mktemp("course"),
        "[limits]\nseconds = 0.4\nsetup_seconds = 0.3\nmemory_mb = 400",
    )


@pytest.fixture(scope="module")
def judge(course):
    with open_judge(course) as opened:
        yield opened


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
