import pytest

from grader.course.course import load_course
from grader.judge.judge import Judge
from tests.shipped_course.shipped import COURSE, ROOT


@pytest.fixture(scope="module")
def grading():
    """What `grader grade` uses."""
    with Judge(COURSE, COURSE.select(), sandbox=None) as judge:
        yield judge


@pytest.fixture(scope="module")
def checking():
    """What `grader check` uses: the generated edition, with recordings in place of code."""
    course = load_course(ROOT / "exercises")
    with Judge(course, course.select(), hidden=False, sandbox=None) as judge:
        yield judge
