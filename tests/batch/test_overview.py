import pytest

from grader.report.overview import Overview
from grader.results import (
    Example,
    ExerciseResult,
    Finding,
    Graded,
    Result,
    Shown,
    StaffNotes,
    TestResult,
)
from tests.browser import PHONE

HOSTILE = '<img src=x onerror="alert(1)">'


def result(student, score, **finding):
    outcome = {None: "grader_error", 10: "passed"}.get(score, "failed")
    test = TestResult(
        id="t",
        title="Doubles",
        function="f",
        hidden=True,
        outcome=outcome,
        score=score,
        max_score=10,
    )
    example = Example(f"f({student!r})", Shown("1"), Shown("2"))
    findings = [Finding(function="f", example=example, **finding)] if finding else []
    exercise = ExerciseResult(
        id="double", title="Doubling", score=score, max_score=10, tests=[test], findings=findings
    )
    return Result(student=student, course="Sums", score=score, max_score=10, exercises=[exercise])


def render(results, attention=()):
    overview = Overview()
    by_student = {each.student: Graded(each, StaffNotes()) for each in results}
    for student, graded in by_student.items():
        overview.add(graded, name={"ada": "Ada Zoë"}.get(student, ""))
    return overview.render(title="Sums", attention=attention, graded_of=by_student.get)


CLASS = [
    result("ada", 10),
    result("bo", 2, headline="You squared it.", mistake="squares", fingerprint="a"),
    result("cy", 2.5, headline="You squared it.", mistake="squares", fingerprint="b"),
    result("di", 0, headline="Wrong value.", fingerprint="c"),
    result("ed #2", 0, headline="Wrong value.", fingerprint="c"),
    result(HOSTILE, 9, headline=HOSTILE, fingerprint="d"),
    result("flo", None),
]


def listed(page):
    return page.locator("#students tbody td:first-child").all_inner_texts()


@pytest.fixture
def seen(visit):
    return visit(render(CLASS, [(f"Skipped {HOSTILE}", ["di"])]))


def test_page_is_the_same_in_any_order_of_finishing():
    assert render(CLASS) == render(CLASS[::-1])


def test_distribution_and_pass_rate_leave_out_grader_errors(seen):
    counts = seen.page.locator(".histogram b").all_inner_texts()
    assert counts == ["2", "0", "2", "0", "0", "0", "0", "0", "0", "1", "1"]
    assert "1 student without a score" in seen.text
    assert seen.page.inner_text("#tests td.points") == "16%"


def test_students_are_grouped_by_mistake_or_else_by_behaviour(seen):
    page = seen.page
    assert page.locator("#mistakes summary b").all_inner_texts() == ["2"]
    assert page.locator("#undeclared summary b").all_inner_texts() == ["2", "1"]
    page.click("#mistakes summary")
    assert page.inner_text("#mistakes .call") == "f('bo')"
    page.click("#undeclared summary")
    page.click("#undeclared button")
    assert listed(page) == ["di", "ed #2"]
    page.click("#everyone")
    assert len(listed(page)) == len(CLASS)


def test_table_sorts_searches_and_links(seen):
    page = seen.page
    page.click("#students th:has-text('Score')")
    assert listed(page) == ["flo", "di", "ed #2", "bo", "cy", HOSTILE, "ada"]
    page.click("#students th:has-text('Score')")
    assert listed(page)[0] == "ada"
    page.fill("input", "ZOE")
    assert listed(page) == ["ada"]
    page.fill("input", "ed")
    links = [link.get_attribute("href") for link in page.locator("#students tbody a").all()]
    assert links == ["students/ed%20%232/report.html", "staff/students/ed%20%232.html"]


def test_text_stays_text_and_nothing_is_fetched(seen):
    assert f"Skipped {HOSTILE}" in seen.page.inner_text("#attention")
    assert (seen.page.locator("img").count(), seen.requests, seen.errors) == (0, [], [])


def test_works_on_a_phone_and_without_scripts(visit):
    assert not visit(render(CLASS), viewport=PHONE).scrolls_sideways
    assert "flo" in visit(render(CLASS), java_script_enabled=False).text


def test_large_class_is_shown_in_pages_but_searched_whole(visit):
    results = [
        result(f"s{number:05}", number % 10, headline="No.", fingerprint=str(number))
        for number in range(10_000)
    ]
    seen = visit(render(results))
    rows = seen.page.locator("#students tbody tr")
    assert rows.count() == 500
    assert "9960 more groups" in seen.page.inner_text("#undeclared")
    seen.page.click("#more")
    assert rows.count() == 1000
    seen.page.fill("input", "s09999")
    assert listed(seen.page) == ["s09999"]
