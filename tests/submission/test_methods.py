"""A syntax error in one method of a class."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.submission.source import Source
from tests.tables import grade, open_judge, write_course

BOX = """\
from dataclasses import dataclass

@dataclass
class Box:
    side: int

    def area(self):
        return self.side**2

    @property
    def volume(
        self,
    ):
        # Three times.
        return self.side**3

    def edges(self):
        return 12 * self.side
"""
HIDDEN = """
def test_area(student):
    assert student.Box(2).area() == 4

def test_volume(student):
    assert student.Box(2).volume == 8

def test_edges(student):
    assert student.Box(2).edges() == 24
"""


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    public = "def test_side(student):\n    assert student.Box(3).side == 3"
    files = {"tables": BOX, "test_public": public, "test_hidden": HIDDEN, "mistakes": ""}
    with open_judge(write_course(tmp_path_factory.mktemp("box"), **files)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("slips", "scores", "line"),
    [
        ({"self.side**2": "(self.side**2"}, [0, 1, 1], 8),
        ({"def area(self):": "def area(self)"}, [0, 1, 1], 7),
        ({"self.side**3": "self.side***3"}, [1, 0, 1], 15),
        ({"    ):": "    )"}, [1, 0, 1], 13),
        ({"12 * ": "12 "}, [1, 1, 0], 18),
        ({"12 * ": "12 ", "return self.side**2": "retrun self.side**2"}, [0, 1, 0], 8),
        ({"class Box:": "class Box"}, [0, 0, 0], 4),
    ],
)
def test_it_costs_only_the_tests_that_use_the_method(judge, slips, scores, line):
    work = BOX
    for right, wrong in slips.items():
        work = work.replace(right, wrong)
    [exercise] = grade(judge, work).exercises
    assert [test.score for test in exercise.tests if test.hidden] == scores
    [finding] = exercise.findings
    assert finding.headline.startswith("`Box` has a syntax error")
    assert finding.places[0].line == line


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, len(BOX)), st.text("()[]:'\"\\\n\t #@x", max_size=6))
def test_no_slip_in_a_class_hides_the_function_before_it(at, slip):
    source = Source.of_text("a.py", f"def one():\n    return 1\nx = 1\n{BOX[:at]}{slip}{BOX[at:]}")
    assert source.definition("one").place.line == 1
