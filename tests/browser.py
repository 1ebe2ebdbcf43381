"""What the `visit` fixture of conftest.py returns: a page opened in a real Chromium."""

from dataclasses import dataclass, field

from playwright.sync_api import Page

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
