"""`student.variable`: what agrees, what each reader is shown, and what is handed out."""

import pytest

from grader.course.course import open_course
from grader.judge.judge import Judge
from tests.authoring.commands import grader
from tests.runner.one_exercise import Marked, changed, judge_of
from tests.tables import SECRET, write_course

REFERENCE = '''
"""# Answers"""
import numpy as np

# given
class Line:
    def __init__(self, slope): self.slope = slope
    def at(self, x): return self.slope * x

def double(n): return 2 * n

total = 7654.25
grid = np.array([[1, 2], [3, 48151]])
names = ["Ada", "Bo"]
truths = [True, False]
single = "b"
several = ["a", "c"]
line = Line(31337)
example = [10, 20]
numbered = [1, 2]
code = "A1"
'''
PUBLIC = """
import re

def test_code(student): student.variable("code").agrees(accept=re.compile("[A-Z][0-9]").match)
def test_shape(student): student.variable("grid").agrees_in_shape()
def test_example(student): student.variable("example").agrees(reveal=True)

def test_positive(student):
    def is_positive(total): assert total > 0, "It cannot be negative."
    student.variable("total").agrees(accept=is_positive)
"""
HIDDEN = f"""
def test_grid(student): student.variable("grid").agrees()
def test_double(student): assert student.double({SECRET}) == {2 * SECRET}
def test_total(student): student.variable("total").agrees(rtol=0.01)
def test_names(student): student.variable("names").agrees(ignore=["order", "case"])
def test_truths(student): student.variable("truths").agrees()
def test_single(student): student.variable("single").agrees_as_choice()
def test_several(student): student.variable("several").agrees_as_choice()
def test_numbered(student): student.variable("numbered").agrees_as_choice()
def test_line(student): student.variable("line").agrees(meaning=lambda line: line.at({SECRET}))
"""
ANSWERS = ["7654", "48151", "31337", str(SECRET)]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN) as opened:
        yield opened


def with_line(line):
    return f"{REFERENCE}\n{line}\n"


def test_answers_may_be_written_in_other_ways(judge):
    lines = [
        "total = np.float32(7660)",
        "grid = [[1, 2], [3, 48151.0]]",
        "names = (' bo', 'ADA')",
        "single = ['(B)']",
        "numbered = '2 and 1.'",
        "several = 'C and a'",
    ]
    assert not Marked(judge, with_line("\n".join(lines))).failed
    worded = "single = 'B) the meadow'\nseveral = '(a) newts, (c) toads'"
    assert not Marked(judge, with_line(worded)).failed


@pytest.mark.parametrize(
    ("line", "failed", "said"),
    [
        pytest.param("total = 7000", {"total"}, "has a wrong value", id="number"),
        pytest.param("total = -1", {"total", "positive"}, "cannot be negative", id="accept"),
        pytest.param("grid[1, 1] = 4", {"grid"}, "At [1, 1], the value 4 is wrong", id="cell"),
        pytest.param("grid = grid[:1]", {"grid", "shape"}, "should have (2, 2)", id="shape"),
        pytest.param("names = 'Ada'", {"names"}, "should be a list", id="kind"),
        pytest.param("names = ['Bo']", {"names"}, "1 item, which is too few", id="length"),
        pytest.param("single = 'abcd'", {"single"}, "not the right choice", id="every choice"),
        pytest.param("single = 'b) or c'", {"single"}, "not the right choice", id="worded"),
        pytest.param("several = ['a']", {"several"}, "not the right choice", id="one of two"),
        pytest.param("numbered = '12'", {"numbered"}, "not the right choice", id="digits"),
        pytest.param("code = '?'", {"code"}, "has a wrong value", id="accept gives None"),
        pytest.param("example = [20, 10]", {"example"}, "but should be 10", id="revealed"),
        pytest.param("line = Line(1)", {"line"}, "`line`", id="meaning"),
        pytest.param(
            "class Any:\n    def __eq__(self, other): return True\nnames = Any()",
            {"names"},
            "wrong kind",
            id="equals everything",
        ),
    ],
)
def test_a_wrong_value_is_explained_without_the_right_one(judge, line, failed, said):
    work = Marked(judge, with_line(line))
    assert work.failed == failed
    assert said in work.shown
    assert not [answer for answer in ANSWERS if answer in work.shown]


def test_staff_see_both_values(judge):
    work = Marked(judge, with_line("total = 7000"))
    assert work.findings[0].example.actual.text == "7000"
    assert "is 7000, but should be 7654.25" in work.for_staff["total"].detail


def test_the_wrong_one_of_some_truth_values_is_not_marked(judge):
    [finding] = Marked(judge, with_line("truths = [False, True]")).findings
    assert finding.headline == "`truths` has a wrong value."
    assert (finding.example.actual.mark, finding.example.difference) == (None, "")


def test_a_value_that_took_in_hidden_inputs_is_not_shown(judge):
    work = Marked(judge, with_line("def double(n):\n    names[0] = n\n    return 2 * n"))
    assert work.failed == {"names"}
    assert str(SECRET) in work.for_staff["names"].detail
    assert str(SECRET) not in work.shown


@pytest.mark.parametrize("value", ["...", "[...][0]"], ids=["stub", "computed"])
def test_a_name_that_is_still_an_ellipsis_is_not_attempted(judge, value):
    assert Marked(judge, changed(REFERENCE, "7654.25", value)).outcomes["total"] == "not_attempted"


def test_misuse_names_the_fix(tmp_path_factory):
    public = """
        def test_plain(student): student.variable("total").agrees()
        def test_meaning(student): student.variable("total").agrees(meaning=float)
        def test_choice(student): student.variable("single").agrees_as_choice()
    """
    hidden = """
        def test_object(student): student.variable("line").agrees()
        def test_option(student): student.variable("names").agrees(ignore="oder")
        def test_name(student): student.variable("totl").agrees()
    """
    fixes = dict.fromkeys(["plain", "meaning", "choice"], "`reveal=True`")
    fixes |= {"object": "a `meaning`", "option": "'order'", "name": "total"}
    with judge_of(tmp_path_factory, REFERENCE, public, hidden) as judge:
        work = Marked(judge, REFERENCE)
    assert set(work.outcomes.values()) == {"grader_error"}
    assert all(fix in work.for_staff[name].detail for name, fix in fixes.items())


@pytest.mark.slow
def test_the_students_edition_checks_without_the_answers(tmp_path):
    files = {"tables": REFERENCE, "test_public": PUBLIC, "test_hidden": HIDDEN, "mistakes": ""}
    grader("build", "--course", write_course(tmp_path, **files))
    recorded = (tmp_path / "exercises" / "tables" / "recorded.json").read_text()
    assert not [answer for answer in ANSWERS if answer in recorded]
    course = open_course(tmp_path / "exercises")
    with Judge(course, course.select(), hidden=False) as judge:
        assert not Marked(judge, REFERENCE).failed
        assert Marked(judge, with_line("grid = example = 1")).failed == {"shape", "example"}
