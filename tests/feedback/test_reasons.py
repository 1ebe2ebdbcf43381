"""Each lost point has its reason, each box its label, and misplaced work its note."""

import json

import pytest

from grader.report.html import render_fragment, render_report
from grader.report.junit import render_junit
from grader.report.markdown import render_markdown
from grader.report.terminal.result import print_result
from grader.submission.files import Submission
from tests.report.samples import printed
from tests.tables import (
    CENTER,
    HIDDEN,
    PUBLIC,
    REFERENCE,
    SECRET,
    SPAN,
    open_judge,
    with_center,
    write_course,
)

QUOTED = "def span(low, high):\n    return 'an example'\n"
MORE_PUBLIC = """
def test_rated(student, credit):
    credit(student.span(1, 4) / 4, f"Counted {student.span(1, 4)} of 4.")
"""
MORE_HIDDEN = f"""
def test_measured(student, credit):
    credit(student.span(1, 4) / 4, "Measured at {SECRET}.", for_student="Some steps are missing.")

def test_measured_only(student, credit):
    credit(student.span(1, 2) / 2 * student.span(1, 4) / 4, "Measured at {SECRET}.")

def test_meaning(student):
    student.center.agrees(on=tables, meaning=lambda result, table: "low" if result.min() < 0 else "high")
"""
SHORT = CENTER + SPAN.replace("(high - low) // step + 1", "min((high - low) // step + 1, 3)")
IN_PLACE = with_center("table -= table.mean(axis=0)\nreturn table")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = write_course(
        tmp_path_factory.mktemp("course"),
        tables=REFERENCE.replace("# Tables", f"# Tables\n\n```python\n{QUOTED}```\n"),
        test_public=PUBLIC + MORE_PUBLIC,
        test_hidden=HIDDEN + MORE_HIDDEN,
    )
    with open_judge(course) as judge:
        yield lambda text, name="tables.py", **data: judge.grade(
            Submission("ada", {name: text.encode()}, data=data)
        )


def reasons(graded):
    return {test.id.rpartition("::")[2]: test.reason for test in graded.result.exercises[0].tests}


@pytest.mark.parametrize(
    ("code", "test", "reason"),
    [
        (with_center("return table + 1"), "test_center_keeps", "Failed on a wrong value, not on a changed input."),
        (IN_PLACE, "test_center_keeps", "Failed on a changed input."),
        (with_center("table += 1\nreturn table"), "test_center_keeps", "a wrong value and a changed input."),
        (with_center("raise KeyError"), "test_center", "an exception where a result was expected"),
        (CENTER + SPAN.replace("raise ValueError", "pass"), "test_backwards", "should raise"),
        (CENTER + SPAN.replace("+ 1", "+ 1.0"), "test_span", "the wrong type"),
        (CENTER + "def span(:", "test_span", "`span` has a syntax error."),
        (SHORT, "test_large", "0 of 2 cases passed. Failed on a wrong value."),
        (SHORT, "test_rated", "Counted 3 of 4."),
        (SHORT, "test_measured", "Some steps are missing."),
        (SHORT, "test_measured_only", "75% of its points"),
    ],
    ids=["value", "input", "both", "exception", "no refusal", "type", "syntax", "parameters",
         "public credit", "credit for the student", "credit for staff"],
)  # fmt: skip
def test_a_row_that_lost_points_says_why(graded, code, test, reason):
    found = graded(code)
    assert reason in reasons(found)[test]
    for row in found.result.exercises[0].tests:
        assert bool(row.reason) == (row.outcome != "passed")


@pytest.mark.parametrize(
    "body", ["return 3", "raise type(f'E{high}', (Exception,), {})(high)"], ids=["value", "error"]
)
def test_a_hidden_tests_measurements_and_inputs_stay_with_staff(graded, body):
    found = graded(f"{CENTER}def span(low, high, step=1):\n    {body}")
    assert str(SECRET) not in repr(found.result)
    assert str(SECRET) in repr(found.staff)


def test_staff_see_the_calls_behind_partial_credit(graded):
    [detail] = [
        failure.detail for failure in graded(SHORT).staff.failures if "only" in failure.test.lower()
    ]
    for words in (f"Measured at {SECRET}.", "span(1, 2)\nYour result: 2", "span(1, 4)"):
        assert words in detail


def test_every_view_labels_boxes_and_gives_reasons(graded):
    result = graded(IN_PLACE).result
    for view in (
        render_report(result),
        render_fragment(result),
        render_markdown(result, remarks=[], most_bytes=10**5),
        render_junit(result, require_all=True).decode(),
        printed(print_result, result, 120),
    ):
        for words in (" after the call", " before the call", "Failed on a changed input."):
            assert words in view


def test_a_meaning_is_not_shown_as_a_returned_string(graded):
    failures = graded(with_center("return table")).staff.failures
    [detail] = [failure.detail for failure in failures if "meaning" in failure.test.lower()]
    assert "Your result:" in detail and "amount to: low" in detail and "'" not in detail


@pytest.mark.parametrize(
    ("kind", "text", "is_work"),
    [
        ("raw", SPAN, True),
        ("markdown", f"Mine:\n```python\n{SPAN}```", True),
        ("Code", SPAN, True),
        ("raw", "span = lambda low, high: 1", True),
        ("markdown", f"# Tables\n\n```python\n{QUOTED}```", False),
        ("markdown", "Now write `def span(low, high)`.\nspan = the count", False),
        ("raw", 'def span(low, high):\n    """Count."""\n    raise NotImplementedError', False),
        ("raw", CENTER, False),
    ],
    ids=["raw", "markdown", "odd type", "lambda", "lesson", "prose", "stub", "also in code"],
)
def test_work_outside_code_cells_is_named(graded, kind, text, is_work):
    cells = [{"cell_type": "code", "source": CENTER}, {"cell_type": kind, "source": text}]
    found = graded(json.dumps({"cells": cells}), "tables.ipynb")
    assert [note.place.cell for note in found.result.exercises[0].notes] == [2] * is_work
    assert bool(found.staff.attention) == is_work


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_work_in_a_data_file_is_named(graded, encoding):
    found = graded(CENTER, **{"notes.txt": f"Mine:\n{SPAN}".encode(encoding)})
    [note] = found.result.exercises[0].notes
    assert str(note.place) == "notes.txt, line 2"
    assert "not graded" in found.staff.attention["tables"][0]
