"""The app in Chromium, at a laptop's size."""

import base64
import re

import pytest
from nbformat.v4 import new_output
from playwright.sync_api import expect

from tests.review.lab import RIGHT, code
from tests.review.test_markup import HOSTILE

pytestmark = pytest.mark.slow
LAPTOP = {"width": 1366, "height": 720}
expect.set_options(timeout=30_000)
WELFORD = """def variance(xs):
    count, running, squares = 0, 0.0, 0.0
    for value in xs:
        count += 1
        delta = value - running
        running += delta / count
        squares += delta * (value - running)
    if count < 2:
        raise ValueError("need two values")
    return squares / (count + 1)"""


@pytest.fixture
def window(chromium):
    """Opens a grader's page. At the end, none may have had an error or loaded from elsewhere."""
    contexts, faults = [], []

    def open_page(client, address="", scheme="light"):
        contexts.append(chromium.new_context(viewport=LAPTOP, color_scheme=scheme))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(client.link) or faults.append(sent))
        page.goto(client.link + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def keys(page, *pressed):
    """Presses them without waiting for the server, then waits for it."""
    for key in pressed:
        page.keyboard.type(key[1:]) if key.startswith("'") else page.keyboard.press(key)
    page.wait_for_selector("body:not([aria-busy=true])")


def test_a_class_is_graded_from_the_keyboard(lab, window):
    with lab.serving() as (_, ada, _):
        page = window(ada, ada.address_of("quill"))
        expect(page.locator("#work mfrac")).to_be_visible()
        keys(page, "3", "ArrowDown", "ArrowDown", "c", "'Say why, 2 times", "Enter")
        expect(page.locator("#score")).to_have_value("3")
        expect(page.locator(".rendered .block:nth-child(2) + .remark")).to_have_text("Say why, 2 times")  # fmt: skip

        keys(page, "a", "'Too long", "Tab", "'-0.5", "Enter", "4")
        expect(page.locator("#score")).to_have_value("2.5")
        keys(page, "s", "'1.25", "Enter", "ArrowRight", "u")
        expect(page.locator("#score")).to_have_value("2.5")

        page.goto(ada.link + ada.address_of("pena"))
        keys(page, "2", "c", "'why", "ArrowDown", "Enter", "g", "n")
        expect(page.locator("#progress")).to_have_text("4 of 5 done")
        keys(page, "0", "c", "'Never sent with Enter", "Escape", "n")
        expect(page.get_by_text("Every answer is graded")).to_be_visible()
        keys(page, "ArrowDown", "Enter", "]")
        expect(page).to_have_title(re.compile("^style · Student 1"))
        keys(page, "p")
        expect(page.locator("#notices")).to_contain_text("Wrote 5 new reports")
    marks = {student: row["why (by hand)"] for student, row in lab.table("grades.csv").items()}
    assert marks == {"quill": "2.5", "pena": "2", "wong": "2", "okoro": "2", "berg": "0"}
    assert "Say why, 2 times" in lab.report("wong")
    assert "Never sent with Enter" in lab.report("berg")


def test_two_graders_see_each_other_and_lose_nothing(lab, window):
    with lab.serving() as (server, ada, bo):
        address = ada.address_of("quill")
        light, dark = window(ada, address), window(bo, address, "dark")
        expect(light.locator("#bar")).to_contain_text("Bo is on this answer")
        keys(dark, "c", "'Half a thought")
        keys(light, "2")
        keys(dark, "Enter")
        expect(dark.locator("#notices")).to_contain_text("Not saved, because Ada changed this")
        expect(dark.locator("#score")).to_have_value("2")
        expect(dark.locator("#comment")).to_have_value("Half a thought")

        keys(dark, "c", "Enter")
        keys(dark, "e", *["Tab"] * 5, "'-3", "Enter")
        expect(light.locator("#score")).to_have_value("1")
        expect(light.locator(".comments")).to_contain_text("Half a thought")
        expect(light.locator("#notices")).to_contain_text("Changed the item")

        colour = "getComputedStyle(document.body).backgroundColor"
        assert light.evaluate(colour) != dark.evaluate(colour)
        for page in (light, dark):
            expect(page.get_by_text("Next ungraded")).to_be_in_viewport(ratio=1)
            assert page.evaluate("document.documentElement.scrollWidth") == LAPTOP["width"]

        server.kill()
        keys(light, "f")
        expect(light.locator("#notices")).to_contain_text("nothing is being saved")
        expect(light.locator("#score")).to_have_value("1")


def test_students_work_runs_no_script_and_copies_stand_side_by_side(lab, window):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.ran = 1"/>'
    picture = f'<img src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
    hostile = "\n\n".join([*HOSTILE.values(), picture])
    outputs = [
        new_output("display_data", {kind: content})
        for kind, content in (("image/svg+xml", svg), ("text/html", hostile))
    ]
    lab.submit("eve", f"{RIGHT}  # {HOSTILE['script']}", hostile, code("1", outputs=outputs))
    lab.submit("lin", WELFORD, "One")
    lab.submit("kay", WELFORD.replace("running", "avg").replace("count", "k"), "Two")
    lab.batch()
    with lab.serving() as (_, ada, _):
        page = window(ada, ada.address_of("eve"))
        keys(page, "w", "f")
        expect(page.locator("#work img[src^='data:image/svg']")).to_have_count(3)
        expect(page.locator("#work :is(script, svg, iframe, style, button)")).to_have_count(0)
        keys(page, "m")
        expect(page.locator("#work .code.typed").last).to_contain_text(HOSTILE["handler"])
        assert page.evaluate("window.ran") is None

        keys(page, "y", "i", "n", "ArrowDown")
        expect(page.locator(".side h2")).to_have_text(["kay", "lin"])
        for side, name in zip(page.locator(".side").all(), ("avg", "running"), strict=True):
            expect(side.locator("[data-shared]", has_text=f"value - {name}").first).to_be_visible()
