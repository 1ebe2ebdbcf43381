"""Findings in notebook exercises, where cells end at errors and tests look at the middle."""

import json

import pytest
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as prose

from grader.course.course import open_course
from grader.report.handed_in import FileLister
from grader.report.html import render_report, render_staff
from grader.submission.files import Submission
from tests.authoring.commands import grader, write
from tests.authoring.lab import FILES, MODEL_ANSWER, added, filled, index_of, saved, write_lab
from tests.importing import nbgrader_courses as nbgrader
from tests.tables import open_judge

MEAN_TEST = """
        @pytest.mark.after("mean")
        def test_mean(student):
            student.variable("answer").agrees(reveal=True)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    tests = {"rain/test_public.py": FILES["rain/test_public.py"] + MEAN_TEST}
    folder = write_lab(tmp_path_factory.mktemp("lab"), **tests)
    grader("build", "--course", folder)
    return folder


@pytest.fixture(scope="module")
def handout(lab):
    return (lab.parent / "exercises/rain/Lab 1.ipynb").read_text()


@pytest.fixture(scope="module")
def judge(lab):
    with open_judge(lab) as opened:
        yield opened


def submission(cells):
    return Submission("ada", {"Lab 1.ipynb": saved(cells)})


def findings(judge, cells):
    graded = judge.grade(submission(cells))
    assert graded.staff.attention == {}
    return graded.result.exercises[0].findings


def marks(finding):
    return [(place.cell - 1, place.line) for place in finding.places]


def test_a_function_is_repaired_as_it_is_after_its_cell(judge, handout):
    wrong = "def to_inches(millimetres):\n    return millimetres // units.PER_INCH"
    cells = [*filled(handout, convert=wrong), added("def to_inches(other):\n    return 0")]
    [finding] = findings(judge, cells)
    assert (finding.slip, marks(finding)) == ("division", [(index_of(cells, "convert"), 2)])


def test_a_variable_that_fails_an_assert_names_its_wrong_input(tmp_path):
    cells = [prose("# Rainfall"), code("days = 7"), code("hours = 24 * days")]
    test = "def test_days(student):\n    assert student.days == 7\n"
    test += "def test_hours(student):\n    assert student.hours == 168"
    tests = {"rain/test_public.py": test, "rain/test_hidden.py": "", "rain/mistakes.py": ""}
    with open_judge(write_lab(tmp_path, cells, **tests)) as judge:
        days, hours = findings(judge, [added("days = 5"), added("hours = 24 * days")])
    assert "It uses `days`" in hours.detail
    assert "It uses" not in days.detail


def test_a_helper_is_marked_only_if_the_student_has_written_it(tmp_path):
    helper = "def per_inch():\n    return -25.4"
    convert = "def to_inches(millimetres):\n    return millimetres / per_inch()"
    cells = [prose("# Rainfall"), code(f"# given cell\n{helper}"), code(f"{convert} * -1")]
    test = "def test_inches(student):\n    assert student.to_inches(254) == 10"
    test += "\n    assert student.to_inches(508) == 20"
    tests = {"rain/test_public.py": test, "rain/test_hidden.py": ""}
    with open_judge(write_lab(tmp_path, cells, **tests)) as judge:
        [own] = findings(judge, [added(f"{helper} * 1"), added(convert)])
        [given] = findings(judge, [added(helper), added(convert)])
    assert (marks(own), marks(given)) == ([(0, 2)], [(1, 2)])


def test_a_wrong_variable_has_its_cell_but_no_mark(judge, handout):
    cells = filled(handout, mean="answer = sum(rain)")
    [finding] = findings(judge, cells)
    assert (finding.places, finding.definition.cell - 1) == ([], index_of(cells, "mean"))


def test_the_error_that_ended_a_cell_is_marked(judge, handout):
    cells = filled(handout, mean="print(rain[99])\nanswer = sum(rain) / len(rain)")
    [finding] = findings(judge, cells)
    assert (finding.evidence, marks(finding)) == ("exception", [(index_of(cells, "mean"), 1)])
    assert "IndexError" in finding.headline


def test_a_missing_name_is_followed_back_to_its_cause(judge, handout):
    cells = filled(handout, mean="answer = amount / len(rain)")
    cells.insert(at := index_of(cells, "mean"), added("amount = math.fsum(rain)"))
    [finding] = findings(judge, cells)
    assert (finding.slip, marks(finding)) == ("missing_import", [(at, 1)])


def test_a_value_left_from_an_earlier_question_is_explained(judge, handout):
    cells = filled(handout, wet="answer = rain.count()")
    [finding] = findings(judge, cells)
    assert "still has an earlier value" in finding.headline
    assert marks(finding) == [(index_of(cells, "wet"), 1)]


def test_a_later_cell_that_replaces_an_answer_is_marked(judge, handout):
    cells = filled(handout)
    cells.insert(at := index_of(cells, "mean") + 1, added("answer = 3"))
    [finding] = findings(judge, cells)
    assert (finding.slip, marks(finding)) == ("rebound", [(at, 1)])


def test_a_variable_that_was_never_set_has_no_earlier_value(judge, handout):
    [finding] = findings(judge, filled(handout, mean="answer = rain[99]"))
    assert finding.headline.startswith("`answer` is not defined: this line raised IndexError")


def test_a_variable_may_be_wrong_through_another(judge, handout):
    cells = filled(handout, clean="low = high = 5", mean="answer = low * high")
    assert "which fails too, and may be right" in findings(judge, cells)[-1].detail


def test_findings_follow_the_cells(judge, handout):
    cells = filled(handout, mean="answer = 1", convert="def to_inches(n):\n    return -n")
    assert [finding.function for finding in findings(judge, cells)] == ["answer", "to_inches"]


def test_staff_see_whether_the_notebook_was_touched(lab, judge, handout):
    def listed(cells):
        graded = judge.grade(submission(cells))
        return FileLister(open_course(lab)).handed_in(submission(cells), graded)

    untouched = listed(json.loads(handout)["cells"])
    assert [file.status for file in untouched.files] == ["Holds only the handout's code."]
    begun = listed(filled(handout, mean="answer = ..."))
    assert [file.status for file in begun.files] == ["Graded for `rain`."]
    assert begun.looked_for["rain"]["high"] == "Found in Lab 1.ipynb."


def test_an_exercise_without_tests_has_its_pages(tmp_path):
    cells = [
        prose("# Rainfall"),
        code("import csv"),
        prose(f"<!-- answer: why -->\n{MODEL_ANSWER}"),
    ]
    empty = {f"rain/{name}.py": "" for name in ("test_public", "test_hidden", "mistakes")}
    folder = write_lab(tmp_path, cells, **empty)
    grader("build", "--course", folder)
    work = json.loads((tmp_path / "exercises/rain/Lab 1.ipynb").read_text())["cells"]
    [answer] = (cell for cell in work[1:] if "why" in str(cell["metadata"]))
    answer["source"] = "Because of one storm."
    with open_judge(folder) as judge:
        graded = judge.grade(submission(work))
    handed_in = FileLister(open_course(folder)).handed_in(submission(work), graded)
    assert [file.status for file in handed_in.files] == ["Graded for `rain`."]
    for page in (render_report(graded.result), render_staff(graded, handed_in)):
        assert "has no tests" in page


@pytest.mark.slow
def test_an_imported_course_with_plain_asserts_gets_a_proven_line(tmp_path):
    right = "def squares(n):\n    return [i**2 for i in range(1, n + 1)]"
    asserts = """
        assert squares(1) == [1]
        assert squares(2) == [1, 4]
        assert np.allclose(squares(len(names)), [1, 4, 9])
        ### BEGIN HIDDEN TESTS
        assert squares(777)[-1] == 603729
        ### END HIDDEN TESTS
    """

    def lab(text):
        given = nbgrader.cell("import numpy as np\nnames = ['a', 'b', 'c']")
        return nbgrader.notebook(given, nbgrader.answer("a", text), nbgrader.graded("t", asserts))

    solution = right.replace("    return", "    ### BEGIN SOLUTION\n    return")
    write(tmp_path / "old/source/lab", {"lab.ipynb": lab(f"{solution}\n    ### END SOLUTION")})
    grader("import", tmp_path / "old", tmp_path / "new")
    work = Submission("ada", {"lab.ipynb": lab(right.replace("n + 1", "n")).encode()})
    with open_judge(tmp_path / "new/solutions") as judge:
        result = judge.grade(work).result
    [finding] = result.exercises[0].findings
    assert (finding.slip, marks(finding)) == ("loop_stops_short", [(1, 2)])
    assert "777" not in repr(result)
