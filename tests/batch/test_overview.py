import pytest
from msgspec.structs import replace

from grader.report.causes import Item, by_cause
from grader.report.overview import Overview
from grader.results import (
    Example,
    ExerciseResult,
    Final,
    Finding,
    Graded,
    Place,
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
    return visit(render(CLASS, by_cause([Item(f"Skipped {HOSTILE}", ["di"])])))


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
    seen.page.fill("input", "s0")
    seen.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert rows.count() == 10_000


def page_of(*students, **details):
    overview = Overview()
    for graded in students:
        overview.add(graded, **details)
    by_student = {graded.result.student: graded for graded in students}
    return overview.render(title="Sums", attention=[], graded_of=by_student.get)


@pytest.mark.parametrize("width", [1024, 1280])
def test_twelve_exercises_and_long_names_fit(visit, width):
    wide = result("maximiliana.featherstonehaugh-cholmondeley@students.example.edu", 10)
    wide.exercises = [
        replace(wide.exercises[0], id=f"backpropagation_through_time_{number}", score=13.3333)
        for number in range(12)
    ]
    wide.final = Final(score=123.45, max_score=200, scaled=123.45, adjustments=[])
    name = "Maximiliana Wolfeschlegelsteinhausenbergerdorff de la Cruz"
    html = page_of(Graded(wide, StaffNotes()), name=name, aliases=["mf42"], is_excused=True)
    page = visit(html, viewport={"width": width, "height": 800}).page
    assert page.eval_on_selector(".scroll", "box => box.scrollWidth <= box.clientWidth")
    page.fill("input", "MF42")
    assert listed(page) == [f"{wide.student} excused"]


def test_back_finds_the_table_as_it_was_left(seen, tmp_path):
    report = tmp_path / "students/cy/report.html"
    report.parent.mkdir(parents=True)
    report.write_text("A report")
    page = seen.page
    page.click("#mistakes summary")
    page.click("#mistakes button")
    page.dblclick("#students th:has-text('Score')")
    for search, expected in [("", ["cy", "bo"]), ("c", ["cy"])]:
        page.fill("input", search)
        page.click("#students a:text-is('cy')")
        page.wait_for_url("**/report.html")
        page.go_back()
        assert (page.input_value("input"), listed(page)) == (search, expected)


def test_unreadable_work_stays_out_of_the_pass_rates(visit):
    damaged = result("bo", 0, headline="double.ipynb is damaged.", pattern="unreadable")
    page = visit(render([result("ada", 10), damaged, replace(result("cy", 0), problem="No.")])).page
    assert page.inner_text("#tests td.points") == "100%"
    assert "leaves out 2 students whose work could not be read" in page.inner_text("#tests")


def test_example_shows_the_function_and_marks_the_line(visit):
    wrong = result("bo", 2, headline="No.", mistake="squares", places=[Place("double.py", 5)])
    source = "import math\n\ndef f(x):\n    y = x\n    return y * y\n\nprint(f(2))\n"
    page = visit(page_of(Graded(wrong, StaffNotes(sources={"double.py": source})))).page
    page.click("#mistakes summary")
    assert page.locator(".excerpt i").all_inner_texts() == ["3", "4", "5"]
    assert page.inner_text(".excerpt .marked") == "5    return y * y"


def test_students_with_different_code_share_a_kind_of_slip(visit):
    results = [
        result("bo", 2, headline="A.", slip="loop_stops_short", fingerprint="a"),
        result("cy", 2, headline="B.", slip="loop_stops_short", fingerprint="b"),
        result("di", 0, headline="C.", slip="axis", fingerprint="c"),
    ]
    kinds = visit(render(results)).page.locator("#slips > details > summary").all_inner_texts()
    assert [" ".join(kind.split()) for kind in kinds] == [
        "2 Code that has a loop that stops one short f 2",
        "1 Code that works along the wrong axis f 1",
    ]
