import re

import pytest
from msgspec.structs import replace

from grader.figures import Grid, Grids, Span, Strip
from grader.report.html import render_fragment, render_report, render_staff
from grader.report.jinja import TEMPLATES, styles
from grader.results import Example, Graded, Shown, StaffNotes
from tests.browser import PHONE
from tests.report.samples import (
    BROKEN,
    DONE,
    FINDING,
    FULL,
    FULL_SAYS,
    GRADED,
    UNTOUCHED,
    exercise,
    outcome,
    result,
    tainted,
    with_finding,
)

# The lowest contrast of any text with what lies behind it, as WCAG measures it.
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = layers => {
    for (const colour of ["white", ...layers]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const texts = [...document.querySelectorAll(".rectify :not(style)")].filter(e => e.innerText);
  return Math.min(...texts.map(e => {
    const back = luminance(behind(e)), front = luminance([...behind(e), getComputedStyle(e).color]);
    return Math.max(back / front, front / back);
  }));
}"""


def unsaid(seen):
    text = " ".join(seen.text.split())
    return [words for words in FULL_SAYS if words not in text]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_is_complete_legible_and_offline_on_a_phone(visit, scheme):
    seen = visit(render_report(FULL), viewport=PHONE, color_scheme=scheme)
    assert unsaid(seen) == []
    assert not (seen.requests or seen.errors or seen.scrolls_sideways)
    assert seen.page.evaluate(LOWEST_CONTRAST) >= 4.5
    red = int(seen.page.evaluate("getComputedStyle(document.body).color")[4:].split(",")[0])
    assert (red > 128) == (scheme == "dark")


def test_print_is_black_on_white_even_in_dark_mode(visit):
    seen = visit(render_report(FULL), color_scheme="dark")
    seen.page.emulate_media(media="print")
    assert seen.page.evaluate("getComputedStyle(document.body).color") == "rgb(0, 0, 0)"
    assert seen.page.evaluate(LOWEST_CONTRAST) >= 4.5
    assert unsaid(seen) == []


def test_differences_are_marked_by_more_than_colour(visit):
    page = visit(render_report(FULL)).page
    assert page.locator(".pair mark").all_inner_texts() == ["1", "0"]
    style = "element => getComputedStyle(element)"
    assert page.eval_on_selector(".pair mark", f"{style}.textDecorationLine") == "underline"
    assert page.eval_on_selector(".grids td:has(mark)", f"{style}.outlineStyle") == "solid"
    widths = {
        page.eval_on_selector(f".{role}", f"{style}.strokeWidth") for role in ("yours", "expected")
    }
    assert len(widths) == 2


def test_long_values_and_wide_figures_do_not_widen_a_phone(visit):
    wide = "7" * 400
    for figure in (
        Grids([Grid(wide, [[-1234.5] * 50] * 50)]),
        Strip([wide] * 99, [Span(wide, 0, 500)]),
    ):
        graded = with_finding(headline=wide, example=Example(wide, Shown(wide)), figure=figure)
        assert not visit(render_report(graded), viewport=PHONE).scrolls_sideways


def test_users_text_stays_text_and_no_script_may_run(visit):
    graded = tainted(GRADED, "\"'></title></pre></svg><blink onclick=x>`<blink>`")
    for html in (render_staff(graded), render_fragment(graded.result)):
        seen = visit(html)
        assert seen.page.locator("blink, [onclick]").count() == 0
        assert "<blink onclick=x>" in seen.text
    seen = visit(render_report(FULL) + "<script>document.title = 'ran'</script>")
    assert seen.page.title() != "ran"


@pytest.mark.parametrize("theme", ["color:#000;background:#fff", "color:#ddd;background:#111"])
def test_the_fragment_follows_the_notebooks_theme(visit, theme):
    seen = visit(f'<meta charset="utf-8"><body style="{theme}">{render_fragment(FULL)}')
    assert unsaid(seen) == []
    assert seen.page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_the_fragments_styles_reach_nothing_outside_it():
    css = re.sub(r"\([^()]*\)", "", styles("result.css", "figures.css"))
    assert styles("result.css", "figures.css") in render_fragment(FULL)
    selectors = [
        selector for group in re.findall(r"([^{}]+)\{", css) for selector in group.split(",")
    ]
    assert {re.match(r"[.@]?\w*", selector)[0] for selector in selectors} == {".rectify", "@media"}


def test_minified_styles_look_the_same(visit):
    names = ("page.css", "result.css", "figures.css")
    minified = render_report(FULL)
    written = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    assert styles(*names) in minified
    pages = (minified, minified.replace(styles(*names), written))
    first, second = (visit(html).page.screenshot(full_page=True) for html in pages)
    assert first == second


def test_the_staff_view_adds_hidden_inputs_and_output(visit):
    seen = visit(render_staff(GRADED))
    assert unsaid(seen) == []
    for words in ("Staff only", "relu([-731]) gave [731]", "saw -731"):
        assert words in seen.text


def test_a_grader_error_is_not_the_students_fault_and_never_a_zero(visit):
    text = visit(render_report(result(DONE, BROKEN))).text
    assert "not your fault" in text and "not scored" in text
    assert "0 /" not in text and "/ 6" not in text


def test_an_untouched_exercise_takes_one_line(visit):
    page = visit(render_report(result(UNTOUCHED))).page
    assert " ".join(page.inner_text("#pooling").split()) == "○ Pooling not attempted 0 / 2"
    assert page.locator("#pooling").bounding_box()["height"] < 40


def test_a_hint_is_given_once_and_only_for_a_failure():
    html = render_report(FULL)
    assert html.count(FINDING.hint) == 1
    assert "nobody needs" not in html


def test_a_problem_and_a_practice_score_are_said_plainly():
    assert "could not be read.</b> It is empty." in render_report(result(problem="It is empty."))
    assert "not your grade" in render_report(replace(FULL, public_only=True))
    assert "not your grade" not in render_report(FULL)


def test_the_staff_view_shows_findings_that_the_student_does_not_get():
    graded = Graded(result(DONE), StaffNotes(findings={"sizes": [FINDING]}))
    assert FINDING.hint in render_staff(graded)


@pytest.mark.parametrize(
    ("function", "mistake", "pattern", "is_given"),
    [
        ("relu", "absolute_value", None, False),
        ("relu", None, "transposed", False),
        ("feature_map", None, None, False),
        ("relu", None, None, True),
        ("relu_grad", None, "transposed", True),
    ],
    ids=["same mistake", "pattern", "caller", "unexplained", "another function"],
)
def test_a_tests_hint_gives_way_to_the_finding_that_explains_it(
    function, mistake, pattern, is_given
):
    test = replace(outcome("t", "failed", function=function, hint="Elsewhere?"), mistake=mistake)
    graded = result(exercise("relu", test, findings=[replace(FINDING, pattern=pattern)]))
    assert ("Elsewhere?" in render_report(graded)) == is_given
